//! Primary expressions: names, literals, calls, and the built-in forms that take types.

use davit_ir::Span;

use super::Parser;
use crate::check::{Binding, Form, form};
use crate::diagnostics::Result;
use crate::literal;
use crate::token::{Tok, Token};
use crate::tree::{Expr, Kind};
use crate::types::{Elem, Shape, Space, Type};

impl<'a> Parser<'_, 'a> {
    /// `name | call | constant | string | ( expression ) | ( block ) | block-literal | generic-selection`
    pub(super) fn primary(&mut self) -> Result<Expr<'a>> {
        let Token { kind, symbol, span, .. } = self.token();
        let number = match kind {
            Tok::Name => return self.name(),
            Tok::Number => {
                let is_single = self.check.settings.single_precision_constant && !self.check.in_library;
                literal::number(&self.check.symbols[symbol], if is_single { Elem::Float } else { Elem::Double })
            }
            Tok::Character => literal::character(&self.check.symbols[symbol]).map(|value| (Elem::Int, value as u64)),
            Tok::True | Tok::False => Ok((Elem::Bool, u64::from(kind == Tok::True))),
            Tok::String => return self.string(),
            Tok::Xor => return self.nested(Self::block_literal),
            Tok::LParen if self.ahead(1).kind == Tok::LBrace => return self.parenthesized(Self::statement_expression),
            // Parentheses keep a function's name from being taken for a macro's.
            Tok::LParen if [1, 2, 3].map(|count| self.ahead(count).kind) == [Tok::Name, Tok::RParen, Tok::LParen] => {
                let name = self.parenthesized(Self::expect_name)?;
                return self.call(name);
            }
            Tok::LParen => return self.parenthesized(Self::expression),
            Tok::GenericSelection => {
                self.advance();
                return self.parenthesized(Self::generic_selection);
            }
            _ => return Err(self.expected("expression")),
        };
        self.advance();
        let (elem, bits) = number.map_err(|message| self.check.log.error(span, message))?;
        self.check.require_value(Type::value(elem, 1), span);
        if elem == Elem::ULong && literal::has_sign(&self.check.symbols[symbol]) {
            return Ok(self.check.long_long(elem, bits, span));
        }
        Ok(self.check.constant(Type::value(elem, 1), bits, span))
    }

    /// `string {string}`, which is wide if any part is.
    fn string(&mut self) -> Result<Expr<'a>> {
        let (span, mut parts) =
            (self.span(), self.tokens[self.at..].iter().take_while(|token| token.kind == Tok::String));
        if parts.any(|token| self.check.symbols[token.symbol].starts_with('L')) {
            return self.string_with(literal::unescape_wide).map(|bytes| self.check.wide_string(bytes, span));
        }
        self.string_bytes().map(|bytes| self.check.string(&bytes, span))
    }

    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        self.string_with(literal::unescape)
    }

    fn string_with(&mut self, unescape: fn(&str, &mut Vec<u8>) -> std::result::Result<(), String>) -> Result<Vec<u8>> {
        let (mut bytes, start) = (Vec::new(), self.at);
        while self.peek() == Tok::String {
            let token = self.advance();
            let outcome = unescape(&self.check.symbols[token.symbol], &mut bytes);
            outcome.map_err(|message| self.check.log.error(token.span, message))?;
            self.count_repeated(self.check.symbols[token.symbol].len() as u64 / 32, token.span)?;
        }
        if self.at == start { Err(self.expected("string literal")) } else { Ok(bytes) }
    }

    fn name(&mut self) -> Result<Expr<'a>> {
        let name = self.advance();
        if self.peek() == Tok::LParen { self.call(name) } else { self.check.name(name.symbol, name.span) }
    }

    /// `arguments`, after a function's name.
    fn call(&mut self, name: Token) -> Result<Expr<'a>> {
        match self.check.names.get(name.symbol) {
            Some(Binding::Functions(_) | Binding::Invalid) => {}
            Some(_) => return self.check.name(name.symbol, name.span),
            None => {
                if let Some(form) = form(&self.check.symbols[name.symbol]) {
                    return self.nested(|parser| parser.parenthesized(|parser| parser.form(form, name.span)));
                }
            }
        }
        let arguments = self.arguments()?;
        self.check.call(name.symbol, &arguments, name.span)
    }

    fn after_comma<T>(&mut self, production: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Tok::Comma)?;
        production(self)
    }

    fn form(&mut self, form: Form, span: Span) -> Result<Expr<'a>> {
        match form {
            Form::Offsetof => {
                let ty = self.type_name()?.in_space(Space::Private);
                let null = self.check.constant(self.check.pointer_to(ty), 0, span);
                let name = self.after_comma(Self::expect_name)?;
                let member = self.check.member(self.check.node(Kind::Deref(null), ty, span), name.symbol, name.span)?;
                let address = self.postfix(member).and_then(|member| self.check.address_of(member, span))?;
                self.check.cast(address, Type::ULONG, span)
            }
            Form::TypesCompatible => {
                let (a, b) = (self.type_name()?, self.after_comma(Self::type_name)?);
                Ok(self.check.constant(Type::INT, a.is_like(b).into(), span))
            }
            Form::Choose => {
                let condition = self.constant_expression()?;
                let (yes, no) = (self.after_comma(Self::assignment)?, self.after_comma(Self::assignment)?);
                Ok(if condition != 0 { yes } else { no })
            }
            Form::AsType => {
                let (operand, ty) = (self.assignment()?, self.after_comma(Self::type_name)?);
                self.check.as_type(operand, ty.unqualified(), span)
            }
            Form::BitCast => {
                let (ty, operand) = (self.type_name()?, self.after_comma(Self::assignment)?);
                self.check.bit_cast(operand, ty.unqualified(), span)
            }
            Form::AddressOf => self.assignment().and_then(|operand| self.check.address_of(operand, span)),
            Form::VectorElements => {
                let ty = self.type_of()?;
                let (_, lanes) =
                    ty.vector().ok_or_else(|| self.check.type_error(span, "{} is not a vector type", &[ty]))?;
                Ok(self.check.constant(Type::ULONG, lanes.into(), span))
            }
            Form::ConvertVector => {
                let (operand, ty) = (self.assignment()?, self.after_comma(Self::type_name)?);
                let value = self.check.value(operand)?;
                match (value.ty.shape, ty.shape) {
                    (Shape::Value(_, from), Shape::Value(elem, to)) if from == to => {
                        Ok(self.check.convert_lanes(value, elem))
                    }
                    _ => Err(self.check.type_error(span, "{} and {} must have as many elements", &[value.ty, ty])),
                }
            }
        }
    }

    /// `(assignment | type-name) {, (type-name | default) : assignment}`
    fn generic_selection(&mut self) -> Result<Expr<'a>> {
        let span = self.span();
        let control = match self.starts_declaration() {
            true => self.type_name()?,
            false => self.assignment().and_then(|control| self.check.value(control))?.ty.unqualified(),
        };
        let (mut chosen, mut default) = (None, None);
        while self.eat(Tok::Comma) {
            let ty = if self.eat(Tok::Default) { None } else { Some(self.type_name()?) };
            self.expect(Tok::Colon)?;
            let value = Some(self.assignment()?);
            match ty {
                None => default = value,
                Some(ty) if ty.qualifiers == control.qualifiers && ty.is_like(control) => chosen = value,
                Some(_) => {}
            }
        }
        let message = "controlling expression type {} is not compatible with any generic association type";
        chosen.or(default).ok_or_else(|| self.check.type_error(span, message, &[control]))
    }
}
