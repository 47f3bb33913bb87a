//! Gives the work-items of a group independent progress. A step that has gone round its waiting loops for long *pauses*:
//! the executor keeps its stack and its private memory, and runs the region's other steps meanwhile.
//!
//! ```text
//! loop {                     loop {
//!   a = atomic.load p   =>     a = atomic.load p
//!   break if a                 break if a
//! }                            if --patience == 0 { pause }
//!                            }
//! ```
//!
//! Steps of a region may run in any order, or together. Such a loop already has an atomic, a volatile read or a fence,
//! which no access passes, so a pause there breaks no assumption. The executor starts further steps by calling the code
//! again, so they are taken from a counter in the context.

use std::mem::offset_of;

use davit_abi::{Helper, Turns, field};
use davit_ir::*;

use crate::analysis::effects::FunctionEffects;
use crate::analysis::spin_loops::{self, Blocking};
use crate::analysis::uniformity::VectorShape;
use crate::builder::Builder;
use crate::scalar::simplify::expand_all;

/// The polls before a step's first pause. They take about as long as making a stack for the next step, and outlast most
/// waits for another thread.
const PATIENCE: i64 = 1 << 14;

/// Marks the ways round each loop that may wait with a call, which [`spell_out`] makes rare. It names its counter.
pub fn run(f: &mut Function, effects: &FunctionEffects) {
    for Blocking { header, latches, only_polls } in spin_loops::blocking(f, effects) {
        let counter = if only_polls { offset_of!(Turns, patience) } else { offset_of!(Turns, stamina) };
        let args = [f.constant(Type::I32, counter as u64), f.constant(Type::BOOL, 1)];
        for latch in latches {
            let (span, mut term) = (f[latch].insts.last().map_or(Span::NONE, |&it| f[it].span), f[latch].term.clone());
            for back in term.edges_mut().iter_mut().filter(|edge| edge.block == header) {
                let way = f.add_block();
                f.push(way, Helper::Pause.op(), Type::VOID, &args, span);
                f[way].term = Terminator::Jump(std::mem::replace(back, way.into()));
            }
            f[latch].term = term;
        }
    }
}

pub fn has_any(f: &Function) -> bool {
    f.values.values().any(|inst| inst.op == Helper::Pause.op())
}

/// The address of a word of [`Turns`].
fn place(b: &mut Builder, offset: usize) -> Value {
    b.with(Binary::Add, b.f.params()[0], i64::from(field!(turns)) + offset as i64)
}

fn get(b: &mut Builder, offset: usize) -> Value {
    let place = place(b, offset);
    b.emit(Op::Load(Mem { volatile: true, invariant: false }), Type::I32, &[place])
}

fn set(b: &mut Builder, offset: usize, value: Value) {
    let place = place(b, offset);
    b.emit(Op::Store(Mem { volatile: true, invariant: false }), Type::VOID, &[place, value]);
}

fn next(axis: usize) -> usize {
    offset_of!(Turns, next) + 4 * axis
}

/// Makes a call, out of line, if `is_needed`.
fn call_if(b: &mut Builder, is_needed: Value, helper: Helper) {
    let detour = b.detour_if(is_needed);
    b.emit(helper.op(), Type::VOID, &[]);
    b.rejoin(detour);
}

/// Has each mark count its trips.
pub fn spell_out(f: &mut Function) {
    let count = |b: &mut Builder, mark: Value, args: &[Value]| {
        let counter = b.f.bits(args[0]).expect("a mark names its counter") as usize;
        let before = get(b, counter);
        let left = b.with(Binary::Sub, before, 1);
        set(b, counter, left);
        let has_none = b.cmp_with(Cond::Eq, left, 0);
        call_if(b, has_none, Helper::Pause);
        mark
    };
    expand_all(f, false, |op| op == Helper::Pause.op(), count);
}

/// Adds a loop over those steps of a box that have not begun.
pub fn walk(b: &mut Builder, extents: [Value; 3], shape: VectorShape, body: impl FnOnce(&mut Builder, [Value; 3])) {
    let (header, exit) = (b.new_block(), b.new_block());
    b.jump(header, &[]);
    b.enter(header, b.block);
    let at = [0, 1, 2].map(|axis| get(b, next(axis)));
    let is_left = b.cmp(Cond::LtU, at[2], extents[2]);
    b.continue_if(is_left, exit);
    let (zero, mut carries) = (b.i32(0), b.bool(true));
    for axis in 0..3 {
        let further = b.with(Binary::Add, at[axis], shape.along(axis).into());
        let mut following = b.select(carries, further, at[axis]);
        if axis < 2 {
            carries = b.cmp(Cond::LeU, extents[axis], following);
            following = b.select(carries, zero, following);
        }
        set(b, next(axis), following);
    }
    let (patience, stamina) = (b.i32(PATIENCE), b.i32(Turns::STAMINA.into()));
    set(b, offset_of!(Turns, stamina), stamina);
    set(b, offset_of!(Turns, patience), patience);
    body(b, at);
    b.jump(header, &[]);
    b.enter(exit, header);
}

/// At the top of a driver: if a step has paused, runs further steps of its region, and returns. `regions` has the
/// number and the function of each that may pause.
pub fn help_out(b: &mut Builder, regions: &[(usize, FuncId)]) {
    let (top, mut rare) = (b.block, b.f.add_block());
    b.f[rare].cold = true;
    let has_paused = get(b, offset_of!(Turns, has_paused));
    let is_first = b.cmp_with(Cond::Eq, has_paused, 0);
    b.continue_if(is_first, rare);
    let usual = b.block;
    b.enter(rare, top);
    let current = get(b, offset_of!(Turns, region));
    for &(number, function) in regions {
        let (before, other) = (rare, b.new_block());
        let is_this = b.cmp_with(Cond::Eq, current, number as i64);
        b.continue_if(is_this, other);
        b.emit(Op::Call(function), Type::VOID, &[b.f.params()[0]]);
        b.enter(other, before);
        rare = other;
    }
    b.enter(usual, top);
}

/// Calls the function of a region that may pause, and sees all its steps to their ends.
pub fn call_region(b: &mut Builder, number: usize, function: FuncId) {
    let (zero, number) = (b.i32(0), b.i32(number as i64));
    (0..3).for_each(|axis| set(b, next(axis), zero));
    set(b, offset_of!(Turns, region), number);
    b.emit(Op::Call(function), Type::VOID, &[b.f.params()[0]]);
    let has_paused = get(b, offset_of!(Turns, has_paused));
    let is_unfinished = b.cmp_with(Cond::Ne, has_paused, 0);
    call_if(b, is_unfinished, Helper::Join);
}
