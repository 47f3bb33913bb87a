//! `cl_khr_semaphore`.

use davit_runtime::device::Device;
use davit_runtime::schedule::Semaphore;

use crate::boundary::reference_counted;
use crate::prelude::*;
use crate::queue::Place;

/// Those that the platform and the device have.
pub const SEMAPHORE_TYPES: &[cl_semaphore_type_khr] = &[CL_SEMAPHORE_TYPE_BINARY_KHR];

#[entry]
fn clCreateSemaphoreWithPropertiesKHR(context: cl_context, properties: *const cl_properties) -> Result<Raw> {
    let context = Context::active(context)?;
    ensure!(!properties.is_null(), CL_INVALID_VALUE, "sema_props is null, but must give CL_SEMAPHORE_TYPE_KHR");
    // The value of one property is itself a list, so this is not made of pairs.
    let mut list = Vec::new();
    let mut next = || {
        // SAFETY: the specification has the list end in 0, and nothing past that is read.
        list.push(unsafe { properties.add(list.len()).read() });
        list[list.len() - 1]
    };
    let (mut has_type, mut device) = (false, None);
    loop {
        let name = next();
        match u32::try_from(name) {
            Ok(0) => break,
            Ok(CL_SEMAPHORE_TYPE_KHR) if !has_type => has_type = check_type(next()).map(|()| true)?,
            Ok(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR) if device.is_none() => {
                device = Some(only_device(&context, &mut next)?)
            }
            Ok(CL_SEMAPHORE_TYPE_KHR | CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR) => {
                fail!(CL_INVALID_PROPERTY, "property {name:#x} is given twice")
            }
            _ => fail!(CL_INVALID_PROPERTY, "{name:#x} is not a property of semaphores"),
        }
    }
    ensure!(has_type, CL_INVALID_VALUE, "sema_props lacks CL_SEMAPHORE_TYPE_KHR");
    ensure!(
        device.is_some() || context.devices.len() == 1,
        CL_INVALID_PROPERTY,
        "the context has {} devices, so sema_props must give CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR",
        context.devices.len()
    );
    Ok(Semaphore::new(context, device, list).publish())
}

fn check_type(kind: cl_properties) -> Result {
    ensure!(
        kind == CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        CL_INVALID_PROPERTY,
        "CL_SEMAPHORE_TYPE_KHR is {kind:#x}, but must be CL_SEMAPHORE_TYPE_BINARY_KHR"
    );
    Ok(())
}

/// Reads a list of devices, with its end.
fn only_device(context: &Context, mut next: impl FnMut() -> cl_properties) -> Result<Arc<Device>> {
    let (device, second) = (context.device(next() as Raw)?, next());
    ensure!(
        second == CL_SEMAPHORE_DEVICE_HANDLE_LIST_END_KHR.into(),
        CL_INVALID_DEVICE,
        "CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR must have one device, but goes on with {second:#x}"
    );
    Ok(device)
}

reference_counted!(Semaphore, clRetainSemaphoreKHR, clReleaseSemaphoreKHR);

/// The semaphores of a wait or a signal. Unlike other commands, these are refused if their wait list has failed.
fn listed(place: &Place, semaphores: &List<Raw>) -> Result<Vec<Arc<Semaphore>>> {
    let semaphores = objects::<Semaphore>(semaphores.required("sema_objects")?)?;
    semaphores.iter().try_for_each(|semaphore| semaphore.check_queue(&place.queue))?;
    if let Some(event) = place.wait_list.iter().find(|event| event.status() < 0) {
        let (raw, status) = (event.raw(), event.reported_status());
        fail!(
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "event {raw:p} of event_wait_list failed with status {status}"
        );
    }
    Ok(semaphores)
}

#[entry]
fn clEnqueueWaitSemaphoresKHR(
    queue: cl_command_queue,
    semaphores: List<Raw>,
    _payloads: *const cl_semaphore_payload_khr,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    let event = place.queue.wait_for(&listed(&place, &semaphores)?, &place.wait_list, place.event.is_wanted())?;
    place.event.set(event.raw());
    Ok(())
}

#[entry]
fn clEnqueueSignalSemaphoresKHR(
    queue: cl_command_queue,
    semaphores: List<Raw>,
    _payloads: *const cl_semaphore_payload_khr,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    let event = place.queue.signal(&listed(&place, &semaphores)?, &place.wait_list, place.event.is_wanted())?;
    place.event.set(event.raw());
    Ok(())
}

#[entry]
fn clGetSemaphoreInfoKHR(semaphore: Raw, name: cl_semaphore_info_khr, query: Query) -> Result {
    let semaphore = Semaphore::from_raw(semaphore)?;
    match name {
        CL_SEMAPHORE_CONTEXT_KHR => query.handle(&semaphore.context),
        CL_SEMAPHORE_REFERENCE_COUNT_KHR => query.uint(semaphore.reference_count()),
        CL_SEMAPHORE_PROPERTIES_KHR => query.slice(&semaphore.properties),
        CL_SEMAPHORE_TYPE_KHR => query.uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_SEMAPHORE_PAYLOAD_KHR => query.ulong(semaphore.is_signalled().into()),
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => {
            query.handle(semaphore.device.as_ref().unwrap_or(&semaphore.context.devices[0]))
        }
        _ => unknown_query(name),
    }
}

/// This is of `cl_khr_external_semaphore`, which the device lacks, but programs look it up with the others.
#[entry]
fn clGetSemaphoreHandleForTypeKHR(semaphore: Raw, device: cl_device_id, kind: cl_uint, _handle: Query) -> Result {
    Semaphore::from_raw(semaphore)?.context.device(device)?;
    fail!(CL_INVALID_VALUE, "handle_type is {kind:#x}, but no semaphore can be exported")
}
