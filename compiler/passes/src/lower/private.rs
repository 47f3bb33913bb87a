//! Lays out the private memory that is left, with a copy for each work-item that may need one at the same time.
//!
//! A slot whose address goes nowhere is interleaved, so that one index in all lanes is one contiguous access. Any
//! other lies whole, as its pointers expect.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;

use crate::analysis::address::trailing_zeros;
use crate::analysis::nesting::Nesting;
use crate::analysis::shapes::{Lanes, Shapes};
use crate::builder::Builder;
use crate::fold::{binary_of, extension, number, scaled};
use crate::optimise::loop_form;
use crate::optimise::prove::moved_type;
use crate::optimise::simplify::rewrite_all;
use crate::scratch::Below;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub is_used: bool,
    pub must_lie_whole: bool,
    /// The largest element that is accessed.
    granule: u32,
}

/// How the slots are used in `bodies`, which share them.
pub fn usage<'a>(bodies: impl Iterator<Item = &'a Function>) -> SecondaryMap<Slot, Usage> {
    let mut slots = SecondaryMap::<Slot, Usage>::new();
    for f in bodies.filter(|f| !f.slots.is_empty()) {
        let mut note = |operand: Value, access: Option<Value>| {
            let Op::Slot(slot) = f[operand].op else { return };
            let element = access.map(|access| moved_type(f, access).elem.bytes());
            let is_aligned = access
                .zip(element)
                .is_some_and(|(access, bytes)| trailing_zeros(f, f[access].args[1], 6) >= bytes.ilog2());
            let granule = slots[slot].granule.max(element.unwrap_or(1));
            let must_lie_whole =
                slots[slot].must_lie_whole || !is_aligned || f.slots[slot].bytes % u64::from(granule) != 0;
            slots[slot] = Usage { is_used: true, must_lie_whole, granule };
        };
        for block in Cfg::new(f).order {
            for &value in &f[block].insts {
                let is_own = matches!(f[value].op, Op::Guarded(Access { origin: Origin::Slot(_), .. }));
                f[value]
                    .args
                    .iter()
                    .enumerate()
                    .for_each(|(index, &arg)| note(arg, (is_own && index == 0).then_some(value)));
            }
            f[block].term.uses().for_each(|arg| note(arg, None));
        }
    }
    slots
}

/// Whether an offset is a sum of a few 32-bit indices times small factors, so that interleaving cannot make it wrap.
fn is_modest(f: &Function, offset: Value, depth: u32) -> bool {
    match (binary_of(f, offset, Binary::Add), scaled(f, offset)) {
        (Some((x, y)), _) => depth > 0 && is_modest(f, x, depth - 1) && is_modest(f, y, depth - 1),
        (_, Some((index, 1..0x4000))) => extension(f, index).is_some(),
        _ => extension(f, offset).is_some() || number(f, offset).is_some_and(|it| it.unsigned_abs() < 1 << 32),
    }
}

/// The bytes from one work-item's copy of a slot that lies whole to the next.
fn pitch(slot: &SlotData) -> u64 {
    slot.bytes.max(1).next_multiple_of(slot.align.max(1).into())
}

/// The bytes that one work-item's slots take.
pub fn bytes(f: &Function) -> u64 {
    let usage = usage([f].into_iter());
    f.slots.iter().filter(|&(slot, _)| usage[slot].is_used).fold(0, |sum, (_, slot)| sum.saturating_add(pitch(slot)))
}

/// The slots of one function, or of a kernel's regions.
pub struct Frame {
    /// Each slot's offset from the context, and the granule by which it is interleaved.
    places: SecondaryMap<Slot, (i64, Option<u32>)>,
    copies: u64,
}

impl Frame {
    pub fn new(bodies: &[&Function], copies: u64, interleave: bool, below: &mut Below) -> Self {
        let usage = usage(bodies.iter().copied());
        let mut places = SecondaryMap::new();
        for (slot, data) in bodies[0].slots.iter().filter(|&(slot, _)| usage[slot].is_used) {
            let at = below.take(pitch(data).saturating_mul(copies), data.align.max(64).into());
            places[slot] = (at, (interleave && !usage[slot].must_lie_whole).then_some(usage[slot].granule));
        }
        Self { places, copies }
    }

