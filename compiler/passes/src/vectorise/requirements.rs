//! Makes fewer tests of a fast body's requirements. A restart is right at any point before the first effect, so a
//! requirement may be made earlier or stricter; it should only not come to fail often.
//!
//! ```text
//! require fits.4 i, limit       =>   require fits.8 i, limit
//! require fits.4 i + 4, limit
//! ```

use davit_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::flow::{self, Flow, Homes};
use crate::builder::Builder;
use crate::pattern::{number, with_number};
use crate::scalar::licm::always_runs;
use crate::scalar::loop_form;

/// `top` is the block at which each step of the work-item loops begins. Invariant code has been hoisted.
pub fn run(f: &mut Function, top: Block) {
    let flow = loop_form::normalise(f);
    let mut homes = flow::homes(f, &flow.cfg);
    // Inner blocks come first, so that what they move out is looked at again.
    for &block in flow.cfg.order.iter().rev() {
        merge_ranges(f, block, &mut homes);
        move_out(f, &flow, block, top, &mut homes);
    }
    let mut first = FxHashMap::<Value, Block>::default();
    for &block in &flow.cfg.order {
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&value| {
            let Some(test) = required(f, value) else { return true };
            let is_known = first.get(&test).is_some_and(|&earlier| flow.dominators.dominates(earlier, block));
            !is_known && {
                first.insert(test, block);
                true
            }
        });
        f[block].insts = insts;
    }
}

fn required(f: &Function, value: Value) -> Option<Value> {
    (f[value].op == Op::Require).then(|| f[value].args[0])
}

/// The variable part of an offset, and the limit that it is tested against.
type Subject = (Option<Value>, Value);

/// A required range, with its ends relative to the variable part of its offset.
fn range(f: &Function, value: Value) -> Option<(Subject, (i64, i64))> {
    let test = required(f, value)?;
    let (Op::Fits(bytes), &[offset, limit]) = (f[test].op, &f[test].args[..]) else { return None };
    let (variable, start) = match (number(f, offset), with_number(f, offset, Binary::Add)) {
        (Some(start), _) => (None, start),
        (_, Some((variable, start))) => (Some(variable), start),
        _ => (Some(offset), 0),
    };
    (start.unsigned_abs() < 1 << 29).then_some(((variable, limit), (start, start + i64::from(bytes))))
}

/// Tests once for all the ranges in a block that differ by constants.
fn merge_ranges(f: &mut Function, block: Block, homes: &mut Homes) {
    let mut unions = FxHashMap::<_, ((i64, i64), usize)>::default();
    for (key, (start, end)) in f[block].insts.iter().filter_map(|&value| range(f, value)) {
        let ((low, high), count) = unions.entry(key).or_insert(((start, end), 0));
        (*low, *high, *count) = (start.min(*low), end.max(*high), *count + 1);
    }
    unions.retain(|_, (_, count)| *count > 1);
    if unions.is_empty() {
        return;
    }
    let insts = std::mem::take(&mut f[block].insts);
    let mut b = Builder::new(f, true);
    b.switch_to(block);
    let mut done = FxHashSet::default();
    for value in insts {
        match range(b.f, value).and_then(|(key, _)| Some((key, unions.get(&key)?.0))) {
            None => b.f[block].insts.push(value),
            Some((key @ (variable, limit), (low, high))) if done.insert(key) => {
                let start = b.i64(low);
                let offset = variable.map_or(start, |variable| b.add(variable, start));
                let test = b.emit(Op::Fits((high - low) as u32), Type::BOOL, &[offset, limit]);
                b.emit(Op::Require, Type::VOID, &[test]);
            }
            Some(_) => {}
        }
    }
    f[block].insts.iter().for_each(|&value| homes[value] = block.into());
}

/// Moves the requirements that do not change in a loop of the body to before it.
fn move_out(f: &mut Function, flow: &Flow, block: Block, top: Block, homes: &mut Homes) {
    let Some(id) = flow.loops.innermost(block).filter(|&id| !flow.loops.contains(id, top)) else { return };
    if !always_runs(flow, id, block) {
        return;
    }
    let preheader = flow.loops.preheader(&flow.cfg, id);
    let mut insts = std::mem::take(&mut f[block].insts);
    insts.retain(|&value| {
        let Inst { op, ref args, .. } = f[value];
        let is_invariant =
            args.iter().all(|&arg| homes[arg].expand().is_none_or(|home| !flow.loops.contains(id, home)));
        let moves = is_invariant && (op == Op::Require || op.is_pure() && !matches!(op, Op::Native(_)));
        if moves {
            homes[value] = preheader.into();
            f[preheader].insts.push(value);
        }
        !moves
    });
    f[block].insts = insts;
}
