//! Where each virtual register is live and next used, and how many registers each loop needs for its own values.

use super::inst::*;
use super::layout::Layout;

/// A range that spans more blocks counts as live wherever its definition dominates, so that the work stays linear.
const EXACT_SPAN: usize = 512;
/// Added to the position of a use in a cold block, which sorts those after the rest.
const COLD: u32 = 1 << 31;
/// What leaving a loop adds to a distance.
const LOOP_EXIT: u32 = 1 << 22;

#[derive(Clone, Copy)]
pub struct Range {
    /// The block that defines it; the entry if it has a home of its own.
    pub first: u32,
    /// The last block in which it may be live.
    pub last: u32,
    /// The positions between which nothing else may have its slot.
    pub from: u32,
    pub until: u32,
    /// Where `Liveness::bits` has a bit for each block after the first, if the range is exact.
    bits: u32,
    /// Where its uses start in `Liveness::uses`.
    uses: u32,
    /// The parameter that it flows into, whose register suits it best.
    pub hint: VReg,
}

/// A number for each class of register.
type Pressure = [i32; 3];

pub struct Liveness<'a> {
    layout: &'a Layout,
    /// With one more at the end.
    pub ranges: Vec<Range>,
    bits: Vec<u64>,
    uses: Vec<u32>,
    /// The position of each block's first instruction, and one past the last block's last.
    starts: Vec<u32>,
    /// For each loop, the most values defined in it that are live at once.
    pub pressure: Vec<Pressure>,
}

/// Also marks the operands that are killed.
pub fn analyse<'a>(body: &mut Body, layout: &'a Layout) -> Liveness<'a> {
    let blank = Range { first: 0, last: 0, from: 0, until: 0, bits: NONE, uses: 0, hint: NONE };
    let starts = body.blocks.iter().map(|block| block.insts.start).chain([body.insts.len()]);
    let mut liveness = Liveness {
        layout,
        ranges: vec![blank; body.vregs.len() + 1],
        bits: Vec::new(),
        uses: Vec::new(),
        starts: starts.map(|start| start as u32).collect(),
        pressure: vec![[0; 3]; layout.loops.len()],
    };
    liveness.find_definitions(body);
    let block_of_use = liveness.list_uses(body);
    let (own, through) = liveness.trace(body, &block_of_use);
    let mut seen = vec![NONE; body.vregs.len()];
    for block in (0..body.blocks.len()).rev() {
        let extra = liveness.mark_kills(body, block, &mut seen);
        liveness.raise_pressure(layout.nodes[block].within, own[block], extra);
    }
    for index in (1..layout.loops.len()).rev() {
        liveness.raise_pressure(layout.loops[index].parent, liveness.pressure[index], through[index]);
    }
    liveness
}

/// Calls `visit` with the register, block and position of each use, in order.
fn for_each_use(body: &Body, mut visit: impl FnMut(usize, usize, usize)) {
    for (block, data) in body.blocks.iter().enumerate() {
        for at in data.insts.clone() {
            body.insts[at].inputs().for_each(|(_, vreg)| visit(vreg as usize, block, at));
        }
        let args = data.edges.clone().flat_map(|edge| body.args(edge));
        args.for_each(|&vreg| visit(vreg as usize, block, data.insts.end - 1));
    }
}

