//! Starts the commands that are ready and that no waiting thread has taken.
//!
//! Most commands are waited for moments after they are enqueued, and waking a thread costs more than a small
//! kernel. So while commands keep coming, one runner looks in every tick, and enqueuing wakes nobody.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::Event;
use crate::host::machine;
use crate::host::thread::{lock, nap, sleep, spawn};

/// With the timer's slack and a wake-up, just under a millisecond.
const TICK: Duration = Duration::from_micros(800);
/// Runners beyond one for each core, so that a few endless kernels do not hold up every other queue.
const SPARE_RUNNERS: usize = 4;

#[derive(Default)]
pub(crate) struct Dispatcher {
    state: Mutex<State>,
    signal: Condvar,
}

#[derive(Default)]
struct State {
    /// By ticket. Tickets count from 1.
    ready: BTreeMap<u64, Arc<Event>>,
    last_ticket: u64,
    /// Commands up to this ticket are to start now.
    due: u64,
    runners: usize,
    asleep: usize,
    /// A runner will look in at the next tick.
    watched: bool,
    /// A runner has been woken or started, and has yet to look.
    roused: bool,
}

impl State {
    fn add(&mut self, event: Arc<Event>) {
        self.last_ticket += 1;
        event.ticket.store(self.last_ticket, Relaxed);
        self.ready.insert(self.last_ticket, event);
    }

    fn take_due(&mut self) -> Option<Arc<Event>> {
        let event = self.ready.first_entry().filter(|first| *first.key() <= self.due)?.remove();
        event.ticket.store(0, Relaxed);
        Some(event)
    }
}

impl Dispatcher {
    /// Has a ready command started within a tick, unless a waiter takes it first.
    pub fn offer(&'static self, event: Arc<Event>) {
        let mut state = lock(&self.state);
        state.add(event);
        if !state.watched {
            self.rouse(state);
        }
    }

    /// Has ready commands started now.
    pub fn start(&'static self, events: impl IntoIterator<Item = Arc<Event>>) {
        let mut events = events.into_iter().collect::<super::event::Events>().into_iter().peekable();
        if events.peek().is_some() {
            let mut state = lock(&self.state);
            events.for_each(|event| state.add(event));
            drop(state);
            self.hurry();
        }
    }

    /// Has all that was offered started now.
    pub fn hurry(&'static self) {
        let mut state = lock(&self.state);
        state.due = state.last_ticket;
        if !state.ready.is_empty() {
            self.rouse(state);
        }
    }

    /// Forgets a command that has been taken.
    pub fn withdraw(&self, event: &Event) {
        let ticket = event.ticket.load(Relaxed);
        if ticket != 0 {
            // After a fork, the parent's tickets mean nothing here.
            let mut state = lock(&self.state);
            if let Some(other) = state.ready.remove(&ticket).filter(|found| !std::ptr::eq(event, &**found)) {
                state.ready.insert(ticket, other);
            }
        }
    }

    /// How many commands it has had, if none is ready or running.
    pub fn count_if_idle(&self) -> Option<u64> {
        let state = lock(&self.state);
        (state.ready.is_empty() && state.asleep == state.runners).then_some(state.last_ticket)
    }

    fn rouse(&'static self, mut state: MutexGuard<State>) {
        if state.roused {
            return;
        }
        if state.asleep > 0 {
            state.roused = true;
            drop(state);
            self.signal.notify_one();
        } else if state.runners < machine::threads() + SPARE_RUNNERS && spawn("runner", || self.serve()).is_ok() {
            state.runners += 1;
            state.roused = true;
        }
    }

    fn serve(&'static self) {
        let mut state = lock(&self.state);
        let mut is_quiet = false;
        loop {
            state.roused = false;
            if let Some(event) = state.take_due() {
                if state.ready.is_empty() {
                    drop(state)
                } else {
                    self.rouse(state)
                }
                self.run_chain(event);
                state = lock(&self.state);
                continue;
            }
            state.asleep += 1;
            if state.watched || (is_quiet && state.ready.is_empty()) {
                state = sleep(&self.signal, state);
                is_quiet = false;
            } else {
                (state, is_quiet) = self.watch(state);
            }
            state.asleep -= 1;
        }
    }

    /// Sleeps for a tick, and tells whether nothing was offered in it.
    fn watch<'a>(&self, mut state: MutexGuard<'a, State>) -> (MutexGuard<'a, State>, bool) {
        let before = state.last_ticket;
        state.watched = true;
        let (mut state, timed_out) = nap(&self.signal, state, TICK);
        state.watched = false;
        if timed_out {
            state.due = state.last_ticket;
        }
        let is_quiet = timed_out && state.last_ticket == before;
        (state, is_quiet)
    }

    /// Runs a command and then its successors, until a waiter turns up to take them over.
    fn run_chain(&'static self, mut event: Arc<Event>) {
        while let Some(mut ready) = event.try_run() {
            let Some(next) = ready.pop() else { break };
            if ready.is_empty() && event.has_successor_waiting.load(Relaxed) {
                return self.offer(next);
            }
            self.start(ready);
            event = next;
        }
    }
}
