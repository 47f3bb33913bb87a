//! Command buffers of several queues and devices, and remapping.

use super::*;

const TWO_THREADS: Variables = &[("DAVIT_THREADS", "2")];

/// A queue for each half of the device.
fn queues_of_halves(cl: &Cl) -> [cl_command_queue; 2] {
    let (mut devices, equally) = ([null_mut(); 2], [CL_DEVICE_PARTITION_EQUALLY, 1, 0]);
    must!(clCreateSubDevices(cl.device, equally.as_ptr(), 2, devices.as_mut_ptr(), null_mut()));
    devices.map(|device| create!(clCreateCommandQueue(cl.context, device, 0)).unwrap())
}

fn list<T>(values: &[T]) -> *const T {
    if values.is_empty() { null() } else { values.as_ptr() }
}

/// Records one work-item after some sync points, and gives its own.
fn step(buffer: Raw, queue: cl_command_queue, kernel: &Kernel, arguments: &[&dyn Argument], after: &[u32]) -> u32 {
    kernel.set(arguments);
    let (mut own, count, after) = (0, after.len() as u32, list(after));
    let (kernel, handle) = (kernel.raw, null_mut());
    let code = extension!(clCommandNDRangeKernelKHR_t(
        buffer,
        queue,
        null(),
        kernel,
        1,
        null(),
        &1,
        null(),
        count,
        after,
        &mut own,
        handle
    ));
    assert_eq!(code, 0);
    own
}

fn barrier(buffer: Raw, queue: cl_command_queue) -> cl_int {
    extension!(clCommandBarrierWithWaitListKHR_t(buffer, queue, null(), 0, null(), null_mut(), null_mut()))
}

fn run_on(queues: &[cl_command_queue], buffer: Raw) -> Result<cl_event, cl_int> {
    let (count, queues, mut event) = (queues.len() as u32, list(queues).cast_mut(), null_mut());
    let code = extension!(clEnqueueCommandBufferKHR_t(count, queues, buffer, 0, null(), &mut event));
    if code == 0 { Ok(event) } else { Err(code) }
}

fn remap(
    buffer: Raw,
    automatic: bool,
    queues: &[cl_command_queue],
    handles: &[Raw],
) -> Result<(Raw, Vec<Raw>), cl_int> {
    let (mut code, copies) = (1, &mut vec![null_mut(); handles.len()]);
    let (count, out) = (handles.len() as u32, if handles.is_empty() { null_mut() } else { copies.as_mut_ptr() });
    let (automatic, width) = (automatic.into(), queues.len() as u32);
    let copy = extension!(clRemapCommandBufferKHR_t(
        buffer,
        automatic,
        width,
        list(queues),
        count,
        list(handles),
        out,
        &mut code
    ));
    if code == 0 { Ok((copy, copies.clone())) } else { Err(code) }
}

/// Each launch appends a digit, so the number tells their order.
const APPEND: &str = "kernel void k(global int *p, int digit) { *p = *p * 10 + digit; }";

#[test]
fn sync_points_and_barriers_order_the_commands_of_two_devices() {
    in_own_process(&[("DAVIT_THREADS", "2"), ("DAVIT_CHECK", "order")], || {
        let cl = Cl::new();
        let ([a, b], append, number) = (queues_of_halves(&cl), cl.kernel(APPEND), cl.buffer(&[0]));
        let buffer = mutable_buffer(&[a, b]);
        assert_eq!(buffer_info(buffer, CL_COMMAND_BUFFER_QUEUES_KHR).all::<usize>(), [a as usize, b as usize]);
        let first = step(buffer, b, &append, &[&number, &1], &[]);
        step(buffer, a, &append, &[&number, &2], &[first]);
        step(buffer, a, &append, &[&number, &3], &[]);
        assert_eq!(barrier(buffer, b), 0);
        step(buffer, b, &append, &[&number, &4], &[]);
        assert_eq!(
            (barrier(buffer, b), step(buffer, a, &append, &[&number, &5], &[]) > 0, finalise(buffer)),
            (0, true, 0)
        );
        let (merged, _) = remap(buffer, true, &[cl.queue], &[]).unwrap();
        let (swapped, _) = remap(buffer, false, &[b, a], &[]).unwrap();
        for (buffer, before, after) in
            [(buffer, a, b), (buffer, b, a), (swapped, a, b), (merged, cl.queue, cl.queue)].repeat(20)
        {
            // The run has a place in each of its queues.
            let (gate, mut result) = (user_event(&cl), 0);
            let fill = after!([gate], clEnqueueFillBuffer(before, number.raw, pointer(&9), 4, 0, 4));
            let event = run_on(&[], buffer).unwrap();
            let read = after!([], clEnqueueReadBuffer(after, number.raw, CL_FALSE, 0, 4, (&raw mut result).cast()));
            must!(clSetUserEventStatus(gate, CL_COMPLETE));
            must!(clFinish(after));
            assert_eq!((result, status_of(event)), (912_345, CL_COMPLETE));
            release(&[gate, fill, event, read]);
        }
        assert_eq!(cl.take_messages(), [""; 0]);
    });
}

