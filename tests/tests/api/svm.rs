//! Shared virtual memory.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::prelude::*;

const FINE: cl_svm_mem_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;

fn allocate<T>(cl: &Cl) -> *mut T {
    call!(clSVMAlloc(cl.context, FINE, size_of::<T>(), 0)).cast()
}

#[test]
fn kernels_follow_pointers_between_allocations_but_not_into_freed_ones() {
    on_each_path(|| {
        let cl = Cl::new();
        let (table, leaf) = (allocate::<[*mut i32; 2]>(&cl), allocate::<i32>(&cl));
        let kernel = cl.kernel("kernel void k(global ulong *table) { *(global int *)table[0] += 7; }");
        unsafe { (*table)[1] = leaf };
        must!(clSetKernelArgSVMPointer(kernel.raw, 0, table.wrapping_byte_add(8).cast()));
        kernel.run(&[1], None, &[]);
        assert_eq!(unsafe { *leaf }, 7);

        call!(clSVMFree(cl.context, leaf.cast()));
        kernel.try_run(None, &[1], None, &[]);
        assert_heard(&cl, &["clEnqueueNDRangeKernel"]);
        call!(clSVMFree(cl.context, table.cast()));
        assert_eq!(kernel.try_run(None, &[1], None, &[]), CL_INVALID_OPERATION);
        call!(clSVMFree(cl.context, table.cast()));
        assert_heard(&cl, &["clSVMFree", "not a live allocation"]);
    });
}

#[test]
fn the_host_and_a_running_kernel_see_each_others_atomics() {
    let cl = Cl::new();
    let source =
        "kernel void k(global atomic_int *p) { atomic_store(p, 1); while (atomic_load(p) != 2); atomic_store(p, 3); }";
    let (kernel, shared) = (cl.kernel_with(source, "-cl-std=CL3.0"), unsafe { &*allocate::<AtomicI32>(&cl) });
    must!(clSetKernelArgSVMPointer(kernel.raw, 0, pointer(shared)));
    assert_eq!(enqueue!(clEnqueueTask(cl.queue, kernel.raw)), 0);
    eventually(|| shared.load(SeqCst) == 1);
    shared.store(2, SeqCst);
    must!(clFinish(cl.queue));
    assert_eq!(shared.load(SeqCst), 3);
}

#[test]
fn commands_fill_copy_map_and_free() {
    let (cl, mut host) = (Cl::new(), [0i32; 4]);
    let mut memory: Raw = allocate::<[i32; 4]>(&cl).cast();
    let (second, host_pointer) = (memory.wrapping_byte_add(4), host.as_mut_ptr().cast());
    assert_eq!(
        [12, 16].map(|size| enqueue!(clEnqueueSVMMemFill(cl.queue, second, pointer(&6), 4, size))),
        [0, CL_INVALID_VALUE]
    );
    assert_eq!(enqueue!(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, memory, second, 8)), CL_MEM_COPY_OVERLAP);
    assert_eq!(enqueue!(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, host_pointer, memory, 16)), 0);
    assert_eq!(host, [0, 6, 6, 6]);
    assert_eq!(
        [memory, host_pointer, second].map(|at| enqueue!(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_READ, at, 16))),
        [0, 0, CL_INVALID_VALUE]
    );
    assert_eq!(enqueue!(clEnqueueSVMUnmap(cl.queue, memory)), 0);

    let buffer = cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 16, memory)).unwrap());
    assert_eq!(query!(clGetMemObjectInfo(buffer.raw, CL_MEM_USES_SVM_POINTER)).unwrap().one::<u32>(), CL_TRUE);
    assert_eq!(enqueue!(clEnqueueSVMFree(cl.queue, 1, &mut memory, None, null_mut())), 0);
    assert_eq!(buffer.read::<i32>(), host);
    assert_eq!(enqueue!(clEnqueueSVMMigrateMem(cl.queue, 1, &mut memory.cast_const(), null(), 0)), CL_INVALID_VALUE);
    for (flags, size, alignment) in [(CL_MEM_SVM_ATOMICS, 4, 0), (0, 0, 0), (0, 4, 3), (0, usize::MAX, 0)] {
        assert!(call!(clSVMAlloc(cl.context, flags, size, alignment)).is_null());
    }
}
