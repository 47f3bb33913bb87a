//! Command buffers.

mod queues;
mod updates;

use crate::prelude::*;

pub type Config = cl_mutable_dispatch_config_khr;

/// `properties` ends in 0.
fn buffer_with(queues: &[cl_command_queue], properties: &[u64]) -> Result<Raw, cl_int> {
    let mut code = 1;
    let buffer =
        extension!(clCreateCommandBufferKHR_t(queues.len() as u32, queues.as_ptr(), properties.as_ptr(), &mut code));
    if code == 0 { Ok(buffer) } else { Err(code) }
}

fn new_buffer(queue: cl_command_queue) -> Raw {
    buffer_with(&[queue], &[0]).unwrap()
}

pub fn mutable_buffer(queues: &[cl_command_queue]) -> Raw {
    let flags =
        CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR;
    buffer_with(queues, &[CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0]).unwrap()
}

fn release_buffer(buffer: Raw) {
    assert_eq!(extension!(clReleaseCommandBufferKHR_t(buffer)), 0);
}

fn buffer_info(buffer: Raw, name: cl_uint) -> Answer {
    Answer::of(|room, value, size| extension!(clGetCommandBufferInfoKHR_t(buffer, name, room, value, size))).unwrap()
}

fn command_info(command: Raw, name: cl_uint) -> Result<Answer, cl_int> {
    Answer::of(|room, value, size| extension!(clGetMutableCommandInfoKHR_t(command, name, room, value, size)))
}

/// Records a launch, and gives its handle. `properties` ends in 0.
pub fn dispatch(
    buffer: Raw,
    queue: cl_command_queue,
    kernel: cl_kernel,
    properties: &[u64],
    global: usize,
    local: Option<usize>,
) -> Result<Raw, cl_int> {
    let (list, local, mut own) = (properties.as_ptr(), local.as_ref().map_or(null(), std::ptr::from_ref), null_mut());
    let code = extension!(clCommandNDRangeKernelKHR_t(
        buffer,
        queue,
        list,
        kernel,
        1,
        null(),
        &global,
        local,
        0,
        null(),
        null_mut(),
        &mut own
    ));
    if code == 0 { Ok(own) } else { Err(code) }
}

pub fn no_change(command: Raw) -> Config {
    Config { command, ..unsafe { std::mem::zeroed() } }
}

fn argument(arg_index: u32, value: &dyn Argument) -> cl_mutable_dispatch_arg_khr {
    let (arg_size, arg_value) = value.size_and_value();
    cl_mutable_dispatch_arg_khr { arg_index, arg_size, arg_value }
}

fn arguments(command: Raw, list: &[cl_mutable_dispatch_arg_khr]) -> Config {
    Config { num_args: list.len() as u32, arg_list: list.as_ptr(), ..no_change(command) }
}

pub fn exec_info<T>(param_name: cl_uint, value: &T) -> cl_mutable_dispatch_exec_info_khr {
    cl_mutable_dispatch_exec_info_khr { param_name, param_value_size: size_of::<T>(), param_value: pointer(value) }
}

pub fn update(buffer: Raw, configs: &[Config]) -> cl_int {
    let kinds = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; configs.len()];
    let mut pointers: Vec<_> = configs.iter().map(|config| pointer(config).cast_const()).collect();
    let (kinds, pointers) =
        if configs.is_empty() { (null(), null_mut()) } else { (kinds.as_ptr(), pointers.as_mut_ptr()) };
    extension!(clUpdateMutableCommandsKHR_t(buffer, configs.len() as u32, kinds, pointers))
}

/// Enqueues it and finishes the context's first queue. Gives the first error.
pub fn run(buffer: Raw, cl: &Cl) -> cl_int {
    let code = extension!(clEnqueueCommandBufferKHR_t(0, null_mut(), buffer, 0, null(), null_mut()));
    if code == 0 { call!(clFinish(cl.queue)) } else { code }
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

pub fn finalise(buffer: Raw) -> cl_int {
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
    release_buffer(buffer);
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
    assert_eq!(
        [cl.queue, queue_with(&cl, 0)].map(|queue| barrier(queue, &[], null_mut())),
        [0, CL_INVALID_COMMAND_QUEUE]
    );
    assert_eq!(record_launch(buffer, &cl.kernel(ADD), 1), CL_INVALID_KERNEL_ARGS);
    assert_eq!(record_launch(buffer, &other.kernel(ADD), 1), CL_INVALID_CONTEXT);
    assert_eq!(run_on(cl.queue), CL_INVALID_OPERATION);
    assert_heard(&cl, &["clEnqueueCommandBufferKHR", "not been finalised"]);

    assert_eq!([buffer, buffer, cl.queue].map(finalise), [0, CL_INVALID_OPERATION, CL_INVALID_COMMAND_BUFFER_KHR]);
    assert_eq!(barrier(null_mut(), &[], null_mut()), CL_INVALID_OPERATION);
    assert_eq!([queue_with(&cl, CL_QUEUE_PROFILING_ENABLE), other.queue].map(run_on), [0, CL_INVALID_CONTEXT]);
}
