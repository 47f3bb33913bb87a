//! Decides what the registers hold where a block starts, and finds the moves that get there along each edge.
//!
//! A block goes on from its hottest predecessor, so cold paths pay for their own spills. A loop starts with its
//! parameters in registers, then as many of its most used invariants as leave room for its own values.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::allocate::{Allocator, Assignment, HOMES, Move, Place, Purpose, State, each};
use super::inst::*;

/// How many registers of a class are kept from a block's parameters, for its first instructions.
const HEADROOM: u32 = 1;

/// An edge, the block that it leaves, and the registers there.
struct Arrival {
    edge: usize,
    from: usize,
    state: State,
}

pub struct Joiner {
    /// By target, the edges to blocks that are not reached yet.
    waiting: FxHashMap<usize, SmallVec<[Arrival; 1]>>,
    /// The first state of each block that later ones go back to.
    entries: FxHashMap<usize, State>,
    /// Zeros between uses: a number for each place.
    counts: Vec<u32>,
    /// Two slots for each class, for edges on which no register is free.
    spare_slots: [[Option<VReg>; 2]; 3],
}

impl Joiner {
    pub fn new(body: &Body) -> Self {
        let counts = vec![0; REGS + body.vregs.len() + 6];
        Self { waiting: FxHashMap::default(), entries: FxHashMap::default(), counts, spare_slots: [[None; 2]; 3] }
    }

    pub fn leave(&mut self, a: &mut Allocator) {
        for edge in a.body.blocks[a.block].edges.clone() {
            let target = a.body.edges[edge].target;
            match self.entries.get(&target).cloned() {
                Some(entry) => self.connect(a, edge, a.block, &entry),
                None => self.waiting.entry(target).or_default().push(Arrival {
                    edge,
                    from: a.block,
                    state: a.state.clone(),
                }),
            }
        }
    }

    pub fn enter(&mut self, a: &mut Allocator) {
        let Some(arrivals) = self.waiting.remove(&a.block) else { return };
        let block = a.block;
        let main = arrivals.iter().max_by_key(|it| a.layout.heat(it.from)).expect("an edge has arrived");
        a.switch_to(&main.state);
        let mut entry = main.state.clone();
        entry.used = main.state.entries().filter(|&(_, vreg)| a.live.is_live_in(vreg, block)).map(|it| 1 << it.0).sum();
        if a.layout.nodes[block].preds.len() == 1 && a.body.params(block).is_empty() {
            a.out.edges[main.edge].needs = entry.used;
            each(main.state.used & !entry.used).for_each(|reg| a.release(main.state.holds[usize::from(reg)]));
            return;
        }
        for other in arrivals.iter().filter(|it| it.edge != main.edge) {
            merge(a, &mut entry, other, main.from);
        }
        let invariants = if a.layout.is_header(block) { self.choose_invariants(a, &mut entry) } else { Vec::new() };
        let params = place_params(a, &mut entry, main.edge);
        for vreg in invariants {
            if let Some(reg) = each(a.class(vreg) & !entry.used).last() {
                entry.put(reg, vreg, false);
            }
        }
        if a.layout.is_header(block) {
            a.reserved[a.layout.nodes[block].within] = params;
        }
        for arrival in &arrivals {
            a.switch_to(&arrival.state);
            self.connect(a, arrival.edge, arrival.from, &entry);
        }
        a.switch_to(&entry);
        for reg in each(params) {
            let value = entry.holds[usize::from(reg)];
            a.out.moves.push((a.at, Move { to: HOMES + value, from: reg.into(), value, purpose: Purpose::Define }));
        }
        if a.layout.nodes[block].preds.len() > arrivals.len() {
            self.entries.insert(block, entry);
        }
    }

    /// Drops what the loop has no room for, and gives the values to load before it.
    fn choose_invariants(&mut self, a: &Allocator, entry: &mut State) -> Vec<VReg> {
        let index = a.layout.nodes[a.block].within;
        let (mut ranked, mut calls) = self.rank_invariants(a);
        calls &= a.layout.loops[index].innermost;
        let mut room: [i32; 3] = std::array::from_fn(|class| a.registers_in(class) - a.live.pressure[index][class]);
        for (class, room) in room.iter_mut().enumerate() {
            let wanted = ranked.iter().filter(|&&vreg| a.body.vreg(vreg).class as usize == class).count();
            // Those left in memory need a register to pass through.
            *room = if calls { 0 } else { *room - i32::from(wanted as i32 > *room) };
        }
        let mut admit = |vreg: VReg| {
            let room = &mut room[a.body.vreg(vreg).class as usize];
            *room -= 1;
            *room >= 0
        };
        ranked.retain(|&vreg| admit(vreg));
        let mut kept = 0;
        for (reg, vreg) in entry.entries() {
            let position = ranked.iter().position(|&it| it == vreg).map(|at| ranked.remove(at));
            kept |= u64::from(position.is_some() || a.body.vreg(vreg).home == Home::Slot && admit(vreg)) << reg;
        }
        entry.used = kept;
        ranked
    }

