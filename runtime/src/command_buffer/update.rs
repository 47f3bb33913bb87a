//! Changes to the launches of a finalised command buffer. They are made in drafts, which replace the recorded launches
//! only when all have passed their checks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;
use std::sync::{Arc, Weak};

use super::{CommandBuffer, Dispatch, Recorded, Step};
use crate::cl::*;
use crate::context::Context;
use crate::handle::{Handle, Object, Raw, object};
use crate::schedule::Queue;
use crate::{Result, ensure, error};

/// The handle of a recorded launch. Its buffer owns it, and the application has no reference to count.
pub struct MutableCommand {
    handle: Handle,
    context: Arc<Context>,
    buffer: Weak<CommandBuffer>,
    /// Among the buffer's commands.
    place: usize,
}

object!(MutableCommand, "a mutable command", CL_INVALID_MUTABLE_COMMAND_KHR, |this| &this.context);

impl MutableCommand {
    /// Its buffer, its queue, and the launch as it is now.
    pub fn describe(&self) -> Result<(Arc<CommandBuffer>, Arc<Queue>, Dispatch)> {
        let refusal = || error!(CL_INVALID_MUTABLE_COMMAND_KHR, "the buffer of command {:p} is released", self.raw());
        let buffer = self.buffer.upgrade().ok_or_else(refusal)?;
        let command = &buffer.snapshot().0[self.place];
        let queue = buffer.queues[command.queue].clone();
        Ok((buffer, queue, command.dispatch().clone()))
    }
}

impl Recorded {
    fn dispatch(&self) -> &Dispatch {
        let Step::Kernel(dispatch) = &self.step else { unreachable!("only a launch has a handle") };
        dispatch
    }
}

/// An update that is being put together.
pub struct Update<'a> {
    buffer: &'a CommandBuffer,
    commands: &'a [Recorded],
    drafts: &'a mut BTreeMap<usize, Dispatch>,
}

impl Update<'_> {
    /// The draft of the command with this handle, with the update's changes so far.
    pub fn draft(&mut self, command: Raw) -> Result<&mut Dispatch> {
        let place = self.buffer.place_of(command)?;
        Ok(match self.drafts.entry(place) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.commands[place].dispatch().draft()?),
        })
    }
}

impl CommandBuffer {
    /// The handle of the launch with this sync point.
    pub fn handle_of(self: &Arc<Self>, point: cl_sync_point_khr) -> Result<Raw> {
        self.handle_at(point as usize - 1)
    }

    pub(super) fn handle_at(self: &Arc<Self>, place: usize) -> Result<Raw> {
        let mut state = self.state.lock();
        let slot = &mut Arc::make_mut(&mut state.commands)[place].handle;
        if let Some(command) = slot {
            return Ok(command.raw());
        }
        let (context, buffer) = (self.context().clone(), Arc::downgrade(self));
        let command = slot.insert(Arc::new(MutableCommand { handle: Handle::default(), context, buffer, place }));
        let raw = command.clone().publish();
        command.release().map(|()| raw)
    }

    /// Where the command with this handle is, if it is one of this buffer's.
    pub(super) fn place_of(&self, raw: Raw) -> Result<usize> {
        let command = MutableCommand::from_raw(raw)?;
        ensure!(
            std::ptr::eq(command.buffer.as_ptr(), self),
            CL_INVALID_MUTABLE_COMMAND_KHR,
            "command {raw:p} was not recorded in command buffer {:p}",
            self.raw()
        );
        Ok(command.place)
    }

    /// Makes all the changes that `edit` drafts, or none.
    pub fn update(&self, edit: impl FnOnce(&mut Update) -> Result) -> Result {
        // These are dropped after the lock, since they may be the last to hold a memory object with a destructor.
        let (mut drafts, mut replaced) = (BTreeMap::new(), Vec::new());
        let mut state = self.state.lock();
        self.check_finalised(state.is_finalised)?;
        ensure!(
            self.properties.is_mutable,
            CL_INVALID_OPERATION,
            "command buffer {:p} was not made with CL_COMMAND_BUFFER_MUTABLE_KHR",
            self.raw()
        );
        edit(&mut Update { buffer: self, commands: &state.commands, drafts: &mut drafts })?;
        for (&place, draft) in &mut drafts {
            let command = &state.commands[place];
            draft.complete(command.dispatch(), &self.queues[command.queue].device)?;
        }
        let commands = Arc::make_mut(&mut state.commands);
        for (&place, draft) in &drafts {
            replaced.push(mem::replace(&mut commands[place].step, Step::Kernel(draft.clone())));
        }
        drop(state);
        drafts.values().for_each(Dispatch::note_false_assertion);
        Ok(())
    }
}
