//! What passes need to know of a function. Nothing here changes one.

pub mod address;
pub mod alias;
pub mod flow;
pub mod loops;
pub mod nesting;
pub mod ranges;
pub mod restart;
pub mod shapes;
pub mod tallies;
pub mod waiting;
