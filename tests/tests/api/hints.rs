//! The priorities and throttles of queues.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use crate::prelude::*;

const PRIORITIES: [u32; 3] = [CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_HIGH_KHR];

fn hinted(cl: &Cl, name: cl_queue_properties, level: u32) -> Result<cl_command_queue, cl_int> {
    create!(clCreateCommandQueueWithProperties(cl.context, cl.device, [name, level.into(), 0].as_ptr()))
}

#[test]
fn hints_are_checked_and_kept() {
    let cl = Cl::new();
    let (priority, throttle) = (CL_QUEUE_PRIORITY_HIGH_KHR.into(), CL_QUEUE_THROTTLE_LOW_KHR.into());
    let list =
        |bits| [CL_QUEUE_THROTTLE_KHR, throttle, CL_QUEUE_PROPERTIES.into(), bits, CL_QUEUE_PRIORITY_KHR, priority, 0];
    let make = |bits| create!(clCreateCommandQueueWithProperties(cl.context, cl.device, list(bits).as_ptr()));
    let queue = make(CL_QUEUE_PROFILING_ENABLE).unwrap();
    let kept = query!(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY)).unwrap();
    assert_eq!(kept.all::<u64>(), list(CL_QUEUE_PROFILING_ENABLE));
    assert_eq!(make(CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), Err(CL_INVALID_QUEUE_PROPERTIES));
    for (name, word) in [(CL_QUEUE_PRIORITY_KHR, "PRIORITY"), (CL_QUEUE_THROTTLE_KHR, "THROTTLE")] {
        assert_eq!([0, 3, 8].map(|level| hinted(&cl, name, level)), [Err(CL_INVALID_VALUE); 3]);
        assert_heard(&cl, &[word, "is 0x8"]);
    }
}

#[test]
fn of_the_commands_that_wait_for_a_thread_the_highest_starts_first() {
    static HELD: AtomicUsize = AtomicUsize::new(0);
    static RELEASED: AtomicUsize = AtomicUsize::new(0);
    static DIGITS: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn hold(_: Raw) {
        let own = HELD.fetch_add(1, SeqCst);
        eventually(|| RELEASED.load(SeqCst) > own);
    }
    unsafe extern "C" fn append(digit: Raw) {
        DIGITS.store(DIGITS.load(SeqCst) * 10 + unsafe { *digit.cast::<usize>() }, SeqCst);
    }
    in_own_process(&[("DAVIT_THREADS", "1")], || {
        let cl = Cl::new();
        let start = |queue, function: unsafe extern "C" fn(Raw), digit: usize| {
            assert_eq!(
                enqueue!(clEnqueueNativeKernel(queue, Some(function), pointer(&digit), 8, 0, null(), null_mut())),
                0
            );
            must!(clFlush(queue));
        };
        // There is a runner for each thread, and four more.
        (0..5).for_each(|_| start(queue_with(&cl, 0), hold, 0));
        eventually(|| HELD.load(SeqCst) == 5);
        let [low, medium, high] = PRIORITIES.map(|level| move |cl| hinted(cl, CL_QUEUE_PRIORITY_KHR, level).unwrap());
        for (digit, queue) in (1..).zip([low(&cl), cl.queue, high(&cl), low(&cl), medium(&cl), high(&cl)]) {
            start(queue, append, digit);
        }
        RELEASED.store(1, SeqCst);
        eventually(|| DIGITS.load(SeqCst) > 100_000);
        RELEASED.store(5, SeqCst);
        assert_eq!(DIGITS.load(SeqCst), 362_514);
    });
}

#[test]
fn a_low_throttle_leaves_half_of_the_threads_unstarted() {
    in_own_process(&[("DAVIT_THREADS", "4")], || {
        const ITEMS: usize = 1 << 22;
        let cl = Cl::new();
        let (add, data) =
            (cl.kernel(ADD), cl.adopt(create!(clCreateBuffer(cl.context, 0, 4 * ITEMS, null_mut())).unwrap()));
        let helpers = || inspect::thread_names().iter().filter(|name| *name == "davit-helper").count();
        add.set(&[&data, &1]);
        for (level, expected) in [(CL_QUEUE_THROTTLE_LOW_KHR, 1), (CL_QUEUE_THROTTLE_HIGH_KHR, 3)] {
            let queue = hinted(&cl, CL_QUEUE_THROTTLE_KHR, level).unwrap();
            assert_eq!(enqueue!(clEnqueueFillBuffer(queue, data.raw, pointer(&5), 4, 0, 4 * ITEMS)), 0);
            (0..3).for_each(|_| release(&[launch_after(queue, &add, ITEMS, &[])]));
            must!(clFinish(queue));
            eventually(|| helpers() >= expected);
            assert_eq!(helpers(), expected);
        }
        assert!(data.read::<i32>().iter().all(|&value| value == 8));
    });
}

#[test]
fn launches_of_every_priority_and_throttle_run_each_item_once_side_by_side() {
    in_own_process(&[("DAVIT_THREADS", "4")], || {
        let cl = &Cl::new();
        std::thread::scope(|scope| {
            for (priority, throttle) in PRIORITIES.into_iter().flat_map(|it| PRIORITIES.map(|other| (it, other))) {
                scope.spawn(move || {
                    let list = [CL_QUEUE_PRIORITY_KHR, priority.into(), CL_QUEUE_THROTTLE_KHR, throttle.into(), 0];
                    let queue =
                        create!(clCreateCommandQueueWithProperties(cl.context, cl.device, list.as_ptr())).unwrap();
                    let (add, data) = (cl.kernel(ADD), cl.buffer(&vec![0; 1 << 18]));
                    add.set(&[&data, &1]);
                    (0..40).for_each(|_| release(&[launch_after(queue, &add, 1 << 18, &[])]));
                    must!(clFinish(queue));
                    assert!(data.read::<i32>().iter().all(|&value| value == 40));
                });
            }
        });
    });
}
