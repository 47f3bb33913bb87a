//! Notes by which a debugger steps through a function. A statement is taken to begin wherever the line changes, and the
//! variables are those that debugging instructions place in memory.

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::cfg::Cfg;
use davit_ir::notes::{Note, Point, ScopeId, SourceScope, Variable};
use davit_ir::{Block, Mem, Op, Slot, Span, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Body;
use crate::Id;
use crate::constants::Constant;
use crate::debug_info::{DECLARE, DEPTH, FUNCTION, LEXICAL_BLOCK, LOCAL_VARIABLE, Remark, SCOPE};
use crate::unit::Declaration;

/// What a function's debugging instructions say.
#[derive(Default)]
struct Outline {
    /// Its `DebugFunction`.
    function: Option<Id>,
    /// The scope of the first instruction at each place, unless that was inlined here.
    scopes: FxHashMap<Span, Id>,
    /// Each `DebugLocalVariable`, and the pointer to it.
    declared: Vec<(Id, Id)>,
    made: FxHashMap<Id, ScopeId>,
}

impl<'a> Body<'_, 'a> {
    /// The slots that were `promoted` to variables get a copy of each value.
    pub(super) fn add_notes(&mut self, declaration: &Declaration, promoted: &SecondaryMap<Slot, Option<Var>>) {
        let (order, mut outline) = (Cfg::new(&self.f).order, self.outline(declaration));
        // In a module with lines, the places of file 0 are of what a compiler has added, such as a kernel's wrapper.
        let has_lines = !self.unit.debug_info.remarks.is_empty() || self.unit.module.files.len() > 1;
        let is_place = |span: Span| span != Span::NONE && (span.file != 0 || !has_lines);
        let mut spans = order.iter().flat_map(|&block| &self.f[block].insts).map(|&value| self.f[value].span);
        let Some(first) = spans.find(|&span| is_place(span)) else { return };
        let name = outline.function.map(|id| self.unit.name_in(self.unit.debug_info.remarks[&id]));
        let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| self.f.name.clone());
        let own = self.unit.module.notes.scopes.push(SourceScope::Function { name, span: first, result: None });
        outline.made.extend(outline.function.map(|id| (id, own)));

        let entry = self.f.entry();
        let rest = std::mem::take(&mut self.f[entry].insts);
        self.note(entry, Note::Enter(own), &[], first);
        let copies = self.note_variables(&mut outline, promoted, own, first);
        self.f[entry].insts.extend(rest);
        for block in order {
            let mut current = None::<Point>;
            for value in std::mem::take(&mut self.f[block].insts) {
                let (op, span) = (self.f[value].op, self.f[value].span);
                let is_new = current.is_none_or(|it| (it.span.file, it.span.line) != (span.file, span.line));
                if is_place(span) && is_new && !matches!(op, Op::Note(_)) {
                    let scope =
                        outline.scopes.get(&span).copied().and_then(|id| self.source_scope(&mut outline, id, 0));
                    let point = *current.insert(Point { scope: scope.unwrap_or(own), span });
                    self.note(block, Note::Statement(point), &[], span);
                }
                self.f[block].insts.push(value);
                match (op, current) {
                    (Op::Set(var), _) if let Some(&slot) = copies.get(&var) => {
                        let stored = self.f[value].args[0];
                        self.f.push(block, Op::Store(Mem::default()), Type::VOID, &[slot, stored], span);
                    }
                    (Op::Call(callee), Some(point)) if callee.index() < self.unit.functions.len() => {
                        self.note(block, Note::Resume(point), &[], span)
                    }
                    _ => {}
                }
            }
        }
    }

    fn note(&mut self, block: Block, note: Note, operands: &[Value], span: Span) {
        let id = self.unit.module.notes.all.push(note);
        self.f.push(block, Op::Note(id), Type::VOID, operands, span);
    }

    fn outline(&mut self, declaration: &Declaration) -> Outline {
        let (mut outline, mut scope, mut line) = (Outline::default(), None, None);
        for it in declaration.instructions {
            match self.unit.remark(it) {
                Some(Remark { number: SCOPE, operands, .. }) => {
                    scope = if let &[own] = operands { Some(own) } else { None };
                    let outer = |id: &Id| self.lexical_block(*id)?.operands.get(3).copied();
                    let is_function =
                        |id: &Id| self.unit.debug_info.remarks.get(id).is_some_and(|it| it.number == FUNCTION);
                    outline.function =
                        outline.function.or(std::iter::successors(scope, outer).take(DEPTH).find(is_function));
                }
                Some(Remark { number: DECLARE, operands: &[variable, pointer, ..], .. }) => {
                    outline.declared.push((variable, pointer))
                }
                _ if self.unit.is_remark(it) => line = self.unit.line(it).ok().flatten().or(line),
                _ => line
                    .zip(scope)
                    .into_iter()
                    .for_each(|(line, scope)| _ = outline.scopes.entry(line).or_insert(scope)),
            }
        }
        outline
    }

    fn lexical_block(&self, id: Id) -> Option<Remark<'a>> {
        self.unit.debug_info.remarks.get(&id).copied().filter(|it| it.number == LEXICAL_BLOCK)
    }

    /// `None` if it is not within the function.
    fn source_scope(&mut self, outline: &mut Outline, id: Id, depth: usize) -> Option<ScopeId> {
        if let Some(&known) = outline.made.get(&id) {
            return Some(known);
        }
        let parent = *self.lexical_block(id).filter(|_| depth < DEPTH)?.operands.get(3)?;
        let parent = self.source_scope(outline, parent, depth + 1)?;
        let scope = self.unit.module.notes.scopes.push(SourceScope::Within(parent));
        outline.made.insert(id, scope);
        Some(scope)
    }

    /// Gives the slot that is to have a copy of each promoted variable.
    fn note_variables(
        &mut self,
        outline: &mut Outline,
        promoted: &SecondaryMap<Slot, Option<Var>>,
        own: ScopeId,
        span: Span,
    ) -> FxHashMap<Var, Value> {
        let (mut copies, mut found) = (FxHashMap::default(), Vec::new());
        for (variable, pointer) in std::mem::take(&mut outline.declared) {
            let remark = self.unit.debug_info.remarks.get(&variable).copied().filter(|it| it.number == LOCAL_VARIABLE);
            let address = self.values.get(&pointer).map(|it| it.value).filter(|&it| self.f.ty(it) == Type::PTR);
            let Some((remark, address)) = remark.zip(address) else { continue };
            let Some(scope) = remark.operands.get(5).and_then(|&parent| self.source_scope(outline, parent, 0)) else {
                continue;
            };
            match self.f[address].op {
                Op::Slot(slot) if let Some(var) = promoted[slot] => {
                    if self.f.vars[var] == Type::BOOL {
                        continue;
                    }
                    self.f.slots[slot].bytes = self.f.vars[var].bytes().next_power_of_two().into();
                    copies.insert(var, address);
                }
                Op::Slot(_) => {}
                _ if self.f.params().contains(&address) => {}
                _ => continue,
            }
            found.push((remark, Some(scope), remark.operands.len() > 7, address));
        }
        let used: FxHashSet<Op> =
            self.f.values.values().map(|inst| inst.op).filter(|op| matches!(op, Op::Object(_))).collect();
        for &remark in &self.unit.debug_info.globals {
            if let Some(&(_, Constant::Address(object, 0))) =
                remark.operands.get(7).and_then(|id| self.unit.constants.get(id))
                && used.contains(&Op::Object(object))
            {
                let scope = (Some(remark.operands[5]) == outline.function).then_some(own);
                found.push((remark, scope, false, self.f.intern(Op::Object(object), Type::PTR, &[])));
            }
        }
        for (remark, scope, is_parameter, address) in found {
            let (name, ty) = (self.unit.name_in(remark), self.unit.source_type(remark.operands[1], 0));
            self.note(self.f.entry(), Note::Variable(Variable { name, ty, scope, is_parameter }), &[address], span);
        }
        copies
    }
}
