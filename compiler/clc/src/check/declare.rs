//! Declarations of variables and typedefs: where each lives, and which declarations are of the same thing.

use davit_ir::{Inlining, Linkage, Span, Unroll};

use super::{Binding, Checker};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::tree::{Entry, Global, GlobalId, Init, KernelAttributes, LocalId, Stmt};
use crate::types::{CONST, Elem, Shape, Space, Type, VOLATILE};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
}

/// What the attributes of a declaration, a type or a loop say.
#[derive(Clone, Default)]
pub struct Attributes {
    /// In bytes, or 0.
    pub aligned: u64,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub is_weak: bool,
    pub is_internal: bool,
    pub space: Space,
    pub inlining: Inlining,
    pub unroll: Unroll,
    /// The lanes of `ext_vector_type`, or with `true` the bytes of `vector_size`.
    pub vector: Option<(u64, bool)>,
    /// What `mode` makes of a scalar type: the signed or floating type of its size.
    pub mode: Option<Elem>,
    pub kernel: KernelAttributes,
}

/// The specifiers of a declaration, other than its type.
#[derive(Clone, Default)]
pub struct Specifiers {
    pub storage: Storage,
    pub is_inline: bool,
    pub is_kernel: bool,
    /// `__auto_type`.
    pub is_deduced: bool,
    pub attributes: Attributes,
}

/// One name that a declaration declares.
pub struct Declaration<'a> {
    pub name: Symbol,
    pub ty: Type<'a>,
    pub span: Span,
    pub specifiers: Specifiers,
}

#[derive(Clone, Copy)]
pub enum Variable {
    Local(LocalId),
    Global(GlobalId),
}

impl<'a> Declaration<'a> {
    /// The type, with the alignment that the attributes ask for.
    fn aligned_type(&self) -> Type<'a> {
        let bytes = self.specifiers.attributes.aligned;
        if self.specifiers.storage == Storage::Typedef { self.ty.aligned_to(bytes) } else { self.ty.placed_at(bytes) }
    }
}

impl<'a> Checker<'a> {
    pub fn declare_typedef(&mut self, declaration: &Declaration<'a>) -> Result<()> {
        let (name, ty) = (declaration.name, Type { alias: declaration.name, ..declaration.aligned_type() });
        match self.names.get_here(name) {
            Some(Binding::Typedef(&old)) if old.is_like(ty) && old.is_qualified_like(ty) => {
                let aligned = if self.settings.is_first_edition() { old.aligned } else { old.aligned.max(ty.aligned) };
                self.names.bind(name, Binding::Typedef(self.arena.alloc(Type { aligned, ..old })));
                Ok(())
            }
            Some(Binding::Typedef(&old)) => {
                let types = [ty, old].map(|ty| Type { alias: Symbol::NONE, ..ty });
                Err(self.type_error(declaration.span, "typedef redefinition with different types ({} vs {})", &types))
            }
            _ => self.bind_once(name, Binding::Typedef(self.arena.alloc(ty)), declaration.span),
        }
    }

