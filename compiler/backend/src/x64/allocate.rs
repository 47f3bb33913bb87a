//! Gives each operand a register, in one walk over the blocks. When none is free, the value that is needed last
//! gives up its own (Belady's rule, as Braun and Hack carry it over to SSA). [`super::edges`] joins the blocks up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::inst::*;
use super::layout::Layout;
use super::liveness::Liveness;

/// A value that could be read from memory is loaded all the same if it is read again within this many instructions.
const SOON: u32 = 12;

/// A register, or from [`HOMES`] on the home of a virtual one.
pub type Place = u32;
pub const HOMES: Place = REGS as Place;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Copy,
    /// Stores a value, unless it turns out to be stored where it is defined.
    Spill,
    /// Stores a parameter where it is defined, if it turns out that it must be.
    Define,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub value: VReg,
    pub purpose: Purpose,
}

#[derive(Clone, Default)]
pub struct EdgeMoves {
    /// In [`Allocation::edge_moves`].
    pub moves: Range<usize>,
    /// The registers whose contents are read on the edge or after it.
    pub needs: u64,
}

#[derive(Clone, Copy)]
pub struct Assignment {
    /// The register that holds it now.
    pub reg: Reg,
    /// For a parameter, the register in which it arrives, or is expected to.
    pub arrives: Reg,
    /// It is stored straight after its definition, so its slot is always up to date.
    pub stored_early: bool,
    /// Its offset among the spills; negative until it needs one.
    pub slot: i32,
}

#[derive(Default)]
pub struct Allocation {
    /// Each with the position of the instruction that it precedes, in order.
    pub moves: Vec<(u32, Move)>,
    pub edge_moves: Vec<Move>,
    pub edges: Vec<EdgeMoves>,
    pub values: Vec<Assignment>,
    pub spill_bytes: u32,
}

/// What the registers hold at some point. Any other live value is at its home.
#[derive(Clone)]
pub struct State {
    pub holds: [VReg; REGS],
    pub used: u64,
    /// Those whose value may not be at its home as well.
    pub dirty: u64,
}

impl State {
    pub const EMPTY: Self = Self { holds: [NONE; REGS], used: 0, dirty: 0 };

    pub fn put(&mut self, reg: Reg, vreg: VReg, dirty: bool) {
        self.holds[usize::from(reg)] = vreg;
        self.used |= 1 << reg;
        self.dirty = self.dirty & !(1 << reg) | u64::from(dirty) << reg;
    }

    pub fn entries(&self) -> impl Iterator<Item = (Reg, VReg)> {
        each(self.used).map(|reg| (reg, self.holds[usize::from(reg)]))
    }

    pub fn is_dirty(&self, reg: Reg) -> bool {
        self.dirty >> reg & 1 != 0
    }
}

/// The registers of a set.
pub fn each(mut set: u64) -> impl Iterator<Item = Reg> {
    std::iter::from_fn(move || {
        let reg = (set != 0).then(|| set.trailing_zeros() as Reg);
        set &= set.wrapping_sub(1);
        reg
    })
}

pub struct Allocator<'a> {
    pub body: &'a mut Body,
    pub layout: &'a Layout,
    pub live: &'a Liveness<'a>,
    pub out: Allocation,
    pub state: State,
    pub block: usize,
    pub at: u32,
    /// For each loop, the registers of its parameters, which other values keep out of if they can.
    pub reserved: Vec<u64>,
    /// The registers of each class.
    classes: [u64; 3],
    /// When each register is next read; 0 if that has to be looked up.
    next_read: [u32; REGS],
    /// For each size from 8 bytes up, the slots in order of the position after which they are free.
    slots: [BinaryHeap<Reverse<(u32, i32)>>; 4],
}

