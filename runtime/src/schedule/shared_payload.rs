//! The payload of a semaphore that is exported or imported, in memory that other processes may share.
//!
//! Each signal and each wait takes the next number of its kind as it is enqueued, which pairs them as in any semaphore.
//! A signal that ends leaves its outcome in a ring. While waits are pending, a thread looks there after each change, and
//! ends their stand-ins.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use davit_system::commons::Commons;
use parking_lot::Mutex;

use super::Event;
use crate::cl::*;
use crate::context::Context;
use crate::host::{generation, thread};
use crate::{Result, error};

/// It changes with the layout below.
const MARK: u32 = u32::from_be_bytes(*b"DvS1");
/// A signal's place in the ring must be free, so this many may be unfinished.
const RING: u32 = 1 << 16;

/// The counters, which wrap. The ring follows them.
#[derive(Clone, Copy)]
enum Count {
    Signals,
    Waits,
    /// The signals that have ended, less the waits that have.
    Surplus,
    /// No signal from this number on has ended.
    Reached,
    Changes,
}
const COUNTS: usize = 5;

pub struct SharedPayload {
    commons: Commons,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    /// By their numbers.
    waits: VecDeque<(u32, Weak<Wait>)>,
    /// The generation of the process in which a thread watches them, if one does.
    watched_in: Option<u32>,
}

/// A signal's number. If it is dropped before it is raised, the signal has failed.
pub(super) struct Signal {
    payload: Arc<SharedPayload>,
    number: u32,
    has_failed: bool,
}

/// A wait holds this until it runs.
pub(super) struct Wait {
    payload: Arc<SharedPayload>,
    number: u32,
    pub stand_in: Arc<Event>,
}

/// What the ring holds once the signal with this number has completed. One that fails adds 1. Zero is right at first,
/// since the lap before the first counts as ended.
fn stamp(number: u32) -> u32 {
    (number & !(RING - 1)).wrapping_add(RING)
}

fn is_before(a: u32, b: u32) -> bool {
    (a.wrapping_sub(b) as i32) < 0
}

impl SharedPayload {
    pub fn new() -> Result<Arc<Self>> {
        let commons = Commons::new(COUNTS + RING as usize, MARK);
        commons.map(Self::of).map_err(|why| error!(CL_OUT_OF_RESOURCES, "no memory can be shared for it: {why}"))
    }

