//! When commands run, and on which threads.
//!
//! Commands form a graph of [`Event`]s. A thread that waits for one runs it, and whatever it depends on, itself.
//! Commands that nobody waits for are started by the [`Dispatcher`]. Whichever thread runs a long command shares
//! it with the device's [`Helpers`], or with the [`Gang`] if its groups may wait for each other.

mod contest;
mod deadline;
mod desk;
mod dispatcher;
mod event;
mod failures;
mod gang;
mod graph;
mod helpers;
mod hints;
mod loan;
mod queue;
mod semaphore;
mod share;
mod shared_payload;
mod spread;
mod wait;
mod work;

pub(crate) use deadline::Deadlines;
pub(crate) use desk::Desk;
pub(crate) use dispatcher::Dispatcher;
pub use event::Event;
pub(crate) use event::{inside_command, is_inside_command};
pub(crate) use gang::{Gang, Pace};
pub use graph::Part;
pub(crate) use helpers::Helpers;
pub use hints::{Hints, Level};
pub(crate) use loan::{Body, Pieces};
pub(crate) use queue::Unfinished;
pub use queue::{Command, Queue};
pub use semaphore::{Semaphore, Sharing};
pub(crate) use share::{Cost, Forecast};
pub use shared_payload::SharedPayload;
pub use wait::wait_for_all;
pub use work::Work;