pub fn allocate(body: &mut Body, layout: &Layout, live: &Liveness, avx512: bool) -> Allocation {
    let blank = Assignment { reg: NO_REG, arrives: NO_REG, stored_early: false, slot: -1 };
    let (values, edges) = (vec![blank; body.vregs.len()], vec![EdgeMoves::default(); body.edges.len()]);
    let mut joiner = super::edges::Joiner::new(body);
    let mut allocator = Allocator {
        body,
        layout,
        live,
        out: Allocation { values, edges, ..Allocation::default() },
        state: State::EMPTY,
        block: 0,
        at: 0,
        reserved: vec![0; layout.loops.len()],
        classes: [0xffff & !(1 << RBX | 1 << RSP), if avx512 { 0xffff_ffff } else { 0xffff } << XMM0, 0xfe << K0],
        next_read: [0; REGS],
        slots: Default::default(),
    };
    for block in 0..layout.nodes.len() {
        let insts = allocator.body.blocks[block].insts.clone();
        (allocator.block, allocator.at, allocator.next_read) = (block, insts.start as u32, [0; REGS]);
        joiner.enter(&mut allocator);
        insts.for_each(|at| allocator.instruction(at));
        joiner.leave(&mut allocator);
    }
    allocator.out
}

impl Allocator<'_> {
    pub fn reg(&self, vreg: VReg) -> Option<Reg> {
        Some(self.out.values[vreg as usize].reg).filter(|&reg| reg != NO_REG)
    }

    pub fn place(&self, vreg: VReg) -> Place {
        self.reg(vreg).map_or(HOMES + vreg, Place::from)
    }

    /// The registers that could hold `vreg`.
    pub fn class(&self, vreg: VReg) -> u64 {
        self.classes[self.body.vreg(vreg).class as usize]
    }

    pub fn registers_in(&self, class: usize) -> i32 {
        self.classes[class].count_ones() as i32
    }

    /// The register of the parameter that `vreg` flows into, as a set.
    pub fn hint(&self, vreg: VReg) -> u64 {
        let param = self.out.values.get(self.live.ranges[vreg as usize].hint as usize);
        param.and_then(|param| 1u64.checked_shl(param.arrives.into())).unwrap_or(0)
    }

    pub fn switch_to(&mut self, state: &State) {
        self.state.entries().for_each(|(_, vreg)| self.out.values[vreg as usize].reg = NO_REG);
        self.state.clone_from(state);
        self.state.entries().for_each(|(reg, vreg)| self.out.values[vreg as usize].reg = reg);
    }

    fn assign(&mut self, reg: Reg, vreg: VReg, dirty: bool) {
        self.state.put(reg, vreg, dirty);
        self.out.values[vreg as usize].reg = reg;
        self.next_read[usize::from(reg)] = 0;
    }

    pub fn release(&mut self, vreg: VReg) {
        if let Some(reg) = self.reg(vreg) {
            self.state.used &= !(1 << reg);
            self.out.values[vreg as usize].reg = NO_REG;
        }
    }

    pub fn ensure_slot(&mut self, vreg: VReg) {
        if self.out.values[vreg as usize].slot >= 0 {
            return;
        }
        let (range, bytes) = (self.live.ranges[vreg as usize], u32::from(self.body.vreg(vreg).bytes));
        let slots = &mut self.slots[bytes.ilog2() as usize - 3];
        let free = slots.peek().is_some_and(|Reverse((until, _))| *until < range.from).then(|| slots.pop()).flatten();
        let slot = free.map_or_else(|| self.out.new_slot(bytes), |Reverse((_, slot))| slot);
        slots.push(Reverse((range.until, slot)));
        self.out.values[vreg as usize].slot = slot;
    }

    /// Sees to it that a register's value is at its home. The store goes where the value is defined, unless that runs
    /// more often than a point of this `heat`; then it is given for the caller to place.
    pub fn spill(&mut self, reg: Reg, heat: u32) -> Option<Move> {
        let value = self.state.holds[usize::from(reg)];
        if !self.state.is_dirty(reg) || self.out.values[value as usize].stored_early {
            return None;
        }
        self.ensure_slot(value);
        let early = self.layout.heat(self.live.ranges[value as usize].first as usize) <= heat;
        self.out.values[value as usize].stored_early = early;
        (!early).then_some(Move { to: HOMES + value, from: reg.into(), value, purpose: Purpose::Spill })
    }

    fn evict(&mut self, reg: Reg) {
        let store = self.spill(reg, self.layout.heat(self.block));
        self.out.moves.extend(store.map(|store| (self.at, store)));
        self.release(self.state.holds[usize::from(reg)]);
    }

    /// Larger for a register whose value is less missed.
    fn idleness(&mut self, reg: Reg) -> u64 {
        let (vreg, next) = (self.state.holds[usize::from(reg)], &mut self.next_read[usize::from(reg)]);
        if *next <= self.at {
            *next = self.at.saturating_add(self.live.distance(vreg, self.block, self.at));
        }
        let needs_store = self.state.is_dirty(reg) && !self.out.values[vreg as usize].stored_early;
        u64::from(*next - self.at) << u32::from(!needs_store)
    }

    fn free_for(&self, vreg: VReg, locked: u64) -> u64 {
        self.class(vreg) & !self.state.used & !locked
    }

    /// A register for `vreg` that is not `locked`, and is free or made so.
    fn find(&mut self, vreg: VReg, locked: u64) -> Reg {
        let free = self.free_for(vreg, locked);
        let choices = [free & self.hint(vreg), free & !self.reserved[self.layout.nodes[self.block].within], free];
        each(choices.into_iter().find(|&set| set != 0).unwrap_or(0)).next().unwrap_or_else(|| {
            let victim = each(self.class(vreg) & !locked).max_by_key(|&reg| self.idleness(reg));
            let victim = victim.expect("an instruction has fewer operands than there are registers");
            self.evict(victim);
            victim
        })
    }

    fn copy(&mut self, to: Reg, value: VReg) {
        self.out.moves.push((self.at, Move { to: to.into(), from: self.place(value), value, purpose: Purpose::Copy }));
    }

    /// Empties registers that an instruction overwrites, into others where there are any.
    fn vacate(&mut self, set: u64) {
        for reg in each(self.state.used & set) {
            let (vreg, dirty) = (self.state.holds[usize::from(reg)], self.state.is_dirty(reg));
            match each(self.free_for(vreg, set)).next() {
                Some(other) => {
                    self.copy(other, vreg);
                    self.release(vreg);
                    self.assign(other, vreg, dirty);
                }
                None => self.evict(reg),
            }
        }
    }

    /// Whether `vreg` could stay at its home as the `RM` operand.
    fn can_fold(&self, inst: &Inst, vreg: VReg) -> bool {
        let data = self.body.vreg(vreg);
        inst.width > 0
            && self.reg(vreg).is_none()
            && match data.home {
                Home::Memory { splat: splat @ 1.., .. } => inst.element == splat || inst.width <= splat,
                Home::Slot | Home::Memory { .. } => inst.width <= data.bytes,
                Home::Immediate(_) | Home::Start(_) => false,
            }
    }

    /// Puts what is in memory in `RM`, and what may be overwritten in `SRC`.
    fn arrange(&self, inst: &mut Inst) {
        let movable: &[usize] = match inst.kind {
            Kind::Fma { .. } | Kind::Ternary if inst.args[MASK] == NONE || inst.zeroing => &[SRC, VVVV, RM],
            Kind::Fma { .. } | Kind::Ternary | Kind::Commutative if inst.args[VVVV] != NONE => &[VVVV, RM],
            Kind::Commutative | Kind::ConditionalMove => &[SRC, RM],
            _ => return,
        };
        let mut movable = &movable[..movable.len() - usize::from(inst.area.is_some())];
        if movable[0] == SRC && inst.is_tied() {
            let hint = self.hint(inst.args[DST]);
            let merit = |&place: &usize| match self.reg(inst.args[place]) {
                Some(reg) if inst.is_killed(place) && hint >> reg & 1 != 0 => 5,
                Some(_) if inst.is_killed(place) => 3 + u8::from(inst.kind == Kind::Fma { addend: place as u8 }),
                None => 2 - u8::from(self.can_fold(inst, inst.args[place])),
                Some(_) => 0,
            };
            let best = movable.iter().copied().rev().max_by_key(merit).unwrap_or(SRC);
            if best != SRC {
                inst.swap(SRC, best);
            }
            movable = &movable[1..];
        }
        if let &[other, RM] = movable
            && self.can_fold(inst, inst.args[other])
            && !self.can_fold(inst, inst.args[RM])
        {
            inst.swap(other, RM);
        }
    }

    fn stays_in_memory(&self, inst: &Inst, locked: u64) -> bool {
        let vreg = inst.args[RM];
        let spare = || self.free_for(vreg, locked).count_ones() > 2;
        self.can_fold(inst, vreg)
            && (inst.is_killed(RM) || !spare() || self.live.distance(vreg, self.block, self.at + 1) > SOON)
    }

    fn instruction(&mut self, at: usize) {
        let mut inst = self.body.insts[at];
        self.at = at as u32;
        self.arrange(&mut inst);
        let mut locked = 0;
        match inst.kind {
            Kind::Call => self.vacate(u64::MAX),
            Kind::Accumulator(_) => {
                locked = 1 << RAX | 1 << RDX;
                self.vacate(locked);
            }
            _ => {}
        }
        locked = inst.inputs().filter_map(|(_, vreg)| self.reg(vreg)).fold(locked, |set, reg| set | 1 << reg);
        let tied = inst.is_tied();
        for place in [VVVV, MASK, BASE, INDEX, SRC, RM] {
            let vreg = inst.args[place];
            if vreg == NONE || place == SRC && tied || place == RM && self.stays_in_memory(&inst, locked) {
                continue;
            }
            inst.regs[place] = self.reg(vreg).unwrap_or_else(|| {
                let reg = self.find(vreg, locked);
                self.copy(reg, vreg);
                self.assign(reg, vreg, false);
                reg
            });
            locked |= 1 << inst.regs[place];
        }
        if tied {
            inst.regs[DST] = self.reg(inst.args[SRC]).filter(|_| inst.is_killed(SRC)).unwrap_or_else(|| {
                let reg = self.find(inst.args[DST], locked);
                self.copy(reg, inst.args[SRC]);
                reg
            });
        }
        inst.inputs().filter(|&(place, _)| inst.is_killed(place)).for_each(|(_, vreg)| self.release(vreg));
        if inst.args[DST] != NONE {
            self.define(&mut inst);
        }
        self.body.insts[at] = inst;
    }

    fn define(&mut self, inst: &mut Inst) {
        let result = inst.args[DST];
        if inst.regs[DST] == NO_REG {
            // The operands have been read by now, so they are judged by their later uses.
            self.at += 1;
            let before = self.out.moves.len();
            inst.regs[DST] = self.find(result, 0);
            self.at -= 1;
            self.out.moves[before..].iter_mut().for_each(|(at, _)| *at = self.at);
        }
        if !inst.is_killed(DST) {
            self.assign(inst.regs[DST], result, true);
        }
        let param = self.out.values.get_mut(self.live.ranges[result as usize].hint as usize);
        if let Some(param) = param.filter(|param| param.arrives == NO_REG) {
            param.arrives = inst.regs[DST];
        }
    }
}

impl Allocation {
    pub fn new_slot(&mut self, bytes: u32) -> i32 {
        self.spill_bytes = self.spill_bytes.next_multiple_of(bytes) + bytes;
        (self.spill_bytes - bytes) as i32
    }

    /// Whether the move is still wanted, now that it is known which values are stored where they are defined.
    pub fn keeps(&self, step: &Move) -> bool {
        match step.purpose {
            Purpose::Copy => true,
            Purpose::Spill => !self.values[step.value as usize].stored_early,
            Purpose::Define => self.values[step.value as usize].stored_early,
        }
    }
}
