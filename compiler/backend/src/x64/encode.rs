//! Instructions to bytes, with labels and a pool of constants.

use davit_abi::debug::{FunctionMap, Owner, Unwinding};
use davit_ir::Span;
use davit_system::code::{CONVENTION, Convention};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inst::*;
use super::opcode::*;
use crate::unwind::{Prologue, Step};

/// The constants of a module, each just once.
#[derive(Default)]
pub struct Pool {
    bytes: Vec<u8>,
    offsets: FxHashMap<SmallVec<[u8; 16]>, i32>,
}

impl Pool {
    /// The offset of `bytes`, a multiple of their number.
    pub fn add(&mut self, bytes: &[u8]) -> i32 {
        if let Some(&offset) = self.offsets.get(bytes) {
            return offset;
        }
        let offset = self.bytes.len().next_multiple_of(bytes.len());
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        self.offsets.insert(bytes.into(), offset as i32);
        offset as i32
    }
}

const UNBOUND: u32 = u32::MAX;
/// The label of the pool.
const POOL: usize = usize::MAX;

#[derive(Default)]
pub struct Assembler {
    code: Vec<u8>,
    pub pool: Pool,
    labels: Vec<u32>,
    /// Fields of four bytes, to which the offset of a label is still to be added.
    patches: Vec<(u32, usize)>,
    /// The offsets from `rsp` of the scratch memory, the spills and the incoming arguments.
    pub frame: [i32; 3],
    /// Those of the functions that have ended, where the system wants them.
    pub prologues: Vec<Prologue>,
    /// The prologue of the function that is being written.
    steps: Vec<(u32, Step)>,
    /// Its map, if one is wanted, with offsets from the start of all the code.
    pub map: Option<FunctionMap>,
}

/// The register numbers of an instruction's fields, of up to five bits each.
struct Fields {
    reg: u8,
    vvvv: u8,
    /// Or the base.
    rm: u8,
    index: u8,
}

fn number(reg: Reg) -> u8 {
    match reg {
        NO_REG => 0,
        ..XMM0 => reg,
        XMM0..K0 => reg - XMM0,
        _ => reg - K0,
    }
}

impl Assembler {
    pub fn new(labels: usize) -> Self {
        Self { labels: vec![UNBOUND; labels], code: Vec::with_capacity(4096), ..Self::default() }
    }

    /// Makes `count` labels, and gives the first.
    pub fn new_labels(&mut self, count: usize) -> usize {
        self.labels.resize(self.labels.len() + count, UNBOUND);
        self.labels.len() - count
    }

    pub fn here(&self) -> u32 {
        self.code.len() as u32
    }

    pub fn bind(&mut self, label: usize) -> u32 {
        self.labels[label] = self.here();
        self.here()
    }

    /// Notes what the last instruction did to the frame.
    pub fn note(&mut self, step: Step) {
        if CONVENTION == Convention::Windows {
            self.steps.push((self.here(), step));
        }
    }

    pub fn end_function(&mut self, start: u32) {
        if CONVENTION == Convention::Windows {
            self.prologues.push(Prologue { code: start..self.here(), steps: std::mem::take(&mut self.steps) });
        }
    }

    /// Says how to unwind from the next instruction on.
    pub fn unwind(&mut self, rule: Unwinding) {
        let here = self.here();
        self.map.iter_mut().for_each(|map| map.unwinding.push((here, rule)));
    }

    /// Says that the next instructions come from this place in the source.
    pub fn locate(&mut self, span: Span) {
        let (here, owner) = (self.here(), Owner::Line(span));
        if let Some(FunctionMap { rows, .. }) = self.map.as_mut().filter(|_| span != Span::NONE) {
            rows.pop_if(|row| row.0 == here);
            rows.extend(rows.last().is_none_or(|row| row.1 != owner).then_some((here, owner)));
        }
    }

