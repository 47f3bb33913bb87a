//! The code between the C calling convention, System V's or Windows's, and the emitter's own.

use davit_abi::debug::Unwinding;
use davit_system::code::{CONVENTION, Convention};

use super::encode::Assembler;
use super::inst::*;
use super::opcode::*;
use crate::dwarf::frames::register_number;
use crate::unwind::{RBP, Step};

const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
pub const RET: u8 = 0xc3;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const RCX: Reg = 1;
const RDI: Reg = 7;
/// Those after the context: `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const ARGUMENTS: [Reg; 5] = [6, 2, 1, 8, 9];
const CALLEE_SAVED: [Reg; 6] = [3, 5, 12, 13, 14, 15];
/// Windows's are among these.
const CALLER_SAVED: [Reg; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];

/// Those after the context: `rdx`, `r8` and `r9`. Every argument has a slot on the stack too, where the rest come.
const WINDOWS_ARGUMENTS: [Reg; 3] = [2, 8, 9];
const WINDOWS_CALLEE_SAVED: [Reg; 8] = [3, 5, 6, 7, 12, 13, 14, 15];
/// The vector registers whose low 16 bytes a function must preserve.
const WINDOWS_SAVED_VECTORS: std::ops::Range<u8> = 6..16;

// Where a call of a helper has its operands in the outgoing area. The result replaces the first of its kind.
pub const HELPER_INTEGERS: i32 = 0;
pub const HELPER_FLOATS: i32 = 40;
pub const HELPER_INDEX: i32 = 80;
pub const HELPER_BYTES: u32 = 88;

fn on_stack(op: Opcode, len: u8, reg: Reg, offset: i32) -> Inst {
    Inst::new(op, len).reg(SRC, reg).at(Area::Outgoing, offset)
}

pub fn with_stack_pointer(alu: Alu, imm: i32) -> Inst {
    Inst::new(alu.immediate(imm), 8).reg(DST, RSP).imm(imm)
}

pub fn copy(to: Reg, from: Reg) -> Inst {
    Inst::new(LOAD, 8).reg(DST, to).reg(RM, from)
}

/// Says that this many bytes now lie between the stack pointer and the return address.
pub fn frame_is(asm: &mut Assembler, bytes: u32) {
    asm.unwind(Unwinding::Frame(register_number(RSP), bytes + 8));
}

/// Opens a frame in one step.
pub fn allocate(asm: &mut Assembler, bytes: u32) {
    asm.encode(&with_stack_pointer(Alu::Sub, bytes as i32));
    asm.note(Step::Allocate(bytes));
}

/// A C function that calls `label`. Gives the stack that it takes itself.
pub fn enter(asm: &mut Assembler, label: usize, params: usize) -> u32 {
    let saved_at = 8 * params as i32;
    let pushed = 8 * CALLEE_SAVED.len() as u32;
    for (reg, bytes) in CALLEE_SAVED.into_iter().zip((8..).step_by(8)) {
        asm.short(PUSH, reg, false);
        frame_is(asm, bytes);
        asm.unwind(Unwinding::Saved(register_number(reg), bytes + 8));
    }
    asm.encode(&copy(RBX, RDI));
    asm.encode(&copy(RAX, RSP));
    asm.unwind(Unwinding::Frame(register_number(RAX), pushed + 8));
    asm.encode(&with_stack_pointer(Alu::Sub, saved_at + 8));
    asm.encode(&with_stack_pointer(Alu::And, -64));
    asm.encode(&on_stack(STORE, 8, RAX, saved_at));
    asm.unwind(Unwinding::FrameInMemory { at: saved_at as u32, plus: pushed + 8 });
    for index in 0..params.saturating_sub(1) {
        let reg = ARGUMENTS.get(index).copied().unwrap_or_else(|| {
            let offset = 8 * (CALLEE_SAVED.len() + 1 + index - ARGUMENTS.len());
            asm.encode(&Inst::new(LOAD, 8).reg(DST, RDI).at(Area::Base, offset as i32).reg(BASE, RAX));
            RDI
        });
        asm.encode(&on_stack(STORE, 8, reg, 8 * index as i32));
    }
    asm.call(label);
    asm.encode(&on_stack(LOAD, 8, RSP, saved_at));
    for (index, &reg) in CALLEE_SAVED.iter().enumerate().rev() {
        frame_is(asm, 8 * index as u32 + 8);
        asm.short(POP, reg, false);
    }
    frame_is(asm, 0);
    asm.raw(&VZEROUPPER);
    asm.raw(&[RET]);
    saved_at as u32 + 128
}

