//! Arithmetic, bit operations, comparisons and logic.

use std::rc::Rc;

use davit_ir::{self as ir, Binary, Cast, Cond, Scalar, Unary, Value};
use spirv::Op;

use super::{Body, Made};
use crate::Result;
use crate::types::Sign::{Signed, Unsigned};
use crate::types::{Kind, Type};
use crate::words::Instruction;

/// The instructions that are one operation on two values of the result's type.
fn plain(op: Op) -> Option<(Kind, Binary)> {
    Some(match op {
        Op::IAdd => (Kind::Int, Binary::Add),
        Op::ISub => (Kind::Int, Binary::Sub),
        Op::IMul => (Kind::Int, Binary::Mul),
        Op::UDiv => (Kind::Int, Binary::DivU),
        Op::SDiv => (Kind::Int, Binary::DivS),
        Op::UMod => (Kind::Int, Binary::RemU),
        Op::SRem | Op::SMod => (Kind::Int, Binary::RemS),
        Op::BitwiseOr => (Kind::Int, Binary::Or),
        Op::BitwiseXor => (Kind::Int, Binary::Xor),
        Op::BitwiseAnd => (Kind::Int, Binary::And),
        Op::FAdd => (Kind::Float, Binary::FAdd),
        Op::FSub => (Kind::Float, Binary::FSub),
        Op::FMul => (Kind::Float, Binary::FMul),
        Op::FDiv => (Kind::Float, Binary::FDiv),
        Op::LogicalOr => (Kind::Bool, Binary::Or),
        Op::LogicalAnd => (Kind::Bool, Binary::And),
        Op::LogicalEqual | Op::LogicalNotEqual => (Kind::Bool, Binary::Xor),
        _ => return None,
    })
}

/// A comparison's condition, whether its operands change places, and whether its answer is negated.
fn comparison(op: Op) -> Option<(Cond, bool, bool)> {
    Some(match op {
        Op::IEqual => (Cond::Eq, false, false),
        Op::INotEqual => (Cond::Ne, false, false),
        Op::ULessThan | Op::UGreaterThan => (Cond::LtU, op == Op::UGreaterThan, false),
        Op::SLessThan | Op::SGreaterThan => (Cond::LtS, op == Op::SGreaterThan, false),
        Op::ULessThanEqual | Op::UGreaterThanEqual => (Cond::LeU, op == Op::UGreaterThanEqual, false),
        Op::SLessThanEqual | Op::SGreaterThanEqual => (Cond::LeS, op == Op::SGreaterThanEqual, false),
        Op::FOrdEqual => (Cond::FEq, false, false),
        Op::FUnordNotEqual => (Cond::FNe, false, false),
        Op::FOrdLessThan | Op::FOrdGreaterThan => (Cond::FLt, op == Op::FOrdGreaterThan, false),
        Op::FOrdLessThanEqual | Op::FOrdGreaterThanEqual => (Cond::FLe, op == Op::FOrdGreaterThanEqual, false),
        Op::FUnordLessThan | Op::FUnordGreaterThan => (Cond::FLe, op == Op::FUnordLessThan, true),
        Op::FUnordLessThanEqual | Op::FUnordGreaterThanEqual => (Cond::FLt, op == Op::FUnordLessThanEqual, true),
        _ => return None,
    })
}

/// The instructions that are a formula of all their operands.
fn formula(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::FRem => "fmod(a, b)",
        Op::IsNan => "isnan(a)",
        Op::IsInf => "isinf(a)",
        Op::IsFinite => "isfinite(a)",
        Op::IsNormal => "isnormal(a)",
        Op::SignBitSet => "signbit(a)",
        Op::LessOrGreater | Op::FOrdNotEqual => "islessgreater(a, b)",
        Op::FUnordEqual => "!islessgreater(a, b)",
        Op::Ordered => "isordered(a, b)",
        Op::Unordered => "isunordered(a, b)",
        Op::BitFieldInsert => "bitfield_insert(a, b, (uint)c, (uint)d)",
        Op::BitFieldSExtract => "bitfield_extract_signed(a, (uint)b, (uint)c)",
        Op::BitFieldUExtract => "bitfield_extract_unsigned(a, (uint)b, (uint)c)",
        Op::BitReverse => "bit_reverse(a)",
        _ => return None,
    })
}

