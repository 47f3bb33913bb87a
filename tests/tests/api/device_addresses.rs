//! Buffers that kernels are given by address.

use crate::command_buffers::{self, Config};
use crate::prelude::*;

const WITH_ADDRESS: [u64; 3] = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];
/// Adds to `p[at]`, and gives what it then reads there.
const TOUCH: &str = "kernel void k(global int *out, int at, volatile global int *p) { p[at] += 100; *out = p[at]; }";

fn buffer_at<'a>(cl: &'a Cl, flags: cl_mem_flags, host: Raw, bytes: usize) -> Memory<'a> {
    cl.adopt(create!(clCreateBufferWithProperties(cl.context, WITH_ADDRESS.as_ptr(), flags, bytes, host)).unwrap())
}

fn addressed<'a>(cl: &'a Cl, values: &[i32]) -> Memory<'a> {
    buffer_at(cl, CL_MEM_COPY_HOST_PTR, values.as_ptr() as Raw, size_of_val(values))
}

fn addresses(memory: cl_mem) -> Result<Vec<u64>, cl_int> {
    query!(clGetMemObjectInfo(memory, CL_MEM_DEVICE_ADDRESS_EXT)).map(|answer| answer.all())
}

fn address(memory: &Memory) -> u64 {
    addresses(memory.raw).unwrap()[0]
}

fn set_pointer(kernel: &Kernel, index: u32, address: u64) -> cl_int {
    extension!(clSetKernelArgDevicePointerEXT_t(kernel.raw, index, address))
}

/// Runs [`TOUCH`], and gives what it read.
fn touch(cl: &Cl, kernel: &Kernel, pointer: u64, at: i32) -> i32 {
    let out = cl.buffer(&[-1]);
    assert_eq!(set_pointer(kernel, 2, pointer), 0);
    assert_eq!(kernel.try_run(None, &[1], None, &[&out, &at]), CL_COMPLETE);
    out.read()[0]
}

#[test]
fn a_pointer_reaches_all_of_its_buffer_and_nothing_else() {
    on_each_path(|| {
        let cl = Cl::new();
        let (kernel, data) = (cl.kernel(TOUCH), addressed(&cl, &[1, 2, 3, 4]));
        let start = address(&data);
        let reads = [(0, 0), (8, -1), (4, 1), (16, -1)].map(|(offset, at)| touch(&cl, &kernel, start + offset, at));
        assert_eq!((reads, cl.take_messages()), ([101, 102, 103, 104], vec![]));

        // The last of these is in another buffer.
        let other = addressed(&cl, &[7; 4]);
        let far = i32::try_from((address(&other) as i64 - start as i64) / 4).unwrap_or(1000);
        for (offset, at) in [(0, -1), (8, 2), (16, 0), (0, far)] {
            assert_eq!(touch(&cl, &kernel, start + offset, at), 0);
            assert_heard(&cl, &["argument 2", "which has 16 bytes", "dropped"]);
        }
        assert_eq!([data.read::<i32>(), other.read()], [[101, 102, 103, 104], [7; 4]]);
    });
}

#[test]
fn a_pointer_to_no_addressed_buffer_may_be_passed_but_not_followed() {
    on_each_path(|| {
        let cl = Cl::new();
        let (kernel, mut host, gone) = (cl.kernel(TOUCH), [5; 2], addressed(&cl, &[1]));
        let _plain =
            cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 4, host.as_mut_ptr().cast())).unwrap());
        let out = cl.buffer(&[-1]);
        let outcome = |kernel: &Kernel| kernel.try_run(None, &[1], None, &[&out, &0]);
        let idle =
            cl.kernel("kernel void k(global int *out, int at, global int *p) { *out = at ? *p : (int)(ulong)p; }");
        for pointer in [host.as_ptr() as u64, host[1..].as_ptr() as u64, u64::MAX - 3, 0] {
            assert_eq!([&kernel, &idle].map(|kernel| set_pointer(kernel, 2, pointer)), [0; 2]);
            assert_eq!([&kernel, &idle].map(outcome), [CL_OUT_OF_RESOURCES, CL_COMPLETE]);
            assert_heard(&cl, &["argument 2"]);
            assert_eq!(out.read::<i32>(), [pointer as i32]);
        }
        assert_eq!(std::hint::black_box(host), [5; 2]);

        assert_eq!(touch(&cl, &kernel, address(&gone), 0), 101);
        drop(gone);
        assert_eq!(outcome(&kernel), CL_OUT_OF_RESOURCES);
    });
}