/// The same for Windows. To unwind through a frame that aligns the stack, the system needs a frame register, and our
/// functions preserve none. So a second function lies between, whose table says where `rbp` is kept.
pub fn enter_from_windows(asm: &mut Assembler, label: usize, params: usize) -> u32 {
    // With the pushes and the return address, it leaves `rsp` a multiple of 16.
    let vector_bytes = 16 * WINDOWS_SAVED_VECTORS.len() as u32 + 8;
    let outer_bytes = vector_bytes + 8 * WINDOWS_CALLEE_SAVED.len() as u32 + 8;
    let in_frame =
        |op, len, reg, offset: u32| Inst::new(op, len).reg(SRC, reg).at(Area::Base, offset as i32).reg(BASE, RBP);
    let vectors = || WINDOWS_SAVED_VECTORS.zip((0..).step_by(16));
    let (start, inner) = (asm.here(), asm.new_labels(1));

    for (slot, reg) in (2..).zip(WINDOWS_ARGUMENTS).take(params.saturating_sub(1)) {
        asm.encode(&on_stack(STORE, 8, reg, 8 * slot));
    }
    for reg in WINDOWS_CALLEE_SAVED {
        asm.short(PUSH, reg, false);
        asm.note(Step::Push(reg));
    }
    allocate(asm, vector_bytes);
    asm.encode(&copy(RBP, RSP));
    asm.note(Step::SetFrame(0));
    for (reg, offset) in vectors() {
        asm.encode(&in_frame(store_vector(16), 16, XMM0 + reg, offset));
        asm.note(Step::SaveVector { reg, offset });
    }
    asm.encode(&copy(RBX, RCX));
    asm.encode(&with_stack_pointer(Alu::And, -64));
    asm.call(inner);
    asm.raw(&VZEROUPPER);
    vectors().for_each(|(reg, offset)| asm.encode(&in_frame(load_vector(16), 16, XMM0 + reg, offset)));
    asm.encode(&in_frame(LEA, 8, RSP, vector_bytes));
    WINDOWS_CALLEE_SAVED.iter().rev().for_each(|&reg| asm.short(POP, reg, false));
    asm.raw(&[RET]);
    asm.end_function(start);

    let (start, inner_bytes) = (asm.bind(inner), (8 * params as u32 + 16).next_multiple_of(64));
    asm.short(PUSH, RBP, false);
    asm.note(Step::Push(RBP));
    allocate(asm, inner_bytes - 16);
    for index in 1..params as u32 {
        asm.encode(&in_frame(LOAD, 8, RAX, outer_bytes + 8 * index));
        asm.encode(&on_stack(STORE, 8, RAX, 8 * (index as i32 - 1)));
    }
    asm.call(label);
    asm.encode(&with_stack_pointer(Alu::Add, inner_bytes as i32 - 16));
    asm.short(POP, RBP, false);
    asm.raw(&[RET]);
    asm.end_function(start);
    outer_bytes + 64 + inner_bytes
}

/// Puts the context and a helper's operands, which start at `operands`, where the convention has them.
fn pass_arguments(asm: &mut Assembler, operands: i32) {
    let (integers, floats) = (operands + HELPER_INTEGERS, operands + HELPER_FLOATS);
    if CONVENTION == Convention::SystemV {
        for (index, reg) in (0..).zip(ARGUMENTS) {
            asm.encode(&on_stack(LOAD, 8, reg, integers + 8 * index));
            asm.encode(&on_stack(load_vector(8), 16, XMM0 + index as u8, floats + 8 * index));
        }
        return asm.encode(&copy(RDI, RBX));
    }
    // An operand goes to both kinds of register, since the helper reads just the one that suits it.
    for index in 0..ARGUMENTS.len() as i32 {
        if let Some(&reg) = WINDOWS_ARGUMENTS.get(index as usize) {
            asm.encode(&on_stack(LOAD, 8, reg, integers + 8 * index));
            asm.encode(&on_stack(load_vector(8), 16, XMM0 + 1 + index as u8, integers + 8 * index));
        } else {
            asm.encode(&on_stack(LOAD, 8, RAX, integers + 8 * index));
            asm.encode(&on_stack(STORE, 8, RAX, 8 * (index + 1)));
        }
    }
    asm.encode(&copy(RCX, RBX));
}

/// Calls a helper and preserves every register, so that the code around the call need not allow for it. Gives the
/// stack that it takes itself.
pub fn call_helper(asm: &mut Assembler, avx512: bool) -> u32 {
    let (vectors, bytes, masks) = if avx512 { (32, 64, 8) } else { (16, 32, 0) };
    let mut saved: Vec<_> = (0..vectors).map(|n| (XMM0 + n, bytes, store_vector(bytes), load_vector(bytes))).collect();
    saved.extend((1..masks).map(|n| (K0 + n, 16, mask(KMOV_STORE, 64), mask(KMOV, 64))));
    saved.extend(CALLER_SAVED.map(|reg| (reg, 8, STORE, LOAD)));
    // Below the saved registers, Windows has the slots of the helper's arguments.
    let saved_at = if CONVENTION == Convention::Windows { 64 } else { 0 };
    let total = saved_at as u32 + saved.iter().map(|&(_, len, ..)| u32::from(len)).sum::<u32>();
    let operands = (total + 8).next_multiple_of(64) as i32;
    let transfer = |asm: &mut Assembler, restore: bool| {
        let mut offset = saved_at;
        for &(reg, len, store, load) in &saved {
            asm.encode(&on_stack(if restore { load } else { store }, len, reg, offset));
            offset += i32::from(len);
        }
    };

    allocate(asm, operands as u32 - 8);
    frame_is(asm, operands as u32 - 8);
    transfer(asm, false);
    asm.raw(&VZEROUPPER);
    pass_arguments(asm, operands);
    asm.encode(&on_stack(LOAD, 4, RAX, operands + HELPER_INDEX));
    asm.encode(&Inst::new(Alu::Add.to_register(), 8).reg(DST, RAX).at(Area::Context, 0));
    asm.encode(&Inst::new(Opcode(0xff).digit(2), 4).at(Area::Base, 0).reg(BASE, RAX));
    asm.encode(&on_stack(STORE, 8, RAX, operands + HELPER_INTEGERS));
    asm.encode(&on_stack(store_vector(8), 16, XMM0, operands + HELPER_FLOATS));
    transfer(asm, true);
    asm.encode(&with_stack_pointer(Alu::Add, operands - 8));
    frame_is(asm, 0);
    asm.raw(&[RET]);
    operands as u32
}
