//! `libdavit.so`: turns raw C arguments into checked Rust values, and errors into codes. It holds no state.
//!
//! An entry point is a safe function under `#[entry]`, whose parameters are those of the specification, with
//! pointers wrapped in the types of [`args`]. Each is exported, so that a program needs no loader.

#![allow(non_upper_case_globals, reason = "the specification's names")]

mod absent;
mod apple;
mod args;
mod boundary;
mod buffer;
mod command_buffer;
mod context;
mod device;
mod device_address;
mod device_queue;
mod direct3d;
mod dispatch;
mod egl;
mod event;
mod gl;
mod image;
mod image_requirements;
mod kernel;
mod launch;
mod like;
mod memory;
mod pipe;
mod platform;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod svm;
mod usm;
mod variable;

/// What nearly every module uses.
mod prelude {
    pub use std::ffi::{c_char, c_void};
    pub use std::ptr::null_mut;
    pub use std::sync::Arc;

    pub use davit_entry::entry;
    pub use davit_runtime::context::Context;
    pub use davit_runtime::handle::{Object, Raw};
    pub use davit_runtime::schedule::{Queue, Work};
    pub use davit_runtime::{Result, ensure, error, fail};
    pub use opencl_sys::*;

    pub use crate::args::*;
    pub use crate::queue::Order;
}
