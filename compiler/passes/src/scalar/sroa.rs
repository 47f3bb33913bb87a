//! Turns private memory that is only reached at constant offsets into variables, and reads constants at build time.
//!
//! ```text
//! store slot0 + 4, x        use x
//! v = load slot0 + 4   =>
//! use v
//! ```
//!
//! It is legal because every use of the slot's address is such an access, within the slot and not volatile, so nothing
//! else can see the memory.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use super::simplify::rewrite_all;
use super::ssa;
use crate::analysis::flow;
use crate::builder::Builder;
use crate::pattern::number;

/// A slot's or an object's address, and a constant offset from it.
fn constant_address(f: &Function, mut pointer: Value) -> Option<(Op, i64)> {
    let mut offset = 0i64;
    while let (Op::PtrAdd, &[base, step]) = (f[pointer].op, &f[pointer].args[..]) {
        (pointer, offset) = (base, offset.checked_add(number(f, step)?)?);
    }
    matches!(f[pointer].op, Op::Slot(_) | Op::Object(_)).then_some((f[pointer].op, offset))
}

/// The slot, offset and type of a plain access that lies within a slot.
fn slot_access(f: &Function, value: Value) -> Option<(Slot, u64, Type)> {
    let ty = match f[value].op {
        Op::Load(mem) if !mem.volatile => f.ty(value),
        Op::Store(mem) if !mem.volatile => f.ty(f[value].args[1]),
        _ => return None,
    };
    match constant_address(f, f[value].args[0])? {
        (Op::Slot(slot), offset @ 0..) if offset as u64 + u64::from(ty.bytes()) <= f.slots[slot].bytes => {
            Some((slot, offset as u64, ty))
        }
        _ => None,
    }
}

/// The variables that stand for a slot, by offset.
type Pieces = BTreeMap<u64, Var>;

/// Returns whether anything changed.
pub fn run(f: &mut Function, program: &Module) -> bool {
    run_on(f, program, |_| true)
}

/// Likewise, for only these slots.
pub fn run_on(f: &mut Function, program: &Module, is_wanted: impl Fn(Slot) -> bool) -> bool {
    if f.slots.is_empty() && !f.values.values().any(|inst| matches!(inst.op, Op::Object(_))) {
        return false;
    }
    let mut pieces = SecondaryMap::<Slot, Pieces>::new();
    for (slot, accesses) in promotable(f).into_iter().filter(|&(slot, _)| is_wanted(slot)) {
        pieces[slot] = partition(f, accesses);
    }
    let mut changed = false;
    rewrite_all(f, true, |b, value, args| {
        b.f[value].args.copy_from_slice(args);
        let replacement = match slot_access(b.f, value).filter(|&(slot, ..)| !pieces[slot].is_empty()) {
            Some((slot, offset, ty)) if args.len() == 1 => Some(read(b, &pieces[slot], offset, ty)),
            Some((slot, offset, _)) => {
                write(b, &pieces[slot], offset, args[1]);
                Some(value)
            }
            None => read_constant(b, program, value),
        };
        changed |= replacement.is_some();
        replacement.unwrap_or_else(|| b.re_emit(value, args))
    });
    ssa::run(f);
    changed
}

fn read_constant(b: &mut Builder, program: &Module, value: Value) -> Option<Value> {
    let (Op::Load(Mem { volatile: false, .. }), ty) = (b.f[value].op, b.ty(value)) else { return None };
    let (Op::Object(id), offset @ 0..) = constant_address(b.f, b.f[value].args[0])? else { return None };
    let (object, size) = (&program.objects[id], ty.elem.bytes() as usize);
    let is_known = object.space == Space::Constant && object.relocations.is_empty() && ty.elem != Scalar::Ptr;
    let byte = |at: usize| u64::from(object.init.get(offset as usize + at).copied().unwrap_or(0));
    let lane = |lane: i64| (0..size).rev().fold(0, |bits, at| bits << 8 | byte(lane as usize * size + at)) as i64;
    (is_known && offset as u64 + u64::from(ty.bytes()) <= object.bytes).then(|| b.lanes(ty, lane))
}

/// An access's offset and type, and whether it is a store.
type Use = (u64, Type, bool);

/// The accesses to each slot whose address goes nowhere else.
fn promotable(f: &Function) -> BTreeMap<Slot, Vec<Use>> {
    let mut accesses = BTreeMap::<Slot, Vec<Use>>::new();
    let mut escaped = SecondaryMap::<Slot, bool>::new();
    let mut escape = |value: Value| {
        if let Some((Op::Slot(slot), _)) = (f.ty(value) == Type::PTR).then(|| constant_address(f, value)).flatten() {
            escaped[slot] = true;
        }
    };
    for value in flow::insts(f) {
        let access = slot_access(f, value);
        let is_tame = access.is_some() || f[value].op == Op::PtrAdd && constant_address(f, value).is_some();
        f[value].args[usize::from(is_tame)..].iter().for_each(|&arg| escape(arg));
        access
            .into_iter()
            .for_each(|(slot, offset, ty)| accesses.entry(slot).or_default().push((offset, ty, f.ty(value).is_void())));
    }
    cfg::Cfg::new(f).order.iter().flat_map(|&block| f[block].term.uses()).for_each(escape);
    accesses.retain(|&slot, _| !escaped[slot]);
    accesses
}

