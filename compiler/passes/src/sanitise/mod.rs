//! Compiles the checks of `DAVIT_CHECK` into a kernel.
//!
//! ```text
//! guarded.store base, offset, limit, x   =>   native.hook base, offset, limit, x and its shadow
//!                                             guarded.store base, offset, limit, x
//! ```
//!
//! `marks` notes, before inlining, what only the source's structure can tell. Then the kernel is guarded with no
//! optimising, so that each access of the source is still there, with its bounds. `probes` has each call a hook of the
//! executor first, and `shadows` follows uninitialised bits through the arithmetic between them.
//!
//! Hooks only watch, so the kernel's results stay the same.

mod marks;
mod mirrors;
mod probes;
mod shadows;
mod synchrony;

use davit_abi::Probes;
use davit_ir::*;

use self::marks::Places;
use crate::compilation::{Compilation, kernel_id};

/// A copy of the program whose spans are indices of `places`.
pub struct Marked {
    pub program: Module,
    places: Places,
}

pub fn mark(job: &Compilation) -> Marked {
    let (program, places) = marks::run(job);
    Marked { program, places }
}

/// `module` has been made of the marked program, and guarded.
pub fn run(module: &mut Module, job: &Compilation, Marked { places, .. }: &Marked) -> Probes {
    let arguments = job.kernel.args.iter().map(|arg| arg.name.clone()).collect();
    let local_variables =
        job.summary.local_objects.iter().map(|&(id, at)| (at, job.program.objects[id].bytes)).collect();
    let mut probes = Probes { all: Vec::new(), local_variables, arguments };
    for (id, f) in module.functions.iter_mut() {
        probes::run(f, id == kernel_id(), job, places, &mut probes.all);
        f.values.values_mut().for_each(|inst| inst.span = places.of(inst.span).0);
    }
    probes
}
