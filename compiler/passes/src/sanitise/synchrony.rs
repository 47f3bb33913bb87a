//! Finds what atomic operations may order, from their places in a function's code.
//!
//! One access can be ordered before another work-item's only if an atomic write follows it, and only if that other follows
//! an atomic operation whose result is used. Relaxed ones need a fence to do that. A function that is called knows nothing of its callers, and may do both.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::flow::{self, After};

pub struct Synchrony {
    pub follows_acquire: SecondaryMap<Value, bool>,
    pub precedes_release: SecondaryMap<Value, bool>,
    /// The plain reads that a compare-and-exchange may start from.
    pub guesses: FxHashSet<Value>,
}

fn atomic(f: &Function, value: Value) -> Option<(Atomic, Origin)> {
    match f[value].op {
        Op::Guarded(Access { kind: AccessKind::Atomic(atomic), origin, .. }) => Some((atomic, origin)),
        _ => None,
    }
}

impl Synchrony {
    pub fn new(f: &Function, cfg: &Cfg, is_kernel: bool) -> Self {
        let guesses = guesses(f, cfg);
        if !is_kernel {
            let all = SecondaryMap::with_default(true);
            return Self { follows_acquire: all.clone(), precedes_release: all, guesses };
        }
        let (used, is_call) = (flow::used(f, cfg), |value: Value| matches!(f[value].op, Op::Call(_)));
        let is_fence =
            |op| matches!(op, Op::Fence(_) | Op::GroupFence | Op::Barrier(_) | Op::SubGroupBarrier | Op::Call(_));
        let has_fence = flow::insts(f).iter().any(|&value| is_fence(f[value].op));
        let orders = |value: Value, useless: Order| {
            has_fence || ![Order::Relaxed, useless].contains(&f.access(value).access.ordering.order)
        };
        let acquires =
            |value| is_call(value) || used[value] && atomic(f, value).is_some() && orders(value, Order::Release);
        let writes = |value| atomic(f, value).is_some_and(|(it, _)| it != Atomic::Load);
        let releases = |value| is_call(value) || writes(value) && orders(value, Order::Acquire);
        let follows_acquire = After::new(f, cfg, acquires, |_| false).insts;
        Self { follows_acquire, precedes_release: leading_to(f, cfg, releases), guesses }
    }
}

/// The instructions that `is_goal` picks, and those from which one can be reached.
fn leading_to(f: &Function, cfg: &Cfg, is_goal: impl Fn(Value) -> bool) -> SecondaryMap<Value, bool> {
    let has_goal = |block: &Block| f[*block].insts.iter().any(|&value| is_goal(value));
    let mut pending: Vec<Block> = cfg.order.iter().copied().filter(has_goal).collect();
    let (mut leads_on, mut insts) = (SecondaryMap::<Block, bool>::new(), SecondaryMap::new());
    while let Some(block) = pending.pop() {
        pending.extend(cfg.preds[block].iter().filter(|&&pred| !std::mem::replace(&mut leads_on[pred], true)));
    }
    for &block in &cfg.order {
        let mut leads = leads_on[block];
        for &value in f[block].insts.iter().rev() {
            leads |= is_goal(value);
            insts[value] = leads;
        }
    }
    insts
}

/// The reads of an object that is compared and exchanged, if they are volatile or become the expected value, be it through
/// a private variable such as a union.
fn guesses(f: &Function, cfg: &Cfg) -> FxHashSet<Value> {
    let insts = flow::insts(f);
    let is_swap = |&value: &Value| matches!(atomic(f, value), Some((Atomic::CompareExchange, _)));
    let swaps: Vec<Value> = insts.iter().copied().filter(is_swap).collect();
    if swaps.is_empty() {
        return FxHashSet::default();
    }
    let mut sources = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in cfg.order.iter().flat_map(|&block| f[block].term.edges()) {
        f[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
    }
    let origins: FxHashSet<Origin> = swaps.iter().map(|&swap| f.access(swap).access.origin).collect();
    let mut pending: Vec<Value> = swaps.iter().map(|&swap| f.access(swap).data[0]).collect();
    let mut expected = FxHashSet::default();
    let mut stored = FxHashMap::<Origin, Vec<Value>>::default();
    for access in insts.iter().filter_map(|&value| f.try_access(value)) {
        if let Access { kind: AccessKind::Store, origin: origin @ Origin::Slot(_), .. } = access.access {
            stored.entry(origin).or_default().push(access.data[0]);
        }
    }
    while let Some(value) = pending.pop() {
        match f[value].op {
            _ if !expected.insert(value) => {}
            Op::Cast(_) => pending.push(f[value].args[0]),
            Op::Guarded(Access { origin, .. }) => pending.extend(stored.remove(&origin).into_iter().flatten()),
            _ => pending.extend(&sources[value]),
        }
    }
    let is_guess = |value: &Value| match f[*value].op {
        Op::Guarded(Access { kind: AccessKind::Load, origin, volatile, .. }) => {
            origins.contains(&origin) && (volatile || expected.contains(value))
        }
        _ => false,
    };
    insts.into_iter().filter(is_guess).collect()
}
