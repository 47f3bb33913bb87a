//! When commands run, and on which threads.
//!
//! Commands form a graph of [`Event`]s. A thread that waits for one runs it, and whatever it depends on, itself.
//! Commands that nobody waits for are started by the [`Dispatcher`]. Whichever thread runs a long command shares
//! it with the [`WorkShare`], or with the [`Gang`] if its groups may wait for each other.

mod deadline;
mod dispatcher;
mod event;
mod failures;
mod gang;
mod queue;
mod wait;
mod work_share;

pub(crate) use deadline::Deadlines;
pub(crate) use dispatcher::Dispatcher;
pub use event::{Event, Work};
pub(crate) use event::{inside_command, is_inside_command};
pub(crate) use gang::{Gang, Pace};
pub(crate) use queue::Unfinished;
pub use queue::{Command, Queue};
pub use wait::wait_for_all;
pub(crate) use work_share::{Cost, WorkShare};