    /// The values that the loop reads and does not define, most used first, and whether it calls a function.
    fn rank_invariants(&mut self, a: &Allocator) -> (Vec<VReg>, bool) {
        let (around, heat) = (a.layout.loop_of(a.block), a.layout.heat(a.block));
        let (mut found, mut calls) = (Vec::new(), false);
        for block in around.blocks.clone().filter(|&block| a.layout.heat(block) >= heat) {
            let weight = 1 << (3 * (a.layout.heat(block) - heat)).min(15);
            for inst in &a.body.insts[a.body.blocks[block].insts.clone()] {
                calls |= inst.kind == Kind::Call;
                for (place, vreg) in inst.inputs().filter(|it| (a.live.ranges[it.1 as usize].first as usize) < a.block)
                {
                    let count = &mut self.counts[vreg as usize];
                    found.extend((*count == 0).then_some(vreg));
                    let could_fold =
                        place == RM && inst.width > 0 && !matches!(a.body.vreg(vreg).home, Home::Immediate(_));
                    *count = count.saturating_add(weight << u32::from(!could_fold));
                }
            }
        }
        found.sort_by_key(|&vreg| Reverse(self.counts[vreg as usize]));
        found.iter().for_each(|&vreg| self.counts[vreg as usize] = 0);
        (found, calls)
    }

    /// Finds the moves from the current state to `entry`.
    fn connect(&mut self, a: &mut Allocator, edge: usize, from: usize, entry: &State) {
        let target = a.body.edges[edge].target;
        let (heat, start) = (a.layout.heat(from).min(a.layout.heat(target)), a.out.edge_moves.len());
        let is_param = |a: &Allocator, vreg: VReg| a.live.ranges[vreg as usize].first as usize == target;
        let mut copies = Vec::new();
        let (mut needs, mut may_stay_dirty) = (0, 0);
        let mut copy = |a: &Allocator, to: Place, source: VReg, value: VReg| {
            needs |= a.reg(source).map_or(0, |reg| 1 << reg);
            copies.extend((to != a.place(source)).then(|| Move {
                to,
                from: a.place(source),
                value,
                purpose: Purpose::Copy,
            }));
        };
        for (reg, vreg) in entry.entries().filter(|&(_, vreg)| !is_param(a, vreg)) {
            copy(a, reg.into(), vreg, vreg);
            may_stay_dirty |= a.reg(vreg).map_or(0, |held| u64::from(entry.is_dirty(reg)) << held);
        }
        for (&param, &arg) in a.body.params(target).iter().zip(a.body.args(edge)).filter(|it| a.live.is_used(*it.0)) {
            let reg = a.out.values[param as usize].arrives;
            let in_register = reg != NO_REG && entry.used >> reg & 1 != 0 && entry.holds[usize::from(reg)] == param;
            copy(a, if in_register { reg.into() } else { HOMES + param }, arg, param);
        }
        for reg in each(a.state.used & !may_stay_dirty) {
            if a.live.is_live_in(a.state.holds[usize::from(reg)], target) {
                needs |= 1 << reg;
                let store = a.spill(reg, heat);
                a.out.edge_moves.extend(store);
            }
        }
        if !copies.is_empty() {
            self.sequence(a, copies, entry.used);
        }
        a.out.edges[edge].moves = start..a.out.edge_moves.len();
        a.out.edges[edge].needs = needs;
    }

    /// Orders copies that are meant to happen at once. Afterwards the registers `finally` are in use.
    fn sequence(&mut self, a: &mut Allocator, mut copies: Vec<Move>, finally: u64) {
        let bit = |place: Place| if place < HOMES { 1u64 << place } else { 0 };
        let writer: FxHashMap<Place, usize> = copies.iter().enumerate().map(|(at, copy)| (copy.to, at)).collect();
        copies.iter().for_each(|copy| self.counts[copy.from as usize] += 1);
        let mut unread = copies.iter().fold(0, |set, copy| set | bit(copy.from));
        let mut written = copies.iter().fold(finally, |set, copy| set & !bit(copy.to));
        // Loads wait until last, so that their registers can serve copies from memory to memory.
        let mut ready = [Vec::new(), Vec::new()];
        let queue = |copy: &Move| usize::from(copy.from >= HOMES && copy.to < HOMES);
        (0..copies.len())
            .filter(|&at| self.counts[copies[at].to as usize] == 0)
            .for_each(|at| ready[queue(&copies[at])].push(at));
        let mut done = vec![false; copies.len()];
        let mut unfinished = 0..copies.len();
        loop {
            while let Some(at) = ready[0].pop().or_else(|| ready[1].pop()) {
                let copy = copies[at];
                self.perform(a, copy, unread | written);
                (done[at], written) = (true, written | bit(copy.to));
                self.counts[copy.from as usize] -= 1;
                if self.counts[copy.from as usize] == 0 {
                    unread &= !bit(copy.from);
                    if let Some(&next) = writer.get(&copy.from).filter(|&&next| !done[next]) {
                        ready[queue(&copies[next])].push(next);
                    }
                }
            }
            // Only cycles are left. One is broken by setting a source aside.
            let Some(at) = unfinished.find(|&at| !done[at]) else { return };
            let copy = copies[at];
            let free = each(a.class(copy.value) & !unread & !written).next();
            let aside = free.map_or_else(|| self.spare_slot(a, copy.value, 0), Place::from);
            self.perform(a, Move { to: aside, ..copy }, unread | written);
            (self.counts[copy.from as usize], self.counts[aside as usize], copies[at].from) = (0, 1, aside);
            unread = unread & !bit(copy.from) | bit(aside);
            ready[0].push(writer[&copy.from]);
        }
    }

