//! Loads a kernel's code and runs parts of a launch on the calling thread. It starts no thread and knows no handle.

mod args;
mod check;
mod fault;
mod float_state;
mod helpers;
mod launch;
mod memory;
mod shuffle;
mod tally;
mod thread;
mod variant;

pub use args::{Arg, Image, Region};
pub use check::{Finding, Subject, Touched, Unset};
pub use davit_compiler::abi::Policy;
pub use fault::{Fault, FaultKind};
pub use launch::{Bindings, Launch, Outcome, PRINTF_BYTES};
pub use memory::{Executable, OutOfMemory, ProgramData, Scratch};
pub use variant::{choose_local_size, typical_variant, variant};
