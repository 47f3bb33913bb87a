//! Makes one comparison of vectors from many of their lanes, as in `a.s0 == b.s0 || a.s1 == b.s1 || ..`.
//!
//! ```text
//! c0 = eq a.0, b.0        bits = mask_bits (eq a, b)
//! c1 = eq a.1, b.1   =>   c0 = ne (and bits, 1), 0
//! ..                      c1 = ne (and bits, 2), 0
//! ```
//!
//! A comparison of vectors is defined lane by lane, and has no effect on the lanes that were not asked for.

use davit_ir::*;
use rustc_hash::FxHashMap;

use crate::analysis::flow;
use crate::scalar::simplify::rewrite_all;

/// Fewer lanes than this are as quickly taken out one by one.
const LEAST_LANES: usize = 6;

/// A condition, and its operands: vectors, or a vector and a scalar for every lane.
type Comparison = (Cond, Value, Value);

pub fn run(f: &mut Function) {
    let mut lanes = FxHashMap::<Comparison, usize>::default();
    for value in flow::insts(f) {
        lane_of(f, f[value].op, &f[value].args).into_iter().for_each(|(it, _)| *lanes.entry(it).or_default() += 1);
    }
    lanes.retain(|_, count| *count >= LEAST_LANES);
    if lanes.is_empty() {
        return;
    }
    rewrite_all(f, true, |b, value, args| {
        let found = lane_of(b.f, b.f[value].op, args).filter(|(it, _)| lanes.contains_key(it));
        let Some(((cond, x, y), lane)) = found else { return b.re_emit(value, args) };
        let width = b.ty(x).lanes.max(b.ty(y).lanes);
        let [x, y] = [x, y].map(|it| if b.ty(it).lanes == 1 { b.splat(it, width) } else { it });
        let mask = b.cmp(cond, x, y);
        let bits = b.emit(Op::MaskBits, Type::I64, &[mask]);
        let bit = b.with(Binary::And, bits, 1 << lane);
        b.cmp_with(Cond::Ne, bit, 0)
    });
}

/// The comparison of which an instruction is one lane, and which lane.
fn lane_of(f: &Function, op: Op, args: &[Value]) -> Option<(Comparison, u8)> {
    let (Op::Cmp(cond), &[x, y]) = (op, args) else { return None };
    let source = |value: Value| match f[value].op {
        Op::Extract(lane @ ..64) if f.ty(f[value].args[0]).lanes <= 64 => (f[value].args[0], Some(lane)),
        _ => (value, None),
    };
    match (source(x), source(y)) {
        ((x, Some(i)), (y, Some(j))) => (i == j && f.ty(x) == f.ty(y)).then_some(((cond, x, y), i)),
        ((x, i), (y, j)) => Some(((cond, x, y), i.or(j)?)),
    }
}
