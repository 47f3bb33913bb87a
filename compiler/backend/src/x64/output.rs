//! Writes an allocated function: its frame, the hot blocks, and then the cold ones.

use davit_abi::debug::Unwinding;
use davit_system::code::{CONVENTION, Convention};

use super::allocate::{Allocation, HOMES, Move, Place, Purpose};
use super::encode::Assembler;
use super::inst::*;
use super::layout::Layout;
use super::opcode::*;
use super::stubs::{RET, allocate, copy, frame_is, with_stack_pointer};

const PAGE: u32 = 4096;

struct Writer<'a> {
    asm: &'a mut Assembler,
    body: &'a Body,
    layout: &'a Layout,
    allocation: &'a Allocation,
    frame: u32,
    /// The label of block 0.
    labels: usize,
    /// Edges whose moves are written last, each with its label.
    detours: Vec<(usize, usize)>,
}

/// Gives the size of the frame.
pub fn write(asm: &mut Assembler, body: &Body, layout: &Layout, allocation: &Allocation) -> u32 {
    let scratch = body.outgoing_bytes.next_multiple_of(64);
    let spills = scratch + body.scratch_bytes.next_multiple_of(64);
    let frame = (spills + allocation.spill_bytes + 8).next_multiple_of(64) - 8;
    asm.frame = [scratch, spills, frame + 8].map(|offset| offset as i32);
    let labels = asm.new_labels(body.blocks.len());
    let mut writer = Writer { asm, body, layout, allocation, frame, labels, detours: Vec::new() };
    match CONVENTION {
        Convention::SystemV => writer.open_frame(),
        Convention::Windows => writer.open_frame_at_once(),
    }
    let mut order: Vec<usize> = (0..body.blocks.len()).collect();
    order.sort_by_key(|&block| layout.nodes[block].cold);
    for (index, &block) in order.iter().enumerate() {
        writer.block(block, order.get(index + 1).copied());
    }
    for (edge, label) in std::mem::take(&mut writer.detours) {
        writer.asm.bind(label);
        writer.follow(edge, None);
    }
    frame
}

impl<'a> Writer<'a> {
    /// Touches each page in turn, so that the guard page below the stack cannot be skipped.
    fn open_frame(&mut self) {
        if self.frame >= PAGE {
            let again = self.asm.new_labels(1);
            self.asm.set(RAX, (self.frame / PAGE).into());
            self.asm.bind(again);
            self.asm.encode(&with_stack_pointer(Alu::Sub, PAGE as i32));
            self.asm.encode(&Inst::new(STORE, 4).reg(SRC, RAX).at(Area::Outgoing, 0));
            self.asm.encode(&Inst::new(Alu::Sub.immediate(1), 4).reg(DST, RAX).imm(1));
            self.asm.jump(Some(Cc::NOT_EQUAL), again);
        }
        self.asm.encode(&with_stack_pointer(Alu::Sub, (self.frame % PAGE) as i32));
        frame_is(self.asm, self.frame);
    }

    /// The same for Windows, whose tables cannot describe a stack pointer that moves in a loop, and which lets code
    /// touch the pages below it.
    fn open_frame_at_once(&mut self) {
        if self.frame >= PAGE {
            let again = self.asm.new_labels(1);
            self.asm.encode(&copy(RAX, RSP));
            self.asm.set(RDX, (self.frame / PAGE).into());
            self.asm.bind(again);
            self.asm.encode(&Inst::new(Alu::Sub.immediate(PAGE as i32), 8).reg(DST, RAX).imm(PAGE as i32));
            self.asm.encode(&Inst::new(STORE, 4).reg(SRC, RAX).at(Area::Base, 0).reg(BASE, RAX));
            self.asm.encode(&Inst::new(Alu::Sub.immediate(1), 4).reg(DST, RDX).imm(1));
            self.asm.jump(Some(Cc::NOT_EQUAL), again);
        }
        allocate(self.asm, self.frame);
    }

