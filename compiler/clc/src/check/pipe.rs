//! The functions of pipes. They take packets of any type, so no signature describes them.

use davit_builtins::{Spaces, Ty};
use davit_ir::{ImageAccess, Span};

use super::Checker;
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::tree::Expr;
use crate::types::{Elem, Shape, Type};

#[derive(Clone, Copy)]
enum Function {
    Transfer,
    /// Each with the start of its name.
    Reserve(&'static str),
    Commit(&'static str),
    /// With its helper.
    Query(&'static str),
}

/// The function of a name, and the end of a pipe that it needs.
fn find(name: &str) -> Option<(Function, Option<ImageAccess>)> {
    let (rest, access) = match name {
        "get_pipe_num_packets" => return Some((Function::Query("packets_in_pipe"), None)),
        "get_pipe_max_packets" => return Some((Function::Query("pipe_capacity"), None)),
        _ => match name.strip_suffix("read_pipe") {
            Some(rest) => (rest, ImageAccess::ReadOnly),
            None => (name.strip_suffix("write_pipe")?, ImageAccess::WriteOnly),
        },
    };
    let scope = ["work_group_", "sub_group_", ""].into_iter().find(|scope| rest.starts_with(scope))?;
    let function = match &rest[scope.len()..] {
        "" if scope.is_empty() => Function::Transfer,
        "reserve_" => Function::Reserve(scope),
        "commit_" => Function::Commit(scope),
        _ => return None,
    };
    Some((function, Some(access)))
}

impl<'a> Checker<'a> {
    /// The type that the specifier `pipe` makes.
    pub fn pipe_of(&mut self, packet: Type<'a>, span: Span) -> Result<Type<'a>> {
        match packet.shape {
            Shape::Value(..) | Shape::Record(_) | Shape::Array(_) | Shape::Pointer(_) => {
                Ok(Type::of(Shape::Pipe(self.arena.alloc(packet.unqualified()), ImageAccess::ReadOnly)))
            }
            _ => Err(self.type_error(span, "a pipe cannot have packets of type {}", &[packet])),
        }
    }

    /// The call, if `name` is one of these functions.
    pub(super) fn pipe_function(&mut self, name: Symbol, given: &[Expr<'a>], span: Span) -> Option<Result<Expr<'a>>> {
        if &self.symbols[name] == "is_valid_reserve_id" {
            let arguments = self.arguments_for(name, &[Type::RESERVATION], given, span);
            return Some(arguments.and_then(|it| self.call_helper("is_valid_reservation", &it, Type::BOOL, span)));
        }
        find(&self.symbols[name]).map(|found| self.call_on_pipe(name, found, given, span))
    }

    fn call_on_pipe(
        &mut self,
        name: Symbol,
        (function, needed): (Function, Option<ImageAccess>),
        given: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let Some((pipe, Shape::Pipe(&packet, access))) = given.first().map(|&pipe| (pipe, pipe.ty.shape)) else {
            return Err(self.name_error(span, "the first argument of {} must be a pipe", name));
        };
        let writes = access == ImageAccess::WriteOnly;
        if needed.is_some_and(|needed| needed != access) {
            let message = if writes { "{} needs a read_only pipe" } else { "{} needs a write_only pipe" };
            return Err(self.name_error(span, message, name));
        }
        let (helper, parameter, result) = match function {
            Function::Transfer => return self.transfer(name, packet, writes, given, span),
            Function::Query(helper) => {
                let arguments = self.arguments_for(name, &[pipe.ty], given, span)?;
                return self.call_helper(helper, &arguments, Type::UINT, span);
            }
            Function::Reserve(scope) => (format!("{scope}reserve_pipe"), Type::UINT, Type::RESERVATION),
            Function::Commit(scope) => (format!("{scope}commit_pipe"), Type::RESERVATION, Type::VOID),
        };
        let last = self.arguments_for(name, &[pipe.ty, parameter], given, span)?[1];
        self.call_helper(&helper, &[pipe, self.constant(Type::UINT, u64::from(!writes), span), last], result, span)
    }

    /// `read_pipe` or `write_pipe`, which become a function for each size and alignment of packet.
    fn transfer(
        &mut self,
        name: Symbol,
        packet: Type<'a>,
        writes: bool,
        given: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let (is_reserved, own) = (given.len() > 2, given[given.len() - 1]);
        let target = own.ty.pointee().filter(|target| target.is_like(packet));
        let Some((target, bytes)) = target.zip(packet.size()) else {
            return Err(self.type_error(own.span, "a packet of type {} is needed at this {}", &[packet, own.ty]));
        };
        let pointer = self.pointer_to(if writes { target } else { packet });
        let [pipe_type, id, index] = [given[0].ty, Type::RESERVATION, Type::UINT];
        let types: &[Type] = if is_reserved { &[pipe_type, id, index, pointer] } else { &[pipe_type, pointer] };
        let mut arguments = self.arguments_for(name, types, given, span)?;

        let pointer = |to, spaces, is_const| Ty::Pointer { to: Box::new(to), spaces, is_const };
        let mut params = vec![pointer(Ty::Value(Elem::UInt, 1), Spaces::Global, false)];
        params.extend([Ty::Value(Elem::ULong, 1), Ty::Value(Elem::UInt, 1)].into_iter().filter(|_| is_reserved));
        params.push(pointer(Ty::Void, Spaces::Any, writes));
        for (argument, ty) in arguments.iter_mut().zip(&params) {
            *argument = self.reinterpret(argument, self.library_type(ty));
        }
        let body = davit_builtins::pipe::transfer(writes, is_reserved, bytes, packet.align());
        let rest = if is_reserved { "ulong b, uint c, void *d" } else { "void *b" };
        let key = (bytes as usize * 64 + packet.align().ilog2() as usize) * 2 + usize::from(is_reserved);
        let text = format!("int f(global uint *a, {rest}) {{ {body}; }}");
        self.call_text((name, key), text, (&params, Ty::Value(Elem::Int, 1)), &arguments, span)
    }
}
