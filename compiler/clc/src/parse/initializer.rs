//! Initialisers, which become a flat list of values and the offsets that they go to.

use davit_ir::Span;
use smallvec::SmallVec;

use super::Parser;
use crate::check::Use;
use crate::diagnostics::Result;
use crate::limits;
use crate::token::Tok;
use crate::tree::{Entry, Expr};
use crate::types::{Shape, Type};

pub struct Initializer<'a> {
    /// With the length of an array that had none.
    pub ty: Type<'a>,
    /// A later entry overrides an earlier one.
    pub entries: SmallVec<[Entry<'a>; 1]>,
    pub has_gaps: bool,
}

/// An aggregate that is being initialised, and the index of its next element or field.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    ty: Type<'a>,
    offset: u64,
    index: u64,
}

impl<'a> Cursor<'a> {
    /// The start of the next element or field, if there is one.
    fn part(&self) -> Option<Self> {
        let (ty, offset) = match self.ty.shape {
            Shape::Array(array) if self.index < array.length.unwrap_or(limits::TYPE_BYTES / array.stride.max(1)) => {
                (array.element, self.index * array.stride)
            }
            Shape::Record(record) => {
                let field = record.layout.get()?.fields.get(self.index as usize)?;
                field.ty.size().map(|_| (field.ty, field.offset))?
            }
            _ => return None,
        };
        Some(Self { ty, offset: self.offset + offset, index: 0 })
    }

    fn advance(&mut self) {
        let is_union = matches!(self.ty.shape, Shape::Record(record) if record.is_union);
        self.index = if is_union { u64::MAX } else { self.index + 1 };
    }
}

/// The aggregates inside one pair of braces that enclose the next part, the innermost last.
type Path<'a> = SmallVec<[Cursor<'a>; 4]>;

/// A range designator: the elements after the first, and the bytes between them.
type Repeat = (u64, u64);

fn is_characters(ty: Type) -> bool {
    ty.array().is_some_and(|array| array.stride == 1 && array.element.integer().is_some())
}