    fn block(&mut self, block: usize, next: Option<usize>) {
        if self.layout.is_header(block) && self.layout.loop_of(block).innermost && !self.layout.nodes[block].cold {
            self.asm.align(32);
        }
        self.asm.bind(self.labels + block);
        let (data, allocation) = (&self.body.blocks[block], self.allocation);
        let first = allocation.moves.partition_point(|&(at, _)| (at as usize) < data.insts.start);
        let mut moves = allocation.moves[first..].iter().peekable();
        for at in data.insts.clone() {
            if let Some(&span) = self.body.spans.get(at) {
                self.asm.locate(span);
            }
            while let Some((_, step)) = moves.next_if(|it| it.0 as usize == at) {
                if allocation.keeps(step) {
                    self.transfer(step.to, step.from, step.value);
                }
            }
            let inst = &self.body.insts[at];
            match inst.kind {
                Kind::Jump => self.follow(data.edges.start, next),
                Kind::Branch(cc) => self.branch(cc, data.edges.start, next),
                _ => self.instruction(*inst),
            }
            let result = inst.args[DST];
            if result != NONE && allocation.values[result as usize].stored_early {
                self.transfer(HOMES + result, inst.regs[DST].into(), result);
            }
        }
    }

    fn instruction(&mut self, mut inst: Inst) {
        if inst.args[RM] != NONE && inst.regs[RM] == NO_REG {
            let (area, disp, splat) = self.home(inst.args[RM]);
            inst = Inst { broadcast: splat != 0 && inst.width > splat, ..inst.at(area, disp) };
        }
        let mut result_in = None;
        match inst.kind {
            Kind::Fma { addend } => inst.op = inst.op.plus([0, 32, 0, 16][usize::from(addend)]),
            Kind::Accumulator(reg) => {
                result_in = Some((std::mem::replace(&mut inst.regs[DST], NO_REG), reg));
                self.asm.encode(&copy(RAX, std::mem::replace(&mut inst.regs[VVVV], NO_REG)));
                match inst.op.0 >> DIGIT_SHIFT & 7 {
                    6 => self.asm.set(RDX, 0),
                    // `cqo` or `cdq`.
                    7 => self.asm.raw(if inst.len == 8 { &[0x48, 0x99] } else { &[0x99] }),
                    _ => {}
                }
            }
            Kind::Call => result_in = Some((inst.regs[DST], RAX)),
            _ => {}
        }
        match inst.kind {
            Kind::Call | Kind::CallHelper => self.asm.call(inst.imm as usize),
            Kind::Return => {
                if inst.args[RM] != NONE {
                    self.asm.encode(&inst.reg(DST, RAX));
                }
                self.asm.encode(&with_stack_pointer(Alu::Add, self.frame as i32));
                self.asm.unwind(Unwinding::Returning);
                self.asm.raw(&[RET]);
                self.asm.unwind(Unwinding::AsBefore);
            }
            _ => self.asm.encode(&inst),
        }
        if let Some((to, from)) = result_in.filter(|&(to, from)| to != from && to != NO_REG) {
            self.asm.encode(&copy(to, from));
        }
    }

    /// The address of a value that is in memory, and the size of the element there if it is to be broadcast.
    fn home(&self, vreg: VReg) -> (Area, i32, u8) {
        match self.body.vreg(vreg).home {
            Home::Memory { area, disp, splat } => (area, disp, splat),
            _ => (Area::Spills, self.allocation.values[vreg as usize].slot, 0),
        }
    }

    /// Leaves the flags alone, since it may come between a comparison and its use.
    fn transfer(&mut self, to: Place, from: Place, value: VReg) {
        if from >= HOMES {
            return self.fetch(to as Reg, from - HOMES);
        }
        let VRegData { class, bytes, .. } = *self.body.vreg(if to >= HOMES { to - HOMES } else { value });
        let (copy, store, len) = match class {
            Class::General => (LOAD, STORE, 8),
            Class::Vector => (MOVAPS, store_vector(bytes), bytes.max(16)),
            Class::Mask => (mask(KMOV, 64), mask(KMOV_STORE, 64), 16),
        };
        self.asm.encode(&if to < HOMES {
            Inst::new(copy, len).reg(DST, to as Reg).reg(RM, from as Reg)
        } else {
            Inst::new(store, len).width(bytes).reg(SRC, from as Reg).at(Area::Spills, self.home(to - HOMES).1)
        });
    }

