//! Calls: finds what a name calls, and converts the arguments.

use std::rc::Rc;

use davit_builtins::{Overload, needs};
use davit_ir::Span;
use smallvec::SmallVec;

use super::overload::{Choice, Fit, Fits, choose, fit, fit_library};
use super::{Binding, Checker, Use};
use crate::diagnostics::{Reported, Result};
use crate::symbol::Symbol;
use crate::tree::{Expr, FunctionId, Kind};
use crate::types::{Style, Type};

pub type Arguments<'a> = SmallVec<[Expr<'a>; 8]>;

#[derive(Clone, Copy)]
enum Callee {
    User(FunctionId),
    /// By its index among the overloads of the name.
    Library(usize),
}

impl<'a> Checker<'a> {
    pub fn call(&mut self, name: Symbol, arguments: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let values: Arguments = arguments.iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
        let declared = match self.names.get(name) {
            Some(Binding::Functions(functions)) => functions,
            _ => &[],
        };
        if let &[only] = declared
            && !self.functions[only].is_overloadable
        {
            // A function that hides a built-in one gives way to it only for a call that it cannot take.
            if self.user_fits(only, &values).is_some() || self.overloads_of(name).is_empty() {
                return self.call_user(only, &values, span);
            }
        }
        if let Some(call) = self.intrinsic(name, &values, span).filter(|_| declared.is_empty()) {
            return call;
        }
        if declared.is_empty() && self.has_version(200) {
            if let Some(call) = self.pipe_function(name, &values, span) {
                self.require_function(name, needs::PIPES, span);
                return call;
            }
            if let Some(call) = self.enqueue_function(name, &values, span) {
                self.require_function(name, needs::DEVICE_ENQUEUE, span);
                return call;
            }
        }
        self.call_overloads(name, declared, &values, span)
    }

    /// Calls one of the library's helpers, with arguments that have been checked, and gives its result the type `ty`.
    pub(super) fn call_helper(
        &mut self,
        name: &str,
        arguments: &[Expr<'a>],
        ty: Type<'a>,
        span: Span,
    ) -> Result<Expr<'a>> {
        let (name, was_in_library) =
            (self.symbols.intern(&format!("__davit_{name}")), std::mem::replace(&mut self.in_library, true));
        let overloads = self.overloads_of(name);
        let retyped = |(argument, to): (&Expr<'a>, _)| match (argument.ty.lower(), self.library_type(to)) {
            (own, to) if own == to.lower() => self.reinterpret(argument, to),
            _ => argument,
        };
        let arguments: Arguments = arguments.iter().zip(&overloads[0].params).map(retyped).collect();
        let call = self.call_library(name, 0, &arguments, span);
        self.in_library = was_in_library;
        Ok(self.reinterpret(call?, ty))
    }

