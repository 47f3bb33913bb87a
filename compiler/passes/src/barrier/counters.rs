//! Splits each counter of a loop with barriers into where it starts and how far it has come. The one is often a
//! function of the ids, and the other the same in the whole group, so that neither loses its shape at a barrier.
//!
//! ```text
//! loop(i = id) { barrier; next i + n }   =>   loop(d = 0) { i = id + d; barrier; next d + n }
//! ```
//!
//! Wrapping addition is associative, and the steps do not change in the loop.

use davit_ir::*;

use crate::analysis::flow;
use crate::analysis::induction::Counter;
use crate::scalar::loop_form;
use crate::scalar::simplify::Replacements;

pub fn split(f: &mut Function) {
    let flow = loop_form::normalise(f);
    let (homes, mut replaced, mut sums) = (flow::homes(f, &flow.cfg), Replacements::default(), vec![]);
    for (id, data) in &flow.loops.all {
        if !data.blocks.iter().flat_map(|&block| &f[block].insts).any(|&value| matches!(f[value].op, Op::Barrier(_))) {
            continue;
        }
        let (preheader, latch) = (flow.loops.preheader(&flow.cfg, id), data.latches[0]);
        let back = f[latch].term.edges().iter().position(|edge| edge.block == data.header).expect("a latch goes back");
        let is_invariant = |value: Value| homes[value].expand().is_none_or(|home| !flow.loops.contains(id, home));
        for (index, counter) in f[data.header].params.clone().into_iter().enumerate() {
            let (ty, start) = (f.ty(counter), f[preheader].term.edges()[0].args[index]);
            let found = Counter::of(f, &f[latch].term.edges()[back], index, is_invariant);
            let Some(Counter { steps, .. }) = found.filter(|_| !f[start].op.is_floating()) else { continue };
            let (distance, zero) = (f.add_param(data.header, ty), f.constant(ty, 0));
            let further = |sum, step| f.push(latch, Op::Binary(Binary::Add), ty, &[sum, step], Span::NONE);
            let next = steps.into_iter().fold(distance, further);
            f[preheader].term.edges_mut()[0].args.push(zero);
            f[latch].term.edges_mut()[back].args.push(next);
            let sum = f.make(Op::Binary(Binary::Add), ty, &[start, distance], Span::NONE);
            replaced.insert(counter, sum);
            sums.push((data.header, sum));
        }
    }
    if !sums.is_empty() {
        sums.into_iter().for_each(|(header, sum)| f[header].insts.insert(0, sum));
        replaced.apply(f, &flow.cfg.order);
        crate::scalar::dead_code::run(f);
    }
}
