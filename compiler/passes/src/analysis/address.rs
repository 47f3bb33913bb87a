//! Takes a guarded access's offset apart, to see how it moves from lane to lane.

use davit_ir::*;
use smallvec::SmallVec;

use super::shapes::{Lanes, Shapes};
use crate::fold::{binary_of, extension, scaled};
use crate::optimise::prove::moved_type;

/// The most vectors that are loaded, and shuffled, in place of one gather.
const MOST_SPREAD: i64 = 4;

/// `Σ uniform + scale * extend(index)`.
pub struct Address {
    /// Values that are the same in all lanes, with their factors.
    pub uniform: SmallVec<[(Value, i64); 4]>,
    pub index: Value,
    /// How the index, an `I32`, is extended; `None` for an `I64`.
    pub extend: Option<Cast>,
    pub scale: i64,
}

/// How an access is made for all lanes.
pub enum Pattern {
    /// All lanes have one address.
    Uniform,
    /// The index has this stride, and the lanes lie close enough for whole-vector accesses.
    Strided(Address, i64),
    /// As `Strided`, or as `Uniform` for a stride of 0, if a test says so; else as `Scattered`.
    Likely(Address, i64),
    Scattered(Address),
    /// Each lane has bounds of its own.
    Unrelated,
    /// The lanes take turns.
    Serial,
}

impl Pattern {
    pub fn of(f: &Function, shapes: &Shapes, value: Value, lanes: u8) -> Self {
        let (Op::Guarded(access), &[base, offset, limit, ..]) = (f[value].op, &f[value].args[..]) else {
            return Self::Serial;
        };
        let is_uniform = |value: Value| shapes.lanes(value) == Lanes::UNIFORM;
        match access.kind {
            _ if lanes == 1 => return Self::Uniform,
            AccessKind::Atomic(_) => return Self::Serial,
            _ if !is_uniform(base) || !is_uniform(limit) => return Self::Unrelated,
            _ if is_uniform(offset) => return Self::Uniform,
            _ => {}
        }
        let address = Address::of(f, shapes, offset);
        let ty = moved_type(f, value);
        let is_close = |stride: i64| {
            let (step, element, bytes) =
                (stride.wrapping_mul(address.scale), i64::from(ty.elem.bytes()), i64::from(ty.bytes()));
            let most = if access.kind == AccessKind::Load {
                MOST_SPREAD * bytes
            } else {
                (bytes as u64).next_power_of_two() as i64
            };
            let least = if access.kind == AccessKind::Load { element } else { bytes };
            stride.unsigned_abs() < 1 << 20
                && (step == -element && !ty.is_vector()
                    || step % element == 0 && (least..=most.min(16 * element)).contains(&step))
        };
        match shapes.lanes(address.index) {
            Lanes::Exact(stride) if is_close(stride) => Self::Strided(address, stride),
            Lanes::Likely(stride) if is_close(stride) || stride == 0 && access.kind == AccessKind::Load => {
                Self::Likely(address, stride)
            }
            _ => Self::Scattered(address),
        }
    }
}

impl Address {
    fn of(f: &Function, shapes: &Shapes, offset: Value) -> Self {
        let mut address = Self { uniform: SmallVec::new(), index: offset, extend: None, scale: 1 };
        let is_uniform = |value: Value| shapes.lanes(value) == Lanes::UNIFORM;
        for _ in 0..16 {
            let Self { index, scale, .. } = address;
            match (binary_of(f, index, Binary::Add), scaled(f, index)) {
                (Some((uniform, rest) | (rest, uniform)), _) if is_uniform(uniform) => {
                    address.uniform.push((uniform, scale));
                    address.index = rest;
                }
                (_, Some((rest, factor @ 1..0x10_0000))) if scale * factor < 0x10_0000 => {
                    (address.index, address.scale) = (rest, scale * factor)
                }
                _ => break,
            }
        }
        if let Some((cast, narrow)) = extension(f, address.index) {
            // Bytes and shorts are indices too, by way of 32 bits.
            let is_word = f.ty(narrow) == Type::I32;
            if is_word || !shapes.lanes(address.index).is_exact() && shapes.lanes(narrow) == Lanes::Varying {
                (address.index, address.extend) = (narrow, Some(cast));
            }
        }
        address
    }
}

/// How many low bits of an integer are surely zero.
pub fn trailing_zeros(f: &Function, value: Value, depth: u32) -> u32 {
    let of = |operand: Value| if depth == 0 { 0 } else { trailing_zeros(f, operand, depth - 1) };
    match (f[value].op, &f[value].args[..], scaled(f, value)) {
        (Op::Const(bits), ..) => bits.trailing_zeros(),
        (_, _, Some((x, factor))) => (of(x) + factor.trailing_zeros()).min(64),
        (Op::Binary(Binary::Add | Binary::Sub | Binary::Or), &[x, y], _) | (Op::Select, &[_, x, y], _) => {
            of(x).min(of(y))
        }
        (Op::Binary(Binary::And | Binary::Mul), &[x, y], _) => of(x).max(of(y)),
        (Op::Cast(Cast::Zext | Cast::Sext | Cast::Trunc), &[x], _) => of(x),
        _ => 0,
    }
}
