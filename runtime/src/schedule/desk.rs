//! Where a queue leaves what the dispatcher's watcher should see at its next tick: a command that is ready, and the
//! launches that run alone.
//!
//! Nearly all of these are gone again within microseconds. So each queue has a desk of its own, which the dispatcher lists
//! for as long as it is in use, and a stream of launches takes no lock that another queue's does.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{mem, ptr};

use smallvec::SmallVec;

use super::Event;
use super::share::Solo;
use crate::host::process;
use crate::host::thread::lock;

/// The ticket of a command that is on its queue's desk.
pub(super) const ON_DESK: u64 = u64::MAX;

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Desk(Mutex<State>);

#[derive(Default)]
struct State {
    offer: Option<Arc<Event>>,
    solos: SmallVec<[Shown; 2]>,
    is_listed: bool,
    /// Since the last tick.
    was_used: bool,
}

/// Valid while it is on the desk.
#[derive(PartialEq)]
struct Shown(*const Solo<'static>);

// SAFETY: a solo is `Sync`.
unsafe impl Send for Shown {}

impl Desk {
    /// Leaves a ready command for the watcher, or gives it back if there is one already.
    pub(super) fn offer(self: &Arc<Self>, event: Arc<Event>) -> Option<Arc<Event>> {
        let mut state = lock(&self.0);
        if state.offer.is_some() {
            return Some(event);
        }
        event.ticket.store(ON_DESK, Relaxed);
        state.offer = Some(event);
        self.note_use(state);
        None
    }

    pub(super) fn take_offer(&self) -> Option<Arc<Event>> {
        lock(&self.0).offer.take()
    }

    pub(super) fn withdraw(&self, event: &Event) {
        lock(&self.0).offer.take_if(|offer| ptr::eq(event, &**offer));
    }

    /// Lets the watcher see a solo while `body` runs, which must not unwind.
    #[inline]
    pub(super) fn show<T>(self: &Arc<Self>, solo: &Solo, body: impl FnOnce() -> T) -> T {
        let shown = || Shown(ptr::from_ref(solo).cast());
        let mut state = lock(&self.0);
        state.solos.push(shown());
        self.note_use(state);
        let result = body();
        lock(&self.0).solos.retain(|other| *other != shown());
        result
    }

    fn note_use(self: &Arc<Self>, mut state: MutexGuard<State>) {
        state.was_used = true;
        if !mem::replace(&mut state.is_listed, true) {
            drop(state);
            process().dispatcher.list(self.clone());
        }
    }

    /// The watcher's look: it shares the solos that are slow, and takes the command. Tells whether the desk stays listed.
    pub(super) fn inspect(&self, due: &mut Vec<Arc<Event>>) -> bool {
        let mut state = lock(&self.0);
        // SAFETY: an owner takes its solo away under this lock.
        state.solos.iter().for_each(|solo| unsafe { &*solo.0 }.share_if_slow());
        due.extend(state.offer.take());
        state.is_listed = mem::take(&mut state.was_used);
        state.is_listed
    }
}
