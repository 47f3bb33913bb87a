//! `cl_khr_command_buffer` and `_multi_device`. The calls that record a copy or a fill stand beside those that enqueue it.

mod update;

use davit_runtime::command_buffer::{self, CommandBuffer, Mapping, Step};
use davit_runtime::schedule::Command;

pub(crate) use update::*;

use crate::boundary::reference_counted;
use crate::prelude::*;

/// The value of the headers. That of `opencl-sys` is wrong.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_command_buffer_properties_khr = 0x12B7;

pub const DEVICE_CAPABILITIES: cl_device_command_buffer_capabilities_khr =
    CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
        | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR
        | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
        | CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR;
pub const PLATFORM_CAPABILITIES: cl_platform_command_buffer_capabilities_khr =
    CL_COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR
        | CL_COMMAND_BUFFER_PLATFORM_REMAP_QUEUES_KHR
        | CL_COMMAND_BUFFER_PLATFORM_AUTOMATIC_REMAP_KHR;

/// Defines a `clCommand*KHR` from the parameters that are its own, and a body that gives its [`Step`].
macro_rules! recordable {
    ($name:ident, |$recorder:ident| ($($parameters:tt)*) $body:block) => {
        #[entry]
        fn $name(
            buffer: Raw,
            queue: cl_command_queue,
            properties: Properties<cl_properties>,
            $($parameters)*
            wait_list: List<cl_sync_point_khr>,
            sync_point: Out<cl_sync_point_khr>,
            mutable_handle: Out<Raw>,
        ) -> Result {
            let $recorder = crate::command_buffer::Recorder::new(buffer, queue, &wait_list)?;
            crate::command_buffer::check_immutable(properties, mutable_handle)?;
            let step: Result<davit_runtime::command_buffer::Step> = $body;
            sync_point.set($recorder.record(step?)?);
            Ok(())
        }
    };
}
pub(crate) use recordable;

/// Defines the calls that enqueue and record a copy or a fill, from a body that gives its `Transfer`.
macro_rules! transfer {
    ($enqueue:ident, $record:ident, $kind:ident, |$context:ident| ($($parameters:tt)*) $body:block) => {
        #[entry]
        fn $enqueue(queue: cl_command_queue, $($parameters)* order: Order) -> Result {
            let place = order.on(queue)?;
            let $context = place.context();
            let transfer: Result<davit_runtime::memory::Transfer> = $body;
            let transfer = transfer?;
            transfer.check_acquired()?;
            place.submit($kind, transfer)
        }

        crate::command_buffer::recordable! {
            $record,
            |recorder| ($($parameters)*) {
                let $context = &*recorder.queue.context;
                $body.map(Into::into)
            }
        }
    };
}
pub(crate) use transfer;

/// The parameters that every call that records has, once checked.
pub struct Recorder<'a> {
    buffer: Arc<CommandBuffer>,
    pub queue: Arc<Queue>,
    /// That of `queue` among the buffer's.
    place: usize,
    wait_list: &'a [cl_sync_point_khr],
}

impl<'a> Recorder<'a> {
    pub fn new(buffer: Raw, queue: cl_command_queue, wait_list: &'a List<cl_sync_point_khr>) -> Result<Self> {
        let buffer = CommandBuffer::from_raw(buffer)?;
        buffer.context().check_active()?;
        let place = place_of(&buffer, queue)?;
        let wait_list = wait_list.optional("sync_point_wait_list");
        let wait_list = wait_list.map_err(|error| error.with_code(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR))?;
        Ok(Self { queue: buffer.queues[place].clone(), buffer, place, wait_list })
    }

    pub fn record(&self, step: Step) -> Result<cl_sync_point_khr> {
        self.buffer.record(step, self.place, self.wait_list)
    }
}

/// A null queue stands for the buffer's only one.
fn place_of(buffer: &CommandBuffer, raw: cl_command_queue) -> Result<usize> {
    if raw.is_null() {
        let count = buffer.queues.len();
        ensure!(
            count == 1,
            CL_INVALID_COMMAND_QUEUE,
            "command_queue is null, but the command buffer has {count} queues"
        );
        return Ok(0);
    }
    let queue = Queue::from_raw(raw)?;
    buffer.context().check_owns(&*queue, &queue.context)?;
    let refusal = || error!(CL_INVALID_COMMAND_QUEUE, "queue {raw:p} is not one that the command buffer was made with");
    buffer.queues.iter().position(|own| Arc::ptr_eq(own, &queue)).ok_or_else(refusal)
}

/// For any command but a launch.
pub fn check_immutable(properties: Properties<cl_properties>, mutable_handle: Out<Raw>) -> Result {
    let list = properties.list(CL_INVALID_VALUE)?;
    ensure!(list.len() < 2, CL_INVALID_VALUE, "{:#x} is not a property of this kind of command", list[0]);
    ensure!(
        !mutable_handle.is_wanted(),
        CL_INVALID_VALUE,
        "mutable_handle must be null, as only a kernel can be changed"
    );
    Ok(())
}

