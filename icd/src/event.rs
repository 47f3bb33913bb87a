//! Events: waiting, status, callbacks and profiling.

use davit_runtime::schedule::{Event, wait_for_all};

use crate::boundary::reference_counted;
use crate::prelude::*;

type EventCallback = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;

#[entry]
fn clWaitForEvents(events: List<cl_event>) -> Result {
    let events = objects::<Event>(events.required("event_list")?)?;
    let context = events[0].context();
    let checked = events.iter().try_for_each(|event| context.check_owns(&**event, event.context()));
    checked.and_then(|()| wait_for_all(&events)).map_err(|error| error.within(context))
}

#[entry]
fn clCreateUserEvent(context: cl_context) -> Result<cl_event> {
    Ok(Event::external(Context::active(context)?, CL_COMMAND_USER).publish())
}

#[entry]
fn clSetUserEventStatus(raw: cl_event, status: cl_int) -> Result {
    let event = Event::from_raw(raw)?;
    ensure!(event.command_type == CL_COMMAND_USER, CL_INVALID_EVENT, "{raw:p} is not a user event");
    event.set_status(status)
}

reference_counted!(Event, clRetainEvent, clReleaseEvent);

#[entry]
fn clGetEventInfo(event: cl_event, name: cl_event_info, query: Query) -> Result {
    let event = Event::from_raw(event)?;
    match name {
        CL_EVENT_COMMAND_QUEUE => query.handle_or_null(event.only_queue()),
        CL_EVENT_CONTEXT => query.handle(event.context()),
        CL_EVENT_COMMAND_TYPE => query.uint(event.command_type),
        CL_EVENT_REFERENCE_COUNT => query.uint(event.reference_count()),
        CL_EVENT_COMMAND_EXECUTION_STATUS => {
            // Whoever polls is not going to run the command by waiting for it.
            event.queue().filter(|_| event.status() > CL_RUNNING).inspect(|queue| queue.flush());
            query.int(event.reported_status())
        }
        _ => unknown_query(name),
    }
}

#[entry]
fn clSetEventCallback(event: cl_event, status: cl_int, callback: EventCallback, user_data: *mut c_void) -> Result {
    let event = Event::from_raw(event)?;
    let (callback, data) = (callback.ok_or_else(|| null("pfn_notify"))?, UserData::new(user_data));
    ensure!(
        [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].contains(&status),
        CL_INVALID_VALUE,
        "command_exec_callback_type is {status}, but must be CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
    );
    // SAFETY: the application gave this function for this purpose.
    event.on_status(status, Box::new(move |event, status| unsafe { callback(event.raw(), status, data.pointer()) }));
    Ok(())
}

#[entry]
fn clGetEventProfilingInfo(event: cl_event, name: cl_profiling_info, query: Query) -> Result {
    let event = Event::from_raw(event)?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
        CL_PROFILING_COMMAND_START => CL_RUNNING,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
        _ => return unknown_query(name),
    };
    query.ulong(event.time_of(status)?)
}
