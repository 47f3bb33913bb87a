//! Rules for integer and `Bool` arithmetic. Constants move outward, where they merge and become displacements.

use davit_ir::Binary::*;
use davit_ir::*;

use super::*;

pub fn binary(b: &mut Builder, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
    if let Some(constant) = number(b.f, y) {
        return with_constant(b, op, ty, x, constant);
    }
    match op {
        And | Or | MinS | MinU | MaxS | MaxU if x == y => Some(x),
        Sub | Xor if x == y => Some(b.int(ty, 0)),
        Shl | ShrS | ShrU | Rotl | DivS | DivU | RemS | RemU if b.f.bits(x) == Some(0) => Some(x),
        DivU | RemU => {
            let (_, count) = binary_of(b.f, y, Shl).filter(|&(one, _)| b.f.bits(one) == Some(1))?;
            let below = b.with(Sub, y, 1);
            Some(if op == DivU { b.binary(ShrU, x, count) } else { b.and(x, below) })
        }
        Add | Or | Xor if let Some(rotated) = rotation(b, op, x, y).or_else(|| rotation(b, op, y, x)) => Some(rotated),
        Add => add(b, x, y).or_else(|| add(b, y, x)),
        Sub => subtract(b, x, y),
        And | Or | Xor => logic(b, op, ty, x, y).or_else(|| logic(b, op, ty, y, x)),
        _ => None,
    }
}

