//! Uses ranges: marks the accesses that are always in bounds, settles comparisons, and makes arithmetic cheaper.
//!
//! ```text
//! i = and x, 15                            i = and x, 15
//! c = lt_u i, 16                      =>   c = 1
//! v = guarded.load table, 4 * i, 64        v = guarded.load.proven table, 4 * i, 64
//! ```
//!
//! `Ranges` allows for overflow and assumes nothing of the kernel, so each change keeps the bits in buggy kernels too.

use cranelift_entity::SecondaryMap;
use davit_abi::WorkItemLoops;
use davit_ir::*;

use super::simplify::rewrite_all;
use crate::analysis::flow::Flow;
use crate::analysis::ranges::{Range, Ranges};
use crate::builder::fold;
use crate::pattern::{number, with_number};

#[derive(Clone, Copy)]
enum Change {
    Become(Op),
    Known(bool),
    /// The instruction gives just this operand.
    Operand(usize),
    /// It extends a sum with a constant that cannot wrap, so the constant can be added afterwards.
    Distribute(Cast),
    /// It can be done in 32 bits, as this operation.
    Narrow(Op),
}

/// What becomes of the guards that can never fail. They must stay until regions are final: a fact about a value does
/// not survive its trip through memory in a kernel whose barriers diverge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    Keep,
    Drop,
}

pub fn run(f: &mut Function, nest: &WorkItemLoops, guards: Guards) {
    let flow = Flow::new(f);
    let ranges = Ranges::new(f, &flow, nest);
    let mut changes = SecondaryMap::<Value, Option<Change>>::new();
    for &block in &flow.cfg.order {
        for &value in &f[block].insts {
            changes[value] = match f[value].op {
                Op::Guarded(access) if guards == Guards::Drop => {
                    let proven = access.proven || is_in_bounds(f, &f.access(value), &ranges, block);
                    Some(Change::Become(Op::Guarded(Access { proven, ..access })))
                }
                // The result must be right wherever it is used, and it may move, so no branch is relied on.
                _ => arithmetic(f, value, &ranges),
            };
        }
    }
    settle_equalities(f, &flow);
    rewrite_all(f, true, |b, value, args| match changes[value] {
        None => b.re_emit(value, args),
        Some(Change::Become(op)) => b.emit(op, b.ty(value), args),
        Some(Change::Known(truth)) => b.bool(truth),
        Some(Change::Operand(index)) => args[index],
        Some(Change::Distribute(cast)) => match with_number(b.f, args[0], Binary::Add) {
            Some((inner, addend)) if b.f[value].args[0] == args[0] => {
                let wide = b.resize(cast, inner, Scalar::I64);
                b.with(Binary::Add, wide, addend)
            }
            _ => b.re_emit(value, args),
        },
        Some(Change::Narrow(op)) => {
            let (args, ty): (Args, _) = (args.iter().map(|&arg| b.unsigned(arg, Scalar::I32)).collect(), b.ty(value));
            let narrow = b.emit(op, if ty == Type::I64 { Type::I32 } else { ty }, &args);
            if ty == Type::I64 { b.unsigned(narrow, Scalar::I64) } else { narrow }
        }
    });
}

/// Under `if (id == 0)`, puts the constant for the id, so that all lanes agree on what is computed from it.
fn settle_equalities(f: &mut Function, flow: &Flow) {
    let mut known = SecondaryMap::<Block, Option<(Value, Value)>>::new();
    for &block in &flow.cfg.order[1..] {
        known[block] = equality(f, flow, block).or(known[flow.dominators.parent(block)]);
        let Some((variable, constant)) = known[block] else { continue };
        for &value in &f.blocks[block].insts {
            f.values[value].args.iter_mut().filter(|arg| **arg == variable).for_each(|arg| *arg = constant);
        }
    }
}

