//! Semaphores that are exported and imported.

use std::os::fd::AsRawFd;

use crate::failures::SKIPPED;
use crate::prelude::*;
use crate::semaphores::{BINARY, TYPE, create, info, outcome, payload, signal, wait};

const EXPORT: u64 = CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR;
const OPAQUE: u64 = CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR as _;

fn exportable(cl: &Cl) -> Raw {
    create(cl.context, &[TYPE, BINARY, EXPORT, OPAQUE, 0, 0]).unwrap()
}

fn export(cl: &Cl, semaphore: Raw) -> Result<i32, cl_int> {
    let get = |room, value, size| {
        extension!(clGetSemaphoreHandleForTypeKHR_t(semaphore, cl.device, OPAQUE as _, room, value, size))
    };
    let (mut descriptor, mut size) = (-1, 0);
    match get(4, (&raw mut descriptor).cast(), &mut size) {
        0 => Ok(Some(descriptor).filter(|_| size == 4).unwrap()),
        code => Err(code),
    }
}

fn import(cl: &Cl, descriptor: i32) -> Result<Raw, cl_int> {
    create(cl.context, &[TYPE, BINARY, OPAQUE, descriptor as u64, 0])
}

/// A semaphore of `from`, and the same in `to`.
fn pair(from: &Cl, to: &Cl) -> (Raw, Raw) {
    let own = exportable(from);
    (own, import(to, export(from, own).unwrap()).unwrap())
}

fn count_of(folder: &str) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

#[test]
fn signals_and_waits_of_two_contexts_are_paired_in_the_order_of_their_calls() {
    let (here, there) = (Cl::new(), Cl::new());
    let (own, imported) = pair(&here, &there);
    let (gate, others) =
        (create!(clCreateUserEvent(here.context)).unwrap(), [&here, &there].map(|cl| queue_with(cl, 0)));
    signal(here.queue, &[own], &[gate]).unwrap();
    let first = wait(there.queue, &[imported], &[]).unwrap();
    assert_eq!([payload(own), payload(imported)], [0, 0]);
    assert_eq!(outcome(signal(others[0], &[own], &[]).unwrap()), CL_COMPLETE);
    assert_eq!([payload(own), payload(imported)], [1, 1]);
    assert_eq!(outcome(wait(others[1], &[imported], &[]).unwrap()), CL_COMPLETE);
    assert!(status_of(first) > CL_COMPLETE);

    // The commands keep the payload, and a signal that fails takes its wait with it.
    [own, imported].into_iter().for_each(|it| assert_eq!(extension!(clReleaseSemaphoreKHR_t(it)), 0));
    must!(clSetUserEventStatus(gate, -1));
    assert_eq!(outcome(first), SKIPPED);
}

#[test]
fn two_processes_take_turns() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let semaphores = [exportable(&cl), exportable(&cl)];
        let descriptors = semaphores.map(|it| export(&cl, it).unwrap());
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        let word = unsafe { libc::mmap(null_mut(), 4096, access, kind, -1, 0) };
        let take_turns = |cl: &Cl, [mine, theirs]: [Raw; 2], digit: u32| {
            let step = cl.kernel("kernel void k(global uint *p, uint n) { *p = *p * 3 + n; }");
            let number = create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 4, word)).unwrap();
            step.set(&[&(number as usize), &digit]);
            for _ in 0..50 {
                wait(cl.queue, &[mine], &[]).unwrap();
                launch_after(cl.queue, &step, 1, &[]);
                signal(cl.queue, &[theirs], &[]).unwrap();
            }
            must!(clFinish(cl.queue));
        };
        let (child, mut status) = (unsafe { libc::fork() }, -1);
        if child == 0 {
            let in_child = || {
                let cl = Cl::new();
                let [theirs, mine] = descriptors.map(|it| import(&cl, it).unwrap());
                signal(cl.queue, &[theirs], &[]).unwrap();
                take_turns(&cl, [mine, theirs], 2);
            };
            unsafe {
                libc::alarm(120);
                libc::_exit(std::panic::catch_unwind(in_child).is_err().into());
            }
        }
        abort_after_seconds(120);
        take_turns(&cl, semaphores, 1);
        unsafe { libc::waitpid(child, &mut status, 0) };
        let expected = (0..100).fold(0u32, |number, turn| number.wrapping_mul(3).wrapping_add(turn % 2 + 1));
        assert_eq!((status, unsafe { *word.cast::<u32>() }), (0, expected));
    });
}

#[test]
fn the_checks_see_that_a_wait_follows_a_signal_of_the_same_payload() {
    in_own_process(&[("DAVIT_CHECK", "order,api")], || {
        let cl = Cl::new();
        let (add, data, (own, imported), other) = (cl.kernel(ADD), cl.buffer(&[0]), pair(&cl, &cl), queue_with(&cl, 0));
        add.set(&[&data, &1]);
        wait(cl.queue, &[imported], &[]).unwrap();
        launch_after(cl.queue, &add, 1, &[]);
        launch_after(other, &add, 1, &[]);
        signal(other, &[own], &[]).unwrap();
        assert_eq!((data.read::<i32>(), cl.take_messages()), (vec![2], vec![]));
    });
}