fn with_constant(b: &mut Builder, op: Binary, ty: Type, x: Value, c: i64) -> Option<Value> {
    let (bits, width) = (c as u64 & ty.elem.ones(), i64::from(ty.elem.bits()));
    let power = bits.is_power_of_two().then(|| i64::from(bits.trailing_zeros()));
    Some(match (op, c) {
        (Add | Sub | Or | Xor | Shl | ShrS | ShrU | Rotl | MaxU, 0) | (Mul | DivS | DivU, 1) | (And | MinU, -1) => x,
        (Mul | And | MinU | MulHiS | MulHiU, 0) | (RemS | RemU, 1) => b.int(ty, 0),
        (Or, -1) => b.int(ty, -1),
        (Sub, _) => b.with(Add, x, c.wrapping_neg()),
        (Shl | ShrS | ShrU | Rotl, _) if !(0..width).contains(&c) => b.with(op, x, c.rem_euclid(width)),
        (Mul, _) if power.is_some() => b.with(Shl, x, power?),
        (DivU, _) if power.is_some() => b.with(ShrU, x, power?),
        (RemU, _) if power.is_some() => b.with(And, x, c.wrapping_sub(1)),
        (Mul, _) => return multiply(b, x, c),
        (Shl, _) => return multiply(b, x, 1 << c),
        (Xor, -1) if matches!(b.f[x].op, Op::Cmp(_)) => return compare::invert(b, x),
        (Add | And | Or | Xor | MinS | MinU | MaxS | MaxU, _) => {
            let Some((inner, first)) = binary_of(b.f, x, op).and_then(|(inner, y)| Some((inner, b.f.bits(y)?))) else {
                return (op == And && is_within(b.f, x, bits)).then_some(x);
            };
            b.with(op, inner, eval::binary(op, ty.elem, first, bits) as i64)
        }
        (ShrU, _) => match with_number(b.f, x, ShrU) {
            Some((inner, first)) if first + c < width => b.with(ShrU, inner, first + c),
            _ if is_within(b.f, x, (1 << c) - 1) => b.int(ty, 0),
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether `value` plainly has no bit outside `mask`.
fn is_within(f: &Function, value: Value, mask: u64) -> bool {
    let ones = f.ty(value).elem.ones();
    let possible = match (extension(f, value), with_number(f, value, ShrU)) {
        (Some((Cast::Zext, narrow)), _) => f.ty(narrow).elem.ones(),
        (_, Some((_, count @ 0..64))) if count < f.ty(value).elem.bits().into() => ones >> count,
        _ => ones,
    };
    possible & !mask == 0
}

fn multiply(b: &mut Builder, x: Value, factor: i64) -> Option<Value> {
    if let Some((inner, first)) = scaled(b.f, x) {
        return Some(b.with(Mul, inner, first.wrapping_mul(factor)));
    }
    let (inner, addend) = with_number(b.f, x, Add)?;
    let product = b.with(Mul, inner, factor);
    Some(b.with(Add, product, addend.wrapping_mul(factor)))
}

fn add(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    if let Some((inner, addend)) = with_number(b.f, x, Add).filter(|&(inner, _)| !is_hashed(b.f, inner, y)) {
        let sum = b.add(inner, y);
        return Some(b.with(Add, sum, addend));
    }
    if let Some((minuend, _)) = binary_of(b.f, x, Sub).filter(|&(_, subtrahend)| subtrahend == y) {
        return Some(minuend);
    }
    whole_of_division(b.f, x, y)
}

/// Whether a sum looks like a step of a hash, which is no address. Its constant stays where it is: outside, it would
/// lengthen the chain of steps, and be added again in each of them.
fn is_hashed(f: &Function, x: Value, y: Value) -> bool {
    [x, y].iter().any(|&it| matches!(f[it].op, Op::Binary(Xor | Rotl) | Op::Call(_)))
}

/// `a`, if `x + y` is `a / n * n + a % n`: a global id that was put together from its group and local ids.
fn whole_of_division(f: &Function, x: Value, y: Value) -> Option<Value> {
    let (quotient, n) = scaled(f, x)?;
    let shifted = with_number(f, quotient, ShrU).filter(|&(_, count)| (0..63).contains(&count));
    let (a, divisor) = with_number(f, quotient, DivU).or(shifted.map(|(a, count)| (a, 1 << count)))?;
    let masked = with_number(f, y, And).filter(|_| n.count_ones() == 1).map(|(a, mask)| (a, mask.wrapping_add(1)));
    (n > 0 && divisor == n && with_number(f, y, RemU).or(masked)? == (a, n)).then_some(a)
}

fn subtract(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    if let Some((inner, addend)) = with_number(b.f, x, Add) {
        let difference = b.sub(inner, y);
        return Some(b.with(Add, difference, addend));
    }
    if let Some((inner, addend)) = with_number(b.f, y, Add) {
        let difference = b.sub(x, inner);
        return Some(b.with(Sub, difference, addend));
    }
    match (binary_of(b.f, x, Add)?, binary_of(b.f, y, Add)) {
        ((p, rest) | (rest, p), _) if p == y => Some(rest),
        ((p, u) | (u, p), Some((q, v) | (v, q))) if p == q => Some(b.sub(u, v)),
        _ => None,
    }
}

fn logic(b: &mut Builder, op: Binary, ty: Type, x: Value, y: Value) -> Option<Value> {
    if complement_of(b.f, x) == Some(y) {
        return Some(b.int(ty, if op == And { 0 } else { -1 }));
    }
    if let Some((p, q)) = binary_of(b.f, x, op).filter(|&(p, q)| p == y || q == y) {
        return Some(match op {
            Xor if p == y => q,
            Xor => p,
            _ => x,
        });
    }
    if let (Some((cast, p)), Some((other, q))) = (extension(b.f, x), extension(b.f, y))
        && cast == other
        && b.ty(p).elem == Scalar::Bool
        && b.ty(q).elem == Scalar::Bool
    {
        let truth = b.binary(op, p, q);
        return Some(b.resize(cast, truth, ty.elem));
    }
    None
}

/// The rotation of which `high` and `low` are the two halves.
fn rotation(b: &mut Builder, op: Binary, high: Value, low: Value) -> Option<Value> {
    let ((whole, right), elem) = (binary_of(b.f, low, ShrU)?, b.ty(low).elem);
    let width = i64::from(elem.bits());
    let Some(right) = number(b.f, right).filter(|right| (1..width).contains(right)) else {
        // Counts are taken modulo the width, and with counts of 0 only `|` gives the whole.
        let (_, left) = binary_of(b.f, high, Shl).filter(|&(same, _)| op == Or && same == whole)?;
        let ((p, p_sign, p_rest), (q, q_sign, q_rest)) = (count(b.f, left, width), count(b.f, right, width));
        let are_opposite = p == q && p_sign != q_sign && p_rest.wrapping_add(q_rest) % width == 0;
        return are_opposite.then(|| b.binary(Rotl, whole, left));
    };
    // By now the shift to the left has merged with whatever scaled the whole, or added to it.
    let ((x, factor, addend), (y, high_factor, high_addend)) = (linear(b.f, whole), linear(b.f, high));
    let is_shifted = |from: i64, to: i64| ((from << (width - right)) ^ to) as u64 & elem.ones() == 0;
    (x == y && is_shifted(factor, high_factor) && is_shifted(addend, high_addend))
        .then(|| b.with(Rotl, whole, width - right))
}

/// `value` as `x * factor + addend`.
fn linear(f: &Function, value: Value) -> (Value, i64, i64) {
    let (product, addend) = with_number(f, value, Add).unwrap_or((value, 0));
    let (x, factor) = scaled(f, product).unwrap_or((product, 1));
    (x, factor, addend)
}

/// A shift's count, modulo `width`, as a value, whether that is negated, and a constant to add.
fn count(f: &Function, value: Value, width: i64) -> (Value, bool, i64) {
    let masked = with_number(f, value, And).filter(|&(_, mask)| !mask & (width - 1) == 0);
    let value = masked.map_or(value, |(value, _)| value);
    match binary_of(f, value, Sub).and_then(|(from, x)| Some((number(f, from)?, x))) {
        Some((from, x)) => (x, true, from),
        None => (value, false, 0),
    }
}
