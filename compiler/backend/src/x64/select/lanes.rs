//! Between scalars and the lanes of vectors.

use davit_ir::{Op, Scalar, Type, Value};

use super::convert::{move_in, move_out};
use super::{Selector, len_of};
use crate::x64::inst::*;
use crate::x64::opcode::*;

/// Puts `high` after `low`, each of `bytes`.
pub fn concatenate(bytes: u8, low: VReg, high: VReg) -> Inst {
    Inst::new(insert(bytes), 2 * bytes).width(bytes).arg(VVVV, low).arg(RM, high).imm(1)
}

impl Selector<'_> {
    pub(super) fn move_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Inst {
        match op {
            Op::Splat => self.splat(ty, args[0]),
            Op::Build => self.build(ty, args),
            Op::Extract(lane) => self.extract(ty, args[0], lane),
            Op::Insert(lane) => {
                let vector = self.reg(args[0]);
                self.insert(vector, args[1], lane)
            }
            _ => unreachable!("{op:?} moves no lanes"),
        }
    }

    fn splat(&mut self, ty: Type, scalar: Value) -> Inst {
        let size = ty.elem.bytes() as u8;
        let broadcast = Inst::new(PBROADCAST.of(ty.elem), len_of(ty)).width(size);
        if ty.elem.is_float() || self.can_read(&broadcast, scalar) {
            return self.reading(broadcast, scalar);
        }
        let reg = self.reg(scalar);
        if self.avx512 {
            return Inst::new(PBROADCAST_GPR.of(ty.elem), len_of(ty)).width(0).arg(RM, reg);
        }
        broadcast.arg(RM, self.temp(Type::F64, move_in(size.into()).arg(RM, reg)))
    }

    fn build(&mut self, ty: Type, scalars: &[Value]) -> Inst {
        if ty.bytes() > 16 {
            let half = ty.with_lanes(ty.lanes / 2);
            let [low, high] = [0, 1].map(|at| {
                let inst = self.build(half, &scalars[at * usize::from(half.lanes)..][..half.lanes.into()]);
                self.temp(half, inst)
            });
            return concatenate(half.bytes() as u8, low, high);
        }
        let mut vector = if ty.elem.is_float() {
            self.reg(scalars[0])
        } else {
            let first = self.reading(move_in(ty.elem.bytes()), scalars[0]);
            self.temp(ty, first)
        };
        for lane in 1..ty.lanes - 1 {
            let inst = self.insert(vector, scalars[usize::from(lane)], lane);
            vector = self.temp(ty, inst);
        }
        self.insert(vector, scalars[scalars.len() - 1], ty.lanes - 1)
    }

    /// Into a vector of 16 bytes.
    fn insert(&mut self, vector: VReg, scalar: Value, lane: u8) -> Inst {
        let elem = self.ty(scalar).elem;
        let (op, width, imm) = match elem {
            Scalar::F32 => (INSERTPS, 4, lane << 4),
            Scalar::F64 if lane == 0 => (load_vector(8), 0, 0),
            Scalar::F64 => (MOVLHPS, 8, 0),
            _ => (PINSR.of(elem), elem.bytes() as u8, lane),
        };
        self.reading(Inst::new(op, 16).width(width).imm(imm.into()).arg(VVVV, vector), scalar)
    }

    /// The 16 bytes of a vector that start at `16 * index`.
    pub(super) fn quarter(&mut self, vector: VReg, len: u8, index: u8) -> VReg {
        if index == 0 {
            vector
        } else {
            self.temp(Type::F64, Inst::new(extract(16), len).arg(VVVV, vector).imm(index.into()))
        }
    }

    fn extract(&mut self, ty: Type, vector: Value, lane: u8) -> Inst {
        let (size, len, whole) = (ty.bytes() as u8, len_of(self.ty(vector)), self.reg(vector));
        let (index, offset) = (lane * size / 16, lane * size % 16);
        if ty.elem.is_float() && offset == 0 {
            return Inst::new(extract(16), len).arg(VVVV, whole).imm(index.into());
        }
        let quarter = self.quarter(whole, len, index);
        match ty.elem {
            Scalar::F32 | Scalar::F64 => Inst::new(PSHUFD, 16).arg(RM, quarter).imm((offset / 4 + 0xec).into()),
            _ if offset == 0 => move_out(size.into(), quarter),
            elem => Inst::new(PEXTR.of(elem).with(DST_IN_RM), 16).arg(VVVV, quarter).imm((offset / size).into()),
        }
    }
}
