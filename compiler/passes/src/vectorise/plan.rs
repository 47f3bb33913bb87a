//! Chooses how many work-items of a region run in lockstep: none, a few with the kernel's own vectors, or one in each
//! lane of one or more vectors.
//!
//! ```text
//! store out, id, (load in, id) + 1   =>   the same, with a plan: 32 work-items in lanes
//! ```
//!
//! Work-items of a region may run in any order, or together, unless one waits for another. A body that may do so gets
//! no lanes. The estimates only decide speed.

use davit_abi::MAX_LANES;
use davit_ir::*;

use super::cost::{Estimate, Model};
use super::regroup::Shares;
use super::{loop_vectorise, pauses, regroup, scalarise, trim};
use crate::analysis::deopt::PrivateMemory;
use crate::analysis::effects::FunctionEffects;
use crate::analysis::flow::{self, Flow};
use crate::analysis::spin_loops;
use crate::analysis::uniformity::VectorShape;
use crate::barrier;
use crate::compilation::{Compilation, kernel_id};
use crate::pass::Pass;
use crate::private::{self, Copies};

/// The machine instructions that interleaving may take a body to.
const SIZE_BUDGET: f32 = 1800.0;
/// A fast body doubles the time to build, so the share of the run time that it must promise to save grows with the size
/// of the body. At this many instructions, that is all of it.
const NEVER_TWICE: f32 = 100_000.0;
/// The size up to which that share is too small to be worth estimating.
const ALWAYS_TWICE: usize = 1000;
/// The instructions that an access is taken to save in a fast body: its mask, its slow path's test, and its gathering.
const SAVED_PER_ACCESS: f32 = 4.0;
/// The trips that a loop is taken to make, for that.
const USUAL_TRIPS: f32 = 8.0;
/// The private memory that all work-items in lockstep may have together.
const PRIVATE_BYTES: u64 = 8 << 20;
/// The [tangle](Model::tangle) that any body may have, and how much more each instruction allows.
const MOST_TANGLE: usize = 20_000;
const TANGLE_PER_INSTRUCTION: usize = 8;
/// How much quicker a candidate must be than a smaller one.
const WORTH_IT: f32 = 0.95;
/// How many times quicker any lockstep must promise to be where `vec_type_hint` says that one work-item fills registers.
/// Lockstep multiplies the registers in use, and the estimate of spills is the least sure.
const OVER_A_HINT: f32 = 1.5;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The fast body's shape, if there is one.
    pub fast: Option<VectorShape>,
    pub general: VectorShape,
    pub reason: &'static str,
    /// Whether a step may [pause](super::pauses). Such a region has no fast body.
    pub pauses: bool,
}

impl Plan {
    pub const fn scalar(reason: &'static str) -> Self {
        Self { fast: None, general: VectorShape::SCALAR, reason, pauses: false }
    }

    pub fn widest(&self) -> VectorShape {
        self.fast.unwrap_or(self.general)
    }
}

/// A region's body and its plan.
pub struct Planned {
    pub body: Function,
    pub plan: Plan,
    /// The body as it was rewritten for the plan's widest shape, if it was.
    pub rewritten: Option<Function>,
}

impl Planned {
    pub fn new(body: Function, job: &Compilation, traits: KernelTraits) -> Self {
        let (plan, rewritten) = choose(&body, job, traits);
        Self { body, plan, rewritten }
    }
}

/// What holds for all regions of a kernel.
#[derive(Clone, Copy)]
pub struct KernelTraits<'a> {
    pub has_barriers: bool,
    private_bytes: u64,
    /// What a call is taken to cost, if there are any.
    call_cycles: Option<f32>,
    /// Whether a function that is called may wait for another work-item.
    callee_waits: bool,
    callee_pauses: bool,
    pub effects: &'a FunctionEffects,
}

impl<'a> KernelTraits<'a> {
    pub fn new(module: &Module, effects: &'a FunctionEffects) -> Self {
        let called = || module.functions.iter().filter(|&(id, _)| id != kernel_id()).map(|(_, f)| f);
        Self {
            has_barriers: barrier::has_barriers(&module.functions[kernel_id()]),
            private_bytes: module.functions.values().map(private::bytes).fold(0, u64::saturating_add),
            call_cycles: called().map(|f| flow::insts(f).len() as f32).reduce(f32::max),
            callee_waits: called().any(|f| spin_loops::may_wait(f, effects)),
            callee_pauses: called().any(pauses::has_any),
            effects,
        }
    }

    pub fn has_calls(self) -> bool {
        self.call_cycles.is_some()
    }

    pub fn private_memory(self) -> PrivateMemory {
        PrivateMemory::of(self.has_barriers)
    }

    /// Whether a body, or a function that it may call, has a loop that may be waiting for another work-item.
    pub fn may_wait(self, body: &Function) -> bool {
        self.callee_waits || pauses::has_any(body) || spin_loops::may_wait(body, self.effects)
    }
}

