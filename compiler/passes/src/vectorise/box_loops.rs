//! Puts a widened body in its function: in loops over a box of work-items, or for a callee, between reading its
//! arguments and writing its result.

use davit_abi::field;
use davit_ir::*;

use super::finish::Deopt;
use super::plan::divides;
use super::version::{Purpose, Version};
use super::widen::{self, FrameCursor, Inputs, Parts, Surroundings};
use super::{pauses, trim};
use crate::analysis::uniformity::VectorShape;
use crate::builder::{Builder, work_item};

/// Also gives the blocks by which a fast body gives up.
pub fn run(version: &Version, around: &mut Surroundings) -> (Function, Option<Deopt>) {
    match version.purpose {
        Purpose::General { fast } => (general(version, around, fast), None),
        Purpose::InTurns => (general(version, around, None), None),
        Purpose::Fast { general } => fast(version, around, general),
        Purpose::Callee { frame, ref parts } => (callee(version, around, frame, parts), None),
    }
}

fn fast(version: &Version, around: &mut Surroundings, general: FuncId) -> (Function, Option<Deopt>) {
    let (job, shape) = (around.job, version.shape);
    let mut f = Function::new(&version.body.name, &[Type::I64], Type::VOID);
    let mut b = Builder::new(&mut f, true);
    let (starts, ends) = ([b.i32(0); 3], [0, 1, 2].map(|axis| work_item::extent(&mut b, &job.nest, axis)));
    let (mut deopt, trimmed) = (None, trimmed(&mut b, version, ends));
    walk(&mut b, starts, trimmed, shape, |b, at| {
        let (top, otherwise, next) = (b.block, b.f.add_block(), b.f.add_block());
        let unknown = b.f.intern(Op::Idle, Type::BOOL, &[]);
        b.continue_if(unknown, otherwise);
        for axis in (0..2).filter(|&axis| !divides(job, axis, shape.along(axis))) {
            let end = b.with(Binary::Add, at[axis], shape.along(axis).into());
            let is_whole = b.cmp(Cond::LeU, end, ends[axis]);
            b.emit(Op::Require, Type::VOID, &[is_whole]);
        }
        step(b, around, version, Inputs { at, params: &[] });
        b.jump(next, &[]);
        b.f[otherwise].cold = true;
        b.enter(otherwise, top);
        b.emit(Op::Call(general), Type::VOID, &[b.f.params()[0], at[0], at[1], at[2]]);
        b.jump(next, &[]);
        b.enter(next, top);
        deopt = Some(Deopt { top, otherwise });
    });
    (f, deopt)
}

/// After a `fast` body, it takes the coordinates of the step that is left to it.
fn general(version: &Version, around: &mut Surroundings, fast: Option<VectorShape>) -> Function {
    let (job, shape, name) = (around.job, version.shape, &version.body.name);
    let mut f = match fast {
        Some(_) => Function::new(format!("{name}.general"), &[Type::I64, Type::I32, Type::I32, Type::I32], Type::VOID),
        None => Function::new(name, &[Type::I64], Type::VOID),
    };
    let mut b = Builder::new(&mut f, job.optimise);
    let extents = [0, 1, 2].map(|axis| work_item::extent(&mut b, &job.nest, axis));
    let (mut starts, mut ends) = ([b.i32(0); 3], trimmed(&mut b, version, extents));
    for (axis, step) in (0..3).filter_map(|axis| Some((axis, fast?.along(axis)))) {
        starts[axis] = b.f.params()[1 + axis];
        ends[axis] = b.with(Binary::Add, starts[axis], step.into());
        if step > shape.along(axis) && !divides(job, axis, step) {
            ends[axis] = b.binary(Binary::MinU, ends[axis], extents[axis]);
        }
    }
    let body = |b: &mut Builder, at: [Value; 3]| {
        let mut params = vec![];
        if version.active.is_some() {
            let left = b.sub(extents[0], at[0]);
            let (lanes, left) = (b.lanes(Type::I32.with_lanes(shape.lanes), |lane| lane), b.splat(left, shape.lanes));
            params.push(Parts::from_iter([b.cmp(Cond::LtS, lanes, left)]));
        }
        step(b, around, version, Inputs { at, params: &params });
    };
    match version.purpose {
        Purpose::InTurns => pauses::walk(&mut b, extents, shape, body),
        _ => walk(&mut b, starts, ends, shape, body),
    }
    f
}

fn callee(version: &Version, around: &mut Surroundings, frame: i64, parts: &[Vec<Type>]) -> Function {
    let mut f = Function::new(&version.body.name, &[Type::I64], Type::VOID);
    let (mut b, mut cursor) = (Builder::new(&mut f, around.job.optimise), FrameCursor(frame));
    let params: Vec<Parts> =
        parts.iter().map(|types| types.iter().map(|&ty| cursor.read(&mut b, ty)).collect()).collect();
    let at = [b.i32(0); 3];
    let results = widen::run(&mut b, around, version, Inputs { at, params: &params });
    results.into_iter().for_each(|part| cursor.write(&mut b, part));
    f
}

fn trimmed(b: &mut Builder, version: &Version, [x, y, z]: [Value; 3]) -> [Value; 3] {
    [version.count.as_ref().map_or(x, |count| trim::extent(b, count, x)), y, z]
}

/// Adds the loops over the three axes.
fn walk(
    b: &mut Builder,
    starts: [Value; 3],
    ends: [Value; 3],
    shape: VectorShape,
    body: impl FnOnce(&mut Builder, [Value; 3]),
) {
    let step = |axis: usize| i64::from(shape.along(axis));
    b.repeat(starts[2], ends[2], step(2), |b, z| {
        b.repeat(starts[1], ends[1], step(1), |b, y| b.repeat(starts[0], ends[0], step(0), |b, x| body(b, [x, y, z])));
    });
}

/// Adds the body, and if it may have to report a fault, the stores that say which work-items it runs.
fn step(b: &mut Builder, around: &mut Surroundings, version: &Version, inputs: Inputs) {
    let (block, sites, nest) = (b.block, around.sites.all.len(), around.job.nest);
    let mut stores = vec![];
    for axis in (0..3).filter(|&axis| nest.fixed[axis] != Some(1)) {
        let context = b.emit(Op::Context, Type::I64, &[]);
        let place = b.with(Binary::Add, context, i64::from(field!(at)) + 4 * axis as i64);
        stores.push(b.emit(Op::Store(Mem::default()), Type::VOID, &[place, inputs.at[axis]]));
    }
    widen::run(b, around, version, inputs);
    if around.sites.all.len() == sites && !around.traits.has_calls() {
        b.f[block].insts.retain(|value| !stores.contains(value));
    }
}
