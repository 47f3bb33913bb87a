//! The rules of the language. The parser hands each construct to the [`Checker`], and gets back its typed tree.

mod block;
mod builtin;
mod call;
mod convert;
mod data;
mod declare;
mod derive;
mod enqueue;
mod fold;
mod function;
mod intrinsic;
mod long_long;
mod operator;
mod optional;
mod outline;
mod overload;
mod pipe;
mod place;
mod portable;
mod scope;
mod vector;

use std::fmt::Display;
use std::rc::Rc;

use bumpalo::Bump;
use cranelift_entity::PrimaryMap;
use davit_builtins::Overload;
use davit_ir::Span;
use rustc_hash::FxHashMap;

use self::block::OpenBlock;
pub use self::convert::Use;
pub use self::declare::{Attributes, Declaration, Specifiers, Storage};
pub use self::derive::{Member, MemberDeclaration};
pub use self::intrinsic::{Form, form, is_intrinsic};
pub use self::scope::{Binding, Scopes};
use crate::Settings;
use crate::diagnostics::{Diagnostics, Reported, Result};
use crate::symbol::{Symbol, SymbolMap, Symbols};
use crate::tree::{Expr, Function, FunctionId, Global, GlobalId, Kind, Local, LocalId, Node};
use crate::types::{ElemExt, Record, Style, Type};

pub struct Checker<'a> {
    pub arena: &'a Bump,
    pub settings: &'a Settings,
    pub symbols: &'a mut Symbols,
    pub log: &'a mut Diagnostics,
    pub functions: PrimaryMap<FunctionId, Function<'a>>,
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    /// Of the function being read.
    pub locals: PrimaryMap<LocalId, Local<'a>>,
    pub function: Option<FunctionId>,
    pub names: Scopes<Binding<'a>>,
    pub tags: Scopes<Type<'a>>,
    /// For each name of `__label__`, one that no other label has.
    pub labels: Scopes<Symbol>,
    /// Whether `a * b + c` is rounded once here.
    pub contracts: bool,
    /// The code is a body of the built-in library.
    pub in_library: bool,
    /// The type of each block literal, by its tag.
    pub closures: FxHashMap<GlobalId, Type<'a>>,
    pub outline: outline::Outline,
    /// Those being read, the innermost last.
    blocks: Vec<OpenBlock<'a>>,
    ndrange: Option<Type<'a>>,
    /// The functions and variables that are the same wherever their names are declared.
    linked: FxHashMap<Symbol, Binding<'a>>,
    members: FxHashMap<(*const Record<'a>, Symbol), Member<'a>>,
    predefined_types: SymbolMap<Option<Option<&'a Type<'a>>>>,
    overloads: FxHashMap<Symbol, Rc<[Overload]>>,
    /// The function made for each overload of the library, by its name and index.
    library: FxHashMap<(Symbol, usize), FunctionId>,
    strings: FxHashMap<&'a [u8], GlobalId>,
    initialized_bytes: u64,
}

impl<'a> Checker<'a> {
    pub fn new(arena: &'a Bump, settings: &'a Settings, symbols: &'a mut Symbols, log: &'a mut Diagnostics) -> Self {
        Self {
            arena,
            settings,
            symbols,
            log,
            functions: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            locals: PrimaryMap::new(),
            function: None,
            names: Scopes::default(),
            tags: Scopes::default(),
            labels: Scopes::default(),
            contracts: true,
            in_library: false,
            closures: FxHashMap::default(),
            outline: outline::Outline::default(),
            blocks: Vec::new(),
            ndrange: None,
            linked: FxHashMap::default(),
            members: FxHashMap::default(),
            predefined_types: SymbolMap::default(),
            overloads: FxHashMap::default(),
            library: FxHashMap::default(),
            strings: FxHashMap::default(),
            initialized_bytes: 0,
        }
    }

    /// Whether the code may use what came with this version of OpenCL C.
    pub fn has_version(&self, version: u16) -> bool {
        self.in_library || self.settings.version >= version
    }

    pub fn error<T>(&mut self, span: Span, message: impl Display) -> Result<T> {
        Err(self.log.error(span, message))
    }

    /// Reports an error whose message has `{}` for each of `types`.
    pub fn type_error(&mut self, span: Span, message: &str, types: &[Type]) -> Reported {
        let message = self.describe(message, types);
        self.log.error(span, message)
    }

    /// Reports an error whose message has `{}` for `name`.
    pub fn name_error(&mut self, span: Span, message: &str, name: Symbol) -> Reported {
        self.log.error(span, message.replacen("{}", &format!("'{}'", &self.symbols[name]), 1))
    }

    fn describe(&self, message: &str, types: &[Type]) -> String {
        let name = |ty: &Type| format!("'{}'", ty.display(self.symbols, Style::Message));
        types.iter().fold(message.to_owned(), |message, ty| message.replacen("{}", &name(ty), 1))
    }

    pub fn node(&self, kind: Kind<'a>, ty: Type<'a>, span: Span) -> Expr<'a> {
        self.arena.alloc(Node { kind, ty, span })
    }

    pub fn constant(&self, ty: Type<'a>, bits: u64, span: Span) -> Expr<'a> {
        self.node(Kind::Const(bits & ty.lower().elem.ones()), ty, span)
    }

    /// The value of an expression of type `void` that does nothing.
    pub fn nothing(&self, span: Span) -> Expr<'a> {
        self.node(Kind::Const(0), Type::VOID, span)
    }

    /// The number that an integer constant expression stands for.
    pub fn integer_constant(&mut self, expr: Expr<'a>) -> Result<i128> {
        let value = self.value(expr)?;
        number(value).ok_or_else(|| self.log.error(expr.span, "expression is not an integer constant expression"))
    }
}

/// The number that a constant of a scalar integer type stands for.
pub fn number(value: Expr) -> Option<i128> {
    let (elem, bits) = value.ty.integer().zip(value.bits())?;
    Some(if elem.has_sign() { elem.scalar().signed(bits).into() } else { bits.into() })
}
