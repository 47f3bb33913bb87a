//! Davit's intermediate representation: typed SSA in arenas, with no undefined values and no poison.
//!
//! One set of data structures serves four [`Level`]s, which differ in the operations that they allow. Front ends
//! write the first, the passes lead to the last, and back ends read only that.

#![forbid(unsafe_code)]

pub mod cfg;
mod child;
pub mod eval;
mod function;
mod module;
pub mod notes;
mod op;
mod operands;
mod text;
mod types;
mod verify;

pub use child::{Child, EnqueuedBlock};
pub use function::{Args, Value, Var};
pub use function::{Block, BlockData, Edge, Function, Inlining, Inst, Linkage, Slot, SlotData, Terminator, Unroll};
pub use module::*;
pub use op::*;
pub use operands::{Data, GuardedAccess, GuardedCall, PlainAccess};
pub use text::parse;
pub use types::{Scalar, Type};
pub use verify::{verify, verify_function};
