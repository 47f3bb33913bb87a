//! The unary, binary and conditional operators.

use davit_ir::{Binary, Cast, Cond, Op, Span, Unary};

use super::convert::{extended_mask, is_null};
use super::data::fixed_address;
use super::fold::is_current;
use super::{Checker, number};
use crate::diagnostics::{Reported, Result};
use crate::token::Tok;
use crate::tree::{Expr, Kind};
use crate::types::{Elem, ElemExt, Shape, Type};

type Pair<'a> = (Expr<'a>, Expr<'a>);

/// The instruction for an arithmetic operator on operands of one type.
fn instruction(operator: Tok, elem: Elem) -> Option<Binary> {
    let (unsigned, signed, floating) = match operator {
        Tok::Plus => (Binary::Add, Binary::Add, Some(Binary::FAdd)),
        Tok::Minus => (Binary::Sub, Binary::Sub, Some(Binary::FSub)),
        Tok::Star => (Binary::Mul, Binary::Mul, Some(Binary::FMul)),
        Tok::Slash => (Binary::DivU, Binary::DivS, Some(Binary::FDiv)),
        Tok::Percent => (Binary::RemU, Binary::RemS, None),
        Tok::And => (Binary::And, Binary::And, None),
        Tok::Or => (Binary::Or, Binary::Or, None),
        Tok::Xor => (Binary::Xor, Binary::Xor, None),
        Tok::Shl => (Binary::Shl, Binary::Shl, None),
        Tok::Shr => (Binary::ShrU, Binary::ShrS, None),
        _ => return None,
    };
    if elem.is_floating() { floating } else { Some(if elem.has_sign() { signed } else { unsigned }) }
}

/// The condition for a comparison, and whether it takes the operands the other way round.
fn comparison(operator: Tok, elem: Elem) -> Option<(Cond, bool)> {
    let conds = match operator {
        Tok::Equal => [Cond::Eq, Cond::Eq, Cond::FEq],
        Tok::NotEqual => [Cond::Ne, Cond::Ne, Cond::FNe],
        Tok::Less | Tok::Greater => [Cond::LtU, Cond::LtS, Cond::FLt],
        Tok::LessEqual | Tok::GreaterEqual => [Cond::LeU, Cond::LeS, Cond::FLe],
        _ => return None,
    };
    let index = if elem.is_floating() { 2 } else { usize::from(elem.has_sign()) };
    Some((conds[index], matches!(operator, Tok::Greater | Tok::GreaterEqual)))
}

/// The factors of a product that may be contracted, and whether it is negated.
fn product(value: Expr<'_>) -> Option<(Pair<'_>, bool)> {
    let (value, is_negated) = match value.kind {
        Kind::Op(Op::Unary(Unary::FNeg), [inner]) => (*inner, true),
        _ => (value, false),
    };
    let Kind::Op(Op::Binary(Binary::FMul), &[a, b]) = value.kind else { return None };
    Some(((a, b), is_negated))
}

impl<'a> Checker<'a> {
    fn invalid_operands(&mut self, (left, right): Pair<'a>, span: Span) -> Reported {
        self.type_error(span, "invalid operands to binary expression ({} and {})", &[left.ty, right.ty])
    }

    /// The usual arithmetic conversions.
    fn balance(&mut self, pair @ (left, right): Pair<'a>, span: Span) -> Result<(Pair<'a>, Elem, u8)> {
        let Some((a, b)) = left.ty.arithmetic().zip(right.ty.arithmetic()) else {
            return Err(self.invalid_operands(pair, span));
        };
        let (elem, lanes) = match (a.1, b.1) {
            (1, 1) => (std::cmp::max_by_key(a.0, b.0, |elem| elem.rank()).promoted(), 1),
            (1, _) if self.widens(left, b.0) => b,
            (_, 1) if self.widens(right, a.0) => a,
            (1, _) | (_, 1) => {
                let message = "scalar operand type has greater rank than the type of the vector element ({} and {})";
                return Err(self.type_error(span, message, &[left.ty, right.ty]));
            }
            _ if a == b => a,
            _ => {
                let message = "implicit conversions between vector types ({} and {}) are not permitted";
                return Err(self.type_error(span, message, &[left.ty, right.ty]));
            }
        };
        let mut convert = |value| self.convert_arithmetic(value, (elem, lanes));
        Ok(((convert(left), convert(right)), elem, lanes))
    }

