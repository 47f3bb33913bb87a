//! Declarators and type names.

use davit_ir::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use crate::check::{self, Binding, Declaration, Specifiers, Storage};
use crate::diagnostics::Result;
use crate::limits;
use crate::symbol::Symbol;
use crate::token::{Tok, Token};
use crate::types::{Parameter, Signature, Type};

/// One step from a type to the type that a declarator makes of it.
enum Derivation<'a> {
    /// With the qualifiers of this type.
    Pointer(Type<'a>),
    Block(Type<'a>),
    Array(Option<u64>),
    Function(&'a [Parameter<'a>], bool),
}

/// The steps of a declarator, from the name outward.
type Derivations<'a> = SmallVec<[(Derivation<'a>, Span); 2]>;

impl<'a> Parser<'_, 'a> {
    /// `specifiers abstract-declarator`
    pub(super) fn type_name(&mut self) -> Result<Type<'a>> {
        let (base, specifiers) = self.specifiers()?;
        let declaration = self.declarator(base, &specifiers)?;
        if !declaration.name.is_none() || specifiers.storage != Storage::None {
            return self.check.error(declaration.span, "a type name can have no name or storage class");
        }
        Ok(declaration.ty)
    }

    pub(super) fn named_declarator(&mut self, base: Type<'a>, specifiers: &Specifiers) -> Result<Declaration<'a>> {
        let declaration = self.declarator(base, specifiers)?;
        if declaration.name.is_none() { Err(self.expected("identifier")) } else { Ok(declaration) }
    }

    /// A declarator, with or without a name, and the attributes after it.
    fn declarator(&mut self, base: Type<'a>, specifiers: &Specifiers) -> Result<Declaration<'a>> {
        let mut declaration =
            Declaration { name: Symbol::NONE, ty: base, span: self.span(), specifiers: specifiers.clone() };
        let mut derivations = Derivations::new();
        self.derivations(&mut declaration, &mut derivations)?;
        if self.peek() == Tok::Asm {
            return self.check.error(self.span(), "assembler labels are not supported");
        }
        self.attributes(&mut declaration.specifiers.attributes)?;
        if declaration.specifiers.attributes.mode.is_some() && !derivations.is_empty() {
            return self.check.error(declaration.span, "'mode' is only for a declaration of a scalar type");
        }
        let mut ty = self.apply_type_attributes(base, &mut declaration.specifiers.attributes)?;
        for (derivation, span) in derivations.into_iter().rev() {
            ty = match derivation {
                Derivation::Pointer(qualified) => self.check.declared_pointer(ty, span)?.within(qualified),
                Derivation::Block(qualified) => self.check.block_of(ty, span)?.within(qualified),
                Derivation::Array(length) => self.check.array_of(ty, length, span)?,
                Derivation::Function(parameters, is_variadic) => {
                    self.check.function_returning(Signature { result: ty, parameters, is_variadic }, span)?
                }
            };
        }
        Ok(Declaration { ty, ..declaration })
    }

    /// `(* | ^) {qualifier | attributes} derivations | [name | ( derivations )] {suffix}`
    fn derivations(&mut self, declaration: &mut Declaration<'a>, derivations: &mut Derivations<'a>) -> Result<()> {
        self.attributes(&mut declaration.specifiers.attributes)?;
        while self.eat(Tok::Remark) {}
        let span = self.span();
        let is_block = self.check.has_version(200) && self.eat(Tok::Xor);
        if is_block || self.eat(Tok::Star) {
            let mut qualified = Type::VOID;
            while self.qualifier(&mut qualified)? || self.is_attribute_next() {
                self.attributes(&mut declaration.specifiers.attributes)?;
            }
            self.nested(|parser| parser.derivations(declaration, derivations))?;
            derivations
                .push((if is_block { Derivation::Block(qualified) } else { Derivation::Pointer(qualified) }, span));
            return Ok(());
        }
        if self.peek() == Tok::Name {
            (declaration.name, declaration.span) = (self.advance().symbol, span);
        } else if self.peek() == Tok::LParen && !self.opens_parameters() {
            self.nested(|parser| parser.parenthesized(|parser| parser.derivations(declaration, derivations)))?;
        }
        loop {
            let span = self.span();
            let derivation = match self.peek() {
                Tok::LBracket if self.is_attribute_next() => {
                    self.attributes(&mut declaration.specifiers.attributes)?;
                    continue;
                }
                Tok::LBracket => self.array_suffix()?,
                Tok::LParen if self.has_identifier_list() => {
                    self.nested(|parser| parser.scoped(Self::old_parameters))?
                }
                Tok::LParen => {
                    self.parameter_list().map(|(list, is_variadic)| Derivation::Function(list, is_variadic))?
                }
                _ => return Ok(()),
            };
            if derivations.len() == limits::NESTING as usize {
                return Err(self.check.log.exceeded(span, "the depth of nesting", limits::NESTING));
            }
            derivations.push((derivation, span));
        }
    }

    /// Whether the parenthesis that is next opens a list of parameters, and not a declarator.
    fn opens_parameters(&mut self) -> bool {
        let [first, _] = self.after_attributes(1);
        first.kind == Tok::RParen || first.kind != Tok::Remark && self.is_specifier(first)
    }

    /// Whether names in parentheses are next, and then their declarations.
    fn has_identifier_list(&mut self) -> bool {
        let pairs = self.tokens[self.at + 1..].chunks_exact(2);
        let more = pairs.take_while(|pair| pair[0].kind == Tok::Name && pair[1].kind == Tok::Comma).count();
        let [last, close, next] = [1, 2, 3].map(|count| self.ahead(2 * more + count));
        let is_list = last.kind == Tok::Name && close.kind == Tok::RParen && self.check.names.depth() == 0;
        is_list && !self.is_specifier(last) && next.kind != Tok::Attribute && self.is_specifier(next)
    }

    /// `( name {, name} ) {specifiers declarator {, declarator} ;}`, as in C before prototypes.
    fn old_parameters(&mut self) -> Result<Derivation<'a>> {
        let mut names = Vec::new();
        while self.advance().kind != Tok::RParen {
            names.push(self.advance());
        }
        let mut declared = FxHashMap::default();
        while self.starts_declaration() {
            let (base, specifiers) = self.specifiers()?;
            loop {
                let Declaration { name, ty, span, .. } = self.named_declarator(base, &specifiers)?;
                declared.insert(name, self.check.parameter(name, ty, span)?);
                if !self.eat(Tok::Comma) {
                    break;
                }
            }
            self.expect_semicolon()?;
        }
        let find = |name: &Token| {
            declared
                .remove(&name.symbol)
                .ok_or_else(|| self.check.name_error(name.span, "parameter {} has no type", name.symbol))
        };
        let parameters = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        Ok(Derivation::Function(self.check.arena.alloc_slice_copy(&parameters), false))
    }

    /// `[ {static | qualifier} [assignment] ]`
    fn array_suffix(&mut self) -> Result<Derivation<'a>> {
        self.advance();
        while self.eat(Tok::Static) || self.qualifier(&mut { Type::VOID })? {}
        if self.eat(Tok::RBracket) {
            return Ok(Derivation::Array(None));
        }
        let length = self.assignment().and_then(|length| self.check.value(length))?;
        let problem = match check::number(length).map(u64::try_from) {
            Some(Ok(length)) => return self.expect(Tok::RBracket).map(|()| Derivation::Array(Some(length))),
            Some(Err(_)) => "array has a negative size",
            None if length.ty.integer().is_none() => "size of array has non-integer type",
            None => "variable length arrays are not supported in OpenCL",
        };
        self.check.error(length.span, problem)
    }

    /// `( parameters )`
    pub(super) fn parameter_list(&mut self) -> Result<(&'a [Parameter<'a>], bool)> {
        self.nested(|parser| parser.scoped(|parser| parser.parenthesized(Self::parameters)))
    }

    /// `[void | specifiers declarator {, specifiers declarator} [, ...]]`
    fn parameters(&mut self) -> Result<(&'a [Parameter<'a>], bool)> {
        let mut parameters = SmallVec::<[Parameter; 8]>::new();
        let mut is_variadic = false;
        while self.peek() != Tok::RParen && !is_variadic {
            if !parameters.is_empty() {
                self.expect(Tok::Comma)?;
            }
            is_variadic = self.eat(Tok::Ellipsis);
            if is_variadic {
                break;
            }
            let (base, specifiers) = self.specifiers()?;
            if base.is_void() && parameters.is_empty() && self.peek() == Tok::RParen {
                break;
            }
            let Declaration { name, ty, span, specifiers } = self.declarator(base, &specifiers)?;
            let mut parameter = self.check.parameter(name, ty, span)?;
            parameter.ty = parameter.ty.placed_at(specifiers.attributes.aligned);
            // A later parameter may ask for its type or size.
            let local = self.check.add_local(name, parameter.ty);
            self.check.names.bind(name, Binding::Local(local));
            parameters.push(parameter);
        }
        Ok((self.check.arena.alloc_slice_copy(&parameters), is_variadic))
    }
}
