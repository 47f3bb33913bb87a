//! The order of commands: wait lists, user events, markers, barriers and profiling.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::prelude::*;

#[test]
fn work_that_nobody_flushes_or_waits_for_still_runs() {
    let (cl, seen) = (Cl::new(), AtomicI32::new(0));
    for value in 1..4 {
        let buffer = cl.buffer(&[value]);
        assert_eq!(enqueue!(clEnqueueReadBuffer(cl.queue, buffer.raw, CL_FALSE, 0, 4, seen.as_ptr().cast())), 0);
        eventually(|| seen.load(SeqCst) == value);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

#[test]
fn out_of_order_commands_obey_markers_and_barriers() {
    let cl = Cl::new();
    let (queue, buffer) = (queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), cl.buffer(&[0u8; 3]));
    let fill = |offset, events: &[cl_event]| {
        after!(events, clEnqueueFillBuffer(queue, buffer.raw, pointer(&1u8), 1, offset, 1))
    };
    let gate = user_event(&cl);
    let held = fill(0, &[gate]);
    let marker = after!([], clEnqueueMarkerWithWaitList(queue));
    let free = fill(1, &[]);
    let narrow = after!([free], clEnqueueMarkerWithWaitList(queue));
    let barrier = after!([], clEnqueueBarrierWithWaitList(queue));
    let behind = fill(2, &[]);
    must!(clWaitForEvents(1, &narrow));
    assert_eq!([held, marker, barrier, behind].map(status_of), [CL_QUEUED; 4]);
    assert_eq!(buffer.read::<u8>(), [0, 1, 0]);
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    must!(clFinish(queue));
    assert_eq!([held, marker, barrier, behind].map(status_of), [CL_COMPLETE; 4]);
    release(&[gate, held, marker, free, narrow, barrier, behind]);
    must!(clReleaseCommandQueue(queue));
}

#[test]
fn failure_passes_along_wait_lists_only() {
    let cl = Cl::new();
    let (buffer, gate, mut host) = (cl.buffer(&[0u8; 3]), user_event(&cl), 0u8);
    let fill = |offset, events: &[cl_event]| {
        after!(events, clEnqueueFillBuffer(cl.queue, buffer.raw, pointer(&1u8), 1, offset, 1))
    };
    let first = fill(0, &[gate]);
    let events = [first, fill(1, &[first]), fill(2, &[])];
    assert_eq!(
        [1, -5, 0].map(|status| call!(clSetUserEventStatus(gate, status))),
        [CL_INVALID_VALUE, 0, CL_INVALID_OPERATION]
    );
    assert_eq!(call!(clFinish(cl.queue)), CL_OUT_OF_RESOURCES);
    assert_eq!(buffer.read::<u8>(), [0, 0, 1]);
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(events.map(status_of), [failed, failed, CL_COMPLETE]);
    assert_eq!(
        call!(clEnqueueReadBuffer(cl.queue, buffer.raw, CL_TRUE, 0, 1, (&raw mut host).cast(), 1, &gate, null_mut())),
        failed
    );
    assert_eq!(call!(clSetUserEventStatus(first, 0)), CL_INVALID_EVENT);
    release(&[gate, events[0], events[1], events[2]]);
}

#[test]
fn wait_lists_are_checked() {
    let (cl, other) = (Cl::new(), Cl::new());
    let (own, foreign) = (user_event(&cl), user_event(&other));
    let marker = |count, list| call!(clEnqueueMarkerWithWaitList(cl.queue, count, list, null_mut()));
    assert_eq!([marker(1, null()), marker(0, &own), marker(1, &cl.queue)], [CL_INVALID_EVENT_WAIT_LIST; 3]);
    assert_heard(&cl, &["is a command queue, where an event is needed"]);
    assert_eq!([marker(1, &foreign), call!(clWaitForEvents(2, [own, foreign].as_ptr()))], [CL_INVALID_CONTEXT; 2]);
    assert_heard(&cl, &["clWaitForEvents"]);
    release(&[own, foreign]);
}

#[test]
fn profiling_times_are_in_order_on_the_hosts_clock() {
    let cl = Cl::new();
    let (queue, gate) = (queue_with(&cl, CL_QUEUE_PROFILING_ENABLE), user_event(&cl));
    let now = || {
        let mut time = 0;
        must!(clGetHostTimer(cl.device, &mut time));
        time
    };
    let (before, event) = (now(), after!([gate], clEnqueueMarkerWithWaitList(queue)));
    let time = |event, name| query!(clGetEventProfilingInfo(event, name)).map(|answer| answer.one::<u64>());
    assert_eq!(time(event, CL_PROFILING_COMMAND_QUEUED), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    must!(clFinish(queue));
    let times = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE).map(|name| time(event, name).unwrap());
    assert!([before].into_iter().chain(times).chain([now()]).is_sorted());
    assert_eq!(time(gate, CL_PROFILING_COMMAND_END), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    release(&[gate, event]);
    must!(clReleaseCommandQueue(queue));
}

#[test]
fn a_released_object_that_others_hold_can_be_reached_and_retained_again() {
    let cl = Cl::new();
    let queue = queue_with(&cl, 0);
    let event = after!([], clEnqueueMarkerWithWaitList(queue));
    assert_eq!([(); 2].map(|()| call!(clReleaseCommandQueue(queue))), [0, CL_INVALID_COMMAND_QUEUE]);
    assert_eq!(query!(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE)).unwrap().handle(), queue);
    must!(clRetainCommandQueue(queue));
    release(&[event]);
    must!(clFinish(queue));
    must!(clReleaseCommandQueue(queue));
}