#[test]
fn the_checks_find_a_missing_sync_point() {
    in_own_process(&[("DAVIT_CHECK", "order")], || {
        let cl = Cl::new();
        let (other, append, number) = (queue_with(&cl, 0), cl.kernel(APPEND), cl.buffer(&[0]));
        let buffer = mutable_buffer(&[cl.queue, other]);
        for queue in [cl.queue, other] {
            step(buffer, queue, &append, &[&number, &1], &[]);
        }
        assert_eq!((finalise(buffer), run(buffer, &cl)), (0, 0));
        assert_heard(&cl, &["[order]"]);
    });
}

#[test]
fn the_commands_of_two_queues_run_at_once() {
    in_own_process(TWO_THREADS, || {
        abort_after_seconds(120);
        let cl = Cl::new();
        let meet = cl.kernel("kernel void k(volatile global int *p, int own) { p[own] = 1; while (!p[1 - own]); }");
        let (queues, flags) = (queues_of_halves(&cl), cl.buffer(&[0; 2]));
        let buffer = mutable_buffer(&queues);
        (0..2).for_each(|own| _ = step(buffer, queues[own], &meet, &[&flags, &(own as i32)], &[]));
        assert_eq!(finalise(buffer), 0);
        must!(clWaitForEvents(1, &run_on(&[], buffer).unwrap()));
        assert_eq!(flags.read::<i32>(), [1, 1]);
    });
}

#[test]
fn a_failure_skips_what_follows_it_and_each_queue_tells() {
    let cl = Cl::new();
    let (other, append, [lost, kept]) = (queue_with(&cl, 0), cl.kernel(APPEND), [cl.buffer(&[0]), cl.buffer(&[0])]);
    let buffer = mutable_buffer(&[cl.queue, other]);
    let failing = step(buffer, other, &append, &[&0usize, &1], &[]);
    step(buffer, cl.queue, &append, &[&kept, &2], &[]);
    step(buffer, cl.queue, &append, &[&lost, &3], &[failing]);
    assert_eq!((finalise(buffer), run(buffer, &cl)), (0, CL_OUT_OF_RESOURCES));
    assert_eq!([other, other, cl.queue].map(|queue| call!(clFinish(queue))), [CL_OUT_OF_RESOURCES, 0, 0]);
    assert_eq!([lost.read::<i32>(), kept.read()], [[0], [2]]);

    let event = run_on(&[], buffer).unwrap();
    assert_eq!(call!(clWaitForEvents(1, &event)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!((status_of(event), call!(clFinish(other)), call!(clFinish(cl.queue))), (CL_OUT_OF_RESOURCES, 0, 0));
}

#[test]
fn termination_ends_a_run_on_two_queues() {
    let cl = Cl::with_properties(&[CL_CONTEXT_TERMINATE_KHR as _, 1, 0]);
    let (queues, endless, flags) = ([cl.queue, queue_with(&cl, 0)], cl.kernel(ENDLESS), cl.buffer(&[0; 2]));
    let buffer = mutable_buffer(&queues);
    queues.repeat(2).into_iter().for_each(|queue| _ = step(buffer, queue, &endless, &[&flags], &[]));
    assert_eq!(finalise(buffer), 0);
    let event = run_on(&[], buffer).unwrap();
    eventually(|| status_of(event) == CL_RUNNING);
    assert_eq!(extension!(clTerminateContextKHR_t(cl.context)), 0);
    eventually(|| status_of(event) == CL_CONTEXT_TERMINATED_KHR);
}

#[test]
fn the_event_of_several_queues_has_none_and_has_times_if_all_profile() {
    let cl = Cl::new();
    let [a, b] = [(); 2].map(|()| queue_with(&cl, CL_QUEUE_PROFILING_ENABLE));
    let buffer = mutable_buffer(&[a, b]);
    assert_eq!((barrier(buffer, b), finalise(buffer)), (0, 0));
    for (queues, has_times) in [([a, b], true), ([a, a], true), ([a, cl.queue], false), ([cl.queue, b], false)] {
        let event = run_on(&queues, buffer).unwrap();
        must!(clFinish(queues[1]));
        assert_eq!(query!(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE)).unwrap().handle(), null_mut());
        let time = |name| query!(clGetEventProfilingInfo(event, name)).map(|time| time.one::<u64>());
        match (time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_END)) {
            (Ok(queued), Ok(end)) => assert!(has_times && (1..=end).contains(&queued)),
            (queued, _) => assert_eq!((has_times, queued), (false, Err(CL_PROFILING_INFO_NOT_AVAILABLE))),
        }
    }
}

