//! The OpenCL C built-in library: a table of signatures, bodies in OpenCL C, and a few native helpers.
//!
//! No header is ever parsed. A front end asks for the [`overloads`] of a name when it meets a call, picks one, and
//! lowers just that one's body. The functions themselves are in `lib/`, whose README gives their notation.

mod capabilities;
mod constants;
pub mod enqueue;
mod index;
pub mod native;
pub mod needs;
mod numbers;
pub mod pipe;
mod printf;
mod signature;
mod template;
#[cfg(test)]
mod tests;

pub use capabilities::{Capability, EXTENSIONS, FEATURES};
pub use constants::{constant, type_named};
pub use index::{names, overloads};
pub use signature::*;
