//! From a linked program's IR to what a back end reads, for one kernel: the optimiser, guards, the barrier lowering
//! and the vectoriser. [`lower`] is the whole pipeline.

#![forbid(unsafe_code)]

mod analysis;
mod builder;
mod copy;
mod fold;
mod instrument;
mod lower;
mod optimise;
mod report;
mod scratch;
mod vectorise;
mod work_item;

use cranelift_entity::EntityRef;
use davit_abi::{MAX_THREAD_BYTES, Manifest, Nest, Probes, Site, Summary, Variant};
use davit_ir::*;

use crate::analysis::dependence::Dependence;
use crate::analysis::waiting::Waiting;
use crate::builder::Builder;
use crate::lower::barriers::{self, Regions};
use crate::lower::{aggregates, driver, guard, inline, private};
pub use crate::report::Report;
use crate::scratch::Below;
use crate::vectorise::plan::{self, Circumstances, Plan};
use crate::vectorise::scalarise;
use crate::vectorise::widen::Callees;

/// What the vectoriser needs to know of the CPU and the back end.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub vector_bytes: u32,
    pub registers: u32,
    /// It has mask registers, and any access can be masked at no cost.
    pub has_masks: bool,
}

impl Machine {
    fn masks_loads(self, elem: Scalar) -> bool {
        self.has_masks || self.vector_bytes >= 32 && elem.bytes() >= 4
    }
}

/// One kernel to lower.
pub struct Job<'a> {
    program: &'a Module,
    kernel: &'a Kernel,
    summary: &'a Summary,
    variant: &'a Variant,
    nest: Nest,
    machine: Machine,
    optimise: bool,
}

impl<'a> Job<'a> {
    /// With no `machine`, it takes the plain path: no optimising, and lanes only for sub-groups.
    pub fn new(
        program: &'a Module,
        kernel: &'a Kernel,
        summary: &'a Summary,
        variant: &'a Variant,
        machine: Option<Machine>,
    ) -> Self {
        let (nest, optimise) = (variant.nest(summary.uses_sub_groups), machine.is_some());
        let machine = machine.unwrap_or(Machine { vector_bytes: 16, registers: 16, has_masks: false });
        Self { program, kernel, summary, variant, nest, machine, optimise }
    }
}

/// A kernel at [`Level::Lowered`].
pub struct Lowered {
    pub module: Module,
    pub entry: FuncId,
    pub manifest: Manifest,
    pub report: Report,
}

/// Lowers a kernel, or says what about it is too large.
pub fn lower(job: &Job) -> Result<Lowered, String> {
    let (mut module, probes) =
        if job.variant.policy.checks.any() { instrument::run(job)? } else { (guarded(job)?, Probes::default()) };
    if job.optimise {
        let dependence = Dependence::of_launch(job.variant, &module);
        module.functions.values_mut().for_each(|f| optimise::guarded(f, job, &dependence));
    }

    let may_rearrange = job.optimise && !job.variant.policy.checks.any();
    let tallies =
        if may_rearrange && job.variant.disjoint { analysis::tallies::find(&module, job.summary) } else { vec![] };
    let waiting = Waiting::new(&module);
    // A work-item that waits for an earlier one relies on the order of their linear ids.
    let may_turn =
        may_rearrange && !job.summary.uses_sub_groups && !module.functions.values().any(|f| waiting.may_wait(f));
    let exchanged = may_turn && vectorise::direction::choose(&mut module, &job.nest);
    let can_spin = analysis::waiting::can_spin(&module, FuncId::new(0));
    // Groups that wait for one that has failed must be stopped.
    let mut variant = job.variant.clone();
    variant.policy.stoppable |= can_spin;
    let job = &Job { nest: job.nest.oriented(exchanged), variant: &variant, ..*job };
    let mut out = Output::new(job, module, &waiting);
    (out.manifest.exchanged, out.manifest.tallies, out.manifest.can_spin) = (exchanged, tallies, can_spin);
    let (mut bodies, regions) = out.split();
    let (plans, mut regrouped): (Vec<Plan>, Vec<_>) =
        bodies.iter().map(|body| plan::choose(body, job, out.circumstances)).unzip();
    out.place_private_memory(bodies.iter_mut().chain(regrouped.iter_mut().flatten()).collect(), &plans)?;
    let vectorise = |((body, regrouped), &plan)| vectorise::region(&mut out, body, regrouped, plan);
    let functions: Vec<FuncId> = bodies.into_iter().zip(regrouped).zip(&plans).map(vectorise).collect();
    let entry = regions.as_ref().map_or(functions[0], |regions| driver::run(&mut out, regions, &functions));

    for axis in 0..3 {
        out.manifest.step[job.nest.dims[axis]] = plans[0].widest().along(axis);
    }
    (out.manifest.below, out.manifest.probes) = (out.below.0, probes);
    out.report.add_regions(&plans, regions.iter().flat_map(|regions| &regions.all).map(|region| region.span));
    Ok(Lowered { module: out.module, entry, manifest: out.manifest, report: out.report })
}

/// The kernel and the functions that it still calls, at [`Level::Guarded`].
fn guarded(job: &Job) -> Result<Module, String> {
    let mut module = inline::run(job)?;
    for f in module.functions.values_mut() {
        check(f, Level::Source, "inline");
        aggregates::run(f, job.optimise);
        if job.optimise {
            optimise::source(f, job);
        }
        if job.variant.policy.zero_private {
            aggregates::zero_slots(f);
            aggregates::run(f, job.optimise);
        }
    }
    guard::run(&mut module, job);
    module.functions.values().for_each(|f| check(f, Level::Guarded, "guard"));
    Ok(module)
}

