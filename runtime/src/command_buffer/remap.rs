//! Copies a command buffer for other queues, which may have other devices.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{CommandBuffer, Recorded, Step};
use crate::Result;
use crate::cl::CL_INVALID_VALUE;
use crate::handle::Raw;
use crate::schedule::Queue;

/// Which of the new queues a command goes to.
#[derive(Clone, Copy, PartialEq)]
pub enum Mapping {
    /// The one at the place of its old queue.
    ByPlace,
    /// The old queues are dealt out to the new ones, largest device first. A kernel that does not suit the device that
    /// it is dealt goes to the next that it does.
    Automatic,
}

impl CommandBuffer {
    /// Gives the copy, and its handles for the commands that have `handles` here.
    pub fn remap(&self, queues: Vec<Arc<Queue>>, mapping: Mapping, handles: &[Raw]) -> Result<(Arc<Self>, Vec<Raw>)> {
        queues.iter().try_for_each(|queue| self.context().check_owns(&**queue, &queue.context))?;
        let mut ranking: Vec<usize> = (0..queues.len()).collect();
        match mapping {
            Mapping::ByPlace => self.check_queue_count(&queues)?,
            Mapping::Automatic => ranking.sort_by_key(|&place| Reverse(queues[place].device.compute_units)),
        }
        let places = handles.iter().map(|&raw| self.place_of(raw).map_err(|error| error.with_code(CL_INVALID_VALUE)));
        let places = places.collect::<Result<Vec<_>>>()?;

        let (copy, (commands, is_finalised)) = (Self::new(queues, self.properties.clone()), self.snapshot());
        for command in commands.iter() {
            let choices = if mapping == Mapping::Automatic { ranking.len() } else { 1 };
            let choices = ranking.iter().copied().cycle().skip(command.queue).take(choices);
            let queue = copy.first_that_suits(command, choices)?;
            copy.state.lock().push(command.step.clone(), queue, command.after.clone());
        }
        copy.state.lock().is_finalised = is_finalised;
        let handles = places.into_iter().map(|place| copy.handle_at(place)).collect::<Result<_>>()?;
        Ok((copy, handles))
    }

    /// The first of some queues that can run a command, or else why the first cannot.
    fn first_that_suits(&self, command: &Recorded, choices: impl Iterator<Item = usize>) -> Result<usize> {
        let mut outcomes = choices.map(|queue| match &command.step {
            Step::Kernel(dispatch) => dispatch.prepare(&self.queues[queue].device).map(|()| queue),
            Step::Barrier | Step::Transfer(_) => Ok(queue),
        });
        let first = outcomes.next().expect("a command buffer has a queue");
        first.or_else(|refusal| outcomes.find_map(Result::ok).ok_or(refusal))
    }
}
