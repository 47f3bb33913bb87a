//! Every operation, on every type and number of lanes.

use davit_backend::Backend;
use davit_ir::eval::float_bits;
use davit_ir::{Binary, Cond, Module, Op, Scalar, Type, Unary};
use fastrand::Rng;

use crate::build::{Builder, cases};
use crate::machine::{check, targets};

fn check_function(mut builder: Builder, wide_only: bool) {
    builder.finish();
    let mut module = Module::default();
    let entry = module.functions.push(builder.f);
    let mut targets = targets();
    targets.retain(|target| !wide_only || target.backend == Backend::Wide);
    check(&module, entry, &targets, builder.rng, 3);
}

fn check_operations(lane_counts: &[u8]) {
    let mut rng = Rng::with_seed(lane_counts[0].into());
    for (&lanes, case) in lane_counts.iter().flat_map(|lanes| cases().into_iter().map(move |case| (lanes, case))) {
        // The wide emitter has many more forms of each operation than Cranelift's path, and compiles faster.
        for (copies, wide_only) in [(16usize.div_ceil(lanes.into()), false), (12, true)] {
            let mut builder = Builder::new(&mut rng, &[]);
            for _ in 0..copies * if case.0 == Op::Shuffle { 8 } else { 1 } {
                let value = builder.operation(case, lanes);
                builder.observe(value);
            }
            check_function(builder, wide_only);
        }
    }
}

#[test]
fn scalars_and_short_vectors() {
    check_operations(&[1, 2, 3, 4]);
}

#[test]
fn vectors() {
    check_operations(&[8, 16]);
}

#[test]
fn long_and_odd_vectors() {
    check_operations(&[7, 32, 64]);
}

#[test]
fn estimates_have_eleven_bits() {
    let mut rng = Rng::with_seed(0);
    for (op, lanes) in [1, 3, 8, 16].into_iter().flat_map(|n| [(Unary::RsqrtEstimate, n), (Unary::RecipEstimate, n)]) {
        let (mut builder, ty) = (Builder::new(&mut rng, &[]), Type::new(Scalar::F32, lanes));
        let x = builder.operand(ty);
        let x = builder.with(Binary::FMax, x, float_bits(ty.elem, 1e-9));
        let x = builder.with(Binary::FMin, x, float_bits(ty.elem, 1e9));
        let estimate = builder.push(Op::Unary(op), ty, &[x]);
        let inverse = if op == Unary::RecipEstimate { x } else { builder.push(Op::Unary(Unary::Sqrt), ty, &[x]) };
        let one = builder.push(Op::Binary(Binary::FMul), ty, &[estimate, inverse]);
        let error = builder.with(Binary::FSub, one, float_bits(ty.elem, 1.0));
        let error = builder.push(Op::Unary(Unary::FAbs), ty, &[error]);
        let bound = builder.f.constant(ty, float_bits(ty.elem, 1.0 / 2048.0));
        let close = builder.push(Op::Cmp(Cond::FLt), ty.with_elem(Scalar::Bool), &[error, bound]);
        builder.observe(close);
        check_function(builder, false);
    }
}
