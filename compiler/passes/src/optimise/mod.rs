//! The passes that keep a function's meaning and level, and the orders in which they run.

pub mod accumulate;
pub mod dead_code;
mod dispatch;
pub mod float_atomics;
pub mod hoist;
pub mod loop_form;
pub mod promote;
pub mod prove;
pub mod reducible;
pub mod requirements;
pub mod reuse_loads;
pub mod rotate;
pub mod simplify;
pub mod ssa;
pub mod tidy;
pub mod unroll;

use davit_ir::{Function, Level};

use crate::analysis::dependence::Dependence;
use crate::{Job, check};

/// The instructions that unrolling may add to one function.
const UNROLL_BUDGET: usize = 40_000;
/// How deep a nest of loops can be unrolled.
const UNROLL_ROUNDS: usize = 4;

/// Folds, merges and removes what is plain to see.
pub fn clean(f: &mut Function, level: Level) {
    for _ in 0..2 {
        simplify::run(f, true);
        dead_code::run(f);
        if !tidy::run(f, true) {
            break;
        }
    }
    check(f, level, "clean");
}

/// Unrolls loops and turns private memory into values, each of which makes room for the other.
pub fn source(f: &mut Function, job: &Job) {
    let mut budget = UNROLL_BUDGET;
    promote::run(f, job.program);
    clean(f, Level::Source);
    for _ in 0..UNROLL_ROUNDS {
        let unrolled = unroll::run(f, &mut budget);
        check(f, Level::Source, "unroll");
        if !(promote::run(f, job.program) | unrolled) {
            break;
        }
        clean(f, Level::Source);
    }
    rotate::run(f);
    check(f, Level::Source, "rotate");
}

/// Spares loads, and uses what is known of ranges.
pub fn guarded(f: &mut Function, job: &Job, dependence: &Dependence) {
    clean(f, Level::Guarded);
    reuse_loads::run(f, dependence);
    hoist::run(f, Some(dependence));
    accumulate::run(f, dependence);
    float_atomics::run(f);
    check(f, Level::Guarded, "the passes on loops");
    prove::run(f, &job.nest, false);
    clean(f, Level::Guarded);
}
