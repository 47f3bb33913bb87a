//! The lanewise operations in Cranelift's IR.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};
use davit_ir::eval::float_bits;
use davit_ir::{Binary, Cast, Cond, Op, Scalar, Type, Unary};

use super::translate::{Translator, register};

impl Translator<'_> {
    pub fn arithmetic(&mut self, op: Op, ty: Type, from: Type, args: &[Value]) -> Value {
        let (inst, graph) = match op {
            Op::Binary(op) => self.b.ins().Binary(binary(op), register(ty), args[0], args[1]),
            Op::Unary(op) => self.b.ins().Unary(unary(op), register(ty), args[0]),
            Op::Fma => return self.b.ins().fma(args[0], args[1], args[2]),
            Op::Cmp(cond) => return self.compare(cond, args[0], args[1]),
            Op::Cast(cast) => return self.cast(cast, ty, from, args[0]),
            Op::Select => return self.select(ty, args[0], args[1], args[2]),
            _ => unreachable!("{op:?} is not lowered"),
        };
        graph.first_result(inst)
    }

    fn select(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Value {
        if !ty.is_vector() {
            return self.b.ins().select(condition, yes, no);
        }
        let mask = self.bitcast(register(ty), condition);
        self.b.ins().bitselect(mask, yes, no)
    }

    fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        let ins = self.b.ins();
        match cond {
            Cond::Eq => ins.icmp(IntCC::Equal, a, b),
            Cond::Ne => ins.icmp(IntCC::NotEqual, a, b),
            Cond::LtS => ins.icmp(IntCC::SignedLessThan, a, b),
            Cond::LeS => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            Cond::LtU => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Cond::LeU => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            Cond::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Cond::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
            Cond::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Cond::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }

    fn cast(&mut self, cast: Cast, ty: Type, from: Type, a: Value) -> Value {
        let (to, ins) = (register(ty), self.b.ins());
        match cast {
            Cast::Zext | Cast::Sext if ty.is_vector() => {
                (from.elem.bytes().ilog2()..ty.elem.bytes().ilog2()).fold(a, |a, _| {
                    if cast == Cast::Sext { self.b.ins().swiden_low(a) } else { self.b.ins().uwiden_low(a) }
                })
            }
            Cast::Sext if from == Type::BOOL => ins.bmask(to, a),
            Cast::Zext if ty == Type::I8 => a,
            Cast::Zext => ins.uextend(to, a),
            Cast::Sext => ins.sextend(to, a),
            Cast::Trunc => ins.ireduce(to, a),
            Cast::FToS => {
                let (saturated, least) = (ins.fcvt_to_sint_sat(to, a), 1u64 << (ty.elem.bits() - 1));
                let limit = self.constant(from, &[float_bits(from.elem, least as f64)]);
                let (fits, least) = (self.compare(Cond::FLt, a, limit), self.constant(ty, &[least]));
                self.select(ty, fits, saturated, least)
            }
            Cast::FToU => ins.fcvt_to_uint_sat(to, a),
            Cast::SToF => ins.fcvt_from_sint(to, a),
            Cast::UToF => ins.fcvt_from_uint(to, a),
            Cast::FConvert => match (ty.elem, ty.is_vector()) {
                (Scalar::F64, false) => ins.fpromote(to, a),
                (Scalar::F64, true) => ins.fvpromote_low(a),
                (_, false) => ins.fdemote(to, a),
                (_, true) => ins.fvdemote(a),
            },
            Cast::FromHalf | Cast::ToHalf | Cast::Bitcast => unreachable!("{cast:?} is legalised away"),
        }
    }
}

fn binary(op: Binary) -> Opcode {
    match op {
        Binary::Add => Opcode::Iadd,
        Binary::Sub => Opcode::Isub,
        Binary::Mul => Opcode::Imul,
        Binary::MulHiS => Opcode::Smulhi,
        Binary::MulHiU => Opcode::Umulhi,
        Binary::DivS => Opcode::Sdiv,
        Binary::DivU => Opcode::Udiv,
        Binary::RemS => Opcode::Srem,
        Binary::RemU => Opcode::Urem,
        Binary::And => Opcode::Band,
        Binary::Or => Opcode::Bor,
        Binary::Xor => Opcode::Bxor,
        Binary::Shl => Opcode::Ishl,
        Binary::ShrS => Opcode::Sshr,
        Binary::ShrU => Opcode::Ushr,
        Binary::Rotl => Opcode::Rotl,
        Binary::MinS => Opcode::Smin,
        Binary::MinU => Opcode::Umin,
        Binary::MaxS => Opcode::Smax,
        Binary::MaxU => Opcode::Umax,
        Binary::FAdd => Opcode::Fadd,
        Binary::FSub => Opcode::Fsub,
        Binary::FMul => Opcode::Fmul,
        Binary::FDiv => Opcode::Fdiv,
        Binary::FMin | Binary::FMax => unreachable!("{op:?} is legalised away"),
    }
}

fn unary(op: Unary) -> Opcode {
    match op {
        Unary::Abs => Opcode::Iabs,
        Unary::Clz => Opcode::Clz,
        Unary::Ctz => Opcode::Ctz,
        Unary::Popcount => Opcode::Popcnt,
        Unary::FNeg => Opcode::Fneg,
        Unary::FAbs => Opcode::Fabs,
        Unary::Sqrt => Opcode::Sqrt,
        Unary::Floor => Opcode::Floor,
        Unary::Ceil => Opcode::Ceil,
        Unary::Trunc => Opcode::Trunc,
        Unary::Rint => Opcode::Nearest,
        Unary::RsqrtEstimate | Unary::RecipEstimate => unreachable!("{op:?} is legalised away"),
    }
}
