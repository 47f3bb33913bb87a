//! Pointers that a kernel finds in memory reach whatever is allocated in its context when it runs.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

use crate::prelude::*;

const KEEP: &str = "kernel void k(global ulong *table, global int *p) { *table = (ulong)p; }";
const FOLLOW: &str = "kernel void k(global ulong *table, global int *out) {
    global int *p = (global int *)*table + get_global_id(0);
    out[get_global_id(0)] = (*p)++;
}";

/// What [`FOLLOW`] reads in 32 elements, twice.
fn follow_twice(cl: &Cl, table: &Memory) -> [Vec<i32>; 2] {
    let (follow, out) = (cl.kernel(FOLLOW), cl.buffer(&[-1; 32]));
    [(); 2].map(|()| {
        follow.run(&[32], None, &[table, &out]);
        out.read()
    })
}

fn buffers_are_reached() {
    let (cl, mut host) = (Cl::new(), [7; 256]);
    let (keep, table, whole) = (cl.kernel(KEEP), cl.buffer(&[0u64]), cl.buffer(&[7; 64]));
    let region = cl_buffer_region { origin: 128, size: 128 };
    let part =
        cl.adopt(create!(clCreateSubBuffer(whole.raw, 0, CL_BUFFER_CREATE_TYPE_REGION, pointer(&region))).unwrap());
    let host = host.as_mut_ptr();
    let wrap = |skipped, bytes| {
        cl.adopt(
            create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, host.wrapping_add(skipped).cast())).unwrap(),
        )
    };
    let (wrapped, _overlapping) = (wrap(0, 1024), wrap(4, 8));
    for buffer in [&whole, &part, &wrapped] {
        keep.run(&[1], None, &[&table, buffer]);
        assert_eq!(follow_twice(&cl, &table), [[7; 32], [8; 32]]);
        assert_eq!(buffer.read::<i32>()[..32], [9; 32]);
    }
}

#[test]
fn a_kept_address_reaches_a_buffer_a_sub_buffer_and_wrapped_memory() {
    on_each_path(buffers_are_reached);
}

#[test]
fn the_checks_find_nothing_wrong_with_a_kept_address() {
    let printed = in_own_process(&[("DAVIT_CHECK", "bounds,races,uninitialised")], || {
        buffers_are_reached();
        let cl = Cl::new();
        let (table, fresh) = (cl.buffer(&[0u64]), create!(clCreateBuffer(cl.context, 0, 4, null_mut())).unwrap());
        let fresh = cl.adopt(fresh);
        cl.kernel(KEEP).run(&[1], None, &[&table, &fresh]);
        cl.kernel("kernel void k(global ulong *table) { *(global int *)*table = 1; }").run(&[1], None, &[&table]);
        cl.kernel(ADD).run(&[1], None, &[&fresh, &1]);
    });
    printed.inspect(|printed| assert_eq!(printed.stderr, ""));
}

#[test]
fn another_programs_variables_are_reached() {
    on_each_path(|| {
        let cl = Cl::new();
        let source = "global int own[32] = {5}; kernel void k(global ulong *table) { *table = (ulong)own; }";
        let (owner, table) = (cl.kernel_with(source, "-cl-std=CL3.0"), cl.buffer(&[0u64]));
        owner.run(&[1], None, &[&table]);
        assert_eq!(follow_twice(&cl, &table).map(|seen| [seen[0], seen[31]]), [[5, 0], [6, 1]]);
    });
}

