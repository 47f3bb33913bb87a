//! Keeps the shadow of a private variable in a second one, its mirror, if nothing can point to it.
//!
//! ```text
//! guarded.store slot0, i, x   =>   guarded.store slot1, i, the shadow of x
//!                                  guarded.store slot0, i, x
//! ```
//!
//! Such a variable has no races, and all its accesses are in sight. So it needs a hook only to report one.

use std::collections::BTreeMap;

use davit_ir::*;
use rustc_hash::FxHashSet;

use super::shadows::shadow_type;
use crate::analysis::flow;
use crate::builder::Builder;

/// The most private memory that a function's mirrors add.
const MOST_BYTES: u64 = 4096;
/// A mirror with more elements is filled by a loop.
const MOST_STORES: u64 = 8;

struct Mirrored {
    /// One of the accesses with the largest elements.
    model: GuardedAccess,
    is_read: bool,
    mirror: Option<Slot>,
}

pub struct Mirrors(BTreeMap<Slot, Mirrored>);

impl Mirrors {
    pub fn new(f: &Function) -> Self {
        let (mut slots, mut loose) = (BTreeMap::new(), FxHashSet::default());
        let slot_of = |value: Value| if let Op::Slot(slot) = f[value].op { Some(slot) } else { None };
        for value in flow::insts(f) {
            let is_plain = |it: &GuardedAccess| !matches!(it.access.kind, AccessKind::Atomic(_));
            let own = f.try_access(value).filter(|it| is_plain(it) && matches!(it.access.origin, Origin::Slot(_)));
            let Some((slot, access)) = own.and_then(|access| Some((slot_of(access.base)?, access))) else {
                loose.extend(f[value].args.iter().filter_map(|&it| slot_of(it)));
                continue;
            };
            loose.extend(access.data.iter().chain([&access.offset]).filter_map(|&it| slot_of(it)));
            let known = slots.entry(slot).or_insert(Mirrored { model: access.clone(), is_read: false, mirror: None });
            known.is_read |= access.access.kind == AccessKind::Load;
            if access.ty.elem.bytes() > known.model.ty.elem.bytes() {
                known.model = access;
            }
        }
        loose.extend(f.blocks.values().flat_map(|block| block.term.uses()).filter_map(slot_of));
        let mut room = MOST_BYTES;
        slots.retain(|slot, _| {
            let left = room.checked_sub(f.slots[*slot].bytes).filter(|_| !loose.contains(slot));
            room = left.unwrap_or(room);
            left.is_some()
        });
        Self(slots)
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.0.contains_key(&slot)
    }

    /// Makes the mirrors, which start all uninitialised.
    pub fn declare(&mut self, b: &mut Builder) {
        for (&slot, Mirrored { model, mirror, .. }) in self.0.iter_mut().filter(|(_, it)| it.is_read) {
            let (own, bytes) = (*mirror.insert(b.f.slots.push(b.f.slots[slot].clone())), b.f.slots[slot].bytes);
            let step = 1 << (bytes | u64::from(model.ty.elem.bytes())).trailing_zeros();
            let ty = Type::new(Scalar::int(step as u32), 1);
            let unset = b.int(ty, -1);
            let fill = |b: &mut Builder, offset: Value| {
                reflect(b, own, &GuardedAccess { ty, offset, ..model.clone() }, Some(unset));
            };
            if bytes / step <= MOST_STORES {
                for offset in (0..bytes).step_by(step as usize) {
                    let offset = b.i64(offset as i64);
                    fill(b, offset);
                }
            } else {
                let (start, end) = (b.i32(0), b.i32((bytes / step) as i64));
                b.repeat(start, end, 1, |b, index| {
                    let index = b.unsigned(index, Scalar::I64);
                    let offset = b.with(Binary::Mul, index, step as i64);
                    fill(b, offset);
                });
            }
        }
    }

    /// Stores a shadow beside a store, or with none, loads it. It gives nothing if the slot has no mirror.
    pub fn follow(&self, b: &mut Builder, slot: Slot, access: &GuardedAccess, shadow: Option<Value>) -> Option<Value> {
        Some(reflect(b, self.0.get(&slot)?.mirror?, access, shadow))
    }
}

fn reflect(b: &mut Builder, mirror: Slot, like: &GuardedAccess, shadow: Option<Value>) -> Value {
    let kind = if shadow.is_some() { AccessKind::Store } else { AccessKind::Load };
    let access = Access { kind, origin: Origin::Slot(mirror.as_u32()), volatile: false, ..like.access };
    let (base, data) = (b.f.intern(Op::Slot(mirror), Type::I64, &[]), shadow.into_iter().collect());
    b.access(&GuardedAccess { access, ty: shadow_type(like.ty), base, data, ..*like })
}
