//! Finds the buffers that a kernel only counts into. Each thread can then count by itself, and add up afterwards.
//!
//! ```text
//! guarded.atomic_add counts, i, 1   =>   store counts, i, (load counts, i) + 1   in the thread's copy
//! ```
//!
//! The operation is commutative, nothing uses its results or reads the buffer, and no other access could tell a work-
//! item that a count has been made. So only the totals show.

use davit_abi::{MOST_PRIVATISED, PrivatisedAtomic};
use davit_ir::*;

use super::flow;
use crate::compilation::Compilation;

/// `module` is guarded.
pub fn find(module: &Module, job: &Compilation) -> Vec<PrivatisedAtomic> {
    let is_atomic = |inst: &Inst| matches!(inst.op, Op::Guarded(Access { kind: AccessKind::Atomic(_), .. }));
    // Another argument might read the same memory.
    if !job.variant.disjoint || !module.functions.values().any(|f| f.values.values().any(is_atomic)) {
        return vec![];
    }
    let (mut privatised, mut others) = (Vec::<PrivatisedAtomic>::new(), vec![]);
    for f in module.functions.values() {
        let cfg = cfg::Cfg::new(f);
        let used = flow::used(f, &cfg);
        // A copy has another address, which the kernel must not see.
        let argument_at = |value: Value| job.summary.args.iter().position(|it| f[value].op == Op::Field(it.1 as i32));
        let mut note = |value: Value| others.extend(argument_at(value).map(|index| index as u16));
        for &block in &cfg.order {
            f[block].term.uses().for_each(&mut note);
            for inst in f[block].insts.iter().map(|&value| &f[value]) {
                inst.args.iter().skip(matches!(inst.op, Op::Guarded(_)).into()).copied().for_each(&mut note);
            }
        }
        for &value in cfg.order.iter().flat_map(|&block| &f[block].insts) {
            match f[value].op {
                Op::Guarded(Access {
                    origin: Origin::LocalArgument(_) | Origin::LocalObject(_) | Origin::Slot(_),
                    ..
                }) => {}
                Op::Guarded(Access { origin: Origin::Argument(argument), kind: AccessKind::Atomic(op), .. })
                    if op.combination(Scalar::I32).is_some() && !used[value] =>
                {
                    // A copy is subtracted from like the buffer, so its total is then added.
                    let op = if op == Atomic::Sub { Atomic::Add } else { op };
                    let counter = PrivatisedAtomic { argument, op, elem: f.ty(value).elem };
                    privatised.extend(Some(counter).filter(|counter| !privatised.contains(counter)));
                }
                // Whoever is told something in another way may expect to see the counts so far.
                Op::Guarded(Access { kind: AccessKind::Atomic(_), .. } | Access { volatile: true, .. })
                | Op::Guarded(Access { origin: Origin::Several | Origin::Unknown, .. })
                | Op::Native(Native { pure: false, .. }) => return vec![],
                Op::Guarded(Access { origin: Origin::Argument(argument), .. }) => others.push(argument),
                _ => {}
            }
        }
    }
    let is_sole = |counter: &&PrivatisedAtomic| {
        privatised.iter().all(|other| other.argument != counter.argument || other == *counter)
    };
    privatised
        .iter()
        .filter(is_sole)
        .filter(|counter| !others.contains(&counter.argument))
        .take(MOST_PRIVATISED)
        .copied()
        .collect()
}
