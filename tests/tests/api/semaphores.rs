//! Semaphores.

use std::thread;

use crate::prelude::*;

pub const TYPE: u64 = CL_SEMAPHORE_TYPE_KHR as _;
pub const BINARY: u64 = CL_SEMAPHORE_TYPE_BINARY_KHR as _;
const DEVICES: u64 = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as _;
const SKIPPED: cl_int = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

pub fn create(context: cl_context, properties: &[u64]) -> Result<Raw, cl_int> {
    let (mut code, list) = (1, if properties.is_empty() { null() } else { properties.as_ptr() });
    let semaphore = extension!(clCreateSemaphoreWithPropertiesKHR_t(context, list, &mut code));
    if code == 0 { Ok(semaphore) } else { Err(code) }
}

fn semaphore(cl: &Cl) -> Raw {
    create(cl.context, &[TYPE, BINARY, 0]).unwrap()
}

/// Defines a function that enqueues a signal or a wait, and gives its event or the code.
macro_rules! command {
    ($name:ident, $type:ident) => {
        pub fn $name(queue: cl_command_queue, semaphores: &[Raw], after: &[cl_event]) -> Result<cl_event, cl_int> {
            let (count, list, mut event) = (semaphores.len() as u32, semaphores.as_ptr(), null_mut());
            let events = if after.is_empty() { null() } else { after.as_ptr() };
            let code = extension!($type(queue, count, list, null(), after.len() as u32, events, &mut event));
            if code == 0 { Ok(event) } else { Err(code) }
        }
    };
}
command!(signal, clEnqueueSignalSemaphoresKHR_t);
command!(wait, clEnqueueWaitSemaphoresKHR_t);

pub fn info(semaphore: Raw, name: cl_uint) -> Result<Answer, cl_int> {
    Answer::of(|room, value, size| extension!(clGetSemaphoreInfoKHR_t(semaphore, name, room, value, size)))
}

pub fn payload(semaphore: Raw) -> u64 {
    info(semaphore, CL_SEMAPHORE_PAYLOAD_KHR).unwrap().one()
}

pub fn outcome(event: cl_event) -> cl_int {
    call!(clWaitForEvents(1, &event));
    status_of(event)
}

#[test]
fn two_queues_take_turns_and_the_checks_see_that() {
    in_own_process(&[("DAVIT_CHECK", "order,api")], || {
        let cl = Cl::new();
        let step = cl.kernel("kernel void k(global uint *p, uint n) { *p = *p * 3 + n; }");
        // The first queue's turns are all enqueued before the second's, so its waits come before their signals.
        let (queues, turns, number) =
            ([cl.queue, queue_with(&cl, 0)], [semaphore(&cl), semaphore(&cl)], cl.buffer(&[0u32]));
        signal(queues[1], &[turns[0]], &[]).unwrap();
        for own in 0..2 {
            step.set(&[&number, &(own as u32 + 1)]);
            for _ in 0..50 {
                wait(queues[own], &[turns[own]], &[]).unwrap();
                launch_after(queues[own], &step, 1, &[]);
                signal(queues[own], &[turns[1 - own]], &[]).unwrap();
            }
        }
        wait(cl.queue, &[turns[0]], &[]).unwrap();
        let expected = (0..100).fold(0u32, |number, turn| number.wrapping_mul(3).wrapping_add(turn % 2 + 1));
        assert_eq!((number.read::<u32>(), cl.take_messages()), (vec![expected], vec![]));

        // The checks do look: a launch before the wait has no order.
        launch_after(queues[1], &step, 1, &[]);
        signal(queues[1], &[turns[0]], &[]).unwrap();
        launch_after(cl.queue, &step, 1, &[]);
        assert_eq!(outcome(wait(cl.queue, &[turns[0]], &[]).unwrap()), CL_COMPLETE);
        assert_heard(&cl, &["[order]"]);

        (0..2).for_each(|_| assert_eq!(outcome(signal(cl.queue, &[turns[0]], &[]).unwrap()), CL_COMPLETE));
        assert_heard(&cl, &["signalled twice", "[api]"]);
    });
}

