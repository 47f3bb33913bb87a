//! Lays out the private memory that is left, with a copy for each work-item that may need one at the same time.
//!
//! ```text
//! guarded.load slot0, 4 * j   =>   guarded.load context - N, 4 * (copies * j + item)
//! ```
//!
//! A slot whose address goes nowhere is interleaved, so that one index in all lanes is one contiguous access. Any
//! other lies whole, as its pointers expect.
//!
//! Each byte of each work-item's slot gets a place of its own, and a stray offset stays out of range.

use cranelift_entity::SecondaryMap;
use davit_abi::MAX_THREAD_BYTES;
use davit_ir::cfg::Cfg;
use davit_ir::*;

use crate::analysis::address::trailing_zeros;
use crate::analysis::linear_order::LinearOrder;
use crate::analysis::uniformity::{Stride, Uniformity};
use crate::builder::{Builder, work_item};
use crate::compilation::Compilation;
use crate::pattern::{binary_of, extension, number, scaled};
use crate::scalar::loop_form;
use crate::scalar::simplify::rewrite_all;
use crate::scratch::ScratchAllocator;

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
        let mut note = |operand: Value, access: Option<&GuardedAccess>| {
            let Op::Slot(slot) = f[operand].op else { return };
            let element = access.map(|access| access.ty.elem.bytes());
            let is_aligned = access.is_some_and(|it| trailing_zeros(f, it.offset, 6) >= it.ty.elem.bytes().ilog2());
            let granule = slots[slot].granule.max(element.unwrap_or(1));
            let must_lie_whole =
                slots[slot].must_lie_whole || !is_aligned || f.slots[slot].bytes % u64::from(granule) != 0;
            slots[slot] = Usage { is_used: true, must_lie_whole, granule };
        };
        for block in Cfg::new(f).order {
            for &value in &f[block].insts {
                match f.try_access(value).filter(|it| matches!(it.access.origin, Origin::Slot(_))) {
                    Some(own) => {
                        note(own.base, Some(&own));
                        [own.offset, own.limit].iter().chain(&own.data).for_each(|&arg| note(arg, None));
                    }
                    None => f[value].args.iter().for_each(|&arg| note(arg, None)),
                }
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
pub fn pitch(slot: &SlotData) -> u64 {
    slot.bytes.max(1).next_multiple_of(slot.align.max(1).into())
}

/// The bytes that one work-item's slots take.
pub fn bytes(f: &Function) -> u64 {
    let usage = usage([f].into_iter());
    f.slots.iter().filter(|&(slot, _)| usage[slot].is_used).fold(0, |sum, (_, slot)| sum.saturating_add(pitch(slot)))
}

/// The copies that there are of each slot.
#[derive(Clone, Copy)]
pub struct Copies {
    pub count: u64,
    /// Each work-item of the group has one, rather than each of those in lockstep.
    pub for_whole_group: bool,
    /// Some code runs in lanes.
    pub in_lanes: bool,
}

impl Copies {
    /// The one that belongs to a work-item of the kernel, as an `I32`.
    pub fn own(self, b: &mut Builder, job: &Compilation) -> Value {
        match self.for_whole_group {
            true => work_item::position(b, &job.nest),
            false => b.emit(Op::Item(3), Type::I32, &[]),
        }
    }
}

/// `bodies` share the kernel's slots, and call the other functions of `module`. Gives the size of all private memory,
/// and how far below the context it starts.
pub fn run(
    job: &Compilation,
    bodies: Vec<&mut Function>,
    module: &mut Module,
    copies: Copies,
    scratch: &mut ScratchAllocator,
) -> Result<[u64; 2], String> {
    scratch.take(0, 64);
    let end = scratch.used();
    if module.functions.len() > 1 || bodies.iter().any(|body| bytes(body) > 0) {
        let frame = Frame::new(&bodies.iter().map(|body| &**body).collect::<Vec<_>>(), copies, scratch);
        bodies.into_iter().for_each(|body| frame.apply(body, job.optimise, |b| copies.own(b, job)));
    }
    for f in module.functions.values_mut().skip(1) {
        let (entry, item) = (f.entry(), f.make(Op::Param, Type::I32, &[], Span::NONE));
        f[entry].params.insert(0, item);
        Frame::new(&[f], copies, scratch).apply(f, job.optimise, |_| item);
    }
    if scratch.used() > MAX_THREAD_BYTES {
        return Err(format!(
            "its work-items need more than {} MB of private memory on one thread",
            MAX_THREAD_BYTES >> 20
        ));
    }
    Ok([scratch.used() - end, scratch.used()])
}

/// The slots of one function, or of a kernel's regions.
struct Frame {
    /// Each slot's offset from the context, and the granule by which it is interleaved.
    places: SecondaryMap<Slot, (i64, Option<u32>)>,
    copies: u64,
}

impl Frame {
    fn new(bodies: &[&Function], copies: Copies, scratch: &mut ScratchAllocator) -> Self {
        let usage = usage(bodies.iter().copied());
        let mut places = SecondaryMap::new();
        for (slot, data) in bodies[0].slots.iter().filter(|&(slot, _)| usage[slot].is_used) {
            let at = scratch.take(pitch(data).saturating_mul(copies.count), data.align.max(64).into());
            places[slot] = (at, (copies.in_lanes && !usage[slot].must_lie_whole).then_some(usage[slot].granule));
        }
        Self { places, copies: copies.count }
    }

    /// Replaces each slot by its address in the copy that `item` gives, an `I32`, which each call passes on.
    fn apply(&self, f: &mut Function, optimise: bool, item: impl Fn(&mut Builder) -> Value) {
        let address = |b: &mut Builder, value: Value| {
            let Op::Slot(slot) = b.f[value].op else { return value };
            let (start, item) = (self.start(b, slot), item(b));
            let item = b.unsigned(item, Scalar::I64);
            b.add_scaled(start, item, pitch(&b.f.slots[slot]) as i64)
        };
        let uniformity = (optimise && self.places.values().any(|(_, granule)| granule.is_some())).then(|| {
            let flow = loop_form::close(f);
            Uniformity::in_lanes(f, &flow, &LinearOrder::new(&flow), 4)
        });
        rewrite_all(f, optimise, |b, value, args| {
            if let Op::Guarded(Access { origin: Origin::Slot(slot), .. }) = b.f[value].op
                && self.places[Slot::from_u32(slot)].1.is_some()
            {
                let offset = b.f.access(value).offset;
                let is_shared =
                    uniformity.as_ref().is_some_and(|uniformity| uniformity.lanes(offset) == Stride::UNIFORM);
                let (item, given) = (item(b), b.f.access_with(value, args));
                let (offset, data) = (address(b, given.offset), given.data.iter().map(|&it| address(b, it)).collect());
                let access = GuardedAccess { offset, data, ..given };
                return self.interleaved(b, &access, Slot::from_u32(slot), item, is_shared).unwrap_or(value);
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

    /// `is_shared` says that neighbouring work-items probably have the same offset. Gives the result, if there is one.
    fn interleaved(
        &self,
        b: &mut Builder,
        access: &GuardedAccess,
        slot: Slot,
        item: Value,
        is_shared: bool,
    ) -> Option<Value> {
        let granule = i64::from(self.places[slot].1.unwrap_or(1));
        let (ty, copies) = (access.ty, self.copies as i64);
        let (base, limit) = (self.start(b, slot), b.i64(b.f.slots[slot].bytes as i64 * copies));
        // Lanes with offsets of their own are gathered, which is quickest in 32 bits.
        let offset = if is_shared && is_modest(b.f, access.offset, 4) {
            access.offset
        } else if access.access.proven && copies * b.f.slots[slot].bytes as i64 <= i32::MAX.into() {
            b.unsigned(access.offset, Scalar::I32)
        } else {
            // A stray offset stays stray, but small enough for the arithmetic.
            let far = (i64::from(i32::MAX) / copies - 256) & !7;
            let offset = b.with(Binary::MinS, access.offset, far);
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
            let offset = b.resize(Cast::Sext, spread, Scalar::I64);
            let data = access.data.iter().map(|&operand| b.extract(operand, lane)).collect();
            b.access(&GuardedAccess { ty: ty.scalar(), base, offset, limit, data, ..*access })
        };
        let results: Vec<Value> = (0..ty.lanes).map(each).collect();
        access.stored().is_none().then(|| b.build(&results))
    }
}
