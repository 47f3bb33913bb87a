//! Makes types from other types: pointers, arrays, functions, structs and unions.

use davit_ir::Span;

use super::Checker;
use crate::diagnostics::Result;
use crate::limits;
use crate::symbol::Symbol;
use crate::types::{Array, Field, Layout, Parameter, Record, Shape, Signature, Space, Type};

/// A member as its name finds it, perhaps inside anonymous members.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub ty: Type<'a>,
    pub offset: u64,
    /// Of the record's own field that is the member, or holds it.
    pub index: usize,
}

pub struct MemberDeclaration<'a> {
    pub name: Symbol,
    pub ty: Type<'a>,
    pub span: Span,
    pub is_packed: bool,
    pub aligned: u64,
}

impl<'a> Checker<'a> {
    pub fn pointer_to(&self, mut target: Type<'a>) -> Type<'a> {
        if target.space == Space::Unstated {
            target.space = if self.has_generic_space() { Space::Generic } else { Space::Private };
        }
        Type::of(Shape::Pointer(self.arena.alloc(Type { place_aligned: 0, ..target })))
    }

    /// A pointer that a declarator makes.
    pub fn declared_pointer(&mut self, target: Type<'a>, span: Span) -> Result<Type<'a>> {
        match target.shape {
            Shape::Function(_) => self.error(span, "pointers to functions are not allowed"),
            Shape::Image(..) | Shape::Sampler | Shape::Pipe(..) | Shape::Block(_) => {
                Err(self.type_error(span, "pointer to type {} is invalid", &[target]))
            }
            _ => Ok(self.pointer_to(target)),
        }
    }

    /// The type of a variable that is declared as `pattern`, with `__auto_type` for its base, and given an `actual`.
    pub fn deduce(&mut self, pattern: Type<'a>, actual: Type<'a>, span: Span) -> Result<Type<'a>> {
        let deduced = match (pattern.shape, actual.shape) {
            (Shape::Pointer(&wanted), Shape::Pointer(&target)) => {
                let target = self.deduce(wanted, target, span)?.in_space(target.space);
                self.pointer_to(target).within(actual)
            }
            (Shape::Value(..), _) => actual,
            _ => {
                return Err(self.type_error(span, "the declarator does not suit an initializer of type {}", &[actual]));
            }
        };
        Ok(deduced.within(pattern))
    }

    pub fn array_of(&mut self, element: Type<'a>, length: Option<u64>, span: Span) -> Result<Type<'a>> {
        let size = element.size().filter(|_| !element.is_resource());
        let stride = size.ok_or_else(|| self.type_error(span, "array has invalid element type {}", &[element]))?;
        if length.unwrap_or(0).saturating_mul(stride.max(1)) > limits::TYPE_BYTES {
            return self.error(span, "array is too large");
        }
        let align = element.align();
        let granule = if self.settings.is_first_edition() { 1 } else { align };
        let array = self.arena.alloc(Array { element: element.unqualified(), length, stride, align, granule });
        Ok(Type::of(Shape::Array(array)).within(element))
    }

    /// Turns a parameter declared as an array into a pointer.
    pub fn parameter(&mut self, name: Symbol, ty: Type<'a>, span: Span) -> Result<Parameter<'a>> {
        let ty = match ty.shape {
            Shape::Array(array) => self.pointer_to(array.element.within(ty)),
            Shape::Function(_) => return self.error(span, "pointers to functions are not allowed"),
            Shape::Block(_) => return self.error(span, "a parameter cannot be a block"),
            Shape::Void => return self.error(span, "a parameter may not have type 'void'"),
            Shape::Image(..) if ty.space != Space::Unstated => {
                self.unportable(span, "an image may not be qualified with an address space");
                ty
            }
            _ if matches!(ty.space, Space::Unstated | Space::Private) => ty,
            _ => return self.error(span, "parameter may not be qualified with an address space"),
        };
        Ok(Parameter { name, ty: ty.in_space(Space::Unstated), span })
    }

    pub fn function_returning(&mut self, signature: Signature<'a>, span: Span) -> Result<Type<'a>> {
        match signature.result.shape {
            Shape::Array(_)
            | Shape::Function(_)
            | Shape::Image(..)
            | Shape::Sampler
            | Shape::Pipe(..)
            | Shape::Block(_) => Err(self.type_error(span, "a function cannot return type {}", &[signature.result])),
            _ => Ok(Type::of(Shape::Function(self.arena.alloc(signature)))),
        }
    }

    /// Lays out a struct or a union. `packing` is the limit that `#pragma pack` sets, or 0.
    pub fn define_record(
        &mut self,
        record: &'a Record<'a>,
        members: &[MemberDeclaration<'a>],
        packing: u8,
        span: Span,
    ) -> Result<()> {
        let (mut bytes, mut align) = (0u64, record.aligned.get().max(1));
        let mut fields = Vec::with_capacity(members.len());
        for (index, member) in members.iter().enumerate() {
            let size = self.member_size(member, index + 1 == members.len()).unwrap_or(0);
            let natural = if record.is_packed.get() || member.is_packed { 1 } else { member.ty.align() };
            let own = natural.max(member.aligned).min(if packing == 0 { u64::MAX } else { packing.into() });
            let offset = if record.is_union { 0 } else { bytes.next_multiple_of(own) };
            (bytes, align) = (bytes.max(offset + size), align.max(own));
            if bytes > limits::TYPE_BYTES {
                return self.error(span, "type is too large");
            }
            fields.push(Field { name: member.name, ty: member.ty.placed_at(own), offset });
            self.name_members(record, fields[index], index, member.span);
        }
        let fields = self.arena.alloc_slice_copy(&fields);
        let has_volatile = fields.iter().any(|field| field.ty.has_volatile());
        record.layout.set(Some(Layout { fields, bytes: bytes.next_multiple_of(align), align, has_volatile }));
        Ok(())
    }

    fn member_size(&mut self, member: &MemberDeclaration<'a>, is_last: bool) -> Result<u64> {
        let message = match (member.ty.shape, member.ty.size()) {
            (Shape::Image(..) | Shape::Sampler | Shape::Event | Shape::Pipe(..) | Shape::Block(_), _) => {
                "type {} cannot be used to declare a field"
            }
            _ if member.ty.space != Space::Unstated => "field of type {} may not be qualified with an address space",
            (_, Some(size)) => return Ok(size),
            (Shape::Array(_), None) if is_last => return Ok(0),
            _ => "field has incomplete type {}",
        };
        Err(self.type_error(member.span, message, &[member.ty]))
    }

    /// Makes a field, or the members of an anonymous one, known by name.
    fn name_members(&mut self, record: &'a Record<'a>, field: Field<'a>, index: usize, span: Span) {
        let mut fields = vec![field];
        while let Some(Field { name, ty, offset }) = fields.pop() {
            if let (Shape::Record(inner), true) = (ty.shape, name.is_none()) {
                let inner = inner.layout.get().into_iter().flat_map(|layout| layout.fields);
                fields.extend(inner.map(|it| Field { ty: it.ty.within(ty), offset: offset + it.offset, ..*it }));
            } else if self.members.insert((std::ptr::from_ref(record), name), Member { ty, offset, index }).is_some() {
                self.name_error(span, "duplicate member {}", name);
            }
        }
    }

    pub fn find_member(&mut self, ty: Type<'a>, name: Symbol, span: Span) -> Result<Member<'a>> {
        let message = match ty.shape {
            Shape::Record(record) => match self.members.get(&(std::ptr::from_ref(record), name)) {
                Some(&member) => return Ok(member),
                None if ty.size().is_none() => "incomplete definition of type {}".into(),
                None => format!("no member named '{}' in {{}}", &self.symbols[name]),
            },
            Shape::Pointer(_) => "member reference type {} is a pointer; did you mean to use '->'?".into(),
            _ => "member reference base type {} is not a structure or union".into(),
        };
        Err(self.type_error(span, &message, &[ty.unqualified()]))
    }
}
