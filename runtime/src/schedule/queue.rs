//! Command queues: they link each command to those that it must follow.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::event::Events;
use super::failures::UnseenFailures;
use super::wait::await_reports;
use super::{Desk, Event, Hints, Level, Work};
use crate::check::{Check, QueueTurns, checks};
use crate::cl::*;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Object, object};
use crate::host::{PerProcess, generation, process};
use crate::{Error, Result, ensure};

/// In a forked child, a lock that is not free after this long was held by a thread of the parent's.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

/// A list of commands that forgets those that are gone. It is weak because commands hold their queue.
#[derive(Default)]
pub(crate) struct Unfinished(Vec<Weak<Event>>);

impl Unfinished {
    fn push(&mut self, event: &Arc<Event>) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|event| event.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(event));
    }

    pub fn iter(&self) -> impl Iterator<Item = Arc<Event>> {
        self.0.iter().filter_map(Weak::upgrade)
    }
}

/// The commands that nothing in the queue follows yet. In an in-order queue, every command is a barrier.
#[derive(Default)]
struct Tail {
    barrier: Weak<Event>,
    /// The barrier is a launch that nothing refers to or waits for, so more may join it.
    is_open: bool,
    since_barrier: Unfinished,
    turns: QueueTurns,
}

impl Tail {
    fn commands(&self) -> Events {
        self.barrier.upgrade().into_iter().chain(self.since_barrier.iter()).collect()
    }
}

pub struct Queue {
    handle: Handle,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// The list that it was made with, if any.
    pub property_list: Vec<cl_queue_properties>,
    pub(super) hints: Hints,
    properties: AtomicU64,
    tail: Mutex<Tail>,
    desk: PerProcess<Arc<Desk>>,
    pub(super) failures: UnseenFailures,
    /// The [`generation`] of the latest process that is known to be able to use it.
    generation: AtomicU32,
}

object!(Queue, "a command queue", CL_INVALID_COMMAND_QUEUE, |this| &this.context);

pub struct Command<'a> {
    pub kind: cl_command_type,
    pub work: Work,
    /// Events of the queue's context.
    pub wait_list: &'a [Arc<Event>],
    /// The call returns only when the command has finished.
    pub blocking: bool,
    /// The application gets a reference to the event.
    pub published: bool,
}