    /// Replaces each slot by its address in the copy that `item` gives, an `I32`, which each call passes on.
    pub fn apply(&self, f: &mut Function, optimise: bool, item: impl Fn(&mut Builder) -> Value) {
        let address = |b: &mut Builder, value: Value| {
            let Op::Slot(slot) = b.f[value].op else { return value };
            let (start, item) = (self.start(b, slot), item(b));
            let item = b.unsigned(item, Scalar::I64);
            b.add_scaled(start, item, pitch(&b.f.slots[slot]) as i64)
        };
        let shapes = (optimise && self.places.values().any(|(_, granule)| granule.is_some())).then(|| {
            let flow = loop_form::close(f);
            Shapes::in_lanes(f, &flow, &Nesting::new(&flow), 4)
        });
        rewrite_all(f, optimise, |b, value, args| {
            if let Op::Guarded(Access { origin: Origin::Slot(slot), .. }) = b.f[value].op
                && self.places[Slot::from_u32(slot)].1.is_some()
            {
                let is_shared =
                    shapes.as_ref().is_some_and(|shapes| shapes.lanes(b.f[value].args[1]) == Lanes::UNIFORM);
                let (item, mut args) = (item(b), Args::from_slice(args));
                args[1..].iter_mut().for_each(|arg| *arg = address(b, *arg));
                return self.interleaved(b, value, &args, item, is_shared);
            }
            let mut args: Args = args.iter().map(|&arg| address(b, arg)).collect();
            if matches!(b.f[value].op, Op::Call(_)) {
                args.insert(0, item(b));
                b.f[value].args = args.clone();
            }
            b.re_emit(value, &args)
        });
        let mut b = Builder::new(f, optimise);
        for block in Cfg::new(b.f).order {
            b.switch_to(block);
            let mut term = b.f[block].term.clone();
            term.map_uses(|value| address(&mut b, value));
            b.f[block].term = term;
        }
    }

    fn start(&self, b: &mut Builder, slot: Slot) -> Value {
        let context = b.emit(Op::Context, Type::I64, &[]);
        b.with(Binary::Add, context, self.places[slot].0)
    }

    /// `is_shared` says that neighbouring work-items probably have the same offset.
    fn interleaved(&self, b: &mut Builder, value: Value, args: &[Value], item: Value, is_shared: bool) -> Value {
        let (Op::Guarded(access), Op::Slot(slot)) = (b.f[value].op, b.f[args[0]].op) else {
            unreachable!("the base of an access to a slot is the slot")
        };
        let granule = i64::from(self.places[slot].1.unwrap_or(1));
        let (ty, copies) = (moved_type(b.f, value), self.copies as i64);
        let (start, limit) = (self.start(b, slot), b.i64(b.f.slots[slot].bytes as i64 * copies));
        // Lanes with offsets of their own are gathered, which is quickest in 32 bits.
        let offset = if is_shared && is_modest(b.f, args[1], 4) {
            args[1]
        } else if access.proven && copies * b.f.slots[slot].bytes as i64 <= i32::MAX.into() {
            b.unsigned(args[1], Scalar::I32)
        } else {
            // A stray offset stays stray, but small enough for the arithmetic.
            let far = (i64::from(i32::MAX) / copies - 256) & !7;
            let offset = b.with(Binary::MinS, args[1], far);
            let offset = b.with(Binary::MaxS, offset, -far);
            b.unsigned(offset, Scalar::I32)
        };
        let item = b.unsigned(item, b.ty(offset).elem);
        let each = |lane: u8| {
            let offset = b.with(Binary::Add, offset, i64::from(lane) * i64::from(ty.elem.bytes()));
            let within = b.with(Binary::And, offset, granule - i64::from(ty.elem.bytes()));
            let row = b.sub(offset, within);
            let column = b.add_scaled(within, item, granule);
            let spread = b.add_scaled(column, row, copies);
            let mut operands = Args::from_buf([start, b.resize(Cast::Sext, spread, Scalar::I64), limit, args[3]]);
            operands.extend(args[4..].iter().map(|&operand| b.extract(operand, lane)));
            b.emit(Op::Guarded(access), if b.ty(value).is_void() { Type::VOID } else { ty.scalar() }, &operands)
        };
        let results: Vec<Value> = (0..ty.lanes).map(each).collect();
        if b.ty(value).is_void() { value } else { b.build(&results) }
    }
}