    fn fetch(&mut self, reg: Reg, vreg: VReg) {
        let VRegData { class, bytes, home } = *self.body.vreg(vreg);
        let (area, disp, splat) = self.home(vreg);
        let inst = match (class, home) {
            (Class::General, Home::Immediate(bits)) => return self.asm.set(reg, bits),
            (Class::Vector, Home::Immediate(_)) => Inst::new(PXOR, 16),
            (Class::Mask, Home::Immediate(bits)) => Inst::new(mask(if bits == 0 { KXOR } else { KXNOR }, 64), 32),
            (_, Home::Start(area)) => Inst::new(LEA, 8).at(area, 0),
            (Class::General, _) => Inst::new(extend(bytes, false), bytes.max(4)).at(area, disp),
            (Class::Vector, _) if splat > 0 => {
                Inst::new(PBROADCAST.sized(splat), bytes.max(16)).width(splat).at(area, disp)
            }
            (Class::Vector, _) => Inst::new(load_vector(bytes), bytes.max(16)).width(bytes).at(area, disp),
            (Class::Mask, _) => Inst::new(mask(KMOV, 64), 16).at(area, disp),
        };
        self.asm.encode(&inst.reg(DST, reg));
    }

    fn moves(&self, edge: usize) -> impl Iterator<Item = &'a Move> + use<'a> {
        let allocation = self.allocation;
        allocation.edge_moves[allocation.edges[edge].moves.clone()].iter().filter(|step| allocation.keeps(step))
    }

    fn make_moves(&mut self, edge: usize) {
        self.moves(edge).for_each(|step| self.transfer(step.to, step.from, step.value));
    }

    fn follow(&mut self, edge: usize, next: Option<usize>) {
        self.make_moves(edge);
        let target = self.body.edges[edge].target;
        if Some(target) != next {
            self.asm.jump(None, self.labels + target);
        }
    }

    /// Whether a few moves of `edge` may as well be made before the branch, since `other` would not notice.
    fn can_hoist(&self, edge: usize, other: usize) -> bool {
        let needs = self.allocation.edges[other].needs;
        let harmless = |step: &Move| step.purpose == Purpose::Spill || step.to < HOMES && needs >> step.to & 1 == 0;
        let heat = |edge: usize| self.layout.heat(self.body.edges[edge].target);
        self.moves(edge).next().is_none()
            || self.moves(edge).all(harmless)
                && (heat(edge) > heat(other) || heat(edge) == heat(other) && self.moves(edge).count() <= 4)
    }

    fn branch(&mut self, mut cc: Cc, first: usize, next: Option<usize>) {
        let target = |edge: usize| self.body.edges[edge].target;
        let heat = |edge: usize| self.layout.heat(target(edge));
        let (mut taken, mut fallen) = (first, first + 1);
        let mut swap = Some(target(taken)) == next || Some(target(fallen)) != next && heat(fallen) > heat(taken);
        let (jumps, falls) = if swap { (fallen, taken) } else { (taken, fallen) };
        // A hot edge with moves is better in line, with a jump of its own, than out of line with two.
        swap ^= !self.can_hoist(jumps, falls) && heat(jumps) > heat(falls);
        if swap {
            (taken, fallen, cc) = (fallen, taken, cc.opposite());
        }
        let mut label = self.labels + target(taken);
        if self.can_hoist(taken, fallen) {
            self.make_moves(taken);
        } else {
            label = self.asm.new_labels(1);
            self.detours.push((taken, label));
        }
        self.asm.jump(Some(cc), label);
        self.follow(fallen, next);
    }
}
