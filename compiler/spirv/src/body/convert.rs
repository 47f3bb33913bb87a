//! Conversions. Those that round or saturate as OpenCL C's do by default are the IR's own; the rest are the library's.

use std::rc::Rc;

use davit_ir::{self as ir, Cast, Scalar, Value};
use spirv::Op;

use super::arithmetic::expect;
use super::{Body, Made};
use crate::Result;
use crate::types::Kind::{Float, Int};
use crate::types::Sign::{Signed, Unsigned};
use crate::types::{Kind, Shape, Sign, Type};
use crate::words::Instruction;

type Class = (Kind, Sign);

/// What a conversion of numbers takes and gives.
fn classes(op: Op) -> Option<(Class, Class)> {
    Some(match op {
        Op::ConvertFToU => ((Float, Signed), (Int, Unsigned)),
        Op::ConvertFToS => ((Float, Signed), (Int, Signed)),
        Op::ConvertSToF => ((Int, Signed), (Float, Signed)),
        Op::ConvertUToF => ((Int, Unsigned), (Float, Signed)),
        Op::UConvert => ((Int, Unsigned), (Int, Unsigned)),
        Op::SConvert => ((Int, Signed), (Int, Signed)),
        Op::FConvert => ((Float, Signed), (Float, Signed)),
        Op::SatConvertSToU => ((Int, Signed), (Int, Unsigned)),
        Op::SatConvertUToS => ((Int, Unsigned), (Int, Signed)),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn convert(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        let Some((from, to)) = classes(it.op) else { return self.reinterpret(it, ty) };
        self.number(it, ty, from, to).map(Some)
    }

    /// Only a conversion can saturate, or round other than to nearest.
    pub(super) fn check_conversion_decorations(&self, it: &Instruction) -> Result {
        let (note, to) = (self.unit.notes.of(it.word(1)?), classes(it.op).map(|(_, (to, _))| to));
        ensure!(!note.saturates || to == Some(Int), "only a conversion to integers can saturate");
        ensure!(matches!(note.rounding, None | Some("_rte")) || to.is_some(), "only a conversion has a rounding mode");
        Ok(())
    }

    fn reinterpret(&mut self, it: &Instruction, ty: &Type) -> Made {
        Ok(Some(match it.op {
            Op::ConvertPtrToU => {
                let operand = self.operand(it, 2)?;
                let pointer = if operand.ty.is_handle() { operand.value } else { self.pointer(it, 2)?.value };
                let address = self.bitcast(pointer, ir::Type::I64)?;
                self.resize(Cast::Zext, address, expect(ty, Int)?.elem)
            }
            Op::ConvertUToPtr => {
                ensure!(matches!(ty.shape, Shape::Pointer(..)) || ty.is_handle(), "its result must be a pointer");
                let number = self.of_kind(it, 2, Int, ir::Type::I64)?.value;
                let address = self.resize(Cast::Zext, number, Scalar::I64);
                self.bitcast(address, ty.lower())?
            }
            Op::Bitcast => {
                let operand = self.operand(it, 2)?;
                let has_bits = |ty: &Type| {
                    ty.is_handle()
                        || ty.odd_bits.is_none()
                            && matches!(ty.shape, Shape::Number(Int | Float, _) | Shape::Pointer(..))
                };
                ensure!(has_bits(ty) && has_bits(&operand.ty), "it takes only numbers and pointers");
                self.bitcast(operand.value, ty.lower())?
            }
            _ => return Ok(None),
        }))
    }

    fn number(&mut self, it: &Instruction, ty: &Rc<Type>, (from, sign): Class, (to, to_sign): Class) -> Result<Value> {
        let (elem, value) = (ty.lower().elem, self.of_kind(it, 2, from, expect(ty, to)?)?.value);
        let note = self.unit.notes.of(it.word(1)?);
        let saturates = to == Int && (note.saturates || from == Int && sign != to_sign);
        let rounds_twice = (self.f.ty(value).elem, to, elem) == (Scalar::F64, Float, Scalar::I16);
        if saturates || rounds_twice || note.rounding.is_some() {
            let (name, rounding) = (ty.name(to_sign).unwrap_or_default(), note.rounding.unwrap_or_default());
            let text = format!("convert_{name}{}{rounding}(a)", if saturates { "_sat" } else { "" });
            return self.formula(it, ty, &text, &[2], &[sign]);
        }
        let extend = if sign == Signed { Cast::Sext } else { Cast::Zext };
        let (value, float) = (self.widen(from, value), if elem == Scalar::I16 { Scalar::F32 } else { elem });
        let wide = match (from, to) {
            (Int, Int) => return Ok(self.resize(extend, value, elem)),
            (_, Int) => {
                let cast = if to_sign == Unsigned && elem.bytes() >= 4 { Cast::FToU } else { Cast::FToS };
                let whole = self.cast(cast, value, elem.max(Scalar::I32));
                return Ok(self.resize(extend, whole, elem));
            }
            (Int, _) => {
                let word = self.resize(extend, value, self.f.ty(value).elem.max(Scalar::I32));
                self.cast(if sign == Unsigned && word == value { Cast::UToF } else { Cast::SToF }, word, float)
            }
            _ if self.f.ty(value).elem == float => value,
            _ => self.cast(Cast::FConvert, value, float),
        };
        Ok(if float == elem { wide } else { self.cast(Cast::ToHalf, wide, elem) })
    }
}
