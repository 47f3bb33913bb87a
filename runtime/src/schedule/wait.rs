//! Waiting for an event by running it, and all that it depends on, on the waiting thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;

use super::Event;
use crate::cl::CL_COMMAND_USER;
use crate::context::Context;
use crate::handle::Object;
use crate::host::process;
use crate::host::thread::{lock, sleep, spin_until};
use crate::{Result, error};

/// About what it costs to sleep and be woken.
const SPIN: Duration = Duration::from_micros(30);
/// How long a wait is drawn out so that the reports and destructors of its commands come before it returns.
const CALLBACK_GRACE: Duration = Duration::from_millis(200);
/// A path that goes round a cycle grows for ever, so it is looked at when it passes this length, and each double of it.
const FIRST_LOOK_FOR_CYCLES: usize = 64;

/// Events that each wait for the next.
type Path = SmallVec<[Arc<Event>; 4]>;

/// Waits for every event, and then refuses if any of them failed, or an earlier command that has no event.
pub fn wait_for_all(events: &[Arc<Event>]) -> Result {
    events.iter().for_each(Event::wait);
    let mut outcome = Ok(());
    for event in events {
        let (raw, status) = (event.raw(), event.reported_status());
        if status < 0 && outcome.is_ok() {
            let fate =
                if event.is_stranded() { "was in flight when this process was forked, so it failed" } else { "failed" };
            outcome =
                Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "event {raw:p} {fate} with status {status}"));
        }
    }
    events.iter().map(|event| event.check_earlier_commands()).fold(outcome, Result::and)
}

/// Lets the reports and destructors of the commands that have finished come before a wait returns.
pub(super) fn await_reports(context: &Context) {
    process().callbacks.settle(context.strand, CALLBACK_GRACE);
}

/// Only a semaphore lets a command follow a later one, so every cycle has a wait for one.
#[cold]
fn break_any_cycle(path: &mut Path) {
    let Some((last, before)) = path.split_last() else { return };
    let Some(start) = before.iter().position(|event| Arc::ptr_eq(event, last)) else { return };
    if let Some(stand_in) = path[start..].iter().find(|event| event.is_stand_in()) {
        stand_in.give_up_on_signal("its signal comes after it");
    }
    path.clear();
}

impl Event {
    pub fn wait(self: &Arc<Self>) {
        self.pursue(|_| true);
        await_reports(self.context());
        self.observed_status();
    }

    /// Waits for a part of the running command. The application learns nothing by that.
    pub(super) fn wait_within_command(self: &Arc<Self>) {
        self.pursue(|_| true);
    }

    /// Waits, unless that would take a user event or a signal that is missing, which the caller may be the one to give.
    pub fn wait_unless_gated(self: &Arc<Self>) {
        self.pursue(|blocker| {
            blocker.command_type != CL_COMMAND_USER && !blocker.is_stand_in() && !blocker.is_shared_stand_in()
        });
        await_reports(self.context());
    }

    /// Walks back to an event with nothing unfinished before it, runs it or waits for whoever does, and so on.
    fn pursue(self: &Arc<Self>, may_wait_for: impl Fn(&Self) -> bool) {
        let dispatcher = &process().dispatcher;
        let (mut path, mut longest_checked) = (Path::new(), FIRST_LOOK_FOR_CYCLES);
        while !self.is_finished() {
            let event = path.last().unwrap_or(self);
            if event.is_finished() {
                path.pop();
            } else if let Some(mut ready) = event.try_run() {
                path.pop();
                let next = path.last().unwrap_or(self);
                ready.retain(|ready| !Arc::ptr_eq(ready, next));
                dispatcher.start(ready);
            } else if let Some(earlier) = event.unfinished_predecessor() {
                path.push(earlier);
                if path.len() > longest_checked {
                    longest_checked *= 2;
                    break_any_cycle(&mut path);
                }
            } else if !may_wait_for(event) {
                break;
            } else {
                event.has_successor_waiting.store(!path.is_empty(), Relaxed);
                event.await_other_thread();
            }
        }
    }

    fn unfinished_predecessor(&self) -> Option<Arc<Self>> {
        loop {
            let mut links = lock(&self.links);
            let last = links.predecessors.last()?;
            if !last.is_finished() {
                return Some(last.clone());
            }
            let finished = links.predecessors.pop();
            drop(links);
            drop(finished);
        }
    }

    /// Returns once the event has finished, or at once if it is a command that is about to become ready.
    fn await_other_thread(&self) {
        if self.queue().is_some() && self.status() > crate::cl::CL_RUNNING {
            return std::thread::yield_now();
        }
        self.queue().into_iter().for_each(|queue| queue.flush());
        if spin_until(SPIN, || self.is_finished()) {
            return;
        }
        let mut links = lock(&self.links);
        while !self.is_finished() {
            links.has_sleepers = true;
            links = sleep(&self.finished, links);
        }
    }
}
