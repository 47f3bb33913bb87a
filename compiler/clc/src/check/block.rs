//! Blocks. A literal becomes a function, and its value is a struct of what it captures:
//!
//! ```text
//! ^(int x) { return x + n; }   =>   int f(const struct { int n; } *c, int x) { const int n = c->n; return x + n; }
//! ```
//!
//! OpenCL C lets a block variable be set only by its initialiser, so the variable takes the literal's own type.

use cranelift_entity::PrimaryMap;
use davit_ir::{Inlining, Linkage, Op, Span};
use rustc_hash::FxHashMap;

use super::call::Arguments;
use super::{Checker, Declaration, Storage, Use};
use crate::diagnostics::Result;
use crate::symbol::Symbol;
use crate::tree::{Body, Expr, Function, FunctionId, Global, Init, Kind, Local, LocalId, Stmt};
use crate::types::{CONST, Closure, Field, Layout, Parameter, Record, Shape, Signature, Space, Type};

/// A literal whose body is being read.
pub struct OpenBlock<'a> {
    /// That of the scope of its parameters.
    depth: usize,
    /// What the code around it has.
    outer_function: Option<FunctionId>,
    outer_locals: PrimaryMap<LocalId, Local<'a>>,
    /// Its first parameter.
    captures: LocalId,
    /// Its own copy of each variable that it has captured, by name, and the statements that fill them.
    copies: FxHashMap<Symbol, LocalId>,
    prologue: Vec<Stmt<'a>>,
    fields: Vec<Field<'a>>,
    bytes: u64,
}

