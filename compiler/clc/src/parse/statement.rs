//! Statements.

use cranelift_entity::EntityRef;
use davit_ir::{Span, Unroll};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::check::{self, Attributes, Use};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::token::Tok;
use crate::tree::{Case, Expr, Kind, Label, Loop, Stmt, Switch};
use crate::types::{Elem, ElemExt, Type};

struct OpenSwitch {
    elem: Elem,
    cases: Vec<Case>,
    default: Option<Label>,
}

/// Where a named label stands: its span, and the range of tokens from which `goto` may reach it.
type Definition = (Span, usize);

/// The targets of jumps in the function being read.
pub struct Jumps<'a> {
    /// `None` in a block that has not stated it, until its first `return`.
    pub result: Option<Type<'a>>,
    labels: usize,
    named: FxHashMap<Symbol, (Label, Option<Definition>)>,
    /// Each with the index of its token.
    gotos: Vec<(Symbol, usize)>,
    /// The tokens that each statement expression covers. The first stands for the whole function.
    regions: Vec<std::ops::Range<usize>>,
    region: usize,
    /// How many labels have been placed that code outside their statement can reach.
    entrances: usize,
    on_break: Option<Label>,
    on_continue: Option<Label>,
    switch: Option<OpenSwitch>,
}

impl Default for Jumps<'_> {
    fn default() -> Self {
        Self::new(None)
    }
}

impl<'a> Jumps<'a> {
    pub fn new(result: Option<Type<'a>>) -> Self {
        Self {
            result,
            labels: 0,
            named: FxHashMap::default(),
            gotos: Vec::new(),
            regions: std::iter::once(0..usize::MAX).collect(),
            region: 0,
            entrances: 0,
            on_break: None,
            on_continue: None,
            switch: None,
        }
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels - 1)
    }

    fn named(&mut self, name: Symbol) -> &mut (Label, Option<Definition>) {
        let fresh = self.label();
        self.named.entry(name).or_insert((fresh, None))
    }
}

