//! All that differs between Linux, Windows and macOS. No other crate asks which system it is on.
//!
//! Each module is one topic, and offers the same on every system. The Linux side uses nothing that glibc 2.17 lacks.

pub mod clock;
pub mod code;
pub mod commons;
pub mod debugger;
pub mod files;
pub mod floats;
pub mod library;
pub mod loader;
pub mod machine;
pub mod pages;
pub mod process;
pub mod stack;
pub mod threads;
pub mod topology;

/// There was not enough memory.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

#[cfg(windows)]
mod win32;
