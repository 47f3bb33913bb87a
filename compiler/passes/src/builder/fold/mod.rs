//! Peephole rules: each gives a simpler value that has the same bits as an instruction would.

mod cast;
mod compare;
pub mod divide;
mod integer;
mod vector;

use davit_ir::*;
use smallvec::SmallVec;

pub use self::cast::narrows;
use crate::builder::Builder;
use crate::pattern::*;

/// A value that can stand for the instruction, if a rule applies. Rules may add instructions.
pub fn fold(b: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    if let Some(constant) = evaluate(b.f, op, ty, args) {
        return Some(constant);
    }
    if !b.optimise {
        return None;
    }
    match (op, args) {
        (Op::Binary(op), &[x, y]) if op.is_float() => float_binary(b, op, ty, x, y),
        (Op::Binary(op), &[x, y]) => integer::binary(b, op, ty, x, y),
        (Op::Unary(Unary::FNeg), &[x]) => unary_of(b.f, x, Op::Unary(Unary::FNeg)),
        (Op::Fma, &[x, y, z]) => fma(b, x, y, z),
        (Op::Cmp(cond), &[x, y]) => compare::compare(b, cond, ty, x, y),
        (Op::Select, &[test, yes, no]) => compare::select(b, ty, test, yes, no),
        (Op::Cast(cast), &[x]) => cast::cast(b, cast, ty, x),
        (Op::PtrAdd, &[pointer, offset]) if b.f.bits(offset) == Some(0) => Some(pointer),
        (Op::AnyItem | Op::Unanimous | Op::Agreed, &[x, ..]) if b.f.bits(x).is_some() => Some(x),
        _ => vector::fold(b, op, ty, args),
    }
}

/// The result of a lanewise operation on constants.
fn evaluate(f: &mut Function, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    if args.is_empty() || !args.iter().all(|&arg| matches!(f[arg].op, Op::Const(_) | Op::ConstVector)) {
        return None;
    }
    let from = f.ty(args[0]).elem;
    let count = if args.iter().all(|&arg| f.bits(arg).is_some()) { 1 } else { ty.lanes.into() };
    let lane = |index: usize| {
        let bits = args.iter().map(|&arg| f.bits(*f[arg].args.get(index).unwrap_or(&arg)));
        eval::lane(op, ty.elem, from, &bits.collect::<Option<SmallVec<[u64; 3]>>>()?)
    };
    let lanes = (0..count).map(lane).collect::<Option<SmallVec<[u64; 16]>>>()?;
    (!lanes.is_empty()).then(|| f.constant_lanes(ty, &lanes))
}

fn float(f: &Function, value: Value) -> Option<f64> {
    f.bits(value).map(|bits| eval::float(f.ty(value).elem, bits))
}

fn float_binary(b: &mut Builder, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
    let constant = float(b.f, y)?;
    let is_power_of_two = constant.to_bits() << 12 == 0 && (1e-30..1e30).contains(&constant.abs());
    match op {
        Binary::FMul | Binary::FDiv if constant == 1.0 => Some(x),
        Binary::FSub if constant.to_bits() == 0 => Some(x),
        Binary::FDiv if is_power_of_two => {
            let reciprocal = b.f.constant(ty, eval::float_bits(ty.elem, constant.recip()));
            Some(b.binary(Binary::FMul, x, reciprocal))
        }
        _ => None,
    }
}

fn fma(b: &mut Builder, x: Value, y: Value, z: Value) -> Option<Value> {
    [(x, y), (y, x)]
        .into_iter()
        .find(|&(_, factor)| float(b.f, factor) == Some(1.0))
        .map(|(other, _)| b.binary(Binary::FAdd, other, z))
}
