//! Moves what does not change in a loop to before it.
//!
//! ```text
//! loop {                a = mul n, 4
//!   a = mul n, 4   =>   loop {
//!   use a                 use a
//! }                     }
//! ```
//!
//! A pure instruction may run anywhere that its operands are known. A load also needs memory that the loop cannot
//! change, and to be made on every trip.

use davit_ir::*;

use super::loop_form;
use crate::analysis::dependence::Dependence;
use crate::analysis::flow::{self, Flow};
use crate::analysis::loops::LoopId;

/// With `dependence`, also moves guarded loads of memory that the loop does not write.
pub fn run(f: &mut Function, dependence: Option<&Dependence>) {
    let flow = loop_form::normalise(f);
    let loops = &flow.loops;
    if loops.all.is_empty() {
        return;
    }
    let memory = dependence.map(|it| (it, flow::used(f, &flow.cfg)));
    let written_in = |blocks: &[Block]| memory.as_ref().map(|(it, used)| it.written_in(f, blocks, used));
    let written: Vec<_> = loops.all.values().map(|data| written_in(&data.blocks)).collect();
    let mut homes = flow::homes(f, &flow.cfg);
    for &block in &flow.cfg.order {
        if f[block].cold || loops.innermost(block).is_none() {
            continue;
        }
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&value| {
            let Inst { op, ref args, .. } = f[value];
            let mut place = block;
            while let Some(id) = loops.innermost(place) {
                // A load moves only if it is sure to run, since a stray one can fail the launch.
                let can_move = match (op, &written[id.as_u32() as usize]) {
                    (Op::Native(_), _) => false,
                    (Op::Guarded(access), Some(written)) if !op.has_effect() => {
                        !written.may_change(access.origin) && always_runs(&flow, id, place)
                    }
                    _ => op.is_pure(),
                };
                if !can_move || args.iter().any(|&arg| homes[arg].expand().is_some_and(|home| loops.contains(id, home)))
                {
                    break;
                }
                place = loops.preheader(&flow.cfg, id);
            }
            if place != block {
                homes[value] = place.into();
                f[place].insts.push(value);
            }
            place == block
        });
        f[block].insts = insts;
    }
}

/// Whether a loop runs `block` before it ends or goes round.
pub fn always_runs(flow: &Flow, id: LoopId, block: Block) -> bool {
    let data = &flow.loops.all[id];
    data.exits.iter().map(|(from, _)| from).chain(&data.latches).all(|&end| flow.dominators.dominates(block, end))
}
