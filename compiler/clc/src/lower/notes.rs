//! Notes for a debugger: where statements begin, where variables lie, and what their types are.
//!
//! A number that has a name lives in a slot, so that a debugger can change it. A pointer would lose its origin there,
//! and an image its identity, so such a variable is only copied to a slot whenever it is set.

use cranelift_entity::EntityRef;
use davit_ir::notes::{Encoding, Note, Notes, Point, ScopeId, SourceScope, SourceType, TypeId, Variable};
use davit_ir::{self as ir, Linkage, Op, Span, Value};
use rustc_hash::FxHashMap;

use super::{Builder, Unit};
use crate::symbol::{Symbol, Symbols};
use crate::tree::{FunctionId, LocalId};
use crate::types::{Elem, ElemExt, Record, Shape, Style, Type};

/// The types that have been described.
#[derive(Default)]
pub struct Types<'a> {
    numbers: FxHashMap<(u8, u8), TypeId>,
    aliases: FxHashMap<(Symbol, TypeId), TypeId>,
    records: FxHashMap<*const Record<'a>, TypeId>,
    /// The records whose members are still to be described. They wait, since a chain of them may have any length.
    pending: Vec<(&'a Record<'a>, TypeId)>,
}

impl<'a> Types<'a> {
    fn describe(&mut self, ty: Type<'a>, notes: &mut Notes, symbols: &Symbols) -> TypeId {
        let described = self.refer_to(ty, notes, symbols);
        while let Some((record, id)) = self.pending.pop() {
            let (layout, mut members) = (record.layout.get(), Vec::new());
            for field in layout.map_or(&[][..], |layout| layout.fields) {
                members.push((name(field.name, symbols), self.refer_to(field.ty, notes, symbols), field.offset));
            }
            let (tag, bytes) = (name(record.tag, symbols), layout.map(|layout| layout.bytes));
            notes.types[id] = SourceType::Record { tag, is_union: record.is_union, bytes, members };
        }
        described
    }

    fn refer_to(&mut self, ty: Type<'a>, notes: &mut Notes, symbols: &Symbols) -> TypeId {
        let plain = match ty.shape {
            Shape::Value(elem, lanes) => self.number(elem, lanes, notes),
            Shape::Atomic(elem) => self.number(elem, 1, notes),
            Shape::Record(record) => *self.records.entry(record).or_insert_with(|| {
                let id = notes.types.push(SourceType::Void);
                self.pending.push((record, id));
                id
            }),
            Shape::Pointer(&target) => {
                let target = self.refer_to(target, notes, symbols);
                notes.types.push(SourceType::Pointer(target))
            }
            Shape::Array(array) => {
                let element = self.refer_to(array.element, notes, symbols);
                notes.types.push(SourceType::Array { element, length: array.length })
            }
            Shape::Void | Shape::Function(_) | Shape::Block(_) => notes.types.push(SourceType::Void),
            Shape::Image(..) | Shape::Sampler | Shape::Event | Shape::Pipe(..) | Shape::Handle(_) => {
                let (name, bytes) = (ty.unqualified().display(symbols, Style::Link), ty.lower().bytes());
                return notes.types.push(SourceType::Number { name, encoding: Encoding::Unsigned, bytes });
            }
        };
        if ty.alias.is_none() || Type::of(ty.shape).display(symbols, Style::Link) == symbols[ty.alias] {
            return plain;
        }
        let alias = || notes.types.push(SourceType::Alias { name: name(ty.alias, symbols), of: plain });
        *self.aliases.entry((ty.alias, plain)).or_insert_with(alias)
    }

    fn number(&mut self, elem: Elem, lanes: u8, notes: &mut Notes) -> TypeId {
        if let Some(&known) = self.numbers.get(&(elem.rank(), lanes)) {
            return known;
        }
        let bytes = Type::value(elem, lanes).size().unwrap_or(1) as u32;
        let described = if lanes > 1 {
            let element = self.number(elem, 1, notes);
            let of = notes.types.push(SourceType::Vector { element, lanes, bytes });
            SourceType::Alias { name: format!("{}{lanes}", elem.name()), of }
        } else {
            let encoding = match elem {
                Elem::Bool => Encoding::Bool,
                _ if elem.is_floating() => Encoding::Float,
                _ if elem.has_sign() => Encoding::Signed,
                _ => Encoding::Unsigned,
            };
            SourceType::Number { name: elem.name().into(), encoding, bytes }
        };
        let id = notes.types.push(described);
        self.numbers.insert((elem.rank(), lanes), id);
        id
    }
}

fn name(symbol: Symbol, symbols: &Symbols) -> String {
    if symbol.is_none() { String::new() } else { symbols[symbol].into() }
}

