//! Work-items that wait for later ones of their own group. The time limit only turns a hang into a failure.

use crate::prelude::*;

/// Runs `body` on every path, and with the settings that change how work-items are run.
fn in_each_setting(body: impl Fn()) {
    let others: [Variables; 2] = [&[("DAVIT_CHECK", "1")], &[("DAVIT_SEED", "5")]];
    for variables in paths().into_iter().chain(others) {
        in_own_process(&[variables, &[("DAVIT_TIMEOUT", "120")]].concat(), &body);
    }
}

/// Each work-item takes its turn after the next one, and holds a private array and its callee's frame meanwhile.
#[test]
fn work_items_run_from_last_to_first_and_keep_their_private_memory() {
    let source = "__attribute__((noinline)) int after(global int *turn, int mine, int *kept) {
            while (atomic_add(turn, 0) != mine);
            atomic_inc(turn);
            return kept[mine & 3];
        }
        kernel void k(global int *turns, global int *out, int across) {
            int x = get_global_id(0), y = get_global_id(1), kept[4];
            for (int i = 0; i < 4; i++) kept[(i + across) & 3] = 100 * x + y;
            out[y * across + x] = after(turns + x / 5, 14 - (y * 5 + x % 5), kept);
        }";
    in_each_setting(|| {
        let cl = Cl::new();
        let (turns, out) = (cl.buffer(&[0; 4]), cl.buffer(&[0; 60]));
        cl.kernel(source).run(&[20, 3], Some(&[5, 3]), &[&turns, &out, &20]);
        assert_eq!(out.read::<i32>(), Vec::from_iter((0..60).map(|it| 100 * (it % 20) + it / 20)));
        assert_eq!(turns.read::<i32>(), [15; 4]);
        assert!(cl.take_messages().is_empty());
    });
}

/// The first sub-group reads what the last writes, in a loop that itself writes none of it.
#[test]
fn sub_groups_hand_values_to_each_other_between_barriers() {
    let source = "kernel void k(global int *out, int rounds) {
            local int made, taken, value;
            int l = get_local_id(0), sum = 0;
            if (l == 0) made = taken = 0;
            for (int again = 0; again < 2; again++) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (get_sub_group_id() == 0)
                    for (int round = again * rounds + 1; round <= (again + 1) * rounds; round++) {
                        while (atomic_add(&made, 0) < round);
                        sum += sub_group_reduce_add(value);
                        if (l == 0) atomic_inc(&taken);
                    }
                else if (l == get_local_size(0) - 1)
                    for (int round = again * rounds; round < (again + 1) * rounds; round++) {
                        while (atomic_add(&taken, 0) < round);
                        value = round + 1;
                        atomic_inc(&made);
                    }
            }
            out[get_global_id(0)] = sum;
        }";
    in_each_setting(|| {
        let cl = Cl::new();
        let out = cl.buffer(&[0; 54]);
        cl.kernel(source).run(&[54], Some(&[27]), &[&out, &5]);
        assert_eq!(out.read::<i32>(), Vec::from_iter((0..54).map(|it| if it % 27 < 8 { 8 * 55 } else { 0 })));
    });
}

#[test]
fn a_report_after_a_pause_names_the_work_item_that_paused() {
    let source = "kernel void k(global int *p) {
            int l = get_local_id(0);
            if (l == 3) { while (!atomic_add(p, 0)); p[9] = 1; }
            if (l == 12) atomic_inc(p);
        }";
    on_each_path(|| {
        let cl = Cl::new();
        assert_eq!(cl.kernel(source).try_run(None, &[16], Some(&[16]), &[&cl.buffer(&[0])]), CL_COMPLETE);
        assert_heard(&cl, &["work-item (3, 0, 0) wrote"]);
    });
}

#[test]
fn a_time_limit_ends_work_items_that_have_paused_and_the_kernel_runs_again() {
    let source = "kernel void k(global int *p, int goal) {
            local int arrived;
            if (get_local_id(0) == 0) arrived = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_inc(&arrived);
            while (atomic_add(&arrived, 0) < goal);
            barrier(CLK_LOCAL_MEM_FENCE);
            p[get_local_id(0)] = goal;
        }";
    for variables in paths() {
        in_own_process(&[variables, &[("DAVIT_TIMEOUT", "2")]].concat(), || {
            let cl = Cl::new();
            let (kernel, out) = (cl.kernel(source), cl.buffer(&[0; 4]));
            assert_eq!(kernel.try_run(None, &[4], Some(&[4]), &[&out, &5]), CL_OUT_OF_RESOURCES);
            assert_heard(&cl, &["DAVIT_TIMEOUT"]);
            kernel.run(&[4], Some(&[4]), &[&out, &4]);
            assert_eq!(out.read::<i32>(), [4; 4]);
        });
    }
}

/// Each has a stack, and Linux gives a process only so many mappings.
#[test]
#[cfg(target_os = "linux")]
fn thousands_of_work_items_that_wait_take_few_mappings() {
    let source = "kernel void k(volatile global int *p) {
            atomic_inc(p);
            while (p[1] == 0);
        }";
    in_own_process(&[], || {
        let (cl, words) = (Cl::new(), [0, 0].map(std::sync::atomic::AtomicI32::new));
        let shared = create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 8, words.as_ptr() as Raw)).unwrap();
        let (kernel, shared, order) = (cl.kernel(source), cl.adopt(shared), std::sync::atomic::Ordering::SeqCst);
        kernel.set(&[&shared]);
        must!(clEnqueueNDRangeKernel(cl.queue, kernel.raw, 1, null(), &2048, &2048, 0, null(), null_mut()));
        eventually(|| words[0].load(order) == 2048);
        let mappings = std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        words[1].store(1, order);
        must!(clFinish(cl.queue));
        assert!(mappings < 1000, "{mappings}");
    });
}