#[test]
fn a_wait_with_no_signal_ends_with_its_context_and_leaves_no_thread_or_descriptor() {
    in_own_process(&[], || {
        let (cl, before) = (Cl::with_properties(&[CL_CONTEXT_TERMINATE_KHR as _, 1, 0]), count_of("/proc/self/fd"));
        let (own, imported) = pair(&cl, &cl);
        let pending = wait(cl.queue, &[imported], &[]).unwrap();
        [own, imported].into_iter().for_each(|it| assert_eq!(extension!(clReleaseSemaphoreKHR_t(it)), 0));
        assert_eq!(extension!(clTerminateContextKHR_t(cl.context)), 0);
        eventually(|| status_of(pending) < 0);
        // The thread holds the payload, and so its descriptor.
        eventually(|| count_of("/proc/self/fd") == before);
    });
}

#[test]
fn signals_go_round_the_ring_but_do_not_overtake_one_that_has_not_ended() {
    let cl = Cl::new();
    let (own, gate, other) = (exportable(&cl), create!(clCreateUserEvent(cl.context)).unwrap(), queue_with(&cl, 0));
    let held = signal(other, &[own], &[gate]).unwrap();
    signal(cl.queue, &vec![own; 65535], &[]).unwrap();
    let bystander = exportable(&cl);
    assert_eq!(signal(cl.queue, &[bystander, own], &[]), Err(CL_OUT_OF_RESOURCES));
    assert_heard(&cl, &["65536 signals ago"]);
    signal(cl.queue, &[bystander], &[]).unwrap();
    assert_eq!(outcome(wait(cl.queue, &[bystander], &[]).unwrap()), CL_COMPLETE);
    must!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(outcome(held), CL_COMPLETE);
    signal(cl.queue, &[own], &[]).unwrap();
    assert_eq!((outcome(wait(cl.queue, &vec![own; 65537], &[]).unwrap()), payload(own)), (CL_COMPLETE, 0));
}

#[test]
fn queries_tell_what_can_be_exported_and_misuse_is_refused() {
    in_own_process(&[], || {
        let cl = Cl::new();
        let ((own, imported), plain) = (pair(&cl, &cl), create(cl.context, &[TYPE, BINARY, EXPORT, 0, 0]).unwrap());
        let all = [own, imported, plain];
        assert_eq!(all.map(|it| info(it, CL_SEMAPHORE_EXPORTABLE_KHR).unwrap().one::<u32>()), [1, 0, 0]);
        assert_eq!(all.map(|it| info(it, EXPORT as _).unwrap().all::<u32>()), [vec![OPAQUE as u32], vec![], vec![]]);
        assert_eq!([export(&cl, imported), export(&cl, plain)], [Err(CL_INVALID_VALUE); 2]);
        for name in [CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR, CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR] {
            assert_eq!(query!(clGetDeviceInfo(cl.device, name)).unwrap().all::<u32>(), [OPAQUE as u32]);
        }

        let (before, mut small, mut size) = (count_of("/proc/self/fd"), 0u16, 0);
        let get = |room, value, size| {
            extension!(clGetSemaphoreHandleForTypeKHR_t(own, cl.device, OPAQUE as _, room, value, size))
        };
        assert_eq!(
            [get(2, (&raw mut small).cast(), null_mut()), get(0, null_mut(), &raw mut size)],
            [CL_INVALID_VALUE, 0]
        );
        assert_eq!((size, count_of("/proc/self/fd")), (4, before));

        let (file, descriptor) = (tempfile::tempfile().unwrap(), export(&cl, own).unwrap() as u64);
        let sync_file = CL_SEMAPHORE_HANDLE_SYNC_FD_KHR as u64;
        for (properties, code, words) in [
            (&[OPAQUE, file.as_raw_fd() as u64][..], CL_INVALID_PROPERTY, "another kind of file"),
            (&[OPAQUE, u64::MAX], CL_INVALID_PROPERTY, "no semaphore that Davit exported"),
            (&[OPAQUE, descriptor, OPAQUE, descriptor], CL_INVALID_PROPERTY, "twice"),
            (&[OPAQUE, descriptor, EXPORT, OPAQUE, 0], CL_INVALID_OPERATION, "both"),
            (&[EXPORT, OPAQUE, OPAQUE, 0], CL_INVALID_VALUE, "one type"),
            (&[EXPORT, sync_file, 0], CL_INVALID_PROPERTY, "only CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR"),
            (&[sync_file, descriptor], CL_INVALID_PROPERTY, "not a property"),
        ] {
            assert_eq!(create(cl.context, &[&[TYPE, BINARY], properties, &[0]].concat()), Err(code));
            assert_heard(&cl, &[words]);
        }
        // What is refused stays the caller's.
        assert!(file.metadata().is_ok() && import(&cl, descriptor as i32).is_ok());
    });
}

#[test]
fn a_wait_that_is_given_up_and_its_failed_signal_leave_the_payload_as_it_was() {
    let (here, there) = (Cl::new(), Cl::with_properties(&[CL_CONTEXT_TERMINATE_KHR as _, 1, 0]));
    let ((own, imported), gate) = (pair(&here, &there), create!(clCreateUserEvent(here.context)).unwrap());
    let pending = wait(there.queue, &[imported], &[]).unwrap();
    assert_eq!(extension!(clTerminateContextKHR_t(there.context)), 0);
    eventually(|| status_of(pending) < 0);
    let failing = signal(queue_with(&here, 0), &[own], &[gate]).unwrap();
    must!(clSetUserEventStatus(gate, -1));
    assert_eq!((outcome(failing), payload(own)), (SKIPPED, 0));
    signal(here.queue, &[own], &[]).unwrap();
    eventually(|| payload(own) == 1);
}
