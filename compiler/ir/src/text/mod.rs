//! The text form: `Display` for functions and modules, and [`parse`] to read it back.
//!
//! ```text
//! file "a.cl"
//! object0 "table" constant 8 align 4 init 0100000002
//! kernel "twice" fn0 (global "p")
//! fn0 "twice" -> void {
//!   slot0 "window" 64 align 4
//!   var0 i32
//! b0(v0: ptr):
//!   v1: f32x2 = load v0 @0:3:12
//!   v2: f32x2 = fmul v1, 2.0:f32x2
//!   store v0, v2
//!   branch 1:bool, b1([1 2]:i32x2), b1(0:i32x2)
//! b1(v3: i32x2) cold:
//!   return
//! }
//! ```
//!
//! A span is `@file:line:column`, and `;` starts a comment. Of a kernel, the text keeps what the passes read.

mod names;
mod parse;
mod print;

pub use parse::parse;
