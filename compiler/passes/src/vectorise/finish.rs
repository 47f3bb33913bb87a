//! Takes widened code to the level that back ends read, by spelling out what is left of the guarded level.
//!
//! ```text
//! n = field.N               =>   n = load.invariant context + N
//! require fits.4 i, limit        branch lt_u i, max(limit - 3, 0), on, general body
//! ```
//!
//! The context does not change while a box runs. A test may be stricter than `fits`, since the slow path is right for
//! any access.

use davit_abi::field;
use davit_ir::*;

use super::pauses;
use crate::analysis::flow::Flow;
use crate::builder::Builder;
use crate::compilation::Compilation;
use crate::pattern::with_number;
use crate::scalar::simplify::{expand_all, rewrite_all};
use crate::scalar::{dead_code, simplify_cfg};

/// The blocks of a fast body's loop at which a step begins, and at which it is handed to the general body. Until
/// requirements become branches, an idle branch from the one to the other stands for them all, so that no value of the
/// body is reused after it.
#[derive(Clone, Copy)]
pub struct Deopt {
    pub top: Block,
    pub otherwise: Block,
}

/// Turns requirements into branches, and has loops poll for a stop and count up to a pause.
pub fn run(f: &mut Function, job: &Compilation, deopt: Option<Deopt>) {
    if let Some(Deopt { top, otherwise }) = deopt {
        f[top].term = Terminator::Jump(f[top].term.edges()[0].clone());
        expand_all(
            f,
            false,
            |op| op == Op::Require,
            |b, value, args| {
                b.continue_if(args[0], otherwise);
                value
            },
        );
    }
    dead_code::run(f);
    pauses::spell_out(f);
    if job.polls_for_stop {
        poll_in_loops(f);
    }
    simplify_cfg::join_blocks(f);
}

/// Turns fields of the context, and tests of ranges, into plain instructions.
pub fn spell_out(f: &mut Function, optimise: bool) {
    let context = f.params()[0];
    rewrite_all(f, optimise, |b, value, args| match (b.f[value].op, args) {
        (Op::Context, _) => context,
        (Op::Field(at), _) => {
            let place = b.with(Binary::Add, context, at.into());
            b.emit(Op::Load(Mem { volatile: false, invariant: true }), b.ty(value), &[place])
        }
        (Op::Fits(bytes), &[offset, limit]) => {
            let room = b.with(Binary::Sub, limit, i64::from(bytes) - 1);
            let room = if bytes > 1 { b.with(Binary::MaxS, room, 0) } else { room };
            // An index is compared as it is. If scaling it wraps into range, the slow path finds that out.
            let (product, bytes) = with_number(b.f, offset, Binary::Add).unwrap_or((offset, 0));
            let scaled =
                with_number(b.f, product, Binary::Shl).filter(|&(_, shift)| shift < 8 && bytes % (1 << shift) == 0);
            let Some((index, shift)) = scaled else { return b.cmp(Cond::LtU, offset, room) };
            let index = b.with(Binary::Add, index, bytes >> shift);
            let padded = b.with(Binary::Add, room, (1 << shift) - 1);
            let count = b.with(Binary::ShrU, padded, shift);
            b.cmp(Cond::LtU, index, count)
        }
        _ => b.re_emit(value, args),
    });
}

/// Returns from the function if the launch has been stopped.
pub fn poll(b: &mut Builder) {
    let place = b.with(Binary::Add, b.f.params()[0], field!(stop).into());
    let flag = b.emit(Op::Load(Mem { volatile: false, invariant: true }), Type::I64, &[place]);
    let flag = b.emit(Op::Load(Mem { volatile: true, invariant: false }), Type::I8, &[flag]);
    let (goes_on, stop) = (b.cmp_with(Cond::Eq, flag, 0), b.f.add_block());
    b.f[stop].cold = true;
    b.continue_if(goes_on, stop);
}

fn poll_in_loops(f: &mut Function) {
    let flow = Flow::new(f);
    let mut b = Builder::new(f, false);
    for header in flow.loops.all.values().map(|data| data.header) {
        let (insts, term) = (std::mem::take(&mut b.f[header].insts), b.f[header].term.clone());
        b.switch_to(header);
        poll(&mut b);
        b.f[b.block].insts.extend(insts);
        b.f[b.block].term = term;
    }
}
