//! Turns what one work-item does in a region into loops that run a box of them, many at a time.

mod compares;
pub mod cost;
pub mod direction;
pub mod finish;
mod linearise;
mod neighbours;
pub mod plan;
mod prefetch;
mod regroup;
pub mod scalarise;
mod speculate;
mod trips;
mod walks;
pub mod widen;

use davit_abi::field;
use davit_ir::*;

use self::plan::Plan;
use self::widen::{Inputs, Parts};
use crate::analysis::nesting::Nesting;
use crate::analysis::ranges::Ranges;
use crate::analysis::shapes::{Lanes, Lockstep, Setting, Shape, Shapes};
use crate::builder::Builder;
use crate::optimise::{self, loop_form};
use crate::{Job, Output, check, work_item};

/// Makes a body ready for widening. `active` is its parameter that masks it. With `speculate`, it is a fast body, and
/// the flag says whether private memory outlives it.
fn prepare(
    body: &mut Function,
    job: &Job,
    lockstep: Lockstep,
    params: &[Shape],
    active: Option<Value>,
    speculate: Option<bool>,
) {
    if lockstep.lanes > 1 && scalarise::has_vectors(body) {
        scalarise::run(body, job.optimise);
    }
    loop_form::unite_returns(body);
    if lockstep.items() == 1 {
        return;
    }
    let flow = loop_form::close(body);
    let nesting = Nesting::new(&flow);
    let analyse = |body: &Function| {
        let ranges = (speculate.is_some() && job.optimise).then(|| Ranges::new(body, &flow, &job.nest));
        Shapes::new(
            body,
            &flow,
            Some(&nesting),
            Setting { lockstep: Some(lockstep), params, ranges: ranges.as_ref(), ..Setting::default() },
        )
    };
    let mut shapes = analyse(body);
    if speculate.is_some_and(|persists| speculate::run(body, &flow, &shapes, persists)) {
        shapes = analyse(body);
    }
    let blocks = body.blocks.len();
    linearise::run(body, &flow, &nesting, &shapes, active, job.optimise);
    if job.optimise && (body.blocks.len() > blocks || !flow.loops.all.is_empty()) {
        optimise::simplify::run(body, true);
    }
    optimise::dead_code::run(body);
    check(body, Level::Guarded, "linearise");
}

/// Adds the function that runs a region for the whole box. `regrouped` is the version that the plan was made for.
pub fn region(out: &mut Output, body: Function, regrouped: Option<Function>, plan: Plan) -> FuncId {
    let nest = out.job.nest;
    let Some(lockstep) = plan.fast else { return general(out, regrouped.unwrap_or(body), plan.general, None) };
    let report = std::mem::take(&mut out.report);
    let general = general(out, body.clone(), plan.general, plan.fast);
    // What the general body costs matters little.
    out.report = report;
    let mut body = regrouped.unwrap_or(body);
    // With one step along the lanes, a test of the id would fail to be unanimous every time.
    let speculates = nest.fixed[0].is_none_or(|extent| extent > lockstep.along(0));
    prepare(&mut body, out.job, lockstep, &[], None, speculates.then_some(out.has_barriers));
    let mut f = Function::new(&body.name, &[Type::I64], Type::VOID);
    let mut b = Builder::new(&mut f, true);
    let (starts, ends) = ([b.i32(0); 3], [0, 1, 2].map(|axis| work_item::extent(&mut b, &nest, axis)));
    let mut restart = None;
    walk(&mut b, starts, ends, lockstep, |b, at| {
        let (top, otherwise, next) = (b.block, b.f.add_block(), b.f.add_block());
        let unknown = b.f.intern(Op::Idle, Type::BOOL, &[]);
        b.continue_if(unknown, otherwise);
        for axis in (0..2).filter(|&axis| !divides(out.job, axis, lockstep.along(axis))) {
            let end = b.with(Binary::Add, at[axis], lockstep.along(axis).into());
            let is_whole = b.cmp(Cond::LeU, end, ends[axis]);
            b.emit(Op::Require, Type::VOID, &[is_whole]);
        }
        with_position(b, out, at, |b, out| {
            _ = widen::run(b, out, &body, Inputs { lockstep, at, params: &[], restarts: true })
        });
        b.jump(next, &[]);
        b.f[otherwise].cold = true;
        b.enter(otherwise, top);
        b.emit(Op::Call(general), Type::VOID, &[b.f.params()[0], at[0], at[1], at[2]]);
        b.jump(next, &[]);
        b.enter(next, top);
        restart = Some(finish::Restart { top, otherwise });
    });
    finish::run(&mut f, out.job, restart);
    out.module.functions.push(f)
}

