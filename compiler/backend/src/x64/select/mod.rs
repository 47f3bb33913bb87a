//! Chooses instructions for a legalised function, from its last instruction to its first. A value is computed only if
//! a user has asked for its register, so whatever its users fold into their own operands costs nothing.
//!
//! Integers narrower than their register have anything in the upper bits, and so do short vectors and masks.
//! A scalar `Bool` is 0 or 1.

mod convert;
mod lanes;
mod masks;
mod memory;
mod operands;
mod scalar;
mod shuffle;
mod vector;

use cranelift_entity::EntityRef;
use davit_ir::{Args, Function, Op, Scalar, Span, Terminator, Type, Value};
use davit_system::code::{CONVENTION, Convention};
use rustc_hash::FxHashMap;

use super::encode::Pool;
use super::inst::*;
use super::layout::Layout;
use super::opcode::{self, Opcode};
use super::stubs::{HELPER_BYTES, HELPER_FLOATS, HELPER_INDEX, HELPER_INTEGERS};
use crate::{Isa, Maps};

#[derive(Clone, Copy)]
struct Facts {
    vreg: VReg,
    uses: u32,
    /// The block that defines it.
    block: u32,
    /// Instructions share an epoch if they are in one block with no effect between them.
    epoch: u32,
}

struct Selector<'a> {
    f: &'a Function,
    layout: &'a Layout,
    pool: &'a mut Pool,
    isa: Isa,
    avx512: bool,
    helper_stub: usize,
    maps: Maps,
    body: Body,
    facts: Vec<Facts>,
    homed: FxHashMap<VRegData, VReg>,
    block: usize,
    epoch: u32,
}

pub fn select(f: &Function, layout: &Layout, pool: &mut Pool, isa: Isa, helper_stub: usize, maps: Maps) -> Body {
    let facts = vec![Facts { vreg: NONE, uses: 0, block: 0, epoch: 0 }; f.values.len()];
    let (body, homed, avx512) = (Body::default(), FxHashMap::default(), isa >= Isa::Avx512);
    let mut selector =
        Selector { f, layout, pool, isa, avx512, helper_stub, maps, body, facts, homed, block: 0, epoch: 0 };
    let count = selector.survey();
    selector.body.insts.reserve(count + layout.nodes.len());
    selector.body.vregs.reserve(count);
    selector.body.blocks.resize(layout.nodes.len(), BlockData::default());
    (0..layout.nodes.len()).rev().for_each(|block| selector.block(block));

    let mut body = selector.body;
    let total = body.insts.len();
    body.insts.reverse();
    body.spans.reverse();
    body.blocks.iter_mut().for_each(|block| block.insts = total - block.insts.end..total - block.insts.start);
    body.scratch_bytes = f.slots.values().map(|slot| slot.bytes as u32).sum();
    body
}

fn class_of(ty: Type) -> Class {
    match ty.elem {
        Scalar::Bool if ty.is_vector() => Class::Mask,
        elem if elem.is_float() || ty.is_vector() => Class::Vector,
        _ => Class::General,
    }
}

/// The bytes of the register that holds a `ty`, or of the operand size that works on it.
fn len_of(ty: Type) -> u8 {
    (ty.bytes() as u8).max(if class_of(ty) == Class::General { 4 } else { 16 })
}

impl<'a> Selector<'a> {
    /// Counts the uses of each value by live instructions, and gives the number of those.
    fn survey(&mut self) -> usize {
        let (mut epoch, mut count) = (0, 0);
        for (number, node) in self.layout.nodes.iter().enumerate().rev() {
            let data = &self.f[node.block];
            data.term.uses().for_each(|value| self.facts[value.index()].uses += 1);
            data.params.iter().for_each(|param| self.facts[param.index()].block = number as u32);
            epoch += 1;
            for &value in data.insts.iter().rev() {
                let inst = &self.f[value];
                epoch += u32::from(inst.op.has_effect());
                let facts = &mut self.facts[value.index()];
                (facts.block, facts.epoch) = (number as u32, epoch);
                if facts.uses > 0 || inst.op.has_effect() {
                    inst.args.iter().for_each(|arg| self.facts[arg.index()].uses += 1);
                    count += 1;
                }
            }
        }
        count
    }