    /// # Safety
    /// If the descriptor is open, it must be the caller's to give away. It stays so if this fails.
    pub unsafe fn import(descriptor: i32) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        unsafe { Commons::import(descriptor, COUNTS + RING as usize, MARK) }.map(Self::of).map_err(|why| {
            error!(
                CL_INVALID_PROPERTY,
                "CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR is {descriptor}, which is no semaphore that Davit exported: {why}"
            )
        })
    }

    fn of(commons: Commons) -> Arc<Self> {
        Arc::new(Self { commons, pending: Mutex::default() })
    }

    /// A new descriptor, which the caller owns.
    pub fn export(&self) -> Result<i32> {
        self.commons.export().map_err(|why| error!(CL_OUT_OF_RESOURCES, "no file descriptor can be made: {why}"))
    }

    fn count(&self, count: Count) -> &AtomicU32 {
        &self.commons.words()[count as usize]
    }

    fn place(&self, number: u32) -> &AtomicU32 {
        &self.commons.words()[COUNTS + (number % RING) as usize]
    }

    /// The status of a signal that has ended. One whose place has been used again counts as complete.
    fn outcome(&self, number: u32) -> Option<cl_int> {
        match self.place(number).load(SeqCst).wrapping_sub(stamp(number)) as i32 {
            ..=-1 => None,
            1 => Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
            _ => Some(CL_COMPLETE),
        }
    }

    fn announce_change(&self) {
        self.count(Count::Changes).fetch_add(1, SeqCst);
        self.commons.wake(Count::Changes as usize);
    }

    pub(super) fn is_signalled(&self) -> bool {
        let [surplus, reached] = [Count::Surplus, Count::Reached].map(|count| self.count(count).load(SeqCst));
        (1..=surplus as i32).any(|back| self.outcome(reached.wrapping_sub(back as u32)) == Some(CL_COMPLETE))
    }

    fn has_place_for(&self, number: u32) -> bool {
        self.outcome(number.wrapping_sub(RING)).is_some()
    }

    /// Takes a number from each, or if one has no room, from none.
    pub(super) fn next_signals<'a>(payloads: impl Iterator<Item = &'a Arc<Self>> + Clone) -> Result<Vec<Signal>> {
        let full = || error!(CL_OUT_OF_RESOURCES, "a shared semaphore's signal from {RING} signals ago has not ended");
        let mut numbers = HashMap::new();
        for payload in payloads.clone() {
            let next = || payload.count(Count::Signals).load(SeqCst);
            let number = numbers
                .entry(Arc::as_ptr(payload))
                .and_modify(|it: &mut u32| *it = it.wrapping_add(1))
                .or_insert_with(next);
            payload.has_place_for(*number).then_some(()).ok_or_else(full)?;
        }
        let take = |payload: &Arc<Self>| {
            let advance = |number: u32| payload.has_place_for(number).then(|| number.wrapping_add(1));
            let number = payload.count(Count::Signals).fetch_update(SeqCst, SeqCst, advance).map_err(|_| full())?;
            Ok(Signal { payload: payload.clone(), number, has_failed: true })
        };
        payloads.map(take).collect()
    }

    pub(super) fn next_wait(self: &Arc<Self>, context: &Arc<Context>) -> Result<Arc<Wait>> {
        let mut pending = self.pending.lock();
        if pending.watched_in != Some(generation()) {
            let payload = self.clone();
            thread::spawn("semaphore", move || payload.watch())
                .map_err(|why| error!(CL_OUT_OF_RESOURCES, "no thread can be started to watch a semaphore: {why}"))?;
            *pending = Pending { waits: VecDeque::new(), watched_in: Some(generation()) };
        }
        let stand_in = Event::external(context.clone(), CL_COMMAND_SEMAPHORE_WAIT_KHR);
        let wait =
            Arc::new(Wait { payload: self.clone(), number: self.count(Count::Waits).fetch_add(1, SeqCst), stand_in });
        pending.waits.push_back((wait.number, Arc::downgrade(&wait)));
        drop(pending);
        if self.outcome(wait.number).is_some() {
            self.announce_change();
        }
        Ok(wait)
    }

    fn watch(&self) {
        loop {
            let seen = self.count(Count::Changes).load(SeqCst);
            let mut pending = self.pending.lock();
            let (reached, mut waits) = (self.count(Count::Reached).load(SeqCst), vec![]);
            let is_due =
                |(number, wait): &mut (u32, Weak<Wait>)| is_before(*number, reached) || wait.strong_count() == 0;
            while let Some((number, wait)) = pending.waits.pop_front_if(is_due) {
                waits.extend(wait.upgrade().map(|wait| (self.outcome(number), wait)));
            }
            let overtaken = waits.iter().rev().filter(|(outcome, _)| outcome.is_none());
            overtaken.for_each(|(_, wait)| pending.waits.push_front((wait.number, Arc::downgrade(wait))));
            let is_needed = !pending.waits.is_empty();
            pending.watched_in = pending.watched_in.filter(|_| is_needed);
            drop(pending);
            for (outcome, wait) in waits {
                outcome.into_iter().for_each(|status| _ = wait.stand_in.cancel(status));
            }
            if !is_needed {
                return;
            }
            self.commons.sleep(Count::Changes as usize, seen);
        }
    }
}

impl Signal {
    pub fn raise(mut self) {
        self.has_failed = false;
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        self.payload.place(self.number).store(stamp(self.number) + u32::from(self.has_failed), SeqCst);
        let advance = |reached| (!is_before(self.number, reached)).then_some(self.number.wrapping_add(1));
        _ = self.payload.count(Count::Reached).fetch_update(SeqCst, SeqCst, advance);
        self.payload.count(Count::Surplus).fetch_add(1, SeqCst);
        self.payload.announce_change();
    }
}

impl Drop for Wait {
    /// One that is dropped before its signal has ended still takes it, and may be the last that a thread watches.
    fn drop(&mut self) {
        self.payload.count(Count::Surplus).fetch_sub(1, SeqCst);
        if self.payload.outcome(self.number).is_none() {
            self.payload.announce_change();
        }
    }
}
