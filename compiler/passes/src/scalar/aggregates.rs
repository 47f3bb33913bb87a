//! Turns copies and fills of aggregates into loads and stores, which later passes can promote and guard.
//!
//! ```text
//! copy.8.4 to, from        a = load from
//!                     =>   b = load from + 4
//!                          store to, a
//!                          store to + 4, b
//! ```
//!
//! The same bytes move, and a copy's source and target are the same or apart.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use crate::analysis::flow;
use crate::builder::Builder;
use crate::scalar::simplify::expand_all;

/// The most pieces that are moved without a loop.
const STRAIGHT_PIECES: u64 = 128;

pub fn run(f: &mut Function, optimise: bool) {
    let is_bulk = |op: Op| matches!(op, Op::Copy { .. } | Op::Zero { .. });
    if !f.values.values().any(|inst| is_bulk(inst.op)) {
        return;
    }
    let types = access_types(f);
    expand_all(f, optimise, is_bulk, |b, value, args| {
        if let Op::Copy { bytes, align } | Op::Zero { bytes, align } = b.f[value].op {
            // Pieces of the type that the slot is otherwise used with keep its elements whole.
            let usual = args.iter().filter_map(|&pointer| types[slot_under(b.f, pointer)?].flatten());
            let usual = usual.into_iter().find(|ty| ty.bytes().is_power_of_two() && bytes % ty.bytes() == 0);
            let by_alignment = Scalar::int(1 << (bytes | u32::from(align) | 8).trailing_zeros());
            expand(b, args[0], args.get(1).copied(), bytes.into(), usual.unwrap_or(by_alignment.into()));
        }
        value
    });
}

/// Zeroes every slot as the function starts.
pub fn zero_slots(f: &mut Function) {
    for slot in f.slots.keys() {
        let SlotData { bytes, align, .. } = f.slots[slot];
        let pointer = f.intern(Op::Slot(slot), Type::PTR, &[]);
        let op = Op::Zero { bytes: bytes.try_into().unwrap_or(u32::MAX), align: align.min(8) as u8 };
        let (zero, entry) = (f.make(op, Type::VOID, &[pointer], Span::NONE), f.entry());
        f[entry].insts.insert(0, zero);
    }
}

fn slot_under(f: &Function, mut pointer: Value) -> Option<Slot> {
    loop {
        match f[pointer].op {
            Op::PtrAdd => pointer = f[pointer].args[0],
            Op::Slot(slot) => return Some(slot),
            _ => return None,
        }
    }
}

/// For each slot that is loaded or stored, the one type of those accesses, if they agree.
fn access_types(f: &Function) -> SecondaryMap<Slot, Option<Option<Type>>> {
    let mut types = SecondaryMap::<Slot, Option<Option<Type>>>::new();
    for value in flow::insts(f) {
        let ty = match f[value].op {
            Op::Load(_) => f.ty(value),
            Op::Store(_) => f.ty(f[value].args[1]),
            _ => continue,
        };
        if let Some(slot) = slot_under(f, f[value].args[0]) {
            types[slot] = Some(types[slot].unwrap_or(Some(ty)).filter(|&usual| usual == ty));
        }
    }
    types
}

fn expand(b: &mut Builder, to: Value, from: Option<Value>, bytes: u64, piece: Type) {
    let read = |b: &mut Builder, offset: Value| match from {
        Some(from) => {
            let source = b.emit(Op::PtrAdd, Type::PTR, &[from, offset]);
            b.load(piece, source)
        }
        None => b.int(piece, 0),
    };
    let write = |b: &mut Builder, offset: Value, value: Value| {
        let target = b.emit(Op::PtrAdd, Type::PTR, &[to, offset]);
        b.store(target, value);
    };
    let step = u64::from(piece.bytes());
    if bytes / step > STRAIGHT_PIECES {
        let (start, count) = (b.i32(0), b.i32((bytes / step) as i64));
        return b.repeat(start, count, 1, |b, index| {
            let index = b.unsigned(index, Scalar::I64);
            let offset = b.with(Binary::Mul, index, step as i64);
            let value = read(b, offset);
            write(b, offset, value);
        });
    }
    let offsets: Vec<Value> = (0..bytes).step_by(step as usize).map(|offset| b.i64(offset as i64)).collect();
    // A few loads in a row, then their stores, leave neighbours that can become one access.
    for run in offsets.chunks(8) {
        let values: Vec<Value> = run.iter().map(|&offset| read(b, offset)).collect();
        run.iter().zip(values).for_each(|(&offset, value)| write(b, offset, value));
    }
}
