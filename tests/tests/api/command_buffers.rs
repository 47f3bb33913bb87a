//! Command buffers.

use crate::prelude::*;

fn new_buffer(queue: cl_command_queue) -> Raw {
    let mut code = 1;
    let buffer = extension!(clCreateCommandBufferKHR_t(1, &queue, null(), &mut code));
    assert_eq!(code, 0);
    buffer
}

/// Records a command that waits for no sync point, and gives the code.
macro_rules! record {
    ($name:ident($buffer:expr, $($argument:expr),*)) => {
        extension!($name($buffer, null_mut(), null(), $($argument,)* 0, null(), null_mut(), null_mut()))
    };
}

fn record_launch(buffer: Raw, kernel: &Kernel, items: usize) -> cl_int {
    record!(clCommandNDRangeKernelKHR_t(buffer, kernel.raw, 1, null(), &items, null()))
}

fn finalise(buffer: Raw) -> cl_int {
    extension!(clFinalizeCommandBufferKHR_t(buffer))
}

fn submit(buffer: Raw, after: cl_event) -> cl_event {
    let mut event = null_mut();
    assert_eq!(extension!(clEnqueueCommandBufferKHR_t(0, null_mut(), buffer, 1, &after, &mut event)), 0);
    event
}

#[test]
fn commands_replay_in_order_with_the_arguments_and_objects_of_their_recording() {
    let cl = Cl::new();
    let (buffer, add, total) = (new_buffer(cl.queue), cl.kernel(ADD), cl.buffer(&[0; 4]));
    let scratch = cl.buffer(&[0; 4]);
    assert_eq!(record!(clCommandFillBufferKHR_t(buffer, scratch.raw, pointer(&7), 4, 0, 16)), 0);
    add.set(&[&scratch, &1]);
    assert_eq!(record_launch(buffer, &add, 4), 0);
    assert_eq!(record!(clCommandCopyBufferKHR_t(buffer, scratch.raw, total.raw, 0, 8, 8)), 0);
    add.set(&[&total, &10]);
    assert_eq!(record_launch(buffer, &add, 3), 0);
    add.set(&[&total, &1000]);
    drop((scratch, add));
    assert_eq!((finalise(buffer), total.read::<i32>()), (0, vec![0; 4]));

    let gate = user_event(&cl);
    let runs = [submit(buffer, gate), submit(buffer, gate)];
    assert_eq!(extension!(clReleaseCommandBufferKHR_t(buffer)), 0);
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(total.read::<i32>(), [20, 20, 18, 8]);
    let kind = query!(clGetEventInfo(runs[1], CL_EVENT_COMMAND_TYPE)).unwrap().one::<u32>();
    assert_eq!(kind, CL_COMMAND_COMMAND_BUFFER_KHR);
    release(&[gate, runs[0], runs[1]]);
}

#[test]
fn a_stray_write_is_reported_and_a_failed_kernel_ends_the_run() {
    let cl = Cl::new();
    let (buffer, add, data) = (new_buffer(cl.queue), cl.kernel(ADD), cl.buffer(&[0; 2]));
    for (argument, items) in [(&data as &dyn Argument, 3), (&data, 1), (&0usize, 1), (&data, 2)] {
        add.set(&[argument, &1]);
        assert_eq!(record_launch(buffer, &add, items), 0);
    }
    let gate = user_event(&cl);
    assert_eq!(finalise(buffer), 0);
    let run = submit(buffer, gate);
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(call!(clFinish(cl.queue)), CL_OUT_OF_RESOURCES);
    assert_eq!((status_of(run), cl.take_messages().len()), (CL_OUT_OF_RESOURCES, 3));
    assert_eq!(data.read::<i32>(), [2, 1]);
}

#[test]
fn misuse_gets_the_specified_codes() {
    let (cl, other) = (Cl::new(), Cl::new());
    let (buffer, mut point) = (new_buffer(cl.queue), 0);
    let barrier = |queue, after: &[u32], own: *mut u32| {
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        extension!(clCommandBarrierWithWaitListKHR_t(buffer, queue, null(), after.len() as u32, list, own, null_mut()))
    };
    let run_on = |mut queue| extension!(clEnqueueCommandBufferKHR_t(1, &mut queue, buffer, 0, null(), null_mut()));
    assert_eq!(barrier(null_mut(), &[], &mut point), 0);
    assert_eq!(barrier(null_mut(), &[point + 1], null_mut()), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    assert_eq!(barrier(null_mut(), &[point], null_mut()), 0);
    assert_eq!(barrier(cl.queue, &[], null_mut()), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(record_launch(buffer, &cl.kernel(ADD), 1), CL_INVALID_KERNEL_ARGS);
    assert_eq!(record_launch(buffer, &other.kernel(ADD), 1), CL_INVALID_CONTEXT);
    assert_eq!(run_on(cl.queue), CL_INVALID_OPERATION);
    assert_heard(&cl, &["clEnqueueCommandBufferKHR", "not been finalised"]);

    assert_eq!([buffer, buffer, cl.queue].map(finalise), [0, CL_INVALID_OPERATION, CL_INVALID_COMMAND_BUFFER_KHR]);
    assert_eq!(barrier(null_mut(), &[], null_mut()), CL_INVALID_OPERATION);
    assert_eq!([queue_with(&cl, CL_QUEUE_PROFILING_ENABLE), other.queue].map(run_on), [0, CL_INVALID_CONTEXT]);
}
