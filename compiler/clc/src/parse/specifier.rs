//! Declaration specifiers and type qualifiers.

use davit_builtins::needs;
use davit_ir::{ImageAccess, Span};

use super::Parser;
use crate::check::{Binding, Specifiers, Storage};
use crate::diagnostics::{Reported, Result};
use crate::token::{Tok, Token};
use crate::types::{CONST, Elem, RESTRICT, Shape, Space, Type, VOLATILE};

/// The words of a type that have been read so far.
#[derive(Default)]
struct Words<'a> {
    /// A type that is whole by itself.
    named: Option<Type<'a>>,
    /// `char` or `int`.
    base: Option<Tok>,
    /// `short` or `long`.
    length: Option<Tok>,
    sign: Option<Tok>,
    clashes: bool,
}

impl<'a> Words<'a> {
    fn is_empty(&self) -> bool {
        self.named.is_none() && self.base.or(self.length).or(self.sign).is_none()
    }

    fn name(&mut self, ty: Type<'a>) {
        self.clashes |= self.named.replace(ty).is_some();
    }

    /// `long long` is taken as `long`, and `long double` as `double`.
    fn resolve(&self) -> Option<Type<'a>> {
        let [signed, unsigned] = match (self.named, self.base, self.length) {
            _ if self.clashes => return None,
            (Some(ty), None, None) => return self.sign.is_none().then_some(ty),
            (Some(ty), None, Some(Tok::Long)) if ty.arithmetic() == Some((Elem::Double, 1)) => return Some(ty),
            (Some(_), ..) | (_, Some(Tok::Char), Some(_)) => return None,
            (_, Some(Tok::Char), _) => [Elem::Char, Elem::UChar],
            (_, _, Some(Tok::Short)) => [Elem::Short, Elem::UShort],
            (_, _, Some(_)) => [Elem::Long, Elem::ULong],
            _ => [Elem::Int, Elem::UInt],
        };
        Some(Type::value(if self.sign == Some(Tok::Unsigned) { unsigned } else { signed }, 1))
    }
}

