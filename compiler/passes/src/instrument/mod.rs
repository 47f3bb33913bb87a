//! Compiles the checks of `DAVIT_CHECK` into a kernel.
//!
//! `marks` notes, before inlining, what only the source's structure can tell. Then the kernel is guarded with no
//! optimising, so that each access of the source is still there, with its bounds. `probes` has each call a hook of the
//! executor first, and `shadows` follows uninitialised bits through the arithmetic between them.

mod marks;
mod probes;
mod shadows;

use davit_abi::Probes;
use davit_ir::*;

use crate::lower::{aggregates, guard, inline};
use crate::{Job, check};

/// The kernel and the functions that it calls, at [`Level::Guarded`].
pub fn run(job: &Job) -> Result<(Module, Probes), String> {
    let (program, places) = marks::run(job);
    let mut module = inline::run(&Job { program: &program, ..*job })?;
    for f in module.functions.values_mut() {
        if job.variant.policy.zero_private {
            aggregates::zero_slots(f);
        }
        aggregates::run(f, job.optimise);
    }
    guard::run(&mut module, job);
    let arguments = job.kernel.args.iter().map(|arg| arg.name.clone()).collect();
    let mut probes = Probes { all: Vec::new(), has_sub_group_barrier: places.has_sub_group_barrier, arguments };
    for (id, f) in module.functions.iter_mut() {
        probes::run(f, id.as_u32() == 0, job, &places, &mut probes.all);
        f.values.values_mut().for_each(|inst| inst.span = places.of(inst.span).0);
        check(f, Level::Guarded, "instrument");
    }
    Ok((module, probes))
}
