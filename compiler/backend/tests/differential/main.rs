//! Runs generated IR on every target that this CPU can, and compares memory and result with an interpreter's.

mod build;
mod interpret;
#[cfg(target_arch = "x86_64")]
mod listings;
mod machine;
mod operations;
mod programs;
