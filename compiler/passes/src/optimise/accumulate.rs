//! Keeps in a value what a loop keeps adding to in memory, as in `for (..) y[i] += ..`, and stores it once afterwards.

use davit_ir::*;
use rustc_hash::FxHashSet;

use super::hoist::always_runs;
use super::loop_form;
use super::prove::moved_type;
use super::simplify::Replacements;
use crate::analysis::alias::Aliasing;
use crate::analysis::flow::{self, Flow, Homes};
use crate::analysis::loops::LoopId;
use crate::fold::with_number;

/// The most stores of one loop that are looked at, which keeps the search linear.
const MOST_STORES: usize = 16;

/// A store at a place that does not change, and the load before it.
struct Accumulator {
    load: Value,
    store: Value,
}

/// Invariant code has been hoisted.
pub fn run(f: &mut Function, aliasing: &Aliasing) {
    let search = |f: &Function, flow: &Flow| {
        let innermost = flow.loops.all.iter().filter(|(_, data)| !data.has_inner);
        let homes = flow::homes(f, &flow.cfg);
        innermost.flat_map(|(id, _)| find(f, flow, &homes, id, aliasing)).collect::<Vec<_>>()
    };
    let flow = loop_form::normalise(f);
    if flow.loops.all.is_empty() || search(f, &flow).is_empty() {
        return;
    }
    let flow = loop_form::close(f);
    let mut replaced = Replacements::default();
    for (id, Accumulator { load, store }) in search(f, &flow) {
        let (data, ty) = (&flow.loops.all[id], f.ty(load));
        let (preheader, (latch, leaving)) = (flow.loops.preheader(&flow.cfg, id), data.exits[0]);
        data.blocks.iter().for_each(|&block| f[block].insts.retain(|&value| value != load && value != store));
        let Inst { op, args, span, .. } = f[load].clone();
        let (first, next) = (f.push(preheader, op, ty, &args, span), f[store].args[4]);
        f[preheader].term.edges_mut()[0].args.push(first);
        f[latch].term.edges_mut().iter_mut().for_each(|edge| edge.args.push(next));
        replaced.insert(load, f.add_param(data.header, ty));
        let exit = f[latch].term.edges()[leaving].block;
        f[store].args[4] = f.add_param(exit, ty);
        f[exit].insts.insert(0, store);
    }
    replaced.apply(f, &flow.cfg.order);
}

fn find(f: &Function, flow: &Flow, homes: &Homes, id: LoopId, aliasing: &Aliasing) -> Vec<(LoopId, Accumulator)> {
    let data = &flow.loops.all[id];
    let plain = |value: Value| match f[value].op {
        Op::Guarded(access @ Access { kind: AccessKind::Load | AccessKind::Store, volatile: false, .. }) => {
            Some(access)
        }
        _ => None,
    };
    let insts = || data.blocks.iter().flat_map(|&block| &f[block].insts).copied();
    let ends_at_latch = matches!(data.exits[..], [(from, _)] if from == data.latches[0]);
    if !ends_at_latch || insts().any(|value| f[value].op.has_effect() && plain(value).is_none()) {
        return vec![];
    }
    let is_steady = |value: Value| {
        let is_invariant = |&arg: &Value| homes[arg].expand().is_none_or(|home| !flow.loops.contains(id, home));
        f[value].args[..4].iter().all(is_invariant)
            && homes[value].expand().is_some_and(|home| always_runs(flow, id, home))
    };
    let accumulator = |store: Value| {
        let origin = plain(store)?.origin;
        let overlaps = |it: Value| plain(it).is_some_and(|other| aliasing.may_overlap(origin, other.origin));
        let mut related = insts().filter(|&it| overlaps(it) && !are_apart(f, it, store));
        let (load, true, None) = (related.next()?, related.next()? == store, related.next()) else { return None };
        let is_same = f.ty(load) == moved_type(f, store) && f[load].args[..2] == f[store].args[..2];
        (is_same && is_steady(load) && only_feeds(f, &data.blocks, load, store))
            .then_some((id, Accumulator { load, store }))
    };
    let stores = insts().filter(|&value| f[value].op.has_effect() && is_steady(value));
    stores.take(MOST_STORES).filter_map(accumulator).collect()
}

/// Whether two accesses are to different fields of one record.
fn are_apart(f: &Function, a: Value, b: Value) -> bool {
    let [(x, from), (y, to)] =
        [a, b].map(|it| with_number(f, f[it].args[1], Binary::Add).unwrap_or((f[it].args[1], 0)));
    let reaches = |access: Value, distance: i64| (distance as u64) < moved_type(f, access).bytes().into();
    f[a].args[0] == f[b].args[0] && x == y && !reaches(a, to.wrapping_sub(from)) && !reaches(b, from.wrapping_sub(to))
}

/// A stray load must give zero on every trip, which is moot if nothing comes of it but the stray store.
fn only_feeds(f: &Function, blocks: &[Block], load: Value, store: Value) -> bool {
    let mut derived = FxHashSet::from_iter([load]);
    blocks.iter().all(|&block| {
        let is_contained = |&value: &Value| {
            let is_derived = f[value].args.iter().any(|arg| derived.contains(arg));
            derived.extend(is_derived.then_some(value));
            !is_derived || value == store || f[value].op.is_pure()
        };
        f[block].insts.iter().all(is_contained) && !f[block].term.uses().any(|value| derived.contains(&value))
    })
}
