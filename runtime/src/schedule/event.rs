//! Events: the nodes of the graph of commands, and how one goes from queued to complete.

use std::cell::Cell;
use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::sync::{Arc, Condvar, Mutex};

use smallvec::SmallVec;

use super::failures::UnseenFailures;
use super::work::conclude;
use super::{Queue, Work, graph};
use crate::check::{Check, Turn, checks};
use crate::cl::*;
use crate::context::Context;
use crate::handle::{Handle, Object, object};
use crate::host::thread::lock;
use crate::host::{generation, guard, now, process};
use crate::program::KernelLaunch;
use crate::report::Report;
use crate::{Result, ensure, error};

/// A longer one would save no more time, and its growth would copy much.
const LONGEST_BATCH: usize = 256;

/// Gets the event, and the status that it was registered for or else the error.
type Callback = Box<dyn FnOnce(&Event, cl_int) + Send>;
pub(super) type Events = SmallVec<[Arc<Event>; 2]>;

enum Origin {
    Queue(Arc<Queue>),
    /// A command that has a place in several.
    Queues(Box<SeveralQueues>),
    /// A part of such a command, which answers for its failure.
    Part(Arc<Queue>),
    /// A user event, a fence of OpenGL, or the stand-in for a semaphore's signal.
    Context(Arc<Context>),
}

struct SeveralQueues {
    first: Arc<Queue>,
    /// Each with what [`Event::last_failure`] is for the first.
    others: Vec<(Arc<Queue>, AtomicU64)>,
}

pub struct Event {
    handle: Handle,
    origin: Origin,
    pub command_type: cl_command_type,
    /// Changes only under the lock of `links`.
    status: AtomicI32,
    /// The [`generation`] of the process that made it.
    generation: u32,
    /// The number of its queue's latest failure when it finished, which is its own if it failed.
    last_failure: AtomicU64,
    /// When it reached each status, indexed by that status, if its queue profiles.
    times: [AtomicU64; 4],
    pub(super) links: Mutex<Links>,
    pub(super) finished: Condvar,
    /// Its key among the dispatcher's commands, or a mark that it is on its queue's desk, or 0.
    pub(super) ticket: AtomicU64,
    /// A thread is waiting for it in order to run what follows.
    pub(super) has_successor_waiting: AtomicBool,
    /// If the order of commands is checked.
    pub(super) turn: Option<Arc<Turn>>,
}

object!(Event, "an event", CL_INVALID_EVENT, |this| this.context());

#[derive(Default)]
pub(super) struct Links {
    /// Whoever takes this must finish the event.
    work: Option<Work>,
    /// Events that were unfinished when it was enqueued. Waiters drop those that they find finished.
    pub predecessors: Events,
    /// How many of them are unfinished still.
    blockers: usize,
    /// Each with whether this event is in its wait list, and so passes on its failure.
    dependants: SmallVec<[(Arc<Event>, bool); 1]>,
    /// An event of its wait list has failed.
    doomed: bool,
    callbacks: Vec<(cl_int, Callback)>,
    pub has_sleepers: bool,
}

