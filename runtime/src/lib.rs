//! The OpenCL objects as safe Rust, and the scheduler that runs their commands. This crate knows no C calling
//! convention: the `icd` crate turns C arguments into the values that it takes.

#![allow(non_upper_case_globals, reason = "the specification's names")]

pub mod check;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod device_queue;
pub mod error;
pub mod handle;
pub mod host;
pub mod like;
pub mod memory;
pub mod profile;
pub mod program;
pub mod report;
pub mod schedule;
pub mod settings;
pub mod sharing;

pub use error::{Error, Result};
pub use opencl_sys as cl;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
