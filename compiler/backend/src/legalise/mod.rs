//! Rewrites a function in place until every type fits a register and the machine has every operation.
//!
//! Each value becomes one or more *parts*: scalars, or vectors of a power of two of lanes, no wider than a register.
//! Lanes past the value's own hold anything. The result is a dialect of the IR:
//!
//! - Without mask registers, a mask is an integer vector of 0 and -1, as wide as what it was compared from or selects.
//! - A vector's shift count is a scalar or a vector, and is less than the width.
//! - A divisor is never 0, nor -1 if signed.
//! - A constant shuffle's index may be [`ANY_LANE`]. One that is not constant has one input, and indices in range.
//! - Slot 0 is scratch memory on the stack, aligned to 16 at least.

mod expand;
mod masks;
mod memory;
mod shuffle;
mod support;

use davit_ir::cfg::Cfg;
use davit_ir::{Args, Binary, Block, Cast, Cond, Function, Op, Scalar, Span, Type, Unary, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use cranelift_entity::EntityRef;
pub use support::Machine;

/// The index of a shuffle's lane whose contents do not matter.
pub const ANY_LANE: u8 = 255;

/// The carrier of a mask that no comparison gives one. See [`masks`].
const USUAL_CARRIER: Scalar = Scalar::I32;

type Parts = SmallVec<[Value; 4]>;

pub fn legalise(function: &mut Function, machine: Machine) {
    let order = Cfg::new(function).order;
    function.slots.clear();
    let mut legaliser = Legaliser {
        block: function.entry(),
        ranges: vec![(0, 0); function.values.len()],
        f: function,
        machine,
        span: Span::NONE,
        pool: Vec::new(),
        reshaped: FxHashMap::default(),
        stand_ins: FxHashMap::default(),
    };
    let params: Vec<_> = order.iter().map(|&block| (block, legaliser.split_params(block))).collect();
    for &block in &order {
        legaliser.rewrite(block);
    }
    for (block, params) in params {
        if let Some(params) = params {
            function[block].params = params;
        }
    }
}

struct Legaliser<'a> {
    f: &'a mut Function,
    machine: Machine,
    /// Where instructions go.
    block: Block,
    /// That of the instruction being replaced.
    span: Span,
    /// The start and length in `pool` of each value's parts. A value with none is its own part.
    ranges: Vec<(u32, u32)>,
    pool: Vec<Value>,
    /// The masks that the current block has converted to suit some element type.
    reshaped: FxHashMap<(Value, Scalar), Parts>,
    /// What each gather became, which may be a truncation that its user undoes.
    stand_ins: FxHashMap<Value, Value>,
}

