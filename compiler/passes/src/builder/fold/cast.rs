//! Rules for casts. Truncations move inward, since C and `size_t` widen much that need not be wide.

use davit_ir::*;

use super::*;

/// How many operations a truncation is pushed through.
const NARROWING_DEPTH: u32 = 5;

pub fn cast(b: &mut Builder, cast: Cast, ty: Type, x: Value) -> Option<Value> {
    let inner = match b.f[x].op {
        Op::Cast(inner) => Some((inner, b.f[x].args[0])),
        _ => None,
    };
    let is_narrow = |value: Value| (8..=32).contains(&b.ty(value).elem.bits());
    Some(match (cast, inner) {
        (Cast::Bitcast, _) if b.ty(x) == ty => x,
        (Cast::Bitcast, Some((Cast::Bitcast, source))) => b.bitcast(source, ty),
        (Cast::Zext | Cast::Sext, Some((Cast::Zext, source))) => b.unsigned(source, ty.elem),
        (Cast::Sext, Some((Cast::Sext, source))) | (Cast::Trunc, Some((Cast::Trunc, source))) => {
            b.resize(cast, source, ty.elem)
        }
        (Cast::Trunc, Some((extend @ (Cast::Zext | Cast::Sext), source))) => b.resize(extend, source, ty.elem),
        (Cast::Trunc, _) if b.ty(x).elem == Scalar::I64 && narrows(b.f, x) => narrow(b, x, ty)?,
        (Cast::Trunc, _) if ty.elem.bits() < 32 => narrow_choice(b, x, ty)?,
        (Cast::FConvert, Some((Cast::FConvert, source))) if ty.elem == Scalar::F32 => source,
        (Cast::SToF, Some((Cast::Sext, source))) if b.ty(x).elem == Scalar::I64 && is_narrow(source) => {
            let word = b.resize(Cast::Sext, source, Scalar::I32);
            b.emit(Op::Cast(Cast::SToF), ty, &[word])
        }
        (Cast::SToF | Cast::UToF, Some((Cast::Zext, source))) if b.ty(x).elem == Scalar::I64 && is_narrow(source) => {
            let word = b.unsigned(source, Scalar::I32);
            b.emit(Op::Cast(Cast::UToF), ty, &[word])
        }
        (Cast::UToF, Some((Cast::Zext, _))) => b.emit(Op::Cast(Cast::SToF), ty, &[x]),
        _ => return None,
    })
}

/// Whether the low bits of `value` come from extensions and constants, but for at most one operand at each step.
pub fn narrows(f: &Function, value: Value) -> bool {
    narrows_within(f, value, NARROWING_DEPTH)
}

fn narrows_within(f: &Function, value: Value, depth: u32) -> bool {
    use Binary::*;
    let deeper = |operand: Value| depth > 0 && narrows_within(f, operand, depth - 1);
    match (f[value].op, &f[value].args[..]) {
        (Op::Cast(Cast::Zext | Cast::Sext), _) => true,
        (Op::Binary(Add | Sub | Mul | And | Or | Xor), &[x, y]) => deeper(x) || deeper(y),
        (Op::Binary(Shl), &[x, count]) => f.bits(count).is_some() && deeper(x),
        _ => false,
    }
}

fn narrow(b: &mut Builder, value: Value, ty: Type) -> Option<Value> {
    if let Some((x, factor)) = scaled(b.f, value) {
        let x = b.unsigned(x, ty.elem);
        return Some(b.with(Binary::Mul, x, factor));
    }
    let (Op::Binary(op), &[x, y]) = (b.f[value].op, &b.f[value].args[..]) else { return None };
    let (x, y) = (b.unsigned(x, ty.elem), b.unsigned(y, ty.elem));
    Some(b.binary(op, x, y))
}

/// A select, minimum or maximum of values that were promoted from `ty`.
fn narrow_choice(b: &mut Builder, value: Value, ty: Type) -> Option<Value> {
    use Binary::*;
    let Inst { op, args, .. } = b.f[value].clone();
    let (Op::Select | Op::Binary(MinS | MinU | MaxS | MaxU), &[.., x, y]) = (op, &args[..]) else { return None };
    let (cast, x, y) = compare::unextended(b, x, y).filter(|&(_, x, _)| b.ty(x) == ty)?;
    Some(match (op, cast) {
        (Op::Binary(MinS), Cast::Zext) => b.binary(MinU, x, y),
        (Op::Binary(MaxS), Cast::Zext) => b.binary(MaxU, x, y),
        (Op::Binary(op), _) => b.binary(op, x, y),
        _ => b.select(args[0], x, y),
    })
}