/// The body that can run any work-items: the whole box, or the one step at which the `fast` body gave up.
fn general(out: &mut Output, mut body: Function, lockstep: Lockstep, fast: Option<Lockstep>) -> FuncId {
    let (job, nest) = (out.job, out.job.nest);
    let is_masked = !divides(job, 0, lockstep.along(0));
    let active = is_masked.then(|| body.add_param(body.entry(), Type::BOOL));
    let varying = Shape { lanes: Lanes::Varying, rows: false };
    prepare(&mut body, job, lockstep, &[varying], active, None);

    let name = if fast.is_some() { format!("{}.general", body.name) } else { body.name.clone() };
    let mut f = Function::new(
        name,
        &[Type::I64, Type::I32, Type::I32, Type::I32][..if fast.is_some() { 4 } else { 1 }],
        Type::VOID,
    );
    let mut b = Builder::new(&mut f, job.optimise);
    let extents = [0, 1, 2].map(|axis| work_item::extent(&mut b, &nest, axis));
    let (mut starts, mut ends) = ([b.i32(0); 3], extents);
    for (axis, step) in (0..3).filter_map(|axis| Some((axis, fast?.along(axis)))) {
        starts[axis] = b.f.params()[1 + axis];
        ends[axis] = b.with(Binary::Add, starts[axis], step.into());
        if step > lockstep.along(axis) && !divides(job, axis, step) {
            ends[axis] = b.binary(Binary::MinU, ends[axis], extents[axis]);
        }
    }
    walk(&mut b, starts, ends, lockstep, |b, at| {
        let params = Vec::from_iter(is_masked.then(|| {
            let left = b.sub(extents[0], at[0]);
            let (lanes, left) =
                (b.lanes(Type::I32.with_lanes(lockstep.lanes), |lane| lane), b.splat(left, lockstep.lanes));
            (varying, Parts::from_iter([b.cmp(Cond::LtS, lanes, left)]))
        }));
        with_position(b, out, at, |b, out| {
            _ = widen::run(b, out, &body, Inputs { lockstep, at, params: &params, restarts: false })
        });
    });
    finish::run(&mut f, job, None);
    out.module.functions.push(f)
}

/// Whether every box's extent along an axis is a multiple of `step`.
fn divides(job: &Job, axis: usize, step: u32) -> bool {
    job.nest.multiple_of.get(axis).unwrap_or(&1).is_multiple_of(step)
}

/// Adds the loops over the three axes.
fn walk(
    b: &mut Builder,
    starts: [Value; 3],
    ends: [Value; 3],
    lockstep: Lockstep,
    body: impl FnOnce(&mut Builder, [Value; 3]),
) {
    let step = |axis: usize| i64::from(lockstep.along(axis));
    b.repeat(starts[2], ends[2], step(2), |b, z| {
        b.repeat(starts[1], ends[1], step(1), |b, y| b.repeat(starts[0], ends[0], step(0), |b, x| body(b, [x, y, z])));
    });
}

/// Adds `body`, and if it may have to report a fault, the stores that say which work-items it runs.
fn with_position(b: &mut Builder, out: &mut Output, at: [Value; 3], body: impl FnOnce(&mut Builder, &mut Output)) {
    let (block, sites, nest) = (b.block, out.manifest.sites.len(), out.job.nest);
    let mut stores = vec![];
    for axis in (0..3).filter(|&axis| nest.fixed[axis] != Some(1)) {
        let context = b.emit(Op::Context, Type::I64, &[]);
        let place = b.with(Binary::Add, context, i64::from(field!(at)) + 4 * axis as i64);
        stores.push(b.emit(Op::Store(Mem::default()), Type::VOID, &[place, at[axis]]));
    }
    body(b, out);
    if out.manifest.sites.len() == sites && out.callees.module.functions.len() <= 1 {
        b.f[block].insts.retain(|value| !stores.contains(value));
    }
}