    fn block(&mut self, number: usize) {
        let data = &self.f[self.layout.nodes[number].block];
        let start = self.body.insts.len();
        let last = data.insts.last().filter(|&&last| !self.f[last].op.has_effect());
        (self.block, self.epoch) = (number, last.map_or(u32::MAX, |last| self.facts[last.index()].epoch));
        self.terminator(&data.term);
        self.body.insts[start..].reverse();
        self.locate(data.term.operand().map_or(Span::NONE, |operand| self.f[operand].span));
        for &value in data.insts.iter().rev() {
            let (facts, inst) = (self.facts[value.index()], &self.f[value]);
            let is_wanted = facts.vreg != NONE && self.body.vreg(facts.vreg).home == Home::Slot;
            if is_wanted || inst.op.has_effect() {
                self.epoch = facts.epoch;
                let mark = self.body.insts.len();
                let last = self.lower(value);
                let result = if inst.ty.is_void() { NONE } else { self.reg(value) };
                self.push(last.arg(DST, result));
                self.body.insts[mark..].reverse();
                self.locate(inst.span);
            }
        }
        self.body.blocks[number].insts = start..self.body.insts.len();
        self.body.blocks[number].params = self.list(if number == 0 { &[] } else { &data.params });
    }

    /// Gives the latest instructions their place in the source.
    fn locate(&mut self, span: Span) {
        if self.maps == Maps::With {
            self.body.spans.resize(self.body.insts.len(), span);
        }
    }

    fn list(&mut self, values: &[Value]) -> std::ops::Range<usize> {
        for &value in values {
            let vreg = self.reg(value);
            self.body.lists.push(vreg);
        }
        self.body.lists.len() - values.len()..self.body.lists.len()
    }

    fn terminator(&mut self, term: &Terminator) {
        let inst = match *term {
            Terminator::Jump(_) => Inst::special(Kind::Jump),
            Terminator::Branch(condition, _) => Inst::special(Kind::Branch(self.set_flags(condition))),
            Terminator::Return(value) => Inst::special(Kind::Return).arg(RM, value.map_or(NONE, |it| self.reg(it))),
        };
        self.push(inst);
        let first = self.body.edges.len();
        for edge in term.edges() {
            let args = self.list(&edge.args);
            self.body.edges.push(Edge { target: self.layout.number(edge.block), args });
        }
        self.body.blocks[self.block].edges = first..self.body.edges.len();
    }

    /// Pushes all but the last of the instructions for `value`, and gives that one, still without its result.
    fn lower(&mut self, value: Value) -> Inst {
        let davit_ir::Inst { op, ty, ref args, .. } = self.f[value];
        match op {
            Op::Call(callee) => self.call(callee.index(), args),
            Op::Native(native) => self.call_helper(native.index, ty, args),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Fence(_) => self.access(op, ty, args),
            Op::Prefetch => Inst::new(opcode::PREFETCH, 4).memory(self.address(args[0])),
            Op::MaskedLoad | Op::MaskedStore | Op::Gather(_) | Op::Scatter(_) => self.masked_access(op, ty, args),
            Op::MaskBits => self.mask_bits(args[0]),
            Op::Cmp(_) | Op::Any | Op::All if ty == Type::BOOL => self.materialise(value),
            Op::Cmp(cond) => self.compare(cond, args, false),
            _ if class_of(ty) == Class::Mask => self.mask_operation(op, ty, args),
            Op::Cast(cast) => self.convert(cast, ty, args[0]),
            Op::Splat | Op::Build | Op::Extract(_) | Op::Insert(_) => self.move_lanes(op, ty, args),
            Op::Shuffle => self.shuffle(ty, args),
            _ if class_of(ty) == Class::General => self.integer(value),
            Op::Select => self.blend(ty, args),
            _ => self.arithmetic(value),
        }
    }

