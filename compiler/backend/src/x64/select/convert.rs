//! Casts.

use davit_ir::{Cast, Scalar, Type, Value};

use super::{Selector, class_of, len_of};
use crate::x64::inst::*;
use crate::x64::opcode::*;

/// Where the six pairs of integer sizes come in the rows of `vpmovzx`, `vpmovsx` and `vpmov`.
fn size_pair(narrow: Scalar, wide: Scalar) -> u32 {
    [0, 2, 3][narrow.bytes().ilog2() as usize] + wide.bytes().ilog2() - 1
}

/// Truncates a vector, given in `VVVV`, into a register or memory.
pub fn narrow(to: Type, from: Type) -> Inst {
    let op = Opcode(EVEX | PF3 | M38 | DST_IN_RM | 0x30).plus(size_pair(to.elem, from.elem));
    Inst::new(op, len_of(from)).width(len_of(from) / (from.elem.bytes() / to.elem.bytes()) as u8)
}

/// Moves the low `bytes` of a general register to a vector register.
pub fn move_in(bytes: u32) -> Inst {
    Inst::new(MOVD_IN.when(bytes == 8, W), 16).width(bytes.max(4) as u8)
}

pub fn move_out(bytes: u32, from: VReg) -> Inst {
    Inst::new(MOVD_OUT.when(bytes == 8, W), 16).arg(VVVV, from)
}

impl Selector<'_> {
    pub(super) fn convert(&mut self, cast: Cast, ty: Type, a: Value) -> Inst {
        let from = self.ty(a);
        match cast {
            Cast::Bitcast if class_of(ty) == Class::General => move_out(ty.bytes(), self.reg(a)),
            Cast::Bitcast => self.reading(move_in(ty.bytes()), a),
            Cast::Trunc => narrow(ty, from).arg(VVVV, self.reg(a)),
            _ if ty.is_vector() => self.convert_vector(cast, ty, a),
            _ => self.convert_scalar(cast, ty, a),
        }
    }

    fn convert_scalar(&mut self, cast: Cast, ty: Type, a: Value) -> Inst {
        let (from, unsigned) = (self.ty(a), matches!(cast, Cast::FToU | Cast::UToF));
        let width = from.bytes() as u8;
        match cast {
            Cast::Sext if from == Type::BOOL => Inst::new(NEG, len_of(ty)).arg(SRC, self.reg(a)),
            Cast::Sext => self.reading(Inst::new(extend(width, true), len_of(ty)).width(width), a),
            Cast::Zext => self.reading(Inst::new(extend(width, false), 4).width(width), a),
            Cast::FToS | Cast::FToU => {
                // Here W is the size of the integer.
                let op = Opcode(float(if unsigned { EVEX | 0x78 } else { 0x2c }, from.elem, false).0 & !EW);
                self.convert_float(self.on(op.when(ty == Type::I64, W), from), cast, a)
            }
            Cast::SToF | Cast::UToF => {
                let op = Opcode(float(if unsigned { EVEX | 0x7b } else { 0x2a }, ty.elem, false).0 & !EW);
                let inst = Inst::new(op.when(from == Type::I64, W), 16).width(width).arg(VVVV, self.zero());
                self.reading(inst, a)
            }
            Cast::FConvert => self.on(float(0x5a, from.elem, false), from).arg(VVVV, self.reg(a)).arg(RM, self.reg(a)),
            Cast::FromHalf => {
                let bits = self.reading(move_in(2), a);
                Inst::new(CVTPH2PS, 16).width(8).arg(RM, self.temp(ty, bits))
            }
            _ => {
                let half = Inst::new(CVTPS2PH, 16).arg(VVVV, self.reg(a));
                move_out(2, self.temp(from, half))
            }
        }
    }

    /// The unsigned conversions give all ones for NaN and negative numbers, so those become zero first.
    fn convert_float(&mut self, inst: Inst, cast: Cast, a: Value) -> Inst {
        if cast != Cast::FToU {
            return self.reading(inst, a);
        }
        let ty = self.ty(a);
        let positive = self.on(float(0x5f, ty.elem, ty.is_vector()), ty).arg(VVVV, self.reg(a)).arg(RM, self.zero());
        inst.arg(RM, self.temp(ty, positive))
    }

    fn convert_vector(&mut self, cast: Cast, ty: Type, a: Value) -> Inst {
        let from = self.ty(a);
        let (long_input, long_result) = (from.elem.bytes() == 8, ty.elem.bytes() == 8);
        let bits = match (cast, long_input, long_result) {
            (Cast::Zext, ..) => P66 | M38 | (0x30 + size_pair(from.elem, ty.elem)),
            (Cast::Sext, ..) => P66 | M38 | (0x20 + size_pair(from.elem, ty.elem)),
            (Cast::FromHalf, ..) => CVTPH2PS.0,
            (Cast::ToHalf, ..) => return Inst::new(CVTPS2PH, len_of(from)).arg(VVVV, self.reg(a)),
            (Cast::FConvert, ..) => float(0x5a, from.elem, true).0,
            (Cast::SToF, _, false) => M0F | 0x5b | if long_input { EVEX } else { 0 },
            (Cast::SToF, _, true) => PF3 | M0F | 0xe6 | if long_input { EVEX } else { 0 },
            (Cast::UToF, _, false) => EVEX | PF2 | M0F | 0x7a,
            (Cast::UToF, _, true) => EVEX | PF3 | M0F | 0x7a,
            (Cast::FToS, false, false) => PF3 | M0F | 0x5b,
            (Cast::FToS, true, false) => P66 | M0F | 0xe6,
            (Cast::FToS, _, true) => EVEX | P66 | M0F | 0x7a,
            (_, _, false) => EVEX | M0F | 0x78,
            (_, _, true) => EVEX | P66 | M0F | 0x78,
        };
        let len = len_of(ty).max(len_of(from));
        let width = len / (ty.elem.bytes() / from.elem.bytes()).max(1) as u8;
        self.convert_float(Inst::new(Opcode(VEX | bits).when(long_input, EW), len).width(width), cast, a)
    }
}
