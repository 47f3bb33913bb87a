//! What passes need to know of a function. Nothing here changes one.

pub mod address;
pub mod dependence;
pub mod flow;
pub mod loops;
pub mod nesting;
pub mod place;
pub mod ranges;
pub mod restart;
pub mod retry;
pub mod shapes;
pub mod tallies;
pub mod waiting;
