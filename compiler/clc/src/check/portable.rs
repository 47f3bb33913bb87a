//! Source that has a plain meaning here, but that clang refuses. It would pass on this device, and fail on a GPU.

use std::fmt::Display;

use davit_builtins::{Overload, Ty};
use davit_ir::Span;
use rustc_hash::FxHashSet;

use super::{Binding, Checker, Declaration, Storage};
use crate::Unportable;
use crate::symbol::Symbol;
use crate::tree::{Expr, FunctionId};
use crate::types::{CONST, Elem, Shape, Signature, Space, Type};

/// The most fields that are looked at in one type.
const MOST_FIELDS: usize = 256;

/// Whether a struct or a union has a member, at any depth, whose type passes `test`.
fn has_member<'a>(ty: Type<'a>, test: impl Fn(Type<'a>) -> bool) -> bool {
    let (mut pending, mut budget) = (vec![ty], MOST_FIELDS);
    while let Some(whole) = pending.pop() {
        match whole.shape {
            Shape::Array(array) => pending.push(array.element.within(whole)),
            Shape::Record(record) => {
                let fields =
                    record.layout.get().map_or(&[][..], |layout| &layout.fields[..layout.fields.len().min(budget)]);
                budget -= fields.len();
                pending.extend(fields.iter().map(|field| field.ty));
            }
            _ if test(whole) => return matches!(ty.shape, Shape::Record(_)),
            _ => {}
        }
    }
    false
}

impl<'a> Checker<'a> {
    pub fn unportable(&mut self, span: Span, problem: impl Display) {
        match self.settings.unportable {
            _ if self.in_library => {}
            Unportable::Accept => {}
            Unportable::Warn => self.log.warning(span, format_args!("{problem}; most drivers refuse this")),
            Unportable::Refuse => _ = self.log.error(span, format_args!("{problem}; a GPU's profile refuses this")),
        }
    }

    fn built_in_overloads(&mut self, name: Symbol) -> Vec<Overload> {
        let overloads = self.overloads_of(name);
        overloads.iter().filter(|it| self.has_version(it.since) && self.lacking(name, it).is_none()).cloned().collect()
    }

    /// For a new variable, typedef or enumerator. In clang, the built-in names are declared at program scope.
    pub(super) fn check_portable_name(&mut self, name: Symbol, binding: Binding<'a>, span: Span) {
        if self.names.depth() > 0 && !self.symbols[name].starts_with("image") {
            return;
        }
        let clashes = match (Type::named(&self.symbols[name]), binding) {
            (Some(own), _) if self.lacks_type(own) => false,
            (Some(Type { shape: Shape::Image(..), .. }), _) => true,
            _ if self.names.depth() > 0 => false,
            (Some(Type { shape: Shape::Atomic(_), .. }), _) if !self.has_version(200) => false,
            (Some(own), Binding::Typedef(&ty)) => !own.is_like(ty),
            (Some(_), _) => true,
            (None, _) => !self.built_in_overloads(name).is_empty(),
        };
        if clashes {
            self.unportable(span, format!("redefinition of the built-in name '{}'", &self.symbols[name]));
        }
    }

    pub(super) fn check_portable_variable(&mut self, &Declaration { ty, span, ref specifiers, .. }: &Declaration<'a>) {
        let in_kernel = self.function.is_some_and(|id| self.functions[id].kernel.is_some());
        let is_automatic = self.names.depth() > 0 && specifiers.storage == Storage::None;
        if is_automatic && ty.space == Space::Constant && !(in_kernel && self.names.depth() == 1) {
            self.unportable(
                span,
                "a variable in the constant address space must be in the outermost scope of a kernel",
            );
        }
        if self.names.depth() == 0
            && matches!(ty.shape, Shape::Sampler)
            && !ty.has(CONST)
            && ty.space != Space::Constant
        {
            self.unportable(span, "a sampler at program scope must be 'const'");
        }
    }

    /// `earlier` is the function, if this declares it again.
    pub(super) fn check_portable_function(
        &mut self,
        declaration: &Declaration<'a>,
        signature: &Signature<'a>,
        earlier: Option<FunctionId>,
    ) {
        let &Declaration { name, span, ref specifiers, .. } = declaration;
        if signature.result.space != Space::Unstated {
            self.unportable(span, "a result cannot be qualified with an address space");
        }
        let is_exported = |id: FunctionId| self.functions[id].linkage == davit_ir::Linkage::Export;
        if specifiers.storage == Storage::Static && earlier.is_some_and(is_exported) {
            self.unportable(span, "a static declaration follows one that is not");
        }
        let is_twin = |this: &Self, overload: &Overload| {
            let mut pairs = overload.params.iter().zip(signature.parameters);
            overload.params.len() == signature.parameters.len()
                && pairs.all(|(ty, own)| this.library_type(ty).is_like(own.ty))
        };
        let twin = self.built_in_overloads(name).into_iter().find(|overload| is_twin(self, overload));
        if twin.is_some_and(|twin| !self.library_type(&twin.result).is_like(signature.result)) {
            self.unportable(span, format!("conflicting types for the built-in function '{}'", &self.symbols[name]));
        }
        let mut names = FxHashSet::default();
        for parameter in signature.parameters {
            if !parameter.name.is_none() && !names.insert(parameter.name) && self.function.is_none() {
                self.unportable(parameter.span, "two parameters have one name");
            }
            let is_host_sized = |ty: Type| self.is_host_sized(ty) || ty.is_bool();
            if specifiers.is_kernel && has_member(parameter.ty, is_host_sized) {
                self.unportable(parameter.span, "a kernel's struct has a member of type 'bool', 'size_t' or their kin");
            }
        }
    }

    pub(super) fn check_portable_assignment(&mut self, ty: Type<'a>, span: Span) {
        if ty.is_aggregate() && has_member(ty, |member| member.has(CONST)) {
            self.unportable(span, "a struct with a 'const' member is not assignable");
        }
    }

    /// The library's atomic functions of OpenCL C 1.1 take more than the specification's.
    pub(super) fn check_portable_call(&mut self, name: Symbol, overload: &Overload, given: &[Expr<'a>], span: Span) {
        let (Some(Ty::Pointer { to, .. }), text) = (overload.params.first(), &self.symbols[name]) else { return };
        if overload.since >= 200 || !text.starts_with("atom") {
            return;
        }
        if text.starts_with("atomic_") && matches!(**to, Ty::Value(Elem::Long | Elem::ULong, _)) {
            self.unportable(span, "the atomic functions for 64 bits start with 'atom_'");
        } else if given[0].ty.pointee().is_some_and(|target| target.space == Space::Private) {
            self.unportable(span, "an atomic function needs global or local memory");
        }
    }
}
