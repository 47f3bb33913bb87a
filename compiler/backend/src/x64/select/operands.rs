//! Values as operands: registers, constants, addresses and folded loads.

use cranelift_entity::EntityRef;
use davit_ir::{Binary, Cast, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use super::{Selector, class_of, len_of};
use crate::legalise::ANY_LANE;
use crate::x64::inst::*;

/// Bounds the walk along a chain of additions, each link of which may be an address.
const MOST_OFFSETS: usize = 8;

impl Selector<'_> {
    /// The register of `value`, which is then bound to be computed.
    pub(super) fn reg(&mut self, value: Value) -> VReg {
        let value = self.unwrap(value);
        if self.facts[value.index()].vreg == NONE {
            let ty = self.ty(value);
            self.facts[value.index()].vreg = match self.f[value].op {
                Op::Const(bits) => self.constant(ty, &[bits]),
                Op::ConstVector => self.constant(ty, &self.f.lane_bits(value).expect("it is constant")),
                _ => match self.home(value) {
                    Some(home) => self.with_home(class_of(ty), ty.bytes() as u8, home),
                    None => self.new_vreg(ty),
                },
            };
        }
        self.facts[value.index()].vreg
    }

    /// Looks through operations that leave a register as it is.
    pub(super) fn unwrap(&self, mut value: Value) -> Value {
        while let Some(inner) = self.same_register(value) {
            value = inner;
        }
        value
    }

    fn same_register(&self, value: Value) -> Option<Value> {
        let inst = &self.f[value];
        let &first = inst.args.first()?;
        if let Some(twice) = self.complement_of(value).and_then(|once| self.complement_of(once)) {
            return Some(twice);
        }
        let is_same = match inst.op {
            Op::Cast(Cast::Bitcast) => class_of(inst.ty) == class_of(self.ty(first)),
            Op::Cast(Cast::Trunc) => !inst.ty.is_vector(),
            Op::Cast(Cast::Zext) => !inst.ty.is_vector() && self.has_zeros_above(first),
            Op::Extract(0) => inst.ty.elem.is_float(),
            Op::Shuffle if self.f[inst.args[2]].op == Op::ConstVector => {
                let indices = self.f[inst.args[2]].args.iter().map(|&index| self.f.bits(index));
                let stays = |(index, lane)| index == Some(ANY_LANE.into()) || index == Some(lane);
                let lanes = self.ty(first).lanes;
                indices.clone().zip(0..).all(stays) && indices.skip(lanes.into()).all(|it| it == Some(ANY_LANE.into()))
            }
            _ => false,
        };
        is_same.then_some(first)
    }

    /// Whether the register of a scalar integer is zero above the integer's own bits.
    fn has_zeros_above(&self, value: Value) -> bool {
        let inst = &self.f[value];
        match inst.op {
            _ if inst.ty == Type::BOOL => true,
            Op::Load(_) => true,
            // No instruction is made for two complements in a row, so none clears anything.
            _ if self.complement_of(value).and_then(|once| self.complement_of(once)).is_some() => false,
            Op::Binary(_) | Op::Unary(_) | Op::Select | Op::Extract(_) => inst.ty == Type::I32,
            _ => false,
        }
    }

    /// Where a value that is no constant can be had at any time, if anywhere.
    pub(super) fn home(&self, value: Value) -> Option<Home> {
        let inst = &self.f[value];
        match inst.op {
            Op::Slot(_) => Some(Home::Start(Area::Scratch)),
            Op::Param if self.facts[value.index()].block == 0 => {
                Some(match self.f.params().iter().position(|&param| param == value)? {
                    0 => Home::Start(Area::Context),
                    index => Home::Memory { area: Area::Incoming, disp: 8 * (index as i32 - 1), splat: 0 },
                })
            }
            Op::Load(mem) if mem.invariant && !mem.volatile => {
                let (base, disp) = self.strip_offset(inst.args[0], 0, 0, true);
                (base == self.f.params()[0]).then_some(Home::Memory { area: Area::Context, disp, splat: 0 })
            }
            Op::Splat if inst.ty.elem != Scalar::Bool => match self.home(inst.args[0])? {
                Home::Memory { area, disp, .. } => Some(Home::Memory { area, disp, splat: inst.ty.elem.bytes() as u8 }),
                _ => None,
            },
            _ => None,
        }
    }

    fn with_home(&mut self, class: Class, bytes: u8, home: Home) -> VReg {
        let (data, vregs) = (VRegData { class, bytes, home }, &mut self.body.vregs);
        *self.homed.entry(data).or_insert_with(|| {
            vregs.push(data);
            vregs.len() as VReg - 1
        })
    }

    /// A constant whose lanes repeat `lanes`.
    pub(super) fn constant(&mut self, ty: Type, lanes: &[u64]) -> VReg {
        let size = ty.elem.bytes() as usize;
        match class_of(ty) {
            Class::General => self.with_home(Class::General, 8, Home::Immediate(lanes[0])),
            Class::Mask if lanes.len() == 1 => self.with_home(Class::Mask, 8, Home::Immediate(lanes[0])),
            Class::Mask => self.mask_constant(lanes.iter().rev().fold(0, |bits, lane| bits << 1 | lane)),
            // One zero serves every type, so it fills the widest register that the CPU can copy.
            Class::Vector if lanes == [0] => {
                self.with_home(Class::Vector, if self.avx512 { 64 } else { 32 }, Home::Immediate(0))
            }
            Class::Vector => {
                let splat = lanes.len() == 1 && self.avx512 && size >= 4 && ty.is_vector();
                let len = if ty.is_vector() { len_of(ty) } else { size as u8 };
                let lanes = lanes.iter().cycle().take(if splat { 1 } else { usize::from(len) / size });
                let mut bytes = SmallVec::<[u8; 64]>::new();
                lanes.for_each(|lane| bytes.extend_from_slice(&lane.to_le_bytes()[..size]));
                let (disp, splat) = (self.pool.add(&bytes), if splat { size as u8 } else { 0 });
                self.with_home(Class::Vector, len, Home::Memory { area: Area::Pool, disp, splat })
            }
        }
    }

    pub(super) fn mask_constant(&mut self, bits: u64) -> VReg {
        let disp = self.pool.add(&bits.to_le_bytes());
        self.with_home(Class::Mask, 8, Home::Memory { area: Area::Pool, disp, splat: 0 })
    }

    pub(super) fn zero(&mut self) -> VReg {
        self.constant(Type::F32, &[0])
    }

    /// A constant that an instruction can hold in four bytes.
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let elem = self.ty(value).elem;
        self.f
            .bits(value)
            .and_then(|bits| if elem == Scalar::Bool { bits as i64 } else { elem.signed(bits) }.try_into().ok())
    }

    /// Moves the constants that are added to `value`, times `1 << shift`, into `disp`. Unless `shared`, only sums
    /// that nothing else needs are taken apart.
    fn strip_offset(&self, mut value: Value, shift: u8, mut disp: i32, shared: bool) -> (Value, i32) {
        for _ in 0..MOST_OFFSETS {
            let args = self.as_op(value, Op::Binary(Binary::Add)).filter(|_| shared || self.is_private(value));
            let Some(args) = args else { break };
            // Half the range is left for the offsets within a frame.
            let sum = self.immediate(args[1]).map(|offset| i64::from(disp) + (i64::from(offset) << shift));
            let Some(sum) = sum.filter(|sum| sum.abs() < 1 << 30) else { break };
            (value, disp) = (args[0], sum as i32);
        }
        (value, disp)
    }

    /// `value` as a register times a power of two that an address can hold.
    fn scaled(&self, value: Value, shared: bool) -> Option<(Value, u8)> {
        let args = self.as_op(value, Op::Binary(Binary::Shl))?;
        let shift = self.f.bits(args[1]).filter(|&shift| shift <= 3)?;
        (self.is_private(value) || shared && self.is_near(value)).then_some((args[0], shift as u8))
    }

    pub(super) fn address(&mut self, value: Value) -> Address {
        let (value, disp) = self.strip_offset(value, 0, 0, true);
        match self.as_op(value, Op::Binary(Binary::Add)).filter(|_| self.is_near(value)) {
            Some(args) => self.sum(args[0], args[1], disp, true),
            None => self.based_on(value, disp),
        }
    }

    /// The address in a single register, plus a constant.
    pub(super) fn simple_address(&mut self, value: Value) -> Address {
        let (value, disp) = self.strip_offset(value, 0, 0, true);
        self.based_on(value, disp)
    }

    pub(super) fn based_on(&mut self, base: Value, disp: i32) -> Address {
        match self.home(base) {
            Some(Home::Start(area)) => Address::at(area, disp),
            _ => Address { base: self.reg(base), ..Address::at(Area::Base, disp) },
        }
    }

    /// `a + b + disp` as an address.
    pub(super) fn sum(&mut self, a: Value, b: Value, disp: i32, shared: bool) -> Address {
        let (a, disp) = self.strip_offset(a, 0, disp, shared);
        let (b, disp) = self.strip_offset(b, 0, disp, shared);
        let (base, (index, shift)) = match (self.scaled(a, shared), self.scaled(b, shared)) {
            (Some(index), None) => (b, index),
            (_, index) => (a, index.unwrap_or((b, 0))),
        };
        let (index, disp) = self.strip_offset(index, shift, disp, shared);
        Address { index: self.reg(index), shift, ..self.based_on(base, disp) }
    }

    /// The address of a load of at least `width` bytes that the current instruction may do itself.
    pub(super) fn foldable_load(&self, mut value: Value, width: u8) -> Option<Value> {
        while let Some(args) = self.take(value, Op::Cast(Cast::Bitcast)) {
            value = args[0];
        }
        let (inst, facts) = (&self.f[value], self.facts[value.index()]);
        let is_plain =
            matches!(inst.op, Op::Load(mem) if !mem.volatile) && facts.uses == 1 && facts.epoch == self.epoch;
        (is_plain && (1..=inst.ty.bytes()).contains(&width.into()) && self.home(value).is_none()).then(|| inst.args[0])
    }

    /// The address that `inst` could read `value` from, and whether it would broadcast.
    fn memory_form(&self, inst: &Inst, value: Value) -> Option<(Value, bool)> {
        match self.take(value, Op::Splat) {
            Some(args) if u32::from(inst.element) == self.ty(value).elem.bytes() && inst.width > 0 => {
                Some((self.foldable_load(args[0], inst.element)?, true))
            }
            _ => Some((self.foldable_load(value, inst.width)?, false)),
        }
    }

    pub(super) fn can_read(&self, inst: &Inst, value: Value) -> bool {
        self.memory_form(inst, value).is_some()
    }

    /// Makes `value` the `RM` operand.
    pub(super) fn reading(&mut self, inst: Inst, value: Value) -> Inst {
        match self.memory_form(&inst, value) {
            Some((address, broadcast)) => Inst { broadcast, ..inst.memory(self.address(address)) },
            None => inst.arg(RM, self.reg(value)),
        }
    }

    /// Makes `a` the operand at `place` and `b` the `RM` one, or the other way round if allowed and better.
    pub(super) fn with_both(&mut self, inst: Inst, place: usize, a: Value, b: Value) -> Inst {
        let swap = inst.kind == Kind::Commutative && self.can_read(&inst, a) && !self.can_read(&inst, b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let first = self.reg(a);
        self.reading(inst.arg(place, first), b)
    }
}
