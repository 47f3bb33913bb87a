//! Estimates the cycles that a region takes for each work-item, when they run in a given lockstep.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use super::regroup::Shares;
use super::widen::BLOCK;
use crate::analysis::address::{Pattern, rows_adjoin};
use crate::analysis::deopt::{DeoptPoints, PrivateMemory};
use crate::analysis::flow::{self, Flow};
use crate::analysis::induction::{Counter, edge_between};
use crate::analysis::linear_order::LinearOrder;
use crate::analysis::ranges::Ranges;
use crate::analysis::uniformity::{Setting, Stride, Uniformity, VectorShape};
use crate::compilation::Compilation;
use crate::costs::CostTable;
use crate::private::{self, Usage};
use crate::scalar::loop_form;

/// The trips that a loop is taken to make.
const TRIPS: f32 = 24.0;
/// How many mask registers one branch can have without spills.
const MASKS: f32 = 4.0;
/// How much slower an atomic operation is at an address that all threads use, since its cache line moves among them.
const CONTENTION: f32 = 8.0;
/// The instructions that a core keeps decoded, and how much slower code runs that is at least twice as long.
const DECODED: f32 = 3000.0;
const UNDECODED_SLOWDOWN: f32 = 0.6;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub cycles: f32,
    /// About how many machine instructions it takes.
    pub size: f32,
}

/// A copy of a body, analysed as far as the lockstep does not matter.
pub struct Model {
    f: Function,
    flow: Flow,
    linear: LinearOrder,
    deopt: DeoptPoints,
    slots: SecondaryMap<Slot, Usage>,
    shares: Shares,
}

impl Model {
    pub fn new(mut f: Function, shares: Shares, private: PrivateMemory) -> Self {
        loop_form::unite_returns(&mut f);
        let flow = loop_form::close(&mut f);
        let (linear, deopt) = (LinearOrder::new(&flow), DeoptPoints::new(&f, &flow.cfg, private));
        Self { slots: private::usage([&f].into_iter()), f, flow, linear, deopt, shares }
    }

    /// About how many blends and copies it takes to put masks in place of the branches. That can be a square of the size.
    pub fn tangle(&self) -> usize {
        let passed = |block: Block| self.f[block].term.edges().iter().map(|edge| edge.args.len()).sum::<usize>();
        self.linear.order.iter().map(|&block| passed(block) + self.linear.frontier[block].len()).sum()
    }

    /// `call_cycles` is the cost of a call for one work-item by itself.
    pub fn estimate(&self, job: &Compilation, candidates: &[VectorShape], call_cycles: f32) -> Vec<Estimate> {
        let ranges = candidates.iter().any(|it| it.lanes > 1).then(|| Ranges::new(&self.f, &self.flow, &job.nest));
        let each = |&shape: &VectorShape| {
            let setting =
                Setting { shape: Some(shape), ranges: ranges.as_ref(), deopt: Some(&self.deopt), ..Setting::default() };
            let uniformity = Uniformity::new(&self.f, &self.flow, Some(&self.linear), setting);
            Costs { model: self, job, table: job.machine.costs, shape, uniformity, call_cycles }.total()
        };
        candidates.iter().map(each).collect()
    }
}

struct Costs<'a> {
    model: &'a Model,
    job: &'a Compilation<'a>,
    table: &'a CostTable,
    shape: VectorShape,
    uniformity: Uniformity,
    call_cycles: f32,
}

