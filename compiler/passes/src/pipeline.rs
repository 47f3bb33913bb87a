//! The order of the passes. The planner also tries some on copies of a body, and several passes clean up after
//! themselves with `dead_code` or `simplify`, even where those are switched off here.

use davit_abi::{Manifest, Probes};
use davit_ir::*;

use crate::analysis::dependence::Dependence;
use crate::analysis::effects::FunctionEffects;
use crate::analysis::privatise;
use crate::analysis::spin_loops;
use crate::barrier::{self, Regions, counters, saves, vectors};
use crate::compilation::{Compilation, Stage, kernel_id};
use crate::pass::Pass;
use crate::scalar::{
    accumulate, aggregates, branchless, dead_code, float_atomics, licm, loop_form, prove, reuse_loads, rotate,
    simplify, simplify_cfg, sroa, stores, unroll, unswitch,
};
use crate::scratch::ScratchAllocator;
use crate::vectorise::linearise::{self, Branches};
use crate::vectorise::plan::{self, KernelTraits, Plan, Planned};
use crate::vectorise::report::Report;
use crate::vectorise::sites::Sites;
use crate::vectorise::version::{Version, Worklist};
use crate::vectorise::widen::Surroundings;
use crate::vectorise::{
    box_loops, compares, direction, driver, finish, loop_guards, pauses, prefetch, requirements, scalarise, speculate,
    trim, trips,
};
use crate::{guard, inline, private, recursion, sanitise, steps};

/// The instructions that unrolling may add to one function.
const UNROLL_BUDGET: usize = 40_000;
/// How deep a nest of loops can be unrolled.
const UNROLL_ROUNDS: usize = 4;

/// A kernel at [`Level::Lowered`].
pub struct Lowered {
    pub module: Module,
    pub entry: FuncId,
    pub manifest: Manifest,
    pub report: Report,
}

/// Lowers a kernel, or says what about it is too large.
pub fn lower(job: &Compilation) -> Result<Lowered, String> {
    let mut manifest = Manifest::default();
    let (mut module, numbered) = to_guarded(job, &mut manifest)?;
    let effects = FunctionEffects::new(&module);
    let job = &arrange(job, &mut module, &effects, &mut manifest);
    module.functions.values_mut().skip(1).for_each(|f| pauses::run(f, &effects));
    let (traits, mut scratch) = (KernelTraits::new(&module, &effects), ScratchAllocator::default());
    let (bodies, regions) = to_regions(job, &mut module, traits, &mut scratch);
    let mut planned = to_plans(job, bodies, &mut module, traits, &mut scratch, &mut manifest)?;
    if let Some(numbered) = numbered {
        let copies = plan::copies(job, traits, &planned);
        let bodies = planned.iter_mut().map(|region| &mut region.body);
        manifest.steps = Some(Box::new(steps::settle(numbered, bodies, &mut module, job, copies)));
    }

    // Each version of a body becomes a function, and may ask for versions of the functions that it calls.
    let (mut lowered, mut sites, mut report) = (Module::default(), Sites::default(), Report::default());
    let plans: Vec<Plan> = planned.iter().map(|region| region.plan).collect();
    let mut worklist = Worklist::new(module, traits.private_memory());
    let functions: Vec<FuncId> = planned.into_iter().map(|region| worklist.add_region(job, region)).collect();
    while let Some(version) = worklist.take() {
        let (worklist, sites, scratch) = (&mut worklist, &mut sites, &mut scratch);
        let (privatised, report) = (&manifest.privatised, Some(&mut report).filter(|_| version.runs_often()));
        let mut around = Surroundings { job, traits, privatised, worklist, sites, scratch, report };
        lowered.functions.push(to_lowered(version, &mut around));
    }
    let entry = match &regions {
        Some(regions) => lowered.functions.push(driver::run(job, regions, &functions, &plans, &mut sites)),
        None => functions[0],
    };

    report.add_regions(&plans, regions.iter().flat_map(|regions| &regions.all).map(|region| region.span));
    (manifest.below, manifest.sites, manifest.looks_up) = (scratch.used(), sites.all, sites.looks_up);
    Ok(Lowered { module: lowered, entry, manifest, report })
}

