//! Drops a guarded load whose value an earlier one still holds.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;
use rustc_hash::FxHashMap;

use super::simplify::rewrite_all;
use crate::analysis::alias::Aliasing;

/// How many writes a load looks back past.
const LOOK_BACK: usize = 16;

/// A point after which memory may differ: a write or, with no operation, a join of paths.
struct Change {
    op: Option<Op>,
    previous: usize,
}

pub fn run(f: &mut Function, aliasing: &Aliasing) {
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let mut changes = vec![];
    let (mut at_end, mut seen_by) = (SecondaryMap::<Block, usize>::new(), SecondaryMap::<Value, usize>::new());
    for &block in &cfg.order {
        let mut change = |op: Option<Op>, previous: usize| {
            changes.push(Change { op, previous });
            changes.len() - 1
        };
        let mut latest = if let [only] = cfg.preds[block][..] { at_end[only] } else { change(None, 0) };
        for &value in &f[block].insts {
            seen_by[value] = latest;
            if f[value].op.has_effect() {
                latest = change(Some(f[value].op), latest);
            }
        }
        at_end[block] = latest;
    }
    let is_harmless = |change: usize, origin: Origin| match changes[change].op {
        Some(Op::Guarded(Access { kind: AccessKind::Store, volatile: false, origin: other, .. })) => {
            !aliasing.may_overlap(origin, other)
        }
        _ => false,
    };
    let mut loaded = FxHashMap::<(Type, [Value; 2]), (Value, Block)>::default();
    rewrite_all(f, true, |b, value, args| {
        if let Op::Guarded(Access { kind: AccessKind::Load, volatile: false, origin, .. }) = b.f[value].op {
            let key = (b.ty(value), [args[0], args[1]]);
            let mut since = std::iter::successors(Some(seen_by[value]), |&it| {
                is_harmless(it, origin).then(|| changes[it].previous)
            })
            .take(LOOK_BACK);
            match loaded.get(&key) {
                Some(&(earlier, block))
                    if dominators.dominates(block, b.block)
                        && (aliasing.is_read_only(origin) || since.any(|it| it == seen_by[earlier])) =>
                {
                    return earlier;
                }
                _ => _ = loaded.insert(key, (value, b.block)),
            }
        }
        b.re_emit(value, args)
    });
}
