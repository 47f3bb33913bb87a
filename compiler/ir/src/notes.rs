//! What a debugger must know of the source: its functions, scopes, variables and types. A front end writes this only for
//! code that is to be stepped through, and ties it to the code with [`crate::Op::Note`].

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NoteId(u32);
entity_impl!(NoteId, "note");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScopeId(u32);
entity_impl!(ScopeId, "scope");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// A place in the source, and the innermost scope there.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub scope: ScopeId,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Note {
    /// The function with this outermost scope begins.
    Enter(ScopeId),
    /// `[address]`: a variable of the function that has just begun lies there.
    Variable(Variable),
    /// A statement begins.
    Statement(Point),
    /// A statement goes on after a call.
    Resume(Point),
    /// `[value]`: the function is about to return this scalar.
    Result,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    /// `None` at program scope.
    pub scope: Option<ScopeId>,
    pub is_parameter: bool,
}

#[derive(Clone, Debug)]
pub enum SourceScope {
    /// It has a `result` only if that is a scalar.
    Function {
        name: String,
        span: Span,
        result: Option<TypeId>,
    },
    Within(ScopeId),
}

/// How the bits of a number are read.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug)]
pub enum SourceType {
    Void,
    Number {
        name: String,
        encoding: Encoding,
        bytes: u32,
    },
    Pointer(TypeId),
    Vector {
        element: TypeId,
        lanes: u8,
        bytes: u32,
    },
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    /// With no `bytes` it is incomplete. A member has a name, which may be empty, a type and an offset.
    Record {
        tag: String,
        is_union: bool,
        bytes: Option<u64>,
        members: Vec<(String, TypeId, u64)>,
    },
    Alias {
        name: String,
        of: TypeId,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub all: PrimaryMap<NoteId, Note>,
    pub scopes: PrimaryMap<ScopeId, SourceScope>,
    pub types: PrimaryMap<TypeId, SourceType>,
}

impl Notes {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The outermost scope of the function that a scope is in.
    pub fn function_of(&self, mut scope: ScopeId) -> ScopeId {
        while let SourceScope::Within(outer) = self.scopes[scope] {
            scope = outer;
        }
        scope
    }

    /// Adds those of a module whose files now start at `first_file`. Its notes follow ours, in their order.
    pub fn append(&mut self, other: &Self, first_file: u16) {
        let (first_scope, first_type) = (self.scopes.len(), self.types.len());
        let move_scope = |id: &mut ScopeId| *id = ScopeId::new(first_scope + id.index());
        let move_type = |id: &mut TypeId| *id = TypeId::new(first_type + id.index());
        for mut note in other.all.values().cloned() {
            match &mut note {
                Note::Enter(scope) => move_scope(scope),
                Note::Variable(variable) => {
                    move_type(&mut variable.ty);
                    variable.scope.iter_mut().for_each(move_scope);
                }
                Note::Statement(point) | Note::Resume(point) => {
                    move_scope(&mut point.scope);
                    point.span.file = point.span.file.wrapping_add(first_file);
                }
                Note::Result => {}
            }
            self.all.push(note);
        }
        for mut scope in other.scopes.values().cloned() {
            match &mut scope {
                SourceScope::Function { span, result, .. } => {
                    span.file = span.file.wrapping_add(first_file);
                    result.iter_mut().for_each(move_type);
                }
                SourceScope::Within(outer) => move_scope(outer),
            }
            self.scopes.push(scope);
        }
        for mut ty in other.types.values().cloned() {
            match &mut ty {
                SourceType::Void | SourceType::Number { .. } => {}
                SourceType::Pointer(inner)
                | SourceType::Vector { element: inner, .. }
                | SourceType::Array { element: inner, .. }
                | SourceType::Alias { of: inner, .. } => move_type(inner),
                SourceType::Record { members, .. } => members.iter_mut().for_each(|member| move_type(&mut member.1)),
            }
            self.types.push(ty);
        }
    }
}