fn keyword_type<'a>(keyword: Tok) -> Option<Type<'a>> {
    let elem = match keyword {
        Tok::Void => return Some(Type::VOID),
        Tok::Bool => Elem::Bool,
        Tok::Half => Elem::Half,
        Tok::Float => Elem::Float,
        Tok::Double => Elem::Double,
        _ => return None,
    };
    Some(Type::value(elem, 1))
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn starts_declaration(&mut self) -> bool {
        self.is_specifier(self.token()) || self.is_pipe_next()
    }

    pub(super) fn is_specifier(&mut self, token: Token) -> bool {
        token.kind.starts_declaration()
            || token.kind == Tok::Name && (self.check.type_named(token.symbol).is_some() || self.is_plain_typeof(token))
    }

    /// `typeof` is no keyword of OpenCL C, so a program may declare it.
    fn is_plain_typeof(&self, token: Token) -> bool {
        &self.check.symbols[token.symbol] == "typeof" && self.check.names.get(token.symbol).is_none()
    }

    /// Nor is `pipe` taken for one unless a type follows it, so that it stays free as a name.
    pub(super) fn is_pipe_next(&mut self) -> bool {
        let token = self.token();
        let is_word = token.kind == Tok::Name && &self.check.symbols[token.symbol] == "pipe";
        is_word && self.check.type_named(token.symbol).is_none() && self.is_specifier(self.ahead(1))
    }

    pub(super) fn specifiers(&mut self) -> Result<(Type<'a>, Specifiers)> {
        let (span, (ty, specifiers)) = (self.span(), self.specifiers_or_deduced()?);
        if specifiers.is_deduced {
            self.check.error(span, "'__auto_type' is only for variables")
        } else {
            Ok((ty, specifiers))
        }
    }

    /// `{ storage-class | function-specifier | qualifier | access-qualifier | pipe | type-specifier | attributes }`
    pub(super) fn specifiers_or_deduced(&mut self) -> Result<(Type<'a>, Specifiers)> {
        let (mut words, mut specifiers) = (Words::default(), Specifiers::default());
        let (mut qualified, mut access, span) = (Type::VOID, None, self.span());
        let mut is_pipe = false;
        loop {
            match self.peek() {
                Tok::Name if words.is_empty() && self.is_pipe_next() => is_pipe = true,
                Tok::ReadOnly => self.access_qualifier(&mut access, ImageAccess::ReadOnly),
                Tok::WriteOnly => self.access_qualifier(&mut access, ImageAccess::WriteOnly),
                Tok::ReadWrite => self.access_qualifier(&mut access, ImageAccess::ReadWrite),
                Tok::AutoType => {
                    specifiers.is_deduced = true;
                    words.name(Type::INT);
                }
                Tok::Inline => specifiers.is_inline = true,
                Tok::Kernel => specifiers.is_kernel = true,
                Tok::Extension => {}
                Tok::Typedef | Tok::Extern | Tok::Static | Tok::Auto => self.storage_class(&mut specifiers.storage),
                _ if self.is_attribute_next() => {
                    self.attributes(&mut specifiers.attributes)?;
                    continue;
                }
                Tok::Alignas => {
                    self.advance();
                    self.alignment(&mut specifiers.attributes)?;
                    continue;
                }
                _ if self.qualifier(&mut qualified)? || self.type_specifier(&mut words)? => continue,
                _ => break,
            }
            self.advance();
        }
        if words.is_empty() {
            self.missing_type(span)?;
        }
        let ty = words.resolve().ok_or_else(|| self.check.log.error(span, "invalid combination of type specifiers"))?;
        let ty = self.apply_type_attributes(ty, &mut specifiers.attributes)?;
        let ty = match is_pipe {
            true if !self.check.has_version(200) => {
                return self.check.error(span, "pipes require -cl-std=CL2.0 or later");
            }
            true => {
                self.check.require(span, "a pipe", needs::PIPES);
                self.check.pipe_of(ty, span)?
            }
            false => ty,
        };
        let ty = self.with_access(ty, access, span)?;
        let space = self.merge_spaces(ty.space, qualified.space, span)?;
        if qualified.has(RESTRICT) && ty.arithmetic().is_some() && !specifiers.is_deduced {
            self.check.unportable(span, "'restrict' requires a pointer");
        }
        Ok((Type { qualifiers: ty.qualifiers | qualified.qualifiers, space, ..ty }, specifiers))
    }

    /// Explains why no type was named. After other specifiers, as in old C, it is `int`.
    fn missing_type(&mut self, start: Span) -> Result<()> {
        let token = self.token();
        let has_others = self.at > 0 && self.tokens[self.at - 1].kind.starts_declaration();
        let is_type =
            matches!(self.ahead(1).kind, Tok::Name | Tok::Star) || !has_others || self.ahead(1).kind.is_word();
        match token.kind {
            Tok::Name if matches!(self.check.names.get(token.symbol), Some(Binding::Invalid)) => Err(Reported),
            Tok::Name if is_type => Err(self.check.name_error(token.span, "unknown type name {}", token.symbol)),
            _ if !has_others => Err(self.expected("a type")),
            _ => {
                self.check.unportable(start, "type specifier missing, defaults to 'int'");
                Ok(())
            }
        }
    }

    fn storage_class(&mut self, storage: &mut Storage) {
        let new = match self.peek() {
            Tok::Typedef => Storage::Typedef,
            Tok::Extern => Storage::Extern,
            Tok::Static => Storage::Static,
            _ => {
                return self.check.unportable(self.span(), "OpenCL C has no 'auto' or 'register' storage class");
            }
        };
        if ![Storage::None, new].contains(&std::mem::replace(storage, new)) {
            self.check.log.error(self.span(), "cannot combine with previous storage class specifier");
        }
    }

    fn access_qualifier(&mut self, access: &mut Option<ImageAccess>, new: ImageAccess) {
        if access.replace(new).is_some_and(|old| old != new) {
            self.check.unportable(self.span(), "multiple access qualifiers");
        }
    }

    fn with_access(&mut self, ty: Type<'a>, access: Option<ImageAccess>, span: Span) -> Result<Type<'a>> {
        match (ty.shape, access) {
            (_, None) => Ok(ty),
            (Shape::Image(..), Some(ImageAccess::ReadWrite)) if !self.check.has_version(200) => {
                self.check.error(span, "access qualifier 'read_write' requires -cl-std=CL2.0 or later")
            }
            (Shape::Image(kind, _), Some(access)) => {
                self.check.require_access(kind, access, span);
                Ok(Type { shape: Shape::Image(kind, access), ..ty })
            }
            (Shape::Pipe(..), Some(ImageAccess::ReadWrite)) => self.check.error(span, "a pipe cannot be 'read_write'"),
            (Shape::Pipe(packet, _), Some(access)) => Ok(Type { shape: Shape::Pipe(packet, access), ..ty }),
            _ => self.check.error(span, "access qualifier can only be used for pipe and image type"),
        }
    }

    pub(super) fn merge_spaces(&mut self, old: Space, new: Space, span: Span) -> Result<Space> {
        match (old, new) {
            (Space::Unstated, space) | (space, Space::Unstated) => Ok(space),
            _ if old == new => Ok(old),
            _ => self.check.error(span, "multiple address spaces specified for type"),
        }
    }

    /// Reads `const | volatile | restrict | address-space`, if one is next.
    pub(super) fn qualifier(&mut self, ty: &mut Type<'a>) -> Result<bool> {
        let (qualifier, space) = match self.peek() {
            Tok::Const => (CONST, Space::Unstated),
            Tok::Volatile => (VOLATILE, Space::Unstated),
            Tok::Restrict => (RESTRICT, Space::Unstated),
            Tok::Remark => (0, Space::Unstated),
            Tok::Global => (0, Space::Global),
            Tok::Local => (0, Space::Local),
            Tok::Constant => (0, Space::Constant),
            Tok::Private => (0, Space::Private),
            Tok::Generic if self.check.has_generic_space() => (0, Space::Generic),
            Tok::Generic if self.check.has_version(200) => {
                self.check.require(self.span(), "'generic'", needs::GENERIC_SPACE);
                (0, Space::Generic)
            }
            Tok::Generic => return self.check.error(self.span(), "'generic' requires -cl-std=CL2.0 or later"),
            _ => return Ok(false),
        };
        let span = self.advance().span;
        ty.qualifiers |= qualifier;
        ty.space = self.merge_spaces(ty.space, space, span)?;
        Ok(true)
    }

    /// Reads `keyword | typedef-name | struct-or-union | enum | typeof ( type-name | expression )`, if one is next.
    fn type_specifier(&mut self, words: &mut Words<'a>) -> Result<bool> {
        let token = self.token();
        let ty = match token.kind {
            Tok::Char | Tok::Int | Tok::Short | Tok::Long | Tok::Signed | Tok::Unsigned => {
                let word = match token.kind {
                    Tok::Char | Tok::Int => &mut words.base,
                    Tok::Short | Tok::Long => &mut words.length,
                    _ => &mut words.sign,
                };
                words.clashes |= word.replace(token.kind).is_some_and(|old| old != token.kind);
                self.advance();
                return Ok(true);
            }
            Tok::Struct | Tok::Union => self.nested(Self::record)?,
            Tok::Enum => self.nested(Self::enumeration)?,
            Tok::Name if !words.is_empty() => return Ok(false),
            _ if matches!(token.kind, Tok::Typeof | Tok::TypeofUnqualified) || self.is_plain_typeof(token) => {
                if self.advance().kind == Tok::Name {
                    self.check.unportable(token.span, "'typeof' is spelt '__typeof__' in OpenCL C");
                }
                let ty = self.nested(|parser| parser.parenthesized(Self::type_of))?;
                if token.kind == Tok::TypeofUnqualified { ty.unqualified() } else { ty }
            }
            _ => {
                let is_name = token.kind == Tok::Name;
                let named = if is_name { self.check.type_named(token.symbol) } else { keyword_type(token.kind) };
                let Some(ty) = named else { return Ok(false) };
                if self.check.gpu().is_some() && (!is_name || self.check.names.get(token.symbol).is_none()) {
                    self.check.require_type(ty, token.span);
                }
                self.advance();
                ty
            }
        };
        words.name(ty);
        Ok(true)
    }

    /// The type of an expression leaves its address space behind, so that it can declare a variable anywhere.
    pub(super) fn type_of(&mut self) -> Result<Type<'a>> {
        if self.starts_declaration() {
            return self.type_name();
        }
        Ok(Type { place_aligned: 0, ..self.expression()?.ty.in_space(Space::Unstated) })
    }
}
