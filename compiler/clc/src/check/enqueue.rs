//! The types and functions by which a kernel enqueues blocks. Each function is checked here, and calls a helper.

use davit_ir::Span;

use super::call::Arguments;
use super::convert::is_null;
use super::{Checker, MemberDeclaration, Use};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::tree::{Expr, Kind};
use crate::types::{CONST, Closure, Handle, Record, Shape, Space, Type};

/// The bits of the last argument of the helper that enqueues.
const IS_MARKER: u64 = 1;
const TELLS_CAUSE: u64 = 2;

impl<'a> Checker<'a> {
    /// The type of one of the names that OpenCL C 2.0 brought for pipes and enqueuing.
    pub(super) fn enqueue_type(&mut self, name: Symbol) -> Option<Type<'a>> {
        match &self.symbols[name] {
            _ if self.settings.version < 200 => None,
            "ndrange_t" => self.ndrange_type().ok(),
            "kernel_enqueue_flags_t" | "clk_profiling_info" => Some(Type::INT),
            name => Handle::ALL.into_iter().find(|it| it.name() == name).map(|it| Type::of(Shape::Handle(it))),
        }
    }

    /// It is clang's struct, which SPIR-V has too.
    fn ndrange_type(&mut self) -> Result<Type<'a>> {
        if let Some(known) = self.ndrange {
            return Ok(known);
        }
        let (span, sizes) = (Span::NONE, self.array_of(Type::ULONG, Some(3), Span::NONE)?);
        let members = [
            ("workDimension", Type::UINT),
            ("globalWorkOffset", sizes),
            ("globalWorkSize", sizes),
            ("localWorkSize", sizes),
        ];
        let members = members.map(|(name, ty)| MemberDeclaration {
            name: self.symbols.intern(name),
            ty,
            span,
            is_packed: false,
            aligned: 0,
        });
        let name = self.symbols.intern("ndrange_t");
        let record = self.arena.alloc(Record::new(false, name));
        self.define_record(record, &members, 0, span)?;
        Ok(*self.ndrange.insert(Type { alias: name, ..Type::of(Shape::Record(record)) }))
    }

    /// The numbers of two operands, if one is a handle and the other is null or of its type.
    pub(super) fn comparable_handles(&self, left: Expr<'a>, right: Expr<'a>) -> Option<[Expr<'a>; 2]> {
        let suits = |one: Expr<'a>, other| {
            matches!(one.ty.shape, Shape::Handle(_)) && (is_null(other) || other.ty.is_like(one.ty))
        };
        let number = |it: Expr<'a>| {
            if is_null(it) { self.constant(Type::ULONG, 0, it.span) } else { self.reinterpret(it, Type::ULONG) }
        };
        (suits(left, right) || suits(right, left)).then(|| [left, right].map(number))
    }

    /// The call, if `name` is one of these functions.
    pub(super) fn enqueue_function(
        &mut self,
        name: Symbol,
        given: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let (helper, parameters, result): (_, &[Type], _) = match &self.symbols[name] {
            "enqueue_kernel" => return Some(self.enqueue_kernel(name, given, span)),
            "enqueue_marker" => return Some(self.enqueue_marker(name, given, span)),
            "ndrange_1D" => return Some(self.ndrange(name, 1, given, span)),
            "ndrange_2D" => return Some(self.ndrange(name, 2, given, span)),
            "ndrange_3D" => return Some(self.ndrange(name, 3, given, span)),
            "get_kernel_work_group_size" => return Some(self.ask(name, "block_group_size", 0, given, span)),
            "get_kernel_preferred_work_group_size_multiple" => {
                return Some(self.ask(name, "block_group_multiple", 0, given, span));
            }
            "get_kernel_sub_group_count_for_ndrange" => {
                return Some(self.ask(name, "block_sub_groups", 1, given, span));
            }
            "get_kernel_max_sub_group_size_for_ndrange" => {
                return Some(self.ask(name, "block_sub_group_size", 1, given, span));
            }
            "get_default_queue" => ("default_queue", &[], Type::QUEUE),
            "create_user_event" => ("create_user_event", &[], Type::EVENT),
            "retain_event" => ("retain_event", &[Type::EVENT], Type::VOID),
            "release_event" => ("release_event", &[Type::EVENT], Type::VOID),
            "is_valid_event" => ("is_valid_event", &[Type::EVENT], Type::BOOL),
            "set_user_event_status" => ("set_user_event_status", &[Type::EVENT, Type::INT], Type::VOID),
            "capture_event_profiling_info" => (
                "capture_profile",
                &[Type::EVENT, Type::INT, self.pointer_to(Type::VOID.in_space(Space::Global))],
                Type::VOID,
            ),
            _ => return None,
        };
        let arguments = self.arguments_for(name, parameters, given, span);
        Some(arguments.and_then(|arguments| self.call_helper(helper, &arguments, result, span)))
    }

    fn null(&self, span: Span) -> Expr<'a> {
        self.constant(self.pointer_to(Type::VOID), 0, span)
    }

    /// The address of a new array of these sizes.
    fn sizes(&mut self, values: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let sizes = values.iter().map(|value| self.convert(value, Type::ULONG, Use::Argument));
        let entries = (0..).step_by(8).zip(sizes.collect::<Result<Arguments>>()?).collect::<Vec<_>>();
        let ty = self.array_of(Type::ULONG, Some(values.len() as u64), span)?;
        let array = self.literal(ty, &entries, false, span);
        self.value(array)
    }

    fn ndrange(&mut self, name: Symbol, dims: u64, given: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let mut arrays = Arguments::new();
        for &argument in given {
            let space = argument.ty.pointee().map_or(Space::Generic, |target| target.space);
            let array = self.pointer_to(Type { qualifiers: CONST, space, ..Type::ULONG });
            arrays.push(if dims == 1 {
                self.sizes(&[argument], span)?
            } else {
                self.convert(argument, array, Use::Argument)?
            });
        }
        let null = self.null(span);
        let [offset, global, local] = match arrays[..] {
            [global] => [null, global, null],
            [global, local] => [null, global, local],
            [offset, global, local] => [offset, global, local],
            _ => return Err(self.name_error(span, "wrong number of arguments in call to {}", name)),
        };
        let ty = self.ndrange_type()?;
        let range = self.literal(ty, &[], true, span);
        let arguments = [self.address_of_value(range), self.constant(Type::UINT, dims, span), offset, global, local];
        let address = self.call_helper("ndrange", &arguments, self.pointer_to(ty), span)?;
        self.value(self.node(Kind::Deref(address), ty.in_space(Space::Private), span))
    }

    /// Checks that a block can run as a kernel.
    fn enqueued(&mut self, block: Expr<'a>) -> Result<&'a Closure<'a>> {
        let is_local = |ty: Type| ty.pointee().is_some_and(|target| target.space == Space::Local);
        let message = match block.ty.closure() {
            None => "a block is needed here, not {}",
            Some(it) if !it.signature.result.is_void() => "a block that is enqueued must return void, unlike {}",
            Some(it) if it.signature.parameters.iter().all(|parameter| is_local(parameter.ty)) => return Ok(it),
            Some(_) => "a block that is enqueued takes only pointers to local memory, unlike {}",
        };
        Err(self.type_error(block.span, message, &[block.ty]))
    }

    /// A query about a block, which follows this many ranges.
    fn ask(&mut self, name: Symbol, helper: &str, ranges: usize, given: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let Some((&block, rest)) = given.split_last() else {
            return Err(self.name_error(span, "wrong number of arguments in call to {}", name));
        };
        self.enqueued(block)?;
        let types = [self.ndrange_type()?];
        let mut arguments = self.arguments_for(name, &types[..ranges], rest, span)?;
        arguments.iter_mut().for_each(|range| *range = self.address_of_value(range));
        self.call_helper(helper, &arguments, Type::UINT, span)
    }

    /// The types of a wait list's length, the list, and the place for a new event.
    fn event_parameters(&self) -> [Type<'a>; 3] {
        [Type::UINT, self.pointer_to(Type { qualifiers: CONST, ..Type::EVENT }), self.pointer_to(Type::EVENT)]
    }

    fn enqueue_kernel(&mut self, name: Symbol, given: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let has_events = given.get(3).is_some_and(|fourth| fourth.ty.closure().is_none());
        let Some((before, &[block, ref sizes @ ..])) = given.split_at_checked(if has_events { 6 } else { 3 }) else {
            return Err(self.name_error(span, "wrong number of arguments in call to {}", name));
        };
        let Closure { signature, tag, .. } = *self.enqueued(block)?;
        if sizes.len() != signature.parameters.len() {
            let message = "one size is needed for each of the block's pointers to local memory";
            return self.error(span, format_args!("{message}: {}, not {}", signature.parameters.len(), sizes.len()));
        }
        let types = [[Type::QUEUE, Type::INT, self.ndrange_type()?], self.event_parameters()].concat();
        let (mut arguments, null) = (self.arguments_for(name, &types[..before.len()], before, span)?, self.null(span));
        arguments[2] = self.address_of_value(arguments[2]);
        if !has_events {
            arguments.extend([self.constant(Type::UINT, 0, span), null, null]);
        }
        let tag = self.address_of(self.node(Kind::Global(tag), self.globals[tag].ty, span), span)?;
        let sizes = if sizes.is_empty() { null } else { self.sizes(sizes, span)? };
        arguments.extend([tag, self.address_of_value(block), sizes]);
        self.enqueue(arguments, 0, span)
    }

    fn enqueue_marker(&mut self, name: Symbol, given: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let types = [&[Type::QUEUE], &self.event_parameters()[..]].concat();
        let (mut arguments, null) = (self.arguments_for(name, &types, given, span)?, self.null(span));
        arguments.insert_many(1, [self.constant(Type::INT, 0, span), null]);
        arguments.extend([null; 3]);
        self.enqueue(arguments, IS_MARKER, span)
    }

    fn enqueue(&mut self, mut arguments: Arguments<'a>, how: u64, span: Span) -> Result<Expr<'a>> {
        arguments.push(self.constant(Type::UINT, how | if self.settings.debugs { TELLS_CAUSE } else { 0 }, span));
        self.call_helper("enqueue", &arguments, Type::INT, span)
    }
}
