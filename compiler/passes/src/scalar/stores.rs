//! Within a block, gives a load the value that was just stored there, and drops a store that the next overwrites.
//!
//! ```text
//! store tile, i, x             store tile, i, y
//! v = load tile, i       =>    use x
//! store tile, i, y
//! use v
//! ```
//!
//! Both are legal if nothing that depends on the first store lies between, and its guard cannot fail: a stray store
//! must still be reported, and a load after it must still give zero. That takes a size that is known, so it never
//! applies to a buffer.

use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::FxHashSet;

use super::simplify::Replacements;
use crate::analysis::dependence::{Dependence, Effect, Footprint};

/// How many stores are remembered, which keeps the pass linear.
const MOST_RECENT: usize = 16;

/// A store whose value the memory still holds.
struct Recent {
    value: Value,
    access: GuardedAccess,
    footprint: Footprint,
    /// Something may have read it.
    is_seen: bool,
}

/// Guards have been dropped where they can be, and every access is made by all work-items that reach it.
pub fn run(f: &mut Function, dependence: &Dependence) {
    let (order, mut replaced, mut dropped) = (Cfg::new(f).order, Replacements::default(), FxHashSet::default());
    for &block in &order {
        let mut recent: Vec<Recent> = vec![];
        for &value in &f[block].insts {
            let plain = f.try_access(value).filter(is_plain_and_in_range);
            if Effect::of(f[value].op) == Effect::None || recent.is_empty() && plain.is_none() {
                continue;
            }
            let is_same = |store: &&Recent| {
                plain.as_ref().is_some_and(|it| it.has_address_of(&store.access) && it.ty == store.access.ty)
            };
            match (recent.iter().find(is_same), plain.as_ref().and_then(GuardedAccess::stored)) {
                (Some(store), None) => {
                    replaced.insert(value, store.access.data[0]);
                    dropped.insert(value);
                    continue;
                }
                (Some(store), Some(_)) if !store.is_seen => _ = dropped.insert(store.value),
                _ => {}
            }
            let footprint = dependence.footprint(f, value);
            if let Effect::Reads(_) = footprint.effect {
                // Any read of the same object counts, since code for GPUs may expect a neighbour to see the store.
                let may_see =
                    |store: &&mut Recent| dependence.conflict_anywhere(store.footprint.effect, footprint.effect);
                recent.iter_mut().filter(may_see).for_each(|store| store.is_seen = true);
                continue;
            }
            recent.retain(|store| !dependence.conflict(&store.footprint, &footprint));
            if recent.len() == MOST_RECENT {
                recent.remove(0);
            }
            recent.extend(plain.map(|access| Recent { value, access, footprint, is_seen: false }));
        }
    }
    if !dropped.is_empty() {
        order.iter().for_each(|&block| f[block].insts.retain(|value| !dropped.contains(value)));
        replaced.apply(f, &order);
    }
}

fn is_plain_and_in_range(GuardedAccess { access, .. }: &GuardedAccess) -> bool {
    matches!(Effect::of(Op::Guarded(*access)), Effect::Reads(_) | Effect::Writes(_))
        && access.proven
        && access.origin != Origin::Saved
}
