//! Answers a kernel's questions about its launch, with constants where the variant has them.

use davit_abi::{Bounds, Helper, Schedule, field};
use davit_ir::*;

use crate::builder::{Builder, work_item};
use crate::compilation::Compilation;

/// The values of the kernel's parameters. A pointer is a `Field` of type `Ptr`, which the guard pass resolves.
pub fn arguments(b: &mut Builder, job: &Compilation, kernel: &Function) -> Args {
    let argument = |(index, &param): (usize, &Value)| match job.summary.args[index] {
        (ArgKind::Sampler, _) => b.i32(job.variant.constants[constants_before(job, index)].into()),
        (ArgKind::Image(..), _) => b.int(Type::PTR, index as i64),
        (_, offset) => b.emit(Op::Field(offset as i32), kernel.ty(param), &[]),
    };
    kernel.params().iter().enumerate().map(argument).collect()
}

fn constants_before(job: &Compilation, index: usize) -> usize {
    let count = |(kind, _): &(ArgKind, u32)| match kind {
        ArgKind::Image(..) => 3,
        ArgKind::Sampler => 1,
        _ => 0,
    };
    job.summary.args[..index].iter().map(count).sum()
}

/// A property of an image. One that is chosen as the kernel runs may be any of its images.
pub fn image(b: &mut Builder, job: &Compilation, what: ImageField, image: Value) -> Value {
    let is_image = |&index: &usize| matches!(job.summary.args[index].0, ArgKind::Image(..));
    let known = b.f.bits(image).map(|index| index as usize);
    let candidates = (0..job.summary.args.len()).filter(is_image).filter(|&index| known.is_none_or(|it| it == index));
    let mut answer = None;
    for index in candidates {
        let own = of_image_argument(b, job, what, index);
        answer = Some(answer.map_or(own, |others| {
            let is_it = b.cmp_with(Cond::Eq, image, index as i64);
            b.select(is_it, own, others)
        }));
    }
    answer.unwrap_or_else(|| b.int(if what == ImageField::Pixels { Type::PTR } else { Type::I64 }, 0))
}

fn of_image_argument(b: &mut Builder, job: &Compilation, what: ImageField, index: usize) -> Value {
    let (constants, at) = (&job.variant.constants[constants_before(job, index)..], job.summary.args[index].1 as i32);
    match what {
        ImageField::Pixels => b.emit(Op::Field(at), Type::PTR, &[]),
        ImageField::ChannelOrder => b.i64(constants[0].into()),
        ImageField::ChannelType => b.i64(constants[1].into()),
        ImageField::IsMipmapped => b.i64(constants[2].into()),
        _ => {
            let word = size_word(b, job, at + size_of::<Bounds>() as i32, what as usize);
            b.unsigned(word, Scalar::I64)
        }
    }
}

/// The call of [`Helper::Trap`], which gets its site when it is widened.
pub fn report_trap(b: &mut Builder, job: &Compilation, trap: Trap, detail: Value) -> Value {
    let detail = b.with(Binary::Shl, detail, 8);
    let reason = b.with(Binary::Or, detail, trap as i64);
    let [x, y, z] = [0, 1, 2].map(|dim| {
        let dim = b.i32(dim);
        query(b, job, Query::GlobalId, dim)
    });
    b.emit(Helper::Trap.op(), Type::VOID, &[reason, x, y, z])
}

pub fn query(b: &mut Builder, job: &Compilation, query: Query, dim: Value) -> Value {
    let beyond = matches!(query, Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::NumGroups);
    let mut answer = b.int(word(job), beyond.into());
    if matches!(query, Query::WorkDim | Query::SubGroupSize) {
        answer = along(b, job, query, 0);
    } else {
        for candidate in 0..job.variant.dims.into() {
            let is_it = b.cmp_with(Cond::Eq, dim, candidate as i64);
            answer = match b.f.bits(is_it) {
                Some(0) => continue,
                Some(_) => along(b, job, query, candidate),
                None => {
                    let value = along(b, job, query, candidate);
                    b.select(is_it, value, answer)
                }
            };
        }
    }
    b.unsigned(answer, Scalar::I64)
}

/// The type that ids and sizes are computed in.
fn word(job: &Compilation) -> Type {
    if job.variant.small { Type::I32 } else { Type::I64 }
}

fn size_word(b: &mut Builder, job: &Compilation, array: i32, index: usize) -> Value {
    b.emit(Op::Field(array + 8 * index as i32), word(job), &[])
}

fn fixed_local_size(job: &Compilation, dim: usize) -> Option<i64> {
    match job.variant.schedule {
        Schedule::Flat { local: Some(local), .. } | Schedule::Groups(local) => Some(local[dim].into()),
        _ => None,
    }
}

fn along(b: &mut Builder, job: &Compilation, query: Query, dim: usize) -> Value {
    let is_flat = matches!(job.variant.schedule, Schedule::Flat { .. });
    let narrow = match (query, fixed_local_size(job, dim)) {
        (Query::LocalSize | Query::EnqueuedLocalSize, Some(size)) => b.i32(size),
        (Query::LocalId | Query::GroupId, Some(size)) if is_flat => {
            let (id, offset) = (along(b, job, Query::GlobalId, dim), along(b, job, Query::GlobalOffset, dim));
            let index = b.sub(id, offset);
            b.with(if query == Query::LocalId { Binary::RemU } else { Binary::DivU }, index, size)
        }
        (Query::LocalSize, None) => work_item::stated_extent(b, dim),
        (Query::LocalId, _) => coordinate(b, job, dim),
        (Query::GlobalId, _) => {
            let (origin, coordinate) = (size_word(b, job, field!(origin), dim), coordinate(b, job, dim));
            let coordinate = b.unsigned(coordinate, word(job).elem);
            b.add(origin, coordinate)
        }
        (Query::GlobalSize, _) => size_word(b, job, field!(global_size), dim),
        (Query::GlobalOffset, _) => size_word(b, job, field!(global_offset), dim),
        (Query::EnqueuedLocalSize, None) => size_word(b, job, field!(enqueued_local_size), dim),
        (Query::NumGroups, _) => size_word(b, job, field!(num_groups), dim),
        (Query::GroupId, _) => size_word(b, job, field!(group_id), dim),
        (Query::SubGroupSize, _) => b.i32(job.summary.sub_group_size.into()),
        (Query::WorkDim, _) => size_word(b, job, field!(work_dim), 0),
    };
    b.unsigned(narrow, word(job).elem)
}

/// The work-item's place in its box, in a dimension.
fn coordinate(b: &mut Builder, job: &Compilation, dim: usize) -> Value {
    let nest = &job.nest;
    if !nest.linear {
        return work_item::coordinate(b, nest, nest.dims.iter().position(|&walked| walked == dim).unwrap_or(0));
    }
    let extent = |b: &mut Builder, dim| {
        fixed_local_size(job, dim).map(|size| b.i32(size)).unwrap_or_else(|| work_item::stated_extent(b, dim))
    };
    let rest = (0..dim).fold(work_item::coordinate(b, nest, 0), |rest, inner| {
        let size = extent(b, inner);
        b.binary(Binary::DivU, rest, size)
    });
    let is_last = (dim + 1..job.variant.dims.into()).all(|outer| fixed_local_size(job, outer) == Some(1));
    let size = extent(b, dim);
    if is_last { rest } else { b.binary(Binary::RemU, rest, size) }
}