    /// That of the function which began at `start`.
    pub fn take_map(&mut self, start: u32) -> Option<FunctionMap> {
        let mut map = std::mem::take(self.map.as_mut()?);
        let offsets = map.rows.iter_mut().map(|row| &mut row.0).chain(map.unwinding.iter_mut().map(|rule| &mut rule.0));
        offsets.for_each(|offset| *offset -= start);
        Some(map)
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    /// Pads with as few no-ops as will do.
    pub fn align(&mut self, multiple: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while !self.code.len().is_multiple_of(multiple) {
            self.raw(NOPS[(multiple - self.code.len() % multiple).min(8) - 1]);
        }
    }

    /// A field that holds the distance to `label` plus `offset`, from an instruction that ends `after` bytes later.
    fn relative(&mut self, label: usize, offset: i32, after: i32) {
        self.patches.push((self.here(), label));
        self.raw(&(offset - self.here() as i32 - 4 - after).to_le_bytes());
    }

    pub fn jump(&mut self, condition: Option<Cc>, label: usize) {
        if let Ok(distance) = i8::try_from(i64::from(self.labels[label]) - i64::from(self.here()) - 2) {
            return self.raw(&[condition.map_or(0xeb, |cc| 0x70 + cc.0), distance as u8]);
        }
        match condition {
            Some(cc) => self.raw(&[0x0f, 0x80 + cc.0]),
            None => self.raw(&[0xe9]),
        }
        self.relative(label, 0, 0);
    }

    pub fn call(&mut self, label: usize) {
        self.raw(&[0xe8]);
        self.relative(label, 0, 0);
    }

    /// An instruction that has its register in the opcode byte.
    pub fn short(&mut self, byte: u8, reg: Reg, wide: bool) {
        if wide || reg >= 8 {
            self.raw(&[0x40 | u8::from(wide) << 3 | reg >> 3]);
        }
        self.raw(&[byte | reg & 7]);
    }

    /// Leaves the flags alone.
    pub fn set(&mut self, reg: Reg, bits: u64) {
        let wide = u32::try_from(bits).is_err();
        if let (true, Ok(imm)) = (wide, i32::try_from(bits as i64)) {
            return self.encode(&Inst::new(STORE_IMM, 8).reg(RM, reg).imm(imm));
        }
        self.short(0xb8, reg, wide);
        self.raw(&bits.to_le_bytes()[..if wide { 8 } else { 4 }]);
    }

    pub fn encode(&mut self, inst: &Inst) {
        let (op, regs) = (inst.op, inst.regs);
        let or = |a: Reg, b: Reg| if a == NO_REG { b } else { a };
        let (base, disp) = match inst.area {
            None if op.has(DST_IN_RM) => (or(regs[DST], regs[RM]), 0),
            None => (regs[RM], 0),
            Some(Area::Base | Area::Pool) => (regs[BASE], inst.disp),
            Some(Area::Context) => (RBX, inst.disp),
            Some(Area::Outgoing) => (RSP, inst.disp),
            Some(Area::Scratch) => (RSP, inst.disp + self.frame[0]),
            Some(Area::Spills) => (RSP, inst.disp + self.frame[1]),
            Some(Area::Incoming) => (RSP, inst.disp + self.frame[2]),
        };
        let reg = match op.0 & (DST_IN_RM | DST_IN_VVVV) {
            0 => or(regs[DST], regs[SRC]),
            _ if op.has(VEX) => regs[VVVV],
            _ => NO_REG,
        };
        let vvvv = match op.0 & (DST_IN_RM | DST_IN_VVVV) {
            0 => regs[VVVV],
            DST_IN_VVVV => regs[DST],
            _ => NO_REG,
        };
        let reg = number(reg) | (op.0 >> DIGIT_SHIFT & 7) as u8;
        let fields = Fields { reg, vvvv: number(vvvv), rm: number(base), index: number(regs[INDEX]) };
        let high = (fields.reg | fields.vvvv | fields.rm | fields.index) >= 16;
        let evex = high || op.has(ONLY_EVEX) || inst.len == 64 || inst.broadcast || regs[MASK] != NO_REG;
        match op.has(VEX) {
            true if evex => self.evex_prefix(inst, &fields),
            true => self.vex_prefix(inst, &fields),
            false => self.legacy_prefix(inst, &fields),
        }
        self.code.push(op.0 as u8);

        let imm = if op.has(IS4) { i32::from(number(regs[SRC])) << 4 } else { inst.imm };
        let imm_bytes = if op.has(IMM32) { inst.len.min(4) } else { op.has(IMM8).into() };
        match inst.area {
            None => self.code.push(0xc0 | (fields.reg & 7) << 3 | fields.rm & 7),
            Some(Area::Pool) => {
                self.code.push((fields.reg & 7) << 3 | 5);
                self.relative(POOL, disp, imm_bytes.into());
            }
            Some(_) => {
                let unit = if inst.broadcast { inst.element } else { inst.width };
                self.address(inst, &fields, base != NO_REG, disp, if evex { unit.into() } else { 1 });
            }
        }
        self.raw(&imm.to_le_bytes()[..imm_bytes.into()]);
    }

    fn legacy_prefix(&mut self, inst: &Inst, fields: &Fields) {
        let op = inst.op;
        if op.has(LOCK) {
            self.code.push(0xf0);
        }
        if inst.len == 2 {
            self.code.push(0x66);
        }
        if op.has(PF3) {
            self.code.push(0xf3);
        }
        let rex = u8::from(inst.len == 8) << 3 | fields.reg >> 3 << 2 | fields.index >> 3 << 1 | fields.rm >> 3;
        if rex != 0 || op.has(BYTE) {
            self.code.push(0x40 | rex);
        }
        if op.has(M0F) {
            self.code.push(0x0f);
        }
    }

    fn vex_prefix(&mut self, inst: &Inst, fields: &Fields) {
        let (map, prefix) = ((inst.op.0 >> MAP_SHIFT & 3) as u8, (inst.op.0 >> PREFIX_SHIFT & 3) as u8);
        let wide = inst.op.has(W) || inst.len == 8;
        let extension = fields.reg >> 3 << 7 | fields.index >> 3 << 6 | fields.rm >> 3 << 5;
        let last = (!fields.vvvv & 15) << 3 | u8::from(inst.len == 32) << 2 | prefix;
        if map == 1 && !wide && extension & 0x60 == 0 {
            self.raw(&[0xc5, !extension & 0x80 | last]);
        } else {
            self.raw(&[0xc4, !extension & 0xe0 | map, u8::from(wide) << 7 | last]);
        }
    }

    fn evex_prefix(&mut self, inst: &Inst, fields: &Fields) {
        let (map, prefix) = ((inst.op.0 >> MAP_SHIFT & 3) as u8, (inst.op.0 >> PREFIX_SHIFT & 3) as u8);
        let x = if inst.area.is_some() { fields.index >> 3 & 1 } else { fields.rm >> 4 };
        let extension = (fields.reg >> 3 & 1) << 7 | x << 6 | (fields.rm >> 3 & 1) << 5 | fields.reg & 16;
        let v = if inst.op.has(VSIB) { fields.index } else { fields.vvvv };
        let control = u8::from(inst.zeroing) << 7 | (inst.len / 32) << 5 | u8::from(inst.broadcast) << 4;
        self.raw(&[
            0x62,
            !extension & 0xf0 | map,
            u8::from(inst.op.has(W | EW)) << 7 | (!fields.vvvv & 15) << 3 | 4 | prefix,
            control | (!v & 16) >> 1 | number(inst.regs[MASK]),
        ]);
    }

    /// A displacement of one byte counts in `unit`s.
    fn address(&mut self, inst: &Inst, fields: &Fields, has_base: bool, disp: i32, unit: i32) {
        let (reg, base, has_index) = ((fields.reg & 7) << 3, fields.rm & 7, inst.regs[INDEX] != NO_REG);
        let index = if has_index { inst.shift << 6 | (fields.index & 7) << 3 } else { 4 << 3 };
        let short = i8::try_from(disp >> unit.trailing_zeros()).ok().filter(|_| disp & (unit - 1) == 0);
        let (mode, disp, len) = match short {
            _ if !has_base => (0, disp, 4),
            Some(0) if base != 5 => (0, 0, 0),
            Some(short) => (0x40, short.into(), 1),
            None => (0x80, disp, 4),
        };
        if has_index || !has_base || base == 4 {
            self.raw(&[mode | reg | 4, index | if has_base { base } else { 5 }]);
        } else {
            self.code.push(mode | reg | base);
        }
        self.raw(&disp.to_le_bytes()[..len]);
    }

    pub fn finish(mut self) -> Vec<u8> {
        let pool = self.code.len().next_multiple_of(64);
        self.code.resize(pool, 0xcc);
        self.code.append(&mut self.pool.bytes);
        for (at, label) in self.patches {
            let target = if label == POOL { pool as u32 } else { self.labels[label] };
            let field = self.code[at as usize..].first_chunk_mut().expect("a field lies within the code");
            *field = u32::from_le_bytes(*field).wrapping_add(target).to_le_bytes();
        }
        self.code
    }
}
