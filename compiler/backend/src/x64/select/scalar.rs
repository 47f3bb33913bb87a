//! Scalar integers, and the conditions that set the flags.

use davit_ir::{Binary, Cond, Op, Type, Unary, Value};

use super::{Selector, len_of};
use crate::x64::inst::*;
use crate::x64::opcode::*;

pub fn alu(op: Binary) -> Option<Alu> {
    Some(match op {
        Binary::Add => Alu::Add,
        Binary::Sub => Alu::Sub,
        Binary::And => Alu::And,
        Binary::Or => Alu::Or,
        Binary::Xor => Alu::Xor,
        _ => return None,
    })
}

pub fn with_immediate(alu: Alu, len: u8, imm: i32) -> Inst {
    Inst::new(alu.immediate(imm), len).imm(imm)
}

/// The shifts of BMI2, which take their count in `VVVV`.
fn shift_by_register(op: Binary, len: u8) -> Inst {
    let prefix = match op {
        Binary::Shl => P66,
        Binary::ShrS => PF3,
        _ => PF2,
    };
    Inst::new(Opcode(VEX | M38 | prefix | 0xf7), len)
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, value: Value) -> Inst {
        let davit_ir::Inst { op, ty, ref args, .. } = self.f[value];
        let len = len_of(ty);
        match op {
            Op::Select => {
                let (yes, no) = (self.reg(args[1]), self.reg(args[2]));
                let cc = self.set_flags(args[0]);
                Inst::new(CMOV.plus(cc.0.into()), len).kind(Kind::ConditionalMove).arg(SRC, no).arg(RM, yes)
            }
            Op::Unary(op) => {
                let byte = match op {
                    Unary::Clz => 0xbd,
                    Unary::Ctz => 0xbc,
                    _ => 0xb8,
                };
                self.reading(Inst::new(Opcode(PF3 | M0F | byte), len), args[0])
            }
            Op::Binary(op) if op.is_commutative() && self.f.bits(args[0]).is_some() => {
                self.binary(op, ty, args[1], args[0])
            }
            Op::Binary(op) => self.binary(op, ty, args[0], args[1]),
            _ => unreachable!("{op:?} is not lowered"),
        }
    }

    fn binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Inst {
        let (len, imm) = (len_of(ty), self.immediate(b));
        let accumulator = |digit, result| Inst::new(Opcode(0xf7).digit(digit), len).kind(Kind::Accumulator(result));
        let inst = match op {
            Binary::Add if [a, b].iter().all(|&arg| self.foldable_load(arg, len).is_none()) => {
                return self.add(len, a, b);
            }
            Binary::Sub if self.f.bits(a) == Some(0) => return Inst::new(NEG, len).arg(SRC, self.reg(b)),
            Binary::Shl | Binary::ShrS | Binary::ShrU | Binary::Rotl => return self.shift(op, ty, a, b),
            Binary::Mul => match imm {
                Some(imm) => return self.reading(Inst::new(IMUL_IMM, len).imm(imm), a),
                None => Inst::new(IMUL, len),
            },
            Binary::MulHiU => return self.with_both(accumulator(4, RDX), VVVV, a, b),
            Binary::MulHiS => return self.with_both(accumulator(5, RDX), VVVV, a, b),
            Binary::DivU => return self.with_both(accumulator(6, RAX), VVVV, a, b),
            Binary::RemU => return self.with_both(accumulator(6, RDX), VVVV, a, b),
            Binary::DivS => return self.with_both(accumulator(7, RAX), VVVV, a, b),
            Binary::RemS => return self.with_both(accumulator(7, RDX), VVVV, a, b),
            _ => {
                if op == Binary::And
                    && let Some(inst) = self.and(ty, a, b)
                {
                    return inst;
                }
                let alu = alu(op).expect("the rest are legalised away");
                match imm {
                    Some(imm) => return with_immediate(alu, len, imm).arg(SRC, self.reg(a)),
                    None => Inst::new(alu.to_register(), len),
                }
            }
        };
        self.with_both(inst.kind(if op.is_commutative() { Kind::Commutative } else { Kind::Plain }), SRC, a, b)
    }

    /// `lea` needs no copy of an operand, and takes in a neighbouring sum or shift.
    fn add(&mut self, len: u8, a: Value, b: Value) -> Inst {
        let address = match self.immediate(b).filter(|imm| imm.unsigned_abs() < 1 << 30) {
            Some(disp) => match self.take(a, Op::Binary(Binary::Add)).filter(|args| self.f.bits(args[1]).is_none()) {
                Some(args) => self.sum(args[0], args[1], disp, false),
                None => self.based_on(a, disp),
            },
            // An operand that may have been spilled is better read by `add`.
            None if [a, b].iter().any(|&arg| matches!(self.home(arg), Some(Home::Memory { .. }))) => {
                let scaled = [a, b].iter().any(|&arg| self.take(arg, Op::Binary(Binary::Shl)).is_some());
                if !scaled {
                    return self.with_both(Inst::new(Alu::Add.to_register(), len).kind(Kind::Commutative), SRC, a, b);
                }
                self.sum(a, b, 0, false)
            }
            None => self.sum(a, b, 0, false),
        };
        Inst::new(LEA, len).memory(address)
    }

    pub(super) fn complement_of(&self, value: Value) -> Option<Value> {
        let args = self.as_op(value, Op::Binary(Binary::Xor))?;
        (self.f.bits(args[1]) == Some(self.ty(value).elem.ones())).then(|| args[0])
    }

    /// The same, if the current instruction may take the complementing in.
    pub(super) fn complemented(&self, value: Value) -> Option<Value> {
        self.complement_of(value).filter(|&inner| self.is_near(value) && self.complement_of(inner).is_none())
    }

    /// The operands of `a & b` as `!x & y`, if it has that form.
    pub(super) fn and_not(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        self.complemented(a).map(|x| (x, b)).or_else(|| self.complemented(b).map(|x| (x, a)))
    }

    fn and(&mut self, ty: Type, a: Value, b: Value) -> Option<Inst> {
        if let Some(bytes) = [1, 2, 4].into_iter().find(|bytes| self.f.bits(b) == Some((1 << (8 * bytes)) - 1)) {
            return Some(self.reading(Inst::new(extend(bytes, false), 4).width(bytes), a));
        }
        let (x, y) = self.and_not(a, b).filter(|_| self.f.bits(b).is_none())?;
        Some(self.with_both(Inst::new(ANDN, len_of(ty)), VVVV, x, y))
    }

    fn shift(&mut self, op: Binary, ty: Type, a: Value, count: Value) -> Inst {
        let (len, bits) = (len_of(ty), ty.elem.bits() as i32);
        let Some(imm) = self.f.bits(count).map(|count| count as i32 & (bits - 1)) else {
            // The instructions look at just the low bits of the count.
            let is_wrap = |mask| self.immediate(mask).is_some_and(|mask| !mask & (bits - 1) == 0);
            let count =
                self.take(count, Op::Binary(Binary::And)).filter(|args| is_wrap(args[1])).map_or(count, |args| args[0]);
            if op != Binary::Rotl {
                return self.with_both(shift_by_register(op, len), VVVV, count, a);
            }
            let (a, count) = (self.reg(a), self.reg(count));
            let back = self.temp(ty, Inst::new(NEG, len).arg(SRC, count));
            let high = self.temp(ty, shift_by_register(Binary::Shl, len).arg(RM, a).arg(VVVV, count));
            let low = self.temp(ty, shift_by_register(Binary::ShrU, len).arg(RM, a).arg(VVVV, back));
            return Inst::new(Alu::Or.to_register(), len).kind(Kind::Commutative).arg(SRC, high).arg(RM, low);
        };
        let digit = match op {
            Binary::Rotl => return self.reading(Inst::new(RORX, len).imm(-imm & (bits - 1)), a),
            // A count of zero leaves the upper half of the register to chance.
            _ if imm == 0 => return self.reading(Inst::new(LOAD, len), a),
            Binary::Shl => 4,
            Binary::ShrU => 5,
            _ => 7,
        };
        Inst::new(Opcode(0xc1 | IMM8 | DST_IN_RM).digit(digit), len).arg(SRC, self.reg(a)).imm(imm)
    }

    /// A comparison, `Any` or `All`, as 0 or 1.
    pub(super) fn materialise(&mut self, value: Value) -> Inst {
        let cc = self.test(value);
        let byte = self.temp(Type::I8, Inst::new(SET.plus(cc.0.into()), 1));
        Inst::new(extend(1, false), 4).width(1).arg(RM, byte)
    }

    /// Gives the condition that then holds if `value` is true.
    pub(super) fn set_flags(&mut self, value: Value) -> Cc {
        if let Some(opposite) = self.complemented(value) {
            return self.set_flags(opposite).opposite();
        }
        if matches!(self.f[value].op, Op::Cmp(_) | Op::Any | Op::All) && self.is_near(value) {
            return self.test(value);
        }
        let reg = self.reg(value);
        self.push(Inst::new(TEST, 4).arg(SRC, reg).arg(RM, reg));
        Cc::NOT_EQUAL
    }

    fn test(&mut self, value: Value) -> Cc {
        let inst = &self.f[value];
        match inst.op {
            Op::Cmp(cond) if cond.is_float() => self.test_floats(cond, inst.args[0], inst.args[1]),
            Op::Cmp(cond) => self.test_integers(cond, inst.args[0], inst.args[1]),
            op => self.test_mask(op == Op::All, inst.args[0]),
        }
    }

    fn test_integers(&mut self, cond: Cond, a: Value, b: Value) -> Cc {
        let compare = Inst::new(Alu::Cmp.to_register(), len_of(self.ty(a)));
        // The second operand may be an immediate or in memory.
        let rank = |value: Value| match self.immediate(value) {
            Some(_) => 3,
            None if self.can_read(&compare, value) => 2,
            None => u8::from(self.home(value).is_some() || !self.is_near(value)),
        };
        let swap = rank(a) > rank(b);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let inst = match (self.immediate(b), self.take(a, Op::Binary(Binary::And))) {
            (Some(0), Some(args)) => match self.immediate(args[1]) {
                Some(imm) => self.reading(Inst::new(TEST_IMM, compare.len).imm(imm), args[0]),
                None => self.with_both(Inst::new(TEST, compare.len).kind(Kind::Commutative), SRC, args[0], args[1]),
            },
            (Some(imm), _) => self.reading(with_immediate(Alu::Cmp, compare.len, imm), a),
            _ => self.with_both(compare, SRC, a, b),
        };
        self.push(inst);
        let both_ways = match cond {
            Cond::Eq => [Cc::EQUAL; 2],
            Cond::Ne => [Cc::NOT_EQUAL; 2],
            Cond::LtS => [Cc::LESS, Cc::GREATER],
            Cond::LeS => [Cc::LESS_OR_EQUAL, Cc::GREATER_OR_EQUAL],
            Cond::LtU => [Cc::BELOW, Cc::ABOVE],
            _ => [Cc::BELOW_OR_EQUAL, Cc::ABOVE_OR_EQUAL],
        };
        both_ways[usize::from(swap)]
    }

    fn test_floats(&mut self, cond: Cond, a: Value, b: Value) -> Cc {
        let ty = self.ty(a);
        if matches!(cond, Cond::FLt | Cond::FLe) {
            // NaN sets the carry flag, so only "above" excludes it.
            let inst = self.with_both(self.on(float(0x2e, ty.elem, true), ty), SRC, b, a);
            self.push(inst);
            return if cond == Cond::FLt { Cc::ABOVE } else { Cc::ABOVE_OR_EQUAL };
        }
        let (mask_type, compare) = (self.mask_type(ty.with_lanes(2)), self.compare(cond, &[a, b], false));
        let lane = self.temp(mask_type, compare);
        let out = if self.avx512 {
            Inst::new(mask(KMOV_OUT, 8), 16).width(0).arg(RM, lane)
        } else {
            Inst::new(MOVD_OUT, 16).arg(VVVV, lane)
        };
        let bits = self.temp(Type::I32, out);
        self.push(Inst::new(TEST_IMM, 4).arg(RM, bits).imm(1));
        Cc::NOT_EQUAL
    }
}