/// Verifies a function after a pass, in builds that check assertions.
fn check(f: &Function, level: Level, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(problem) = verify_function(f, None, level)
    {
        panic!("after {pass}, {problem}\n{f}");
    }
}

/// The lowered kernel, as it is being made.
struct Output<'a> {
    job: &'a Job<'a>,
    circumstances: Circumstances<'a>,
    has_barriers: bool,
    callees: Callees,
    module: Module,
    below: Below,
    manifest: Manifest,
    report: Report,
}

impl<'a> Output<'a> {
    /// `guarded` has the kernel as function 0.
    fn new(job: &'a Job, guarded: Module, waiting: &'a Waiting) -> Self {
        let called = || guarded.functions.values().skip(1);
        let has_barriers = barriers::has_barriers(&guarded.functions[FuncId::new(0)]);
        let sizes = || called().map(|f| analysis::flow::insts(f).len() as f32);
        let circumstances = Circumstances {
            has_barriers,
            private_bytes: guarded.functions.values().map(private::bytes).fold(0, u64::saturating_add),
            call_cycles: sizes().reduce(f32::max),
            callee_waits: called().any(|f| waiting.may_wait(f)),
            waiting,
        };
        let (module, below, manifest, report) = Default::default();
        let mut callees = Callees::default();
        callees.module = guarded;
        Self { job, circumstances, has_barriers, callees, module, below, manifest, report }
    }

    /// The body of each region, and if there are barriers, how they follow each other.
    fn split(&mut self) -> (Vec<Function>, Option<Regions>) {
        let job = self.job;
        let take = |f: &mut Function| std::mem::replace(f, Function::new("", &[], Type::VOID));
        let mut kernel = take(&mut self.callees.module.functions[FuncId::new(0)]);
        let mut regions = None;
        let mut bodies = if self.has_barriers {
            // Vectors that wait at a barrier lie as the regions will want them: whole, or element by element.
            if job.optimise
                && scalarise::has_vectors(&kernel)
                && plan::choose(&kernel, job, self.circumstances).0.widest().lanes > 1
            {
                scalarise::run(&mut kernel, true);
                optimise::clean(&mut kernel, Level::Guarded);
            }
            let Circumstances { waiting, callee_waits, .. } = self.circumstances;
            let has_locks = callee_waits || waiting.may_wait(&kernel);
            regions
                .insert(barriers::run(kernel, job, waiting, has_locks, &mut self.below))
                .all
                .iter_mut()
                .map(|region| take(&mut region.body))
                .collect()
        } else {
            vec![kernel]
        };
        for f in bodies.iter_mut().chain(self.callees.module.functions.values_mut().skip(1)).filter(|_| job.optimise) {
            if self.has_barriers {
                optimise::simplify::run(f, true);
                barriers::drop_idle_saves(f);
                optimise::clean(f, Level::Guarded);
                barriers::sink_loads(f);
            }
            optimise::prove::run(f, &job.nest, true);
        }
        bodies.iter().for_each(|body| check(body, Level::Guarded, "split"));
        (bodies, regions)
    }

    fn place_private_memory(&mut self, bodies: Vec<&mut Function>, plans: &[Plan]) -> Result<(), String> {
        let (job, has_barriers) = (self.job, self.has_barriers);
        let in_lockstep = plans.iter().map(|plan| u64::from(plan.widest().items())).max().unwrap_or(1);
        let copies = if has_barriers { barriers::room(job) } else { in_lockstep };
        let interleave = plans.iter().any(|plan| plan.widest().lanes > 1);
        self.below.take(0, 64);
        let end = self.below.0;
        if self.circumstances.private_bytes > 0 || self.circumstances.call_cycles.is_some() {
            let all: Vec<&Function> = bodies.iter().map(|body| &**body).collect();
            let frame = private::Frame::new(&all, copies, interleave, &mut self.below);
            let item = |b: &mut Builder| {
                if has_barriers { work_item::position(b, &job.nest) } else { b.emit(Op::Item(3), Type::I32, &[]) }
            };
            bodies.into_iter().for_each(|body| frame.apply(body, job.optimise, item));
        }
        for f in self.callees.module.functions.values_mut().skip(1) {
            let (entry, item) = (f.entry(), f.make(Op::Param, Type::I32, &[], Span::NONE));
            f[entry].params.insert(0, item);
            private::Frame::new(&[f], copies, interleave, &mut self.below).apply(f, job.optimise, |_| item);
        }
        self.manifest.private = [self.below.0 - end, self.below.0];
        match self.below.0 {
            ..=MAX_THREAD_BYTES => Ok(()),
            _ => Err(format!(
                "its work-items need more than {} MB of private memory on one thread",
                MAX_THREAD_BYTES >> 20
            )),
        }
    }

    /// The index of a new site, as an `I32`.
    fn add_site(&mut self, b: &mut Builder, mut site: Site) -> Value {
        self.manifest.looks_up |= site.origin == Origin::Unknown;
        match site.origin {
            Origin::Argument(index) | Origin::LocalArgument(index) => {
                site.variable.clone_from(&self.job.kernel.args[usize::from(index)].name)
            }
            Origin::Object(index) | Origin::LocalObject(index) => {
                site.variable.clone_from(&self.job.program.objects[ObjectId::from_u32(index)].name)
            }
            _ => {}
        }
        self.manifest.sites.push(site);
        b.i32(self.manifest.sites.len() as i64 - 1)
    }
}
