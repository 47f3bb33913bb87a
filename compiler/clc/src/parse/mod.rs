//! A recursive-descent parser, with one function for each production, whose comment gives it.
//!
//! An error unwinds to the nearest statement or declaration, which is skipped, so that one build reports many.

mod assembly;
mod attribute;
mod block;
mod declaration;
mod declarator;
mod expression;
mod initializer;
mod overrides;
mod primary;
mod record;
mod specifier;
mod statement;

use davit_ir::{Inlining, Span, Unroll};

use self::statement::Jumps;
use crate::check::{Binding, Checker};
use crate::diagnostics::{Reported, Result};
use crate::limits;
use crate::preprocess::{Pragma, library_tokens};
use crate::token::{Tok, Token};
use crate::tree::Expr;
use crate::tree::{FunctionId, Library};

struct Parser<'p, 'a> {
    check: &'p mut Checker<'a>,
    /// The last is `End`.
    tokens: &'p [Token],
    at: usize,
    /// Those not yet obeyed.
    pragmas: &'p [(u32, Pragma)],
    packing: u8,
    /// What a pragma or an attribute has asked for the next statement.
    unroll: Unroll,
    jumps: Jumps<'a>,
    nesting: u32,
    /// How many expressions are being read, one inside another, and the operators in the outermost so far.
    open_expressions: u32,
    operators: u32,
    repeated_elements: u64,
    /// The latest compound literal, and the members in use of its unions.
    last_literal: Option<(Expr<'a>, Vec<overrides::Step<'a>>)>,
}

/// Reads a unit into the checker's tables, and leaves none of its names in scope.
pub fn unit(check: &mut Checker, tokens: &[Token], pragmas: &[(u32, Pragma)]) -> Result<()> {
    let mut parser = Parser::new(check, tokens, pragmas);
    while parser.peek() != Tok::End {
        parser.recovering(|parser| parser.external_declaration())?;
    }
    check.close_scope();
    if check.log.has_errors() { Err(Reported) } else { Ok(()) }
}

/// Gives a function of the built-in library its body.
pub fn library_function(check: &mut Checker, id: FunctionId, library: Library) -> Result<()> {
    let text = match library {
        Library::Overload(overload) => overload.source(&check.symbols[check.functions[id].name]),
        Library::Text(text) => text,
    };
    let mut tokens = Vec::new();
    library_tokens(&text, check.settings, check.symbols, &mut tokens);
    tokens.push(Token::end(Span::NONE));
    (check.in_library, check.contracts) = (true, false);
    let outcome = Parser::new(check, &tokens, &[]).library_definition(id);
    if let Ok(Inlining::Never) = outcome {
        check.functions[id].inlining = Inlining::Never;
    }
    if outcome.is_err() || check.log.has_errors() {
        let message = format!("the error is in Davit's own library; please report it. The function is:\n{text}");
        return Err(check.log.fatal(Span::NONE, message));
    }
    Ok(())
}

impl<'p, 'a> Parser<'p, 'a> {
    fn new(check: &'p mut Checker<'a>, tokens: &'p [Token], pragmas: &'p [(u32, Pragma)]) -> Self {
        Self {
            check,
            tokens,
            at: 0,
            last_literal: None,
            pragmas,
            packing: 0,
            unroll: Unroll::Auto,
            jumps: Jumps::default(),
            nesting: 0,
            open_expressions: 0,
            operators: 0,
            repeated_elements: 0,
        }
    }

    fn token(&self) -> Token {
        self.tokens[self.at]
    }

    fn peek(&self) -> Tok {
        self.tokens[self.at].kind
    }

    fn span(&self) -> Span {
        self.tokens[self.at].span
    }

