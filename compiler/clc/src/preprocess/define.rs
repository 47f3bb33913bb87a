//! `#define` and `#undef`, and what each name means as a macro.

use std::rc::Rc;

use davit_ir::Span;
use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::predefined::Dynamic;
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::token::{Tok, Token};

#[derive(Clone, Default)]
pub enum Macro {
    /// Nobody has asked yet whether the name is predefined.
    #[default]
    Unknown,
    None,
    Defined(Rc<Definition>),
    Dynamic(Dynamic),
}

pub struct Definition {
    /// How many there are, if the macro is like a function.
    pub parameters: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<Token>,
    pub span: Span,
}

impl Definition {
    fn is_same(&self, other: &Self) -> bool {
        let key = |token: &Token| (token.kind, token.symbol, token.flags);
        (self.parameters, self.is_variadic) == (other.parameters, other.is_variadic)
            && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}

type Parameters = FxHashMap<Symbol, u32>;

impl Preprocessor<'_> {
    #[inline]
    pub(super) fn meaning(&mut self, name: Symbol) -> &Macro {
        if matches!(self.macros.entry(name).meaning, Macro::Unknown) {
            self.macros.entry(name).meaning = self.predefined(name);
        }
        &self.macros.entry(name).meaning
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.meaning(name), Macro::None | Macro::Dynamic(Dynamic::Defined))
    }

    /// The name that starts the operands of the directive at `span`.
    pub(super) fn macro_name(&mut self, line: &[Token], span: Span) -> Result<Token> {
        match line.first() {
            None => Err(self.log.error(span, "macro name missing")),
            Some(name) if !name.kind.is_word() => Err(self.log.error(name.span, "macro name must be an identifier")),
            Some(name) if &self.symbols[name.symbol] == "defined" => {
                Err(self.log.error(name.span, "'defined' cannot be used as a macro name"))
            }
            Some(&name) => Ok(name),
        }
    }

    pub(super) fn define(&mut self, line: &[Token], span: Span) -> Result<()> {
        let name = self.macro_name(line, span)?;
        let definition = self.definition(&line[1..], name.span)?;
        // A predefined macro gives way in silence: its spelling differs between drivers.
        if let Macro::Defined(old) = &self.macros.entry(name.symbol).meaning
            && !old.is_same(&definition)
            && old.span != super::predefined::PREDEFINED
        {
            self.log.warning(name.span, format_args!("'{}' macro redefined", &self.symbols[name.symbol]));
            match old.span {
                Span::NONE => self.log.note(old.span, "previous definition is in the build options"),
                _ => self.log.note(old.span, "previous definition is here"),
            }
        }
        self.macros.entry(name.symbol).meaning = Macro::Defined(Rc::new(definition));
        Ok(())
    }

    pub(super) fn undefine(&mut self, line: &[Token], span: Span) -> Result<()> {
        let name = self.macro_name(line, span)?;
        self.macros.entry(name.symbol).meaning = Macro::None;
        Ok(())
    }

    /// Reads what follows a macro's name.
    pub(super) fn definition(&mut self, mut rest: &[Token], span: Span) -> Result<Definition> {
        let mut definition = Definition { parameters: None, is_variadic: false, body: Vec::new(), span };
        let mut parameters = Parameters::default();
        if rest.first().is_some_and(|token| token.kind == Tok::LParen && !token.has(Token::SPACED)) {
            let Some(close) = rest.iter().position(|token| token.kind == Tok::RParen) else {
                return Err(self.log.error(rest[0].span, "missing ')' in macro parameter list"));
            };
            definition.is_variadic = self.parameters(&rest[1..close], rest[0].span, &mut parameters)?;
            definition.parameters = Some(parameters.len());
            rest = &rest[close + 1..];
        }
        definition.body.reserve_exact(rest.len());
        self.body(rest, &parameters, &mut definition)?;
        if let Some(first) = definition.body.first_mut() {
            first.flags = 0;
        }
        Ok(definition)
    }

    /// Tells whether the list ends with `...`.
    fn parameters(&mut self, list: &[Token], span: Span, parameters: &mut Parameters) -> Result<bool> {
        let mut is_variadic = false;
        for parameter in list.split(|token| token.kind == Tok::Comma).filter(|_| !list.is_empty()) {
            let name = match parameter {
                _ if is_variadic => None,
                [Token { kind: Tok::Ellipsis, .. }] => Some(self.symbols.intern("__VA_ARGS__")),
                [name] | [name, Token { kind: Tok::Ellipsis, .. }] if name.kind.is_word() => Some(name.symbol),
                _ => None,
            };
            let span = parameter.first().map_or(span, |token| token.span);
            let name = name.ok_or_else(|| self.log.error(span, "invalid token in macro parameter list"))?;
            if parameters.insert(name, parameters.len() as u32).is_some() {
                let name = &self.symbols[name];
                return Err(self.log.error(span, format_args!("duplicate macro parameter name '{name}'")));
            }
            is_variadic = parameter.last().is_some_and(|token| token.kind == Tok::Ellipsis);
        }
        Ok(is_variadic)
    }

    /// Appends tokens to a body, with parameters and operators in the form that substitution reads.
    fn body(&mut self, mut rest: &[Token], parameters: &Parameters, definition: &mut Definition) -> Result<()> {
        let index_of = |token: &Token| parameters.get(&token.symbol).map(|&index| Symbol(index));
        let (start, mut pasted) = (definition.body.len(), 0);
        while let Some(&(mut token)) = rest.split_off_first() {
            token.flags = token.flags & Token::SPACED | std::mem::take(&mut pasted);
            if token.kind == Tok::HashHash {
                if definition.body.len() == start || rest.is_empty() {
                    return Err(self.log.error(token.span, "'##' cannot appear at either end of a macro expansion"));
                }
                pasted = Token::PASTED;
                continue;
            }
            if token.kind == Tok::Hash && definition.parameters.is_some() {
                let index = rest.split_off_first().and_then(index_of);
                token.symbol = index.ok_or_else(|| self.log.error(token.span, "'#' is not followed by a parameter"))?;
                token.kind = Tok::Stringify;
            } else if let Some(index) = index_of(&token) {
                (token.kind, token.symbol) = (Tok::Parameter, index);
            } else if definition.is_variadic && start == 0 && &self.symbols[token.symbol] == "__VA_OPT__" {
                let length = parenthesized_length(rest);
                let length = length.ok_or_else(|| self.log.error(token.span, "expected '(..)' after __VA_OPT__"))?;
                let at = definition.body.len();
                definition.body.push(Token { kind: Tok::Optional, ..token });
                self.body(&rest[1..length - 1], parameters, definition)?;
                definition.body[at].symbol = Symbol((definition.body.len() - at - 1) as u32);
                if let Some(first) = definition.body.get_mut(at + 1) {
                    first.flags = token.flags;
                }
                rest = &rest[length..];
                continue;
            }
            definition.body.push(token);
        }
        Ok(())
    }
}

/// How many tokens the parentheses at the start of `tokens` take up.
fn parenthesized_length(tokens: &[Token]) -> Option<usize> {
    tokens.first().filter(|token| token.kind == Tok::LParen)?;
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(token.kind == Tok::LParen) - i32::from(token.kind == Tok::RParen);
        depth == 0
    });
    close.map(|index| index + 1)
}