/// Whether every box's extent along an axis is a multiple of `step`.
pub fn divides(job: &Compilation, axis: usize, step: u32) -> bool {
    job.nest.multiple_of.get(axis).unwrap_or(&1).is_multiple_of(step)
}

/// Who needs private memory at the same time, under these plans.
pub fn copies(job: &Compilation, traits: KernelTraits, regions: &[Planned]) -> Copies {
    let shapes = || regions.iter().map(|region| region.plan.widest());
    let in_lockstep = shapes().map(|shape| u64::from(shape.items())).max().unwrap_or(1);
    Copies {
        count: if traits.has_barriers { barrier::room(job) } else { in_lockstep },
        for_whole_group: traits.has_barriers,
        in_lanes: shapes().any(|shape| shape.lanes > 1),
    }
}

/// Also gives the version of the body that the plan is for, if that is a new one.
pub fn choose(body: &Function, job: &Compilation, traits: KernelTraits) -> (Plan, Option<Function>) {
    let insts = flow::insts(body);
    let in_sub_groups = insts.iter().any(|&value| body[value].op.needs_sub_group());
    let fewest = if in_sub_groups {
        Plan { general: VectorShape::of(job.summary.sub_group_size), ..Plan::scalar("sub-group functions need lanes") }
    } else {
        Plan::scalar("")
    };
    let refusal = match () {
        () if !job.optimise => Some("the plain path does not vectorise"),
        () if !job.allows(Pass::Plan) => Some("the planner is switched off"),
        () if traits.may_wait(body) => Some("a loop's exit depends on an atomic or volatile read"),
        () if traits.private_bytes.saturating_mul(MAX_LANES as u64) > PRIVATE_BYTES => {
            Some("its private memory is too large")
        }
        () => None,
    };
    if let Some(reason) = refusal {
        let has_calls = insts.iter().any(|&value| matches!(body[value].op, Op::Call(_)));
        let pauses = pauses::has_any(body) || has_calls && traits.callee_pauses;
        return (Plan { reason, pauses, ..fewest }, None);
    }
    let has_room_to_interleave = insts.len() as f32 <= SIZE_BUDGET;
    if job.variant.policy.checks.any() {
        let is_small = has_room_to_interleave && !traits.has_calls() && !in_sub_groups;
        // A hook's call costs as much as a dozen lanes of it.
        let is_tiny = is_small && insts.len() as f32 <= SIZE_BUDGET / 2.0;
        let most =
            (u32::from(native_lanes(job)) << (u32::from(is_small) + 2 * u32::from(is_tiny))).min(MAX_LANES as u32);
        let lanes = Some(job.nest.at_least[0].next_power_of_two().min(most) as u8).filter(|&lanes| lanes >= 4);
        let general = VectorShape::of(lanes.unwrap_or(1).max(fewest.general.lanes));
        return (Plan { general, ..Plan::scalar("lanes share each call of the checks") }, None);
    }

    let has_vectors = scalarise::has_vectors(body);
    let (mut narrow, mut wide) = candidates(job, has_vectors, in_sub_groups);
    let may_interleave = !traits.has_calls() && has_room_to_interleave;
    [&mut narrow, &mut wide].into_iter().for_each(|list| {
        list.retain(|it| may_interleave || it.rows == 1 && it.lanes <= native_lanes(job).max(fewest.general.lanes))
    });
    let call_cycles = traits.call_cycles.unwrap_or(0.0);
    let private = traits.private_memory();
    let model = Model::new(body.clone(), Shares::default(), private);
    if model.tangle() > MOST_TANGLE + TANGLE_PER_INSTRUCTION * insts.len() {
        return (Plan { reason: "its branches are too tangled", ..fewest }, None);
    }
    let looped =
        (narrow.len() == 1 && job.allows(Pass::LoopVectorise)).then(|| loop_vectorise::run(body, job)).flatten();
    let mut estimates = match looped.clone() {
        Some((looped, shares)) => Model::new(looped, shares, private).estimate(job, &narrow, call_cycles),
        None => model.estimate(job, &narrow, call_cycles),
    };
    let may_be_fast = is_worth_a_fast_body(body, insts.len());
    let (regrouped, shares) = regroup::run(body, job, may_be_fast.then_some(private)).unzip();
    if has_vectors || regrouped.is_some() {
        let mut split = regrouped.as_ref().unwrap_or(body).clone();
        scalarise::run(&mut split, true);
        crate::scalar::dead_code::run(&mut split);
        estimates.extend(Model::new(split, shares.unwrap_or_default(), private).estimate(job, &wide, call_cycles));
    } else {
        estimates.extend(model.estimate(job, &wide, call_cycles));
    }
    if has_vectors && job.kernel.hinted_vector_bytes >= job.machine.vector_bytes {
        estimates.iter_mut().skip(narrow.len().min(1)).for_each(|it| it.cycles *= OVER_A_HINT);
    }
    let count = (trim::applies(job) && job.allows(Pass::Trim)).then(|| trim::find(body)).flatten();
    let Some(best) = cheapest(job, count.as_ref(), narrow.into_iter().chain(wide).zip(estimates)) else {
        return (fewest, None);
    };
    let general = VectorShape::of(best.lanes.min(native_lanes(job).max(fewest.general.lanes)));
    let reason = match (best.lanes, has_vectors) {
        (1, _) if looped.is_some() => "the trips of its loops fill the lanes",
        (1, true) => "the kernel's own vectors are estimated to be quicker",
        (1, false) => "lanes would mostly gather, scatter or idle",
        _ => "estimated to be quickest",
    };
    // A step that is longer than the box would restart every time.
    let fits = (0..2).all(|axis| job.nest.fixed[axis].is_none_or(|extent| best.along(axis) <= extent));
    let fast = (fits && best.items() > 1 && may_be_fast).then_some(best);
    (
        Plan { fast, general, reason, pauses: false },
        if best.lanes > 1 { regrouped.filter(|_| fits) } else { looped.map(|(looped, _)| looped) },
    )
}

