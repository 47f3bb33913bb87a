//! Reads attributes, in GNU's form and in C23's, and their arguments.

use davit_ir::Unroll;

use super::Parser;
use crate::attribute::{Attribute, find, plain};
use crate::check::Attributes;
use crate::diagnostics::Result;
use crate::limits;
use crate::symbol::Symbol;
use crate::token::{Tok, Token};
use crate::types::{Elem, ElemExt, Style, Type};

/// What `aligned` asks for with no argument, as in clang and in the host's compiler, whose structs must match.
const DEFAULT_ALIGNMENT: u64 = 16;
/// The same in the first edition: the alignment of the largest type.
const FIRST_DEFAULT_ALIGNMENT: u64 = 128;

impl<'a> Parser<'_, 'a> {
    #[inline]
    pub(super) fn is_attribute_next(&self) -> bool {
        self.peek() == Tok::Attribute || self.peek() == Tok::LBracket && self.ahead(1).kind == Tok::LBracket
    }

    /// `{ __attribute__ ( ( [attribute] {, [attribute]} ) ) | [ [ [scoped-attribute] {, ..} ] ] }`
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        while self.is_attribute_next() {
            let is_gnu = self.eat(Tok::Attribute);
            let [open, close] = if is_gnu { [Tok::LParen, Tok::RParen] } else { [Tok::LBracket, Tok::RBracket] };
            self.expect(open)?;
            self.expect(open)?;
            while self.eat(Tok::Comma) || self.peek().is_word() {
                if self.peek().is_word() {
                    self.nested(|parser| {
                        if is_gnu { parser.attribute(attributes) } else { parser.scoped_attribute(attributes) }
                    })?;
                }
            }
            self.expect(close)?;
            self.expect(close)?;
        }
        Ok(())
    }

    /// The first token after any attributes that start `count` tokens after the next, and the one after that.
    pub(super) fn after_attributes(&mut self, count: usize) -> [Token; 2] {
        let start = self.at;
        self.at += count;
        while self.is_attribute_next() {
            let closes = |pair: &[Token]| pair.iter().all(|token| token.kind == Tok::RBracket);
            let ends = |pair: &[Token]| closes(pair) || pair[0].kind == Tok::Semicolon;
            if self.peek() == Tok::LBracket {
                let Some(length) = self.tokens[self.at..].windows(2).position(ends) else { break };
                self.at = (self.at + length + 2).min(self.tokens.len() - 1);
            } else if self.skip_parentheses(self.at + 1).is_err() {
                break;
            }
        }
        let found = [self.token(), self.ahead(1)];
        self.at = start;
        found
    }

    /// `[vendor ::] attribute`. C's own, and those of other vendors, mean nothing here.
    fn scoped_attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        if self.ahead(1).kind == Tok::Colon && self.ahead(2).kind == Tok::Colon && self.ahead(3).kind.is_word() {
            let vendor = self.token().symbol;
            self.at += 3;
            if matches!(plain(&self.check.symbols[vendor]), "gnu" | "clang" | "_Clang") {
                return self.attribute(attributes);
            }
        }
        self.advance();
        if self.peek() == Tok::LParen {
            self.skip_parentheses(self.at).map_err(|_| self.missing(Tok::RParen))?;
        }
        Ok(())
    }

    /// `name [ ( arguments ) ]`
    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let Token { symbol: name, span, .. } = self.advance();
        let has_arguments = self.peek() == Tok::LParen;
        let is_first_edition = self.check.settings.is_first_edition();
        let is_later = |it: &Attribute| {
            matches!(
                it,
                Attribute::SubGroupSize
                    | Attribute::Mode
                    | Attribute::Internal
                    | Attribute::Space(_)
                    | Attribute::Refused
            )
        };
        match find(&self.check.symbols[name]).filter(|it| !(is_first_edition && is_later(it))) {
            Some(Attribute::Aligned) if has_arguments => self.alignment(attributes)?,
            Some(Attribute::Aligned) => {
                let bytes = if is_first_edition { FIRST_DEFAULT_ALIGNMENT } else { DEFAULT_ALIGNMENT };
                attributes.aligned = attributes.aligned.max(bytes);
            }
            Some(Attribute::Packed) => attributes.is_packed = true,
            Some(Attribute::Overloadable) => attributes.is_overloadable = true,
            Some(Attribute::Weak) => attributes.is_weak = true,
            Some(Attribute::Inlining(inlining)) => attributes.inlining = inlining,
            Some(Attribute::Unroll) => {
                let is_once = has_arguments && self.positive_arguments()? == [1];
                attributes.unroll = if is_once { Unroll::Never } else { Unroll::Wanted };
            }
            Some(Attribute::Vector { in_bytes }) => {
                attributes.vector = Some((self.positive_arguments::<1>()?[0], in_bytes))
            }
            Some(Attribute::GroupSize { is_required }) => {
                let size @ [x, y, z] = self.positive_arguments()?;
                attributes.kernel.required_group = is_required.then_some(size).or(attributes.kernel.required_group);
                attributes.kernel.written.push(format!("{}({x},{y},{z})", self.check.symbols[name].trim_matches('_')));
            }
            Some(Attribute::SubGroupSize) => {
                let [size] = self.positive_arguments()?;
                let size = davit_ir::sub_group_size(size).map_err(|problem| self.check.log.error(span, problem))?;
                match self.check.gpu() {
                    // Its compiler would ignore the attribute.
                    Some(gpu) if !gpu.has("cl_intel_required_subgroup_size") => {
                        self.check.warn(span, format_args!("{gpu} lacks cl_intel_required_subgroup_size - ignoring"));
                        return Ok(());
                    }
                    Some(gpu) => {
                        gpu.check_sub_group_size(size).map_err(|problem| self.check.log.error(span, problem))?
                    }
                    None => {}
                }
                attributes.kernel.sub_group_size = Some(size);
                attributes.kernel.written.push(format!("intel_reqd_sub_group_size({size})"));
            }
            Some(Attribute::Internal) => attributes.is_internal = true,
            Some(Attribute::Space(space)) => attributes.space = space,
            Some(Attribute::Mode) => attributes.mode = Some(self.parenthesized(Self::mode)?),
            Some(Attribute::Refused) => return Err(self.check.name_error(span, "attribute {} is not supported", name)),
            Some(Attribute::VectorHint) => {
                let ty = self.parenthesized(Self::type_name)?;
                attributes.kernel.hinted_vector_bytes = ty.vector().and(ty.size()).unwrap_or(0) as u32;
                let ty = Type { alias: Symbol::NONE, ..ty }.display(self.check.symbols, Style::Argument);
                attributes.kernel.written.push(format!("vec_type_hint({ty})"));
            }
            _ if has_arguments => self.skip_parentheses(self.at).map_err(|_| self.missing(Tok::RParen))?,
            _ => {}
        }
        Ok(())
    }

    /// The name of one of GCC's machine modes.
    fn mode(&mut self) -> Result<Elem> {
        let name = self.expect_name()?;
        Ok(match plain(&self.check.symbols[name.symbol]) {
            "QI" | "byte" => Elem::Char,
            "HI" => Elem::Short,
            "SI" => Elem::Int,
            "DI" | "word" | "pointer" => Elem::Long,
            "HF" => Elem::Half,
            "SF" => Elem::Float,
            "DF" if self.check.settings.allows("cl_khr_fp64") => Elem::Double,
            _ => return Err(self.check.name_error(name.span, "machine mode {} is not supported", name.symbol)),
        })
    }

    fn positive_arguments<const N: usize>(&mut self) -> Result<[u64; N]> {
        let mut arguments = [0; N];
        for (index, argument) in arguments.iter_mut().enumerate() {
            self.expect(if index == 0 { Tok::LParen } else { Tok::Comma })?;
            let span = self.span();
            let value = u32::try_from(self.constant_expression()?).ok().filter(|&value| value > 0);
            *argument =
                value.ok_or_else(|| self.check.log.error(span, "the attribute requires a positive integer"))?.into();
        }
        self.expect(Tok::RParen).map(|()| arguments)
    }

    /// `( type-name | constant-expression )`
    pub(super) fn alignment(&mut self, attributes: &mut Attributes) -> Result<()> {
        let span = self.span();
        let bytes = self.parenthesized(|parser| match parser.starts_declaration() {
            true => Ok(parser.type_name()?.align().into()),
            false => parser.constant_expression(),
        })?;
        match u64::try_from(bytes) {
            Ok(bytes) if bytes.count_ones() <= 1 && bytes <= limits::ALIGNMENT => {
                attributes.aligned = attributes.aligned.max(bytes);
                Ok(())
            }
            _ => self.check.error(span, format_args!("an alignment must be a power of 2 up to {}", limits::ALIGNMENT)),
        }
    }

    /// Gives `ty` another size or address space, or makes it a vector, if the attributes ask for that.
    pub(super) fn apply_type_attributes(&mut self, mut ty: Type<'a>, attributes: &mut Attributes) -> Result<Type<'a>> {
        ty.space = self.merge_spaces(ty.space, std::mem::take(&mut attributes.space), self.span())?;
        if let Some(mode) = attributes.mode.take() {
            ty = self.in_mode(ty, mode)?;
        }
        let Some((count, in_bytes)) = attributes.vector.take() else { return Ok(ty) };
        let unit = if in_bytes { ty.size().unwrap_or(0) } else { 1 };
        let is_strict = !self.check.settings.is_first_edition();
        let lanes = count.checked_div(unit).filter(|&lanes| !is_strict || lanes > 1 && lanes * unit == count);
        match (ty.arithmetic(), lanes) {
            (Some((elem, 1)), Some(lanes @ (1..=4 | 8 | 16))) if elem != Elem::Bool => {
                Ok(Type { is_gnu_vector: in_bytes && is_strict, ..Type::value(elem, lanes as u8).within(ty) })
            }
            _ => self.check.error(self.span(), "a vector must have 2, 3, 4, 8 or 16 elements of an arithmetic type"),
        }
    }

    fn in_mode(&mut self, ty: Type<'a>, mode: Elem) -> Result<Type<'a>> {
        let elem = match ty.arithmetic() {
            Some((elem, 1)) if elem.is_floating() == mode.is_floating() && elem != Elem::Bool => elem,
            _ => return Err(self.check.type_error(self.span(), "the machine mode does not suit type {}", &[ty])),
        };
        Ok(Type::value(if elem.is_floating() || elem.has_sign() { mode } else { mode.as_unsigned() }, 1).within(ty))
    }
}