#[test]
fn a_read_of_what_is_gone_or_of_another_context_is_reported() {
    on_each_path(|| {
        let (cl, other) = (Cl::new(), Cl::new());
        let read = cl.kernel("kernel void k(global int *out, ulong at) { out[get_global_id(0)] = *(global int *)at; }");
        let (out, table) = (cl.buffer(&[1; 100]), cl.buffer(&[0u64]));
        cl.kernel(KEEP).run(&[1], None, &[&table, &cl.buffer(&[7; 4096])]);
        let foreign = call!(clSVMAlloc(other.context, 0, 4, 0));
        for address in [table.read::<u64>()[0], foreign as u64] {
            assert_eq!(read.try_run(None, &[100], None, &[&out, &address]), CL_COMPLETE);
            let [report] = &cl.take_reports()[..] else { panic!("one report is due") };
            assert!(report.message.contains(&format!("read 4 bytes at address {address:#x}, which is in no live")));
            assert_eq!(report.record[4..12], [0u32, 8].map(u32::to_ne_bytes).concat());
            assert_eq!(out.read::<i32>(), [0; 100]);
        }
        call!(clSVMFree(other.context, foreign));
    });
}

#[test]
fn allocations_count_from_when_a_kernel_runs() {
    on_each_path(|| {
        let cl = Cl::new();
        let allocate = |bytes| call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0));
        let (follow, table, out, gate) = (cl.kernel(FOLLOW), allocate(8), cl.buffer(&[0]), user_event(&cl));
        must!(clSetKernelArgSVMPointer(follow.raw, 0, table));
        must!(clSetKernelArg(follow.raw, 1, size_of::<Raw>(), pointer(&out.raw)));
        let events = [launch_after(cl.queue, &follow, 1, &[gate]), launch_after(cl.queue, &follow, 1, &[]), gate];
        let late = allocate(4).cast::<i32>();
        unsafe { (*late, *table.cast()) = (7, late) };
        // A launch holds its own arguments.
        call!(clSVMFree(cl.context, table));
        must!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!((out.read::<i32>(), unsafe { *late }, cl.take_messages()), (vec![8], 9, vec![]));
        release(&events);
    });
}

#[test]
fn freed_memory_lasts_for_just_the_launches_that_were_enqueued_before() {
    // Two such allocations do not fit, so the first must have gone when the second is made.
    in_own_process(&[("DAVIT_MEMORY", "256")], || {
        let cl = Cl::new();
        let allocate = || call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 150 << 20, 0));
        let (follow, memory, other_queue) = (cl.kernel(FOLLOW), allocate(), queue_with(&cl, 0));
        let (table, out, gates) = (cl.buffer(&[memory as u64]), cl.buffer(&[0]), [(); 2].map(|()| user_event(&cl)));
        unsafe { *memory.cast() = 7 };
        follow.set(&[&table, &out]);
        let earlier =
            [(other_queue, 0), (cl.queue, 1)].map(|(queue, gate)| launch_after(queue, &follow, 1, &[gates[gate]]));
        call!(clSVMFree(cl.context, memory));
        must!(clSetUserEventStatus(gates[1], CL_COMPLETE));
        assert_eq!((out.read::<i32>(), cl.take_messages()), (vec![7], vec![]));
        assert_eq!((follow.try_run(None, &[1], None, &[]), out.read::<i32>()), (CL_COMPLETE, vec![0]));
        assert_heard(&cl, &["at address"]);
        must!(clSetUserEventStatus(gates[0], CL_COMPLETE));
        must!(clWaitForEvents(2, earlier.as_ptr()));
        assert_eq!((out.read::<i32>(), cl.take_messages()), (vec![8], vec![]));
        assert!(!allocate().is_null());
    });
}

#[test]
fn a_blocking_free_waits_for_a_kernel_that_may_find_the_memory() {
    let (cl, mut code) = (Cl::new(), 1);
    let memory = extension!(clHostMemAllocINTEL_t(cl.context, null(), 4, 0, &mut code));
    unsafe { *memory.cast() = 7 };
    let (follow, table, out) = (cl.kernel(FOLLOW), cl.buffer(&[memory as u64]), cl.buffer(&[0]));
    follow.set(&[&table, &out]);
    let gate = user_event(&cl) as usize;
    let launch = launch_after(cl.queue, &follow, 1, &[gate as Raw]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            must!(clSetUserEventStatus(gate as Raw, CL_COMPLETE));
        });
        assert_eq!(extension!(clMemBlockingFreeINTEL_t(cl.context, memory)), 0);
    });
    assert_eq!((status_of(launch), out.read::<i32>()), (CL_COMPLETE, vec![7]));
    release(&[launch, gate as Raw]);
}