#[test]
fn the_applications_memory_and_svm_keep_their_addresses_and_rights() {
    let cl = Cl::new();
    let (kernel, mut host) = (cl.kernel(TOUCH), [1; 4]);
    let fixed = buffer_at(&cl, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, host.as_mut_ptr().cast(), 16);
    assert_eq!((address(&fixed), touch(&cl, &kernel, address(&fixed), 3)), (host.as_ptr() as u64, 1));
    assert_heard(&cl, &["dropped"]);

    let shared = call!(clSVMAlloc(cl.context, 0, 512, 0));
    let halves = [0, 256].map(|offset| buffer_at(&cl, CL_MEM_USE_HOST_PTR, shared.wrapping_byte_add(offset), 256));
    for (half, offset) in halves.iter().zip([0, 256]) {
        assert_eq!((address(half), touch(&cl, &kernel, address(half), 1)), (shared as u64 + offset, 100));
        assert_eq!(half.read::<i32>()[..3], [0, 100, 0]);
    }
}

#[test]
fn launches_keep_the_buffers_that_they_are_given_or_told_of() {
    let cl = Cl::new();
    let sum = cl
        .kernel("kernel void k(global int *out, ulong stored, global int *p) { *out += *p + *(global int *)stored; }");
    let (out, gate, [direct, indirect]) = (cl.buffer(&[0]), user_event(&cl), [1, 20].map(|it| addressed(&cl, &[it])));
    let stored = address(&indirect);
    sum.set(&[&out, &stored]);
    assert_eq!(set_pointer(&sum, 2, address(&direct)), 0);

    let buffer = command_buffers::mutable_buffer(&[cl.queue]);
    let command = command_buffers::dispatch(buffer, null_mut(), sum.raw, &[0], 1, None).unwrap();
    assert_eq!(command_buffers::finalise(buffer), 0);

    must!(clSetKernelExecInfo(sum.raw, CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 8, pointer(&stored)));
    let copy = create!(clCloneKernel(sum.raw)).unwrap();
    let launch = after!([gate], clEnqueueNDRangeKernel(cl.queue, copy, 1, null(), &1, null()));
    drop((direct, indirect));
    let info = command_buffers::exec_info(CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, &stored);
    let config = Config { num_exec_infos: 1, exec_info_list: &info, ..command_buffers::no_change(command) };
    assert_eq!(command_buffers::update(buffer, &[config]), 0);
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(out.read::<i32>(), [21]);
    release(&[gate, launch]);
    assert_eq!((command_buffers::run(buffer, &cl), out.read::<i32>(), cl.take_messages()), (0, vec![42], vec![]));
}

#[test]
fn the_checks_follow_a_pointer_to_its_buffer() {
    in_own_process(&[("DAVIT_CHECK", "order,uninitialised,bounds")], || {
        let cl = Cl::new();
        let (set, data) = (cl.kernel("kernel void k(global int *p) { p[-1] = 1; }"), buffer_at(&cl, 0, null_mut(), 8));
        assert_eq!(set_pointer(&set, 0, address(&data) + 4), 0);
        set.run(&[1], None, &[]);
        assert_eq!((touch(&cl, &cl.kernel(TOUCH), address(&data), 0), cl.take_messages()), (101, vec![]));
        touch(&cl, &cl.kernel(TOUCH), address(&data), 1);
        assert_heard(&cl, &["[uninitialised"]);

        let launches = [cl.queue, queue_with(&cl, 0)].map(|queue| launch_after(queue, &set, 1, &[]));
        must!(clWaitForEvents(2, launches.as_ptr()));
        assert_heard(&cl, &["[order]"]);
    });
}

#[test]
fn each_device_has_the_address_and_misuse_gets_the_specified_codes() {
    in_own_process(&[("DAVIT_DEVICES", "2")], || {
        let mut devices = [null_mut(); 2];
        must!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut()));
        let pair = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
        let make = |list: &[u64]| create!(clCreateBufferWithProperties(pair, list.as_ptr(), 0, 256, null_mut()));
        let (whole, region) = (make(&WITH_ADDRESS).unwrap(), [128usize, 64]);
        let part = create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, pointer(&region))).unwrap();
        let start = addresses(whole).unwrap()[0];
        assert_eq!([whole, part].map(addresses), [Ok(vec![start; 2]), Ok(vec![start + 128; 2])]);
        for list in [[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 0, 0], [0; 3]] {
            assert_eq!(addresses(make(&list).unwrap()), Err(CL_INVALID_OPERATION));
        }
        assert_eq!(
            [[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 2, 0], [1, 1, 0]].map(|list| make(&list)),
            [Err(CL_INVALID_PROPERTY); 2]
        );

        let cl = Cl::new();
        let kernel = cl.kernel("kernel void k(global int *a, constant int *b, local int *c, ulong d) {}");
        assert_eq!([4, 1, 2, 3].map(|index| set_pointer(&kernel, index, start)), [CL_INVALID_ARG_INDEX; 4]);
        assert_heard(&cl, &["only a pointer to global memory", "argument 3"]);
        assert_eq!(
            call!(clSetKernelExecInfo(kernel.raw, CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 7, pointer(&start))),
            CL_INVALID_VALUE
        );
    });
}
