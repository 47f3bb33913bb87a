//! Drops a guarded load whose value an earlier one still holds, since nothing that it depends on lies between them.
//!
//! ```text
//! a = load p, i        a = load p, i
//! store q, i, x   =>   store q, i, x
//! b = load p, i        use a, a
//! use a, b
//! ```
//!
//! `Dependence` says what may lie between. The earlier load dominates the later, so a stray one is still reported.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;
use rustc_hash::FxHashMap;

use super::simplify::rewrite_all;
use crate::analysis::dependence::{Dependence, Effect, Footprint};

/// How many writes a load looks back past.
const LOOK_BACK: usize = 16;

/// A point after which memory may differ: an effect or, with no footprint, a join of paths.
struct Change {
    footprint: Option<Footprint>,
    previous: usize,
}

pub fn run(f: &mut Function, dependence: &Dependence) {
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let mut changes = vec![];
    let (mut at_end, mut seen_by) = (SecondaryMap::<Block, usize>::new(), SecondaryMap::<Value, usize>::new());
    for &block in &cfg.order {
        let mut change = |footprint: Option<Footprint>, previous: usize| {
            changes.push(Change { footprint, previous });
            changes.len() - 1
        };
        let mut latest = if let [only] = cfg.preds[block][..] { at_end[only] } else { change(None, 0) };
        for &value in &f[block].insts {
            seen_by[value] = latest;
            if !matches!(Effect::of(f[value].op), Effect::None | Effect::Reads(_)) {
                latest = change(Some(dependence.footprint(f, value)), latest);
            }
        }
        at_end[block] = latest;
    }
    let is_unchanged = |load: &Footprint, earlier: usize, mut since: usize| {
        for _ in 0..LOOK_BACK {
            match &changes[since] {
                _ if since == earlier => return true,
                Change { footprint: Some(it), previous } if !dependence.conflict(load, it) => since = *previous,
                _ => break,
            }
        }
        false
    };
    let mut loaded = FxHashMap::<(Type, [Value; 2]), (Value, Block)>::default();
    rewrite_all(f, true, |b, value, args| {
        if let Op::Guarded(Access { kind: AccessKind::Load, volatile: false, origin, .. }) = b.f[value].op {
            let GuardedAccess { ty, base, offset, .. } = b.f.access_with(value, args);
            let key = (ty, [base, offset]);
            match loaded.get(&key) {
                Some(&(earlier, block))
                    if dominators.dominates(block, b.block)
                        && (dependence.is_read_only(origin)
                            || is_unchanged(&dependence.footprint(b.f, earlier), seen_by[earlier], seen_by[value])) =>
                {
                    return earlier;
                }
                _ => _ = loaded.insert(key, (value, b.block)),
            }
        }
        b.re_emit(value, args)
    });
}