impl Queue {
    pub const SUPPORTED: cl_command_queue_properties =
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
        hints: Hints,
    ) -> Arc<Self> {
        if hints.priority != Level::Medium {
            device.helpers().contest.expect(hints.priority);
        }
        let queue = Arc::new(Self {
            handle: Handle::default(),
            context,
            device,
            property_list,
            hints,
            properties: properties.into(),
            tail: Mutex::default(),
            desk: PerProcess::default(),
            failures: UnseenFailures::default(),
            generation: generation().into(),
        });
        queue.context.note_queue(&queue);
        queue
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// Commands that are queued finish under the old properties.
    pub fn set_properties(&self, properties: cl_command_queue_properties) {
        self.drain();
        self.properties.store(properties, Relaxed);
    }

    pub fn is_in_order(&self) -> bool {
        self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub(crate) fn desk(&self) -> &Arc<Desk> {
        self.desk.get_or_init(Arc::default)
    }

    pub(super) fn profiles(&self) -> bool {
        self.properties() & CL_QUEUE_PROFILING_ENABLE != 0
    }

    /// Adds a command whose event the caller has no use for.
    ///
    /// In an in-order queue, nothing can tell two launches with no events and no wait lists from one command that runs
    /// both. So such a launch joins the one before it, if that has not started and nobody is waiting for it.
    pub fn submit(self: &Arc<Self>, mut command: Command) -> Result {
        self.check_usable()?;
        if self.may_share_an_event(&command)
            && let Work::Kernel(launch) = command.work
        {
            let tail = self.tail.lock();
            let last = tail.is_open.then(|| tail.barrier.upgrade()).flatten();
            let refused = if let Some(last) = &last { last.append(launch) } else { Some(launch) };
            drop(tail);
            let Some(launch) = refused else { return Ok(()) };
            command.work = Work::Kernel(launch);
        }
        let is_open = self.may_share_an_event(&command);
        self.add(command, is_open).map(drop)
    }

    /// Termination and the check of order follow each command by its event.
    fn may_share_an_event(&self, command: &Command) -> bool {
        matches!(command, Command { work: Work::Kernel(_), wait_list: [], blocking: false, published: false, .. })
            && self.is_in_order()
            && !self.context.properties.terminable
            && !checks().has(Check::Order)
    }

    /// Adds a command. It runs nothing on this thread, unless the command is blocking.
    pub fn enqueue(self: &Arc<Self>, command: Command) -> Result<Arc<Event>> {
        self.check_usable()?;
        self.add(command, false)
    }

    pub(super) fn check_usable(&self) -> Result {
        self.context.check_active()?;
        self.check_idle_at_fork()
    }

    /// Adds one command to each of some queues of a context. It must not be blocking.
    pub fn enqueue_in_all(queues: &[Arc<Self>], command: Command) -> Result<Arc<Event>> {
        queues.iter().try_for_each(|queue| queue.check_usable())?;
        let mut distinct: Vec<_> = queues.iter().collect();
        distinct.sort_by_key(|&queue| Arc::as_ptr(queue));
        distinct.dedup_by_key(|queue| Arc::as_ptr(queue));
        let others: Vec<_> = distinct.iter().copied().filter(|queue| !Arc::ptr_eq(queue, &queues[0])).collect();
        let event = Event::of_queues(queues[0].clone(), &others, command.kind, command.work);
        queues[0].link(&event, command.wait_list, command.published, || {
            // It takes all its places at once, or a command that follows it in one queue could come before it in another.
            let mut tails: Vec<_> = distinct.iter().map(|queue| queue.tail.lock()).collect();
            let places = distinct.iter().zip(&mut tails);
            places.flat_map(|(queue, tail)| queue.take_place(tail, &event, false, false)).collect()
        });
        if event.unblock(false) {
            process().dispatcher.offer(queues[0].desk(), event.clone());
        }
        Ok(event)
    }

    fn add(self: &Arc<Self>, command: Command, is_open: bool) -> Result<Arc<Event>> {
        let Command { kind, work, wait_list, blocking, published } = command;
        let build = if let Work::Unbuilt(launch) = &work { Some(launch.build.clone()) } else { None };
        let event = Event::command(self.clone(), kind, work);
        // A waiter takes predecessors from the last, so it runs the earlier commands before it makes this one's code.
        build.into_iter().for_each(|build| event.follow(&build, false));
        let take_place = || self.take_place(&mut self.tail.lock(), &event, wait_list.is_empty(), is_open);
        self.link(&event, wait_list, published, take_place);
        if event.unblock(false) && !blocking {
            process().dispatcher.offer(self.desk(), event.clone());
        }
        if blocking {
            event.wait();
            self.check_outcome(&event, published).inspect_err(|_| drop(event.release()))?;
        }
        Ok(event)
    }

    /// Has a new command follow its wait list, and those that `take_place` gives.
    #[inline]
    fn link(&self, event: &Arc<Event>, wait_list: &[Arc<Event>], published: bool, take_place: impl FnOnce() -> Events) {
        if published {
            event.clone().publish();
        }
        if let Some(turn) = &event.turn {
            turn.follow(wait_list.iter().filter_map(|earlier| earlier.turn.clone()));
            self.context.timelines.follow_host(turn);
        }
        for earlier in take_place() {
            event.follow(&earlier, false);
        }
        for earlier in wait_list {
            event.follow(earlier, true);
        }
        end_with_context(event);
    }

    /// Adds a command of our own, which has no place in the queue's order, and follows only `earlier`.
    pub(crate) fn prepare(self: &Arc<Self>, work: Work, earlier: Option<&Arc<Event>>) -> Arc<Event> {
        let event = Event::preparation(self.clone(), work);
        earlier.into_iter().for_each(|earlier| event.follow(earlier, false));
        if event.unblock(false) {
            process().dispatcher.offer(self.desk(), event.clone());
        }
        event
    }

    /// Puts the command at the tail, and gives those that the queue's order makes it follow.
    #[inline(always)]
    fn take_place(&self, tail: &mut Tail, event: &Arc<Event>, has_no_wait_list: bool, is_open: bool) -> Events {
        let in_order = self.is_in_order();
        let is_barrier = event.command_type == CL_COMMAND_BARRIER;
        let follows_all = in_order || (has_no_wait_list && (is_barrier || event.command_type == CL_COMMAND_MARKER));
        tail.is_open = is_open;
        let mut earlier: Events = tail.barrier.upgrade().into_iter().collect();
        if follows_all && !tail.since_barrier.0.is_empty() {
            earlier.extend(mem::take(&mut tail.since_barrier).iter());
        }
        if let Some(turn) = &event.turn {
            tail.turns.place(turn, follows_all, in_order || is_barrier);
        }
        if in_order || is_barrier {
            tail.barrier = Arc::downgrade(event);
        } else {
            tail.since_barrier.push(event);
        }
        earlier
    }

    fn check_outcome(&self, event: &Event, published: bool) -> Result {
        let earlier = self.failures.report_all();
        match event.status() {
            // Bindings such as PyOpenCL, which always ask for the event, take `CL_OUT_OF_RESOURCES` for a lack of
            // memory: they collect their garbage and repeat the call, which would then succeed.
            CL_COMPLETE if published => {
                earlier.map_err(|error| error.with_code(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
            }
            CL_COMPLETE => earlier,
            status @ CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Err(Error::new(
                status,
                format_args!("the command did not run, because an event in its wait list failed"),
            )),
            status => Err(Error::new(status, format_args!("the command failed with status {status}"))),
        }
    }

    /// A forked child has none of the threads that were to finish its parent's commands.
    fn check_idle_at_fork(&self) -> Result {
        if self.generation.load(Relaxed) == generation() {
            return Ok(());
        }
        let last = self.tail.try_lock_for(LOCK_PATIENCE).map(|tail| tail.commands());
        ensure!(
            last.is_some_and(|last| !last.iter().any(|event| event.is_stranded())),
            CL_OUT_OF_RESOURCES,
            "queue {:p} had work in flight when this process was forked; call clFinish before fork, or make a new queue",
            self.raw()
        );
        self.generation.store(generation(), Relaxed);
        Ok(())
    }

    /// Starts the commands that are ready, without the usual moment's wait for a thread that wants to run them.
    pub fn flush(&self) {
        process().dispatcher.hurry(self);
    }

    pub fn finish(&self) -> Result {
        self.check_idle_at_fork()?;
        self.drain();
        self.context.check_active()?;
        self.failures.report_all()
    }

    /// The command that every later one follows.
    pub(crate) fn latest_barrier(&self) -> Option<Arc<Event>> {
        let mut tail = self.tail.lock();
        tail.is_open = false;
        tail.barrier.upgrade()
    }

    pub(crate) fn drain(&self) {
        if self.check_idle_at_fork().is_err() {
            return;
        }
        let mut tail = self.tail.lock();
        tail.is_open = false;
        let last = tail.commands();
        let turns = tail.turns.all();
        drop(tail);
        if last.len() > 1 {
            self.flush();
        }
        last.iter().for_each(Event::wait);
        // A command that a runner has finished may be gone already.
        if last.is_empty() {
            await_reports(&self.context);
        }
        turns.iter().for_each(|turn| self.context.timelines.observe(turn));
    }
}

/// Has an event that has not started fail when its context is terminated.
#[inline]
pub(super) fn end_with_context(event: &Arc<Event>) {
    let context = event.context();
    if context.properties.terminable {
        context.commands.lock().push(event);
        if context.is_terminated() {
            event.cancel(CL_CONTEXT_TERMINATED_KHR);
        }
    }
}
