//! Takes a kernel out of its program, specialising it and inlining its calls as it is copied.
//!
//! ```text
//! fn k(p) { store p, call id() }        =>   p = field.N
//! fn id() { return query.local_id 0 }        store p, item.0
//! ```
//!
//! Copying goes from the top down, so that a call's constants prune the callee before any of it is kept. Whatever
//! reaches a barrier, a sub-group function, a trap, an image or a work-item's id is always inlined; the rest is
//! inlined from the smallest up while the budget lasts.
//!
//! It is legal because no recursion is left, and a variant is only run for launches that have its constants.

mod specialise;

use cranelift_entity::EntityRef;
use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::FxHashMap;

use crate::analysis::flow::Flow;
use crate::builder::Builder;
use crate::builder::copy::{Copier, Piece, Rewrite, import, join};
use crate::compilation::{Compilation, MOST_INSTRUCTIONS};
use crate::scalar::{dead_code, loop_form, reducible, simplify, ssa};

/// The instructions that a kernel may grow to by choice.
const BUDGET: u64 = 60_000;

/// How deeply loops may nest, since passes visit a block once for each loop around it.
const LOOP_DEPTH: u32 = 128;
/// The size up to which a function of the library that takes a pointer is inlined whatever the budget.
const LARGEST_WITHOUT_LINES: u64 = 4000;
/// The sizes of callee that are tried, until the kernel fits the budget.
const THRESHOLDS: [u64; 5] = [BUDGET, 4000, 800, 150, 24];

/// A function of the program, ready to be copied.
struct Template {
    f: Function,
    piece: Piece,
    size: u64,
    /// Each callee, and how many times it is called here.
    calls: Vec<(FuncId, u64)>,
    call_sites: u64,
    must_inline: bool,
    inlined: bool,
}

type Templates = FxHashMap<FuncId, Template>;

/// The kernel, with no parameters, as function 0, then the functions that it still calls.
pub fn run(job: &Compilation) -> Result<Module, String> {
    let order = job.program.reachable(job.kernel.function);
    let mut templates = Templates::default();
    for &id in &order {
        let template = Template::new(&job.program.functions[id], &mut templates, job);
        templates.insert(id, template);
    }
    // Checks learn the place of the library's code, and follow values through it, only where it is inlined.
    let thresholds = if job.optimise || job.variant.policy.checks.any() { &THRESHOLDS[..] } else { &[0] };
    let mut size = 0;
    if !thresholds.iter().any(|&threshold| {
        size = decide(&mut templates, &order, threshold);
        size <= BUDGET
    }) && size > MOST_INSTRUCTIONS
    {
        return Err(format!("it has more than {MOST_INSTRUCTIONS} instructions once its calls are inlined"));
    }

    let mut inliner = Inliner { job, templates: &templates, kept: vec![job.kernel.function] };
    let mut module = Module::default();
    while let Some(&id) = inliner.kept.get(module.functions.len()) {
        let source = &templates[&id].f;
        let is_kernel = module.functions.is_empty();
        let params: Vec<Type> = source.params().iter().filter(|_| !is_kernel).map(|&param| source.ty(param)).collect();
        let mut f = Function::new(&source.name, &params, source.result);
        let mut b = Builder::new(&mut f, job.optimise);
        let args = if is_kernel { specialise::arguments(&mut b, job, source) } else { b.f.params().into() };
        let result = inliner.expand(&mut b, id, &args);
        b.f[b.block].term = Terminator::Return(result);
        if is_kernel && job.summary.uses_sub_groups {
            loop_form::separate_for_sub_groups(&mut f);
        }
        if f.blocks.len() > LOOP_DEPTH as usize && Flow::new(&f).loops.all.values().any(|it| it.depth > LOOP_DEPTH) {
            return Err(format!("its loops nest more than {LOOP_DEPTH} deep"));
        }
        module.functions.push(f);
    }
    Ok(module)
}

impl Template {
    fn new(source: &Function, others: &mut Templates, job: &Compilation) -> Self {
        let mut f = source.clone();
        if job.summary.uses_sub_groups && reducible::is_needed(&f) {
            reducible::keep_headers(&mut f, Block::index);
        }
        ssa::run(&mut f);
        reducible::run(&mut f);
        if f.blocks.len() > 1 {
            dead_code::run(&mut f);
            simplify::run(&mut f, job.optimise);
        }
        let piece = Piece::new(&f, Cfg::new(&f).order);
        let (mut size, mut calls, mut must_inline) = (0, vec![], false);
        for &value in piece.blocks.iter().flat_map(|&block| &f[block].insts) {
            let Inst { op, ty, .. } = f[value];
            size += 1;
            must_inline |= matches!(op, Op::Barrier(_) | Op::Image(_) | Op::Trap(_)) || op.needs_sub_group();
            must_inline |= matches!(op, Op::Query(Query::GlobalId | Query::LocalId | Query::GroupId));
            if let Some((id, other)) = op.callee().and_then(|id| Some((id, others.get_mut(&id)?))) {
                let count = if op == Op::Map(id) { ty.lanes.into() } else { 1 };
                calls.push((id, count));
                other.call_sites += count;
                must_inline |= other.must_inline;
            }
        }
        Self { f, piece, size, calls, call_sites: 0, must_inline, inlined: false }
    }
}

