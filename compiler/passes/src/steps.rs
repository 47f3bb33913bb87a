//! Turns a front end's notes into stops for a debugger, and works out where each variable lies.
//!
//! ```text
//! note.enter f;  note.variable x, slot0            (a call of f, whose x is at context - 64 + 4 * copy)
//! note.statement 3:5                          =>   native.stop copy, 7
//! ```
//!
//! [`number`] runs after inlining, when it is still plain which copy of a function each note is in. A note stays an
//! instruction until [`settle`], so that it follows its code into the regions, and its variable lies whole.
//!
//! Notes only watch, so the kernel's results stay the same.

use std::borrow::Cow;

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_abi::debug::{Area, Location, RESULT, STOP, SourceCall, Steps, Stop, StopKind};
use davit_ir::cfg::Cfg;
use davit_ir::notes::{Note, NoteId, Notes, Point, ScopeId, SourceScope};
use davit_ir::*;

use crate::builder::{Builder, work_item};
use crate::compilation::{Compilation, kernel_id};
use crate::private::{self, Copies};
use crate::scalar::simplify::rewrite_all;

/// What a note's number stands for, once calls are inlined.
#[derive(Clone, Copy)]
enum Meaning {
    Stop(usize),
    /// The indices of a call, and of one of its variables.
    Variable(usize, usize),
    Position,
    Result,
}

/// The steps so far, whose locations lack their offsets.
#[derive(Default)]
pub struct Numbered {
    steps: Steps,
    meanings: Vec<Meaning>,
}

/// Has each function of a recursive program say again, after each call, where its variables lie. The same code will run
/// at every depth.
pub fn repeat_variables<'a>(program: &'a Module, root: FuncId) -> Cow<'a, Module> {
    if program.notes.is_empty() {
        return Cow::Borrowed(program);
    }
    let mut copy = program.clone();
    for id in program.reachable(root) {
        let f = &mut copy.functions[id];
        let note = |f: &Function, value: Value| match f[value].op {
            Op::Note(note) => Some(&program.notes.all[note]),
            _ => None,
        };
        let is_variable = |value: &Value| matches!(note(f, *value), Some(Note::Variable(_)));
        let variables: Vec<Value> = f[f.entry()].insts.iter().copied().filter(is_variable).collect();
        for block in f.blocks.keys() {
            for value in std::mem::take(&mut f[block].insts) {
                f[block].insts.push(value);
                if matches!(note(f, value), Some(Note::Resume(_))) {
                    for &variable in &variables {
                        let again = f.values.push(f[variable].clone());
                        f[block].insts.push(again);
                    }
                }
            }
        }
    }
    Cow::Owned(copy)
}

/// Gives each note of an inlined kernel a number of its own. A program with no notes is left alone.
pub fn number(module: &mut Module, job: &Compilation) -> Option<Numbered> {
    if job.program.notes.is_empty() {
        return None;
    }
    let mut numbered = Numbered::default();
    // Lanes have a result each.
    numbered.steps.shows_results = !job.summary.uses_sub_groups;
    for (id, f) in module.functions.iter_mut() {
        let (b, notes) = (Builder::new(f, false), &job.program.notes);
        let (root, last_stop, holders) = Default::default();
        let mut walk = Walk { b, job, notes, out: &mut numbered, root, call: None, last_stop, holders };
        walk.function(id == kernel_id());
    }
    Some(numbered)
}

struct Walk<'a> {
    b: Builder<'a>,
    job: &'a Compilation<'a>,
    notes: &'a Notes,
    out: &'a mut Numbered,
    /// The call that the function itself is.
    root: Option<usize>,
    /// The call that is running, and its last stop.
    call: Option<usize>,
    last_stop: Option<usize>,
    /// The slot that holds a variable's address, where that is no constant.
    holders: rustc_hash::FxHashMap<(usize, NoteId), Value>,
}

