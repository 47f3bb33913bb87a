//! Command queues, and the parameters that every command has.

use davit_builtins::needs::Need;
use davit_runtime::like;
use davit_runtime::schedule::{Command, Event, Hints, Level};

use crate::device_queue;
use crate::prelude::*;

/// A command's wait list, and where its event goes.
pub struct Order {
    wait_list: List<cl_event>,
    event: Out<cl_event>,
}

/// A place in a queue that has been checked, and that a command can now take.
pub struct Place {
    pub queue: Arc<Queue>,
    pub wait_list: Vec<Arc<Event>>,
    pub event: Out<cl_event>,
    blocking: bool,
}

impl Order {
    pub unsafe fn from_c(count: u32, wait_list: *const cl_event, event: *mut cl_event) -> Self {
        // SAFETY: the rule of every `from_c`.
        unsafe { Self { wait_list: List::from_c(count, wait_list), event: Out::from_c(event) } }
    }

    /// No wait list and no event.
    pub fn none() -> Self {
        // SAFETY: null pointers are never followed.
        unsafe { Self::from_c(0, std::ptr::null(), null_mut()) }
    }

    pub fn with_event(event: Out<cl_event>) -> Self {
        Self { event, ..Self::none() }
    }

    #[inline]
    pub fn on(self, queue: cl_command_queue) -> Result<Place> {
        let place = self.on_allowing_egl_fences(queue)?;
        match place.wait_list.iter().find(|event| event.command_type == cl_egl::CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR) {
            Some(fence) => fail!(CL_INVALID_EVENT, "only acquires and releases wait for EGL fence {:p}", fence.raw()),
            None => Ok(place),
        }
    }

    #[inline]
    pub fn on_allowing_egl_fences(self, queue: cl_command_queue) -> Result<Place> {
        let place = self.on_allowing_fences(queue)?;
        match place.wait_list.iter().find(|event| event.command_type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR) {
            Some(fence) => {
                fail!(CL_INVALID_EVENT, "only clEnqueueAcquireGLObjects waits for OpenGL fence {:p}", fence.raw())
            }
            None => Ok(place),
        }
    }

    #[inline]
    pub fn on_allowing_fences(self, queue: cl_command_queue) -> Result<Place> {
        let queue = Queue::from_raw(queue)?;
        queue.context.check_active()?;
        let wait_list = self.wait_list.optional("event_wait_list").and_then(objects::<Event>);
        let wait_list = wait_list.map_err(|error| error.with_code(CL_INVALID_EVENT_WAIT_LIST))?;
        wait_list.iter().try_for_each(|event| queue.context.check_owns(&**event, event.context()))?;
        Ok(Place { queue, wait_list, event: self.event, blocking: false })
    }
}

impl Place {
    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    #[inline]
    pub fn submit(&self, kind: cl_command_type, work: impl Into<Work>) -> Result {
        if self.event.is_wanted() {
            return self.submit_for_event(kind, work.into()).map(drop);
        }
        self.queue.submit(Command {
            kind,
            work: work.into(),
            wait_list: &self.wait_list,
            blocking: self.blocking,
            published: false,
        })
    }

    pub fn submit_for_event(&self, kind: cl_command_type, work: Work) -> Result<Arc<Event>> {
        let (wait_list, blocking, published) = (&self.wait_list, self.blocking, self.event.is_wanted());
        let event = self.queue.enqueue(Command { kind, work, wait_list, blocking, published })?;
        self.event.set(event.raw());
        Ok(event)
    }
}