impl<'a> Unit<'_, 'a> {
    /// The checker's scopes keep their numbers. Those of functions are filled in as they are lowered.
    pub(super) fn note_scopes(&mut self) {
        let scopes = self.check.outline.parents.iter().map(|&parent| SourceScope::Within(ScopeId::from_u32(parent)));
        self.module.notes.scopes = scopes.collect();
    }

    fn describe(&mut self, ty: Type<'a>) -> TypeId {
        self.types.describe(ty, &mut self.module.notes, self.check.symbols)
    }
}

impl<'a> Builder<'_, '_, 'a> {
    fn note(&mut self, note: Note, operands: &[Value], span: Span) {
        let id = self.unit.module.notes.all.push(note);
        self.push(Op::Note(id), ir::Type::VOID, operands, span);
    }

    /// Begins a function whose statements are marked. Any other gets no notes.
    pub(super) fn note_entry(&mut self, id: FunctionId) {
        let Some(&scope) = self.unit.check.outline.functions.get(&id) else { return };
        let (scope, function, span) = (ScopeId::from_u32(scope), &self.unit.check.functions[id], self.function.span);
        let (name, result) = (name(function.name, self.unit.check.symbols), function.signature.result);
        let is_scalar =
            result.pointee().is_some() || matches!(result.shape, Shape::Value(elem, 1) if elem != Elem::Half);
        let result = is_scalar.then(|| self.unit.describe(result));
        self.unit.module.notes.scopes[scope] = SourceScope::Function { name, span, result };
        self.point = Some(Point { scope, span });
        self.note(Note::Enter(scope), &[], span);
    }

    /// Says where each variable lies, once the parameters have their places.
    pub(super) fn note_variables(&mut self, id: FunctionId) {
        let Some(Point { scope: own, span }) = self.point else { return };
        let function = &self.unit.check.functions[id];
        let (parameters, is_way_in) =
            (function.signature.parameters.len(), function.kernel.is_some() || self.unit.exports);
        for (id, local) in self.body.locals.iter().filter(|(_, local)| !local.name.is_none()) {
            let address = self.shown_address(id);
            let scope = Some(ScopeId::from_u32(local.scope));
            self.note_variable(local.name, local.ty, scope, id.index() < parameters, address, span);
        }
        for index in 0..self.unit.check.outline.globals.len() {
            let (global, scope, function) = self.unit.check.outline.globals[index];
            let crate::tree::Global { name, ty, linkage, .. } = self.unit.check.globals[global];
            if function.map_or(is_way_in, |function| function == id) && linkage != Linkage::Import {
                let object = self.unit.object(global);
                let address = self.function.intern(Op::Object(object), ir::Type::PTR, &[]);
                let scope = function.map(|_| if scope == 0 { own } else { ScopeId::from_u32(scope) });
                self.note_variable(name, ty, scope, false, address, span);
            }
        }
    }

    fn note_variable(
        &mut self,
        symbol: Symbol,
        ty: Type<'a>,
        scope: Option<ScopeId>,
        is_parameter: bool,
        address: Value,
        span: Span,
    ) {
        let (name, ty) = (name(symbol, self.unit.check.symbols), self.unit.describe(ty));
        self.note(Note::Variable(Variable { name, ty, scope, is_parameter }), &[address], span);
    }

    /// Whether a debugger is to see a variable.
    pub(super) fn shows(&self, id: LocalId) -> bool {
        self.point.is_some() && !self.body.locals[id].name.is_none()
    }

    pub(super) fn note_statement(&mut self, scope: u32, span: Span) {
        self.point = self.point.map(|_| Point { scope: ScopeId::from_u32(scope), span });
        self.note_part(self.point, span);
    }

    /// A part of the statement at `whole`, such as a loop's test, counts as a statement too.
    pub(super) fn note_part(&mut self, whole: Option<Point>, span: Span) {
        if let Some(whole) = whole {
            let point = if span == Span::NONE { whole } else { Point { span, ..whole } };
            self.point = Some(point);
            self.note(Note::Statement(point), &[], point.span);
        }
    }

    /// Follows a call, which may have run statements of its own.
    pub(super) fn note_return_from(&mut self, callee: FunctionId) {
        if let Some(point) = self.point.filter(|_| self.unit.check.functions[callee].span != Span::NONE) {
            self.note(Note::Resume(point), &[], point.span);
        }
    }

    pub(super) fn note_result(&mut self, result: Value) {
        if let Some(point) = self.point.filter(|_| self.function.ty(result).lanes == 1) {
            self.note(Note::Result, &[result], point.span);
        }
    }
}
