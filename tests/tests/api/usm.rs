//! Intel's unified shared memory.

use crate::prelude::*;

fn allocate(cl: &Cl, kind: cl_uint, flags: u64, size: usize, alignment: u32) -> Result<Raw, cl_int> {
    let (list, mut code) = ([CL_MEM_ALLOC_FLAGS_INTEL, flags, 0], 1);
    let (context, device, list) = (cl.context, cl.device, list.as_ptr());
    let memory = match kind {
        CL_MEM_TYPE_HOST_INTEL => extension!(clHostMemAllocINTEL_t(context, list, size, alignment, &mut code)),
        CL_MEM_TYPE_DEVICE_INTEL => {
            extension!(clDeviceMemAllocINTEL_t(context, device, list, size, alignment, &mut code))
        }
        _ => extension!(clSharedMemAllocINTEL_t(context, device, list, size, alignment, &mut code)),
    };
    if code == 0 { Ok(memory) } else { Err(code) }
}

fn info(cl: &Cl, at: Raw, name: cl_uint) -> Answer {
    Answer::of(|room, value, size| extension!(clGetMemAllocInfoINTEL_t(cl.context, at, name, room, value, size)))
        .unwrap()
}

const KINDS: [cl_uint; 3] = [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL];

#[test]
fn each_kind_is_filled_copied_and_reached_through_stored_pointers() {
    let cl = Cl::new();
    let kernel = cl.kernel("kernel void k(global ulong *table) { ((global int *)*table)[get_global_id(0)] += 2; }");
    for kind in KINDS {
        let [table, data] = [8, 16].map(|size| allocate(&cl, kind, 0, size, 0).unwrap());
        let copy = |to, from, size| {
            extension!(clEnqueueMemcpyINTEL_t(cl.queue, CL_TRUE, to, from, size, 0, null(), null_mut()))
        };
        let fill =
            |size| extension!(clEnqueueMemFillINTEL_t(cl.queue, data, pointer(&5), 4, size, 0, null(), null_mut()));
        assert_eq!([fill(16), fill(20), copy(table, pointer(&data), 8)], [0, CL_INVALID_VALUE, 0]);
        assert_eq!(extension!(clSetKernelArgMemPointerINTEL_t(kernel.raw, 0, table)), 0);
        must!(clSetKernelExecInfo(kernel.raw, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4, pointer(&CL_TRUE)));
        kernel.run(&[3], None, &[]);
        let mut seen = [0; 4];
        assert_eq!(copy(seen.as_mut_ptr().cast(), data, 16), 0);
        assert_eq!(seen, [7, 7, 7, 5]);

        let last = data.wrapping_byte_add(15);
        assert_eq!(info(&cl, last, CL_MEM_ALLOC_TYPE_INTEL).one::<u32>(), kind);
        assert_eq!(info(&cl, last, CL_MEM_ALLOC_BASE_PTR_INTEL).handle(), data);
        assert_eq!(info(&cl, last, CL_MEM_ALLOC_SIZE_INTEL).one::<usize>(), 16);
        assert_eq!(info(&cl, last, CL_MEM_ALLOC_DEVICE_INTEL).handle().is_null(), kind == CL_MEM_TYPE_HOST_INTEL);
        let freed = [last, data, data, null_mut(), table].map(|at| extension!(clMemFreeINTEL_t(cl.context, at)));
        assert_eq!(freed, [CL_INVALID_VALUE, 0, CL_INVALID_VALUE, 0, 0]);
        assert_eq!(info(&cl, last, CL_MEM_ALLOC_TYPE_INTEL).one::<u32>(), CL_MEM_TYPE_UNKNOWN_INTEL);
    }
}

#[test]
fn a_freed_pointer_may_be_passed_but_not_written_through() {
    let cl = Cl::new();
    let freed = allocate(&cl, CL_MEM_TYPE_SHARED_INTEL, 0, 4, 0).unwrap();
    assert_eq!(extension!(clMemFreeINTEL_t(cl.context, freed)), 0);
    let kernel =
        cl.kernel("kernel void k(global ulong *seen, global int *p, int n) { *seen = (ulong)p; if (n) *p = n; }");
    let seen = cl.buffer(&[0usize]);
    assert_eq!(extension!(clSetKernelArgMemPointerINTEL_t(kernel.raw, 1, freed)), 0);
    must!(clSetKernelArg(kernel.raw, 2, 4, pointer(&0)));
    kernel.run(&[1], None, &[&seen]);
    assert_eq!(seen.read::<usize>(), [freed as usize]);
    must!(clSetKernelArg(kernel.raw, 2, 4, pointer(&9)));
    assert_eq!(kernel.try_run(None, &[1], None, &[]), CL_OUT_OF_RESOURCES);
    assert_heard(&cl, &["argument 1"]);
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_use_the_memory() {
    let cl = Cl::new();
    let (memory, add) = (allocate(&cl, CL_MEM_TYPE_SHARED_INTEL, 0, 4, 0).unwrap(), cl.kernel(ADD));
    assert_eq!(extension!(clSetKernelArgMemPointerINTEL_t(add.raw, 0, memory)), 0);
    must!(clSetKernelArg(add.raw, 1, 4, pointer(&1)));
    let gate = user_event(&cl) as usize;
    let launch = launch_after(cl.queue, &add, 1, &[gate as Raw]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            must!(clSetUserEventStatus(gate as Raw, CL_COMPLETE));
        });
        assert_eq!(extension!(clMemBlockingFreeINTEL_t(cl.context, memory)), 0);
        assert_eq!(status_of(launch), CL_COMPLETE);
    });
}

#[test]
fn bad_allocations_get_the_specified_codes() {
    let cl = Cl::new();
    let (on_host, on_device) = (CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL);
    for kind in KINDS {
        let refusal = |(flags, size, alignment)| allocate(&cl, kind, flags, size, alignment).unwrap_err();
        assert_eq!(
            [(0, 0, 0), (0, 4, 3), (0, 4, 4 << 20), (on_host | on_device, 4, 0), (1 << 9, 4, 0)].map(refusal),
            [CL_INVALID_BUFFER_SIZE, CL_INVALID_VALUE, CL_INVALID_VALUE, CL_INVALID_PROPERTY, CL_INVALID_PROPERTY]
        );
        assert_eq!(allocate(&cl, kind, on_host, 4, 0).is_ok(), kind == CL_MEM_TYPE_SHARED_INTEL);
    }
    let svm = call!(clSVMAlloc(cl.context, 0, 4, 0));
    assert_eq!(extension!(clMemFreeINTEL_t(cl.context, svm)), CL_INVALID_VALUE);
}

#[test]
fn an_allocation_may_be_aligned_to_a_huge_page() {
    let cl = Cl::new();
    for (kind, alignment) in KINDS.into_iter().zip([256, 4096, 2 << 20]) {
        assert_eq!(allocate(&cl, kind, 0, 100, alignment).unwrap() as usize % alignment as usize, 0);
    }
}
