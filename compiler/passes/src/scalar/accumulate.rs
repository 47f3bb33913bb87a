//! Keeps in a value what a loop keeps adding to in memory, as in `for (..) y[i] += ..`, and stores it once afterwards.
//!
//! ```text
//! loop {                     a = load y, i
//!   a = load y, i       =>   loop { a = a + x }
//!   store y, i, a + x        store y, i, a
//! }
//! ```
//!
//! That is legal if the load and the store are all in the loop that depends on the store, and both run on every trip.

use davit_ir::*;
use rustc_hash::FxHashSet;

use super::licm::always_runs;
use super::loop_form;
use super::simplify::Replacements;
use crate::analysis::dependence::{Dependence, Effect};
use crate::analysis::flow::{self, Flow, Homes};
use crate::analysis::loops::LoopId;

/// The most stores of one loop that are looked at, which keeps the search linear.
const MOST_STORES: usize = 16;

/// A store at a place that does not change, and the load before it.
struct Accumulator {
    load: Value,
    store: Value,
}

/// Invariant code has been hoisted.
pub fn run(f: &mut Function, dependence: &Dependence) {
    let search = |f: &Function, flow: &Flow| {
        let innermost = flow.loops.all.iter().filter(|(_, data)| !data.has_inner);
        let homes = flow::homes(f, &flow.cfg);
        innermost.flat_map(|(id, _)| find(f, flow, &homes, id, dependence)).collect::<Vec<_>>()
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
        let (first, next) = (f.push(preheader, op, ty, &args, span), f.access(store).data[0]);
        f[preheader].term.edges_mut()[0].args.push(first);
        f[latch].term.edges_mut().iter_mut().for_each(|edge| edge.args.push(next));
        replaced.insert(load, f.add_param(data.header, ty));
        let exit = f[latch].term.edges()[leaving].block;
        let data = Data::from_iter([f.add_param(exit, ty)]);
        f.set_access(store, &GuardedAccess { data, ..f.access(store) });
        f[exit].insts.insert(0, store);
    }
    replaced.apply(f, &flow.cfg.order);
}

fn find(f: &Function, flow: &Flow, homes: &Homes, id: LoopId, dependence: &Dependence) -> Vec<(LoopId, Accumulator)> {
    let data = &flow.loops.all[id];
    if !matches!(data.exits[..], [(from, _)] if from == data.latches[0]) {
        return vec![];
    }
    let insts = || data.blocks.iter().flat_map(|&block| &f[block].insts).copied();
    let is_steady = |value: Value| {
        let is_invariant = |&arg: &Value| homes[arg].expand().is_none_or(|home| !flow.loops.contains(id, home));
        f.access(value).guard().iter().all(is_invariant)
            && homes[value].expand().is_some_and(|home| always_runs(flow, id, home))
    };
    let is_store = |value: Value| matches!(Effect::of(f[value].op), Effect::Writes(_));
    let accumulator = |store: Value| {
        // The store's address is the same on every trip, and so is any other that is counted from the same terms.
        let footprint = dependence.footprint(f, store);
        let mut related = insts().filter(|&it| dependence.conflict(&footprint, &dependence.footprint(f, it)));
        let (load, true, None) = (related.next()?, related.next()? == store, related.next()) else { return None };
        let is_load = matches!(f[load].op, Op::Guarded(Access { kind: AccessKind::Load, volatile: false, .. }));
        let is_same = is_load && f.ty(load) == f.access(store).ty && f.access(load).has_address_of(&f.access(store));
        (is_same && is_steady(load) && only_feeds(f, &data.blocks, load, store))
            .then_some((id, Accumulator { load, store }))
    };
    insts().filter(|&value| is_store(value) && is_steady(value)).take(MOST_STORES).filter_map(accumulator).collect()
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