impl<'a> Checker<'a> {
    fn captures_pointer(&self) -> Type<'a> {
        self.pointer_to(Type { qualifiers: CONST, ..Type::VOID })
    }

    /// The type that `^` in a declarator makes.
    pub fn block_of(&mut self, function: Type<'a>, span: Span) -> Result<Type<'a>> {
        match function.shape {
            Shape::Function(signature) if !signature.is_variadic => Ok(Type::of(Shape::Block(signature))),
            _ => self.error(span, "a block needs the type of a function with no variadic arguments"),
        }
    }

    /// Starts the body of a literal, in a scope that the caller has opened.
    pub fn begin_block(&mut self, parameters: &[Parameter<'a>], span: Span) {
        let outer = self.function.map_or("", |id| &self.symbols[self.functions[id].name]);
        let name = format!("{outer}.block{}", self.closures.len() + self.blocks.len() + 1);
        let id = self.functions.push(Function {
            name: self.symbols.intern(name.trim_start_matches('.')),
            signature: self.arena.alloc(Signature { result: Type::VOID, parameters: &[], is_variadic: false }),
            span,
            linkage: Linkage::Internal,
            inlining: Inlining::Always,
            is_overloadable: false,
            kernel: None,
            body: None,
            library: None,
        });
        let (outer_function, outer_locals) = (self.function.replace(id), std::mem::take(&mut self.locals));
        let (depth, captures) = (self.names.depth(), self.add_local(Symbol::NONE, self.captures_pointer()));
        let (copies, prologue, fields, bytes) = Default::default();
        self.blocks.push(OpenBlock { depth, outer_function, outer_locals, captures, copies, prologue, fields, bytes });
        self.declare_parameters(parameters);
    }

    /// The variable that stands here for the one that `name` is bound to. That is a copy, if it is outside the block.
    pub(super) fn reach(&mut self, name: Symbol, id: LocalId, span: Span) -> LocalId {
        let Some(innermost) = self.blocks.len().checked_sub(1) else { return id };
        let depth = self.names.depth_of(name).unwrap_or(0);
        let Some(owner) = self.blocks.get(self.blocks.partition_point(|block| block.depth <= depth)) else { return id };
        if let Some(&copy) = self.blocks[innermost].copies.get(&name) {
            return copy;
        }
        let Local { ty, constant, .. } = owner.outer_locals[id];
        let ty =
            ty.array().map_or(ty.unqualified(), |it| self.pointer_to(it.element.within(ty).in_space(Space::Private)));
        if ty.closure().is_some() {
            self.unportable(span, "a block cannot capture another");
        }
        let value = constant.unwrap_or_else(|| self.capture(name, ty, span));
        let local = self.add_local(name, Type { qualifiers: CONST, ..ty });
        self.locals[local].constant = constant;
        let init = Init { local, entries: self.arena.alloc([(0, value)]), has_gaps: false, span };
        self.blocks[innermost].prologue.push(Stmt::Init(self.arena.alloc(init)));
        self.blocks[innermost].copies.insert(name, local);
        local
    }

    /// Adds a field to the innermost block's captures, and gives its value there.
    fn capture(&mut self, name: Symbol, ty: Type<'a>, span: Span) -> Expr<'a> {
        let block = self.blocks.last_mut().expect("a block is open");
        let (offset, captures) = (block.bytes.next_multiple_of(ty.storage_align().into()), block.captures);
        block.fields.push(Field { name, ty, offset });
        block.bytes = offset + ty.size().unwrap_or(0);
        let start = self.node(Kind::Load(self.local(captures, span)), self.captures_pointer(), span);
        let address = self.op(Op::PtrAdd, start.ty, &[start, self.constant(Type::LONG, offset, span)], span);
        self.node(Kind::Load(self.node(Kind::Deref(address), ty.in_space(Space::Generic), span)), ty, span)
    }

    /// Ends a literal once its scope has closed, and gives its value.
    pub fn end_block(&mut self, body: Result<Vec<Stmt<'a>>>, signature: Signature<'a>, span: Span) -> Result<Expr<'a>> {
        let OpenBlock { outer_function, outer_locals, prologue, fields, bytes, .. } =
            self.blocks.pop().expect("a block is open");
        let function = std::mem::replace(&mut self.function, outer_function).expect("a block is a function");
        let locals = std::mem::replace(&mut self.locals, outer_locals);
        let statement = Stmt::Block(self.arena.alloc_slice_copy(&[prologue, body?].concat()));
        let captures = Parameter { name: Symbol::NONE, ty: self.captures_pointer(), span };
        let parameters = self.arena.alloc_slice_copy(&[&[captures], signature.parameters].concat());
        self.functions[function].signature = self.arena.alloc(Signature { parameters, ..signature });
        self.functions[function].body = Some(Body { locals, statement });

        let (name, tag_type) = (self.functions[function].name, Type::CHAR.in_space(Space::Constant));
        let tag = self.globals.push(Global { name, ty: tag_type, linkage: Linkage::Internal, data: None });
        let closure = Some(Closure { function, signature: self.arena.alloc(signature), tag });
        let record = self.arena.alloc(Record { closure, ..Record::new(false, Symbol::NONE) });
        let align = fields.iter().map(|field| u64::from(field.ty.storage_align())).fold(1, u64::max);
        let (fields, bytes) = (&*self.arena.alloc_slice_copy(&fields), bytes.max(1).next_multiple_of(align));
        if bytes > u32::MAX.into() {
            return self.error(span, "the block captures too much");
        }
        record.layout.set(Some(Layout { fields, bytes, align, has_volatile: false }));
        let ty = Type { qualifiers: CONST, ..Type::of(Shape::Record(record)) };
        self.closures.insert(tag, ty);

        let mut entries = Vec::new();
        for field in fields {
            // Its name means out here what it did in the block.
            let variable = self.name(field.name, span)?;
            entries.push((field.offset, self.value(variable)?));
        }
        Ok(self.literal(ty, &entries, true, span))
    }

    /// Declares a variable whose declarator names a block, and initialises it.
    pub fn declare_block(&mut self, mut declaration: Declaration<'a>, block: Expr<'a>) -> Result<Stmt<'a>> {
        let (declared, span) = (declaration.ty, declaration.span);
        if !block.ty.closure().is_some_and(|it| Type::of(Shape::Block(it.signature)).is_like(declared)) {
            return Err(self.type_error(span, "initializing {} with an expression of type {}", &[declared, block.ty]));
        }
        if declaration.specifiers.storage == Storage::Extern {
            return self.error(span, "a block variable cannot be 'extern'");
        }
        let is_static = self.names.depth() == 0 || declaration.specifiers.storage == Storage::Static;
        let space = if is_static { Space::Constant } else { declared.space };
        declaration.ty = Type { qualifiers: CONST, space, ..block.ty.unqualified() };
        // No other unit could name its type.
        declaration.specifiers.attributes.is_internal = true;
        let (variable, value) = (self.declare_variable(&declaration, true)?, self.value(block)?);
        self.initialize(variable, self.type_of(variable), (&[(0, value)], false), span)
    }

    /// The address of a struct, which is copied if it is in no variable.
    pub(super) fn address_of_value(&mut self, value: Expr<'a>) -> Expr<'a> {
        let place = if let Kind::Load(place) = value.kind { place } else { value };
        let place =
            if place.root().is_place() { place } else { self.literal(value.ty, &[(0, value)], false, value.span) };
        self.address(place, self.captures_pointer(), value.span)
    }

    /// `block(arguments)`
    pub fn call_block(&mut self, block: Expr<'a>, arguments: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let Some(&Closure { function, signature, .. }) = block.ty.closure() else {
            return Err(self.type_error(span, "called object type {} is not a function", &[block.ty]));
        };
        let (expected, have) = (signature.parameters.len(), arguments.len());
        if expected != have {
            return self.error(span, format_args!("the block takes {expected} arguments, not {have}"));
        }
        let mut values = Arguments::from_iter([self.address_of_value(block)]);
        for (argument, parameter) in arguments.iter().zip(signature.parameters) {
            values.push(self.convert(argument, parameter.ty, Use::Argument)?);
        }
        Ok(self.node(Kind::Call(function, self.arena.alloc_slice_copy(&values)), signature.result.unqualified(), span))
    }
}