impl<'a> Parser<'_, 'a> {
    /// `assignment | { .. }`
    pub(super) fn initializer(&mut self, ty: Type<'a>) -> Result<Initializer<'a>> {
        let (mut init, span) = (Initializer { ty, entries: SmallVec::new(), has_gaps: false }, self.span());
        let whole = Cursor { ty, offset: 0, index: 0 };
        let length = if self.peek() == Tok::LBrace {
            self.braces(whole, &mut init)?
        } else {
            let value = self.assignment()?;
            if ty.array().is_some() && !self.takes_whole(ty, value) {
                return self.check.error(span, "array initializer must be an initializer list or a string literal");
            }
            self.leaf(whole, value, &mut init)?
        };
        if let Some(array) = ty.array().filter(|array| array.length.is_none()) {
            init.ty = Type { shape: self.check.array_of(array.element, Some(length), span)?.shape, ..ty };
        }
        let covered =
            init.entries.iter().fold(0u64, |sum, (_, value)| sum.saturating_add(value.ty.size().unwrap_or(0)));
        init.has_gaps |= Some(covered) < init.ty.size();
        Ok(init)
    }

    fn takes_whole(&self, ty: Type<'a>, value: Expr<'a>) -> bool {
        match ty.shape {
            Shape::Array(_) => is_characters(ty) && self.check.string_bytes(value).is_some(),
            Shape::Record(_) => value.ty.is_like(ty),
            _ => true,
        }
    }

    /// Initialises a part with one expression, and gives the elements in a string.
    fn leaf(&mut self, part: Cursor<'a>, value: Expr<'a>, init: &mut Initializer<'a>) -> Result<u64> {
        let Some((array, bytes)) = part.ty.array().zip(self.check.string_bytes(value)) else {
            init.entries.push((part.offset, self.check.convert(value, part.ty, Use::Initializer)?));
            return Ok(1);
        };
        let (count, room) = (bytes.len() as u64, array.length.unwrap_or(u64::MAX));
        let characters = bytes.iter().map(|&byte| self.check.constant(array.element, byte.into(), value.span));
        init.entries.extend((part.offset..).zip(characters).take(room as usize));
        if count > room {
            self.check.warn(value.span, "initializer-string for char array is too long");
        }
        self.count_repeated(count, value.span).map(|()| count + 1)
    }

    pub(super) fn count_repeated(&mut self, elements: u64, span: Span) -> Result<()> {
        self.repeated_elements = self.repeated_elements.saturating_add(elements);
        if self.repeated_elements > limits::REPEATED_ELEMENTS {
            let what = "the number of elements that ranges and strings initialize";
            return Err(self.check.log.exceeded(span, what, limits::REPEATED_ELEMENTS));
        }
        Ok(())
    }

    /// `{ [[designators =] initializer {, ..} [,]] }`, giving how many elements of an array it reaches.
    fn braces(&mut self, whole: Cursor<'a>, init: &mut Initializer<'a>) -> Result<u64> {
        let span = self.advance().span;
        let mut length = 0;
        let mut lanes = SmallVec::<[Expr; 16]>::new();
        let (mut path, mut is_first) = (Path::from_elem(whole, 1), true);
        while self.peek() != Tok::RBrace {
            let is_string = is_characters(whole.ty) && self.is_lone_string();
            if whole.ty.vector().is_some() {
                lanes.push(self.assignment()?);
            } else if is_first && !whole.ty.is_aggregate() && self.peek() == Tok::LBrace {
                self.nested(|parser| parser.braces(whole, init))?;
            } else if is_first && (is_string || !whole.ty.is_aggregate()) {
                let value = self.assignment()?;
                length = self.leaf(whole, value, init)?;
                path[0].index = u64::MAX;
            } else {
                self.element(&mut path, init)?;
                length = length.max(path[0].index.saturating_add(u64::from(path.len() > 1)) % u64::MAX);
            }
            is_first = false;
            if !self.eat(Tok::Comma) {
                break;
            }
        }
        if whole.ty.vector().is_some() {
            init.entries.push((whole.offset, self.check.vector_literal(whole.ty, &lanes, true, span)?));
        } else if is_first && !whole.ty.is_aggregate() {
            init.entries.push((whole.offset, self.check.constant(whole.ty.unqualified(), 0, span)));
        }
        self.expect(Tok::RBrace).map(|()| length)
    }

    fn is_lone_string(&self) -> bool {
        let count = self.tokens[self.at..].iter().take_while(|token| token.kind == Tok::String).count();
        count > 0 && matches!(self.ahead(count).kind, Tok::RBrace | Tok::Comma)
    }

    /// `[designators =] initializer`, for the next part along `path`.
    fn element(&mut self, path: &mut Path<'a>, init: &mut Initializer<'a>) -> Result<()> {
        let (span, first) = (self.span(), init.entries.len());
        let mut repeats = Vec::new();
        if matches!(self.peek(), Tok::Dot | Tok::LBracket) {
            init.has_gaps = true;
            self.designators(path, &mut repeats)?;
        }
        let value = if self.peek() == Tok::LBrace { None } else { Some(self.assignment()?) };
        let Some(part) = self.next_part(path, value)? else {
            self.check.warn(span, "excess elements in initializer");
            let (mut unused, ty) = (Initializer { entries: SmallVec::new(), ..*init }, path[0].ty);
            let ty = ty.array().map_or(Type::INT, |array| array.element);
            return value.map_or_else(
                || self.nested(|it| it.braces(Cursor { ty, offset: 0, index: 0 }, &mut unused)).map(drop),
                |_| Ok(()),
            );
        };
        match value {
            Some(value) => self.leaf(part, value, init)?,
            None => self.nested(|parser| parser.braces(part, init))?,
        };
        for (count, stride) in repeats.into_iter().rev() {
            let once = init.entries[first..].to_vec();
            self.count_repeated(count.saturating_mul(once.len().max(1) as u64), span)?;
            // The cursor stands at the last element of the range.
            let copy = |back: u64| once.iter().map(move |&(offset, value)| (offset - back * stride, value));
            init.entries.extend((1..=count).flat_map(copy));
        }
        path.last_mut().into_iter().for_each(Cursor::advance);
        Ok(())
    }

    /// Leaves the aggregates that are full, and enters those whose braces are left out.
    fn next_part(&mut self, path: &mut Path<'a>, value: Option<Expr<'a>>) -> Result<Option<Cursor<'a>>> {
        loop {
            let depth = path.len() - 1;
            match path[depth].part() {
                None if depth == 0 => return Ok(None),
                None if path[depth].index == 0 => {
                    return self.check.error(self.span(), "an aggregate with no elements requires explicit braces");
                }
                None => {
                    path.pop();
                    path[depth - 1].advance();
                }
                Some(part) if value.is_none_or(|value| self.takes_whole(part.ty, value)) => return Ok(Some(part)),
                Some(_) if depth == limits::NESTING as usize => {
                    return Err(self.check.log.exceeded(self.span(), "the depth of nesting", limits::NESTING));
                }
                Some(part) => path.push(part),
            }
        }
    }

    /// `(. name | [ constant [... constant] ]) {..} =`
    fn designators(&mut self, path: &mut Path<'a>, repeats: &mut Vec<Repeat>) -> Result<()> {
        path.truncate(1);
        loop {
            let (opening, depth) = (self.advance(), path.len() - 1);
            if opening.kind == Tok::Dot {
                self.field_designator(path)?;
            } else {
                repeats.push(self.array_designator(&mut path[depth], opening.span)?);
            }
            let part = path.last().and_then(Cursor::part);
            let part = part.ok_or_else(|| self.check.log.error(opening.span, "designator is outside the object"))?;
            if !matches!(self.peek(), Tok::Dot | Tok::LBracket) {
                return self.expect(Tok::Assign);
            }
            path.push(part);
        }
    }

    fn field_designator(&mut self, path: &mut Path<'a>) -> Result<()> {
        let name = self.expect_name()?;
        loop {
            let depth = path.len() - 1;
            let index = self.check.find_member(path[depth].ty, name.symbol, name.span)?.index;
            path[depth].index = index as u64;
            let Shape::Record(record) = path[depth].ty.shape else { return Ok(()) };
            let is_anonymous = record.layout.get().is_some_and(|layout| layout.fields[index].name.is_none());
            match path[depth].part().filter(|_| is_anonymous) {
                Some(part) => path.push(part),
                None => return Ok(()),
            }
        }
    }

    fn array_designator(&mut self, cursor: &mut Cursor<'a>, span: Span) -> Result<Repeat> {
        let first = self.constant_expression()?;
        let last = if self.eat(Tok::Ellipsis) { self.constant_expression()? } else { first };
        self.expect(Tok::RBracket)?;
        let Some(array) = cursor.ty.array().filter(|_| (0..=last).contains(&first)) else {
            return Err(self.check.type_error(span, "invalid array designator for type {}", &[cursor.ty]));
        };
        cursor.index = last as u64;
        Ok(((last - first) as u64, array.stride))
    }
}
