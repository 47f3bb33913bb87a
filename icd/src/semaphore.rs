//! `cl_khr_semaphore`, and `cl_khr_external_semaphore` with opaque file descriptors.

use davit_runtime::device::{self, Device};
use davit_runtime::like;
use davit_runtime::schedule::{Semaphore, SharedPayload, Sharing};

use crate::boundary::reference_counted;
use crate::prelude::*;
use crate::queue::Place;

/// Those that the platform and the device have.
pub const SEMAPHORE_TYPES: &[cl_semaphore_type_khr] = &[CL_SEMAPHORE_TYPE_BINARY_KHR];

/// The kinds of handle that they import and export.
pub fn handle_types() -> &'static [cl_external_semaphore_handle_type_khr] {
    let has_descriptors = device::lists("cl_khr_external_semaphore_opaque_fd");
    if has_descriptors { &[CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR] } else { &[] }
}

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
    const EXPORT_TYPES: u32 = CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as u32;
    let (mut names, mut device, mut is_exportable, mut imported) = (vec![], None, false, None);
    loop {
        let name = next();
        ensure!(!names.contains(&name), CL_INVALID_PROPERTY, "property {name:#x} is given twice");
        names.push(name);
        match u32::try_from(name) {
            Ok(0) => break,
            Ok(CL_SEMAPHORE_TYPE_KHR) => check_type(next())?,
            Ok(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR) => device = Some(only_device(&context, &mut next)?),
            Ok(EXPORT_TYPES) if !handle_types().is_empty() => is_exportable = has_export_type(&mut next)?,
            Ok(kind) if handle_types().contains(&kind) => imported = Some(next()),
            known => {
                let is_external = matches!(known, Ok(EXPORT_TYPES | CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR));
                let blame = like::blame_if(|it| is_external && !it.gpu.has("cl_khr_external_semaphore_opaque_fd"));
                fail!(CL_INVALID_PROPERTY, "{name:#x} is not a property of this device's semaphores{blame}")
            }
        }
    }
    ensure!(names.contains(&CL_SEMAPHORE_TYPE_KHR.into()), CL_INVALID_VALUE, "sema_props lacks CL_SEMAPHORE_TYPE_KHR");
    ensure!(
        device.is_some() || context.devices.len() == 1,
        CL_INVALID_PROPERTY,
        "the context has {} devices, so sema_props must give CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR",
        context.devices.len()
    );
    let payload = match imported {
        Some(_) if names.contains(&EXPORT_TYPES.into()) => fail!(
            CL_INVALID_OPERATION,
            "sema_props gives both a handle to import and CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR"
        ),
        // SAFETY: the specification has the caller give the descriptor away.
        Some(handle) => Some(unsafe { SharedPayload::import(i32::try_from(handle).unwrap_or(-1)) }?),
        None => is_exportable.then(SharedPayload::new).transpose()?,
    };
    let sharing = payload.map(|payload| Sharing { payload, is_exportable });
    Ok(Semaphore::new(context, device, list, sharing).publish())
}

/// Reads a list of handle types, with its end.
fn has_export_type(mut next: impl FnMut() -> cl_properties) -> Result<bool> {
    let kind = next();
    if kind == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR {
        return Ok(false);
    }
    let second = next();
    ensure!(
        second == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR,
        CL_INVALID_VALUE,
        "CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR may have one type, but goes on with {second:#x}"
    );
    ensure!(
        kind == CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR.into(),
        CL_INVALID_PROPERTY,
        "CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR has {kind:#x}, but only CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR can be exported"
    );
    Ok(true)
}

fn exportable(semaphore: &Semaphore) -> Option<&SharedPayload> {
    semaphore.sharing.as_ref().filter(|sharing| sharing.is_exportable).map(|sharing| &*sharing.payload)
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
        CL_SEMAPHORE_EXPORTABLE_KHR if !handle_types().is_empty() => query.bool(exportable(&semaphore).is_some()),
        _ if name == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as u32 && !handle_types().is_empty() => {
            query.slice(exportable(&semaphore).map_or(&[], |_| handle_types()))
        }
        _ => unknown_query(name),
    }
}

/// Programs look this up with the others, even where the device lacks `cl_khr_external_semaphore`.
#[entry]
fn clGetSemaphoreHandleForTypeKHR(semaphore: Raw, device: cl_device_id, kind: cl_uint, handle: Query) -> Result {
    let semaphore = Semaphore::from_raw(semaphore)?;
    let device = semaphore.context.device(device)?;
    ensure!(
        semaphore.device.as_ref().is_none_or(|own| Arc::ptr_eq(own, &device)),
        CL_INVALID_DEVICE,
        "device {:p} is not the one in the semaphore's CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR",
        device.raw()
    );
    let Some(payload) = exportable(&semaphore).filter(|_| kind == CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR) else {
        fail!(
            CL_INVALID_VALUE,
            "handle_type is {kind:#x}, which the semaphore's CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR lacks"
        )
    };
    // A call that only asks for the size, or has no room, must make no descriptor.
    if handle.reserve::<i32>(1)?.is_null() { Ok(()) } else { handle.int(payload.export()?) }
}
