//! Declarations of functions, and the rules for kernels.

use davit_ir::{Inlining, Linkage};

use super::{Binding, Checker, Declaration, Storage};
use crate::diagnostics::Result;
use crate::tree::{Function, FunctionId};
use crate::types::{Handle, Parameter, Shape, Signature, Space, Type};

impl<'a> Checker<'a> {
    pub fn declare_function(
        &mut self,
        declaration: &Declaration<'a>,
        signature: &'a Signature<'a>,
    ) -> Result<FunctionId> {
        let &Declaration { name, span, ref specifiers, .. } = declaration;
        if signature.is_variadic {
            return self.error(span, "invalid prototype, variadic arguments are not allowed in OpenCL");
        }
        if &self.symbols[name] == "main" {
            return self.error(span, "function cannot be called 'main'");
        }
        let others = match self.linked.get(&name) {
            None => &[],
            Some(&Binding::Functions(functions)) => functions,
            Some(_) => return Err(self.name_error(span, "redefinition of {} as different kind of symbol", name)),
        };
        let earlier = self.earlier_declaration(declaration, signature, others)?;
        self.check_portable_function(declaration, signature, earlier);
        self.require_value(signature.result, span);
        signature.parameters.iter().for_each(|parameter| self.require_value(parameter.ty, parameter.span));
        let (id, all) = match earlier {
            Some(id) => (id, others),
            None => {
                let id = self.functions.push(Function {
                    name,
                    signature,
                    span,
                    linkage: if specifiers.storage == Storage::Static { Linkage::Internal } else { Linkage::Export },
                    inlining: Inlining::Auto,
                    is_overloadable: specifiers.attributes.is_overloadable,
                    kernel: None,
                    body: None,
                    library: None,
                });
                (id, &*self.arena.alloc_slice_copy(&[others, &[id]].concat()))
            }
        };
        self.bind_linked(name, Binding::Functions(all), span)?;
        self.merge_specifiers(id, declaration);
        if specifiers.is_kernel {
            self.check_kernel(declaration, signature);
        }
        Ok(id)
    }

    /// Which of the `others` of its name a declaration declares again.
    fn earlier_declaration(
        &mut self,
        declaration: &Declaration<'a>,
        signature: &Signature<'a>,
        others: &[FunctionId],
    ) -> Result<Option<FunctionId>> {
        let same = others.iter().copied().find(|&id| self.functions[id].signature.has_parameters_of(signature));
        let conflict = match same {
            Some(id) => Some(id).filter(|&id| !self.functions[id].signature.result.is_like(signature.result)),
            None if declaration.specifiers.attributes.is_overloadable => None,
            None => others.iter().copied().find(|&id| !self.functions[id].is_overloadable),
        };
        let Some(conflict) = conflict else { return Ok(same) };
        let reported = self.name_error(declaration.span, "conflicting types for {}", declaration.name);
        self.log.note(self.functions[conflict].span, "previous declaration is here");
        Err(reported)
    }