impl Walk<'_> {
    fn function(&mut self, is_kernel: bool) {
        let (cfg, mut at_end) = (Cfg::new(self.b.f), SecondaryMap::new());
        for &block in &cfg.order {
            // The first predecessor comes before the block.
            (self.call, self.last_stop) = cfg.preds[block].first().map_or((None, None), |&pred| at_end[pred]);
            let insts = std::mem::take(&mut self.b.f[block].insts);
            self.b.switch_to(block);
            if is_kernel && block == self.b.f.entry() {
                self.keep_position();
            }
            insts.into_iter().for_each(|value| self.inst(value));
            at_end[block] = (self.call, self.last_stop);
        }
    }

    fn keep_position(&mut self) {
        let (slot, position) = (self.slot(4), work_item::position(&mut self.b, &self.job.nest));
        self.b.store(slot, position);
        self.out.steps.position.area = Area::Private(4);
        self.note(Meaning::Position, &[slot]);
    }

    fn slot(&mut self, bytes: u32) -> Value {
        let slot = self.b.f.slots.push(SlotData { name: "(temporary)".into(), bytes: bytes.into(), align: bytes });
        self.b.f.intern(Op::Slot(slot), Type::PTR, &[])
    }

    fn note(&mut self, meaning: Meaning, args: &[Value]) {
        self.out.meanings.push(meaning);
        self.b.emit(Op::Note(NoteId::new(self.out.meanings.len() - 1)), Type::VOID, args);
    }

    fn inst(&mut self, value: Value) {
        let Inst { op, args, span, .. } = self.b.f[value].clone();
        self.b.span = span;
        let Op::Note(id) = op else {
            self.b.f[self.b.block].insts.push(value);
            // A region must say whose statement it starts in.
            if let (Op::Barrier(_), Some(stop)) = (op, self.last_stop) {
                self.stop(self.out.steps.stops[stop].point, StopKind::Resume);
            }
            return;
        };
        match self.notes.all[id] {
            Note::Enter(function) => self.enter(function),
            Note::Variable(_) => self.variable(id, args[0]),
            Note::Statement(point) if self.last_stop.is_none() => self.stop(point, StopKind::First),
            Note::Statement(point) => self.stop(point, StopKind::Statement),
            Note::Resume(point) => self.stop(point, StopKind::Resume),
            Note::Result if self.call == self.root && self.out.steps.shows_results => self.note(Meaning::Result, &args),
            Note::Result => {}
        }
    }

    fn enter(&mut self, function: ScopeId) {
        let steps = &mut self.out.steps;
        // Code with no notes may have made the call, and then the caller's start must stand for the place.
        let caller = self.call.or(self.root).map(|caller| {
            let scope = steps.calls[caller].function;
            let SourceScope::Function { span, .. } = self.notes.scopes[scope] else {
                unreachable!("it is a function's")
            };
            (caller, self.last_stop.map_or(Point { scope, span }, |stop| steps.stops[stop].point))
        });
        steps.calls.push(SourceCall { function, caller, variables: Vec::new() });
        (self.call, self.last_stop) = (Some(steps.calls.len() - 1), None);
        self.root = self.root.or(self.call);
    }

    /// Returns to the nearest call of the function that `point` is in.
    fn stop(&mut self, point: Point, kind: StopKind) {
        let (function, calls) = (self.notes.function_of(point.scope), &self.out.steps.calls);
        let mut callers = std::iter::successors(self.call, |&call| Some(calls[call].caller?.0));
        // Functions that call each other have become one loop, in which either may seem to be the caller.
        let call = callers.find(|&call| calls[call].function == function);
        let Some(call) = call.or_else(|| calls.iter().rposition(|call| call.function == function)) else { return };
        self.out.steps.stops.push(Stop { call, point, kind });
        let stop = self.out.steps.stops.len() - 1;
        (self.call, self.last_stop) = (Some(call), Some(stop));
        self.note(Meaning::Stop(stop), &[]);
    }

    fn variable(&mut self, id: NoteId, address: Value) {
        let Some(call) = self.call else { return };
        if let Some(&holder) = self.holders.get(&(call, id)) {
            return self.b.store(holder, address);
        }
        let (area, holder) = match self.b.f[address].op {
            Op::Slot(slot) => (Area::Private(private::pitch(&self.b.f.slots[slot])), None),
            Op::Object(object) if self.job.program.objects[object].space == Space::Local => (Area::Context, None),
            Op::Object(_) => (Area::Data, None),
            _ => (Area::Private(8), Some(self.slot(8))),
        };
        if let Some(holder) = holder {
            self.holders.insert((call, id), holder);
            self.b.store(holder, address);
        }
        let variables = &mut self.out.steps.calls[call].variables;
        if !self.job.summary.is_recursive || variables.iter().all(|&(known, _)| known != id) {
            variables.push((id, Location { area, offset: 0, is_indirect: holder.is_some() }));
            let meaning = Meaning::Variable(call, variables.len() - 1);
            self.note(meaning, &[holder.unwrap_or(address)]);
        }
    }
}

/// Takes the notes out of the regions' `bodies` and the functions that they call, once private memory is laid out.
pub fn settle<'a>(
    Numbered { mut steps, meanings }: Numbered,
    bodies: impl Iterator<Item = &'a mut Function>,
    module: &'a mut Module,
    job: &Compilation,
    copies: Copies,
) -> Steps {
    steps.copies = copies.count as u32;
    let callees = module.functions.values_mut().skip(1).map(|f| (Some(f.params()[0]), f));
    for (given_copy, f) in bodies.map(|body| (None, body)).chain(callees) {
        rewrite_all(f, false, |b, value, args| {
            let Op::Note(id) = b.f[value].op else { return b.re_emit(value, args) };
            match meanings[id.index()] {
                Meaning::Stop(stop) => {
                    let (copy, stop) = (given_copy.unwrap_or_else(|| copies.own(b, job)), b.i32(stop as i64));
                    b.emit(STOP, Type::VOID, &[copy, stop]);
                }
                Meaning::Result => {
                    let ty = b.ty(args[0]);
                    let is_float = ty.elem.is_float();
                    let bits = if is_float { b.bitcast(args[0], Scalar::int(ty.bytes()).into()) } else { args[0] };
                    let bits = b.unsigned(bits, Scalar::I64);
                    b.emit(RESULT, Type::VOID, &[bits]);
                }
                Meaning::Variable(call, index) => steps.calls[call].variables[index].1.offset = offset(b.f, args[0]),
                Meaning::Position => steps.position.offset = offset(b.f, args[0]),
            }
            value
        });
    }
    steps
}

/// The constant in an address, which is a sum of that, its area's start and a multiple of the copy.
fn offset(f: &Function, address: Value) -> i64 {
    match f[address].op {
        Op::Const(bits) => bits as i64,
        Op::Binary(Binary::Add) => f[address].args.iter().map(|&term| offset(f, term)).sum(),
        _ => 0,
    }
}
