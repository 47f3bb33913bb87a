//! Block literals.

use davit_builtins::needs;

use super::Parser;
use super::statement::Jumps;
use crate::diagnostics::Result;
use crate::token::Tok;
use crate::tree::Expr;
use crate::types::{Parameter, Shape, Signature, Type};

impl<'a> Parser<'_, 'a> {
    /// `^ block-head block`
    pub(super) fn block_literal(&mut self) -> Result<Expr<'a>> {
        let span = self.advance().span;
        if !self.check.has_version(200) {
            return self.check.error(span, "blocks require -cl-std=CL2.0 or later");
        }
        self.check.require(span, "a block", needs::DEVICE_ENQUEUE);
        let (result, parameters, is_variadic) = self.block_head()?;
        let stated = Signature { result: result.unwrap_or(Type::VOID), parameters, is_variadic };
        self.check.function_returning(stated, span).and_then(|function| self.check.block_of(function, span))?;
        let outer = std::mem::replace(&mut self.jumps, Jumps::new(result));
        let body = self.scoped(|parser| {
            parser.check.begin_block(parameters, span);
            parser.block_items()
        });
        self.check_gotos();
        let result = std::mem::replace(&mut self.jumps, outer).result.unwrap_or(Type::VOID);
        self.check.end_block(body, Signature { result, parameters, is_variadic }, span)
    }

    /// `[( parameters ) | type-name]`: the result if it is stated, the parameters, and whether more may follow.
    fn block_head(&mut self) -> Result<(Option<Type<'a>>, &'a [Parameter<'a>], bool)> {
        Ok(match self.peek() {
            Tok::LBrace => (None, &[], false),
            Tok::LParen => self.parameter_list().map(|(parameters, is_variadic)| (None, parameters, is_variadic))?,
            _ => match self.type_name()? {
                Type { shape: Shape::Function(it), .. } => (Some(it.result), it.parameters, it.is_variadic),
                result => (Some(result), &[], false),
            },
        })
    }
}
