//! Integers that are linear in others. [`gain`] gives their strides, whether from lane to lane, row to row or trip to
//! trip, and [`Affine`] takes an offset apart.
//!
//! Both hold modulo the type's range. Only an extension can break that, by showing where its operand wraps.

use davit_ir::*;
use smallvec::SmallVec;

use crate::pattern::{binary_of, complement_of, number, scaled};

/// The most parts of a sum that are looked at.
const MOST_STEPS: usize = 16;

/// What a value gains at each step, if it is linear in its operands and `of` knows what they gain.
///
/// An extension gains as its operand does *until that wraps*. A caller must prove or test that it does not, unless the
/// result is only a hint.
pub fn gain(f: &Function, value: Value, of: impl Fn(Value) -> Option<i64>) -> Option<i64> {
    let Inst { op, ty, ref args, .. } = f[value];
    if !ty.elem.is_int() || ty.is_vector() {
        return None;
    }
    let gain = match (op, &args[..], scaled(f, value)) {
        (.., Some((x, factor))) => of(x)?.wrapping_mul(factor),
        (Op::Binary(Binary::Add), &[x, y], _) => of(x)?.wrapping_add(of(y)?),
        (Op::Binary(Binary::Sub), &[x, y], _) => of(x)?.wrapping_sub(of(y)?),
        (Op::Cast(Cast::Trunc | Cast::Zext | Cast::Sext), &[x], _) => of(x)?,
        _ => of(complement_of(f, value)?)?.wrapping_neg(),
    };
    Some(ty.elem.signed(gain as u64 & ty.elem.ones()))
}

/// Whether sums and products of a few such numbers stay far from 2^63.
pub fn is_near(number: i64) -> bool {
    number.unsigned_abs() < 1 << 20
}

/// `constant + Σ factor * term`, where each factor is positive and [near](is_near).
pub struct Affine {
    pub terms: SmallVec<[(Value, i64); 4]>,
    pub constant: i64,
}

impl Affine {
    /// Takes apart the sums and products that `opens` allows.
    pub fn of(f: &Function, value: Value, opens: impl Fn(Value) -> bool) -> Self {
        let mut affine = Self { terms: SmallVec::new(), constant: 0 };
        let (mut pending, mut steps) = (SmallVec::<[_; 4]>::from_iter([(value, 1)]), 0);
        while let Some((part, factor)) = pending.pop() {
            steps += 1;
            match (number(f, part), binary_of(f, part, Binary::Add), scaled(f, part)) {
                (Some(constant), ..) if is_near(constant) => affine.constant += constant * factor,
                _ if !opens(part) => affine.terms.push((part, factor)),
                (_, Some((x, y)), _) if steps <= MOST_STEPS => pending.extend([(x, factor), (y, factor)]),
                (.., Some((x, by @ 1..))) if is_near(by) && is_near(by * factor) => pending.push((x, by * factor)),
                _ => affine.terms.push((part, factor)),
            }
        }
        affine
    }

    /// Its one term and that term's factor, if the constant cannot bring a 32-bit index from where it wraps into a small
    /// allocation. An access at such an index is out of range on both sides of the wrap.
    pub fn sole_term(&self) -> Option<(Value, i64)> {
        const HARMLESS: std::ops::Range<i64> = -2048..1 << 30;
        let [term] = self.terms[..] else { return None };
        HARMLESS.contains(&self.constant).then_some(term)
    }
}
