//! Kernels whose groups wait for each other. The time limit only turns a hang into a failure.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::prelude::*;

const UNITS: usize = 3;

/// Runs `body` on every path, and with the settings that change how groups are run.
fn in_each_setting(body: impl Fn()) {
    let others: [Variables; 2] = [&[("DAVIT_CHECK", "bounds")], &[("DAVIT_SEED", "5")]];
    for variables in paths().into_iter().chain(others) {
        in_own_process(&[variables, &[("DAVIT_THREADS", "3"), ("DAVIT_TIMEOUT", "60")]].concat(), &body);
    }
}

/// Ways for the first work-item of each group to wait until `*p` has reached `n`.
const WAITS: [&str; 5] = [
    "while (*(volatile global int *)p < n);",
    "while (atomic_cmpxchg(p, n, n) != n);",
    "for (long i = 0; i < 1L << 50; i++) if (atomic_or(p, 0) >= n) break;",
    "while (peek(p) < n);",
    "while (*p < n) mem_fence(CLK_GLOBAL_MEM_FENCE);",
];

#[test]
fn a_group_for_each_compute_unit_meets_the_others() {
    in_each_setting(|| {
        let cl = Cl::new();
        for wait in WAITS {
            let kernel = cl.kernel(&format!(
                "__attribute__((noinline)) int peek(global int *p) {{ return atomic_add(p, 0); }}
                kernel void k(global int *p, int n, int size) {{
                    if (get_global_id(0) % size == 0) {{ atomic_inc(p); {wait} }}
                }}"
            ));
            for local in [1, 64].repeat(5) {
                let count = cl.buffer(&[0]);
                kernel.run(&[UNITS * local], Some(&[local]), &[&count, &(UNITS as i32), &(local as i32)]);
                assert_eq!(count.read::<i32>(), [UNITS as i32]);
            }
        }
    });
}

#[test]
fn whole_groups_wait_by_way_of_local_memory() {
    let source = "kernel void k(global int *p) {
        local int seen;
        if (get_local_id(0) == 0) atomic_inc(p);
        do {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) seen = atomic_add(p, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (seen < get_num_groups(0));
    }";
    in_each_setting(|| {
        let cl = Cl::new();
        let kernel = cl.kernel(source);
        (0..10).for_each(|_| kernel.run(&[UNITS * 8], Some(&[8]), &[&cl.buffer(&[0])]));
    });
}

#[test]
fn groups_start_in_order() {
    let source = "kernel void k(volatile global int *sums) {
        int id = get_global_id(1) * get_global_size(0) + get_global_id(0);
        while (!sums[id]);
        sums[id + 1] = sums[id] + 2;
    }";
    in_each_setting(|| {
        let cl = Cl::new();
        let kernel = cl.kernel(source);
        for global in [[40, 1], [2, 20], [2, 20]] {
            let sums = cl.buffer(&[&[1][..], &[0; 40]].concat());
            kernel.run(&global, Some(&[1, 1]), &[&sums]);
            assert!(sums.read::<i32>().into_iter().eq((1..).step_by(2).take(41)));
        }
    });
}

#[test]
fn launches_in_several_queues_each_get_all_their_devices_units() {
    in_own_process(&[("DAVIT_THREADS", "4"), ("DAVIT_TIMEOUT", "60")], || {
        let (cl, mut halves) = (Cl::new(), [null_mut(); 2]);
        let equally = [CL_DEVICE_PARTITION_EQUALLY, 2, 0];
        must!(clCreateSubDevices(cl.device, equally.as_ptr(), 2, halves.as_mut_ptr(), null_mut()));
        let kernel = cl.kernel("kernel void k(volatile global int *p) { atomic_inc(p); while (*p < 12); }");
        let count = call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0));
        must!(clSetKernelArgSVMPointer(kernel.raw, 0, count));
        let events = [(cl.device, 4), (halves[0], 2), (halves[1], 2), (cl.device, 4)].map(|(device, groups)| {
            let queue = create!(clCreateCommandQueue(cl.context, device, 0)).unwrap();
            after!([], clEnqueueNDRangeKernel(queue, kernel.raw, 1, null(), &groups, &1))
        });
        must!(clWaitForEvents(4, events.as_ptr()));
        assert_eq!(unsafe { &*count.cast::<AtomicI32>() }.load(SeqCst), 12);
    });
}

#[test]
fn a_fault_in_one_group_does_not_strand_those_that_wait() {
    in_own_process(&[("DAVIT_THREADS", "2"), ("DAVIT_TIMEOUT", "60")], || {
        let cl = Cl::new();
        let source = "kernel void k(volatile global int *p, global int *q) { *q = 1; atomic_inc(p); while (*p < 2); }";
        let status = cl.kernel(source).try_run(None, &[2], Some(&[1]), &[&cl.buffer(&[0]), &0usize]);
        assert_eq!(status, CL_OUT_OF_RESOURCES);
        assert!(cl.take_messages()[0].contains("null pointer"));
    });
}

#[test]
fn only_loops_that_look_at_global_memory_afresh_count_as_waiting() {
    let bodies = [
        "for (int i = 0; i < n; i++) p[atomic_inc(p) & 7] = i;",
        "for (int i = 0; i < p[1]; i++) atomic_inc(p);",
        "volatile int own = n; while (own > 0) own--; p[2] = own;",
        "p[2] = atomic_inc(p); while (p[n] > 0) n++; p[3] = n;",
    ];
    in_own_process(&[("DAVIT_THREADS", "2")], || {
        let cl = Cl::new();
        let has_gang = || {
            let mut tasks = std::fs::read_dir("/proc/self/task").unwrap();
            tasks.any(|task| std::fs::read_to_string(task.unwrap().path().join("comm")).unwrap() == "davit-gang\n")
        };
        let run = |body| {
            let kernel = cl.kernel(&format!("kernel void k(global int *p, int n) {{ {body} }}"));
            kernel.run(&[64], Some(&[4]), &[&cl.buffer(&[0; 8]), &5]);
        };
        bodies.into_iter().for_each(run);
        assert!(!has_gang());
        run("while (atomic_inc(p) < n);");
        eventually(has_gang);
    });
}

#[test]
fn a_read_and_a_fence_in_different_functions_count_as_waiting() {
    in_own_process(&[("DAVIT_THREADS", "2")], || {
        let cl = Cl::new();
        let kernel = cl.kernel(
            "__attribute__((noinline)) int peek(global int *p) { return *p; }
            __attribute__((noinline)) void fence(void) { mem_fence(CLK_GLOBAL_MEM_FENCE); }
            kernel void k(global int *p, int waits) {
                int me = get_group_id(0);
                p[me] = 1;
                do fence();
                while (waits && !peek(p + 1 - me));
                p[2 + me] = 1;
            }",
        );
        // Launches that have been quick are not shared, unless they can spin.
        for waits in [0; 50].into_iter().chain([1]) {
            let flags = cl.buffer(&[0; 4]);
            kernel.run(&[2], Some(&[1]), &[&flags, &waits]);
            assert_eq!(flags.read::<i32>(), [1; 4]);
        }
    });
}
