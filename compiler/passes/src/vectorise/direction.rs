//! Chooses the dimension that lanes run along. A kernel may well take its row from dimension 0 and its column from 1.

use davit_abi::Nest;
use davit_ir::*;

use crate::analysis::address::Pattern;
use crate::analysis::nesting::Nesting;
use crate::analysis::shapes::Shapes;
use crate::optimise::loop_form;

const LANES: u8 = 8;
/// What a gather is taken to cost, beside a whole vector.
const APART: f32 = 8.0;

/// Exchanges the first two axes in every function, if accesses then lie much closer. Returns whether it did.
pub fn choose(module: &mut Module, nest: &Nest) -> bool {
    let kernel = module.functions.values().next().expect("the kernel comes first");
    if nest.linear || nest.at_least[1] < LANES.into() {
        return false;
    }
    let mut f = kernel.clone();
    loop_form::unite_returns(&mut f);
    let flow = loop_form::close(&mut f);
    let nesting = Nesting::new(&flow);
    let cost = |f: &Function| {
        let (shapes, mut sums) = (Shapes::in_lanes(f, &flow, &nesting, LANES), [0.0; 2]);
        for &block in &flow.cfg.order {
            let weight = 16f32.powi(flow.loops.depth(block).min(6) as i32);
            let is_shared = |value: &&Value| matches!(f[**value].op, Op::Guarded(access) if !matches!(access.origin, Origin::Slot(_)));
            for &value in f[block].insts.iter().filter(is_shared) {
                sums[usize::from(matches!(Pattern::of(f, &shapes, value, LANES), Pattern::Scattered(_)))] += weight;
            }
        }
        (sums[0] + APART * sums[1], sums[1] > 0.0)
    };
    let (given, true) = cost(&f) else { return false };
    exchange(&mut f);
    let is_better = cost(&f).0 < 0.6 * given;
    module.functions.values_mut().filter(|_| is_better).for_each(exchange);
    is_better
}

fn exchange(f: &mut Function) {
    for inst in f.values.values_mut() {
        if let Op::Item(axis @ 0..2) = &mut inst.op {
            *axis ^= 1;
        }
    }
}
