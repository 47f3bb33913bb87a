//! Loads a kernel's code and runs parts of a launch on the calling thread. It starts no thread and knows no handle.

mod allocations;
mod args;
mod check;
mod fault;
mod helpers;
mod launch;
mod memory;
mod privatised;
mod shuffle;
mod thread;
mod turns;
mod variant;

pub use allocations::{Allocation, Allocations};
pub use args::{Arg, Image, Region};
pub use check::{Bitmap, Finding, Footprint, Subject, Touched, Unset};
pub use davit_abi::Policy;
pub use davit_system::OutOfMemory;
pub use fault::{Fault, FaultKind};
pub use launch::{Bindings, DeviceSide, Launch, PRINTF_BYTES};
pub use memory::{Executable, ProgramData, Scratch};
pub use variant::{choose_local_size, typical_variant, variant};