    fn call(&mut self, label: usize, args: &[Value]) -> Inst {
        for (index, &arg) in (0..).zip(&args[1..]) {
            let store = self.store(Address::at(Area::Outgoing, 8 * index), arg);
            self.push(store);
        }
        self.calls(Kind::Call, label, 8 * args.len() as u32)
    }

    fn calls(&mut self, kind: Kind, label: usize, outgoing_bytes: u32) -> Inst {
        self.body.outgoing_bytes = self.body.outgoing_bytes.max(outgoing_bytes);
        self.body.callees.push(label);
        Inst::special(kind).imm(label as i32)
    }

    fn call_helper(&mut self, index: u16, ty: Type, args: &[Value]) -> Inst {
        let first = [HELPER_INTEGERS, HELPER_FLOATS];
        // Windows gives an argument its place by its position alone, so there all are laid out as integers.
        let has_float_area = CONVENTION == Convention::SystemV;
        let mut next = first;
        for &arg in args {
            let next = &mut next[usize::from(has_float_area && self.ty(arg).elem.is_float())];
            let store = self.store(Address::at(Area::Outgoing, *next), arg);
            self.push(store);
            *next += 8;
        }
        self.push(Inst::new(opcode::STORE_IMM, 4).at(Area::Outgoing, HELPER_INDEX).imm(8 * i32::from(index)));
        let call = self.calls(Kind::CallHelper, self.helper_stub, HELPER_BYTES);
        if ty.is_void() {
            return call;
        }
        self.push(call);
        memory::load(ty).at(Area::Outgoing, first[usize::from(ty.elem.is_float())])
    }

    fn push(&mut self, inst: Inst) {
        self.body.insts.push(inst);
    }

    fn new_vreg(&mut self, ty: Type) -> VReg {
        let class = class_of(ty);
        let bytes = if class == Class::Vector { len_of(ty) } else { 8 };
        self.body.vregs.push(VRegData { class, bytes, home: Home::Slot });
        self.body.vregs.len() as VReg - 1
    }

    /// Pushes an instruction whose result is a `ty`, and gives the register of that.
    fn temp(&mut self, ty: Type, inst: Inst) -> VReg {
        let vreg = self.new_vreg(ty);
        self.push(inst.arg(DST, vreg));
        vreg
    }

    fn ty(&self, value: Value) -> Type {
        self.f.ty(value)
    }

    /// The operands of `value`, if it is an `op`.
    fn as_op(&self, value: Value, op: Op) -> Option<&'a Args> {
        let inst = &self.f[value];
        (inst.op == op).then_some(&inst.args)
    }

    /// Whether computing `value` again here would not move work into a loop.
    fn is_near(&self, value: Value) -> bool {
        let (there, here) = (self.facts[value.index()].block as usize, self.block);
        self.layout.nodes[there].within == self.layout.nodes[here].within || self.layout.nodes[here].cold
    }

    /// Whether the current instruction may take over the work of `value`.
    fn is_private(&self, value: Value) -> bool {
        self.facts[value.index()].uses == 1 && self.is_near(value)
    }

    /// Like [`Self::as_op`], for a value that is private.
    fn take(&self, value: Value, op: Op) -> Option<&'a Args> {
        self.as_op(value, op).filter(|_| self.is_private(value))
    }

    /// An instruction on whole vectors of `ty`, or on the lowest lane for a scalar.
    fn on(&self, op: Opcode, ty: Type) -> Inst {
        let inst = Inst::new(op, len_of(ty));
        match ty.elem.bytes() as u8 {
            bytes if !ty.is_vector() => inst.width(bytes),
            element @ 4.. if self.avx512 => Inst { element, ..inst },
            _ => inst,
        }
    }
}