/// The value that equals a constant on the only way into a block, and that constant.
fn equality(f: &Function, flow: &Flow, block: Block) -> Option<(Value, Value)> {
    let [pred] = flow.cfg.preds[block][..] else { return None };
    let Terminator::Branch(test, [yes, no]) = &f[pred].term else { return None };
    let wanted = if yes.block == block { Cond::Eq } else { Cond::Ne };
    let &[x, y] = &f[*test].args[..] else { return None };
    (yes.block != no.block && f[*test].op == Op::Cmp(wanted) && f.bits(y).is_some()).then_some((x, y))
}

fn is_in_bounds(f: &Function, access: &GuardedAccess, ranges: &Ranges, block: Block) -> bool {
    let last = number(f, access.limit).map(|limit| limit - i64::from(access.ty.bytes()));
    let offset = ranges.at(access.offset, block);
    offset.is_natural() && last.is_some_and(|last| offset.high <= last)
}

fn arithmetic(f: &Function, value: Value, ranges: &Ranges) -> Option<Change> {
    use Binary::*;
    let Inst { op, ref args, .. } = f[value];
    let operand = args.first().map(|&arg| f.ty(arg)).filter(|ty| ty.elem.is_int() && !ty.is_vector())?;
    let (x, y) = (ranges.of(args[0]), ranges.of(args[args.len() - 1]));
    let natural = x.is_natural() && y.is_natural();
    let fits = |range: Range| range.low >= i32::MIN.into() && range.high <= i32::MAX.into();
    let narrows = operand == Type::I64 && fits(x) && fits(y);
    Some(match op {
        Op::Cmp(cond) => {
            let strict = i64::from(matches!(cond, Cond::LtS | Cond::LtU));
            // Truncating a vector costs more than comparing it whole.
            let narrows = narrows && args.iter().all(|&arg| f.bits(arg).is_some() || fold::narrows(f, arg));
            let is_ordered = matches!(cond, Cond::LtS | Cond::LeS) || natural;
            match cond {
                Cond::Eq | Cond::Ne if x.high < y.low || y.high < x.low => Change::Known(cond == Cond::Ne),
                Cond::Eq | Cond::Ne => narrows.then_some(Change::Narrow(op))?,
                _ if is_ordered && i128::from(x.high) + i128::from(strict) <= y.low.into() => Change::Known(true),
                _ if is_ordered && i128::from(x.low) + i128::from(strict) > y.high.into() => Change::Known(false),
                _ => narrows.then_some(Change::Narrow(op))?,
            }
        }
        Op::Binary(DivS | DivU) if natural && narrows => Change::Narrow(Op::Binary(DivU)),
        Op::Binary(RemS | RemU) if natural && x.high < y.low => Change::Operand(0),
        Op::Binary(RemS | RemU) if natural && narrows => Change::Narrow(Op::Binary(RemU)),
        Op::Binary(And | ShrU | ShrS) if natural && narrows && (op == Op::Binary(And) || y.high < 32) => {
            Change::Narrow(op)
        }
        Op::Binary(DivS) if natural => Change::Become(Op::Binary(DivU)),
        Op::Binary(RemS) if natural => Change::Become(Op::Binary(RemU)),
        Op::Binary(And) if natural && y.low == y.high && x.high <= y.low && (y.low as u64 + 1).is_power_of_two() => {
            Change::Operand(0)
        }
        Op::Binary(MinS) if x.high <= y.low => Change::Operand(0),
        Op::Binary(MaxS) if x.low >= y.high => Change::Operand(0),
        Op::Cast(cast @ (Cast::Sext | Cast::Zext)) if f.ty(value) == Type::I64 && operand == Type::I32 => {
            let (inner, addend) = with_number(f, args[0], Add)?;
            let (Range { low, high }, least) = (ranges.of(inner), if cast == Cast::Sext { i32::MIN } else { 0 });
            let stays = low + addend.min(0) >= least.into() && high + addend.max(0) <= i32::MAX.into();
            stays.then_some(Change::Distribute(cast))?
        }
        Op::Cast(Cast::SToF) if narrows => Change::Narrow(op),
        Op::Cast(Cast::UToF) if natural && narrows => Change::Narrow(Op::Cast(Cast::SToF)),
        Op::Cast(Cast::UToF) if natural => Change::Become(Op::Cast(Cast::SToF)),
        _ => return None,
    })
}
