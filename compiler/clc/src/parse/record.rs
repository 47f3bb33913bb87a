//! Structs, unions and enumerations.

use davit_ir::Span;

use super::Parser;
use crate::check::{Attributes, Binding, MemberDeclaration, Storage};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::token::Tok;
use crate::types::{Elem, ElemExt, Record, Shape, Type};

/// The first of `elems` that holds every number from `least` to `greatest`.
fn holding(elems: &[Elem], least: i128, greatest: i128) -> Option<Elem> {
    elems.iter().copied().find(|elem| {
        let count = 1i128 << elem.scalar().bits();
        let lowest = if elem.has_sign() { -count / 2 } else { 0 };
        least >= lowest && greatest < lowest + count
    })
}

impl<'a> Parser<'_, 'a> {
    /// `keyword [attributes] [tag]`, with the type that the tag already has in the scope that matters.
    fn tag(&mut self, attributes: &mut Attributes) -> Result<(Symbol, Option<Type<'a>>, Span)> {
        let keyword = self.advance();
        self.attributes(attributes)?;
        if self.peek() == Tok::LBrace || keyword.kind == Tok::Enum && self.is_fixed_type_next() {
            return Ok((Symbol::NONE, None, keyword.span));
        }
        let tag = self.expect_name()?;
        let declares = matches!(self.peek(), Tok::LBrace | Tok::Semicolon) || self.is_fixed_type_next();
        let tags = &self.check.tags;
        let known = if declares { tags.get_here(tag.symbol) } else { tags.get(tag.symbol) };
        let keyword_of = |ty: Type| match ty.shape {
            Shape::Record(record) if record.is_union => Tok::Union,
            Shape::Record(_) => Tok::Struct,
            _ => Tok::Enum,
        };
        let problem = match known {
            Some(ty) if keyword_of(ty) != keyword.kind => {
                "use of {} with tag type that does not match previous declaration"
            }
            Some(ty) if self.peek() == Tok::LBrace && ty.size().is_some() => "redefinition of {}",
            _ => return Ok((tag.symbol, known, tag.span)),
        };
        Err(self.check.name_error(tag.span, problem, tag.symbol))
    }

    /// `(struct | union) [attributes] (tag | [tag] { {members} } [attributes])`
    pub(super) fn record(&mut self) -> Result<Type<'a>> {
        let (is_union, mut attributes) = (self.peek() == Tok::Union, Attributes::default());
        let (tag, known, span) = self.tag(&mut attributes)?;
        let record = match known.map(|ty| ty.shape) {
            Some(Shape::Record(record)) => record,
            _ => self.check.arena.alloc(Record::new(is_union, tag)),
        };
        let note = |attributes: &Attributes| {
            record.is_packed.update(|is_packed| is_packed || attributes.is_packed);
            record.aligned.update(|aligned| aligned.max(attributes.aligned));
        };
        let declares = known.is_none() || matches!(self.peek(), Tok::LBrace | Tok::Semicolon);
        if declares && !self.check.settings.is_first_edition() {
            note(&attributes);
        }
        let ty = Type::of(Shape::Record(record));
        if known.is_none() && !tag.is_none() {
            self.check.tags.bind(tag, ty);
        }
        if self.eat(Tok::LBrace) {
            self.obey_pragmas();
            let (mut members, packing) = (Vec::new(), self.packing);
            while !matches!(self.peek(), Tok::RBrace | Tok::End) {
                self.recovering(|parser| parser.members(&mut members))?;
            }
            self.expect(Tok::RBrace)?;
            self.attributes(&mut attributes)?;
            if ty.size().is_some() {
                return Err(self.check.name_error(span, "nested redefinition of {}", tag));
            }
            note(&attributes);
            self.check.define_record(record, &members, packing, span)?;
        }
        Ok(ty)
    }

    /// `specifiers [declarator {, declarator}] ;`
    fn members(&mut self, members: &mut Vec<MemberDeclaration<'a>>) -> Result<()> {
        if self.eat(Tok::Semicolon) || self.static_assertion()? {
            return Ok(());
        }
        let span = self.span();
        let (base, specifiers) = self.specifiers()?;
        if specifiers.storage != Storage::None {
            return self.check.error(span, "a member cannot have a storage class");
        }
        let mut add = |name, ty, span, &Attributes { is_packed, aligned, .. }: &Attributes| {
            members.push(MemberDeclaration { name, ty, span, is_packed, aligned });
        };
        if self.eat(Tok::Semicolon) {
            if matches!(base.shape, Shape::Record(record) if record.tag.is_none() && base.alias.is_none()) {
                add(Symbol::NONE, base, span, &specifiers.attributes);
            }
            return Ok(());
        }
        loop {
            let member = self.named_declarator(base, &specifiers)?;
            add(member.name, member.ty, member.span, &member.specifiers.attributes);
            if self.peek() == Tok::Colon {
                return self.check.error(self.span(), "bit-fields are not supported in OpenCL");
            }
            if self.peek() == Tok::RBrace {
                self.check.warn(member.span, "expected ';' at end of declaration list");
                return Ok(());
            }
            if !self.eat(Tok::Comma) {
                return self.expect_semicolon();
            }
        }
    }

    fn is_fixed_type_next(&mut self) -> bool {
        self.peek() == Tok::Colon && self.is_specifier(self.ahead(1))
    }

    /// `[: specifiers]`
    fn fixed_type(&mut self) -> Result<Option<Elem>> {
        if !self.is_fixed_type_next() {
            return Ok(None);
        }
        let (span, (ty, _)) = (self.advance().span, self.specifiers()?);
        ty.integer()
            .map(Some)
            .ok_or_else(|| self.check.type_error(span, "non-integral type {} is an invalid underlying type", &[ty]))
    }

    /// `enum [attributes] (tag [fixed-type] | [tag] [fixed-type] { enumerators } [attributes])`
    pub(super) fn enumeration(&mut self) -> Result<Type<'a>> {
        let mut attributes = Attributes::default();
        let (tag, known, span) = self.tag(&mut attributes)?;
        let name = format!("enum {}", if tag.is_none() { "(unnamed)" } else { &self.check.symbols[tag] });
        let alias = self.check.symbols.intern(&name);
        let fixed = self.fixed_type()?;
        if !self.eat(Tok::LBrace) {
            let ty = known.unwrap_or(Type { alias, ..Type::value(fixed.unwrap_or(Elem::UInt), 1) });
            if fixed.is_some() {
                self.check.tags.bind(tag, ty);
            }
            return Ok(ty);
        }
        let (least, greatest) = self.enumerators(fixed)?;
        self.attributes(&mut attributes)?;
        let elems =
            [Elem::UChar, Elem::Char, Elem::UShort, Elem::Short, Elem::UInt, Elem::Int, Elem::ULong, Elem::Long];
        let elem = fixed.or_else(|| holding(&elems[if attributes.is_packed { 0 } else { 4 }..], least, greatest));
        let elem =
            elem.ok_or_else(|| self.check.log.error(span, "enumeration values exceed range of largest integer"))?;
        if self.check.settings.is_first_edition() {
            attributes = Attributes::default();
        }
        let ty = self.apply_type_attributes(Type::value(elem, 1), &mut attributes)?;
        let ty = Type { alias, ..ty.aligned_to(attributes.aligned) };
        if !tag.is_none() {
            self.check.tags.bind(tag, ty);
        }
        Ok(ty)
    }

    /// `name [attributes] [= constant-expression] {, ..} [,] }`, giving the least and the greatest value.
    fn enumerators(&mut self, fixed: Option<Elem>) -> Result<(i128, i128)> {
        let (mut least, mut greatest, mut next) = (0, 0, 0);
        let mut wide = Vec::new();
        loop {
            let name = self.expect_name()?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.eat(Tok::Assign) { self.constant_expression()? } else { next };
            (least, greatest, next) = (least.min(value), greatest.max(value), value + 1);
            let elem =
                fixed.or_else(|| holding(&[Elem::Int, Elem::UInt, Elem::Long], value, value)).unwrap_or(Elem::ULong);
            let constant = self.check.constant(Type::value(elem, 1), value as u64, name.span);
            self.check.bind_once(name.symbol, Binding::Enumerator(constant), name.span)?;
            wide.extend((elem != Elem::Int && fixed.is_none()).then_some((name.symbol, constant)));
            if !self.eat(Tok::Comma) || self.peek() == Tok::RBrace {
                break;
            }
        }
        // As in clang, those that no `int` holds end up with the type of the whole.
        let whole = holding(&[Elem::UInt, Elem::ULong], least, greatest).unwrap_or(Elem::Long);
        for (name, constant) in wide {
            let constant = self.check.convert_lanes(constant, whole);
            self.check.names.bind(name, Binding::Enumerator(constant));
        }
        self.expect(Tok::RBrace).map(|()| (least, greatest))
    }
}