/// Chooses the functions to inline, and returns the size of all that would be left.
fn decide(templates: &mut Templates, order: &[FuncId], threshold: u64) -> u64 {
    let mut expanded = FxHashMap::<FuncId, u64>::default();
    let mut total = 0u64;
    for id in order {
        let template = templates.get_mut(id).expect("every reachable function has a template");
        let inner =
            template.calls.iter().filter_map(|(callee, count)| Some(expanded.get(callee)?.saturating_mul(*count)));
        let size = inner.fold(template.size, u64::saturating_add);
        let f = &template.f;
        let takes_pointers = f.params().iter().any(|&param| f.ty(param) == Type::PTR);
        let wanted = match f.inlining {
            // The library has no lines of its own, so a report of a stray access there needs the call's.
            Inlining::Always if f.span == Span::NONE && takes_pointers && size <= LARGEST_WITHOUT_LINES => true,
            Inlining::Never => false,
            _ if threshold > 0 && template.call_sites == 1 => true,
            Inlining::Always => size <= 4 * threshold,
            Inlining::Auto => size <= threshold,
        };
        template.inlined = (template.must_inline || wanted) && Some(id) != order.last();
        if template.inlined { _ = expanded.insert(*id, size) } else { total = total.saturating_add(size) }
    }
    total
}

struct Inliner<'a> {
    job: &'a Compilation<'a>,
    templates: &'a Templates,
    /// The program's functions that stay functions, by their new ids.
    kept: Vec<FuncId>,
}

impl Inliner<'_> {
    /// Copies a function's body to the builder, and gives its result.
    fn expand(&mut self, b: &mut Builder, id: FuncId, args: &[Value]) -> Option<Value> {
        let Template { f, piece, .. } = &self.templates[&id];
        let first_slot = b.f.slots.len();
        f.slots.values().for_each(|slot| _ = b.f.slots.push(slot.clone()));
        let exits = Copier::run(b, f, piece, args, &mut Frame { inliner: self, first_slot });
        join(b, &exits, (!f.result.is_void()).then_some(f.result).into_iter()).first().copied()
    }

    fn call(&mut self, b: &mut Builder, id: FuncId, args: &[Value]) -> Value {
        let template = &self.templates[&id];
        if template.inlined {
            return self.expand(b, id, args).unwrap_or_else(|| b.bool(false));
        }
        let index = self.kept.iter().position(|&kept| kept == id).unwrap_or_else(|| {
            self.kept.push(id);
            self.kept.len() - 1
        });
        b.emit(Op::Call(FuncId::new(index)), template.f.result, args)
    }
}

/// One copy of a function's body.
struct Frame<'a, 'b> {
    inliner: &'a mut Inliner<'b>,
    first_slot: usize,
}

impl Rewrite for Frame<'_, '_> {
    fn inst(&mut self, b: &mut Builder, source: &Function, value: Value, args: &[Value]) -> Value {
        let Inst { op, ty, .. } = source[value];
        match op {
            Op::Call(callee) => self.inliner.call(b, callee, args),
            Op::Map(callee) => {
                let each = |lane: u8| {
                    let args: Args = args.iter().map(|&arg| b.extract(arg, lane)).collect();
                    self.inliner.call(b, callee, &args)
                };
                let lanes: Vec<Value> = (0..ty.lanes).map(each).collect();
                b.build(&lanes)
            }
            Op::Query(query) => specialise::query(b, self.inliner.job, query, args[0]),
            Op::Image(what) => specialise::image(b, self.inliner.job, what, args[0]),
            Op::Trap(trap) if !trap.is_fatal() => specialise::report_trap(b, self.inliner.job, trap, args[0]),
            Op::Trap(trap) => {
                let call = specialise::report_trap(b, self.inliner.job, trap, args[0]);
                // The function being built is the kernel, and nothing reaches the rest of this path.
                b.f[b.block].term = Terminator::Return(None);
                let unreached = b.f.add_block();
                b.switch_to(unreached);
                call
            }
            _ => b.emit(op, ty, args),
        }
    }

    fn outside(&mut self, b: &mut Builder, source: &Function, value: Value) -> Value {
        match source[value].op {
            Op::Slot(slot) => b.f.intern(Op::Slot(Slot::new(self.first_slot + slot.index())), Type::PTR, &[]),
            _ => import(b.f, source, value),
        }
    }
}
