//! Evaluates the expression of an `#if`.

use davit_builtins::Elem;
use davit_ir::Span;

use super::Preprocessor;
use crate::diagnostics::Result;
use crate::literal;
use crate::token::{Tok, Token};

/// An `intmax_t` or a `uintmax_t`.
#[derive(Clone, Copy)]
struct Integer {
    bits: i64,
    unsigned: bool,
}

impl Integer {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into(), unsigned: false }
    }

    /// `None` for a division by zero.
    fn apply(self, operator: Tok, other: Self) -> Option<Self> {
        let unsigned = self.unsigned || other.unsigned && !matches!(operator, Tok::Shl | Tok::Shr);
        let widen = |it: Self| if unsigned { i128::from(it.bits as u64) } else { i128::from(it.bits) };
        let (a, b, count) = (widen(self), widen(other), (other.bits as u64).min(64));
        let truth = |holds: bool| Some(Self::signed(holds));
        let value = match operator {
            Tok::Star => a.wrapping_mul(b),
            Tok::Slash => a.checked_div(b)?,
            Tok::Percent => a.checked_rem(b)?,
            Tok::Plus => a + b,
            Tok::Minus => a - b,
            Tok::Shl => a << count,
            Tok::Shr => a >> count,
            Tok::And => a & b,
            Tok::Xor => a ^ b,
            Tok::Or => a | b,
            Tok::Less => return truth(a < b),
            Tok::Greater => return truth(a > b),
            Tok::LessEqual => return truth(a <= b),
            Tok::GreaterEqual => return truth(a >= b),
            Tok::Equal => return truth(a == b),
            Tok::NotEqual => return truth(a != b),
            Tok::AndAnd => return truth(a != 0 && b != 0),
            _ => return truth(a != 0 || b != 0),
        };
        Some(Self { bits: value as i64, unsigned })
    }
}

/// The tokens still to be read, the next one last, above an `End`.
type Rest = Vec<Token>;

fn eat(rest: &mut Rest, kind: Tok) -> bool {
    rest.pop_if(|token| token.kind == kind).is_some()
}

fn peek(rest: &Rest) -> Token {
    rest[rest.len() - 1]
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token], span: Span) -> Result<bool> {
        let outer = std::mem::replace(&mut self.in_condition, true);
        let expanded = self.expand_all(line, span);
        self.in_condition = outer;
        let mut rest = expanded?;
        rest.push(Token::end(line.last().map_or(span, |token| token.span)));
        rest.reverse();
        let value = self.comma(&mut rest, true)?;
        match peek(&rest) {
            Token { kind: Tok::End, .. } => Ok(value.bits != 0),
            token => Err(self.log.error(token.span, "token is not a valid binary operator in a #if expression")),
        }
    }

    fn expect(&mut self, rest: &mut Rest, kind: Tok) -> Result<()> {
        let (span, text) = (peek(rest).span, kind.punctuator().unwrap_or_default());
        let found = eat(rest, kind).then_some(());
        found.ok_or_else(|| self.log.error(span, format_args!("expected '{text}' in preprocessor expression")))
    }

    /// `live` is false in an operand that is not evaluated.
    fn comma(&mut self, rest: &mut Rest, live: bool) -> Result<Integer> {
        loop {
            let value = self.choice(rest, live)?;
            if !eat(rest, Tok::Comma) {
                return Ok(value);
            }
        }
    }

    fn choice(&mut self, rest: &mut Rest, live: bool) -> Result<Integer> {
        let condition = self.binary(rest, 1, live)?;
        if !eat(rest, Tok::Question) {
            return Ok(condition);
        }
        self.nested(peek(rest).span, |this| {
            let holds = condition.bits != 0;
            let yes = this.comma(rest, live && holds)?;
            this.expect(rest, Tok::Colon)?;
            let no = this.choice(rest, live && !holds)?;
            Ok(Integer { bits: if holds { yes.bits } else { no.bits }, unsigned: yes.unsigned || no.unsigned })
        })
    }

    fn binary(&mut self, rest: &mut Rest, least: u8, live: bool) -> Result<Integer> {
        let mut left = self.nested(peek(rest).span, |this| this.unary(rest, live))?;
        while let Some(operator) = rest.pop_if(|token| token.kind.precedence() >= least) {
            let decided = operator.kind == if left.bits == 0 { Tok::AndAnd } else { Tok::OrOr };
            let right = self.binary(rest, operator.kind.precedence() + 1, live && !decided)?;
            left = match left.apply(operator.kind, right) {
                None if live => return Err(self.log.error(operator.span, "division by zero in a #if expression")),
                value => value.unwrap_or(left),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, rest: &mut Rest, live: bool) -> Result<Integer> {
        let Some(token) = rest.pop_if(|token| token.kind != Tok::End) else {
            return Err(self.log.error(peek(rest).span, "expected value in expression"));
        };
        let text = &self.symbols[token.symbol];
        let value = match token.kind {
            Tok::Number => literal::number(text, Elem::Double).and_then(|(elem, bits)| match elem {
                Elem::Half | Elem::Float | Elem::Double => Err("floating point literal in a #if expression".into()),
                _ => Ok(Integer { bits: bits as i64, unsigned: elem == Elem::ULong || text.contains(['u', 'U']) }),
            }),
            Tok::Character => literal::character(text).map(Integer::signed),
            Tok::LParen => {
                let value = self.comma(rest, live)?;
                return self.expect(rest, Tok::RParen).map(|()| value);
            }
            Tok::Plus | Tok::Minus | Tok::Tilde | Tok::Not => {
                let operand = self.nested(token.span, |this| this.unary(rest, live))?;
                Ok(match token.kind {
                    Tok::Minus => Integer { bits: operand.bits.wrapping_neg(), ..operand },
                    Tok::Tilde => Integer { bits: !operand.bits, ..operand },
                    Tok::Not => Integer::signed(operand.bits == 0),
                    _ => operand,
                })
            }
            _ if !token.kind.is_word() => Err("invalid token at start of a preprocessor expression".into()),
            _ if peek(rest).kind == Tok::LParen => Err(format!("function-like macro '{text}' is not defined")),
            _ => Ok(Integer::signed(token.kind == Tok::True)),
        };
        value.map_err(|message| self.log.error(token.span, message))
    }
}