thread_local! {
    static INSIDE_COMMAND: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running a command, which a callback that waits for the queue would never let finish.
pub(crate) fn is_inside_command() -> bool {
    INSIDE_COMMAND.get()
}

/// Runs a part of a command.
pub(crate) fn inside_command<T>(body: impl FnOnce() -> T) -> T {
    let was_inside = INSIDE_COMMAND.replace(true);
    let result = body();
    INSIDE_COMMAND.set(was_inside);
    result
}

impl Event {
    #[inline(always)]
    fn new(origin: Origin, command_type: cl_command_type, status: cl_int, work: Work) -> Self {
        Self {
            handle: Handle::default(),
            origin,
            command_type,
            status: AtomicI32::new(status),
            generation: generation(),
            last_failure: AtomicU64::new(0),
            times: Default::default(),
            links: Mutex::new(Links { work: Some(work), blockers: 1, ..Links::default() }),
            finished: Condvar::new(),
            ticket: AtomicU64::new(0),
            has_successor_waiting: AtomicBool::new(false),
            turn: checks().has(Check::Order).then(Arc::default),
        }
    }

    /// An event that no queue runs, and that [`Event::set_status`] finishes.
    pub fn external(context: Arc<Context>, command_type: cl_command_type) -> Arc<Self> {
        Arc::new(Self::new(Origin::Context(context), command_type, CL_SUBMITTED, Work::Nothing))
    }

    /// A command that is held back until its first [`Event::unblock`], so that it can be linked in peace.
    #[inline]
    pub(super) fn command(queue: Arc<Queue>, command_type: cl_command_type, work: Work) -> Arc<Self> {
        let event = Arc::new(Self::new(Origin::Queue(queue), command_type, CL_QUEUED, work));
        event.note_time(CL_QUEUED);
        event
    }

    /// The same for a command of `first` and some other queues.
    pub(super) fn of_queues(first: Arc<Queue>, others: &[&Arc<Queue>], kind: cl_command_type, work: Work) -> Arc<Self> {
        let others = others.iter().map(|&queue| (queue.clone(), AtomicU64::new(0))).collect();
        let event =
            Arc::new(Self::new(Origin::Queues(Box::new(SeveralQueues { first, others })), kind, CL_QUEUED, work));
        event.note_time(CL_QUEUED);
        event
    }

    /// The same for a part of such a command.
    pub(super) fn part(queue: Arc<Queue>, work: Work, turn: Option<Arc<Turn>>) -> Arc<Self> {
        Arc::new(Self { turn, ..Self::new(Origin::Part(queue), CL_COMMAND_MARKER, CL_QUEUED, work) })
    }

    /// The same for a command of our own, which touches none of the application's memory and so has no turn.
    pub(super) fn preparation(queue: Arc<Queue>, work: Work) -> Arc<Self> {
        Arc::new(Self { turn: None, ..Self::new(Origin::Queue(queue), CL_COMMAND_MARKER, CL_QUEUED, work) })
    }

    /// Its queue, or the first of them.
    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.origin {
            Origin::Queue(queue) | Origin::Part(queue) => Some(queue),
            Origin::Queues(several) => Some(&several.first),
            Origin::Context(_) => None,
        }
    }

    pub fn only_queue(&self) -> Option<&Arc<Queue>> {
        if let Origin::Queue(queue) = &self.origin { Some(queue) } else { None }
    }

    fn other_queues(&self) -> &[(Arc<Queue>, AtomicU64)] {
        if let Origin::Queues(several) = &self.origin { &several.others } else { &[] }
    }

    /// The failures of each queue that it has a place in, with the number of the latest when it finished.
    fn failure_lists(&self) -> impl Iterator<Item = (&UnseenFailures, &AtomicU64)> {
        let first = self.queue().filter(|_| !matches!(self.origin, Origin::Part(_)));
        let others = self.other_queues().iter().map(|(queue, last)| (&queue.failures, last));
        first.map(|queue| (&queue.failures, &self.last_failure)).into_iter().chain(others)
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::Queue(queue) | Origin::Part(queue) => &queue.context,
            Origin::Queues(several) => &several.first.context,
            Origin::Context(context) => context,
        }
    }

    pub fn status(&self) -> cl_int {
        match self.status.load(Acquire) {
            status if status <= CL_COMPLETE => status,
            _ if self.is_stranded() => CL_OUT_OF_RESOURCES,
            status => status,
        }
    }

    /// Whether it was in flight when this process was forked, so that no thread here will finish it. It counts as failed.
    pub(super) fn is_stranded(&self) -> bool {
        self.generation != generation()
            && self.command_type != CL_COMMAND_USER
            && self.status.load(Acquire) > CL_COMPLETE
    }

    pub fn is_finished(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    /// The status, to be given to the application. A failure then needs no other report.
    pub fn reported_status(&self) -> cl_int {
        let status = self.observed_status();
        if status < 0 {
            self.failure_lists().for_each(|(failures, last)| failures.mark_seen(last.load(Relaxed)));
        }
        status
    }

    /// Refuses if a command of its queue failed before it finished, and the application has no event to ask.
    pub(super) fn check_earlier_commands(&self) -> Result {
        self.failure_lists().try_for_each(|(failures, last)| failures.report_those_without_events(last.load(Relaxed)))
    }

    /// The status, after which the application may rely on what the command did.
    pub(super) fn observed_status(&self) -> cl_int {
        let status = self.status();
        if let Some(turn) = self.turn.as_ref().filter(|_| status <= CL_COMPLETE) {
            self.context().timelines.observe(turn);
        }
        status
    }

    /// When the command reached `status`.
    pub fn time_of(&self, status: cl_int) -> Result<u64> {
        let missing = if !self.queue().is_some_and(|queue| queue.profiles()) {
            "is not of a queue with CL_QUEUE_PROFILING_ENABLE"
        } else if !self.other_queues().iter().all(|(queue, _)| queue.profiles()) {
            "is of several queues, and one lacks CL_QUEUE_PROFILING_ENABLE"
        } else if self.context().is_terminated() {
            "is of a terminated context"
        } else if self.observed_status() != CL_COMPLETE {
            "has not completed"
        } else {
            return Ok(self.times[status as usize].load(Relaxed));
        };
        Err(error!(CL_PROFILING_INFO_NOT_AVAILABLE, "event {:p} {missing}", self.raw()))
    }

    /// Calls back, on a thread for callbacks, once the event has reached `status` or failed.
    pub fn on_status(self: &Arc<Self>, status: cl_int, callback: Callback) {
        let mut links = lock(&self.links);
        links.callbacks.push((status, callback));
        self.post_callbacks(&mut links);
    }

    /// Finishes an external event.
    pub fn set_status(self: &Arc<Self>, status: cl_int) -> Result {
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "status {status} is neither CL_COMPLETE nor negative");
        ensure!(self.cancel(status), CL_INVALID_OPERATION, "the status of event {:p} is set already", self.raw());
        Ok(())
    }

    /// Finishes the event without running it, unless it has started. Tells whether it did.
    pub(crate) fn cancel(self: &Arc<Self>, status: cl_int) -> bool {
        let Some(work) = lock(&self.links).work.take() else { return false };
        let dispatcher = &process().dispatcher;
        self.queue().into_iter().for_each(|queue| dispatcher.withdraw(queue, self));
        dispatcher.start(self.finish(status));
        drop(work);
        true
    }

    /// Makes this command wait for `earlier`. Locks are nested only here, the earlier event's outside.
    pub(super) fn follow(self: &Arc<Self>, earlier: &Arc<Self>, inherits_failure: bool) {
        // The lock of a finished event is not touched: at a fork, a thread of the parent's may have held it.
        let theirs = (!earlier.is_finished()).then(|| lock(&earlier.links));
        let mut own = lock(&self.links);
        match theirs.filter(|_| !earlier.is_finished()) {
            Some(mut theirs) => {
                theirs.dependants.push((self.clone(), inherits_failure));
                own.predecessors.push(earlier.clone());
                own.blockers += 1;
            }
            None => own.doomed |= inherits_failure && earlier.status() < 0,
        }
    }

    /// Tells those who wait for an external event which command will finish it.
    pub(super) fn lead_waiters_to(&self, command: Arc<Self>) {
        let mut links = lock(&self.links);
        if !self.is_finished() {
            links.predecessors.push(command);
        }
    }

    /// Has a command of launches run one more after them. Gives that back if the command has started.
    pub(super) fn append(&self, launch: KernelLaunch) -> Option<KernelLaunch> {
        // The lock of a finished event is not touched, as in `follow`.
        if self.status() <= CL_RUNNING {
            return Some(launch);
        }
        let mut links = lock(&self.links);
        if let Some(Work::Kernel(first)) = links.work.take_if(|work| matches!(work, Work::Kernel(_))) {
            links.work = Some(Work::Batch(vec![first]));
        }
        let Some(Work::Batch(launches)) = links.work.as_mut() else { return Some(launch) };
        if launches.len() >= LONGEST_BATCH {
            return Some(launch);
        }
        launches.push(launch);
        None
    }

    /// Takes away one reason to wait, and tells whether the command is now ready to run.
    pub(super) fn unblock(self: &Arc<Self>, doomed: bool) -> bool {
        let mut links = lock(&self.links);
        links.doomed |= doomed;
        links.blockers -= 1;
        let is_ready = links.blockers == 0 && links.work.is_some();
        if is_ready {
            self.advance(&mut links, CL_SUBMITTED);
        }
        is_ready
    }

    /// Runs the command here if it is ready and nobody else has. Gives the commands that this made ready.
    pub(super) fn try_run(self: &Arc<Self>) -> Option<Events> {
        let queue = self.queue()?;
        let mut links = lock(&self.links);
        let work = if links.blockers == 0 { links.work.take()? } else { return None };
        let (doomed, predecessors) = (links.doomed, mem::take(&mut links.predecessors));
        if !doomed {
            self.advance(&mut links, CL_RUNNING);
        }
        drop(links);
        process().dispatcher.withdraw(queue, self);

        let status = inside_command(|| {
            drop(predecessors);
            if doomed || queue.context.is_terminated() {
                drop(work);
                return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            }
            self.perform(work, queue)
        });
        Some(self.finish(if queue.context.is_terminated() { CL_CONTEXT_TERMINATED_KHR } else { status }))
    }

    fn perform(&self, work: Work, queue: &Queue) -> cl_int {
        let run = |work: Work| queue.hints.apply(|| guard::catch(|| work.perform(queue)));
        let outcome = match (work, &self.turn) {
            // Each part has a turn, and this one comes after them.
            (Work::Graph(parts), turn) => guard::catch(|| graph::run(parts, turn.as_deref())),
            (work, Some(turn)) => {
                queue.context.timelines.settle(turn);
                turn.take(|| run(work))
            }
            (work, None) => run(work),
        };
        outcome.unwrap_or_else(|bug| conclude(Some(Report::of_bug(bug)), queue))
    }

    fn finish(self: &Arc<Self>, status: cl_int) -> Events {
        if let Some(turn) = &self.turn {
            if self.queue().is_none() && !self.is_stand_in() {
                self.context().timelines.follow_host(turn);
            }
            self.context().timelines.settle(turn);
        }
        self.failure_lists().for_each(|(failures, last)| {
            last.store(if status < 0 { failures.add(self, status) } else { failures.last_number() }, Relaxed);
        });
        let mut links = lock(&self.links);
        self.advance(&mut links, status);
        let (dependants, has_sleepers) = (mem::take(&mut links.dependants), links.has_sleepers);
        // A cancelled command still has these, and they must be dropped outside the lock.
        let _predecessors = mem::take(&mut links.predecessors);
        drop(links);
        let mut ready = Events::new();
        for (dependant, inherits_failure) in dependants {
            if !dependant.is_stranded() && dependant.unblock(inherits_failure && status < 0) {
                ready.push(dependant);
            }
        }
        if has_sleepers {
            self.finished.notify_all();
        }
        ready
    }

    fn advance(self: &Arc<Self>, links: &mut Links, status: cl_int) {
        self.note_time(status);
        self.status.store(status, Release);
        if !links.callbacks.is_empty() {
            self.post_callbacks(links);
        }
    }

    fn note_time(&self, status: cl_int) {
        if status >= 0 && self.queue().is_some_and(|queue| queue.profiles()) {
            self.times[status as usize].store(now(), Relaxed);
        }
    }

    fn post_callbacks(self: &Arc<Self>, links: &mut Links) {
        let status = self.status();
        for (wanted, callback) in links.callbacks.extract_if(.., |(wanted, _)| status <= *wanted) {
            let event = self.clone();
            process().callbacks.post(self.context().strand, move || {
                if status < 0 {
                    event.reported_status()
                } else {
                    event.observed_status()
                };
                callback(&event, if status < 0 { status } else { wanted });
            });
        }
    }
}
