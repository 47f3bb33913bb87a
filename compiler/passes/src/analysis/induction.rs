//! The counters of loops: parameters of a header to which each trip only adds.

use davit_ir::*;
use smallvec::SmallVec;

use crate::pattern::{binary_of, number};

/// The most additions that are followed from one trip's value to the next.
const MOST_STEPS: usize = 4;

pub struct Counter {
    /// What the back edge passes.
    pub next: Value,
    /// What is added on the way.
    pub steps: SmallVec<[Value; 2]>,
}

impl Counter {
    /// The parameter at this index of the block to which `back` leads, if all that is added to it `is_step`.
    pub fn of(f: &Function, back: &Edge, index: usize, is_step: impl Fn(Value) -> bool) -> Option<Self> {
        let (param, next) = (f[back.block].params[index], back.args[index]);
        let (mut rest, mut steps) = (next, SmallVec::new());
        while steps.len() < MOST_STEPS {
            let (x, y) = binary_of(f, rest, Binary::Add)?;
            let (step, inner) = [(y, x), (x, y)].into_iter().find(|&(step, _)| step != param && is_step(step))?;
            steps.push(step);
            if inner == param {
                return Some(Self { next, steps });
            }
            rest = inner;
        }
        None
    }

    /// What it gains, if that takes one addition.
    pub fn step(&self) -> Option<Value> {
        let [step] = self.steps[..] else { return None };
        Some(step)
    }

    pub fn constant_step(&self, f: &Function) -> Option<i64> {
        number(f, self.step()?)
    }
}

/// The first edge from a block to another.
pub fn edge_between(f: &Function, from: Block, to: Block) -> Option<&Edge> {
    f[from].term.edges().iter().find(|edge| edge.block == to)
}
