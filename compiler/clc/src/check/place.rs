//! Places: reading them, assigning to them, taking their addresses and naming their parts.

use davit_ir::{Op, Span};

use super::{Checker, Use, number};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::token::Tok;
use crate::tree::{Entry, Expr, Init, Kind, Local, LocalId, Node};
use crate::types::{CONST, Elem, ElemExt, Shape, Space, Type, VOLATILE};

impl<'a> Checker<'a> {
    /// The value of an expression: what a place holds, or the address of an array's first element.
    #[inline]
    pub fn value(&mut self, expr: Expr<'a>) -> Result<Expr<'a>> {
        if expr.is_place() { self.read(expr) } else { Ok(expr) }
    }

    fn read(&mut self, place: Expr<'a>) -> Result<Expr<'a>> {
        let (ty, span) = (place.ty, place.span);
        match ty.shape {
            Shape::Array(array) => return Ok(self.address(place, self.pointer_to(array.element.within(ty)), span)),
            Shape::Void => {
                let address = self.address(place, self.pointer_to(ty), span);
                return self.cast(address, ty, span);
            }
            Shape::Record(_) if ty.size().is_none() => {
                return Err(self.type_error(span, "incomplete type {} where a complete type is required", &[ty]));
            }
            Shape::Atomic(_) => {
                return Err(self.type_error(span, "{} can be used only through atomic functions", &[ty]));
            }
            _ => self.require_value(ty, span),
        }
        Ok(self.known_contents(place).unwrap_or_else(|| self.node(Kind::Load(place), ty.unqualified(), span)))
    }

    /// What a `const` variable or a part of a `constant` one holds, which may then stand in constant expressions.
    fn known_contents(&self, place: Expr<'a>) -> Option<Expr<'a>> {
        let Node { ty, span, .. } = *place;
        match place.kind {
            _ if ty.has(VOLATILE) || ty.is_aggregate() => None,
            Kind::Local(id) => self.locals[id].constant.map(|value| &*self.arena.alloc(Node { span, ..*value })),
            Kind::Swizzle(vector, lanes) => Some(self.pick_lanes(self.known_contents(vector)?, lanes, span)),
            _ if ty.space == Space::Constant || ty.has(CONST) && ty.space == Space::Global => {
                let memory = self.fixed_bytes(place, ty.size()?)?;
                Some(self.constant_in(ty.unqualified(), memory, span))
            }
            _ => None,
        }
    }

    pub(super) fn address(&mut self, place: Expr<'a>, ty: Type<'a>, span: Span) -> Expr<'a> {
        match place.kind {
            Kind::Deref(pointer) => return self.reinterpret(pointer, ty),
            Kind::Part(whole, offset) => {
                let start = self.address(whole, ty, span);
                return if offset.bits() == Some(0) { start } else { self.op(Op::PtrAdd, ty, &[start, offset], span) };
            }
            Kind::Local(id) | Kind::Literal(&Init { local: id, .. }) => self.locals[id].is_addressed = true,
            _ => {}
        }
        self.node(Kind::Address(place), ty, span)
    }

    /// `&operand`
    pub fn address_of(&mut self, operand: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        if matches!(operand.kind, Kind::Part(whole, _) if whole.ty.vector().is_some()) {
            self.unportable(span, "address of vector element requested");
        }
        match operand.kind {
            Kind::Swizzle(..) => self.error(span, "address of vector element requested"),
            _ if !operand.root().is_place() || operand.ty.is_resource() || operand.ty.closure().is_some() => {
                Err(self.type_error(span, "cannot take the address of a value of type {}", &[operand.ty]))
            }
            _ => Ok(self.address(operand, self.pointer_to(operand.ty), span)),
        }
    }

    /// `*operand`
    pub fn dereference(&mut self, operand: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let pointer = self.value(operand)?;
        match pointer.ty.pointee() {
            Some(target) => Ok(self.node(Kind::Deref(pointer), target, span)),
            None => Err(self.type_error(span, "indirection requires pointer operand ({} invalid)", &[pointer.ty])),
        }
    }

    /// `base[index]`
    pub fn subscript(&mut self, base: Expr<'a>, index: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let is_reversed = base.ty.integer().is_some();
        let (base, index) = if is_reversed { (index, base) } else { (base, index) };
        if !matches!(base.ty.shape, Shape::Array(_) | Shape::Pointer(_) | Shape::Value(_, 2..)) {
            return self.error(span, "subscripted value is not an array, pointer, or vector");
        }
        let index = self.value(index)?;
        if index.ty.integer().is_none() {
            return self.error(index.span, "array subscript is not an integer");
        }
        let (whole, element) = match base.ty.shape {
            Shape::Array(array) => (base, array.element),
            Shape::Value(elem, lanes) => match number(index).filter(|lane| (0..lanes.into()).contains(lane)) {
                Some(lane) => return Ok(self.swizzle(base, &[lane as u8], span)),
                None => return self.varying_lane(base, elem, index, span),
            },
            _ => {
                let pointer = self.binary(Tok::Plus, base, index, span)?;
                return self.dereference(pointer, span);
            }
        };
        let offset = self.scale(index, element, false)?;
        Ok(self.node(Kind::Part(whole, offset), element.within(whole.ty), span))
    }

    /// `vector[index]`, for an index that is not a constant lane.
    fn varying_lane(&mut self, mut vector: Expr<'a>, elem: Elem, mut index: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        if let (Kind::Swizzle(whole, lanes), true) = (vector.kind, vector.is_place()) {
            // The index picks one of the lanes' numbers, which have four bits each.
            let numbers = lanes.iter().rev().fold(0, |numbers, &lane| numbers << 4 | u64::from(lane & 15));
            let [numbers, four, mask] = [numbers, 4, 15].map(|bits| self.constant(Type::ULONG, bits, span));
            let shift = self.binary(Tok::Star, index, four, span)?;
            let rest = self.binary(Tok::Shr, numbers, shift, span)?;
            (vector, index) = (whole, self.binary(Tok::And, rest, mask, span)?);
        }
        let (whole, element) = (self.in_memory(vector)?, Type::value(elem, 1));
        let offset = self.scale(index, element, false)?;
        Ok(self.node(Kind::Part(whole, offset), element.within(whole.ty), span))
    }

    /// A place with an address that holds `vector`: itself if it can be, or else a copy.
    fn in_memory(&mut self, vector: Expr<'a>) -> Result<Expr<'a>> {
        let place = if vector.is_place() && !matches!(vector.kind, Kind::Swizzle(..)) {
            vector
        } else {
            let entries = [(0, self.value(vector)?)];
            self.literal(Type { qualifiers: CONST, ..vector.ty }, &entries, false, vector.span)
        };
        if let Kind::Local(id) | Kind::Literal(&Init { local: id, .. }) = place.kind {
            self.locals[id].is_addressed = true;
        }
        Ok(place)
    }

    pub fn add_local(&mut self, name: Symbol, ty: Type<'a>) -> LocalId {
        let scope = self.outline.current;
        self.locals.push(Local { name, ty, is_addressed: false, is_assigned: false, constant: None, scope })
    }

    /// A private object with no name.
    pub fn literal(&mut self, ty: Type<'a>, entries: &[Entry<'a>], has_gaps: bool, span: Span) -> Expr<'a> {
        let init = self.temporary(ty, entries, has_gaps, span);
        self.node(Kind::Literal(init), ty.in_space(Space::Private), span)
    }