    /// Whether a scalar may join a vector of `elem`. A constant of greater rank may, if it loses nothing.
    fn widens(&mut self, scalar: Expr<'a>, elem: Elem) -> bool {
        let Some((own, _)) = scalar.ty.arithmetic().filter(|(own, _)| own.rank() > elem.rank()) else { return true };
        if scalar.bits().is_none() || own.is_floating() != elem.is_floating() {
            return false;
        }
        let narrowed = self.convert_lanes(scalar, elem);
        let is_exact = self.convert_lanes(narrowed, own).bits() == scalar.bits();
        if is_exact {
            let (own, elem) = (own.name(), elem.name());
            self.unportable(
                scalar.span,
                format_args!("scalar operand of type '{own}' has greater rank than the vector's '{elem}'"),
            );
        }
        is_exact
    }

    /// A half is computed as a float.
    fn computed(&mut self, value: Expr<'a>) -> Expr<'a> {
        match value.ty.shape {
            Shape::Value(Elem::Half, _) => self.convert_lanes(value, Elem::Float),
            _ => value,
        }
    }

    /// Truth values as an operator gives them for operands of `elem`: 1 in a scalar, and -1 in a vector.
    fn truth_result(&self, mask: Expr<'a>, elem: Elem) -> Expr<'a> {
        match mask.ty.vector() {
            Some((_, lanes)) => self.cast_op(Cast::Sext, Type::value(elem.as_signed(), lanes), mask),
            None => self.cast_op(Cast::Zext, Type::INT, mask),
        }
    }

    pub fn binary(&mut self, operator: Tok, left: Expr<'a>, right: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let pair @ (left, right) = (self.value(left)?, self.value(right)?);
        match operator {
            Tok::AndAnd | Tok::OrOr => return self.logical(operator, pair, span),
            Tok::Equal | Tok::NotEqual if let Some([a, b]) = self.comparable_handles(left, right) => {
                return self.binary(operator, a, b, span);
            }
            _ if left.ty.pointee().or(right.ty.pointee()).is_some() => return self.on_pointers(operator, pair, span),
            Tok::Shl | Tok::Shr => return self.shift(operator, pair, span),
            _ => {}
        }
        if let Some(result) = self.long_long_binary(operator, pair, span)? {
            return Ok(result);
        }
        let ((a, b), elem, _) = self.balance(pair, span)?;
        let (a, b) = (self.computed(a), self.computed(b));
        if let Some(mask) = self.compare(operator, (a, b), elem, span) {
            return Ok(self.truth_result(mask, elem));
        }
        let op = instruction(operator, elem).ok_or_else(|| self.invalid_operands(pair, span))?;
        if matches!(operator, Tok::Slash | Tok::Percent) && number(b) == Some(0) {
            self.warn(span, "division by zero is undefined");
        }
        let result = match op {
            Binary::FAdd | Binary::FSub if self.contracts => self.contract(op, (a, b), span),
            Binary::And | Binary::Or | Binary::Xor => self.on_masks(op, (a, b), span),
            _ => None,
        };
        let result = result.unwrap_or_else(|| self.op(Op::Binary(op), a.ty.unqualified(), &[a, b], span));
        Ok(self.convert_lanes(result, elem))
    }

    fn compare(&self, operator: Tok, (a, b): Pair<'a>, elem: Elem, span: Span) -> Option<Expr<'a>> {
        let (cond, is_swapped) = comparison(operator, elem)?;
        let ty = Type::value(Elem::Bool, a.ty.lower().lanes);
        Some(self.ordered_op(Op::Cmp(cond), ty, &if is_swapped { [b, a] } else { [a, b] }, is_swapped, span))
    }

    /// Makes a sum with a product one instruction. As in clang, a product on the left goes first.
    fn contract(&self, op: Binary, (left, right): Pair<'a>, span: Span) -> Option<Expr<'a>> {
        let negate = |value: Expr<'a>, wanted: bool| match wanted {
            true => self.op(Op::Unary(Unary::FNeg), value.ty, &[value], span),
            false => value,
        };
        let subtracts = op == Binary::FSub;
        if let Some(((a, b), is_negated)) = product(left) {
            return Some(self.op(Op::Fma, left.ty, &[negate(a, is_negated), b, negate(right, subtracts)], span));
        }
        let ((a, b), is_negated) = product(right)?;
        let operands = [negate(a, is_negated != subtracts), b, left];
        Some(self.ordered_op(Op::Fma, right.ty, &operands, !is_current(left), span))
    }

    /// Keeps a bitwise operator on two comparisons among truth values.
    fn on_masks(&self, op: Binary, (a, b): Pair<'a>, span: Span) -> Option<Expr<'a>> {
        let masks = [extended_mask(a)?, extended_mask(b)?];
        match (a.kind, b.kind) {
            (Kind::Op(extend, _), Kind::Op(other, _)) if extend == other => {
                Some(self.op(extend, a.ty, &[self.op(Op::Binary(op), masks[0].ty, &masks, span)], span))
            }
            _ => None,
        }
    }

    fn shift(&mut self, operator: Tok, pair @ (left, right): Pair<'a>, span: Span) -> Result<Expr<'a>> {
        let shapes = left.ty.arithmetic().zip(right.ty.arithmetic());
        let valid = shapes.filter(|&((_, lanes), count)| !count.0.is_floating() && (count.1 == 1 || count.1 == lanes));
        let (elem, lanes) = valid.ok_or_else(|| self.invalid_operands(pair, span))?.0;
        let elem = if lanes == 1 { elem.promoted() } else { elem };
        let op = instruction(operator, elem).ok_or_else(|| self.invalid_operands(pair, span))?;
        let (value, count) = (self.convert_lanes(left, elem), self.convert_arithmetic(right, (elem, lanes)));
        Ok(self.op(Op::Binary(op), Type::value(elem, lanes), &[value, count], span))
    }

    fn logical(&mut self, operator: Tok, pair @ (left, right): Pair<'a>, span: Span) -> Result<Expr<'a>> {
        let is_and = operator == Tok::AndAnd;
        if left.ty.vector().or(right.ty.vector()).is_some() {
            let ((a, b), elem, _) = self.balance(pair, span)?;
            let masks = [self.truth(a), self.truth(b)];
            let op = Op::Binary(if is_and { Binary::And } else { Binary::Or });
            return Ok(self.truth_result(self.op(op, masks[0].ty, &masks, span), elem));
        }
        let (a, b) = (self.condition(left)?, self.condition(right)?);
        let mask = match a.bits() {
            Some(bits) if (bits != 0) == is_and => b,
            Some(_) => a,
            None => self.node(if is_and { Kind::And(a, b) } else { Kind::Or(a, b) }, Type::BOOL, span),
        };
        Ok(self.truth_result(mask, Elem::Int))
    }

    fn on_pointers(&mut self, operator: Tok, pair @ (left, right): Pair<'a>, span: Span) -> Result<Expr<'a>> {
        match (operator, left.ty.pointee(), right.ty.pointee()) {
            (Tok::Plus | Tok::Minus, Some(target), None) if right.ty.integer().is_some() => {
                let bytes = self.scale(right, target, operator == Tok::Minus)?;
                Ok(self.op(Op::PtrAdd, left.ty, &[left, bytes], span))
            }
            (Tok::Plus, None, Some(target)) if left.ty.integer().is_some() => {
                let bytes = self.scale(left, target, false)?;
                Ok(self.ordered_op(Op::PtrAdd, right.ty, &[right, bytes], !is_current(left), span))
            }
            (Tok::Minus, Some(a), Some(b)) if a.is_like(b) => {
                self.check_spaces_meet(pair, span)?;
                let addresses = [self.reinterpret(left, Type::LONG), self.reinterpret(right, Type::LONG)];
                let bytes = match (fixed_address(left), fixed_address(right)) {
                    (Some((one, to)), Some((other, from))) if one == other => {
                        self.constant(Type::LONG, to.wrapping_sub(from), span)
                    }
                    _ => self.op(Op::Binary(Binary::Sub), Type::LONG, &addresses, span),
                };
                let stride = self.stride(a, span)?;
                let operands = [bytes, self.constant(Type::LONG, stride, span)];
                Ok(self.op(Op::Binary(Binary::DivS), Type::LONG, &operands, span))
            }
            _ if comparison(operator, Elem::ULong).is_some() => {
                let pointers = self.common_pointers(pair, span)?;
                let mask = self.compare(operator, pointers, Elem::ULong, span).ok_or(Reported)?;
                Ok(self.truth_result(mask, Elem::Int))
            }
            _ => Err(self.invalid_operands(pair, span)),
        }
    }

    /// As in GNU C, a pointer to `void` steps by bytes.
    fn stride(&mut self, target: Type<'a>, span: Span) -> Result<u64> {
        let size = target.size().or(target.is_void().then_some(1));
        size.ok_or_else(|| self.type_error(span, "arithmetic on a pointer to an incomplete type {}", &[target]))
    }

    /// The offset in bytes of the element at an integer `index`, or at its negative.
    pub(super) fn scale(&mut self, index: Expr<'a>, element: Type<'a>, is_negated: bool) -> Result<Expr<'a>> {
        let stride = self.stride(element, index.span)?;
        let stride = if is_negated { stride.wrapping_neg() } else { stride };
        let index = self.convert_lanes(index, Elem::Long);
        let operands = [index, self.constant(Type::LONG, stride, index.span)];
        Ok(if stride == 1 { index } else { self.op(Op::Binary(Binary::Mul), Type::LONG, &operands, index.span) })
    }

    fn check_spaces_meet(&mut self, (left, right): Pair<'a>, span: Span) -> Result<()> {
        match left.ty.pointee().zip(right.ty.pointee()) {
            Some((a, b)) if !a.space.contains(b.space) && !b.space.contains(a.space) => {
                let message = "{} and {} are pointers to non-overlapping address spaces";
                Err(self.type_error(span, message, &[left.ty, right.ty]))
            }
            _ => Ok(()),
        }
    }

    /// Gives one type to two operands, of which at least one is a pointer.
    fn common_pointers(&mut self, pair @ (left, right): Pair<'a>, span: Span) -> Result<Pair<'a>> {
        let ty = match (left.ty.pointee(), right.ty.pointee()) {
            (Some(_), _) if is_null(right) => left.ty,
            (_, Some(_)) if is_null(left) => right.ty,
            (Some(a), Some(b)) => {
                self.check_spaces_meet(pair, span)?;
                let is_mismatch = !a.is_like(b) && !a.is_void() && !b.is_void();
                if is_mismatch {
                    self.warn(span, self.describe("distinct pointer types ({} and {})", &[left.ty, right.ty]));
                }
                let target = if a.is_like(b) { a } else { Type::VOID };
                let space = if a.space.contains(b.space) { a.space } else { b.space };
                self.pointer_to(Type { qualifiers: a.qualifiers | b.qualifiers, space, ..target })
            }
            _ if left.ty.integer().or(right.ty.integer()).is_none() => return Err(self.invalid_operands(pair, span)),
            (pointee, _) => {
                self.warn(span, self.describe("mismatch of pointer and integer ({} and {})", &[left.ty, right.ty]));
                if pointee.is_some() { left.ty } else { right.ty }
            }
        };
        Ok((self.cast(left, ty, span)?, self.cast(right, ty, span)?))
    }

    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: Tok, operand: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let value = self.value(operand)?;
        let (elem, lanes) = match value.ty.shape {
            Shape::Pointer(_) if operator == Tok::Not => (Elem::Long, 1),
            Shape::Value(elem, lanes) if operator != Tok::Tilde || !elem.is_floating() => (elem, lanes),
            _ => return Err(self.type_error(span, "invalid argument type {} to unary expression", &[value.ty])),
        };
        let with = |this: &Self, op, value: Expr<'a>, bits| {
            this.op(Op::Binary(op), value.ty, &[value, this.constant(value.ty, bits, span)], span)
        };
        if operator == Tok::Not {
            let mask = self.truth(value);
            return Ok(self.truth_result(with(self, Binary::Xor, mask, 1), elem));
        }
        if let Some(result) = self.long_long_unary(operator, value, span) {
            return Ok(result);
        }
        let value = self.convert_lanes(value, if lanes == 1 { elem.promoted() } else { elem });
        Ok(match operator {
            Tok::Plus => value,
            Tok::Tilde => with(self, Binary::Xor, value, u64::MAX),
            _ if elem == Elem::Half => with(self, Binary::Xor, value, 0x8000),
            _ if elem.is_floating() => self.op(Op::Unary(Unary::FNeg), value.ty, &[value], span),
            _ => self.op(Op::Binary(Binary::Sub), value.ty, &[self.constant(value.ty, 0, span), value], span),
        })
    }

    /// `condition ? yes : no`
    pub fn choice(&mut self, condition: Expr<'a>, yes: Expr<'a>, no: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let condition = self.value(condition)?;
        let pair @ (yes, no) = (self.value(yes)?, self.value(no)?);
        if let Some(shape) = condition.ty.vector() {
            return self.select(condition, shape, pair, span);
        }
        let condition = self.condition(condition)?;
        let (yes, no) = match (yes.ty.shape, no.ty.shape) {
            (Shape::Value(..), Shape::Value(..)) => self.balance(pair, span)?.0,
            (Shape::Void, _) | (_, Shape::Void) => {
                (self.cast(yes, Type::VOID, span)?, self.cast(no, Type::VOID, span)?)
            }
            (Shape::Pointer(_), _) | (_, Shape::Pointer(_)) => self.common_pointers(pair, span)?,
            _ if yes.ty.is_like(no.ty) => pair,
            _ => return Err(self.type_error(span, "incompatible operand types ({} and {})", &[yes.ty, no.ty])),
        };
        Ok(match condition.bits() {
            Some(0) => no,
            Some(_) => yes,
            None => self.node(Kind::Choice(condition, yes, no), yes.ty, span),
        })
    }

    /// The conditional operator with a vector for its condition, whose top bits choose.
    fn select(&mut self, condition: Expr<'a>, shape: (Elem, u8), pair: Pair<'a>, span: Span) -> Result<Expr<'a>> {
        // Two scalars are not promoted, so that they can have the size of narrow lanes.
        let (pair, elem, lanes) = match (pair.0.ty.shape, pair.1.ty.shape) {
            (Shape::Value(a, 1), Shape::Value(b, 1)) => (pair, std::cmp::max_by_key(a, b, |it| it.rank()), shape.1),
            _ => self.balance(pair, span)?,
        };
        let ty = Type::value(elem, lanes);
        if shape.0.is_floating() || (elem.as_signed(), lanes) != (shape.0.as_signed(), shape.1) || ty.is_bool() {
            let message = "vector condition type {} is not an integer type with the lanes and size of result type {}";
            return Err(self.type_error(span, message, &[condition.ty, ty]));
        }
        let operands = (condition, self.constant(condition.ty, 0, span));
        let mask = extended_mask(condition).or_else(|| self.compare(Tok::Less, operands, Elem::Int, span));
        let [yes, no] = [pair.0, pair.1].map(|value| self.convert_arithmetic(value, (elem, lanes)));
        Ok(self.op(Op::Select, ty, &[mask.ok_or(Reported)?, yes, no], span))
    }

    pub fn comma(&mut self, left: Expr<'a>, right: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        Ok(if left.is_constant() { right } else { self.node(Kind::Comma(left, right), right.ty, span) })
    }
}
