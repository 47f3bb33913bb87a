//! Declarations and function definitions.

use davit_ir::Inlining;

use super::Parser;
use super::statement::Jumps;
use crate::check::{Declaration, Storage};
use crate::diagnostics::Result;
use crate::token::Tok;
use crate::tree::{Body, FunctionId, Stmt};
use crate::types::{Shape, Signature};

impl<'a> Parser<'_, 'a> {
    /// `; | declaration | function-definition`
    pub(super) fn external_declaration(&mut self) -> Result<()> {
        match self.peek() {
            Tok::Semicolon => self.expect(Tok::Semicolon),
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
        let (base, specifiers) = self.specifiers()?;
        if self.eat(Tok::Semicolon) {
            return Ok(());
        }
        loop {
            let declaration = self.named_declarator(base, &specifiers)?;
            match declaration.ty.shape {
                _ if specifiers.storage == Storage::Typedef => self.check.declare_typedef(&declaration)?,
                // Old kernels declare it for themselves.
                Shape::Function(it) if it.is_variadic && &self.check.symbols[declaration.name] == "printf" => {}
                Shape::Function(signature) => {
                    let id = self.check.declare_function(&declaration, signature)?;
                    if self.peek() == Tok::LBrace && self.check.names.depth() == 0 {
                        return self.function_body(id, &declaration, signature);
                    }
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

    fn function_body(
        &mut self,
        id: FunctionId,
        declaration: &Declaration<'a>,
        signature: &'a Signature<'a>,
    ) -> Result<()> {
        self.jumps = Jumps::new(signature.result);
        let statement = self.scoped(|parser| {
            parser.check.begin_function(id, declaration, signature);
            parser.nested(Self::block_items)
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
