//! Spares the hooks to a private variable that is only accessed at fixed places, as most structs are.
//!
//! ```text
//! guarded.store slot0, 8, x   =>   guarded.store slot1, 8, the shadow of x
//!                                  guarded.store slot0, 8, x
//! ```
//!
//! Those places are in range and aligned, and no pointer to it exists, so all that a hook would do is keep its shadow.
//! A second slot, its mirror, does that.

use std::collections::BTreeMap;

use davit_ir::*;
use rustc_hash::FxHashSet;

use super::shadows::shadow_type;
use crate::analysis::flow;
use crate::builder::Builder;

/// The slots that need no hooks, each with the loads from it, and once there is one, its mirror.
pub struct Mirrors(BTreeMap<Slot, (Vec<Value>, Option<Slot>)>);

impl Mirrors {
    /// `is_aligned` is given an access and its offset.
    pub fn new(f: &Function, is_aligned: impl Fn(Value, u64) -> bool) -> Self {
        let (mut slots, mut loose) = (BTreeMap::<Slot, (Vec<Value>, Option<Slot>)>::new(), FxHashSet::default());
        let slot_of = |value: Value| if let Op::Slot(slot) = f[value].op { Some(slot) } else { None };
        for value in flow::insts(f) {
            let fixed = f.try_access(value).and_then(|access| {
                let (slot, offset) = (slot_of(access.base)?, f.bits(access.offset)?);
                let fits = offset.checked_add(access.ty.bytes().into()).is_some_and(|end| end <= f.slots[slot].bytes);
                let is_plain = !matches!(access.access.kind, AccessKind::Atomic(_));
                (fits && is_plain && is_aligned(value, offset)).then_some((slot, access))
            });
            match fixed {
                Some((slot, access)) => {
                    slots.entry(slot).or_default().0.extend((access.access.kind == AccessKind::Load).then_some(value));
                    loose.extend(access.data.iter().filter_map(|&it| slot_of(it)));
                }
                None => loose.extend(f[value].args.iter().filter_map(|&it| slot_of(it))),
            }
        }
        loose.extend(f.blocks.values().flat_map(|block| block.term.uses()).filter_map(slot_of));
        slots.retain(|slot, _| !loose.contains(slot));
        Self(slots)
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.0.contains_key(&slot)
    }

    /// Makes the mirrors, in which all that is ever read starts uninitialised.
    pub fn declare(&mut self, b: &mut Builder) {
        for (&slot, (loads, mirror)) in self.0.iter_mut().filter(|(_, (loads, _))| !loads.is_empty()) {
            let (own, mut seen) = (*mirror.insert(b.f.slots.push(b.f.slots[slot].clone())), FxHashSet::default());
            for &load in &*loads {
                let load = b.f.access(load);
                if seen.insert((load.offset, load.ty)) {
                    let unset = b.int(shadow_type(load.ty), -1);
                    reflect(b, own, &load, Some(unset));
                }
            }
        }
    }

    /// Stores a shadow beside a store, or with none, loads it. It gives nothing if the slot has no mirror.
    pub fn follow(&self, b: &mut Builder, slot: Slot, access: &GuardedAccess, shadow: Option<Value>) -> Option<Value> {
        Some(reflect(b, self.0.get(&slot)?.1?, access, shadow))
    }
}

fn reflect(b: &mut Builder, mirror: Slot, like: &GuardedAccess, shadow: Option<Value>) -> Value {
    let kind = if shadow.is_some() { AccessKind::Store } else { AccessKind::Load };
    let access = Access { kind, origin: Origin::Slot(mirror.as_u32()), volatile: false, ..like.access };
    let (base, data) = (b.f.intern(Op::Slot(mirror), Type::I64, &[]), shadow.into_iter().collect());
    b.access(&GuardedAccess { access, ty: shadow_type(like.ty), base, data, ..*like })
}
