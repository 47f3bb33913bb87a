//! The code between the System V calling convention and the emitter's own.

use super::encode::Assembler;
use super::inst::*;
use super::opcode::*;

const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
pub const RET: u8 = 0xc3;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const RDI: Reg = 7;
/// Those after the context: `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const ARGUMENTS: [Reg; 5] = [6, 2, 1, 8, 9];
const CALLEE_SAVED: [Reg; 6] = [3, 5, 12, 13, 14, 15];
const CALLER_SAVED: [Reg; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];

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

/// A C function that calls `label`. Gives the stack that it takes itself.
pub fn enter(asm: &mut Assembler, label: usize, params: usize) -> u32 {
    let saved_at = 8 * params as i32;
    CALLEE_SAVED.iter().for_each(|&reg| asm.short(PUSH, reg, false));
    asm.encode(&copy(RBX, RDI));
    asm.encode(&copy(RAX, RSP));
    asm.encode(&with_stack_pointer(Alu::Sub, saved_at + 8));
    asm.encode(&with_stack_pointer(Alu::And, -64));
    asm.encode(&on_stack(STORE, 8, RAX, saved_at));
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
    CALLEE_SAVED.iter().rev().for_each(|&reg| asm.short(POP, reg, false));
    asm.raw(&VZEROUPPER);
    asm.raw(&[RET]);
    saved_at as u32 + 128
}

/// Calls a helper and preserves every register, so that the code around the call need not allow for it. Gives the
/// stack that it takes itself.
pub fn call_helper(asm: &mut Assembler, avx512: bool) -> u32 {
    let (vectors, bytes, masks) = if avx512 { (32, 64, 8) } else { (16, 32, 0) };
    let mut saved: Vec<_> = (0..vectors).map(|n| (XMM0 + n, bytes, store_vector(bytes), load_vector(bytes))).collect();
    saved.extend((1..masks).map(|n| (K0 + n, 16, mask(KMOV_STORE, 64), mask(KMOV, 64))));
    saved.extend(CALLER_SAVED.map(|reg| (reg, 8, STORE, LOAD)));
    let total: u32 = saved.iter().map(|&(_, len, ..)| u32::from(len)).sum();
    let operands = (total + 8).next_multiple_of(64) as i32;
    let transfer = |asm: &mut Assembler, restore: bool| {
        let mut offset = 0;
        for &(reg, len, store, load) in &saved {
            asm.encode(&on_stack(if restore { load } else { store }, len, reg, offset));
            offset += i32::from(len);
        }
    };

    asm.encode(&with_stack_pointer(Alu::Sub, operands - 8));
    transfer(asm, false);
    asm.raw(&VZEROUPPER);
    for (index, reg) in (0..).zip(ARGUMENTS) {
        asm.encode(&on_stack(LOAD, 8, reg, operands + HELPER_INTEGERS + 8 * index));
        asm.encode(&on_stack(load_vector(8), 16, XMM0 + index as u8, operands + HELPER_FLOATS + 8 * index));
    }
    asm.encode(&on_stack(LOAD, 4, RAX, operands + HELPER_INDEX));
    asm.encode(&Inst::new(Alu::Add.to_register(), 8).reg(DST, RAX).at(Area::Context, 0));
    asm.encode(&copy(RDI, RBX));
    asm.encode(&Inst::new(Opcode(0xff).digit(2), 4).at(Area::Base, 0).reg(BASE, RAX));
    asm.encode(&on_stack(STORE, 8, RAX, operands + HELPER_INTEGERS));
    asm.encode(&on_stack(store_vector(8), 16, XMM0, operands + HELPER_FLOATS));
    transfer(asm, true);
    asm.encode(&with_stack_pointer(Alu::Add, operands - 8));
    asm.raw(&[RET]);
    operands as u32
}