/// A fast body differs from the general one in its accesses, so it saves in proportion to their share of the work.
fn is_worth_a_fast_body(body: &Function, size: usize) -> bool {
    if size <= ALWAYS_TWICE {
        return true;
    }
    let flow = Flow::new(body);
    let (mut saved, mut work) = (0.0, 0.0);
    for &block in &flow.cfg.order {
        let runs = USUAL_TRIPS.powi(flow.loops.depth(block).min(8) as i32);
        let accesses = body[block].insts.iter().filter(|&&value| matches!(body[value].op, Op::Guarded(_))).count();
        saved += runs * SAVED_PER_ACCESS * accesses as f32;
        work += runs * body[block].insts.len() as f32;
    }
    saved / (saved + work) >= size as f32 / NEVER_TWICE
}

/// The 32-bit lanes of a register.
fn native_lanes(job: &Compilation) -> u8 {
    (job.machine.vector_bytes / 4) as u8
}

/// The shapes with one lane and those with more, each by their size.
fn candidates(job: &Compilation, has_vectors: bool, in_sub_groups: bool) -> (Vec<VectorShape>, Vec<VectorShape>) {
    let ([length, height], native) = (job.nest.at_least, u32::from(native_lanes(job)));
    let in_turn = [1, 2, 4, 8]
        .into_iter()
        .filter(|&rows| !in_sub_groups && (rows == 1 || has_vectors && u32::from(rows) <= length));
    let narrow = in_turn.map(|rows| VectorShape { lanes: 1, rows, row_axis: 0 }).collect();
    let (least, most) = match in_sub_groups {
        true => {
            let size = u32::from(job.summary.sub_group_size);
            (size, native.clamp(size, length.next_power_of_two().max(size)))
        }
        false => (
            (native / 2).min(length.next_power_of_two()).max(4),
            (8 * native).min(MAX_LANES as u32).min(length.next_power_of_two()),
        ),
    };
    let mut wide = vec![];
    for lanes in (2..7).map(|power| 1u32 << power).filter(|lanes| (least..=most).contains(lanes)) {
        let fits = |&rows: &u32| rows == 1 || rows <= height && rows * lanes.max(native) <= 8 * native;
        wide.extend([1, 2, 4, 8].into_iter().filter(fits).map(|rows| VectorShape {
            lanes: lanes as u8,
            rows: rows as u8,
            row_axis: 1,
        }));
    }
    wide.sort_by_key(|it| (it.items().max(native * u32::from(it.rows)), it.rows));
    (narrow, wide)
}

/// `count` gives how many work-items have anything to do.
fn cheapest(
    job: &Compilation,
    count: Option<&Function>,
    candidates: impl Iterator<Item = (VectorShape, Estimate)>,
) -> Option<VectorShape> {
    let (extents, native) = (job.nest.at_least, u32::from(native_lanes(job)));
    let mut best: Option<(VectorShape, f32)> = None;
    for (shape, Estimate { mut cycles, size }) in candidates {
        // What is left over at the end of a row runs in the general body, or in idle lanes.
        for axis in (0..2).filter(|&axis| !divides(job, axis, shape.along(axis))) {
            let (step, extent) = (shape.along(axis) as f32, extents[axis] as f32);
            cycles *= 1.0
                + if job.nest.fixed[axis].is_some() {
                    1.5 * (step - extent % step).max(extent % step) / extent
                } else {
                    0.5 * step / extent
                };
        }
        cycles *= count.map_or(1.0, |count| trim::waste(count, extents[0], shape.along(0)));
        let is_interleaved = shape.rows > 1 || u32::from(shape.lanes) > native.max(job.summary.sub_group_size.into());
        if (size <= SIZE_BUDGET || !is_interleaved) && best.is_none_or(|(_, least)| cycles < least * WORTH_IT) {
            best = Some((shape, cycles));
        }
    }
    best.map(|(shape, _)| shape)
}