pub fn expect(ty: &Type, kind: Kind) -> Result<ir::Type> {
    ensure!(ty.kind() == Some(kind), "its result has the wrong type");
    Ok(ty.lower())
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        if let Some((kind, op)) = plain(it.op) {
            expect(ty, kind)?;
            let (a, b) = (self.like(it, 2, ty)?, self.like(it, 3, ty)?);
            let value = self.combine(kind, op, a, b);
            return Ok(Some(match it.op {
                Op::LogicalEqual => self.with(Binary::Xor, value, 1),
                Op::SMod => self.take_sign(value, b),
                _ => value,
            }));
        }
        if let Some((cond, swaps, negates)) = comparison(it.op) {
            let kind = if cond.is_float() { Kind::Float } else { Kind::Int };
            let a = self.of_kind(it, 2, kind, expect(ty, Kind::Bool)?)?;
            let [a, b] = [a.value, self.like(it, 3, &a.ty)?].map(|value| self.widen(kind, value));
            let holds = if swaps { self.compare(cond, b, a) } else { self.compare(cond, a, b) };
            return Ok(Some(if negates { self.with(Binary::Xor, holds, 1) } else { holds }));
        }
        if let Some(text) = formula(it.op) {
            return self.formula(it, ty, text, &(2..it.words.len()).collect::<Vec<_>>(), &[Unsigned]).map(Some);
        }
        self.irregular(it, ty)
    }

    fn irregular(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        Ok(Some(match it.op {
            Op::SNegate => {
                let (zero, a) = (self.f.constant(expect(ty, Kind::Int)?, 0), self.like(it, 2, ty)?);
                self.binary(Binary::Sub, zero, a)
            }
            Op::FNegate => match (expect(ty, Kind::Float)?, self.like(it, 2, ty)?) {
                (lowered, a) if lowered.elem == Scalar::I16 => self.with(Binary::Xor, a, 0x8000),
                (lowered, a) => self.push(ir::Op::Unary(Unary::FNeg), lowered, &[a]),
            },
            Op::Not | Op::LogicalNot => {
                let kind = if it.op == Op::Not { Kind::Int } else { Kind::Bool };
                let a = expect(ty, kind).and_then(|_| self.like(it, 2, ty))?;
                let a = self.widen(kind, a);
                self.with(Binary::Xor, a, u64::MAX)
            }
            Op::ShiftLeftLogical => self.shift(it, ty, Binary::Shl)?,
            Op::ShiftRightLogical => self.shift(it, ty, Binary::ShrU)?,
            Op::ShiftRightArithmetic => self.shift(it, ty, Binary::ShrS)?,
            Op::BitCount => {
                let a = self.of_kind(it, 2, Kind::Int, expect(ty, Kind::Int)?)?.value;
                let count = self.push(ir::Op::Unary(Unary::Popcount), self.f.ty(a), &[a]);
                self.resize(Cast::Zext, count, ty.lower().elem)
            }
            Op::VectorTimesScalar => {
                let (a, b) = (self.like(it, 2, ty)?, self.like(it, 3, &*ty.element()?)?);
                let b = self.push(ir::Op::Splat, expect(ty, Kind::Float)?, &[b]);
                self.combine(Kind::Float, Binary::FMul, a, b)
            }
            Op::FMod => {
                let value = self.formula(it, ty, "fmod(a, b)", &[2, 3], &[Signed])?;
                let operands = [super::Operand { value, ty: ty.clone() }, self.operand(it, 3)?];
                let text = "copysign(islessgreater(a, a - a) & (signbit(a) != signbit(b)) ? a + b : a, b)";
                self.call_formula(it, Some(ty), text, &operands, &[Signed])?
            }
            Op::Dot => {
                let quarters: &[_] = match self.operand(it, 2)?.ty.parts() {
                    8 => &[".lo", ".hi"],
                    16 => &[".lo.lo", ".lo.hi", ".hi.lo", ".hi.hi"],
                    _ => &[""],
                };
                let terms: Vec<_> = quarters.iter().map(|part| format!("dot(a{part}, b{part})")).collect();
                self.formula(it, ty, &terms.join(" + "), &[2, 3], &[Signed])?
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => self.dot(it, ty)?,
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.with_overflow(it, ty)?,
            Op::Any | Op::All => {
                let vector = self.operand(it, 2)?;
                ensure!(vector.ty.kind() == Some(Kind::Bool), "its operand is not of truth values");
                let op = if it.op == Op::Any { Binary::Or } else { Binary::And };
                let lanes = self.lanes(vector.value).into_iter();
                let all = lanes.reduce(|a, b| self.binary(op, a, b)).unwrap_or(vector.value);
                self.mask(all)
            }
            Op::Select => self.choose(it, ty)?,
            Op::ExpectKHR => self.like(it, 2, ty)?,
            _ => return Ok(None),
        }))
    }

    /// A value as the IR computes with it: halves as floats, and truth values as masks.
    pub(super) fn widen(&mut self, kind: Kind, value: Value) -> Value {
        match kind {
            Kind::Float if self.f.ty(value).elem == Scalar::I16 => self.cast(Cast::FromHalf, value, Scalar::F32),
            Kind::Bool => self.mask(value),
            _ => value,
        }
    }

    fn combine(&mut self, kind: Kind, op: Binary, a: Value, b: Value) -> Value {
        let [wide_a, wide_b] = [a, b].map(|value| self.widen(kind, value));
        let value = self.binary(op, wide_a, wide_b);
        if kind == Kind::Float && wide_a != a { self.cast(Cast::ToHalf, value, Scalar::I16) } else { value }
    }

    /// Gives a remainder the sign of its divisor.
    fn take_sign(&mut self, remainder: Value, divisor: Value) -> Value {
        let signs = self.binary(Binary::Xor, remainder, divisor);
        let (differ, is_left) = (self.compare_with(Cond::LtS, signs, 0), self.compare_with(Cond::Ne, remainder, 0));
        let (moves, moved) = (self.binary(Binary::And, differ, is_left), self.binary(Binary::Add, remainder, divisor));
        self.select(moves, moved, remainder)
    }

    fn shift(&mut self, it: &Instruction, ty: &Type, op: Binary) -> Result<Value> {
        let (lowered, a) = (expect(ty, Kind::Int)?, self.like(it, 2, ty)?);
        let count = self.of_kind(it, 3, Kind::Int, lowered)?.value;
        // LLVM spells an `int` index as the top half of a `long`. The passes know the shapes of conversions.
        if let (Binary::ShrS, Scalar::I64, Some(32)) = (op, lowered.elem, self.f.bits(count))
            && let Some(narrow) = self.top_half(a, 4)
        {
            return Ok(self.cast(Cast::Sext, narrow, Scalar::I64));
        }
        let count = self.resize(Cast::Zext, count, lowered.elem);
        Ok(self.binary(op, a, count))
    }

    /// The top 32 bits of a value whose other bits are plainly zeros, looking `depth` operations back.
    fn top_half(&mut self, value: Value, depth: u32) -> Option<Value> {
        let narrow = self.f.ty(value).with_elem(Scalar::I32);
        if let Some(bits) = self.f.bits(value) {
            return (bits as u32 == 0).then(|| self.f.constant(narrow, bits >> 32));
        }
        let (ir::Op::Binary(op), &[a, b]) = (self.f[value].op, &self.f[value].args[..]) else { return None };
        let factor = match (op, self.f.bits(b)) {
            (Binary::Shl, Some(count @ 32..64)) => 1 << (count - 32),
            (Binary::Mul, Some(bits)) if bits as u32 == 0 => bits >> 32,
            (Binary::Add | Binary::Sub | Binary::Or, _) if depth > 0 => {
                let (a, b) = (self.top_half(a, depth - 1)?, self.top_half(b, depth - 1)?);
                return Some(self.binary(op, a, b));
            }
            _ => return None,
        };
        let low = self.cast(Cast::Trunc, a, Scalar::I32);
        Some(if factor == 1 { low } else { self.with(Binary::Mul, low, factor) })
    }

    /// A dot product of four bytes, which may be packed in an integer.
    fn dot(&mut self, it: &Instruction, ty: &Rc<Type>) -> Result<Value> {
        let (product, sign) = match it.op {
            Op::SDot | Op::SDotAccSat => ("dot(as_char4(a), as_char4(b))", Signed),
            Op::UDot | Op::UDotAccSat => ("dot(as_uchar4(a), as_uchar4(b))", Unsigned),
            _ => ("dot(as_char4(a), as_uchar4(b))", Signed),
        };
        if matches!(it.op, Op::SDot | Op::UDot | Op::SUDot) {
            return self.formula(it, ty, product, &[2, 3], &[sign]);
        }
        let text = format!("add_sat(({}){product}, c)", ty.name(sign).unwrap_or_default());
        self.formula(it, ty, &text, &[2, 3, 4], &[sign])
    }

    /// A struct of the result that wraps, and what it lacks.
    fn with_overflow(&mut self, it: &Instruction, ty: &Type) -> Result<Value> {
        let ((_, part), (offset, second)) = (ty.part(0)?, ty.part(1)?);
        ensure!(ty.is_aggregate() && part.is_like(&second), "its result must be a struct of two like members");
        let (elem, a, b) = (expect(&part, Kind::Int)?.elem, self.like(it, 2, &part)?, self.like(it, 3, &part)?);
        let (low, high) = match it.op {
            Op::UMulExtended => (self.binary(Binary::Mul, a, b), self.binary(Binary::MulHiU, a, b)),
            Op::SMulExtended => (self.binary(Binary::Mul, a, b), self.binary(Binary::MulHiS, a, b)),
            _ => {
                let low = self.binary(if it.op == Op::IAddCarry { Binary::Add } else { Binary::Sub }, a, b);
                let wraps = if it.op == Op::IAddCarry { [low, a] } else { [a, b] };
                let wraps = self.compare(Cond::LtU, wraps[0], wraps[1]);
                (low, self.cast(Cast::Zext, wraps, elem))
            }
        };
        let pair = self.slot(it.word(1)?, ty)?;
        let address = self.offset(pair, offset);
        self.store(pair, low, &part, false)?;
        self.store(address, high, &part, false).map(|()| pair)
    }

    fn choose(&mut self, it: &Instruction, ty: &Type) -> Result<Value> {
        let (test, yes, no) = (self.operand(it, 2)?, self.like(it, 3, ty)?, self.like(it, 4, ty)?);
        let fits = test.ty.kind() == Some(Kind::Bool) && [1, ty.lower().lanes].contains(&test.ty.lower().lanes);
        ensure!(fits, "its condition has the wrong type");
        let test = self.mask(test.value);
        Ok(self.select(test, yes, no))
    }
}
