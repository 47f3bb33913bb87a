//! Division by a constant as a multiplication, after Granlund and Montgomery (PLDI 1994).
//!
//! This is not among the rules that always apply, since the vectoriser can read a division but not its expansion.

use davit_ir::Binary::*;
use davit_ir::*;

use super::{number, unary_of};
use crate::builder::Builder;

/// The quotient or remainder of `x` by `divisor`, if that is a constant above one.
pub fn by_constant(b: &mut Builder, op: Binary, x: Value, divisor: Value) -> Option<Value> {
    let d = number(b.f, divisor).filter(|&d| d > 1 && b.optimise)?;
    let quotient = match op {
        DivU | RemU if d.count_ones() == 1 => b.with(ShrU, x, d.trailing_zeros().into()),
        DivU | RemU => unsigned(b, x, d as u128),
        DivS | RemS => signed(b, x, d as u128),
        _ => return None,
    };
    Some(if matches!(op, DivS | DivU) { quotient } else { b.add_scaled(x, quotient, -d) })
}

/// The same for 64-bit lanes that share a divisor, by Barrett's method: the estimate is at most one too small.
pub fn by_shared(b: &mut Builder, op: Binary, x: Value, divisor: Value) -> Option<Value> {
    let (ty, is_signed) = (b.ty(x), matches!(op, DivS | RemS));
    let is_wanted = matches!(op, DivU | RemU | DivS | RemS) && ty.elem == Scalar::I64 && b.optimise;
    let d = unary_of(b.f, divisor, Op::Splat).filter(|_| is_wanted)?;
    // All ones for a negative number, and what negates by such a sign.
    let sign = |b: &mut Builder, it: Value| if is_signed { b.with(ShrS, it, 63) } else { b.int(b.ty(it), 0) };
    let apply = |b: &mut Builder, it: Value, sign: Value| {
        let flipped = b.binary(Xor, it, sign);
        b.sub(flipped, sign)
    };
    let (x_sign, d_sign, most) = (sign(b, x), sign(b, d), b.i64(-1));
    let (x, d) = (apply(b, x, x_sign), apply(b, d, d_sign));
    let d = b.with(MaxU, d, 1);
    let [d, reciprocal, d_sign] = [d, b.binary(DivU, most, d), d_sign].map(|it| b.splat(it, ty.lanes));
    let estimate = b.binary(MulHiU, x, reciprocal);
    let product = b.binary(Mul, estimate, d);
    let rest = b.sub(x, product);
    let is_right = b.cmp(Cond::LtU, rest, d);
    let (first, second, sign) = match op {
        DivU | DivS => (estimate, b.with(Add, estimate, 1), b.binary(Xor, x_sign, d_sign)),
        _ => (rest, b.sub(rest, d), x_sign),
    };
    let magnitude = b.select(is_right, first, second);
    Some(apply(b, magnitude, sign))
}

fn unsigned(b: &mut Builder, x: Value, d: u128) -> Value {
    let (width, log) = (b.ty(x).elem.bits(), d.ilog2());
    let power = 1u128 << (width + log);
    let multiplier = power.div_ceil(d);
    if multiplier * d - power <= 1 << log {
        let high = b.with(MulHiU, x, multiplier as i64);
        return b.with(ShrU, high, log.into());
    }
    // The multiplier needs one bit more than the type has; its top bit is added by hand, without overflow.
    let high = b.with(MulHiU, x, (2 * power).div_ceil(d) as i64);
    let rest = b.sub(x, high);
    let half = b.with(ShrU, rest, 1);
    let sum = b.add(half, high);
    b.with(ShrU, sum, log.into())
}

fn signed(b: &mut Builder, x: Value, d: u128) -> Value {
    let (width, log) = (b.ty(x).elem.bits(), d.ilog2());
    let sign = b.with(ShrS, x, (width - 1).into());
    if d.is_power_of_two() {
        let bias = b.with(And, sign, d as i64 - 1);
        let biased = b.add(x, bias);
        return b.with(ShrS, biased, log.into());
    }
    let high = b.with(MulHiS, x, ((1u128 << (width + log)) / d + 1) as i64);
    let sum = b.add(high, x);
    let floor = b.with(ShrS, sum, log.into());
    b.sub(floor, sign)
}