extern "C" fn count_destruction(_memory: cl_mem, count: Raw) {
    unsafe { &*count.cast::<AtomicI32>() }.fetch_add(1, SeqCst);
}

#[test]
fn a_running_kernel_finds_new_memory_and_holds_what_it_has_found() {
    // It waits for an address, uses it, and uses it again when told to.
    let source = "kernel void k(volatile global ulong *box) {
        box[1] = 1;
        while (!box[0]);
        volatile global int *p = (global int *)box[0];
        box[1] = ++*p;
        while (box[0]);
        box[1] = ++*p;
    }";
    on_each_path(|| {
        let cl = Cl::new();
        let (kernel, destroyed) = (cl.kernel(source), AtomicI32::new(0));
        let shared = call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 16, 0));
        let [request, reply] = unsafe { &*shared.cast::<[AtomicUsize; 2]>() };
        must!(clSetKernelArgSVMPointer(kernel.raw, 0, shared));
        let use_and_free = |allocate: &dyn Fn() -> (Raw, Raw), free: &dyn Fn(Raw)| {
            assert_eq!(enqueue!(clEnqueueTask(cl.queue, kernel.raw)), 0);
            eventually(|| reply.load(SeqCst) == 1);
            let (address, handle) = allocate();
            unsafe { *address.cast() = 4 };
            request.store(address as usize, SeqCst);
            eventually(|| reply.load(SeqCst) == 5);
            free(handle);
            assert_eq!(destroyed.load(SeqCst), 0);
            request.store(0, SeqCst);
            must!(clFinish(cl.queue));
            assert_eq!((reply.load(SeqCst), cl.take_messages()), (6, vec![]));
        };
        // This much is unmapped when it is freed.
        let large = || [call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 << 20, 0)); 2].into();
        use_and_free(&large, &|memory| call!(clSVMFree(cl.context, memory)));
        let host = AtomicI32::new(0);
        let wrap = || {
            let buffer = create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 4, pointer(&host))).unwrap();
            must!(clSetMemObjectDestructorCallback(buffer, Some(count_destruction), pointer(&destroyed)));
            (pointer(&host), buffer)
        };
        use_and_free(&wrap, &|buffer| must!(clReleaseMemObject(buffer)));
        eventually(|| destroyed.load(SeqCst) == 1);
    });
}

#[test]
fn the_checks_know_the_bounds_of_what_is_allocated_while_a_kernel_runs() {
    let source = "kernel void k(volatile global ulong *box, int at) {
        box[1] = 1;
        while (!box[0]);
        ((global int *)box[0])[at] = 7;
    }";
    in_own_process(&[("DAVIT_CHECK", "bounds,races,uninitialised")], || {
        let cl = Cl::new();
        let allocate = || call!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 16, 0));
        let kernel = cl.kernel(source);
        for (at, written, findings) in [(3, 7, 0), (4, 0, 1)] {
            let shared = allocate();
            let [request, reply] = unsafe { &*shared.cast::<[AtomicUsize; 2]>() };
            must!(clSetKernelArgSVMPointer(kernel.raw, 0, shared));
            must!(clSetKernelArg(kernel.raw, 1, 4, pointer(&at)));
            assert_eq!(enqueue!(clEnqueueTask(cl.queue, kernel.raw)), 0);
            eventually(|| reply.load(SeqCst) == 1);
            let late = allocate();
            request.store(late as usize, SeqCst);
            must!(clFinish(cl.queue));
            assert_eq!((unsafe { *late.cast::<[i32; 4]>() }[3], cl.take_messages().len()), (written, findings));
        }
    });
}
