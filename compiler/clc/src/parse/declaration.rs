//! Declarations and function definitions.

use davit_ir::Inlining;

use super::Parser;
use super::statement::Jumps;
use crate::check::{Declaration, Storage, Use};
use crate::diagnostics::Result;
use crate::token::Tok;
use crate::tree::{Body, FunctionId, Stmt};
use crate::types::{Shape, Signature};

impl<'a> Parser<'_, 'a> {
    /// `; | declaration | function-definition`
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        match self.peek() {
            Tok::Semicolon => self.expect(Tok::Semicolon),
            Tok::Asm => match self.assembly()? {
                Stmt::Assembly(span) => self.check.error(span, "inline assembly is not supported"),
                _ => self.expect_semicolon(),
            },
            Tok::RBrace => self.check.error(self.span(), "extraneous closing brace ('}')"),
            _ => self.declaration(&mut Vec::new()),
        }
    }

    /// Reads `_Static_assert ( constant-expression [, string] ) ;`, if it is next.
    pub(super) fn static_assertion(&mut self) -> Result<bool> {
        let span = self.span();
        if !self.eat(Tok::StaticAssert) {
            return Ok(false);
        }
        self.expect(Tok::LParen)?;
        let holds = self.constant_expression()? != 0;
        let message = if self.eat(Tok::Comma) { self.string_bytes()? } else { Vec::new() };
        self.expect(Tok::RParen)?;
        if !holds {
            self.check.log.error(span, format_args!("static assertion failed: {}", String::from_utf8_lossy(&message)));
        }
        self.expect_semicolon().map(|()| true)
    }

    /// `specifiers [declarator [= initializer] {, ..}] ; | specifiers declarator block`
    pub(super) fn declaration(&mut self, statements: &mut Vec<Stmt<'a>>) -> Result<()> {
        if self.static_assertion()? {
            return Ok(());
        }
        let (base, specifiers) = self.specifiers_or_deduced()?;
        if self.eat(Tok::Semicolon) {
            return Ok(());
        }
        loop {
            let declaration = self.named_declarator(base, &specifiers)?;
            match declaration.ty.shape {
                _ if specifiers.is_deduced => statements.push(self.deduced_variable(declaration)?),
                _ if specifiers.storage == Storage::Typedef => self.check.declare_typedef(&declaration)?,
                // Old kernels declare it for themselves.
                Shape::Function(it) if it.is_variadic && &self.check.symbols[declaration.name] == "printf" => {}
                Shape::Function(signature) => {
                    let id = self.check.declare_function(&declaration, signature)?;
                    if self.peek() == Tok::LBrace && self.check.names.depth() == 0 {
                        return self.function_body(id, &declaration, signature);
                    }
                }
                Shape::Block(_) if self.eat(Tok::Assign) => {
                    let block = self.assignment()?;
                    statements.push(self.check.declare_block(declaration, block)?);
                }
                _ => statements.extend(self.variable(&declaration)?),
            }
            if !self.eat(Tok::Comma) {
                return self.expect_semicolon();
            }
        }
    }

    /// `[= initializer]`
    fn variable(&mut self, declaration: &Declaration<'a>) -> Result<Option<Stmt<'a>>> {
        let variable = self.check.declare_variable(declaration, self.peek() == Tok::Assign)?;
        if !self.eat(Tok::Assign) {
            return Ok(None);
        }
        let init = self.initializer(self.check.type_of(variable))?;
        self.check.initialize(variable, init.ty, (&init.entries, init.has_gaps), declaration.span).map(Some)
    }

    /// `= assignment`, whose type the variable takes.
    fn deduced_variable(&mut self, mut declaration: Declaration<'a>) -> Result<Stmt<'a>> {
        if declaration.specifiers.storage == Storage::Typedef || !self.eat(Tok::Assign) {
            return self.check.error(declaration.span, "'__auto_type' is only for a variable with an initializer");
        }
        let value = self.assignment().and_then(|value| self.check.value(value))?;
        declaration.ty = self.check.deduce(declaration.ty, value.ty.unqualified(), declaration.span)?;
        let variable = self.check.declare_variable(&declaration, true)?;
        let ty = self.check.type_of(variable);
        let entries = [(0, self.check.convert(value, ty, Use::Initializer)?)];
        self.check.initialize(variable, ty, (&entries, false), declaration.span)
    }

    fn function_body(
        &mut self,
        id: FunctionId,
        declaration: &Declaration<'a>,
        signature: &'a Signature<'a>,
    ) -> Result<()> {
        self.jumps = Jumps::new(Some(signature.result));
        let statement = self.scoped(|parser| {
            parser.check.begin_function(id, declaration, signature);
            let mut statements = parser.nested(Self::block_items)?;
            statements.extend(parser.check.stop(parser.tokens[parser.at - 1].span));
            Ok(statements)
        });
        self.check.function = None;
        let statement = Stmt::Block(self.check.arena.alloc_slice_copy(&statement?));
        self.check_gotos();
        self.check.functions[id].body = Some(Body { locals: std::mem::take(&mut self.check.locals), statement });
        Ok(())
    }

    /// Reads the one definition in a library function's text, and tells what it says of inlining.
    pub(super) fn library_definition(&mut self, id: FunctionId) -> Result<Inlining> {
        let (base, specifiers) = self.specifiers()?;
        let declaration = self.named_declarator(base, &specifiers)?;
        let Shape::Function(signature) = declaration.ty.shape else { return Err(self.expected("a function")) };
        self.function_body(id, &declaration, signature)?;
        Ok(declaration.specifiers.attributes.inlining)
    }
}