impl Costs<'_> {
    fn total(&self) -> Estimate {
        let Model { f, flow, linear, .. } = self.model;
        let (weights, spills) = (self.weights(), self.spill_rates());
        let mut busy = SecondaryMap::<Block, f32>::new();
        let (mut size, mut spill) = (0.0, spills.iter());
        for &block in &linear.order {
            for &value in &f[block].insts {
                let registers = self.registers(value);
                let cycles = self.cycles(value) * self.rows(value);
                busy[block] += cycles + registers * spill.next().unwrap_or(&0.0);
                size += registers.max(self.rows(value)).max(if matches!(f[value].op, Op::Guarded(_)) {
                    2.0 * cycles
                } else {
                    0.0
                });
            }
            if let Terminator::Branch(test, _) = f[block].term {
                busy[block] += if self.uniformity.is_uniform(test) {
                    0.5
                } else {
                    let masks = self.registers_for(Type::I32) * f32::from(self.shape.rows);
                    let spilled = if self.job.machine.has_masks { (masks - MASKS).max(0.0) } else { 0.0 };
                    self.table.mask_test + 2.0 * self.table.vector * masks + 3.0 * spilled
                };
            }
        }
        let mut cycles = 1.0 + linear.order.iter().map(|&block| busy[block] * weights[block]).sum::<f32>();
        let innermost = flow.loops.all.iter().filter(|(_, data)| !data.has_inner);
        let outside: Vec<Block> = linear.order.iter().copied().filter(|&block| flow.loops.depth(block) == 0).collect();
        for (id, blocks) in innermost.map(|(id, data)| (Some(id), &data.blocks)).chain([(None, &outside)]) {
            let weight = weights[blocks[0]];
            let throughput = blocks.iter().map(|&block| busy[block] * weights[block]).sum::<f32>() / weight;
            let recurrence =
                id.map_or(0.0, |id| self.recurrence(blocks) + if self.uniformity.divergent[id] { 4.0 } else { 0.0 });
            // The longer a trip is, the less of the next one the core sees while it waits.
            let exposed = self.longest_chain(blocks) * throughput / (throughput + self.table.window);
            cycles += weight * (throughput.hypot(recurrence.max(exposed)) - throughput);
        }
        cycles *= 1.0 + UNDECODED_SLOWDOWN * (size / DECODED - 1.0).clamp(0.0, 1.0);
        Estimate { cycles: cycles / self.shape.items() as f32, size }
    }

    /// How often each block runs, for one run of the body.
    fn weights(&self) -> SecondaryMap<Block, f32> {
        let Model { f, flow, linear, .. } = self.model;
        let (mut entered, mut weights) = (SecondaryMap::<Block, f32>::new(), SecondaryMap::<Block, f32>::new());
        // The more work-items run together, the more often one of them takes a branch or stays in a loop.
        let crowd = (self.shape.items() as f32).log2();
        for &block in &linear.order {
            let outer = linear.parent[block].map_or(1.0, |parent| {
                if linear.after[parent].contains(&block) { entered[parent] } else { weights[parent] }
            });
            let is_rare = f[block].insts.iter().any(|&value| matches!(f[value].op, Op::Native(_)));
            entered[block] = outer
                * match self.uniformity.partial[block] {
                    _ if linear.always_follows(f, flow, block) => 1.0,
                    _ if is_rare => 0.001,
                    true => (0.7 + 0.06 * crowd).min(1.0),
                    false => 0.7,
                };
            weights[block] = entered[block]
                * match flow.loops.headed_by(block) {
                    Some(_) if flow.loops.depth(block) > 6 => 1.0,
                    Some(id) if self.uniformity.divergent[id] => TRIPS * (1.0 + 0.11 * crowd),
                    Some(_) => TRIPS * self.model.shares.get(&block).unwrap_or(&1.0),
                    None => 1.0,
                };
        }
        weights
    }

    fn rows(&self, value: Value) -> f32 {
        if self.uniformity.of(value).rows { self.shape.rows.into() } else { 1.0 }
    }

    /// The vector registers that one row of a varying value of this type takes.
    fn registers_for(&self, ty: Type) -> f32 {
        let element = if ty.elem == Scalar::Bool { 4 } else { ty.elem.bytes() };
        let (parts, lanes) = if self.shape.lanes > 1 { (ty.lanes, self.shape.lanes) } else { (1, ty.lanes) };
        f32::from(parts) * (element * u32::from(lanes)).div_ceil(self.job.machine.vector_bytes) as f32
    }

    /// The vector registers that a value takes.
    fn registers(&self, value: Value) -> f32 {
        let ty = self.model.f.ty(value);
        let is_vector =
            !self.uniformity.lanes(value).is_exact() || self.shape.lanes == 1 && (ty.is_vector() || ty.elem.is_float());
        if is_vector { self.registers_for(ty) * self.rows(value) } else { 0.0 }
    }

    /// For each instruction in order, the cycles that spills add to each register that it writes.
    fn spill_rates(&self) -> Vec<f32> {
        let Model { f, flow, linear, .. } = self.model;
        let (mut lives, mut ends) =
            (SecondaryMap::<Value, Option<(usize, usize)>>::new(), SecondaryMap::<Block, usize>::new());
        let mut count = 0;
        for &block in &linear.order {
            f[block].params.iter().for_each(|&param| lives[param] = Some((count, count)));
            f[block].insts.iter().zip(count..).for_each(|(&value, at)| lives[value] = Some((at, at)));
            count += f[block].insts.len();
            ends[block] = count;
        }
        let homes = flow::homes(f, &flow.cfg);
        for &block in &linear.order {
            let start = ends[block] - f[block].insts.len();
            let operands = f[block]
                .insts
                .iter()
                .zip(start..)
                .flat_map(|(&value, at)| f[value].args.iter().map(move |&arg| (arg, at)));
            for (value, at) in operands.chain(f[block].term.uses().map(|value| (value, ends[block]))) {
                let repeated = flow
                    .loops
                    .innermost(block)
                    .filter(|&id| homes[value].expand().is_some_and(|home| !flow.loops.contains(id, home)));
                let until = repeated.map_or(at, |id| ends[flow.loops.all[id].latches[0]]);
                lives[value] = lives[value].map(|(from, to)| (from, to.max(until)));
            }
        }
        let mut changes = vec![0.0; count + 1];
        for (value, (from, to)) in lives.iter().filter_map(|(value, life)| Some((value, (*life)?))) {
            let in_masks = self.job.machine.has_masks && f.ty(value).elem == Scalar::Bool;
            let registers = if in_masks { 0.0 } else { self.registers(value) };
            changes[from] += registers;
            changes[to] -= registers;
        }
        let available = self.job.machine.registers as f32 - self.table.reserved_registers;
        let mut pressure = 0.0f32;
        changes
            .into_iter()
            .map(|change| {
                pressure += change;
                if pressure > available { self.table.spill * (1.0 - available / pressure) + 0.03 } else { 0.0 }
            })
            .collect()
    }

    /// The cycles of the longest chain of instructions in these blocks.
    fn longest_chain(&self, blocks: &[Block]) -> f32 {
        let (f, mut ready) = (&self.model.f, rustc_hash::FxHashMap::<Value, f32>::default());
        for &block in blocks {
            for &value in &f[block].insts {
                let start = f[value].args.iter().filter_map(|arg| ready.get(arg).copied()).fold(0.0, f32::max);
                ready.insert(value, start + if self.registers(value) > 0.0 { self.latency(value) } else { 0.0 });
            }
            for edge in f[block].term.edges() {
                for (&param, arg) in f[edge.block].params.iter().zip(&edge.args) {
                    ready.extend(ready.get(arg).map(|&at| (param, at)));
                }
            }
        }
        ready.into_values().fold(0.0, f32::max)
    }

    /// The cycles of the longest chain from a loop's parameters back to them.
    fn recurrence(&self, blocks: &[Block]) -> f32 {
        let f = &self.model.f;
        let mut ready =
            rustc_hash::FxHashMap::<Value, f32>::from_iter(f[blocks[0]].params.iter().map(|&param| (param, 0.0)));
        // Counters run ahead of the rest, so chains start only at the other parameters.
        ready.retain(|&param, _| {
            !f.ty(param).elem.is_int() || !self.uniformity.lanes(param).is_exact() || !is_counter(f, blocks, param)
        });
        let mut longest = 1.0f32;
        for &block in blocks {
            for &value in &f[block].insts {
                let start = f[value].args.iter().filter_map(|arg| ready.get(arg).copied()).reduce(f32::max);
                ready.extend(start.map(|start| (value, start + self.latency(value))));
            }
            for edge in f[block].term.edges() {
                for (&param, arg) in f[edge.block].params.iter().zip(&edge.args) {
                    match ready.get(arg).copied() {
                        Some(at) if edge.block == blocks[0] => longest = longest.max(at),
                        at => ready.extend(at.map(|at| (param, at))),
                    }
                }
            }
        }
        longest
    }

    fn latency(&self, value: Value) -> f32 {
        let (Inst { op, ty, .. }, latencies) = (&self.model.f[value], &self.table.latencies);
        match *op {
            Op::Binary(Binary::FDiv | Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU)
            | Op::Unary(Unary::Sqrt) => latencies.divide,
            Op::Guarded(_) => match Pattern::of(&self.model.f, &self.uniformity, value, self.shape.lanes) {
                Pattern::Uniform | Pattern::Strided(..) | Pattern::Likely(..) => latencies.load,
                _ => latencies.gather,
            },
            Op::Extract(_) | Op::Build | Op::Splat | Op::Cast(Cast::Bitcast) if self.shape.lanes > 1 => 0.0,
            _ if ty.elem.is_float() || *op == Op::Binary(Binary::Mul) => latencies.float,
            _ => {
                if self.registers(value) > 0.0 {
                    2.0
                } else {
                    1.0
                }
            }
        }
    }

    /// The cycles for one row.
    fn cycles(&self, value: Value) -> f32 {
        let f = &self.model.f;
        let Inst { op, ty, ref args, .. } = f[value];
        let lanes = f32::from(self.shape.lanes);
        let widest = args
            .iter()
            .map(|&arg| f.ty(arg))
            .fold(ty, |widest, it| if it.bytes() > widest.bytes() { it } else { widest });
        let registers = (self.registers(value) > 0.0).then(|| self.registers_for(widest));
        let divides_by_constant = args.get(1).is_some_and(|&divisor| f.bits(divisor).is_some());
        let factors = &self.table.factors;
        let factor = match op {
            Op::Guarded(access) => return self.access(value, access),
            Op::Native(_) => return 40.0 * lanes,
            Op::Call(_) => return self.call_cycles * if lanes > 1.0 { 0.5 * lanes } else { 1.0 },
            Op::Field(_) | Op::Context | Op::Item(_) | Op::Barrier(_) | Op::Cast(Cast::Bitcast) => return 0.0,
            Op::Extract(_) | Op::Build | Op::Splat if lanes > 1.0 => return 0.0,
            Op::Build => return self.table.vector * f32::from(ty.lanes),
            // An extension to 64 bits nearly always vanishes into an address.
            Op::Cast(Cast::Zext | Cast::Sext) | Op::Binary(Binary::Shl | Binary::Mul | Binary::Add)
                if ty == Type::I64 && lanes > 1.0 =>
            {
                0.3
            }
            Op::Binary(Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU) if divides_by_constant => {
                factors.divide_by_constant
            }
            Op::Binary(Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU)
                if ty.elem == Scalar::I64 && registers.is_some() =>
            {
                if lanes == 1.0 || self.uniformity.lanes(args[1]) != Stride::UNIFORM {
                    return 10.0 * lanes * f32::from(ty.lanes);
                }
                24.0
            }
            Op::Binary(Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU) => factors.divide,
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => factors.float_divide,
            Op::Cast(Cast::Trunc) if ty.elem.bytes() < 4 && registers.is_some() => factors.narrow,
            Op::Binary(Binary::Rotl) if registers.is_some() => factors.rotate,
            Op::Binary(Binary::Mul | Binary::MulHiS | Binary::MulHiU) => {
                if ty.elem == Scalar::I64 {
                    factors.multiply_long
                } else {
                    factors.multiply
                }
            }
            _ if ty.elem.is_float() => factors.float,
            _ => 1.0,
        };
        factor * registers.map_or(self.table.scalar, |registers| self.table.vector * registers)
    }

    fn access(&self, value: Value, access: Access) -> f32 {
        let f = &self.model.f;
        let ty = f.access(value).ty;
        let (registers, lanes) = (self.registers_for(ty), f32::from(self.shape.lanes));
        let (check, is_load) = (if access.proven { 0.0 } else { 0.4 }, access.kind == AccessKind::Load);
        let whole = registers * if is_load { 0.5 } else { 1.0 };
        let deopt = self.model.deopt.allowed(value);
        let adjoins = rows_adjoin(f, &self.uniformity, value, self.shape, deopt, self.job.variant.small);
        let rows = if adjoins { self.shape.rows } else { 1 };
        let moves = match ty.bytes() * u32::from(rows) {
            _ if ty.elem.bytes() < 4 => f32::from(ty.lanes),
            bytes @ BLOCK.. => 1.2 * bytes.div_ceil(BLOCK) as f32,
            bytes => bytes.div_ceil(8) as f32,
        };
        let apart = registers * self.table.vector
            + lanes * moves / f32::from(rows) * if is_load { self.table.gather } else { self.table.scatter };
        let locked = if matches!(access.kind, AccessKind::Atomic(_))
            && !matches!(access.origin, Origin::LocalArgument(_) | Origin::LocalObject(_))
        {
            self.table.locked
        } else {
            0.0
        };
        if let (Origin::Slot(slot), true) = (access.origin, lanes > 1.0) {
            let is_contiguous = !self.model.slots[Slot::from_u32(slot)].must_lie_whole
                && self.uniformity.lanes(f.access(value).offset) == Stride::UNIFORM;
            return check + if is_contiguous { whole } else { apart };
        }
        check
            + match Pattern::of(f, &self.uniformity, value, self.shape.lanes) {
                Pattern::Uniform if lanes > 1.0 => 0.5 * f32::from(ty.lanes),
                Pattern::Uniform => whole + locked,
                Pattern::Strided(address, stride) => {
                    let spacing = (stride * address.scale).unsigned_abs() as f32 / ty.elem.bytes() as f32;
                    let per_part = registers / f32::from(ty.lanes);
                    if spacing == 1.0 {
                        whole
                    } else {
                        per_part * spacing * (0.75 + f32::from(ty.lanes).log2().max(0.5))
                    }
                }
                // The longer the vector, the less likely it is to be regular.
                Pattern::Likely(..) => 1.0 + 2.0 * whole + apart * (0.1 + lanes / 256.0),
                Pattern::Scattered(_) | Pattern::Unrelated => apart,
                Pattern::Combined => 4.0 * whole + CONTENTION * locked,
                Pattern::InTurn(_) => lanes * self.table.scatter,
                Pattern::Serial => lanes * (self.table.serial + locked),
            }
    }
}

/// Whether a loop only adds to its parameter, once on each trip.
fn is_counter(f: &Function, blocks: &[Block], param: Value) -> bool {
    let Some(index) = f[blocks[0]].params.iter().position(|&it| it == param) else { return false };
    let mut back = blocks.iter().filter_map(|&block| edge_between(f, block, blocks[0]));
    back.all(|edge| Counter::of(f, edge, index, |_| true).is_some_and(|counter| counter.step().is_some()))
}
