//! Finds the buffers that a kernel only counts into. Each thread can then count by itself, and add up afterwards.

use davit_abi::{MOST_TALLIES, Summary, Tally};
use davit_ir::*;

use super::flow;

/// `module` is guarded, and no two of its kernel's arguments overlap.
pub fn find(module: &Module, summary: &Summary) -> Vec<Tally> {
    let is_atomic = |inst: &Inst| matches!(inst.op, Op::Guarded(Access { kind: AccessKind::Atomic(_), .. }));
    if !module.functions.values().any(|f| f.values.values().any(is_atomic)) {
        return vec![];
    }
    let (mut tallies, mut others) = (Vec::<Tally>::new(), vec![]);
    for f in module.functions.values() {
        let cfg = cfg::Cfg::new(f);
        let used = flow::used(f, &cfg);
        // A copy has another address, which the kernel must not see.
        let argument_at = |value: Value| summary.args.iter().position(|it| f[value].op == Op::Field(it.1 as i32));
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
                    let tally = Tally { argument, op, elem: f.ty(value).elem };
                    tallies.extend(Some(tally).filter(|tally| !tallies.contains(tally)));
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
    let is_sole = |tally: &&Tally| tallies.iter().all(|other| other.argument != tally.argument || other == *tally);
    tallies
        .iter()
        .filter(is_sole)
        .filter(|tally| !others.contains(&tally.argument))
        .take(MOST_TALLIES)
        .copied()
        .collect()
}
