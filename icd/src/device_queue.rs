//! Queues on the device, whose handles have the type of the host's.

use davit_runtime::device::Device;
use davit_runtime::device_queue::DeviceQueue;

use crate::prelude::*;

/// `bits` are the valid ones in `list`, and have `CL_QUEUE_ON_DEVICE`.
pub fn create(
    context: Arc<Context>,
    device: Arc<Device>,
    bits: cl_bitfield,
    list: Vec<cl_queue_properties>,
) -> Result<Raw> {
    let mut bytes = None;
    for (name, value) in pairs(&list) {
        match u32::try_from(name) {
            Ok(CL_QUEUE_PROPERTIES) => {}
            Ok(CL_QUEUE_SIZE) => bytes = Some(value),
            _ if [CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR].contains(&name) => {
                fail!(CL_INVALID_QUEUE_PROPERTIES, "the hint {name:#x} is only for a queue on the host")
            }
            _ => fail!(CL_INVALID_VALUE, "{name:#x} is not a property of a queue on the device"),
        }
    }
    DeviceQueue::open(context, device, bits, bytes, list)
}

/// Calls `on_device` if the handle is of a queue on the device, and else `on_host`.
pub fn either(
    raw: Raw,
    on_device: impl FnOnce(&Arc<DeviceQueue>) -> Result,
    on_host: impl FnOnce(&Arc<Queue>) -> Result,
) -> Result {
    match Queue::from_raw(raw) {
        Ok(queue) => on_host(&queue),
        Err(error) => on_device(&DeviceQueue::from_raw(raw).map_err(|_| error)?),
    }
}

pub fn info(queue: &DeviceQueue, name: cl_command_queue_info, query: &Query) -> Result {
    match name {
        CL_QUEUE_CONTEXT => query.handle(&queue.context),
        CL_QUEUE_DEVICE => query.handle(&queue.device),
        CL_QUEUE_REFERENCE_COUNT => query.uint(queue.reference_count()),
        CL_QUEUE_PROPERTIES => query.ulong(queue.properties),
        CL_QUEUE_PROPERTIES_ARRAY => query.slice(&queue.property_list),
        CL_QUEUE_DEVICE_DEFAULT => query.handle_or_null(queue.context.default_device_queue(&queue.device).as_ref()),
        CL_QUEUE_SIZE => query.uint(queue.bytes),
        _ => unknown_query(name),
    }
}

#[entry]
fn clSetDefaultDeviceCommandQueue(context: cl_context, device: cl_device_id, queue: cl_command_queue) -> Result {
    let context = Context::active(context)?;
    let device = context.device(device)?;
    let own = DeviceQueue::from_raw(queue).map_err(|error| error.with_code(CL_INVALID_COMMAND_QUEUE))?;
    ensure!(
        Arc::ptr_eq(&own.context, &context) && Arc::ptr_eq(&own.device, &device),
        CL_INVALID_COMMAND_QUEUE,
        "queue {queue:p} is of another context or device"
    );
    own.make_default();
    Ok(())
}