    /// The initialiser of a new variable with no name.
    pub fn temporary(&mut self, ty: Type<'a>, entries: &[Entry<'a>], has_gaps: bool, span: Span) -> &'a Init<'a> {
        let (local, entries) = (self.add_local(Symbol::NONE, ty), self.arena.alloc_slice_copy(entries));
        self.arena.alloc(Init { local, entries, has_gaps, span })
    }

    /// `base.name`
    pub fn member(&mut self, base: Expr<'a>, name: Symbol, span: Span) -> Result<Expr<'a>> {
        if base.ty.vector().is_some() {
            return self.components(base, name, span);
        }
        let member = self.find_member(base.ty, name, span)?;
        let offset = self.constant(Type::LONG, member.offset, span);
        let space = if base.is_place() { base.ty.space } else { Space::Private };
        Ok(self.node(Kind::Part(base, offset), member.ty.within(base.ty).in_space(space), span))
    }

    fn check_assignable(&mut self, place: Expr<'a>, span: Span) -> Result<()> {
        let ty = place.ty;
        let message = match (place.kind, ty.shape) {
            _ if !place.root().is_place() => "expression is not assignable",
            (Kind::Swizzle(_, lanes), _) if (1..lanes.len()).any(|index| lanes[..index].contains(&lanes[index])) => {
                "vector is not assignable (contains duplicate components)"
            }
            _ if ty.has(CONST) || ty.space == Space::Constant => "read-only variable of type {} is not assignable",
            (
                _,
                Shape::Array(_) | Shape::Void | Shape::Image(..) | Shape::Sampler | Shape::Atomic(_) | Shape::Pipe(..),
            ) => "type {} is not assignable",
            _ => {
                if let Kind::Local(id) | Kind::Literal(&Init { local: id, .. }) = place.root().kind {
                    self.locals[id].is_assigned = true;
                }
                return Ok(());
            }
        };
        Err(self.type_error(span, message, &[ty]))
    }

    /// `place = value`
    pub fn assign(&mut self, place: Expr<'a>, value: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        self.check_assignable(place, span)?;
        self.check_portable_assignment(place.ty, span);
        self.require_value(place.ty, span);
        let value = self.convert(value, place.ty, Use::Assignment)?;
        Ok(self.node(Kind::Assign { place, value, gives_old: false }, place.ty.unqualified(), span))
    }

    /// `place operator= operand`, or with `gives_old` the postfix operators.
    pub fn update(
        &mut self,
        place: Expr<'a>,
        (operator, operand): (Tok, Expr<'a>),
        gives_old: bool,
        span: Span,
    ) -> Result<Expr<'a>> {
        self.check_assignable(place, span)?;
        self.require_value(place.ty, span);
        let ty = place.ty.unqualified();
        let value = self.binary(operator, self.node(Kind::Current, ty, place.span), operand, span)?;
        let value = self.convert(value, ty, Use::Assignment)?;
        Ok(self.node(Kind::Assign { place, value, gives_old }, ty, span))
    }

    /// `++` or `--`, before its operand or after.
    pub fn step(&mut self, operator: Tok, place: Expr<'a>, is_postfix: bool, span: Span) -> Result<Expr<'a>> {
        if place.ty.vector().is_some_and(|(elem, _)| elem.is_floating()) {
            self.unportable(span, "a vector of floating type cannot be incremented or decremented");
        }
        let operator = if operator == Tok::Increment { Tok::Plus } else { Tok::Minus };
        self.update(place, (operator, self.constant(Type::CHAR, 1, span)), is_postfix, span)
    }
}