    /// The token `count` after the next.
    fn ahead(&self, count: usize) -> Token {
        self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token {
        let token = self.token();
        self.at += usize::from(token.kind != Tok::End);
        token
    }

    fn eat(&mut self, kind: Tok) -> bool {
        let is_next = self.peek() == kind;
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    fn expect(&mut self, kind: Tok) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.missing(kind)) }
    }

    #[cold]
    fn missing(&mut self, kind: Tok) -> Reported {
        self.expected(&format!("'{}'", kind.punctuator().unwrap_or("while")))
    }

    fn expect_name(&mut self) -> Result<Token> {
        if self.peek() == Tok::Name { Ok(self.advance()) } else { Err(self.expected("identifier")) }
    }

    /// A semicolon that is missing at the end of a line is reported there, and taken as read.
    fn expect_semicolon(&mut self) -> Result<()> {
        let last = self.tokens[self.at.saturating_sub(1)];
        if self.peek() == Tok::Semicolon || self.span().line == last.span.line && self.peek() != Tok::RBrace {
            return self.expect(Tok::Semicolon);
        }
        let column = last.span.column.saturating_add(last.spelling(self.check.symbols).len() as u16);
        self.check.log.error(Span { column, ..last.span }, "expected ';'");
        Ok(())
    }

    #[cold]
    fn expected(&mut self, what: &str) -> Reported {
        let token = self.token();
        let spelling = token.spelling(self.check.symbols);
        let message = match token.kind {
            Tok::End => format!("expected {what} at end of input"),
            Tok::Stray if let Some(quote) = spelling.matches(['"', '\'']).next() => {
                format!("missing terminating {quote} character")
            }
            Tok::Stray if let Some(odd) = spelling.chars().find(|it| !it.is_ascii_graphic()) => {
                let shown = odd.escape_debug().len() == 1;
                format!(
                    "unexpected character {}U+{:04X}",
                    if shown { format!("'{odd}', ") } else { String::new() },
                    u32::from(odd)
                )
            }
            Tok::Stray => format!("unexpected character '{spelling}'"),
            _ => format!("expected {what} before '{spelling}'"),
        };
        self.check.log.error(token.span, message)
    }

    /// Runs a production that may hold itself.
    #[inline]
    fn nested<T>(&mut self, production: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(self.check.log.exceeded(self.span(), "the depth of nesting", limits::NESTING));
        }
        self.nesting += 1;
        let outcome = production(self);
        self.nesting -= 1;
        outcome
    }

    /// Runs a production in a scope of its own, which also ends any `FP_CONTRACT` pragma.
    fn scoped<T>(&mut self, production: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let contracts = self.check.contracts;
        self.check.open_scope();
        let outcome = production(self);
        self.check.close_scope();
        self.check.contracts = contracts;
        outcome
    }

    fn obey_pragmas(&mut self) {
        while let Some((&(index, pragma), rest)) = self.pragmas.split_first().filter(|it| it.0.0 as usize <= self.at) {
            self.pragmas = rest;
            match pragma {
                Pragma::Unroll(_) if (index as usize) < self.at => {}
                Pragma::Unroll(is_wanted) => self.unroll = if is_wanted { Unroll::Wanted } else { Unroll::Never },
                Pragma::Contract(is_on) => self.check.contracts = is_on,
                Pragma::Pack(bytes) => self.packing = bytes,
            }
        }
    }

    /// Runs the production of a statement or a declaration, and skips it if it has an error.
    fn recovering(&mut self, production: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.at;
        self.obey_pragmas();
        let outcome = production(self);
        if self.check.log.is_stopped() || outcome.is_err() && self.peek() == Tok::End && self.nesting > 0 {
            return Err(Reported);
        }
        if outcome.is_err() {
            self.skip_item(start);
        }
        Ok(())
    }

    /// Goes on to the end of the statement or declaration at `start`. The names that it may have been meant to
    /// declare are not reported as undeclared.
    fn skip_item(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.at, start);
        let is_declaration = self.starts_declaration() || self.peek() == Tok::Name && self.ahead(1).kind == Tok::Name;
        let (mut braces, mut parentheses, mut is_body) = (0, 0, !is_declaration);
        let mut previous = Tok::End;
        loop {
            let token = self.token();
            if token.kind == Tok::End || token.kind == Tok::RBrace && braces == 0 && self.at > start {
                return;
            }
            self.at += 1;
            is_body |= token.kind == Tok::LBrace && braces == 0 && previous == Tok::RParen && self.nesting == 0;
            braces += i32::from(token.kind == Tok::LBrace) - i32::from(token.kind == Tok::RBrace);
            parentheses += i32::from(token.kind == Tok::LParen) - i32::from(token.kind == Tok::RParen);
            let is_outermost = braces <= 0 && self.at > failed_at;
            match token.kind {
                Tok::Name
                    if is_declaration
                        && braces == 0
                        && parentheses == 0
                        && self.check.names.get(token.symbol).is_none() =>
                {
                    self.check.names.bind(token.symbol, Binding::Invalid);
                }
                Tok::Semicolon if is_outermost && self.peek() != Tok::Else => return,
                Tok::RBrace if is_outermost && is_body && parentheses <= 0 && self.peek() != Tok::Else => return,
                _ => {}
            }
            previous = token.kind;
        }
    }

    /// Passes over the parentheses that open at `start`. Fails if they do not close before a brace does.
    fn skip_parentheses(&mut self, start: usize) -> Result<()> {
        let (mut parentheses, mut braces) = (0, 0);
        let length = self.tokens[start..].iter().position(|token| {
            parentheses += i32::from(token.kind == Tok::LParen) - i32::from(token.kind == Tok::RParen);
            braces += i32::from(token.kind == Tok::LBrace) - i32::from(token.kind == Tok::RBrace);
            parentheses <= 0 || braces < 0
        });
        let end = length.map(|length| start + length).filter(|&end| self.tokens[end].kind == Tok::RParen);
        self.at = end.filter(|_| !self.check.log.is_stopped()).ok_or(Reported)? + 1;
        Ok(())
    }
}