#[entry]
fn clCreateCommandBufferKHR(queues: List<cl_command_queue>, properties: Properties<cl_properties>) -> Result<Raw> {
    let queues = objects::<Queue>(queues.required("queues")?)?;
    let context = queues[0].context.clone();
    create(queues, properties).map_err(|error| error.within(&context))
}

fn create(queues: Vec<Arc<Queue>>, properties: Properties<cl_properties>) -> Result<Raw> {
    let context = &queues[0].context;
    context.check_active()?;
    queues.iter().try_for_each(|queue| context.check_owns(&**queue, &queue.context))?;
    Ok(CommandBuffer::new(queues, buffer_properties(properties)?).publish())
}

/// Runs may always overlap, and all devices meet sync points in the same way, so those two flags change nothing.
fn buffer_properties(properties: Properties<cl_properties>) -> Result<command_buffer::Properties> {
    let list = properties.list(CL_INVALID_VALUE)?;
    let (mut flags, mut asserts) = (0, false);
    for (name, value) in pairs(&list) {
        match name {
            CL_COMMAND_BUFFER_FLAGS_KHR => flags = value,
            CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR => asserts = asserts_no_more_groups(value)?,
            _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a property of command buffers"),
        }
    }
    let known =
        CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} is not a set of CL_COMMAND_BUFFER_* flags");
    let is_mutable = flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0;
    Ok(command_buffer::Properties { list, is_mutable, asserts_no_more_groups: asserts })
}

fn asserts_no_more_groups(asserts: cl_mutable_dispatch_asserts_khr) -> Result<bool> {
    ensure!(
        asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR == 0,
        CL_INVALID_VALUE,
        "{asserts:#x} is not a set of CL_MUTABLE_DISPATCH_ASSERT_* bits"
    );
    Ok(asserts != 0)
}

reference_counted!(CommandBuffer, clRetainCommandBufferKHR, clReleaseCommandBufferKHR);

recordable! { clCommandBarrierWithWaitListKHR, |recorder| () { Ok(Step::Barrier) } }

#[entry]
fn clFinalizeCommandBufferKHR(buffer: Raw) -> Result {
    CommandBuffer::from_raw(buffer)?.finalise()
}

#[entry]
fn clEnqueueCommandBufferKHR(queues: List<cl_command_queue>, buffer: Raw, order: Order) -> Result {
    let buffer = CommandBuffer::from_raw(buffer)?;
    enqueue(&queues, &buffer, order).map_err(|error| error.within(buffer.context()))
}

fn enqueue(queues: &List<cl_command_queue>, buffer: &CommandBuffer, order: Order) -> Result {
    let given = objects::<Queue>(queues.optional("queues")?)?;
    let queues = if given.is_empty() { &buffer.queues } else { &given };
    buffer.check_substitutes(queues)?;
    let place = order.on(queues[0].raw())?;
    let (kind, work) = (CL_COMMAND_COMMAND_BUFFER_KHR, buffer.work(queues)?);
    if queues.len() == 1 {
        return place.submit(kind, work);
    }
    let command =
        Command { kind, work, wait_list: &place.wait_list, blocking: false, published: place.event.is_wanted() };
    place.event.set(Queue::enqueue_in_all(queues, command)?.raw());
    Ok(())
}

#[entry]
fn clRemapCommandBufferKHR(
    buffer: Raw,
    automatic: cl_bool,
    queues: List<cl_command_queue>,
    handles: List<Raw>,
    handles_ret: Out<Raw>,
) -> Result<Raw> {
    let buffer = CommandBuffer::from_raw(buffer)?;
    buffer.context().check_active()?;
    let (queues, handles) = (objects::<Queue>(queues.required("queues")?)?, handles.optional("handles")?);
    ensure!(
        handles_ret.is_wanted() != handles.is_empty(),
        CL_INVALID_VALUE,
        "num_handles is {}, but handles_ret must be null just when that is 0",
        handles.len()
    );
    let mapping = if automatic == CL_FALSE { Mapping::ByPlace } else { Mapping::Automatic };
    let (copy, handles) = buffer.remap(queues, mapping, handles)?;
    // SAFETY: the array has room for as many as were given.
    unsafe { handles_ret.set_all(handles) };
    Ok(copy.publish())
}

#[entry]
fn clGetCommandBufferInfoKHR(buffer: Raw, name: cl_command_buffer_info_khr, query: Query) -> Result {
    let buffer = CommandBuffer::from_raw(buffer)?;
    match name {
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => query.uint(buffer.queues.len() as u32),
        CL_COMMAND_BUFFER_QUEUES_KHR => query.slice(&handles(&buffer.queues)),
        CL_COMMAND_BUFFER_CONTEXT_KHR => query.handle(buffer.context()),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => query.uint(buffer.reference_count()),
        CL_COMMAND_BUFFER_STATE_KHR => query.uint(buffer.state()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => query.slice(&buffer.properties.list),
        _ => unknown_query(name),
    }
}