/// The kernel, as function 0, and the functions that it still calls: each for one work-item, with its accesses guarded.
fn to_guarded(job: &Compilation, manifest: &mut Manifest) -> Result<(Module, Option<steps::Numbered>), String> {
    let (source, guarded) = (job.at(Level::Source), job.at(Level::Guarded));
    job.print_after(Pass::Link, job.program);
    let marked = job.variant.policy.checks.any().then(|| sanitise::mark(job));
    let program = marked.as_ref().map_or(job.program, |it| &it.program);
    let root = job.kernel.function;
    let looped =
        job.summary.is_recursive.then(|| recursion::run(&steps::repeat_variables(program, root), root)).transpose()?;
    source.after(Pass::Recursion, looped.iter().flat_map(|looped| looped.functions.values()));
    let mut module = inline::run(&Compilation { program: looped.as_ref().unwrap_or(program), ..*job })?;
    let numbered = steps::number(&mut module, job);
    source.after(Pass::Inline, module.functions.values());

    for (id, f) in module.functions.iter_mut() {
        source.run(Pass::Aggregates, f, |f| aggregates::run(f, job.optimise));
        if job.kernel.child.is_some() && id == kernel_id() {
            // On every path, or a captured pointer would lose its origin on the way through the copy of the captures.
            sroa::run_on(f, job.program, |slot| slot.as_u32() == 0);
        }
        if marked.is_none() {
            // Unrolling and turning private memory into values each make room for the other.
            let mut budget = UNROLL_BUDGET;
            source.run(Pass::Sroa, f, |f| sroa::run(f, job.program));
            clean(source, f);
            for _ in 0..UNROLL_ROUNDS {
                let unrolled = source.run(Pass::Unroll, f, |f| unroll::run(f, &mut budget));
                let promoted = source.run(Pass::Sroa, f, |f| sroa::run(f, job.program));
                if !unrolled && !promoted {
                    break;
                }
                clean(source, f);
            }
            source.run(Pass::Rotate, f, rotate::run);
        }
        if job.variant.policy.zero_private {
            aggregates::zero_slots(f);
            source.run(Pass::Aggregates, f, |f| aggregates::run(f, job.optimise));
        }
    }

    guard::run(&mut module, job);
    guarded.after(Pass::Guard, module.functions.values());
    manifest.probes = marked.as_ref().map_or_else(Probes::default, |marked| sanitise::run(&mut module, job, marked));
    guarded.after(Pass::Sanitise, module.functions.values());

    let dependence = Dependence::of_launch(job.variant, &module);
    for f in module.functions.values_mut() {
        clean(guarded, f);
        guarded.run(Pass::ReuseLoads, f, |f| reuse_loads::run(f, &dependence));
        guarded.run(Pass::Licm, f, |f| licm::run(f, Some(&dependence)));
        if marked.is_none() && guarded.run(Pass::Unswitch, f, |f| unswitch::run(f, unswitch::Tests::OfFields)) {
            clean(guarded, f);
            guarded.run(Pass::Licm, f, |f| licm::run(f, Some(&dependence)));
        }
        guarded.run(Pass::Accumulate, f, |f| accumulate::run(f, &dependence));
        guarded.run(Pass::FloatAtomics, f, float_atomics::run);
        guarded.run(Pass::Prove, f, |f| prove::run(f, &job.nest, prove::Guards::Keep));
        clean(guarded, f);
    }
    Ok((module, numbered))
}

/// Decides what concerns the kernel as a whole, and gives the compilation as it goes on from there.
fn arrange<'a>(
    job: &Compilation<'a>,
    module: &mut Module,
    effects: &FunctionEffects,
    manifest: &mut Manifest,
) -> Compilation<'a> {
    // Checks must see each access where the source has it.
    let may_rearrange = |pass: Pass| job.allows(pass) && !job.variant.policy.checks.any();
    if may_rearrange(Pass::Privatise) {
        manifest.privatised = privatise::find(module, job);
    }
    job.at(Level::Guarded).after(Pass::Privatise, module.functions.values());
    manifest.exchanged = may_rearrange(Pass::Direction) && direction::choose(module, job, effects);
    job.at(Level::Guarded).after(Pass::Direction, module.functions.values());
    manifest.can_spin = spin_loops::can_spin(module, effects);
    // Groups that wait for one that has failed must be stopped.
    let polls_for_stop = job.polls_for_stop || manifest.can_spin;
    Compilation { nest: job.nest.oriented(manifest.exchanged), polls_for_stop, ..*job }
}

