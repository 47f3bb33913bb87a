//! Expressions, from the comma operator down to the postfix operators.

use smallvec::SmallVec;

use super::Parser;
use crate::diagnostics::Result;
use crate::limits;
use crate::token::{Tok, Token};
use crate::tree::{Expr, Kind, Stmt};
use crate::types::{Space, Type};

impl<'a> Parser<'_, 'a> {
    /// `( production )`
    pub(super) fn parenthesized<T>(&mut self, production: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Tok::LParen)?;
        let inside = production(self)?;
        self.expect(Tok::RParen).map(|()| inside)
    }

    /// Takes an operator that groups to the left. These make deep trees with no nesting, so they are counted.
    fn operator(&mut self) -> Result<Token> {
        self.operators += 1;
        if self.operators > limits::OPERATORS {
            return Err(self.check.log.exceeded(
                self.span(),
                "the number of operators in an expression",
                limits::OPERATORS,
            ));
        }
        Ok(self.advance())
    }

    #[inline]
    fn counted(&mut self, production: impl FnOnce(&mut Self) -> Result<Expr<'a>>) -> Result<Expr<'a>> {
        if self.open_expressions == 0 {
            self.operators = 0;
        }
        self.open_expressions += 1;
        let outcome = production(self);
        self.open_expressions -= 1;
        outcome
    }

    /// `assignment {, assignment}`
    pub(super) fn expression(&mut self) -> Result<Expr<'a>> {
        self.counted(|parser| {
            let mut left = parser.assignment()?;
            while parser.peek() == Tok::Comma {
                let (span, right) = (parser.operator()?.span, parser.assignment()?);
                left = parser.check.comma(left, right, span)?;
            }
            Ok(left)
        })
    }

    pub(super) fn constant_expression(&mut self) -> Result<i128> {
        let expr = self.counted(|parser| parser.nested(Self::conditional))?;
        self.check.integer_constant(expr)
    }

    /// `conditional [assignment-operator assignment]`
    pub(super) fn assignment(&mut self) -> Result<Expr<'a>> {
        self.counted(|parser| {
            parser.nested(|parser| {
                let place = parser.conditional()?;
                let operator = parser.peek().assigned_operator();
                if operator.is_none() && parser.peek() != Tok::Assign {
                    return Ok(place);
                }
                let (span, value) = (parser.advance().span, parser.assignment()?);
                match operator {
                    Some(operator) => parser.check.update(place, (operator, value), false, span),
                    None => parser.check.assign(place, value, span),
                }
            })
        })
    }

    /// `binary [? [expression] : conditional]`
    fn conditional(&mut self) -> Result<Expr<'a>> {
        let condition = self.binary(1)?;
        if self.peek() != Tok::Question {
            return Ok(condition);
        }
        let span = self.advance().span;
        if self.eat(Tok::Colon) {
            // GNU's `a ?: b` evaluates `a` once.
            let (first, no) = (self.check.value(condition)?, self.nested(Self::conditional)?);
            let copy =
                if first.is_constant() { first } else { self.check.literal(first.ty, &[(0, first)], false, span) };
            let Kind::Literal(init) = copy.kind else { return self.check.choice(first, first, no, span) };
            let saved = self.check.local(init.local, span);
            let choice = self.check.choice(saved, saved, no, span)?;
            return Ok(self.check.node(Kind::After(self.check.arena.alloc(Stmt::Init(init)), choice), choice.ty, span));
        }
        let yes = self.expression()?;
        self.expect(Tok::Colon)?;
        let no = self.nested(Self::conditional)?;
        self.check.choice(condition, yes, no, span)
    }

    /// `unary {operator unary}`, for the operators that bind at least as tightly as `least`.
    fn binary(&mut self, least: u8) -> Result<Expr<'a>> {
        let mut left = self.unary()?;
        while self.peek().precedence() >= least {
            let operator = self.operator()?;
            let right = self.binary(operator.kind.precedence() + 1)?;
            left = self.check.binary(operator.kind, left, right, operator.span)?;
        }
        Ok(left)
    }

    /// `prefix-operator unary | measure | cast | postfix`
    fn unary(&mut self) -> Result<Expr<'a>> {
        let Token { kind, span, .. } = self.token();
        match kind {
            Tok::Plus | Tok::Minus | Tok::Tilde | Tok::Not | Tok::Star | Tok::And => {}
            Tok::Increment | Tok::Decrement | Tok::Extension => {}
            Tok::Sizeof | Tok::Alignof | Tok::VecStep => return self.nested(Self::measure),
            Tok::LParen if self.is_specifier(self.ahead(1)) => return self.nested(Self::cast),
            _ => return self.primary().and_then(|primary| self.postfix(primary)),
        }
        self.advance();
        let operand = self.nested(Self::unary)?;
        match kind {
            Tok::Extension => Ok(operand),
            Tok::Star => self.check.dereference(operand, span),
            Tok::And => self.check.address_of(operand, span),
            Tok::Increment | Tok::Decrement => self.check.step(kind, operand, false, span),
            _ => self.check.unary(kind, operand, span),
        }
    }

    /// `(sizeof | _Alignof | vec_step) (( type-name ) | unary)`
    fn measure(&mut self) -> Result<Expr<'a>> {
        let keyword = self.advance();
        let ty = if self.peek() == Tok::LParen && self.is_specifier(self.ahead(1)) {
            let ty = self.parenthesized(Self::type_name)?;
            if self.peek() == Tok::LBrace { self.compound_literal(ty)?.ty } else { ty }
        } else {
            self.unary()?.ty
        };
        let size = ty.size().or(ty.is_void().then_some(1));
        let (result, value) = match keyword.kind {
            Tok::Sizeof => (Type::ULONG, size),
            Tok::Alignof if self.check.settings.is_first_edition() => (Type::ULONG, size.map(|_| ty.align())),
            Tok::Alignof => (Type::ULONG, size.map(|_| ty.place_align())),
            _ => (Type::INT, ty.arithmetic().map(|(_, lanes)| lanes.next_power_of_two().into())),
        };
        let Some(value) = value else {
            let message = format!("invalid application of '{}' to type {{}}", &self.check.symbols[keyword.symbol]);
            return Err(self.check.type_error(keyword.span, &message, &[ty]));
        };
        Ok(self.check.constant(result, value, keyword.span))
    }

    /// `( type-name ) unary`, or a compound or vector literal.
    fn cast(&mut self) -> Result<Expr<'a>> {
        let span = self.span();
        let ty = self.parenthesized(Self::type_name)?;
        if self.peek() == Tok::LBrace {
            return self.compound_literal(ty);
        }
        let inside = self.ahead(1);
        if ty.vector().is_some()
            && self.peek() == Tok::LParen
            && inside.kind != Tok::LBrace
            && !self.is_specifier(inside)
        {
            let parts = self.arguments()?;
            let literal = self.check.vector_literal(ty, &parts, false, span)?;
            return self.postfix(literal);
        }
        let operand = self.unary()?;
        self.check.cast(operand, ty, span)
    }

    /// `{ .. } {postfix-operator}`
    fn compound_literal(&mut self, ty: Type<'a>) -> Result<Expr<'a>> {
        let span = self.span();
        if ty.size().is_none() && ty.array().is_none() {
            return Err(self.check.type_error(span, "compound literal has incomplete type {}", &[ty]));
        }
        let init = self.initializer(ty)?;
        let literal = match init.entries[..] {
            _ if matches!(ty.space, Space::Global | Space::Constant) => {
                self.check.static_literal(init.ty, &init.entries, span)?
            }
            [(_, value)] if ty.vector().is_some() && value.is_constant() => value,
            _ => self.check.literal(init.ty, &init.entries, init.has_gaps, span),
        };
        self.last_literal = Some((literal, init.members_in_use));
        self.postfix(literal)
    }

    /// `( [assignment {, assignment}] )`
    pub(super) fn arguments(&mut self) -> Result<SmallVec<[Expr<'a>; 8]>> {
        let mut arguments = SmallVec::new();
        self.expect(Tok::LParen)?;
        while self.peek() != Tok::RParen && arguments.is_empty() || self.eat(Tok::Comma) {
            arguments.push(self.assignment()?);
        }
        self.expect(Tok::RParen).map(|()| arguments)
    }

    /// `{ [ expression ] | . name | -> name | arguments | ++ | -- }`
    pub(super) fn postfix(&mut self, mut base: Expr<'a>) -> Result<Expr<'a>> {
        loop {
            base = match self.peek() {
                Tok::LBracket => {
                    self.operator()?;
                    let index = self.expression()?;
                    self.expect(Tok::RBracket)?;
                    self.check.subscript(base, index, base.span)?
                }
                Tok::Dot | Tok::Arrow => {
                    let (operator, name) = (self.operator()?, self.expect_name()?);
                    if operator.kind == Tok::Arrow {
                        base = self.check.dereference(base, operator.span)?;
                    }
                    self.check.member(base, name.symbol, name.span)?
                }
                Tok::Increment | Tok::Decrement => {
                    let operator = self.operator()?;
                    self.check.step(operator.kind, base, true, operator.span)?
                }
                Tok::LParen => {
                    let arguments = self.arguments()?;
                    self.check.call_block(base, &arguments, base.span)?
                }
                _ => return Ok(base),
            };
        }
    }
}
