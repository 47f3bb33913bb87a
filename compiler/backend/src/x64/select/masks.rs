//! Comparisons, selections and tests: with mask registers under AVX-512, and with vectors of 0 and -1 under AVX2.

use davit_ir::{Binary, Cond, Op, Scalar, Type, Value};

use super::scalar::with_immediate;
use super::{Selector, len_of};
use crate::x64::inst::*;
use crate::x64::opcode::*;

/// What turns the predicate of `vcmpps` or `vpcmpd` into its opposite.
const NEGATE: i32 = 4;

/// An instruction on two mask registers.
fn logic(byte: u32, lanes: u8, a: VReg, b: VReg) -> Inst {
    Inst::new(mask(byte, lanes), 32).width(0).arg(VVVV, a).arg(RM, b)
}

/// An instruction that has one register as its input.
fn single(op: Opcode, a: VReg) -> Inst {
    Inst::new(op, 16).width(0).arg(RM, a)
}

fn low_bits(count: u8) -> u64 {
    u64::MAX >> (64 - count)
}

impl Selector<'_> {
    /// The type of the mask for a vector of `ty`.
    pub(super) fn mask_type(&self, ty: Type) -> Type {
        ty.with_elem(if self.avx512 { Scalar::Bool } else { Scalar::int(ty.elem.bytes()) })
    }

    /// A mask, or its opposite. Of scalar floats, a mask of one lane.
    pub(super) fn compare(&mut self, cond: Cond, args: &[Value], opposite: bool) -> Inst {
        let (ty, mut a, mut b) = (self.ty(args[0]), args[0], args[1]);
        let opcode = match cond {
            _ if cond.is_float() => float(0xc2, ty.elem, ty.is_vector()).when(self.avx512, EVEX).with(IMM8),
            _ if !self.avx512 => return self.compare_into_vector(cond, ty, a, b),
            Cond::LtU | Cond::LeU => PCMPU.of(ty.elem),
            _ => PCMP.of(ty.elem),
        };
        if let (Cond::Eq | Cond::Ne, Some(0)) = (cond, self.f.bits(b)) {
            // The prefix F3 makes it a test for none.
            let none = (cond == Cond::Eq) != opposite;
            let inst =
                self.on(Opcode(PTESTM.of(ty.elem).0 ^ if none { P66 ^ PF3 } else { 0 }), ty).kind(Kind::Commutative);
            return match self.take(a, Op::Binary(Binary::And)) {
                Some(args) => self.with_both(inst, VVVV, args[0], args[1]),
                None => inst.arg(VVVV, self.reg(a)).arg(RM, self.reg(a)),
            };
        }
        let inst = self.on(opcode, ty);
        let in_memory = |value: Value| self.can_read(&inst, value) || self.f[value].op.is_floating();
        let swap = in_memory(a) && !in_memory(b);
        if swap {
            (a, b) = (b, a);
        }
        let both_ways = match cond {
            Cond::Eq | Cond::FEq => [0, 0],
            Cond::Ne | Cond::FNe => [4, 4],
            Cond::LtS | Cond::LtU => [1, 6],
            Cond::LeS | Cond::LeU => [2, 5],
            Cond::FLt => [1, 14],
            Cond::FLe => [2, 13],
        };
        self.with_both(inst.imm(both_ways[usize::from(swap)] ^ if opposite { NEGATE } else { 0 }), VVVV, a, b)
    }

    /// AVX2 compares integers only for "equal" and signed "greater".
    fn compare_into_vector(&mut self, cond: Cond, ty: Type, a: Value, b: Value) -> Inst {
        let (equal, greater) =
            (self.on(PCMPEQ.of(ty.elem), ty).kind(Kind::Commutative), self.on(PCMPGT.of(ty.elem), ty));
        match cond {
            Cond::Eq => self.with_both(equal, VVVV, a, b),
            Cond::LtS => self.with_both(greater, VVVV, b, a),
            Cond::LtU => greater.arg(RM, self.flip_sign(a)).arg(VVVV, self.flip_sign(b)),
            _ => {
                let (a, b) = (self.reg(a), self.reg(b));
                let least = self.on(integer(Binary::MinU, ty.elem), ty).kind(Kind::Commutative);
                equal.arg(VVVV, self.temp(ty, least.arg(VVVV, a).arg(RM, b))).arg(RM, a)
            }
        }
    }

    fn flip_sign(&mut self, value: Value) -> VReg {
        let ty = self.ty(value);
        let sign = 1 << (ty.elem.bits() - 1);
        if let Some(bits) = self.f.bits(value) {
            return self.constant(ty, &[bits ^ sign]);
        }
        let inst =
            self.on(PXOR, ty).kind(Kind::Commutative).arg(VVVV, self.reg(value)).arg(RM, self.constant(ty, &[sign]));
        self.temp(ty, inst)
    }

    /// The comparison that gives a mask register's value, if the current instruction may take it over.
    fn private_comparison(&mut self, value: Value, opposite: bool) -> Option<Inst> {
        let inner = self.complemented(value).filter(|_| self.is_private(value));
        let (value, opposite) = inner.map_or((value, opposite), |inner| (inner, !opposite));
        let Op::Cmp(cond) = self.f[value].op else { return None };
        self.is_private(value).then(|| self.compare(cond, &self.f[value].args, opposite))
    }

    /// An operation that gives a mask register, other than a comparison.
    pub(super) fn mask_operation(&mut self, op: Op, ty: Type, args: &[Value]) -> Inst {
        let byte = match op {
            Op::Splat => return self.spread(args[0]),
            Op::Shuffle => return self.cut_or_join(ty, args),
            Op::Binary(Binary::And) => {
                for (a, b) in [(args[0], args[1]), (args[1], args[0])] {
                    if let Some(compare) = self.private_comparison(b, false) {
                        return compare.arg(MASK, self.reg(a));
                    }
                }
                if let Some((x, y)) = self.and_not(args[0], args[1]) {
                    return logic(KANDN, ty.lanes, self.reg(x), self.reg(y));
                }
                KAND
            }
            Op::Binary(Binary::Xor) if self.f.bits(args[1]) == Some(1) => {
                return self
                    .private_comparison(args[0], true)
                    .unwrap_or_else(|| single(mask(KNOT, ty.lanes), self.reg(args[0])));
            }
            Op::Binary(Binary::Or) => KOR,
            _ => KXOR,
        };
        logic(byte, ty.lanes, self.reg(args[0]), self.reg(args[1]))
    }

    /// A scalar `Bool` in every lane of a mask; under AVX2, in the lowest 64 bits.
    fn spread(&mut self, condition: Value) -> Inst {
        let bit = self.reg(condition);
        let bits = self.temp(Type::I64, Inst::new(NEG, 8).arg(SRC, bit));
        single(if self.avx512 { mask(KMOV_IN, 64) } else { MOVD_IN.with(W) }, bits)
    }

    /// The legaliser shuffles masks only to take a run of lanes, or to put one mask after another.
    fn cut_or_join(&mut self, ty: Type, args: &[Value]) -> Inst {
        let (lanes, low) = (self.ty(args[0]).lanes, self.reg(args[0]));
        if ty.lanes < lanes {
            let start = self.f.lane_bits(args[2]).expect("the indices are constant")[0];
            return single(KSHIFTRQ, low).imm(start as i32);
        }
        let high = self.reg(args[1]);
        if lanes >= 8 {
            return Inst::new(kunpck(lanes), 32).width(0).arg(VVVV, high).arg(RM, low);
        }
        let low = self.exact(args[0], 8);
        logic(KOR, 8, low, self.temp(ty, single(KSHIFTLQ, high).imm(lanes.into())))
    }

    /// The register of a mask, with false from its own lanes up to `lanes`.
    pub(super) fn exact(&mut self, value: Value, lanes: u8) -> VReg {
        let (ty, reg) = (self.ty(value), self.reg(value));
        // A comparison of whole registers clears the rest of a mask register.
        let is_whole = matches!(self.f[value].op, Op::Cmp(_)) && self.ty(self.f[value].args[0]).bytes() >= 16;
        if ty.lanes >= lanes || self.avx512 && is_whole {
            return reg;
        }
        let inst = if self.avx512 {
            logic(KAND, lanes, reg, self.mask_constant(low_bits(ty.lanes)))
        } else {
            let keep: Vec<u64> = (0..lanes).map(|lane| if lane < ty.lanes { u64::MAX } else { 0 }).collect();
            self.on(PAND, ty).arg(VVVV, reg).arg(RM, self.constant(ty.with_lanes(lanes), &keep))
        };
        self.temp(ty, inst)
    }

    /// Under AVX2, a bit for each lane, and how many bits each lane has in fact.
    fn signs(&mut self, value: Value) -> (Inst, u8) {
        let ty = self.ty(value);
        let (size, reg) = (ty.elem.bytes() as u8, self.exact(value, len_of(ty) / ty.elem.bytes() as u8));
        let op = if size < 4 { avx(M0F | 0xd7) } else { float(0x50, ty.elem, true) };
        (Inst::new(op, len_of(ty)).width(0).arg(RM, reg), if size == 2 { 2 } else { 1 })
    }

    pub(super) fn mask_bits(&mut self, value: Value) -> Inst {
        if self.avx512 {
            return single(mask(KMOV_OUT, self.ty(value).lanes), self.exact(value, 8));
        }
        match self.signs(value) {
            (inst, 1) => inst,
            (inst, _) => Inst::new(PEXT, 4)
                .arg(VVVV, self.temp(Type::I32, inst))
                .arg(RM, self.constant(Type::I32, &[0x5555_5555])),
        }
    }

    /// Sets the flags for `All` or `Any`.
    pub(super) fn test_mask(&mut self, all: bool, value: Value) -> Cc {
        let ty = self.ty(value);
        if self.avx512 && ty.lanes >= 8 {
            let either = self.take(value, Op::Binary(Binary::Or)).map_or([value; 2], |args| [args[0], args[1]]);
            let inst = single(mask(KORTEST, ty.lanes), self.reg(either[1])).arg(SRC, self.reg(either[0]));
            self.push(inst);
            return if all { Cc::BELOW } else { Cc::NOT_EQUAL };
        }
        let (inst, each) = if self.avx512 { (self.mask_bits(value), 1) } else { self.signs(value) };
        let bits = self.temp(Type::I32, inst);
        self.push(with_immediate(Alu::Cmp, 4, if all { low_bits(ty.lanes * each) as i32 } else { 0 }).arg(RM, bits));
        if all { Cc::EQUAL } else { Cc::NOT_EQUAL }
    }

    /// A `Select` of vectors or of floats.
    pub(super) fn blend(&mut self, ty: Type, args: &[Value]) -> Inst {
        let (mut condition, mut yes, mut no) = (args[0], args[1], args[2]);
        if let Some(opposite) = self.complemented(condition) {
            (condition, yes, no) = (opposite, no, yes);
        }
        let whole = ty.with_lanes(ty.lanes.max(2));
        let is_zero = |this: &Self, value| this.f.bits(value) == Some(0);
        if !self.avx512 {
            let mask = self.as_mask(condition, ty);
            return match (is_zero(self, yes), is_zero(self, no)) {
                (_, true) => self.reading(self.on(PAND, whole).arg(VVVV, mask), yes),
                (true, _) => self.reading(self.on(PANDN, whole).arg(VVVV, mask), no),
                _ => self.with_both(self.on(BLENDV.of(ty.elem), whole).arg(SRC, mask), VVVV, no, yes),
            };
        }
        let fuses = |this: &Self, value| ty.is_vector() && this.is_private(value) && this.takes_mask(value);
        let flip = ty.is_vector() && !fuses(self, yes) && !is_zero(self, no) && (fuses(self, no) || is_zero(self, yes));
        let mask = match flip.then(|| self.private_comparison(condition, true)).flatten() {
            Some(opposite) => {
                (yes, no) = (no, yes);
                self.temp(self.mask_type(ty), opposite)
            }
            None => self.as_mask(condition, ty),
        };
        let zeroing = is_zero(self, no);
        if !fuses(self, yes) {
            return match zeroing {
                true => Inst { zeroing, ..self.reading(Inst::new(masked_move(ty.elem), len_of(ty)), yes) },
                false => self.with_both(self.on(PBLENDM.of(ty.elem), whole), VVVV, no, yes),
            }
            .arg(MASK, mask);
        }
        let mut inst = self.arithmetic(yes);
        if zeroing {
            return Inst { zeroing, ..inst.arg(MASK, mask) };
        }
        let kept = self.reg(no);
        if inst.args[SRC] == NONE {
            return inst.arg(SRC, kept).arg(MASK, mask);
        }
        // With three inputs, the one that is overwritten must be the one that false lanes keep.
        match (SRC..=RM).find(|&place| inst.args[place] == kept) {
            Some(SRC) => {}
            Some(place) => inst.swap(SRC, place),
            None => inst = self.on(PBLENDM.of(ty.elem), ty).arg(VVVV, kept).arg(RM, self.temp(ty, inst)),
        }
        inst.arg(MASK, mask)
    }

    /// The register of a condition, as a mask for a `ty`.
    fn as_mask(&mut self, condition: Value, ty: Type) -> VReg {
        let davit_ir::Inst { op, ref args, .. } = self.f[condition];
        let inst = match op {
            _ if ty.is_vector() => return self.reg(condition),
            Op::Cmp(cond) if cond.is_float() && self.is_near(condition) && self.ty(args[0]) == ty => {
                self.compare(cond, args, false)
            }
            _ => self.spread(condition),
        };
        self.temp(self.mask_type(ty.with_lanes(2)), inst)
    }
}