    fn merge_specifiers(&mut self, id: FunctionId, declaration: &Declaration<'a>) {
        let (function, specifiers) = (&mut self.functions[id], &declaration.specifiers);
        let attributes = &specifiers.attributes;
        // Every form of `inline` is a definition that any other of the same name may replace.
        if specifiers.storage == Storage::Static || attributes.is_internal {
            function.linkage = Linkage::Internal;
        } else if function.linkage == Linkage::Export && (specifiers.is_inline || attributes.is_weak) {
            function.linkage = Linkage::Shared;
        }
        if attributes.inlining != Inlining::Auto {
            function.inlining = attributes.inlining;
        }
        if specifiers.is_kernel {
            function.kernel.get_or_insert_default();
        }
        match &mut function.kernel {
            _ if attributes.kernel.written.is_empty() => {}
            Some(kernel) if self.settings.is_first_edition() => kernel.clone_from(&attributes.kernel),
            Some(kernel)
                if kernel.required_group.zip(attributes.kernel.required_group).is_some_and(|(a, b)| a != b) =>
            {
                _ = self.name_error(declaration.span, "{} has two required work-group sizes", declaration.name)
            }
            Some(kernel)
                if kernel.sub_group_size.zip(attributes.kernel.sub_group_size).is_some_and(|(a, b)| a != b) =>
            {
                _ = self.name_error(declaration.span, "{} has two required sub-group sizes", declaration.name)
            }
            Some(kernel) => {
                kernel.required_group = kernel.required_group.or(attributes.kernel.required_group);
                kernel.sub_group_size = kernel.sub_group_size.or(attributes.kernel.sub_group_size);
                kernel.hinted_vector_bytes = kernel.hinted_vector_bytes.max(attributes.kernel.hinted_vector_bytes);
                kernel.written.retain(|earlier| !attributes.kernel.written.contains(earlier));
                kernel.written.extend_from_slice(&attributes.kernel.written);
            }
            None => {
                _ = self.name_error(declaration.span, "{} has an attribute that is only for kernels", declaration.name)
            }
        }
    }

    fn check_kernel(&mut self, declaration: &Declaration<'a>, signature: &Signature<'a>) {
        if !signature.result.is_void() {
            self.log.error(declaration.span, "kernel must have void return type");
        }
        if declaration.specifiers.storage == Storage::Static {
            self.log.error(declaration.span, "kernel functions cannot be declared static");
        }
        for &Parameter { ty, span, .. } in signature.parameters {
            if let Some(problem) = self.kernel_parameter_problem(ty) {
                self.type_error(span, problem, &[ty]);
            }
        }
    }

    pub(super) fn is_host_sized(&self, ty: Type) -> bool {
        matches!(&self.symbols[ty.alias], "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t")
    }

    fn kernel_parameter_problem(&self, ty: Type<'a>) -> Option<&'static str> {
        match ty.shape {
            Shape::Pointer(target) if matches!(target.space, Space::Private | Space::Generic) => Some(
                "pointer arguments to kernel functions must reside in '__global', '__constant' or '__local' address space",
            ),
            Shape::Pointer(target) if target.pointee().is_some() && !self.has_version(200) => {
                Some("kernel parameter cannot be declared as a pointer to a pointer before OpenCL C 2.0")
            }
            _ if ty.is_bool()
                || self.is_host_sized(ty) && !self.has_version(200)
                || matches!(ty.shape, Shape::Event | Shape::Handle(Handle::Event | Handle::Reservation)) =>
            {
                Some("{} cannot be used as the type of a kernel parameter")
            }
            Shape::Record(_) if ty.size().is_some_and(|size| size > u32::MAX.into()) => {
                Some("parameter of type {} is too large")
            }
            _ => None,
        }
    }

    /// Starts the body of a function, in a scope that the caller has opened.
    pub fn begin_function(&mut self, id: FunctionId, declaration: &Declaration<'a>, signature: &'a Signature<'a>) {
        let function = &mut self.functions[id];
        let previous = std::mem::replace(&mut function.span, declaration.span);
        function.signature = signature;
        if function.body.is_some() {
            self.name_error(declaration.span, "redefinition of {}", declaration.name);
            self.log.note(previous, "previous definition is here");
        }
        if signature.result.size().is_none() && !signature.result.is_void() {
            self.type_error(declaration.span, "incomplete result type {} in function definition", &[signature.result]);
        }
        self.function = Some(id);
        self.locals.clear();
        self.declare_parameters(signature.parameters);
    }

    pub(super) fn declare_parameters(&mut self, parameters: &[Parameter<'a>]) {
        self.outline_function();
        for &Parameter { name, ty, span } in parameters {
            if ty.size().is_none() {
                self.type_error(span, "parameter has incomplete type {}", &[ty]);
            }
            let local = self.add_local(name, ty);
            if !name.is_none() {
                _ = self.bind_once(name, Binding::Local(local), span);
            }
        }
    }
}
