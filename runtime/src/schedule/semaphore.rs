//! Binary semaphores.
//!
//! A semaphore may be signalled again as soon as a wait for it is enqueued. So signals and waits are paired in the order
//! of their calls, not as they run, and a wait is a command that follows its signal's event, like any in its wait list.
//! A wait that comes first follows a *stand-in*: an event that finishes when the signal, once there is one, has.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::queue::end_with_context;
use super::{Command, Event, Queue, SharedPayload, Work};
use crate::check::{self, Check, Turn, checks};
use crate::cl::*;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Object, object};
use crate::report::Report;
use crate::{Result, ensure, error};

pub struct Semaphore {
    handle: Handle,
    pub context: Arc<Context>,
    /// The only one whose queues may use it, if its properties name one.
    pub device: Option<Arc<Device>>,
    /// The list that it was made with.
    pub properties: Vec<cl_semaphore_properties_khr>,
    pub sharing: Option<Sharing>,
    /// It stays empty if the payload is shared.
    state: Mutex<State>,
}

pub struct Sharing {
    pub payload: Arc<SharedPayload>,
    /// Otherwise it was imported.
    pub is_exportable: bool,
}

object!(Semaphore, "a semaphore", CL_INVALID_SEMAPHORE_KHR, |this| &this.context);

/// Each list has the oldest first, and one of the first two is empty.
#[derive(Default)]
struct State {
    /// Those that have no wait yet.
    signals: VecDeque<Arc<Event>>,
    /// The stand-in and the claim of each wait that has no signal yet.
    early_waits: VecDeque<(Arc<Event>, Weak<Claim>)>,
    claims: Vec<Weak<Claim>>,
}

/// A wait holds this until it runs.
struct Claim {
    /// Its signal, or the stand-in.
    followed: Arc<Event>,
    /// The signal, once there is one.
    signal: OnceLock<Arc<Event>>,
}

impl Semaphore {
    pub fn new(
        context: Arc<Context>,
        device: Option<Arc<Device>>,
        properties: Vec<cl_properties>,
        sharing: Option<Sharing>,
    ) -> Arc<Self> {
        Arc::new(Self { handle: Handle::default(), context, device, properties, sharing, state: Mutex::default() })
    }

    fn shared(&self) -> Option<&Arc<SharedPayload>> {
        self.sharing.as_ref().map(|sharing| &sharing.payload)
    }

    /// Whether a signal has completed, and its wait has not.
    pub fn is_signalled(&self) -> bool {
        if let Some(payload) = self.shared() {
            return payload.is_signalled();
        }
        let state = self.state.lock();
        let claimed = state.claims.iter().filter_map(Weak::upgrade).filter_map(|claim| claim.signal.get().cloned());
        state.signals.iter().cloned().chain(claimed).any(|signal| signal.observed_status() == CL_COMPLETE)
    }

    /// Refuses a queue that may not use it.
    pub fn check_queue(&self, queue: &Queue) -> Result {
        queue.context.check_owns(self, &self.context)?;
        ensure!(
            self.device.as_ref().is_none_or(|own| Arc::ptr_eq(own, &queue.device)),
            CL_INVALID_COMMAND_QUEUE,
            "queue {:p} is not of the device in the CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR of semaphore {:p}",
            queue.raw(),
            self.raw()
        );
        Ok(())
    }

    /// Takes the next signal for a new wait.
    fn claim(&self) -> Arc<Claim> {
        let mut state = self.state.lock();
        let claim = match state.signals.pop_front() {
            Some(signal) => Arc::new(Claim { followed: signal.clone(), signal: signal.into() }),
            None => {
                let stand_in = Event::external(self.context.clone(), CL_COMMAND_SEMAPHORE_SIGNAL_KHR);
                let claim = Arc::new(Claim { followed: stand_in.clone(), signal: OnceLock::new() });
                state.early_waits.push_back((stand_in, Arc::downgrade(&claim)));
                claim
            }
        };
        if state.claims.len() == state.claims.capacity() {
            state.claims.retain(|claim| claim.strong_count() > 0);
            let live = state.claims.len();
            state.claims.reserve(live);
        }
        state.claims.push(Arc::downgrade(&claim));
        claim
    }

