//! Starts the commands that are ready and that no waiting thread has taken.
//!
//! Most commands are waited for moments after they are enqueued, and waking a thread costs more than a small
//! kernel. So while commands keep coming, one runner looks in every tick, and enqueuing wakes nobody. That runner
//! is the *watcher*. It finds most commands on the [`Desk`] of their queue.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::desk::ON_DESK;
use super::event::Events;
use super::{Desk, Event, Level, Queue};
use crate::host::counts::{Count, count};
use crate::host::thread::{lock, nap, sleep, spawn};
use crate::host::{machine, now};

/// With the timer's slack and a wake-up, just under a millisecond.
const TICK: Duration = Duration::from_micros(800);
/// Runners beyond one for each core, so that a few endless kernels do not hold up every other queue.
const SPARE_RUNNERS: usize = 4;
/// The low bits of a command's key, which hold its ticket.
const TICKET_BITS: u32 = 62;

/// Commands are ordered by their priority, highest first, and then by their ticket.
fn key(priority: Level, ticket: u64) -> u64 {
    (Level::High as u64 - priority as u64) << TICKET_BITS | ticket
}

#[derive(Default)]
pub(crate) struct Dispatcher {
    state: Mutex<State>,
    signal: Condvar,
}

#[derive(Default)]
struct State {
    /// By [`key`]. Tickets count from 1.
    ready: BTreeMap<u64, Arc<Event>>,
    last_ticket: u64,
    /// Commands up to this ticket are to start now.
    due: u64,
    /// The desks that have been used lately. The watcher takes them away while it looks.
    desks: Vec<Arc<Desk>>,
    /// When the next tick is, once a runner has begun to wait for it.
    tick: Option<u64>,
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
        let key = key(event.queue().map(|queue| queue.hints.priority).unwrap_or_default(), self.last_ticket);
        event.ticket.store(key, Relaxed);
        self.ready.insert(key, event);
    }

    fn needs_watching(&self) -> bool {
        !self.ready.is_empty() || !self.desks.is_empty()
    }

    fn take_due(&mut self) -> Option<Arc<Event>> {
        let first_due = |priority| self.ready.range(key(priority, 0)..=key(priority, self.due)).next();
        let (&key, _) = [Level::High, Level::Medium, Level::Low].into_iter().find_map(first_due)?;
        let event = self.ready.remove(&key)?;
        event.ticket.store(0, Relaxed);
        Some(event)
    }
}

impl Dispatcher {
    fn state(&self) -> MutexGuard<'_, State> {
        count(Count::GlobalLocks, 1);
        lock(&self.state)
    }

    /// Has a ready command of a queue started within a tick, unless a waiter takes it first.
    pub fn offer(&'static self, desk: &Arc<Desk>, event: Arc<Event>) {
        let Some(event) = desk.offer(event) else { return };
        let mut state = self.state();
        state.add(event);
        if !state.watched {
            self.rouse(state);
        }
    }

    /// Has the watcher inspect a desk at every tick, until that says to stop.
    pub(super) fn list(&'static self, desk: Arc<Desk>) {
        let mut state = self.state();
        state.desks.push(desk);
        if !state.watched {
            self.rouse(state);
        }
    }

    /// Has ready commands started now.
    pub fn start(&'static self, events: Events) {
        if !events.is_empty() {
            self.start_with_offers(events);
        }
    }

    /// Has what a queue has offered started now.
    pub fn hurry(&'static self, queue: &Queue) {
        self.start_with_offers(queue.desk().take_offer());
    }

    fn start_with_offers(&'static self, events: impl IntoIterator<Item = Arc<Event>>) {
        let mut state = self.state();
        events.into_iter().for_each(|event| state.add(event));
        state.due = state.last_ticket;
        if !state.ready.is_empty() {
            self.rouse(state);
        }
    }

    /// Forgets a command of a queue that has been taken.
    pub fn withdraw(&self, queue: &Queue, event: &Event) {
        match event.ticket.load(Relaxed) {
            0 => {}
            ON_DESK => queue.desk().withdraw(event),
            ticket => {
                // After a fork, the parent's tickets mean nothing here.
                let mut state = self.state();
                if let Some(other) = state.ready.remove(&ticket).filter(|found| !std::ptr::eq(event, &**found)) {
                    state.ready.insert(ticket, other);
                }
            }
        }
    }

    /// How many commands it has had, if none is ready or running.
    pub fn count_if_idle(&self) -> Option<u64> {
        let state = self.state();
        (!state.needs_watching() && !state.watched && state.asleep == state.runners).then_some(state.last_ticket)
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
        let mut state = self.state();
        let mut is_quiet = false;
        loop {
            state.roused = false;
            if let Some(event) = state.take_due() {
                if state.ready.is_empty() && (state.watched || state.desks.is_empty()) {
                    drop(state)
                } else {
                    self.rouse(state)
                }
                self.run_chain(event);
                state = self.state();
                continue;
            }
            state.asleep += 1;
            if state.watched || (is_quiet && !state.needs_watching()) {
                state = sleep(&self.signal, state);
                is_quiet = false;
            } else {
                (state, is_quiet) = self.watch(state);
            }
            state.asleep -= 1;
        }
    }

    /// Sleeps until the next tick or until it is roused, and tells whether there was a tick with nothing offered before it.
    fn watch<'a>(&'a self, mut state: MutexGuard<'a, State>) -> (MutexGuard<'a, State>, bool) {
        let (before, time) = (state.last_ticket, now());
        let tick = *state.tick.get_or_insert(time + TICK.as_nanos() as u64);
        state.watched = true;
        let (mut state, timed_out) = nap(&self.signal, state, Duration::from_nanos(tick.saturating_sub(time)));
        let has_ticked = timed_out || now() >= tick;
        if has_ticked {
            let (mut desks, mut offers) = (mem::take(&mut state.desks), Vec::new());
            drop(state);
            desks.retain(|desk| desk.inspect(&mut offers));
            state = self.state();
            state.desks.append(&mut desks);
            offers.into_iter().for_each(|event| state.add(event));
            (state.due, state.tick) = (state.last_ticket, None);
        }
        state.watched = false;
        let is_quiet = has_ticked && state.last_ticket == before;
        (state, is_quiet)
    }

    /// Runs a command and then its successors, until a waiter turns up to take them over.
    fn run_chain(&'static self, mut event: Arc<Event>) {
        while let Some(mut ready) = event.try_run() {
            let Some(next) = ready.pop() else { break };
            if let Some(queue) = next.queue().filter(|_| ready.is_empty() && event.has_successor_waiting.load(Relaxed))
            {
                return self.offer(queue.desk(), next.clone());
            }
            self.start(ready);
            event = next;
        }
    }
}
