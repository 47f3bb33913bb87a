//! From a linked program's IR to what a back end reads, for one kernel. [`lower`] is the whole pipeline, and [`Pass`]
//! names its steps.

#![forbid(unsafe_code)]

// The layers, lowest first. Each uses only those before it, which `tests/layers.rs` checks.

mod pattern;

mod builder;

mod scratch;

mod pass;

mod costs;

mod compilation;

mod analysis;

mod scalar;

mod recursion;

mod inline;

mod guard;

mod sanitise;

mod barrier;

mod private;

mod steps;

mod vectorise;

mod pipeline;

pub use compilation::{Compilation, Machine};
pub use costs::CostTable;
pub use pass::{Pass, PassSet};
pub use pipeline::{Lowered, lower};
pub use vectorise::report::Report;