#[test]
fn a_wait_takes_the_signal_before_it_however_they_run() {
    let cl = Cl::new();
    let (queue, shared, gate) =
        (queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), semaphore(&cl), user_event(&cl));
    let [_, first, _, second] = [
        signal(queue, &[shared], &[gate]),
        wait(queue, &[shared], &[]),
        signal(queue, &[shared], &[]),
        wait(queue, &[shared], &[]),
    ]
    .map(Result::unwrap);
    assert_eq!((outcome(second), status_of(first)), (CL_COMPLETE, CL_QUEUED));
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(outcome(first), CL_COMPLETE);
}

#[test]
fn the_payload_is_set_from_a_signal_to_its_wait() {
    let cl = Cl::new();
    let (both, gates, other) =
        ([semaphore(&cl), semaphore(&cl)], [user_event(&cl), user_event(&cl)], queue_with(&cl, 0));
    assert_eq!((outcome(signal(cl.queue, &both[..1], &[]).unwrap()), both.map(payload)), (CL_COMPLETE, [1, 0]));
    let waiting = wait(other, &both, &gates[1..]).unwrap();
    let late = signal(cl.queue, &both[1..], &gates[..1]).unwrap();
    assert_eq!(both.map(payload), [1, 0]);
    must!(clSetUserEventStatus(gates[0], CL_COMPLETE));
    assert_eq!((outcome(late), both.map(payload), status_of(waiting)), (CL_COMPLETE, [1, 1], CL_QUEUED));
    must!(clSetUserEventStatus(gates[1], CL_COMPLETE));
    assert_eq!((outcome(waiting), both.map(payload)), (CL_COMPLETE, [0, 0]));
    let kinds = [late, waiting].map(|event| query!(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE)).unwrap().one::<u32>());
    assert_eq!(kinds, [CL_COMMAND_SEMAPHORE_SIGNAL_KHR, CL_COMMAND_SEMAPHORE_WAIT_KHR]);
}

#[test]
fn waits_hold_no_thread() {
    in_own_process(&[("DAVIT_THREADS", "1")], || {
        let cl = Cl::new();
        let semaphores: Vec<_> = (0..200).map(|_| semaphore(&cl)).collect();
        let start = |&semaphore: &Raw| {
            let queue = queue_with(&cl, 0);
            (wait(queue, &[semaphore], &[]).unwrap(), must!(clFlush(queue))).0
        };
        let waits: Vec<_> = semaphores.iter().map(start).collect();
        // Nobody waits for these, so each needs a runner.
        for (&semaphore, &waiting) in semaphores.iter().zip(&waits).rev() {
            assert_eq!(status_of(waiting), CL_QUEUED);
            signal(cl.queue, &[semaphore], &[]).unwrap();
            eventually(|| status_of(waiting) == CL_COMPLETE);
        }
    });
}

#[test]
fn a_thread_that_finishes_a_wait_is_woken_by_its_signal_or_by_termination() {
    for is_terminated in [false, true] {
        let cl = Cl::with_properties(&[CL_CONTEXT_TERMINATE_KHR as _, 1, 0]);
        let (shared, other) = (semaphore(&cl), queue_with(&cl, 0));
        let waiting = wait(cl.queue, &[shared], &[]).unwrap();
        let expected = if is_terminated { CL_CONTEXT_TERMINATED_KHR } else { CL_COMPLETE };
        thread::scope(|scope| {
            let cl = &cl;
            let finisher = scope.spawn(move || call!(clFinish(cl.queue)));
            // This only makes it likely that the other thread is asleep.
            thread::sleep(std::time::Duration::from_millis(10));
            if is_terminated {
                assert_eq!(extension!(clTerminateContextKHR_t(cl.context)), 0);
            } else {
                signal(other, &[shared], &[]).unwrap();
            }
            assert_eq!(finisher.join().unwrap(), expected);
        });
        assert_eq!((status_of(waiting), signal(other, &[shared], &[]).err().unwrap_or(0)), (expected, expected));
    }
}