#[test]
fn a_remapped_copy_runs_its_new_devices_code_and_is_updated_apart() {
    in_own_process(&[("DAVIT_DEVICES", "2")], || {
        let mut devices = [null_mut(); 2];
        must!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut()));
        let partners = query!(clGetDeviceInfo(devices[1], CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR)).unwrap();
        assert_eq!(partners.all::<usize>(), devices.map(|device| device as usize));
        let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
        let [a, b] = devices.map(|device| create!(clCreateCommandQueue(context, device, 0)).unwrap());
        let number = call!(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
        let kernel_for = |built: &[usize]| {
            let source = c"kernel void k(global int *p, int n) { *p = *p * 100 + DEVICE * 10 + n; }";
            let program = create!(clCreateProgramWithSource(context, 1, &mut source.as_ptr(), null())).unwrap();
            for &index in built {
                let options = [c"-DDEVICE=1", c"-DDEVICE=2"][index];
                must!(clBuildProgram(program, 1, &devices[index], options.as_ptr(), None, null_mut()));
            }
            let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
            must!(clSetKernelArgSVMPointer(kernel, 0, number));
            must!(clSetKernelArg(kernel, 1, 4, pointer(&0)));
            kernel
        };
        let outcome = |buffer| {
            must!(clWaitForEvents(1, &run_on(&[], buffer).unwrap()));
            unsafe { number.cast::<i32>().replace(0) }
        };

        let (buffer, anywhere) = (mutable_buffer(&[a]), kernel_for(&[0, 1]));
        let command = dispatch(buffer, null_mut(), anywhere, &[0], 1, None).unwrap();
        let (copy, handles) = remap(buffer, false, &[b], &[command, command]).unwrap();
        assert_eq!(handles[0], handles[1]);
        assert_eq!(command_info(handles[0], CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR).unwrap().handle(), b);
        // The copy is still recording.
        dispatch(copy, b, anywhere, &[0], 1, None).unwrap();
        dispatch(buffer, a, kernel_for(&[0]), &[0], 1, None).unwrap();
        assert_eq!([buffer, copy].map(finalise), [0; 2]);
        assert_eq!(update(copy, &[arguments(handles[0], &[argument(1, &7)])]), 0);
        assert_eq!(update(copy, &[no_change(command)]), CL_INVALID_MUTABLE_COMMAND_KHR);
        assert_eq!([buffer, copy].map(outcome), [1010, 2720]);

        // The second kernel is built only for the first device.
        assert_eq!(
            [false, true].map(|automatic| remap(buffer, automatic, &[b], &[]).err()),
            [Some(CL_INVALID_PROGRAM_EXECUTABLE); 2]
        );
        assert_eq!(outcome(remap(buffer, true, &[b, a], &[]).unwrap().0), 2010);
        assert_eq!(run_on(&[b], buffer), Err(CL_INVALID_DEVICE));
    });
}

#[test]
fn misuse_of_several_queues_gets_the_specified_codes() {
    let (cl, foreign) = (Cl::new(), Cl::new());
    let (a, b, add) = (cl.queue, queue_with(&cl, 0), cl.kernel(ADD));
    let lists: [&[_]; 3] = [&[], &[a, null_mut()], &[a, foreign.queue]];
    let codes = [CL_INVALID_VALUE, CL_INVALID_COMMAND_QUEUE, CL_INVALID_CONTEXT];
    assert_eq!(lists.map(|queues| buffer_with(queues, &[0]).unwrap_err()), codes);
    let buffer = mutable_buffer(&[a, b]);
    assert_eq!(lists.map(|queues| remap(buffer, true, queues, &[]).unwrap_err()), codes);
    assert_eq!(
        [null_mut(), queue_with(&cl, 0), foreign.queue].map(|queue| barrier(buffer, queue)),
        [CL_INVALID_COMMAND_QUEUE, CL_INVALID_COMMAND_QUEUE, CL_INVALID_CONTEXT]
    );
    assert_eq!((finalise(buffer), run_on(&[a], buffer)), (0, Err(CL_INVALID_VALUE)));
    assert_heard(&cl, &["num_queues is 1", "made with 2"]);
    assert_eq!(run_on(&[a, foreign.queue], buffer), Err(CL_INVALID_CONTEXT));

    let stranger = dispatch(mutable_buffer(&[a]), a, add.raw, &[0], 1, None).unwrap();
    assert_eq!(remap(buffer, false, &[a], &[]), Err(CL_INVALID_VALUE));
    assert_eq!(remap(buffer, false, &[a, b], &[stranger]), Err(CL_INVALID_VALUE));
    let mut code = 0;
    extension!(clRemapCommandBufferKHR_t(buffer, CL_TRUE, 1, &a, 0, null(), &mut null_mut(), &mut code));
    assert_eq!(code, CL_INVALID_VALUE);
}
