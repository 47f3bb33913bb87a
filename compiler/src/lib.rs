//! Source text or SPIR-V in, a code blob out. This crate knows no OpenCL handle and starts no kernel.
//!
//! [`compile`] and [`link`] check the whole source and give a [`Program`], which answers every query. Machine code
//! is made per kernel and [`Variant`] on first need. All of these recurse as deeply as the source nests, so callers
//! give them [`STACK_BYTES`] of stack, and catch their panics.

#![forbid(unsafe_code)]

mod binary;
mod generate;
mod linker;
mod options;
mod program;

pub use davit_backend::{Backend, Code, Isa, Target, disassemble};
pub use davit_clc::{Gpu, Located, Source, SourcePlace};
pub use davit_ir::{
    ArgKind, DEFAULT_SUB_GROUP_SIZE, ImageAccess, ImageKind, Kernel, KernelArg, Object, SUB_GROUP_SIZES, Space, Span,
};
pub use davit_spirv::{Il, Specialisation, support as spirv};
pub use generate::*;
pub use options::{Options, Stage};
pub use program::*;

pub const STACK_BYTES: usize = 256 << 20;