impl Legaliser<'_> {
    /// The new parameters of `block`, if they differ.
    fn split_params(&mut self, block: Block) -> Option<Vec<Value>> {
        if self.f[block].params.iter().all(|&param| !is_mask(self.f.ty(param)) && self.is_legal(self.f.ty(param))) {
            return None;
        }
        let mut all = Vec::new();
        for param in self.f[block].params.clone() {
            let ty = self.f.ty(param);
            if self.is_legal(ty) && !is_mask(ty) {
                all.push(param);
                continue;
            }
            let part = if is_mask(ty) { self.mask_part(ty, USUAL_CARRIER) } else { self.part(ty) };
            let parts: Parts = (0..count(ty, part)).map(|_| self.f.make(Op::Param, part, &[], Span::NONE)).collect();
            self.define(param, &parts);
            all.extend(parts);
        }
        Some(all)
    }

    fn rewrite(&mut self, block: Block) {
        self.block = block;
        self.reshaped.clear();
        let insts = std::mem::take(&mut self.f[block].insts);
        self.f[block].insts.reserve(insts.len());
        let mut term = std::mem::replace(&mut self.f[block].term, davit_ir::Terminator::Return(None));
        for value in insts {
            self.span = self.f[value].span;
            self.lower(value);
        }
        for edge in term.edges_mut() {
            for arg in std::mem::take(&mut edge.args) {
                let ty = self.f.ty(arg);
                edge.args.extend(if is_mask(ty) { self.mask(arg, USUAL_CARRIER) } else { self.parts(arg) });
            }
        }
        term.map_uses(|value| self.one(value));
        self.f[self.block].term = term;
    }

    /// Appends legal instructions that compute `value`.
    fn lower(&mut self, value: Value) {
        let inst = &self.f[value];
        let (op, ty) = (inst.op, inst.ty);
        let args = Args::from_slice(&inst.args);
        let from = args.first().map_or(ty, |&arg| self.f.ty(arg));
        let result = match op {
            Op::Any | Op::All | Op::MaskBits => self.reduce_mask(op, args[0]),
            Op::MaskedLoad => self.masked_load(ty, args[0], args[1]),
            Op::MaskedStore => return self.masked_store(args[0], args[1], args[2]),
            Op::Gather(scale) => {
                let gathered = self.gather(ty, scale, &args);
                self.stand_ins.insert(value, gathered);
                gathered
            }
            Op::Prefetch if matches!(self.machine, Machine::Cranelift { .. }) => return,
            Op::Scatter(scale) => return self.scatter(scale, &args),
            Op::Load(mem) if !self.is_legal(ty) => self.load_parts(ty, mem, args[0]),
            Op::Store(mem) if !self.is_legal(self.f.ty(args[1])) => return self.store_parts(mem, args[0], args[1]),
            Op::Atomic(atomic, ordering) if !self.machine.has_atomic(atomic) => {
                self.exchange_loop(atomic, ordering, args[0], args[1])
            }
            Op::Select if ty.is_vector() && !from.is_vector() => {
                let mask = self.splat(args[0], ty.lanes);
                self.select(mask, args[1], args[2])
            }
            _ if is_mask(ty) && !matches!(op, Op::Cmp(_)) || is_mask(from) && op != Op::Select => {
                self.mask_operation(op, ty, &args)
            }
            Op::Shuffle => self.shuffle(ty, &args),
            Op::Splat | Op::Build | Op::Extract(_) | Op::Insert(_) => self.move_lanes(op, ty, &args),
            Op::Cast(Cast::Zext) if let Some(whole) = self.truncated(args[0], ty) => {
                self.with(Binary::And, whole, from.elem.ones())
            }
            Op::Cast(Cast::Bitcast) => self.bitcast_parts(ty, args[0]),
            _ if op.is_lanewise() && !self.machine.has(op, ty, from) => self.expand(op, ty, &args),
            _ if op.is_lanewise() && ty.is_vector() && !self.stays_whole(op, ty, from) => self.split(op, ty, &args),
            _ => {
                for (index, &arg) in args.iter().enumerate() {
                    self.f[value].args[index] = self.one(arg);
                }
                return self.f[self.block].insts.push(value);
            }
        };
        let parts = self.parts(result);
        self.define(value, &parts);
    }

    /// The vector of type `ty` that `value` was truncated from, if there is one.
    fn truncated(&self, value: Value, ty: Type) -> Option<Value> {
        let inst = &self.f[self.stand_ins.get(&value).copied().unwrap_or(value)];
        (inst.op == Op::Cast(Cast::Trunc) && ty.is_vector() && self.f.ty(inst.args[0]) == ty).then(|| inst.args[0])
    }

    fn stays_whole(&self, op: Op, ty: Type, from: Type) -> bool {
        !matches!(op, Op::Select | Op::Cmp(_)) && self.is_legal(ty) && self.is_legal(from)
    }

    /// Does a lanewise operation part by part. Scalar operands go to every part.
    fn split(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let operand = self.f.ty(args[usize::from(op == Op::Select)]);
        let lanes = self.part(operand).lanes;
        let part = match op {
            Op::Cmp(_) => self.mask_part(ty, Scalar::int(operand.elem.bytes())),
            _ => ty.with_lanes(lanes.min(self.part(ty).lanes)),
        };
        let mut inputs = SmallVec::<[Parts; 3]>::new();
        for &arg in args {
            inputs.push(match self.f.ty(arg) {
                ty if is_mask(ty) => self.mask(arg, operand.elem),
                ty if ty.is_vector() => self.parts_of(arg, part.lanes),
                _ => smallvec![self.one(arg); count(ty, part)],
            });
        }
        let mut results = Parts::new();
        for index in 0..count(ty, part) {
            let args: Args = inputs.iter().map(|parts| parts[index]).collect();
            let repeated = results.last().copied().filter(|&last| self.f[last].args == args);
            results.push(repeated.unwrap_or_else(|| self.push(op, part, &args)));
        }
        self.join(ty, results)
    }

    fn bitcast_parts(&mut self, ty: Type, arg: Value) -> Value {
        let part = self.part(ty);
        let parts = self.parts(arg).iter().map(|&arg| self.reinterpret(arg, part)).collect();
        self.join(ty, parts)
    }

    /// A part as another type of its size.
    fn reinterpret(&mut self, part: Value, ty: Type) -> Value {
        if self.f.ty(part) == ty { part } else { self.push(Op::Cast(Cast::Bitcast), ty, &[part]) }
    }

    /// The type of each part of a value that is no mask.
    fn part(&self, ty: Type) -> Type {
        let most = self.machine.vector_bytes() / ty.elem.bytes();
        ty.with_lanes(u32::from(ty.lanes).next_power_of_two().min(most) as u8)
    }

    fn is_legal(&self, ty: Type) -> bool {
        !ty.is_vector() || self.part(ty) == ty && (ty.elem != Scalar::Bool || self.machine.has_mask_registers())
    }

    fn define(&mut self, value: Value, parts: &[Value]) {
        if self.ranges.len() <= value.index() {
            self.ranges.resize(value.index() + 64, (0, 0));
        }
        self.ranges[value.index()] = (self.pool.len() as u32, parts.len() as u32);
        self.pool.extend_from_slice(parts);
    }

    /// A value of type `ty` made of `parts`, which may be narrower than they could be.
    fn join(&mut self, ty: Type, parts: Parts) -> Value {
        let parts = if is_mask(ty) { parts } else { self.regroup(parts, ty.lanes, self.part(ty).lanes) };
        if self.f.ty(parts[0]) == ty {
            return parts[0];
        }
        let value = self.f.make(Op::Param, ty, &[], Span::NONE);
        self.define(value, &parts);
        value
    }

    fn parts(&mut self, value: Value) -> Parts {
        match self.ranges.get(value.index()) {
            Some(&(start, len)) if len > 0 => Parts::from_slice(&self.pool[start as usize..][..len as usize]),
            _ if self.is_legal(self.f.ty(value)) => smallvec![value],
            _ if is_mask(self.f.ty(value)) => self.mask(value, USUAL_CARRIER),
            _ => self.constant_parts(value, self.part(self.f.ty(value))),
        }
    }

    /// The only part of a value.
    fn one(&self, value: Value) -> Value {
        match self.ranges.get(value.index()) {
            Some(&(start, 1..)) => self.pool[start as usize],
            _ => value,
        }
    }

    /// The lanes of a constant in parts of type `part`. True becomes -1.
    fn constant_parts(&mut self, value: Value, part: Type) -> Parts {
        let ty = self.f.ty(value);
        if let Some(bits) = self.f.bits(value) {
            return smallvec![self.f.constant(part, ty.elem.signed(bits) as u64); count(ty, part)];
        }
        let mut lanes = self.f.lane_bits(value).expect("a value is defined before it is used");
        lanes.iter_mut().for_each(|bits| *bits = ty.elem.signed(*bits) as u64);
        lanes.resize(count(ty, part) * usize::from(part.lanes), 0);
        lanes.chunks(part.lanes.into()).map(|lanes| self.f.constant_lanes(part, lanes)).collect()
    }

    /// Appends an instruction that is legal as it stands.
    fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.f.push(self.block, op, ty, args, self.span)
    }

    /// Appends whatever it takes to do any operation on any values.
    fn build(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.f.make(op, ty, args, self.span);
        self.lower(value);
        value
    }

    /// A constant of the same type as `like`.
    fn like(&mut self, like: Value, bits: u64) -> Value {
        self.f.constant(self.f.ty(like), bits)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.build(Op::Binary(op), self.f.ty(a), &[a, b])
    }

    fn with(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.binary(op, a, b)
    }

    fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.build(Op::Unary(op), self.f.ty(a), &[a])
    }

    fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.build(Op::Cmp(cond), self.f.ty(a).with_elem(Scalar::Bool), &[a, b])
    }

    fn compare_with(&mut self, cond: Cond, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.compare(cond, a, b)
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.build(Op::Select, self.f.ty(yes), &[condition, yes, no])
    }

    fn splat(&mut self, scalar: Value, lanes: u8) -> Value {
        self.build(Op::Splat, self.f.ty(scalar).with_lanes(lanes), &[scalar])
    }

    fn extract(&mut self, vector: Value, lane: u8) -> Value {
        self.build(Op::Extract(lane), self.f.ty(vector).scalar(), &[vector])
    }

    fn cast(&mut self, cast: Cast, a: Value, to: Scalar) -> Value {
        self.build(Op::Cast(cast), self.f.ty(a).with_elem(to), &[a])
    }

    /// Truncates an integer, or widens it with `extend`, or leaves it be.
    fn resize(&mut self, extend: Cast, a: Value, to: Scalar) -> Value {
        let ty = self.f.ty(a);
        let cast = if ty.elem.bits() > to.bits() { Cast::Trunc } else { extend };
        match self.f.bits(a) {
            _ if ty.elem == to => a,
            Some(bits) => self.f.constant(ty.with_elem(to), davit_ir::eval::cast(cast, to, ty.elem, bits)),
            None => self.cast(cast, a, to),
        }
    }
}

pub fn is_mask(ty: Type) -> bool {
    ty.elem == Scalar::Bool && ty.is_vector()
}

/// How many parts of type `part` hold a `ty`.
fn count(ty: Type, part: Type) -> usize {
    ty.lanes.div_ceil(part.lanes).into()
}
