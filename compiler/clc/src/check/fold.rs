//! Builds instructions, and folds those whose operands are constants by the IR's own rules.

use davit_ir::{Cast, Op, Span, eval};
use smallvec::SmallVec;

use super::Checker;
use crate::tree::{Expr, Kind, Node};
use crate::types::Type;

pub type Lanes = SmallVec<[u64; 16]>;

/// Whether an operand is what a compound assignment finds in its place, perhaps converted.
pub fn is_current(mut operand: Expr) -> bool {
    while let Kind::Op(Op::Cast(_), [inner]) = operand.kind {
        operand = inner;
    }
    matches!(operand.kind, Kind::Current)
}

impl<'a> Checker<'a> {
    pub fn op(&self, op: Op, ty: Type<'a>, operands: &[Expr<'a>], span: Span) -> Expr<'a> {
        // A compound assignment reads its place after any call on its right.
        let last_first = operands.len() == 2 && is_current(operands[0]);
        self.ordered_op(op, ty, operands, last_first, span)
    }

    pub fn ordered_op(&self, op: Op, ty: Type<'a>, operands: &[Expr<'a>], last_first: bool, span: Span) -> Expr<'a> {
        if let Some(folded) = self.fold(op, ty, operands, span) {
            return folded;
        }
        let operands = self.arena.alloc_slice_copy(operands);
        self.node(if last_first { Kind::OpLastFirst(op, operands) } else { Kind::Op(op, operands) }, ty, span)
    }

    pub fn cast_op(&self, cast: Cast, ty: Type<'a>, operand: Expr<'a>) -> Expr<'a> {
        self.op(Op::Cast(cast), ty, &[operand], operand.span)
    }

    /// The same bits under another type of the same size.
    pub fn reinterpret(&self, value: Expr<'a>, ty: Type<'a>) -> Expr<'a> {
        if value.ty.lower() == ty.lower() {
            self.arena.alloc(Node { ty, ..*value })
        } else {
            self.cast_op(Cast::Bitcast, ty, value)
        }
    }

    pub fn constant_lanes(&self, ty: Type<'a>, lanes: &[u64], span: Span) -> Expr<'a> {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.constant(ty, lanes[0], span);
        }
        self.node(Kind::Lanes(self.arena.alloc_slice_copy(lanes)), ty, span)
    }

    /// The constant of type `ty` that `memory` starts with. Bytes past its end are zero.
    pub fn constant_in(&self, ty: Type<'a>, memory: &[u8], span: Span) -> Expr<'a> {
        let size = ty.lower().elem.bytes() as usize;
        let lane = |index: usize| {
            let bytes = memory.iter().skip(index * size).take(size);
            bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        self.constant_lanes(ty, &(0..ty.lower().lanes.into()).map(lane).collect::<Lanes>(), span)
    }

    fn fold(&self, op: Op, ty: Type<'a>, operands: &[Expr<'a>], span: Span) -> Option<Expr<'a>> {
        let first = operands.first().filter(|_| operands.iter().all(|operand| operand.is_constant()))?;
        let lane = |index| {
            let bits: SmallVec<[u64; 3]> = operands.iter().filter_map(|operand| operand.lane(index)).collect();
            match op {
                Op::Splat => Some(bits[0]),
                Op::PtrAdd => Some(bits[0].wrapping_add(bits[1])),
                _ => eval::lane(op, ty.lower().elem, first.ty.lower().elem, &bits),
            }
        };
        match op {
            Op::Cast(Cast::Bitcast) => {
                let mut memory = Vec::new();
                first.write_constant(&mut memory, 0).then(|| self.constant_in(ty, &memory, span))
            }
            _ if operands.iter().all(|operand| operand.bits().is_some()) => Some(self.constant(ty, lane(0)?, span)),
            _ => {
                let lanes: Lanes = (0..ty.lower().lanes.into()).map(lane).collect::<Option<_>>()?;
                Some(self.constant_lanes(ty, &lanes, span))
            }
        }
    }
}
