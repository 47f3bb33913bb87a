//! Implicit conversions and casts.

use davit_ir::{Cast, Cond, Op, Span, eval};

use super::Checker;
use crate::diagnostics::Result;
use crate::literal::half_of_double;
use crate::tree::{Expr, Kind};
use crate::types::{Elem, ElemExt, RESTRICT, Record, Shape, Type};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Assignment,
    Initializer,
    Argument,
    Result,
}

impl Use {
    fn phrase(self) -> &'static str {
        match self {
            Self::Assignment => "assigning to {} from {}",
            Self::Initializer => "initializing {} with an expression of type {}",
            Self::Argument => "initializing a parameter of type {} with an argument of type {}",
            Self::Result => "initializing a result of type {} with an expression of type {}",
        }
    }
}

/// What is wrong with converting a pointer to one type into a pointer to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerFault {
    AddressSpace,
    Incompatible,
    Qualifiers,
}

pub fn pointer_fault<'a>(from: Type<'a>, to: Type<'a>) -> Option<PointerFault> {
    if !to.space.contains(from.space) {
        Some(PointerFault::AddressSpace)
    } else if !(from.is_void() || to.is_void() || from.is_like(to)) {
        Some(PointerFault::Incompatible)
    } else {
        (from.qualifiers & !to.qualifiers & !RESTRICT != 0).then_some(PointerFault::Qualifiers)
    }
}

pub fn is_null(value: Expr) -> bool {
    value.bits() == Some(0) && (value.ty.integer().is_some() || value.ty.pointee().is_some_and(Type::is_void))
}