impl<'a> Parser<'_, 'a> {
    fn block_of(&self, statements: &[Stmt<'a>]) -> Stmt<'a> {
        if let &[only] = statements { only } else { Stmt::Block(self.check.arena.alloc_slice_copy(statements)) }
    }

    /// `{ {labels | declaration | statement} }`
    pub(super) fn block_items(&mut self) -> Result<Vec<Stmt<'a>>> {
        self.expect(Tok::LBrace)?;
        let mut statements = Vec::new();
        while !matches!(self.peek(), Tok::RBrace | Tok::End) {
            self.recovering(|parser| parser.block_item(&mut statements))?;
        }
        self.obey_pragmas();
        self.expect(Tok::RBrace).map(|()| statements)
    }

    fn block_item(&mut self, statements: &mut Vec<Stmt<'a>>) -> Result<()> {
        while self.eat(Tok::Extension) {}
        if let Some(label) = self.label()? {
            statements.push(label);
        } else if self.eat(Tok::LocalLabel) {
            self.local_labels()?;
        } else if self.is_declaration_next() {
            let (stop, start) = (self.check.stop(self.span()), statements.len());
            self.declaration(statements)?;
            if let Some(stop) = stop.filter(|_| statements[start..].iter().any(|it| matches!(it, Stmt::Init(_)))) {
                statements.insert(start, stop);
            }
        } else {
            match self.statement()? {
                // A statement expression must find its value last.
                Stmt::Block(marked @ [Stmt::Stop(..), _]) => statements.extend(marked),
                statement => statements.push(statement),
            }
        }
        Ok(())
    }

    fn is_declaration_next(&mut self) -> bool {
        let [first, second] = self.after_attributes(0);
        // Two names in a row can only be a declaration with an unknown type.
        let is_misspelt = first.kind == Tok::Name && second.kind == Tok::Name;
        self.is_specifier(first) || first.kind == Tok::StaticAssert || is_misspelt || self.is_pipe_next()
    }

    /// `name {, name} ;`, which are labels of the block alone.
    fn local_labels(&mut self) -> Result<()> {
        loop {
            let name = self.expect_name()?.symbol;
            let own = format!("{}.{}", &self.check.symbols[name], self.at);
            self.check.labels.bind(name, self.check.symbols.intern(&own));
            if !self.eat(Tok::Comma) {
                return self.expect_semicolon();
            }
        }
    }

    /// Reads `name : | case constant [... constant] : | default :`, if one is next.
    fn label(&mut self) -> Result<Option<Stmt<'a>>> {
        let token = self.token();
        let label = match token.kind {
            Tok::Name if self.ahead(1).kind == Tok::Colon => {
                self.advance();
                let region = self.jumps.region;
                let (label, definition) = self.jumps.named(self.check.labels.get(token.symbol).unwrap_or(token.symbol));
                if definition.replace((token.span, region)).is_some() {
                    self.check.name_error(token.span, "redefinition of label {}", token.symbol);
                }
                *label
            }
            Tok::Case | Tok::Default => self.case()?,
            _ => return Ok(None),
        };
        self.jumps.entrances += 1;
        self.expect(Tok::Colon).map(|()| Some(Stmt::Label(label)))
    }

    fn case(&mut self) -> Result<Label> {
        let (keyword, label) = (self.advance(), self.jumps.label());
        let Some(elem) = self.jumps.switch.as_ref().map(|switch| switch.elem) else {
            return Err(self.check.name_error(keyword.span, "{} statement not in switch statement", keyword.symbol));
        };
        let span = self.span();
        let bound = |parser: &mut Self| {
            let value = parser.constant_expression()?;
            Ok(check::number(parser.check.constant(Type::value(elem, 1), value as u64, span)).unwrap_or(value))
        };
        if keyword.kind == Tok::Case {
            let low = bound(self)?;
            let high = if self.eat(Tok::Ellipsis) { bound(self)? } else { low };
            let cases = self.jumps.switch.iter_mut().filter(|_| low <= high);
            cases.for_each(|switch| switch.cases.push(Case { low, high, label, span }));
        } else if self.jumps.switch.as_mut().and_then(|switch| switch.default.replace(label)).is_some() {
            self.check.log.error(keyword.span, "multiple default labels in one switch");
        }
        Ok(label)
    }

    /// `{label} [attributes] unlabelled-statement`
    fn statement(&mut self) -> Result<Stmt<'a>> {
        let mut statements = Vec::new();
        while let Some(label) = self.label()? {
            statements.push(label);
        }
        self.obey_pragmas();
        let mut attributes = Attributes { unroll: std::mem::take(&mut self.unroll), ..Attributes::default() };
        self.attributes(&mut attributes)?;
        if attributes.unroll != Unroll::Auto && !matches!(self.peek(), Tok::While | Tok::Do | Tok::For) {
            self.check.unportable(self.span(), "expected a loop after a hint to unroll");
        }
        if self.check.settings.steps
            && !matches!(self.peek(), Tok::LBrace | Tok::Semicolon | Tok::While | Tok::Do | Tok::For)
        {
            statements.extend(self.check.stop(self.span()));
        }
        let statement = self.nested(|parser| parser.unlabelled_statement(attributes.unroll))?;
        if statements.is_empty() {
            return Ok(statement);
        }
        statements.push(statement);
        Ok(self.block_of(&statements))
    }

    fn unlabelled_statement(&mut self, unroll: Unroll) -> Result<Stmt<'a>> {
        let statement = match self.peek() {
            Tok::LBrace => return self.scoped(Self::block_items).map(|statements| self.block_of(&statements)),
            Tok::If => return self.if_statement(),
            Tok::Switch => return self.switch_statement(),
            Tok::While | Tok::Do | Tok::For => return self.scoped(|parser| parser.loop_statement(unroll)),
            Tok::Goto | Tok::Continue | Tok::Break => self.jump()?,
            Tok::Return => self.return_statement()?,
            Tok::Asm => self.assembly()?,
            Tok::Semicolon => Stmt::EMPTY,
            _ => Stmt::Expr(self.expression_value()?),
        };
        self.expect_semicolon().map(|()| statement)
    }

    fn expression_value(&mut self) -> Result<Expr<'a>> {
        let expr = self.expression()?;
        self.check.value(expr)
    }

    fn condition(&mut self) -> Result<Expr<'a>> {
        let expr = self.expression()?;
        self.check.condition(expr)
    }

    /// Reads the parentheses after a statement's keyword. After an error in them the body is still checked.
    fn header<T>(&mut self, production: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let start = self.at;
        self.parenthesized(production).map(Some).or_else(|_| self.skip_parentheses(start).map(|()| None))
    }

    fn always(&self) -> Expr<'a> {
        self.check.constant(Type::BOOL, 1, self.span())
    }

    /// A statement, unless it can never run because it `is_skipped` and has no label.
    fn live_statement(&mut self, is_skipped: bool) -> Result<Option<Stmt<'a>>> {
        let entrances = self.jumps.entrances;
        let statement = self.statement()?;
        Ok((!is_skipped || self.jumps.entrances != entrances).then_some(statement))
    }

    /// `if ( expression ) statement {else if ..} [else statement]`
    fn if_statement(&mut self) -> Result<Stmt<'a>> {
        let (mut arms, mut otherwise, mut is_decided) = (Vec::new(), None, false);
        while self.eat(Tok::If) {
            let condition = self.header(Self::condition)?.unwrap_or_else(|| self.always());
            arms.extend(self.live_statement(is_decided || condition.bits() == Some(0))?.map(|body| (condition, body)));
            is_decided |= condition.bits() == Some(1);
            if !self.eat(Tok::Else) {
                break;
            }
            if self.peek() != Tok::If {
                otherwise = self.live_statement(is_decided)?;
                break;
            }
        }
        Ok(match (&arms[..], otherwise) {
            ([], _) => otherwise.unwrap_or(Stmt::EMPTY),
            (&[(condition, body)], None) if condition.bits() == Some(1) => body,
            _ => Stmt::If(
                self.check.arena.alloc_slice_copy(&arms),
                self.check.arena.alloc(otherwise.unwrap_or(Stmt::EMPTY)),
            ),
        })
    }

    /// `switch ( expression ) statement`
    fn switch_statement(&mut self) -> Result<Stmt<'a>> {
        self.advance();
        let value = self.header(|parser| {
            let value = parser.expression_value()?;
            let message = "statement requires expression of integer type ({} invalid)";
            let elem = value.ty.integer().ok_or_else(|| parser.check.type_error(value.span, message, &[value.ty]))?;
            Ok((parser.check.convert_lanes(value, elem.promoted()), elem.promoted()))
        })?;
        let (value, elem) = value.unwrap_or_else(|| (self.always(), Elem::Long));
        let end = self.jumps.label();
        let outer_switch = self.jumps.switch.replace(OpenSwitch { elem, cases: Vec::new(), default: None });
        let outer_break = self.jumps.on_break.replace(end);
        let body = self.statement();
        self.jumps.on_break = outer_break;
        let switch = std::mem::replace(&mut self.jumps.switch, outer_switch);
        let (mut cases, default) = switch.map_or((Vec::new(), None), |switch| (switch.cases, switch.default));
        cases.sort_by_key(|case| case.low);
        for pair in cases.windows(2).filter(|pair| pair[0].high >= pair[1].low) {
            self.check.log.error(pair[1].span, format_args!("duplicate case value '{}'", pair[1].low));
        }
        let cases = self.check.arena.alloc_slice_copy(&cases);
        Ok(Stmt::Switch(self.check.arena.alloc(Switch {
            value,
            cases,
            default: default.unwrap_or(end),
            body: body?,
            end,
        })))
    }

    /// `while ( expression ) statement | do statement while ( expression ) ; | for ( clauses ) statement`
    fn loop_statement(&mut self, unroll: Unroll) -> Result<Stmt<'a>> {
        let mut statements = Vec::from_iter(self.check.stop(self.span()));
        let keyword = self.advance().kind;
        let (mut condition, step) = match keyword {
            Tok::While => (self.header(Self::condition)?, None),
            Tok::For => self.header(|parser| parser.for_clauses(&mut statements))?.unwrap_or_default(),
            _ => (None, None),
        };
        let (next, end) = (self.jumps.label(), self.jumps.label());
        let outer = (self.jumps.on_continue.replace(next), self.jumps.on_break.replace(end));
        let body = self.statement();
        (self.jumps.on_continue, self.jumps.on_break) = outer;
        let (body, tests_first) = (body?, keyword != Tok::Do);
        if !tests_first {
            self.expect(Tok::While)?;
            condition = self.header(Self::condition)?;
            self.expect_semicolon()?;
        }
        let (condition, step) = (condition.unwrap_or_else(|| self.always()), step.map_or(Stmt::EMPTY, Stmt::Expr));
        statements.push(Stmt::Loop(self.check.arena.alloc(Loop {
            condition,
            tests_first,
            body,
            step,
            next,
            end,
            unroll,
        })));
        Ok(self.block_of(&statements))
    }

    /// `(declaration | [expression] ;) [expression] ; [expression]`
    fn for_clauses(&mut self, statements: &mut Vec<Stmt<'a>>) -> Result<(Option<Expr<'a>>, Option<Expr<'a>>)> {
        if self.is_declaration_next() {
            self.declaration(statements)?;
        } else if !self.eat(Tok::Semicolon) {
            statements.push(Stmt::Expr(self.expression_value()?));
            self.expect(Tok::Semicolon)?;
        }
        let condition = (self.peek() != Tok::Semicolon).then(|| self.condition()).transpose()?;
        self.expect(Tok::Semicolon)?;
        Ok((condition, (self.peek() != Tok::RParen).then(|| self.expression_value()).transpose()?))
    }

    /// `goto name | continue | break`
    fn jump(&mut self) -> Result<Stmt<'a>> {
        let keyword = self.advance();
        let target = match keyword.kind {
            Tok::Continue => self.jumps.on_continue.ok_or("'continue' statement not in loop statement"),
            Tok::Break => self.jumps.on_break.ok_or("'break' statement not in loop or switch statement"),
            _ => {
                let name = self.expect_name()?.symbol;
                let name = self.check.labels.get(name).unwrap_or(name);
                self.jumps.gotos.push((name, self.at - 1));
                Ok(self.jumps.named(name).0)
            }
        };
        target.map(Stmt::Goto).map_err(|message| self.check.log.error(keyword.span, message))
    }

    pub(super) fn check_gotos(&mut self) {
        for &(name, at) in &self.jumps.gotos {
            let problem = match self.jumps.named.get(&name).and_then(|(_, definition)| *definition) {
                None => "use of undeclared label {}",
                Some((_, region)) if !self.jumps.regions[region].contains(&at) => {
                    "cannot jump to label {} inside a statement expression"
                }
                Some(_) => continue,
            };
            self.check.name_error(self.tokens[at].span, problem, name);
        }
    }

    /// `return [expression]`
    fn return_statement(&mut self) -> Result<Stmt<'a>> {
        let span = self.advance().span;
        let value = (self.peek() != Tok::Semicolon).then(|| self.expression_value()).transpose()?;
        let result = *self.jumps.result.get_or_insert(value.map_or(Type::VOID, |value| value.ty.unqualified()));
        match value {
            None if result.is_void() => Ok(Stmt::Return(None)),
            None => self.check.error(span, "non-void function should return a value"),
            Some(value) if !result.is_void() => {
                Ok(Stmt::Return(Some(self.check.convert(value, result, Use::Result)?)))
            }
            Some(value) if value.ty.is_void() => Ok(self.block_of(&[Stmt::Expr(value), Stmt::Return(None)])),
            Some(_) => self.check.error(span, "void function should not return a value"),
        }
    }

    /// GNU's `( block )`, whose value is that of its last statement.
    pub(super) fn statement_expression(&mut self) -> Result<Expr<'a>> {
        let span = self.span();
        if self.check.function.is_none() {
            return self.check.error(span, "statement expression not allowed at file scope");
        }
        let inner = self.jumps.regions.len();
        self.jumps.regions.push(self.at..usize::MAX);
        let outer = (std::mem::replace(&mut self.jumps.region, inner), self.jumps.switch.take());
        let statements = self.scoped(Self::block_items);
        (self.jumps.region, self.jumps.switch) = outer;
        self.jumps.regions[inner].end = self.at;
        let mut statements = statements?;
        let ends_with_block = self.tokens[self.at - 2].kind == Tok::RBrace;
        let value = match statements.pop_if(|last| matches!(last, Stmt::Expr(_)) && !ends_with_block) {
            Some(Stmt::Expr(value)) => value,
            _ => self.check.nothing(span),
        };
        Ok(self.check.node(Kind::After(self.check.arena.alloc(self.block_of(&statements)), value), value.ty, span))
    }
}