#[test]
fn a_wait_fails_if_its_signal_does_or_can_never_come() {
    let cl = Cl::new();
    let (shared, other) = (semaphore(&cl), queue_with(&cl, 0));
    for wait_comes_first in [false, true] {
        let gate = user_event(&cl);
        let early = wait_comes_first.then(|| wait(other, &[shared], &[]));
        signal(cl.queue, &[shared], &[gate]).unwrap();
        let waiting = early.unwrap_or_else(|| wait(other, &[shared], &[])).unwrap();
        must!(clSetUserEventStatus(gate, -1));
        assert_eq!((outcome(waiting), payload(shared)), (SKIPPED, 0));
    }

    let waiting = wait(other, &[shared], &[]).unwrap();
    let behind = signal(other, &[shared], &[]).unwrap();
    assert_eq!([outcome(behind), status_of(waiting)], [CL_COMPLETE, SKIPPED]);
    assert_heard(&cl, &["cannot end", "its signal comes after it"]);

    let waiting = wait(other, &[shared], &[]).unwrap();
    assert_eq!((extension!(clReleaseSemaphoreKHR_t(shared)), outcome(waiting)), (0, SKIPPED));
    assert!(cl.take_messages().iter().any(|message| message.contains("released before it was signalled")));
}

#[test]
fn misuse_gets_the_specified_codes_and_takes_no_signal() {
    in_own_process(&[("DAVIT_THREADS", "2")], || {
        let (cl, foreign) = (Cl::new(), Cl::new());
        let (mut halves, equally) = ([null_mut(); 2], [CL_DEVICE_PARTITION_EQUALLY, 1, 0]);
        must!(clCreateSubDevices(cl.device, equally.as_ptr(), 2, halves.as_mut_ptr(), null_mut()));
        let pair = create!(clCreateContext(null(), 2, halves.as_ptr(), None, null_mut())).unwrap();
        let [a, b] = halves.map(|device| device as u64);
        for (list, code) in [
            (&[][..], CL_INVALID_VALUE),
            (&[DEVICES, a, 0, 0], CL_INVALID_VALUE),
            (&[TYPE, BINARY, 0], CL_INVALID_PROPERTY),
            (&[TYPE, 2, DEVICES, a, 0, 0], CL_INVALID_PROPERTY),
            (&[TYPE, BINARY, DEVICES, a, 0, DEVICES, a, 0, 0], CL_INVALID_PROPERTY),
            (&[TYPE, BINARY, DEVICES, a, 0, 1 << 32, 0, 0], CL_INVALID_PROPERTY),
            (&[TYPE, BINARY, DEVICES, 0, 0], CL_INVALID_DEVICE),
            (&[TYPE, BINARY, DEVICES, a, b, 0, 0], CL_INVALID_DEVICE),
            (&[TYPE, BINARY, DEVICES, cl.device as u64, 0, 0], CL_INVALID_DEVICE),
        ] {
            assert_eq!(create(pair, list), Err(code), "{list:x?}");
        }
        let list = [DEVICES, b, 0, TYPE, BINARY, 0];
        let of_half = create(cl.context, &list).unwrap();
        assert_eq!(info(of_half, CL_SEMAPHORE_PROPERTIES_KHR).unwrap().all::<u64>(), list);
        assert_eq!(info(of_half, CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR).unwrap().all::<u64>(), [b]);
        assert_eq!([info(of_half, 0), info(cl.queue, 0)], [Err(CL_INVALID_VALUE), Err(CL_INVALID_SEMAPHORE_KHR)]);
        let (kind, device) = (CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, halves[1]);
        let export = Answer::of(|room, value, size| {
            extension!(clGetSemaphoreHandleForTypeKHR_t(of_half, device, kind, room, value, size))
        });
        assert_eq!(export, Err(CL_INVALID_VALUE));

        let (good, failed) = (semaphore(&cl), user_event(&cl));
        must!(clSetUserEventStatus(failed, -1));
        signal(cl.queue, &[good], &[]).unwrap();
        for command in [signal, wait] {
            assert_eq!(command(cl.queue, &[], &[]), Err(CL_INVALID_VALUE));
            assert_eq!(command(cl.queue, &[good, null_mut()], &[]), Err(CL_INVALID_SEMAPHORE_KHR));
            assert_eq!(command(foreign.queue, &[good], &[]), Err(CL_INVALID_CONTEXT));
            assert_eq!(command(cl.queue, &[good], &[failed]), Err(SKIPPED));
            assert_eq!(command(cl.queue, &[good, of_half], &[]), Err(CL_INVALID_COMMAND_QUEUE));
            assert_heard(&cl, &["CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR"]);
        }
        assert_eq!((outcome(wait(cl.queue, &[good], &[]).unwrap()), payload(good)), (CL_COMPLETE, 0));
    });
}
