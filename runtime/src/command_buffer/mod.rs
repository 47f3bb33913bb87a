//! Command buffers: commands that are checked once, and then enqueued as one any number of times.
//!
//! A command can wait only for those recorded before it. So with one queue, running them in that order meets every sync
//! point. With several, each queue's commands keep that order, and run beside those of the others.

mod dispatch;
mod remap;
mod update;

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

pub use dispatch::{Dispatch, Mutability, UPDATABLE_FIELDS};
pub use remap::Mapping;
pub use update::{MutableCommand, Update};

use crate::cl::*;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Object, object};
use crate::memory::Transfer;
use crate::schedule::{Part, Queue, Work};
use crate::{Result, ensure, error};

/// What a recorded command does.
#[derive(Clone)]
pub enum Step {
    Barrier,
    Transfer(Arc<Transfer>),
    Kernel(Dispatch),
}

impl From<Transfer> for Step {
    fn from(transfer: Transfer) -> Self {
        Self::Transfer(Arc::new(transfer))
    }
}

impl Step {
    /// Everything is bound anew for each run, so runs may overlap, and no update reaches one that is pending.
    fn work(&self, device: &Device) -> Result<Work> {
        match self {
            Self::Barrier => Ok(Work::Nothing),
            Self::Transfer(transfer) => {
                transfer.check_acquired()?;
                let transfer = transfer.clone();
                Ok(Work::task(move |queue| transfer.run(queue)))
            }
            Self::Kernel(dispatch) => dispatch.work(device),
        }
    }
}

#[derive(Clone)]
struct Recorded {
    step: Step,
    /// Its place among the buffer's queues.
    queue: usize,
    /// The places of the commands that it follows.
    after: SmallVec<[usize; 2]>,
    /// If the application has asked for one.
    handle: Option<Arc<MutableCommand>>,
}

#[derive(Default)]
struct State {
    /// Shared, so that a run is bound outside the lock.
    commands: Arc<Vec<Recorded>>,
    /// The place of each queue's last command.
    latest: Vec<Option<usize>>,
    latest_barrier: Option<usize>,
    is_finalised: bool,
}

impl State {
    /// Adds a command, and gives its place. A barrier holds back the later commands of every queue.
    fn push(&mut self, step: Step, queue: usize, mut after: SmallVec<[usize; 2]>) -> usize {
        let (own, is_barrier) = (self.commands.len(), matches!(step, Step::Barrier));
        if is_barrier && after.is_empty() {
            after.extend(self.latest.iter().flatten().copied());
        }
        after.extend(self.latest[queue].replace(own).into_iter().chain(self.latest_barrier));
        after.sort_unstable();
        after.dedup();
        if is_barrier {
            self.latest_barrier = Some(own);
        }
        Arc::make_mut(&mut self.commands).push(Recorded { step, queue, after, handle: None });
        own
    }
}

/// What a command buffer's properties ask for.
#[derive(Clone, Default)]
pub struct Properties {
    /// The list as it was given, if any.
    pub list: Vec<cl_command_buffer_properties_khr>,
    pub is_mutable: bool,
    /// No update will give any of its kernels more groups than it was recorded with.
    pub asserts_no_more_groups: bool,
}

pub struct CommandBuffer {
    handle: Handle,
    /// One or more, all of one context.
    pub queues: Vec<Arc<Queue>>,
    pub properties: Properties,
    state: Mutex<State>,
}

object!(CommandBuffer, "a command buffer", CL_INVALID_COMMAND_BUFFER_KHR, |this| this.context());

impl CommandBuffer {
    pub fn new(queues: Vec<Arc<Queue>>, properties: Properties) -> Arc<Self> {
        let state = Mutex::new(State { latest: vec![None; queues.len()], ..State::default() });
        Arc::new(Self { handle: Handle::default(), queues, properties, state })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.queues[0].context
    }

    /// Its commands so far, and whether it is finalised.
    fn snapshot(&self) -> (Arc<Vec<Recorded>>, bool) {
        let state = self.state.lock();
        (state.commands.clone(), state.is_finalised)
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        match self.snapshot() {
            (_, false) => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            (commands, _) if check_arguments_set(&commands).is_err() => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            _ => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        }
    }

    fn check_recording(&self, state: &State) -> Result {
        ensure!(!state.is_finalised, CL_INVALID_OPERATION, "command buffer {:p} has been finalised", self.raw());
        Ok(())
    }

    fn check_finalised(&self, is_finalised: bool) -> Result {
        ensure!(is_finalised, CL_INVALID_OPERATION, "command buffer {:p} has not been finalised", self.raw());
        Ok(())
    }

    /// Adds a command for the queue at that place, after those with these sync points, and gives its own. They count from 1.
    pub fn record(&self, step: Step, queue: usize, after: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        let mut state = self.state.lock();
        self.check_recording(&state)?;
        let full = |_| error!(CL_OUT_OF_RESOURCES, "the command buffer has no sync point left");
        let own = cl_sync_point_khr::try_from(state.commands.len() + 1).map_err(full)?;
        for point in after {
            ensure!(
                (1..own).contains(point),
                CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
                "{point} is not the sync point of a command in this buffer"
            );
        }
        state.push(step, queue, after.iter().map(|&point| point as usize - 1).collect());
        Ok(own)
    }

    pub fn finalise(&self) -> Result {
        let mut state = self.state.lock();
        self.check_recording(&state)?;
        state.is_finalised = true;
        Ok(())
    }

    /// Refuses queues that cannot stand in for its own.
    pub fn check_substitutes(&self, queues: &[Arc<Queue>]) -> Result {
        self.check_queue_count(queues)?;
        for (queue, own) in queues.iter().zip(&self.queues) {
            self.context().check_owns(&**queue, &queue.context)?;
            ensure!(
                Arc::ptr_eq(&queue.device, &own.device),
                CL_INVALID_DEVICE,
                "queue {:p} has another device than the one that the commands were recorded for",
                queue.raw()
            );
        }
        Ok(())
    }

    fn check_queue_count(&self, queues: &[Arc<Queue>]) -> Result {
        let (given, own) = (queues.len(), self.queues.len());
        ensure!(given == own, CL_INVALID_VALUE, "num_queues is {given}, but the command buffer was made with {own}");
        Ok(())
    }

    /// One run of all its commands, on its own queues or their substitutes.
    pub fn work(&self, queues: &[Arc<Queue>]) -> Result<Work> {
        let (commands, is_finalised) = self.snapshot();
        self.check_finalised(is_finalised)?;
        check_arguments_set(&commands)?;
        let work = |command: &Recorded| command.step.work(&queues[command.queue].device);
        if queues.len() == 1 {
            return commands.iter().map(work).collect::<Result<_>>().map(Work::Sequence);
        }
        let part = |command: &Recorded| {
            Ok(Part { queue: queues[command.queue].clone(), work: work(command)?, after: command.after.clone() })
        };
        commands.iter().map(part).collect::<Result<_>>().map(Work::Graph)
    }
}

fn check_arguments_set(commands: &[Recorded]) -> Result {
    commands.iter().try_for_each(|command| match &command.step {
        Step::Kernel(dispatch) => dispatch.check_arguments_set(),
        _ => Ok(()),
    })
}