fn check_properties(bits: cl_command_queue_properties) -> Result {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let valid =
        Queue::SUPPORTED | if bits & on_device == on_device { on_device | CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
    ensure!(bits & !valid == 0, CL_INVALID_VALUE, "{bits:#x} is not a valid set of CL_QUEUE_* bits");
    if bits & on_device == CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE {
        let bit = (CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        like::require_bits(
            format_args!("properties {bits:#x}"),
            bit,
            "out-of-order queues",
            CL_INVALID_QUEUE_PROPERTIES,
        )?;
    }
    Ok(())
}

/// For the calls of OpenCL 1.
fn check_host_properties(bits: cl_command_queue_properties) -> Result {
    check_properties(bits)?;
    let advice = "clCreateCommandQueueWithProperties makes those";
    ensure!(bits & CL_QUEUE_ON_DEVICE == 0, CL_INVALID_VALUE, "this call is not for queues on the device; {advice}");
    Ok(())
}

#[entry]
fn clCreateCommandQueue(context: cl_context, device: cl_device_id, bits: cl_bitfield) -> Result<cl_command_queue> {
    let context = Context::active(context)?;
    let device = context.device(device)?;
    check_host_properties(bits)?;
    Ok(Queue::new(context, device, bits, Vec::new(), Hints::default()).publish())
}

#[entry(also = clCreateCommandQueueWithPropertiesKHR)]
fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    properties: Properties<cl_queue_properties>,
) -> Result<cl_command_queue> {
    let context = Context::active(context)?;
    let (device, list) = (context.device(device)?, properties.list(CL_INVALID_VALUE)?);
    let is_bits = |&(name, _): &(u64, u64)| name == u64::from(CL_QUEUE_PROPERTIES);
    let bits = pairs(&list).find(is_bits).map_or(0, |(_, bits)| bits);
    check_properties(bits)?;
    if bits & CL_QUEUE_ON_DEVICE != 0 {
        return device_queue::create(context, device, bits, list);
    }
    let mut hints = Hints::default();
    for (name, value) in pairs(&list).filter(|pair| !is_bits(pair)) {
        match name {
            CL_QUEUE_PRIORITY_KHR => hints.priority = level("CL_QUEUE_PRIORITY", &["cl_khr_priority_hints"], value)?,
            CL_QUEUE_THROTTLE_KHR => hints.throttle = level("CL_QUEUE_THROTTLE", &["cl_khr_throttle_hints"], value)?,
            _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a property of a queue on the host"),
        }
    }
    Ok(Queue::new(context, device, bits, list, hints).publish())
}

/// The levels of both hints have the same values.
fn level(hint: &str, extension: Need, value: cl_queue_properties) -> Result<Level> {
    like::require(format_args!("{hint}_KHR"), extension, CL_INVALID_VALUE)?;
    match u32::try_from(value) {
        Ok(CL_QUEUE_PRIORITY_LOW_KHR) => Ok(Level::Low),
        Ok(CL_QUEUE_PRIORITY_MED_KHR) => Ok(Level::Medium),
        Ok(CL_QUEUE_PRIORITY_HIGH_KHR) => Ok(Level::High),
        _ => fail!(CL_INVALID_VALUE, "{hint}_KHR is {value:#x}, but must be {hint}_LOW_KHR, _MED_KHR or _HIGH_KHR"),
    }
}

#[entry]
fn clRetainCommandQueue(queue: cl_command_queue) -> Result {
    fn retain(queue: &Arc<impl Object>) -> Result {
        queue.retain();
        Ok(())
    }
    device_queue::either(queue, retain, retain)
}

#[entry]
fn clReleaseCommandQueue(queue: cl_command_queue) -> Result {
    let on_device = |queue: &Arc<_>| Object::release(queue).map_err(|error| error.with_code(CL_INVALID_COMMAND_QUEUE));
    device_queue::either(queue, on_device, |queue| queue.release().map(|()| queue.flush()))
}

#[entry]
fn clGetCommandQueueInfo(queue: cl_command_queue, name: cl_command_queue_info, query: Query) -> Result {
    device_queue::either(queue, |queue| device_queue::info(queue, name, &query), |queue| info(queue, name, &query))
}

fn info(queue: &Queue, name: cl_command_queue_info, query: &Query) -> Result {
    match name {
        CL_QUEUE_CONTEXT => query.handle(&queue.context),
        CL_QUEUE_DEVICE => query.handle(&queue.device),
        CL_QUEUE_REFERENCE_COUNT => query.uint(queue.reference_count()),
        CL_QUEUE_PROPERTIES => query.ulong(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => query.slice(&queue.property_list),
        CL_QUEUE_DEVICE_DEFAULT => query.handle_or_null(queue.context.default_device_queue(&queue.device).as_ref()),
        CL_QUEUE_SIZE => fail!(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a CL_QUEUE_SIZE"),
        _ => unknown_query(name),
    }
}

#[entry]
fn clSetCommandQueueProperty(
    queue: cl_command_queue,
    bits: cl_bitfield,
    enable: cl_bool,
    old: Out<cl_bitfield>,
) -> Result {
    let queue = Queue::from_raw(queue)?;
    check_host_properties(bits)?;
    let before = queue.properties();
    old.set(before);
    queue.set_properties(if enable == CL_FALSE { before & !bits } else { before | bits });
    Ok(())
}

#[entry]
fn clFlush(queue: cl_command_queue) -> Result {
    Queue::from_raw(queue).map(|queue| queue.flush())
}

#[entry]
fn clFinish(queue: cl_command_queue) -> Result {
    Queue::from_raw(queue)?.finish()
}

#[entry]
fn clEnqueueMarkerWithWaitList(queue: cl_command_queue, order: Order) -> Result {
    order.on(queue)?.submit(CL_COMMAND_MARKER, Work::Nothing)
}

#[entry]
fn clEnqueueBarrierWithWaitList(queue: cl_command_queue, order: Order) -> Result {
    order.on(queue)?.submit(CL_COMMAND_BARRIER, Work::Nothing)
}

#[entry]
fn clEnqueueMarker(queue: cl_command_queue, event: Out<cl_event>) -> Result {
    Queue::from_raw(queue)?;
    Order::with_event(event.required("event")?).on(queue)?.submit(CL_COMMAND_MARKER, Work::Nothing)
}

#[entry]
fn clEnqueueBarrier(queue: cl_command_queue) -> Result {
    Order::none().on(queue)?.submit(CL_COMMAND_BARRIER, Work::Nothing)
}

#[entry]
fn clEnqueueWaitForEvents(queue: cl_command_queue, events: List<cl_event>) -> Result {
    Queue::from_raw(queue)?;
    objects::<Event>(events.required("event_list")?)?;
    Order { wait_list: events, ..Order::none() }.on(queue)?.submit(CL_COMMAND_BARRIER, Work::Nothing)
}