/// The truth values of which an integer is the extension.
pub fn extended_mask(value: Expr<'_>) -> Option<Expr<'_>> {
    match value.kind {
        Kind::Op(Op::Cast(Cast::Zext | Cast::Sext), [mask]) if mask.ty.is_bool() && !value.ty.is_bool() => Some(mask),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// Whether each lane of a scalar, vector or pointer differs from zero.
    pub fn truth(&mut self, value: Expr<'a>) -> Expr<'a> {
        let (elem, lanes) = value.ty.arithmetic().unwrap_or((Elem::ULong, 1));
        match elem {
            Elem::Bool => return value,
            Elem::Half => {
                let single = self.convert_lanes(value, Elem::Float);
                return self.truth(single);
            }
            _ => {}
        }
        extended_mask(value).unwrap_or_else(|| {
            let cond = if elem.is_floating() { Cond::FNe } else { Cond::Ne };
            let operands = [value, self.constant(value.ty, 0, value.span)];
            self.op(Op::Cmp(cond), Type::value(Elem::Bool, lanes), &operands, value.span)
        })
    }

    /// The `bool` that decides a statement or a scalar operator.
    pub fn condition(&mut self, expr: Expr<'a>) -> Result<Expr<'a>> {
        let value = self.value(expr)?;
        match value.ty.shape {
            Shape::Value(_, 1) | Shape::Pointer(_) | Shape::Handle(_) => Ok(self.truth(value)),
            _ => Err(self.type_error(expr.span, "a condition requires a scalar type, not {}", &[value.ty])),
        }
    }

    /// Converts each lane of a scalar or a vector.
    pub fn convert_lanes(&mut self, value: Expr<'a>, to: Elem) -> Expr<'a> {
        let value =
            if let Kind::LongLong(bits) = value.kind { self.constant(value.ty, bits, value.span) } else { value };
        let Some((from, lanes)) = value.ty.arithmetic().filter(|&(from, _)| from != to) else { return value };
        let ty = Type::value(to, lanes);
        let is_narrow = |elem: Elem| elem.promoted() != elem;
        let through = match (from, to) {
            (_, Elem::Bool) => return self.truth(value),
            (Elem::Double, Elem::Half) => return self.double_to_half(value, ty),
            (Elem::Half, Elem::Float) => return self.cast_op(Cast::FromHalf, ty, value),
            (Elem::Float, Elem::Half) => return self.cast_op(Cast::ToHalf, ty, value),
            (Elem::Half, _) | (_, Elem::Half) => Elem::Float,
            _ if from.is_floating() != to.is_floating() && (is_narrow(from) || is_narrow(to)) => Elem::Int,
            _ if from.scalar() == to.scalar() => return self.reinterpret(value, ty),
            _ => return self.cast_op(direct_cast(from, to), ty, value),
        };
        let value = self.convert_lanes(value, through);
        self.convert_lanes(value, to)
    }

    fn double_to_half(&mut self, value: Expr<'a>, ty: Type<'a>) -> Expr<'a> {
        if let Some(bits) = value.bits() {
            return self.constant(ty, half_of_double(eval::float(davit_ir::Scalar::F64, bits)), value.span);
        }
        let name = format!("convert_{}", ty.display(self.symbols, crate::types::Style::Link));
        let name = self.symbols.intern(&name);
        self.call_overloads(name, &[], &[value], value.span).unwrap_or_else(|_| self.constant(ty, 0, value.span))
    }

    /// Converts a scalar to a scalar or to every lane of a vector, or a vector to one of as many lanes.
    pub fn convert_arithmetic(&mut self, value: Expr<'a>, (elem, lanes): (Elem, u8)) -> Expr<'a> {
        let converted = self.convert_lanes(value, elem);
        if lanes == 1 || value.ty.vector().is_some() {
            return converted;
        }
        self.op(Op::Splat, Type::value(elem, lanes), &[converted], value.span)
    }

    /// The conversions that a cast and an assignment share.
    fn convert_plainly(&mut self, value: Expr<'a>, to: Type<'a>) -> Option<Expr<'a>> {
        Some(match (value.ty.shape, to.shape) {
            // True is -1 in each lane, of a floating type too. As an operand, or in a vector literal, it is 1.
            (Shape::Value(Elem::Bool, 1), Shape::Value(elem, lanes @ 2..))
                if !(elem.is_floating() && self.settings.is_first_edition()) =>
            {
                let all_bits = self.cast_op(Cast::Sext, Type::INT, value);
                self.convert_arithmetic(all_bits, (elem, lanes))
            }
            (Shape::Value(_, 1), Shape::Value(elem, lanes)) => self.convert_arithmetic(value, (elem, lanes)),
            (Shape::Pointer(_), Shape::Value(Elem::Bool, 1)) => self.truth(value),
            (_, Shape::Pointer(_) | Shape::Event | Shape::Handle(_)) if is_null(value) => {
                self.constant(to, 0, value.span)
            }
            (_, Shape::Sampler) if value.ty.integer().is_some() => {
                if !value.is_constant() {
                    self.unportable(value.span, "a sampler is made only from a constant");
                }
                let bits = self.convert_lanes(value, Elem::UInt);
                self.reinterpret(bits, to)
            }
            (Shape::Image(from, _), Shape::Image(kind, _)) if from == kind && self.in_library => value,
            (Shape::Pointer(_) | Shape::Void, _) => return None,
            _ => Some(value).filter(|value| value.ty.is_like(to))?,
        })
    }

    /// The conversions between pointers and integers.
    fn convert_address(&mut self, value: Expr<'a>, to: Type<'a>) -> Option<Expr<'a>> {
        if let Some(elem) = to.integer().filter(|_| value.ty.pointee().is_some()) {
            return Some(self.convert_lanes(self.reinterpret(value, Type::ULONG), elem));
        }
        value.ty.integer().and(to.pointee())?;
        let address = self.convert_lanes(value, Elem::Long);
        Some(self.reinterpret(address, to))
    }

    /// Converts as if by assignment.
    pub fn convert(&mut self, expr: Expr<'a>, to: Type<'a>, usage: Use) -> Result<Expr<'a>> {
        let (value, span) = (self.value(expr)?, expr.span);
        let to = match to.shape {
            Shape::Atomic(elem) if usage == Use::Initializer => Type::value(elem, 1),
            _ => to.unqualified(),
        };
        if let Some(converted) = self.convert_plainly(value, to) {
            return Ok(converted);
        }
        let explain = |this: &Self, before: &str, after: &str| {
            this.describe(&format!("{before}{}{after}", usage.phrase()), &[to, value.ty])
        };
        if let (Some(from), Some(target)) = (value.ty.pointee(), to.pointee()) {
            match pointer_fault(from, target) {
                Some(PointerFault::AddressSpace) => {
                    return self.error(span, explain(self, "", " changes address space of pointer"));
                }
                Some(PointerFault::Incompatible)
                    if from.pointee().zip(target.pointee()).is_some_and(|(a, b)| a.space != b.space) =>
                {
                    self.unportable(span, explain(self, "", " changes address space of nested pointer"));
                }
                Some(PointerFault::Incompatible) => self.warn(span, explain(self, "incompatible pointer types ", "")),
                Some(PointerFault::Qualifiers) => self.warn(span, explain(self, "", " discards qualifiers")),
                None => {}
            }
            return Ok(self.reinterpret(value, to));
        }
        let Some(converted) = self.convert_address(value, to) else {
            return self.error(span, explain(self, "incompatible types ", ""));
        };
        self.unportable(span, explain(self, "incompatible conversion between pointer and integer ", ""));
        Ok(converted)
    }

    pub fn warn(&mut self, span: Span, message: impl std::fmt::Display) {
        if !self.in_library {
            self.log.warning(span, message);
        }
    }

    pub fn cast(&mut self, expr: Expr<'a>, to: Type<'a>, span: Span) -> Result<Expr<'a>> {
        let (value, to) = (self.value(expr)?, to.unqualified());
        if to.is_void() {
            return Ok(self.node(Kind::Comma(value, self.nothing(span)), to, span));
        }
        self.require_value(to, span);
        if to.is_gnu_vector && value.ty.arithmetic().is_some() && value.ty.size() == to.size() {
            return self.as_type(value, to, span);
        }
        if let Some(converted) = self.convert_plainly(value, to).or_else(|| self.convert_address(value, to)) {
            return Ok(converted);
        }
        if let Shape::Record(Record { is_union: true, layout, .. }) = to.shape
            && layout.get().is_some_and(|layout| layout.fields.iter().any(|field| field.ty.is_like(value.ty)))
        {
            let whole = self.literal(to, &[(0, value)], true, span);
            return self.value(whole);
        }
        let message = match value.ty.pointee().zip(to.pointee()) {
            Some((from, target)) if from.space.contains(target.space) || target.space.contains(from.space) => {
                return Ok(self.reinterpret(value, to));
            }
            Some(_) if self.in_library => return Ok(self.reinterpret(value, to)),
            Some(_) => "casting {} to type {} changes address space of pointer",
            None if value.ty.vector().is_some() => "invalid conversion from vector type {} to {}; use convert_ or as_",
            None => "invalid conversion from {} to {}",
        };
        Err(self.type_error(span, message, &[value.ty, to]))
    }
}

/// The one instruction that converts between these types.
fn direct_cast(from: Elem, to: Elem) -> Cast {
    match (from.is_floating(), to.is_floating()) {
        (true, true) => Cast::FConvert,
        (true, false) if to.has_sign() => Cast::FToS,
        (true, false) => Cast::FToU,
        (false, true) if from.has_sign() => Cast::SToF,
        (false, true) => Cast::UToF,
        _ if to.scalar().bits() < from.scalar().bits() => Cast::Trunc,
        _ if from.has_sign() => Cast::Sext,
        _ => Cast::Zext,
    }
}
