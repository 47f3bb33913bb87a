//! Arithmetic on vectors, and on scalar floats.

use davit_ir::{Binary, Cast, Op, Scalar, Type, Unary, Value};
use smallvec::SmallVec;

use super::{Selector, len_of};
use crate::x64::inst::*;
use crate::x64::opcode::*;

/// The truth tables of the three operands of `vpternlog`.
const TRUTH: [u8; 3] = [0xf0, 0xcc, 0xaa];
const LOW_HALF: u64 = u32::MAX as u64;

type Leaves = SmallVec<[Value; 3]>;

impl Selector<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> Inst {
        let davit_ir::Inst { op, ty, ref args, .. } = self.f[value];
        match op {
            Op::Fma => self.fused(ty, args),
            Op::Unary(op) => self.vector_unary(op, ty, args[0]),
            Op::Binary(Binary::And | Binary::Or | Binary::Xor) => self.bitwise(value),
            Op::Binary(op) => self.vector_binary(op, ty, args[0], args[1]),
            _ => unreachable!("{op:?} is not lowered"),
        }
    }

    /// Whether [`Self::arithmetic`] ends in an instruction that works on lanes of the value's size.
    pub(super) fn takes_mask(&self, value: Value) -> bool {
        let inst = &self.f[value];
        match inst.op {
            Op::Binary(Binary::And | Binary::Or | Binary::Xor) => inst.ty.elem.bytes() >= 4,
            op => matches!(op, Op::Binary(_) | Op::Unary(_) | Op::Fma),
        }
    }

    fn vector_binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Inst {
        let on_floats = |byte| float(byte, ty.elem, ty.is_vector());
        let opcode = match op {
            Binary::FAdd => on_floats(0x58),
            Binary::FMul => on_floats(0x59),
            Binary::FSub => on_floats(0x5c),
            Binary::FMin => on_floats(0x5d),
            Binary::FDiv => on_floats(0x5e),
            Binary::FMax => on_floats(0x5f),
            Binary::Mul if ty.elem == Scalar::I64 => return self.multiply_long(ty, a, b),
            Binary::MulHiS | Binary::MulHiU if ty.elem == Scalar::I32 => return self.multiply_high(op, ty, a, b),
            Binary::Shl | Binary::ShrS | Binary::ShrU | Binary::Rotl => match self.f.bits(b) {
                Some(count) => return self.reading(self.shift_by(op, ty, count as i32 & 63), a),
                None if self.ty(b).is_vector() => integer(op, ty.elem),
                None => return self.shift_words(op, ty, a, b),
            },
            _ => integer(op, ty.elem),
        };
        let kind = if op.is_commutative() { Kind::Commutative } else { Kind::Plain };
        self.with_both(self.on(opcode, ty).kind(kind), VVVV, a, b)
    }

    /// Only the EVEX form can read memory.
    pub(super) fn shift_by(&self, op: Binary, ty: Type, count: i32) -> Inst {
        let inst = self.on(shift(op, ty.elem), ty).imm(count);
        if inst.len == 64 || inst.op.has(ONLY_EVEX) { inst } else { inst.width(0) }
    }

    /// Shifts 16-bit lanes by a scalar.
    fn shift_words(&mut self, op: Binary, ty: Type, a: Value, count: Value) -> Inst {
        let byte = match op {
            Binary::Shl => 0xf1,
            Binary::ShrU => 0xd1,
            _ => 0xe1,
        };
        let count = self.reading(Inst::new(extend(2, false), 4).width(2), count);
        let count = self.temp(Type::I32, count);
        let count = self.temp(Type::F32, Inst::new(MOVD_IN, 16).width(4).arg(RM, count));
        self.on(avx(M0F | byte), ty).width(16).arg(VVVV, self.reg(a)).arg(RM, count)
    }

    /// If the 64-bit lanes of `value` extend their low halves in this way, something with the same low halves.
    fn low_halves(&self, value: Value, signed: bool) -> Option<Value> {
        let inst = &self.f[value];
        let fits = |bits: u64| if signed { i32::try_from(bits as i64).is_ok() } else { bits <= LOW_HALF };
        let constant = || self.f.bits(inst.args[1]);
        let extends = match inst.op {
            Op::Const(bits) => fits(bits),
            Op::Splat => self.low_halves(inst.args[0], signed).is_some(),
            Op::Cast(Cast::Sext) => signed,
            Op::Cast(Cast::Zext) => !signed || self.ty(inst.args[0]).elem.bits() < 32,
            Op::Binary(Binary::And) if !signed && constant() == Some(LOW_HALF) => return Some(inst.args[0]),
            Op::Binary(Binary::And) => constant().is_some_and(|bits| bits <= LOW_HALF && fits(bits)),
            Op::Binary(Binary::ShrU) => {
                constant().is_some_and(|count| fits(u64::MAX >> (count % 64)) && count % 64 > 0)
            }
            Op::Binary(Binary::ShrS) => signed && constant().is_some_and(|count| count % 64 >= 32),
            _ => false,
        };
        extends.then_some(value)
    }

    fn multiply_long(&mut self, ty: Type, a: Value, b: Value) -> Inst {
        let product = |this: &Self, op| this.on(op, ty).kind(Kind::Commutative);
        for (signed, op) in [(false, PMULUDQ), (true, PMULDQ)] {
            if let (Some(a), Some(b)) = (self.low_halves(a, signed), self.low_halves(b, signed)) {
                return product(self, op).arg(VVVV, self.reg(a)).arg(RM, self.reg(b));
            }
        }
        if self.avx512 {
            return self.with_both(product(self, integer(Binary::Mul, ty.elem)), VVVV, a, b);
        }
        let add = product(self, integer(Binary::Add, ty.elem));
        let mut cross = None;
        for (x, y) in [(a, b), (b, a)] {
            if self.low_halves(x, false).is_none() {
                let (high, low) = (self.high_halves(ty, x), self.reg(y));
                let term = self.temp(ty, product(self, PMULUDQ).arg(VVVV, high).arg(RM, low));
                cross = Some(cross.map_or(term, |earlier| self.temp(ty, add.arg(VVVV, earlier).arg(RM, term))));
            }
        }
        let cross = self.temp(ty, self.shift_by(Binary::Shl, ty, 32).arg(RM, cross.expect("one operand is long")));
        let low = product(self, PMULUDQ).arg(VVVV, self.reg(a)).arg(RM, self.reg(b));
        add.arg(VVVV, self.temp(ty, low)).arg(RM, cross)
    }

    /// A register with the odd 32-bit lanes of `value` in its even ones.
    fn high_halves(&mut self, pairs: Type, value: Value) -> VReg {
        match self.f[value].op {
            Op::Const(_) | Op::Splat if self.ty(value).elem == Scalar::I32 => self.reg(value),
            Op::Const(bits) => self.constant(pairs, &[bits >> 32]),
            _ => {
                let inst = self.shift_by(Binary::ShrU, pairs, 32).arg(RM, self.reg(value));
                self.temp(pairs, inst)
            }
        }
    }

    /// Multiplies the even lanes and the odd ones into 64 bits each, and interleaves the high halves.
    fn multiply_high(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Inst {
        let pairs = Type::new(Scalar::I64, len_of(ty) / 8);
        let product = self.on(if op == Binary::MulHiS { PMULDQ } else { PMULUDQ }, pairs).kind(Kind::Commutative);
        let even = product.arg(VVVV, self.reg(a)).arg(RM, self.reg(b));
        let even = self.temp(pairs, even);
        let odd = product.arg(VVVV, self.high_halves(pairs, a)).arg(RM, self.high_halves(pairs, b));
        let odd = self.temp(pairs, odd);
        let even = self.temp(pairs, self.shift_by(Binary::ShrU, pairs, 32).arg(RM, even));
        if !self.avx512 {
            return self.on(PBLENDD, ty).arg(VVVV, even).arg(RM, odd).imm(0xaa);
        }
        let high = self.constant(pairs, &[!LOW_HALF]);
        let inst = self.on(PTERNLOG, ty).kind(Kind::Ternary).imm((TRUTH[0] | TRUTH[1] & TRUTH[2]).into());
        inst.arg(SRC, even).arg(VVVV, odd).arg(RM, high)
    }

    fn vector_unary(&mut self, op: Unary, ty: Type, a: Value) -> Inst {
        let wide = ty.elem.bytes() == 8;
        let round = |mode: i32| (avx(M3A | 8).plus(u32::from(wide) + 2 * u32::from(!ty.is_vector())), 8 | mode);
        let (opcode, imm) = match op {
            Unary::FNeg | Unary::FAbs => {
                let (whole, sign) = (ty.with_lanes(ty.lanes.max(2)), 1 << (ty.elem.bits() - 1));
                let (op, bits) = if op == Unary::FNeg { (PXOR, sign) } else { (PAND, sign - 1) };
                let inst = self.on(op.when(wide, EW), whole).kind(Kind::Commutative);
                return inst.arg(VVVV, self.reg(a)).arg(RM, self.constant(whole, &[bits]));
            }
            Unary::RsqrtEstimate | Unary::RecipEstimate => {
                let root = op == Unary::RsqrtEstimate;
                let op = if self.avx512 {
                    avx(EVEX | M38 | 0x4c).when(root, 2)
                } else {
                    Opcode(VEX | M0F | 0x52).when(!root, 1)
                };
                return self.reading(self.on(op, ty.with_lanes(ty.lanes.max(2))), a);
            }
            Unary::Abs => (PABS.of(ty.elem), 0),
            Unary::Clz => (avx(EVEX | M38 | 0x44), 0),
            Unary::Sqrt => (float(0x51, ty.elem, ty.is_vector()), 0),
            Unary::Rint => round(0),
            Unary::Floor => round(1),
            Unary::Ceil => round(2),
            Unary::Trunc => round(3),
            Unary::Popcount => (POPCNT.of(ty.elem), 0),
            Unary::Ctz => unreachable!("{op:?} is legalised away"),
        };
        let inst = self.on(opcode.when(wide, EW), ty).imm(imm);
        if ty.is_vector() { self.reading(inst, a) } else { inst.arg(VVVV, self.reg(a)).arg(RM, self.reg(a)) }
    }

    fn fused(&mut self, ty: Type, args: &[Value]) -> Inst {
        let unsigned = |value| self.as_op(value, Op::Unary(Unary::FNeg)).map_or((value, 0), |args| (args[0], 1));
        let [(a, negate_a), (b, negate_b), (c, negate_c)] = [0, 1, 2].map(|at| unsigned(args[at]));
        let step = u32::from(!ty.is_vector()) + 2 * negate_c + 4 * (negate_a ^ negate_b);
        let inst = self.on(FMADD.plus(step).when(ty.elem == Scalar::F64, W), ty).kind(Kind::Fma { addend: SRC as u8 });
        self.with_three(inst, [c, a, b])
    }

    /// Sets `SRC`, `VVVV` and `RM`, then moves to the last any that can be read from memory.
    fn with_three(&mut self, mut inst: Inst, mut operands: [Value; 3]) -> Inst {
        if let Some(at) = operands.iter().rposition(|&operand| self.can_read(&inst, operand)).filter(|&at| at < 2) {
            inst.swap(SRC + at, RM);
            operands.swap(at, 2);
        }
        let inst = inst.arg(SRC, self.reg(operands[0])).arg(VVVV, self.reg(operands[1]));
        self.reading(inst, operands[2])
    }

    fn bitwise(&mut self, value: Value) -> Inst {
        let davit_ir::Inst { op: Op::Binary(op), ty, ref args, .. } = self.f[value] else { unreachable!() };
        let wide = ty.elem.bytes() == 8;
        if let Some((leaves, table)) = self.avx512.then(|| self.logic_tree(op, args)).flatten() {
            let inst = self.on(PTERNLOG.when(wide, W), ty).kind(Kind::Ternary).imm(table.into());
            if let [a, b, c] = leaves[..] {
                return self.with_three(inst, [a, b, c]);
            }
            let (a, b) = (self.reg(leaves[0]), self.reg(leaves[leaves.len() - 1]));
            return inst.arg(SRC, a).arg(VVVV, b).arg(RM, b);
        }
        match self.and_not(args[0], args[1]).filter(|_| op == Binary::And) {
            Some((x, y)) => self.with_both(self.on(PANDN.when(wide, EW), ty), VVVV, x, y),
            None => self.vector_binary(op, ty, args[0], args[1]),
        }
    }

    /// As much of a tree of bitwise operations as has three inputs, if that is more than its root.
    fn logic_tree(&self, op: Binary, args: &[Value]) -> Option<(Leaves, u8)> {
        let can_grow = [0, 1].map(|at| self.bitwise_parts(args[at]).is_some());
        let depths = [[3, 3], [2, 2], [1, 1], [3, 0], [0, 3], [2, 0], [0, 2], [1, 0], [0, 1]];
        depths.into_iter().filter(|depth| (0..2).any(|at| can_grow[at] && depth[at] > 0)).find_map(|depth| {
            let mut leaves = Leaves::new();
            let (a, b) = (self.truth(args[0], depth[0], &mut leaves)?, self.truth(args[1], depth[1], &mut leaves)?);
            (!leaves.is_empty()).then(|| (leaves, davit_ir::eval::binary(op, Scalar::I8, a.into(), b.into()) as u8))
        })
    }

    fn bitwise_parts(&self, value: Value) -> Option<(Binary, [Value; 2])> {
        let inst = &self.f[value];
        match inst.op {
            Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => (self.is_private(value)
                || self.complemented(value).is_some())
            .then(|| (op, [inst.args[0], inst.args[1]])),
            _ => None,
        }
    }

    /// The truth table of `value` over the leaves, which it adds to.
    fn truth(&self, value: Value, depth: u8, leaves: &mut Leaves) -> Option<u8> {
        if self.f.bits(value) == Some(self.ty(value).elem.ones()) {
            return Some(0xff);
        }
        if let Some((op, [a, b])) = self.bitwise_parts(value).filter(|_| depth > 0) {
            let (a, b) = (self.truth(a, depth - 1, leaves)?, self.truth(b, depth - 1, leaves)?);
            return Some(davit_ir::eval::binary(op, Scalar::I8, a.into(), b.into()) as u8);
        }
        if !leaves.contains(&value) && leaves.len() < 3 {
            leaves.push(value);
        }
        leaves.iter().position(|&leaf| leaf == value).map(|at| TRUTH[at])
    }
}