    /// The arguments of a built-in function, converted to the types of its parameters.
    pub(super) fn arguments_for(
        &mut self,
        name: Symbol,
        types: &[Type<'a>],
        given: &[Expr<'a>],
        span: Span,
    ) -> Result<Arguments<'a>> {
        if given.len() != types.len() {
            return Err(self.name_error(span, "wrong number of arguments in call to {}", name));
        }
        given.iter().zip(types).map(|(argument, &ty)| self.convert(argument, ty, Use::Argument)).collect()
    }

    pub(super) fn overloads_of(&mut self, name: Symbol) -> Rc<[Overload]> {
        let text = &self.symbols[name];
        self.overloads.entry(name).or_insert_with(|| davit_builtins::overloads(text).into()).clone()
    }

    fn user_fits(&self, function: FunctionId, arguments: &[Expr<'a>]) -> Option<Fits> {
        let parameters =
            Some(self.functions[function].signature.parameters).filter(|it| it.len() == arguments.len())?;
        arguments.iter().zip(parameters).map(|(argument, parameter)| fit(argument, parameter.ty)).collect()
    }

    /// Calls the best of the `declared` functions and the library's overloads of `name`.
    pub(super) fn call_overloads(
        &mut self,
        name: Symbol,
        declared: &[FunctionId],
        arguments: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let overloads = self.overloads_of(name);
        let is_hidden = !self.in_library && !self.settings.sees_helpers && self.symbols[name].starts_with("__davit_");
        let overloads = if is_hidden { &[] } else { &overloads[..] };
        let user = declared.iter().filter_map(|&id| Some((Callee::User(id), self.user_fits(id, arguments)?)));
        let library = overloads.iter().enumerate().filter_map(|(index, overload)| {
            Some(overload).filter(|it| it.params.len() == arguments.len() && self.has_version(it.since))?;
            let fits = arguments.iter().zip(&overload.params).map(|(it, ty)| fit_library(it, ty, !self.in_library));
            Some((Callee::Library(index), fits.collect::<Option<_>>()?))
        });
        let lacking =
            |callee| if let Callee::Library(index) = callee { self.lacking(name, &overloads[index]) } else { None };
        let present = user.clone().chain(library.clone()).filter(|&(callee, _)| lacking(callee).is_none());
        // Where a GPU lacks the best, it converts the arguments for another, but a pointer must be of the right type.
        if let Some(gpu) = self.gpu()
            && !present.clone().any(|(_, fits)| fits.iter().all(|&fit| fit < Fit::IncompatiblePointer))
            && let Choice::Best(best) = choose(library)
            && let Some(need) = lacking(best)
        {
            return self.error(span, gpu.refusal(format!("this call to '{}'", &self.symbols[name]), need.join(" or ")));
        }
        let choice = match choose(present) {
            // The user's overload may be the twin of one of the library's.
            Choice::Ambiguous if user.clone().next().is_some() => choose(user),
            choice => choice,
        };
        let problem = match choice {
            Choice::Best(Callee::User(function)) => return self.call_user(function, arguments, span),
            Choice::Best(Callee::Library(index)) => {
                self.require_arguments(name, &overloads[index], arguments, span);
                return self.call_library(name, index, arguments, span);
            }
            Choice::Ambiguous => "call to {} is ambiguous",
            Choice::None if !declared.is_empty() || overloads.iter().any(|it| self.has_version(it.since)) => {
                "no matching function for call to {}"
            }
            Choice::None => return Err(self.undeclared_function(name, overloads, span)),
        };
        let reported = self.name_error(span, problem, name);
        let types: Vec<_> = arguments.iter().map(|it| it.ty.display(self.symbols, Style::Link)).collect();
        self.log.note(Span::NONE, format_args!("the arguments have types ({})", types.join(", ")));
        Err(reported)
    }

    fn undeclared_function(&mut self, name: Symbol, overloads: &[Overload], span: Span) -> Reported {
        if let Some(Binding::Invalid) = self.names.get(name) {
            return Reported;
        }
        self.names.bind(name, Binding::Invalid);
        let reported = self.name_error(span, "use of undeclared function {}", name);
        if let Some(since) = overloads.iter().map(|overload| overload.since).min() {
            let option = format!("-cl-std=CL{}.{}", since / 100, since / 10 % 10);
            self.log.note(Span::NONE, format_args!("it is built in with the option {option} or a later version"));
        }
        reported
    }

    fn call_user(&mut self, function: FunctionId, arguments: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let (signature, declared_at) = (self.functions[function].signature, self.functions[function].span);
        let (expected, have) = (signature.parameters.len(), arguments.len());
        if expected != have {
            let amount = if have < expected { "few" } else { "many" };
            self.log
                .error(span, format_args!("too {amount} arguments to function call, expected {expected}, have {have}"));
            self.log.note(declared_at, "the function is declared here");
            return Err(Reported);
        }
        if signature.result.size().is_none() && !signature.result.is_void() {
            return Err(self.type_error(
                span,
                "calling a function with incomplete return type {}",
                &[signature.result],
            ));
        }
        let pairs = arguments.iter().zip(signature.parameters);
        let values: Arguments = pairs.map(|(it, to)| self.convert(it, to.ty, Use::Argument)).collect::<Result<_>>()?;
        Ok(self.node(Kind::Call(function, self.arena.alloc_slice_copy(&values)), signature.result.unqualified(), span))
    }
}