/// Cuts a slot so that each access, or else each of its elements, covers whole pieces or reads an element of one.
fn partition(f: &mut Function, mut accesses: Vec<Use>) -> Pieces {
    accesses.sort_unstable();
    accesses.dedup();
    let mut pieces = Pieces::new();
    let mut rest = &accesses[..];
    while let [(start, first, _), ..] = *rest {
        let mut end = start + 1;
        let overlaps =
            |&&(offset, ty, _): &&Use| (offset < end).then(|| end = end.max(offset + u64::from(ty.bytes()))).is_some();
        let cluster;
        (cluster, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
        if cluster.iter().all(|&(offset, ty, _)| offset == start && ty.bytes() == first.bytes()) {
            // Pointers sort last, and keep their origin if the variable is one.
            pieces.insert(start, f.vars.push(cluster[cluster.len() - 1].1));
            continue;
        }
        if let Some(vector) = read_by_element(cluster) {
            pieces.insert(start, f.vars.push(vector));
            continue;
        }
        let elements = cluster.iter().flat_map(|&(offset, ty, _)| {
            (0..ty.lanes).map(move |lane| (offset + u64::from(lane) * u64::from(ty.elem.bytes()), ty.elem))
        });
        let mut cuts = BTreeMap::<u64, Vec<Scalar>>::new();
        for (offset, elem) in elements {
            cuts.entry(offset).or_default().push(elem);
            cuts.entry(offset + u64::from(elem.bytes())).or_default();
        }
        for ((&from, starting), &to) in cuts.iter().zip(cuts.keys().skip(1)) {
            let mut at = from;
            while at < to {
                let bytes = 1 << (to - at).ilog2();
                let exact = starting.iter().copied().filter(|elem| at == from && elem.bytes() == bytes).max();
                pieces.insert(at, f.vars.push(exact.unwrap_or(Scalar::int(bytes)).into()));
                at += u64::from(bytes);
            }
        }
    }
    pieces
}

/// The type of the vector that these accesses move whole, if the others only load its elements.
fn read_by_element(cluster: &[Use]) -> Option<Type> {
    let (start, vector) = (cluster[0].0, cluster.iter().map(|&(_, ty, _)| ty).find(|ty| ty.is_vector())?);
    let suits = |&(offset, ty, is_store): &Use| match ty.is_vector() {
        true => (offset, ty) == (start, vector),
        false => {
            let (place, size) = (offset - start, u64::from(vector.elem.bytes()));
            !is_store && ty == vector.scalar() && place % size == 0 && place < vector.bytes().into()
        }
    };
    cluster.iter().all(suits).then_some(vector)
}

/// The variable that holds just the bytes of a `ty` at `offset`.
fn whole(b: &Builder, pieces: &Pieces, offset: u64, ty: Type) -> Option<Var> {
    pieces.get(&offset).copied().filter(|&var| b.f.vars[var].bytes() == ty.bytes())
}

fn read(b: &mut Builder, pieces: &Pieces, offset: u64, ty: Type) -> Value {
    let size = u64::from(ty.elem.bytes());
    if let Some(var) = whole(b, pieces, offset, ty) {
        let value = b.get(var);
        return b.bitcast(value, ty);
    }
    if ty.is_vector() {
        let lanes: Vec<Value> =
            (0..ty.lanes.into()).map(|lane: u64| read(b, pieces, offset + lane * size, ty.scalar())).collect();
        return b.build(&lanes);
    }
    if let Some((&start, &var)) = pieces.range(..=offset).next_back().filter(|it| b.f.vars[*it.1].is_vector()) {
        let vector = b.get(var);
        return b.extract(vector, ((offset - start) / size) as u8);
    }
    let word = Scalar::int(ty.bytes());
    let bits = pieces.range(offset..offset + size).fold(b.int(word.into(), 0), |bits, (&at, &var)| {
        let part = read(b, pieces, at, Scalar::int(b.f.vars[var].bytes()).into());
        let part = b.unsigned(part, word);
        let part = b.with(Binary::Shl, part, 8 * (at - offset) as i64);
        b.or(bits, part)
    });
    b.bitcast(bits, ty)
}

fn write(b: &mut Builder, pieces: &Pieces, offset: u64, value: Value) {
    let ty = b.ty(value);
    let size = u64::from(ty.elem.bytes());
    if let Some(var) = whole(b, pieces, offset, ty) {
        let value = b.bitcast(value, b.f.vars[var]);
        return b.set(var, value);
    }
    if ty.is_vector() {
        return (0..ty.lanes).for_each(|lane| {
            let element = b.extract(value, lane);
            write(b, pieces, offset + u64::from(lane) * size, element);
        });
    }
    let bits = b.bitcast(value, Scalar::int(ty.bytes()).into());
    for (&at, &var) in pieces.range(offset..offset + size) {
        let part = b.with(Binary::ShrU, bits, 8 * (at - offset) as i64);
        let part = b.unsigned(part, Scalar::int(b.f.vars[var].bytes()));
        write(b, pieces, at, part);
    }
}