impl Liveness<'_> {
    fn find_definitions(&mut self, body: &Body) {
        for (block, data) in body.blocks.iter().enumerate() {
            // Edges write the slots of parameters, at the ends of the predecessors.
            let ends = self.layout.nodes[block].preds.iter().map(|&pred| self.starts[pred as usize + 1] - 1);
            let (from, until) =
                ends.fold((self.starts[block], self.starts[block]), |(a, b), end| (a.min(end), b.max(end)));
            let params = body.params(block).iter().map(|&param| (param, from, until));
            let results = data.insts.clone().map(|at| (body.insts[at].args[DST], at as u32, at as u32));
            for (vreg, from, until) in params.chain(results).filter(|it| it.0 != NONE) {
                let range = &mut self.ranges[vreg as usize];
                *range = Range { first: block as u32, last: block as u32, from, until, ..*range };
            }
        }
    }

    /// Gives the block of each entry of `uses`.
    fn list_uses(&mut self, body: &Body) -> Vec<u32> {
        for_each_use(body, |vreg, _, _| self.ranges[vreg + 1].uses += 1);
        let mut total = 0;
        for range in &mut self.ranges[1..] {
            total += std::mem::replace(&mut range.uses, total);
        }
        // Each range's start serves as the cursor of the one before, and ends up where it belongs.
        self.uses = vec![0; total as usize];
        let (mut blocks, mut cold) = (vec![0; total as usize], Vec::new());
        let mut add = |this: &mut Self, vreg: usize, block: usize, position: u32| {
            let at = this.ranges[vreg + 1].uses as usize;
            (this.uses[at], blocks[at]) = (position, block as u32);
            this.ranges[vreg + 1].uses += 1;
            this.ranges[vreg].last = this.ranges[vreg].last.max(block as u32);
            this.ranges[vreg].until = this.ranges[vreg].until.max(position & !COLD);
        };
        for_each_use(body, |vreg, block, at| match self.layout.nodes[block].cold {
            true => cold.push((vreg as u32, block as u32, at as u32)),
            false => add(self, vreg, block, at as u32),
        });
        cold.into_iter().for_each(|(vreg, block, at)| add(self, vreg as usize, block as usize, at | COLD));
        blocks
    }

    fn uses_of(&self, vreg: VReg) -> std::ops::Range<usize> {
        self.ranges[vreg as usize].uses as usize..self.ranges[vreg as usize + 1].uses as usize
    }

    pub fn is_used(&self, vreg: VReg) -> bool {
        !self.uses_of(vreg).is_empty()
    }

    /// The last block from which a use in `last` could be reached without passing `first`.
    fn reach(&self, first: usize, mut last: usize) -> usize {
        let mut around = self.layout.loop_of(last);
        while around.blocks.start > first {
            last = around.blocks.end - 1;
            around = &self.layout.loops[around.parent];
        }
        if last >= self.layout.first_irreducible { self.layout.nodes.len() - 1 } else { last }
    }

    /// Walks back from the uses of each register to its definition. Counts the values that are live into each block
    /// and defined in its loop, and those live into each loop and defined in its parent.
    fn trace(&mut self, body: &Body, block_of_use: &[u32]) -> (Vec<Pressure>, Vec<Pressure>) {
        let layout = self.layout;
        let (mut own, mut through) = (vec![[0; 3]; layout.nodes.len()], vec![[0; 3]; layout.loops.len()]);
        let (mut stack, mut used_bits) = (Vec::new(), 0usize);
        for (vreg, data) in body.vregs.iter().enumerate() {
            let Range { first, last, .. } = self.ranges[vreg];
            if first == last {
                continue;
            }
            let (first, last) = (first as usize, self.reach(first as usize, last as usize));
            self.ranges[vreg].last = last as u32;
            self.ranges[vreg].until = self.ranges[vreg].until.max(self.starts[last + 1] - 1);
            if data.home != Home::Slot || last - first > EXACT_SPAN {
                continue;
            }
            let start = used_bits;
            used_bits += last - first;
            self.ranges[vreg].bits = start as u32;
            self.bits.resize(used_bits.div_ceil(64), 0);
            stack.extend_from_slice(&block_of_use[self.uses_of(vreg as VReg)]);
            while let Some(block) = stack.pop().map(|block| block as usize) {
                let bit = (start + block - first).wrapping_sub(1);
                if block == first || self.bits[bit / 64] >> (bit % 64) & 1 != 0 {
                    continue;
                }
                self.bits[bit / 64] |= 1 << (bit % 64);
                stack.extend_from_slice(&layout.nodes[block].preds);
                let around = layout.loop_of(block);
                if first >= around.blocks.start {
                    own[block][data.class as usize] += 1;
                } else if block == around.blocks.start && first >= layout.loops[around.parent].blocks.start {
                    through[layout.nodes[block].within][data.class as usize] += 1;
                }
            }
        }
        (own, through)
    }

    pub fn is_live_in(&self, vreg: VReg, block: usize) -> bool {
        let range = &self.ranges[vreg as usize];
        let first = range.first as usize;
        if block <= first || block > range.last as usize {
            return false;
        }
        let bit = range.bits as usize + block - first - 1;
        if range.bits == NONE {
            self.layout.dominates(first, block)
        } else {
            self.bits[bit / 64] >> (bit % 64) & 1 != 0
        }
    }

    /// Also passes hints back along chains of results. Gives how many more of the loop's own values are live at the
    /// worst point of the block than are live into it.
    fn mark_kills(&mut self, body: &mut Body, block: usize, seen: &mut [u32]) -> Pressure {
        let data = body.blocks[block].clone();
        let header = self.layout.loop_of(block).blocks.start as u32;
        let (mut live, mut most) = ([0; 3], [0; 3]);
        // Whether the register is dead after this point, which is the last one seen that touches it.
        let mut ends_here = |this: &Self, vreg: VReg| {
            std::mem::replace(&mut seen[vreg as usize], block as u32) != block as u32
                && !body.edges[data.edges.clone()].iter().any(|edge| this.is_live_in(vreg, edge.target))
        };
        let weight = |this: &Self, vreg: VReg| {
            i32::from(body.vregs[vreg as usize].home == Home::Slot && this.ranges[vreg as usize].first >= header)
        };
        let class = |vreg: VReg| body.vregs[vreg as usize].class as usize;
        for edge in &body.edges[data.edges.clone()] {
            let params = &body.lists[body.blocks[edge.target].params.clone()];
            for (&arg, &param) in body.lists[edge.args.clone()].iter().zip(params) {
                live[class(arg)] += weight(self, arg) * i32::from(ends_here(self, arg));
                let onward = Some(self.ranges[param as usize].hint).filter(|&hint| hint != NONE && edge.target > block);
                let hint = &mut self.ranges[arg as usize].hint;
                if edge.target <= block || *hint == NONE && !self.layout.nodes[edge.target].cold {
                    *hint = onward.unwrap_or(param);
                }
            }
        }
        for inst in body.insts[data.insts.clone()].iter_mut().rev() {
            most = std::array::from_fn(|class| most[class].max(live[class]));
            let result = inst.args[DST];
            if result != NONE {
                inst.kills = ends_here(self, result).into();
                live[class(result)] -= i32::from(inst.kills == 0);
            }
            for (place, vreg) in inst.inputs() {
                if ends_here(self, vreg) {
                    live[class(vreg)] += weight(self, vreg);
                    inst.kills |= (place..7).map(|at| u8::from(inst.args[at] == vreg) << at).sum::<u8>();
                }
            }
            let addend = if let Kind::Fma { addend } = inst.kind { addend.into() } else { SRC };
            let passes =
                |&place: &usize| result != NONE && inst.is_killed(place) && class(inst.args[place]) == class(result);
            if let Some(place) = [addend, SRC, VVVV, RM, BASE].into_iter().find(passes) {
                let hint = self.ranges[result as usize].hint;
                let own = &mut self.ranges[inst.args[place] as usize].hint;
                *own = if *own == NONE { hint } else { *own };
            }
        }
        most = std::array::from_fn(|class| most[class].max(live[class]));
        body.lists[data.params.clone()].iter().for_each(|&param| live[class(param)] -= i32::from(self.is_used(param)));
        std::array::from_fn(|class| most[class] - live[class])
    }

    fn raise_pressure(&mut self, index: usize, a: Pressure, b: Pressure) {
        self.pressure[index] = std::array::from_fn(|class| self.pressure[index][class].max(a[class] + b[class]));
    }

    /// About how many instructions run from position `at`, in `block`, until the register is next read.
    pub fn distance(&self, vreg: VReg, block: usize, at: u32) -> u32 {
        let uses = &self.uses[self.uses_of(vreg)];
        let next_from = |at: u32| uses.get(uses.partition_point(|&it| it < at)).map_or(u32::MAX, |&it| it);
        let in_cold = if self.layout.nodes[block].cold { next_from(at | COLD) - (at | COLD) } else { u32::MAX };
        let (next, mut around, mut penalty) = (next_from(at), self.layout.loop_of(block), 0u32);
        let in_hot = loop {
            let (start, end) = (self.starts[around.blocks.start], self.starts[around.blocks.end]);
            if next < end {
                break next - at;
            }
            let is_invariant = (self.ranges[vreg as usize].first as usize) < around.blocks.start;
            if is_invariant && next_from(start) < end {
                break end - at + next_from(start) - start;
            }
            if around.depth == 0 {
                break COLD;
            }
            (around, penalty) = (&self.layout.loops[around.parent], (penalty + LOOP_EXIT).min(COLD / 4));
        };
        in_cold.min(in_hot + penalty)
    }
}