    /// Gives a new signal of `queue` to the oldest wait that has none, or else keeps it for the next.
    fn offer(&self, signal: &Arc<Event>, queue: &Arc<Queue>) {
        let mut state = self.state.lock();
        let Some((stand_in, claim)) = state.early_waits.pop_front() else {
            return state.signals.push_back(signal.clone());
        };
        drop(state);
        claim.upgrade().into_iter().for_each(|claim| _ = claim.signal.set(signal.clone()));
        stand_in.turn.iter().for_each(|turn| turn.follow(signal.turn.clone()));
        let (source, target) = (signal.clone(), stand_in.clone());
        let relay = Work::task(move |_| {
            target.cancel(source.status());
            Ok(())
        });
        stand_in.lead_waiters_to(queue.prepare(relay, Some(signal)));
        // A thread may be asleep on the stand-in, and so will not run the signal itself.
        queue.flush();
    }

    /// For a signal that is running.
    fn note_if_signalled_already(&self) {
        if self.state.lock().signals.iter().any(|signal| signal.status() == CL_COMPLETE) {
            let message = format!("semaphore {:p} is signalled twice with no wait between", self.raw());
            check::undefined_use(&self.context, "semaphore signalled twice".into(), message);
        }
    }
}

impl Drop for Semaphore {
    /// Nothing can signal it now.
    fn drop(&mut self) {
        for (stand_in, _) in std::mem::take(&mut self.state.get_mut().early_waits) {
            stand_in.give_up_on_signal("the semaphore was released before it was signalled");
        }
    }
}

impl Event {
    pub(super) fn is_stand_in(&self) -> bool {
        self.command_type == CL_COMMAND_SEMAPHORE_SIGNAL_KHR && self.queue().is_none()
    }

    /// Whether it stands in for a signal of a shared payload. It counts as the host's doing, as a user event does.
    pub(super) fn is_shared_stand_in(&self) -> bool {
        self.command_type == CL_COMMAND_SEMAPHORE_WAIT_KHR && self.queue().is_none()
    }

    /// Fails a stand-in, and so its wait.
    pub(super) fn give_up_on_signal(self: &Arc<Self>, reason: &str) {
        if !self.is_finished() {
            let error = error!(CL_INVALID_SEMAPHORE_KHR, "clEnqueueWaitSemaphoresKHR: the wait cannot end: {reason}");
            Report::of_command(error).post(self.context());
            self.cancel(CL_INVALID_SEMAPHORE_KHR);
        }
    }
}

impl Queue {
    /// Adds a command that signals some semaphores. `published` is as in a [`Command`].
    pub fn signal(
        self: &Arc<Self>,
        semaphores: &[Arc<Semaphore>],
        wait_list: &[Arc<Event>],
        published: bool,
    ) -> Result<Arc<Event>> {
        // A call that is refused must take no wait.
        self.check_usable()?;
        let shared = SharedPayload::next_signals(semaphores.iter().filter_map(|it| it.shared()))?;
        let mut work = Work::Nothing;
        if checks().has(Check::Api) || !shared.is_empty() {
            let checked: Vec<_> = semaphores.iter().filter(|_| checks().has(Check::Api)).map(Arc::downgrade).collect();
            work = Work::task(move |queue| {
                checked.iter().filter_map(Weak::upgrade).for_each(|it| it.note_if_signalled_already());
                for signal in shared {
                    // Whoever learns of it may tell the host, or a later wait.
                    Turn::running().into_iter().for_each(|turn| queue.context.timelines.observe(&turn));
                    signal.raise();
                }
                Ok(())
            });
        }
        let kind = CL_COMMAND_SEMAPHORE_SIGNAL_KHR;
        let signal = self.enqueue(Command { kind, work, wait_list, blocking: false, published })?;
        semaphores.iter().filter(|it| it.sharing.is_none()).for_each(|semaphore| semaphore.offer(&signal, self));
        Ok(signal)
    }

    /// Adds a command that waits for some semaphores.
    pub fn wait_for(
        self: &Arc<Self>,
        semaphores: &[Arc<Semaphore>],
        wait_list: &[Arc<Event>],
        published: bool,
    ) -> Result<Arc<Event>> {
        // A call that is refused must take no signal.
        self.check_usable()?;
        let shared = semaphores.iter().filter_map(|it| it.shared()).map(|payload| payload.next_wait(&self.context));
        let shared = shared.collect::<Result<Vec<_>>>()?;
        let claims: Vec<_> = semaphores.iter().filter(|it| it.sharing.is_none()).map(|it| it.claim()).collect();
        let signals = claims.iter().map(|claim| &claim.followed).chain(shared.iter().map(|wait| &wait.stand_in));
        signals.clone().filter(|signal| signal.queue().is_none()).for_each(end_with_context);
        let wait_list: Vec<_> = wait_list.iter().chain(signals).cloned().collect();
        let (kind, work) = (CL_COMMAND_SEMAPHORE_WAIT_KHR, Work::holding((claims, shared)));
        self.enqueue(Command { kind, work, wait_list: &wait_list, blocking: false, published })
    }
}
