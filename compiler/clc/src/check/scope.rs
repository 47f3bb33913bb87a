//! What names stand for.

use davit_ir::Span;

use super::Checker;
use crate::diagnostics::Result;
use crate::symbol::{Symbol, SymbolMap};
use crate::tree::{Expr, FunctionId, GlobalId, Kind, LocalId, Node};
use crate::types::{Space, Type};

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Local(LocalId),
    Global(GlobalId),
    /// One, unless they are `overloadable`.
    Functions(&'a [FunctionId]),
    Typedef(&'a Type<'a>),
    Enumerator(Expr<'a>),
    /// Its declaration had an error, so its uses are not reported as well.
    Invalid,
}

type Bound<T> = Option<(T, usize)>;

/// The innermost meaning of each name, and what to restore as scopes close.
pub struct Scopes<T> {
    innermost: SymbolMap<Bound<T>>,
    hidden: Vec<(Symbol, Bound<T>)>,
    /// The length of `hidden` when each scope opened.
    starts: Vec<usize>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Self { innermost: SymbolMap::default(), hidden: Vec::new(), starts: Vec::new() }
    }
}

impl<T: Copy> Scopes<T> {
    pub fn get(&self, name: Symbol) -> Option<T> {
        self.innermost.get(name)?.map(|(meaning, _)| meaning)
    }

    /// The meaning that the innermost scope itself gives to `name`.
    pub fn get_here(&self, name: Symbol) -> Option<T> {
        self.innermost.get(name)?.filter(|&(_, depth)| depth == self.depth()).map(|(meaning, _)| meaning)
    }

    /// The depth of the scope that gives `name` its meaning.
    pub fn depth_of(&self, name: Symbol) -> Option<usize> {
        self.innermost.get(name)?.map(|(_, depth)| depth)
    }

    pub fn bind(&mut self, name: Symbol, meaning: T) {
        let depth = self.depth();
        self.hidden.push((name, self.innermost.entry(name).replace((meaning, depth))));
    }

    /// 0 at program scope.
    pub fn depth(&self) -> usize {
        self.starts.len()
    }

    fn open(&mut self) {
        self.starts.push(self.hidden.len());
    }

    fn close(&mut self) {
        for (name, outer) in self.hidden.drain(self.starts.pop().unwrap_or(0)..).rev() {
            *self.innermost.entry(name) = outer;
        }
    }
}

impl<'a> Checker<'a> {
    pub fn open_scope(&mut self) {
        self.names.open();
        self.tags.open();
        self.labels.open();
        self.outline_opening();
    }

    /// At program scope, this forgets all of the user's names.
    pub fn close_scope(&mut self) {
        self.names.close();
        self.tags.close();
        self.labels.close();
        self.outline_closing();
    }

    /// Declares a name that may be declared only once in its scope.
    pub fn bind_once(&mut self, name: Symbol, binding: Binding<'a>, span: Span) -> Result<()> {
        if self.names.get_here(name).is_some_and(|old| !matches!(old, Binding::Invalid)) {
            return Err(self.name_error(span, "redefinition of {}", name));
        }
        self.check_portable_name(name, binding, span);
        self.names.bind(name, binding);
        Ok(())
    }

    /// The type that `name` stands for here. Predefined names lie outside all scopes, so users may hide them.
    pub fn type_named(&mut self, name: Symbol) -> Option<Type<'a>> {
        match self.names.get(name) {
            Some(Binding::Typedef(ty)) => return Some(*ty),
            Some(Binding::Invalid) | None => {}
            Some(_) => return None,
        }
        if let Some(&Some(known)) = self.predefined_types.get(name) {
            return known.copied();
        }
        let text = &self.symbols[name];
        let ty = Type::named(text).or_else(|| Some(self.library_type(&davit_builtins::type_named(text)?)));
        let ty = ty.or_else(|| self.enqueue_type(name)).map(|ty| Type { alias: name, ..ty });
        *self.predefined_types.entry(name) = Some(ty.map(|ty| &*self.arena.alloc(ty)));
        ty
    }

    /// A name in an expression, other than that of a function being called.
    pub fn name(&mut self, name: Symbol, span: Span) -> Result<Expr<'a>> {
        match self.names.get(name) {
            Some(Binding::Local(id)) => {
                let id = self.reach(name, id, span);
                Ok(self.local(id, span))
            }
            Some(Binding::Global(id)) => Ok(self.node(Kind::Global(id), self.globals[id].ty, span)),
            Some(Binding::Enumerator(value)) => Ok(self.arena.alloc(Node { span, ..*value })),
            Some(Binding::Functions(_)) => self.error(span, "taking address of function is not allowed"),
            Some(Binding::Invalid) => Err(crate::diagnostics::Reported),
            _ if self.type_named(name).is_some() => {
                Err(self.name_error(span, "unexpected type name {}: expected expression", name))
            }
            _ => match (&self.symbols[name], self.function) {
                ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(function)) => {
                    let text = self.symbols[self.functions[function].name].to_owned();
                    Ok(self.string(text.as_bytes(), span))
                }
                (text, _) if let Some((gpu, need)) = self.gpu().zip(davit_builtins::needs::of_constant(text)) => {
                    self.error(span, gpu.refusal(format!("'{text}'"), need))
                }
                _ => {
                    self.names.bind(name, Binding::Invalid);
                    Err(self.name_error(span, "use of undeclared identifier {}", name))
                }
            },
        }
    }

    pub fn local(&self, id: LocalId, span: Span) -> Expr<'a> {
        self.node(Kind::Local(id), self.locals[id].ty.in_space(Space::Private), span)
    }
}
