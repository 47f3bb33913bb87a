//! Runs a command that has parts for several queues.
//!
//! Each part becomes an event of our own, in no queue's order. The command's thread then waits for them as any waiter
//! does: it runs what it can, and the dispatcher starts the others beside it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::event::Events;
use super::{Event, Queue, Work};
use crate::check::Turn;
use crate::cl::*;
use crate::host::process;

pub struct Part {
    pub queue: Arc<Queue>,
    pub work: Work,
    /// The places of the earlier parts that it follows. It does not run if one of them fails.
    pub after: SmallVec<[usize; 2]>,
}

/// Gives the status of the first part that failed. `turn` is the whole command's, and must not be settled yet.
pub(super) fn run(parts: Vec<Part>, turn: Option<&Turn>) -> cl_int {
    let mut events: Vec<Arc<Event>> = Vec::with_capacity(parts.len());
    for Part { queue, work, after } in parts {
        let event = Event::part(queue, work, turn.map(Turn::twin));
        for earlier in after.into_iter().map(|place| &events[place]) {
            event.turn.iter().for_each(|turn| turn.follow(earlier.turn.clone()));
            event.follow(earlier, true);
        }
        events.push(event);
    }
    turn.into_iter().for_each(|turn| turn.follow(events.iter().filter_map(|event| event.turn.clone())));

    // The first is this thread's.
    let ready: Events = events.iter().filter(|event| event.unblock(false)).skip(1).cloned().collect();
    process().dispatcher.start(ready);
    events.iter().for_each(Event::wait_within_command);
    events.iter().map(|event| event.status()).find(|&status| status < 0).unwrap_or(CL_COMPLETE)
}
