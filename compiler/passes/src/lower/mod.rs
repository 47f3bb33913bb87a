//! The passes that every kernel needs, on every path, to get from source-level IR to regions that can run.

pub mod aggregates;
pub mod barriers;
mod counters;
mod crossing;
pub mod driver;
pub mod guard;
pub mod inline;
mod origins;
pub mod private;
mod specialise;