/// Takes the kernel out of `module`. Gives the body of each region, and if there are barriers, how they follow each other.
fn to_regions(
    job: &Compilation,
    module: &mut Module,
    traits: KernelTraits,
    scratch: &mut ScratchAllocator,
) -> (Vec<Function>, Option<Regions>) {
    let guarded = job.at(Level::Guarded);
    let mut kernel = std::mem::replace(&mut module.functions[kernel_id()], Function::new("", &[], Type::VOID));
    let (mut bodies, regions) = if traits.has_barriers {
        // Vectors that wait at a barrier lie as the regions will want them: whole, or element by element.
        let has_vectors = job.optimise && scalarise::has_vectors(&kernel) && vectors::wait_at_barriers(&kernel);
        if has_vectors && plan::choose(&kernel, job, traits).0.widest().lanes > 1 {
            guarded.run(Pass::Scalarise, &mut kernel, |f| scalarise::run(f, true));
            clean(guarded, &mut kernel);
        }
        let has_locks = traits.may_wait(&kernel);
        guarded.run(Pass::Counters, &mut kernel, counters::split);
        let (bodies, regions) = barrier::run(kernel, job, traits.effects, has_locks, scratch);
        (bodies, Some(regions))
    } else {
        (vec![kernel], None)
    };
    guarded.after(Pass::Barriers, &bodies);

    for f in bodies.iter_mut().chain(module.functions.values_mut().skip(1)) {
        if traits.has_barriers {
            guarded.run(Pass::Simplify, f, |f| simplify::run(f, true));
            guarded.run(Pass::Saves, f, saves::drop_idle);
            clean(guarded, f);
            guarded.run(Pass::Saves, f, saves::sink_loads);
        }
        guarded.run(Pass::Prove, f, |f| prove::run(f, &job.nest, prove::Guards::Drop));
        guarded.run(Pass::Stores, f, |f| stores::run(f, &Dependence::new(job.variant)));
    }
    bodies.iter_mut().for_each(|body| pauses::run(body, traits.effects));
    guarded.after(Pass::Pauses, bodies.iter().chain(module.functions.values().skip(1)));
    (bodies, regions)
}

/// Plans each region, and lays out private memory to suit the plans.
fn to_plans(
    job: &Compilation,
    bodies: Vec<Function>,
    module: &mut Module,
    traits: KernelTraits,
    scratch: &mut ScratchAllocator,
    manifest: &mut Manifest,
) -> Result<Vec<Planned>, String> {
    let guarded = job.at(Level::Guarded);
    let mut regions: Vec<Planned> = bodies.into_iter().map(|body| Planned::new(body, job, traits)).collect();
    for pass in [Pass::Plan, Pass::LoopVectorise, Pass::LineUp, Pass::Coalesce] {
        guarded.after(pass, regions.iter().map(|region| region.rewritten.as_ref().unwrap_or(&region.body)));
    }
    (0..3).for_each(|axis| manifest.step[job.nest.dims[axis]] = regions[0].plan.widest().along(axis));

    let copies = plan::copies(job, traits, &regions);
    let may_pause = regions.iter().any(|region| region.plan.pauses);
    let (bodies, rewritten): (Vec<_>, Vec<_>) =
        regions.iter_mut().map(|it| (&mut it.body, it.rewritten.as_mut())).unzip();
    let all_bodies = bodies.into_iter().chain(rewritten.into_iter().flatten()).collect();
    manifest.private = private::run(job, all_bodies, module, copies, scratch)?;
    manifest.kept = may_pause.then_some(if copies.for_whole_group { manifest.private[1] } else { 0 });
    guarded.after(Pass::Private, regions.iter().map(|region| &region.body).chain(module.functions.values().skip(1)));
    Ok(regions)
}

