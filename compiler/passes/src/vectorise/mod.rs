//! Turns what one work-item does in a region into loops that run a box of them, many at a time.

pub mod box_loops;
mod coalesce;
pub mod compares;
mod cost;
pub mod direction;
pub mod driver;
pub mod finish;
mod line_up;
pub mod linearise;
pub mod loop_guards;
mod loop_vectorise;
pub mod pauses;
pub mod plan;
pub mod prefetch;
mod regroup;
pub mod report;
pub mod requirements;
pub mod scalarise;
pub mod sites;
pub mod speculate;
pub mod trim;
pub mod trips;
pub mod version;
mod walks;
pub mod widen;
