//! Macro expansion: arguments, substitution, `#` and `##`.

use std::ops::Range;

use davit_ir::Span;
use smallvec::SmallVec;

use super::Preprocessor;
use super::define::{Definition, Macro};
use crate::diagnostics::Result;
use crate::token::{Tok, Token, spell};
use crate::{lexer, limits};

/// The arguments of one use of a macro, as ranges of `tokens`.
#[derive(Default)]
pub struct Arguments {
    pub tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 8]>,
    /// Each is expanded when first needed.
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
}

impl Preprocessor<'_> {
    /// The next token that is not a use of a macro.
    #[inline]
    pub(super) fn expanded(&mut self) -> Result<Token> {
        loop {
            let token = self.unexpanded()?;
            if !token.kind.is_word() || token.has(Token::PAINTED) {
                return Ok(token);
            }
            let outcome = match self.meaning(token.symbol) {
                Macro::Unknown | Macro::None => return Ok(token),
                Macro::Defined(definition) => {
                    let definition = definition.clone();
                    self.expand(token, &definition)
                }
                &Macro::Dynamic(dynamic) => self.expand_dynamic(token, dynamic),
            };
            match outcome {
                Ok(false) => return Ok(token),
                other => self.recover(other.map(drop))?,
            }
        }
    }

    /// Expands some tokens by themselves.
    pub(super) fn expand_all(&mut self, tokens: &[Token], span: Span) -> Result<Vec<Token>> {
        let mut all = tokens.to_vec();
        self.append_expansion(&mut all, 0..tokens.len(), span)?;
        Ok(all.split_off(tokens.len()))
    }

    fn append_expansion(&mut self, tokens: &mut Vec<Token>, range: Range<usize>, span: Span) -> Result<()> {
        self.pending.push(Token::end(span));
        self.pending.extend(tokens[range].iter().rev());
        self.nested(span, |this| {
            loop {
                match this.expanded()? {
                    Token { kind: Tok::End, .. } => return Ok(()),
                    token => tokens.push(token),
                }
                this.check_room(tokens.len(), span)?;
            }
        })
    }

    fn check_room(&mut self, tokens: usize, span: Span) -> Result<()> {
        if tokens + self.pending.len() > limits::TOKENS {
            return Err(self.log.exceeded(span, "the number of tokens in a macro's expansion", limits::TOKENS));
        }
        Ok(())
    }

    /// Pushes the expansion of the macro `name`. False if it is like a function and no `(` follows.
    fn expand(&mut self, name: Token, definition: &Definition) -> Result<bool> {
        let mut arguments = Arguments::default();
        if let Some(count) = definition.parameters {
            if !self.eat(Tok::LParen)? {
                return Ok(false);
            }
            arguments = self.arguments(name, if definition.is_variadic { count } else { usize::MAX })?;
            self.match_arguments(name, definition, &mut arguments)?;
        }
        // The expansion is built on top of the stack, where expanding an argument leaves it alone, then turned over.
        self.pending.push(Token { kind: Tok::EndOfMacro, ..name });
        let start = self.pending.len();
        self.substitute(definition, &mut arguments, name.span)?;
        let expansion = &mut self.pending[start..];
        if let Some(first) = expansion.first_mut() {
            first.space_like(name);
        }
        expansion.reverse();
        self.macros.entry(name.symbol).disabled = true;
        self.spend(1 + definition.body.len().max(self.pending.len() - start), name.span)?;
        Ok(true)
    }

    pub(super) fn eat(&mut self, kind: Tok) -> Result<bool> {
        let next = self.unexpanded()?;
        if next.kind != kind {
            self.pending.push(next);
        }
        Ok(next.kind == kind)
    }

    /// Reads up to the closing parenthesis. Commas split the tokens into at most `most` arguments.
    pub(super) fn arguments(&mut self, name: Token, most: usize) -> Result<Arguments> {
        let mut arguments = Arguments { tokens: Vec::with_capacity(32), ..Arguments::default() };
        let (mut depth, mut start) = (0, 0);
        loop {
            let token = self.unexpanded()?;
            match token.kind {
                Tok::End => {
                    self.pending.push(token);
                    return Err(self.log.error(name.span, "unterminated function-like macro invocation"));
                }
                Tok::RParen if depth == 0 => break,
                Tok::Comma if depth == 0 && arguments.written.len() + 1 < most => {
                    arguments.written.push(start..arguments.tokens.len());
                    start = arguments.tokens.len();
                    continue;
                }
                Tok::LParen => depth += 1,
                Tok::RParen => depth -= 1,
                _ => {}
            }
            arguments.tokens.push(token);
            self.check_room(arguments.tokens.len(), name.span)?;
        }
        arguments.written.push(start..arguments.tokens.len());
        // Every level of nested uses holds a copy of its arguments, so these count for more than their time.
        self.spend(arguments.tokens.len() * if self.nesting > 64 { 8 } else { 1 }, name.span)?;
        Ok(arguments)
    }

    fn match_arguments(&mut self, name: Token, definition: &Definition, arguments: &mut Arguments) -> Result<()> {
        let (count, written) = (definition.parameters.unwrap_or(0), &mut arguments.written);
        if count == 0 && written.len() == 1 && arguments.tokens.is_empty() {
            written.clear();
        } else if definition.is_variadic && written.len() + 1 == count {
            written.push(0..0);
        }
        if written.len() != count {
            let (amount, text) = (if written.len() < count { "few" } else { "many" }, &self.symbols[name.symbol]);
            return Err(self.log.error(name.span, format_args!("too {amount} arguments provided to macro '{text}'")));
        }
        arguments.expanded.resize(count, None);
        Ok(())
    }

    fn expanded_argument(&mut self, arguments: &mut Arguments, index: usize, span: Span) -> Result<Range<usize>> {
        if let Some(range) = &arguments.expanded[index] {
            return Ok(range.clone());
        }
        let mut range = arguments.written[index].clone();
        let is_macro = |token: &Token| token.kind.is_word() && !matches!(self.meaning(token.symbol), Macro::None);
        if arguments.tokens[range.clone()].iter().any(is_macro) {
            let start = arguments.tokens.len();
            self.append_expansion(&mut arguments.tokens, range, span)?;
            range = start..arguments.tokens.len();
        }
        arguments.expanded[index] = Some(range.clone());
        Ok(range)
    }

    /// Pushes a macro's body, in reading order, with its parameters replaced.
    fn substitute(&mut self, definition: &Definition, arguments: &mut Arguments, span: Span) -> Result<()> {
        let variadic = definition.parameters.filter(|_| definition.is_variadic).map(|count| count - 1);
        // Whether the left operand of a `##` here would be empty.
        let mut after_nothing = true;
        let mut rest = definition.body.as_slice();
        while let Some(&token) = rest.split_off_first() {
            let (index, start) = (token.symbol.index(), self.pending.len());
            let mut pasted = token.has(Token::PASTED) && !after_nothing;
            match token.kind {
                Tok::Parameter => {
                    let is_raw = token.has(Token::PASTED) || rest.first().is_some_and(|next| next.has(Token::PASTED));
                    let mut range = arguments.written[index].clone();
                    if pasted && variadic == Some(index) && self.pending[start - 1].kind == Tok::Comma {
                        // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma if there is nothing after it.
                        self.pending.truncate(start - usize::from(range.is_empty()));
                        pasted = false;
                    } else if !is_raw {
                        range = self.expanded_argument(arguments, index, span)?;
                    }
                    self.check_room(range.len(), span)?;
                    self.pending.extend_from_slice(&arguments.tokens[range]);
                }
                Tok::Stringify => {
                    let string = self.stringify(&arguments.tokens[arguments.written[index].clone()], span)?;
                    self.pending.push(string);
                }
                Tok::Optional => {
                    if self.expanded_argument(arguments, variadic.unwrap_or(0), span)?.is_empty() {
                        rest = &rest[index..];
                    }
                }
                _ => self.pending.push(Token { span, flags: 0, ..token }),
            }
            after_nothing = self.pending.len() <= start && !pasted;
            if let Some(first) = self.pending.get_mut(start) {
                first.space_like(token);
                if pasted {
                    self.paste(start, span)?;
                }
            }
        }
        self.check_room(0, span)
    }

    /// Joins the pending token at `right` to the one before it.
    fn paste(&mut self, right: usize, span: Span) -> Result<()> {
        let left = self.pending[right - 1];
        let text = [left.spelling(&self.symbols), self.pending[right].spelling(&self.symbols)].concat();
        self.spend(text.len(), span)?;
        match lexer::single_token(&text, &mut self.symbols) {
            Some(token) => {
                self.pending[right - 1] = Token { flags: left.flags & Token::SPACED, span, ..token };
                self.pending.remove(right);
            }
            None => _ = self.log.error(span, format_args!("pasting formed '{text}', an invalid preprocessing token")),
        }
        Ok(())
    }

    fn stringify(&mut self, tokens: &[Token], span: Span) -> Result<Token> {
        self.spend(tokens.iter().map(|token| token.spelling(&self.symbols).len()).sum(), span)?;
        let mut escaped = tokens.to_vec();
        for token in escaped.iter_mut().filter(|token| matches!(token.kind, Tok::String | Tok::Character)) {
            let quoted = crate::literal::quote(&self.symbols[token.symbol]);
            token.symbol = self.symbols.intern(&quoted[1..quoted.len() - 1]);
        }
        let text = format!("\"{}\"", spell(&escaped, &self.symbols));
        let token = lexer::single_token(&text, &mut self.symbols).filter(|token| token.kind == Tok::String);
        let symbol = token.map(|token| token.symbol).unwrap_or_else(|| {
            self.log.error(span, format_args!("'#' formed {text}, an invalid string literal"));
            self.symbols.intern("\"\"")
        });
        Ok(Token::new(Tok::String, symbol, span))
    }
}
