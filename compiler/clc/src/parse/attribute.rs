//! GNU attributes. Unknown ones are ignored.

use davit_ir::{Inlining, Unroll};

use super::Parser;
use crate::check::Attributes;
use crate::diagnostics::Result;
use crate::limits;
use crate::symbol::Symbol;
use crate::token::Tok;
use crate::types::{Elem, Style, Type};

#[derive(Clone, Copy)]
enum Attribute {
    Aligned,
    Packed,
    Overloadable,
    Weak,
    Inlining(Inlining),
    Unroll,
    Vector {
        in_bytes: bool,
    },
    GroupSize {
        is_required: bool,
    },
    VectorHint,
    /// It changes nothing here.
    Harmless,
}

fn find(name: &str) -> Option<Attribute> {
    Some(match name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name) {
        "aligned" => Attribute::Aligned,
        "packed" => Attribute::Packed,
        "overloadable" => Attribute::Overloadable,
        "weak" => Attribute::Weak,
        "always_inline" => Attribute::Inlining(Inlining::Always),
        "noinline" => Attribute::Inlining(Inlining::Never),
        "opencl_unroll_hint" => Attribute::Unroll,
        "ext_vector_type" => Attribute::Vector { in_bytes: false },
        "vector_size" => Attribute::Vector { in_bytes: true },
        "reqd_work_group_size" => Attribute::GroupSize { is_required: true },
        "work_group_size_hint" => Attribute::GroupSize { is_required: false },
        "vec_type_hint" => Attribute::VectorHint,
        "const" | "pure" | "unused" | "used" | "endian" | "nosvm" | "fallthrough" | "may_alias" | "convergent" => {
            Attribute::Harmless
        }
        _ => return None,
    })
}

pub fn is_attribute(name: &str) -> bool {
    find(name).is_some()
}

/// The alignment of the largest type.
const GREATEST_ALIGNMENT: u64 = 128;

impl<'a> Parser<'_, 'a> {
    /// `{ __attribute__ ( ( [attribute] {, [attribute]} ) ) }`
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        while self.eat(Tok::Attribute) {
            self.expect(Tok::LParen)?;
            self.expect(Tok::LParen)?;
            while self.eat(Tok::Comma) || self.peek().is_word() {
                if self.peek().is_word() {
                    self.nested(|parser| parser.attribute(attributes))?;
                }
            }
            self.expect(Tok::RParen)?;
            self.expect(Tok::RParen)?;
        }
        Ok(())
    }

    /// `name [ ( arguments ) ]`
    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let name = self.advance().symbol;
        let has_arguments = self.peek() == Tok::LParen;
        match find(&self.check.symbols[name]) {
            Some(Attribute::Aligned) if has_arguments => self.alignment(attributes)?,
            Some(Attribute::Aligned) => attributes.aligned = attributes.aligned.max(GREATEST_ALIGNMENT),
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
            Some(Attribute::VectorHint) => {
                let ty = self.parenthesized(Self::type_name)?;
                let ty = Type { alias: Symbol::NONE, ..ty }.display(self.check.symbols, Style::Argument);
                attributes.kernel.written.push(format!("vec_type_hint({ty})"));
            }
            _ if has_arguments => self.skip_parentheses(self.at).map_err(|_| self.missing(Tok::RParen))?,
            _ => {}
        }
        Ok(())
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

    /// Makes `ty` a vector, if the attributes ask for one.
    pub(super) fn apply_vector(&mut self, ty: Type<'a>, attributes: &mut Attributes) -> Result<Type<'a>> {
        let Some((count, in_bytes)) = attributes.vector.take() else { return Ok(ty) };
        let lanes = if in_bytes { count.checked_div(ty.size().unwrap_or(0)) } else { Some(count) };
        match (ty.arithmetic(), lanes) {
            (Some((elem, 1)), Some(lanes @ (1..=4 | 8 | 16))) if elem != Elem::Bool => {
                Ok(Type::value(elem, lanes as u8).within(ty))
            }
            _ => self.check.error(self.span(), "a vector must have 2, 3, 4, 8 or 16 elements of an arithmetic type"),
        }
    }
}