    /// Makes one copy, without disturbing the `busy` registers.
    fn perform(&mut self, a: &mut Allocator, copy: Move, busy: u64) {
        if copy.to < HOMES || copy.from < HOMES {
            return a.out.edge_moves.push(copy);
        }
        let class = a.class(copy.value);
        let borrowed = (class & !busy == 0).then(|| self.spare_slot(a, copy.value, 1));
        let via = if borrowed.is_some() { class } else { class & !busy }.trailing_zeros();
        a.out.edge_moves.extend(borrowed.map(|slot| Move { to: slot, from: via, ..copy }));
        a.out.edge_moves.extend([Move { to: via, ..copy }, Move { from: via, ..copy }]);
        a.out.edge_moves.extend(borrowed.map(|slot| Move { to: via, from: slot, ..copy }));
    }

    /// A slot that any register of the class of `like` fits in.
    fn spare_slot(&mut self, a: &mut Allocator, like: VReg, which: usize) -> Place {
        let class = a.body.vreg(like).class;
        let make = || {
            let bytes = if class == Class::Vector { 2 * a.registers_in(class as usize) as u8 } else { 8 };
            let slot = a.out.new_slot(bytes.into());
            a.out.values.push(Assignment { reg: NO_REG, arrives: NO_REG, stored_early: false, slot });
            a.body.vregs.push(VRegData { class, bytes, home: Home::Slot });
            a.body.vregs.len() as VReg - 1
        };
        HOMES + *self.spare_slots[class as usize][which].get_or_insert_with(make)
    }
}

/// Allows for another way into the block. What that has in no register is not worth loading, unless it is rare.
fn merge(a: &Allocator, entry: &mut State, other: &Arrival, main: usize) {
    let mut held = 0;
    for (reg, vreg) in other.state.entries() {
        if let Some(own) = a.reg(vreg) {
            held |= 1 << own;
            entry.dirty |= u64::from(other.state.is_dirty(reg) && !a.layout.nodes[other.from].cold) << own;
        }
    }
    if !a.layout.nodes[other.from].cold || a.layout.nodes[main].cold {
        entry.used &= held;
    }
}

/// Gives the block's parameters their places, if possible where `edge` has its arguments, and returns the registers.
fn place_params(a: &mut Allocator, entry: &mut State, edge: usize) -> u64 {
    let pairs = a.body.params(a.block).iter().copied().zip(a.body.args(edge).iter().copied());
    let mut pairs: Vec<_> = pairs.filter(|&(param, _)| a.live.is_used(param)).collect();
    if pairs.len() > 6 {
        pairs.sort_by_cached_key(|&(param, _)| a.live.distance(param, a.block, a.at));
    }
    let (mut taken, mut room) = (0, [0, 1, 2].map(|class| a.registers_in(class) - HEADROOM as i32));
    let mut unplaced = Vec::new();
    let mut put = |a: &mut Allocator, entry: &mut State, reg: Reg, param: VReg| {
        entry.put(reg, param, true);
        a.out.values[param as usize].arrives = reg;
        taken |= 1 << reg;
        taken
    };
    let mut params = 0;
    for (param, arg) in pairs {
        let room = &mut room[a.body.vreg(param).class as usize];
        *room -= 1;
        match a.reg(arg).filter(|reg| entry.used >> reg & 1 == 0) {
            _ if *room < 0 => a.ensure_slot(param),
            Some(reg) => params = put(a, entry, reg, param),
            None => unplaced.push(param),
        }
    }
    for param in unplaced {
        let free = a.class(param) & !entry.used;
        let expected = 1u64.checked_shl(a.out.values[param as usize].arrives.into()).unwrap_or(0);
        let choices = [free & expected, free & a.hint(param), free & !a.state.used, free];
        let idlest = || {
            each(a.class(param) & !params)
                .max_by_key(|&reg| a.live.distance(entry.holds[usize::from(reg)], a.block, a.at))
        };
        let reg = choices.into_iter().find_map(|set| each(set).next()).or_else(idlest);
        params = put(a, entry, reg.expect("parameters leave a register"), param);
    }
    params
}
