//! Kernels that are given the process's own memory.

use crate::prelude::*;

const FOLLOW: &str = "kernel void k(global ulong *table) { *(global int *)table[get_global_id(0)] += 7; }";

#[test]
fn a_kernel_uses_the_heap_and_the_stack_and_follows_pointers_there() {
    on_each_path_and_checked(|| {
        let cl = Cl::new();
        let (mut near, mut far, kernel) = (1, vec![2; 1 << 20], cl.kernel(FOLLOW));
        let table = Box::new([&raw mut near, &raw mut far[(1 << 20) - 1]]);
        must!(clSetKernelArgSVMPointer(kernel.raw, 0, pointer(&*table)));
        kernel.run(&[2], None, &[]);
        assert_eq!(extension!(clSetKernelArgMemPointerINTEL_t(kernel.raw, 0, pointer(&table[1]))), 0);
        kernel.run(&[1], None, &[]);
        assert_eq!(table.map(|at| unsafe { at.read_volatile() }), [8, 16]);

        let add = cl.kernel(ADD);
        add.set_at(1, &5);
        must!(clSetKernelArgSVMPointer(add.raw, 0, far.as_mut_ptr().cast()));
        add.run(&[1 << 19], None, &[]);
        assert_eq!([far[0], far[(1 << 19) - 1], far[1 << 19]], [7, 7, 2]);
    });
}

#[test]
fn a_launch_with_no_system_argument_reaches_that_memory_only_if_the_application_says_so() {
    let (cl, mut value) = (Cl::new(), 0);
    let (address, kernel) = (&raw mut value, cl.kernel(FOLLOW));
    let (table, tell) =
        (cl.buffer(&[address as u64]), |name, size, value| must!(clSetKernelExecInfo(kernel.raw, name, size, value)));
    let added = || {
        unsafe { address.write_volatile(0) };
        kernel.try_run(None, &[1], None, &[&table]);
        (unsafe { address.read_volatile() }, cl.take_messages().len())
    };
    assert_eq!(added(), (0, 1));
    tell(CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 4, pointer(&CL_TRUE));
    assert_eq!(added(), (7, 0));
    tell(CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 4, pointer(&CL_FALSE));
    assert_eq!(added(), (0, 1));
    tell(CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, pointer(&address));
    assert_eq!(added(), (7, 0));
}

#[test]
fn no_access_through_a_system_pointer_faults() {
    static CONSTANT: i32 = 3;
    on_each_path(|| {
        let cl = Cl::new();
        let (kernel, follow, mut value) =
            (cl.kernel("kernel void k(global int *p, long i) { p[i] = 1; }"), cl.kernel(FOLLOW), 0);
        for (address, index, words) in
            [(&raw mut value as Raw, 1i64 << 45, "dropped"), (pointer(&CONSTANT), 0, "may only read")]
        {
            must!(clSetKernelArgSVMPointer(kernel.raw, 0, address));
            kernel.set_at(1, &index);
            assert_eq!(kernel.try_run(None, &[1], None, &[]), CL_COMPLETE);
            assert_heard(&cl, &[words]);
        }
        let table = Vec::from_iter((0..1000u64).map(|index| (1 << 60) + (index << 30)));
        must!(clSetKernelArgSVMPointer(follow.raw, 0, table.as_ptr().cast()));
        assert_eq!(follow.try_run(None, &[1000], None, &[]), CL_COMPLETE);
        assert_heard(&cl, &["dropped"]);

        let freed = call!(clSVMAlloc(cl.context, 0, 64, 0));
        call!(clSVMFree(cl.context, freed));
        for address in [freed, 0x100 as Raw] {
            must!(clSetKernelArgSVMPointer(kernel.raw, 0, address));
            assert_eq!(kernel.try_run(None, &[1], None, &[]), CL_INVALID_OPERATION);
        }
    });
}

#[test]
fn a_gpus_profile_has_none() {
    in_own_process(&[("DAVIT_LIKE", "nvidia")], || {
        let cl = Cl::new();
        let (kernel, table) = (cl.kernel(FOLLOW), [0u64]);
        let capabilities = query!(clGetDeviceInfo(cl.device, CL_DEVICE_SVM_CAPABILITIES)).unwrap().one::<u64>();
        assert_eq!(capabilities & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, 0);
        must!(clSetKernelArgSVMPointer(kernel.raw, 0, pointer(&table)));
        assert_eq!(kernel.try_run(None, &[1], None, &[]), CL_INVALID_OPERATION);
    });
}