/// The function that runs one version of a body.
fn to_lowered(mut version: Version, around: &mut Surroundings) -> Function {
    let job = around.job;
    let (guarded, widened, lowered) = (job.at(Level::Guarded), job.at(Level::Widened), job.at(Level::Lowered));
    if trim::applies(job) && version.takes_several_steps(job) {
        version.count = job.allows(Pass::Trim).then(|| trim::find(&version.body)).flatten();
        guarded.after(Pass::Trim, &version.count);
    }
    if version.shape.items() == 1 && version.runs_often() && !job.variant.policy.checks.any() {
        tune_loops(job, &mut version, around.scratch);
    }
    to_lockstep(job, &mut version);

    let (mut f, deopt) = box_loops::run(&version, around);
    widened.after(Pass::Widen, [&f]);
    widened.run(Pass::Simplify, &mut f, |f| simplify::run(f, true));
    widened.run(Pass::Compares, &mut f, compares::run);
    widened.run(Pass::Licm, &mut f, |f| licm::run(f, None));
    if let Some(deopt) = deopt {
        widened.run(Pass::Requirements, &mut f, |f| requirements::run(f, deopt.top));
    }
    if version.runs_often() {
        widened.run(Pass::LoopGuards, &mut f, |f| loop_guards::run(f, deopt.map(|deopt| deopt.top)));
    }
    widened.run(Pass::SpellOut, &mut f, |f| finish::spell_out(f, job.optimise));
    widened.run(Pass::Licm, &mut f, |f| licm::run(f, None));
    if let Some(deopt) = deopt {
        widened.run(Pass::Prefetch, &mut f, |f| prefetch::run(f, deopt.top));
    }
    lowered.run(Pass::Finish, &mut f, |f| finish::run(f, job, deopt));
    f
}

/// Speeds up the loops of a body whose work-items run one at a time.
fn tune_loops(job: &Compilation, version: &mut Version, scratch: &mut ScratchAllocator) {
    let (guarded, body) = (job.at(Level::Guarded), &mut version.body);
    if guarded.run(Pass::Unswitch, body, |f| unswitch::run(f, unswitch::Tests::Any)) {
        clean(guarded, body);
    }
    version.trips = guarded.run(Pass::Trips, body, |f| trips::run(f, job, scratch));
    guarded.after(Pass::Trips, version.trips.iter().map(|trip| &trip.body));
    guarded.run(Pass::Branchless, body, branchless::run);
    version.trips.iter_mut().for_each(|trip| to_lockstep(job, trip));
}

/// Leaves a body with only such branches as its work-items take together.
fn to_lockstep(job: &Compilation, version: &mut Version) {
    let (guarded, Version { body, shape, params, active, speculation, .. }) = (job.at(Level::Guarded), version);
    if shape.lanes > 1 && scalarise::has_vectors(body) {
        guarded.run(Pass::Scalarise, body, |f| scalarise::run(f, job.optimise));
    }
    loop_form::unite_returns(body);
    if shape.items() > 1 {
        let mut branches = Branches::new(body, *shape, params, speculation.is_some().then_some(&job.nest));
        if let Some(private) = *speculation
            && guarded.run(Pass::Speculate, body, |f| speculate::run(f, &branches, private))
        {
            branches.decide(body);
        }
        if guarded.run(Pass::Linearise, body, |f| linearise::run(f, &branches, *active, job.optimise)) {
            guarded.run(Pass::Simplify, body, |f| simplify::run(f, true));
        }
        dead_code::run(body);
    }
}

/// Folds, merges and removes what is plain to see.
fn clean(stage: Stage, f: &mut Function) {
    for _ in 0..2 {
        stage.run(Pass::Simplify, f, |f| simplify::run(f, true));
        stage.run(Pass::DeadCode, f, dead_code::run);
        if !stage.run(Pass::SimplifyCfg, f, simplify_cfg::run) {
            break;
        }
    }
}