    /// Brings a variable into scope, which it is in during its initialiser.
    pub fn declare_variable(&mut self, declaration: &Declaration<'a>, has_initializer: bool) -> Result<Variable> {
        let &Declaration { name, span, ref specifiers, .. } = declaration;
        let ty = declaration.aligned_type().in_space(self.space_of(declaration)?);
        self.check_portable_variable(declaration);
        self.require_value(ty, span);
        if ty.space == Space::Global {
            self.require(span, "a variable in global memory", &["__opencl_c_program_scope_global_variables"]);
        }
        let is_defined = has_initializer || specifiers.storage != Storage::Extern;
        let problem = match ty.shape {
            _ if specifiers.is_kernel || specifiers.is_inline => Some("{} is not a function"),
            Shape::Block(_) => Some("block variable {} must be initialized"),
            Shape::Image(..) | Shape::Pipe(..) => {
                Some("variable {} has a type that can be used only for a function's parameter")
            }
            Shape::Event if ty.space != Space::Private => Some("event {} must be in the private address space"),
            Shape::Array(_) if has_initializer && ty.space != Space::Local => None,
            _ if is_defined && ty.size().is_none() => Some("variable {} has incomplete type"),
            _ if ty.space == Space::Local && has_initializer => {
                Some("'__local' variable {} cannot have an initializer")
            }
            _ if ty.space == Space::Constant && is_defined && !has_initializer && !self.linked.contains_key(&name) => {
                Some("variable {} in constant address space must be initialized")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(self.name_error(span, problem, name));
        }
        if ty.space == Space::Private {
            let id = self.add_local(name, ty);
            return self.bind_once(name, Binding::Local(id), span).map(|()| Variable::Local(id));
        }
        if self.names.depth() == 0 || specifiers.storage == Storage::Extern {
            return self.declare_linked(declaration, ty, is_defined).map(Variable::Global);
        }
        let id = self.globals.push(Global { name, ty, linkage: Linkage::Internal, data: None });
        self.outline_global(id, false);
        self.bind_once(name, Binding::Global(id), span).map(|()| Variable::Global(id))
    }

    fn space_of(&mut self, declaration: &Declaration<'a>) -> Result<Space> {
        let (ty, storage) = (declaration.ty, declaration.specifiers.storage);
        let is_static = self.names.depth() == 0 || storage != Storage::None;
        let in_kernel = self.function.is_some_and(|id| self.functions[id].kernel.is_some());
        let problem = match ty.space {
            Space::Unstated | Space::Constant if is_static && matches!(ty.shape, Shape::Sampler) => {
                return Ok(Space::Constant);
            }
            Space::Constant => return Ok(Space::Constant),
            Space::Unstated | Space::Private if !is_static => return Ok(Space::Private),
            Space::Unstated | Space::Global if is_static && self.has_version(200) => return Ok(Space::Global),
            Space::Local if self.in_library || !is_static && in_kernel && self.names.depth() == 1 => {
                return Ok(Space::Local);
            }
            _ if is_static && self.has_version(200) => "variable {} must reside in global or constant address space",
            _ if is_static => "variable {} must reside in constant address space, unless -cl-std is CL2.0 or later",
            Space::Local => "variable {} in the local address space must be in the outermost scope of a kernel",
            _ => "function scope variable {} cannot be declared in global or generic address space",
        };
        Err(self.name_error(declaration.span, problem, declaration.name))
    }

    /// Declares a variable that other declarations of its name also stand for.
    fn declare_linked(&mut self, declaration: &Declaration<'a>, ty: Type<'a>, is_defined: bool) -> Result<GlobalId> {
        let &Declaration { name, span, ref specifiers, .. } = declaration;
        let linkage = match specifiers.storage {
            // Headers give each unit its own copy of a sampler.
            _ if matches!(ty.shape, Shape::Sampler) && specifiers.storage == Storage::None => Linkage::Shared,
            Storage::Static => Linkage::Internal,
            _ if specifiers.attributes.is_internal => Linkage::Internal,
            _ if !is_defined => Linkage::Import,
            _ if specifiers.attributes.is_weak => Linkage::Shared,
            _ => Linkage::Export,
        };
        let id = match self.linked.get(&name) {
            None => {
                let id = self.globals.push(Global { name, ty, linkage, data: None });
                self.check_portable_name(name, Binding::Global(id), span);
                self.outline_global(id, true);
                id
            }
            Some(&Binding::Global(id)) if self.globals[id].ty.is_like(ty) && self.globals[id].ty.space == ty.space => {
                id
            }
            Some(_) => return Err(self.name_error(span, "redefinition of {} with a different type", name)),
        };
        let global = &mut self.globals[id];
        if global.linkage == Linkage::Import {
            global.linkage = linkage;
        }
        let (aligned, place_aligned) =
            (global.ty.aligned.max(ty.aligned), global.ty.place_aligned.max(ty.place_aligned));
        global.ty = Type { aligned, place_aligned, ..if global.ty.size().is_none() { ty } else { global.ty } };
        self.bind_linked(name, Binding::Global(id), span).map(|()| id)
    }

    pub(super) fn bind_linked(&mut self, name: Symbol, binding: Binding<'a>, span: Span) -> Result<()> {
        if let Some(Binding::Local(_) | Binding::Typedef(_) | Binding::Enumerator(_)) = self.names.get_here(name) {
            return Err(self.name_error(span, "redefinition of {} as different kind of symbol", name));
        }
        self.linked.insert(name, binding);
        self.names.bind(name, binding);
        Ok(())
    }

    pub fn type_of(&self, variable: Variable) -> Type<'a> {
        match variable {
            Variable::Local(id) => self.locals[id].ty,
            Variable::Global(id) => self.globals[id].ty,
        }
    }

    /// Gives a variable its initialiser, and the type that the initialiser has completed.
    pub fn initialize(
        &mut self,
        variable: Variable,
        ty: Type<'a>,
        (entries, has_gaps): (&[Entry<'a>], bool),
        span: Span,
    ) -> Result<Stmt<'a>> {
        match variable {
            Variable::Local(local) => {
                let is_fixed = (ty.has(CONST) || matches!(ty.shape, Shape::Sampler)) && !ty.has(VOLATILE);
                self.locals[local].ty = ty;
                self.locals[local].constant = match *entries {
                    [(_, value)] if is_fixed && !ty.is_aggregate() && value.is_constant() => Some(value),
                    _ => None,
                };
                let entries = self.arena.alloc_slice_copy(entries);
                Ok(Stmt::Init(self.arena.alloc(Init { local, entries, has_gaps, span })))
            }
            Variable::Global(id) if self.globals[id].data.is_some() => {
                Err(self.name_error(span, "redefinition of {}", self.globals[id].name))
            }
            Variable::Global(id) => {
                self.globals[id].ty = ty;
                self.globals[id].data = Some(self.data(entries)?);
                Ok(Stmt::EMPTY)
            }
        }
    }
}
