//! Shuffles of one or two registers.

use davit_ir::{Scalar, Type, Value};
use smallvec::SmallVec;

use super::lanes::concatenate;
use super::{Selector, len_of};
use crate::Isa;
use crate::legalise::ANY_LANE;
use crate::x64::inst::*;
use crate::x64::opcode::*;

/// Where each piece of the result comes from: its index in the first input, then the second, both taken to have `len`
/// bytes. The result may be shorter.
#[derive(Clone)]
struct Pattern {
    len: u8,
    /// The bytes of a piece.
    size: u8,
    from: SmallVec<[u8; 64]>,
}

impl Pattern {
    /// The pieces in one input.
    fn count(&self) -> u8 {
        self.len / self.size
    }

    fn used(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..).zip(self.from.iter().copied()).filter(|&(_, from)| from != ANY_LANE)
    }

    fn is(&self, expected: impl Fn(u8) -> u8) -> bool {
        self.used().all(|(at, from)| from == expected(at))
    }

    fn map(&self, change: impl Fn(u8, u8) -> u8) -> Self {
        let changed = |(at, &from): (u8, &u8)| if from == ANY_LANE { from } else { change(at, from) };
        Self { from: (0..).zip(&self.from).map(changed).collect(), ..*self }
    }

    /// The same in pieces of `size`, if it moves those whole.
    fn in_pieces(&self, size: u8) -> Option<Self> {
        if size <= self.size {
            let ratio = self.size / size;
            let cut = |&from: &u8| (0..ratio).map(move |at| if from == ANY_LANE { from } else { from * ratio + at });
            return Some(Self { size, from: self.from.iter().flat_map(cut).collect(), ..*self });
        }
        let ratio = size / self.size;
        let join = |run: &[u8]| {
            let first = run.iter().find(|&&from| from != ANY_LANE).map_or(ANY_LANE, |from| from / ratio);
            (0..).zip(run).all(|(at, &from)| from == ANY_LANE || from == first * ratio + at).then_some(first)
        };
        Some(Self { size, from: self.from.chunks(ratio.into()).map(join).collect::<Option<_>>()?, ..*self })
    }

    /// The immediate of `vshufps`, if the same choice within each 16 bytes gives the result. The upper two pieces of
    /// each come from the input that starts at index `upper`.
    fn four_way(&self, upper: u8) -> Option<i32> {
        let pieces = self.in_pieces(4)?;
        let choice = |place: u8| pieces.used().find(|it| it.0 % 4 == place).map_or(0, |it| it.1 % 4);
        let choices = [0, 1, 2, 3].map(choice);
        let expected = |at: u8| at / 4 * 4 + choices[usize::from(at % 4)] + if at % 4 >= 2 { upper } else { 0 };
        pieces.is(expected).then(|| two_bits_each(choices.into_iter()))
    }

    /// A bit for each piece that comes from the second input.
    fn sides(&self) -> u64 {
        self.used().map(|(at, from)| u64::from(from / self.count()) << at).sum()
    }

    /// What it takes from one input.
    fn side(&self, side: u8) -> Self {
        self.map(|_, from| if from / self.count() == side { from % self.count() } else { ANY_LANE })
    }

    fn ty(&self) -> Type {
        Type::new(Scalar::int(self.size.min(8).into()), self.len / self.size.min(8))
    }
}

fn two_bits_each(choices: impl Iterator<Item = u8>) -> i32 {
    choices.zip(0..).map(|(choice, at)| i32::from(choice & 3) << (2 * at)).sum()
}

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, ty: Type, args: &[Value]) -> Inst {
        let (from, size) = (self.ty(args[0]), ty.elem.bytes() as u8);
        let len = len_of(ty).max(len_of(from));
        let Some(indices) = self.f.lane_bits(args[2]) else {
            let (table, indices) = (self.reg(args[0]), self.reg(args[2]));
            return permute(len, size, table, indices);
        };
        if from.bytes() >= 16 && ty.lanes == 2 * from.lanes && indices.iter().copied().eq(0..ty.lanes.into()) {
            let low = self.reg(args[0]);
            return self.reading(concatenate(from.bytes() as u8, low, NONE), args[1]);
        }
        let second = if args[0] == args[1] { 0 } else { len / size };
        let place =
            |index: u8| if index == ANY_LANE { index } else { index % from.lanes + index / from.lanes * second };
        let mut pattern = Pattern { len, size, from: indices.iter().map(|&index| place(index as u8)).collect() };
        while let Some(wider) =
            (pattern.size < 32 && pattern.size < len).then(|| pattern.in_pieces(2 * pattern.size)).flatten()
        {
            pattern = wider;
        }
        match [0, 1].map(|side| pattern.side(side).used().next().is_some()) {
            [true, true] => {
                let (a, b) = (self.reg(args[0]), self.reg(args[1]));
                self.shuffle_two(&pattern, a, b)
            }
            [_, second] => {
                let input = self.reg(args[usize::from(second)]);
                self.shuffle_one(&pattern.side(second.into()), input)
            }
        }
    }

    /// The smallest pieces that one instruction can move anywhere.
    fn finest_permute(&self) -> u8 {
        match self.isa {
            Isa::Avx512Vbmi => 1,
            Isa::Avx512 => 2,
            _ => 4,
        }
    }

    fn indices(&mut self, pattern: &Pattern) -> VReg {
        let lanes: SmallVec<[u64; 64]> = pattern.from.iter().map(|&from| from.into()).collect();
        self.constant(pattern.ty(), &lanes)
    }

    fn rearranged(&mut self, pattern: &Pattern, a: VReg) -> VReg {
        if pattern.is(|at| at) {
            return a;
        }
        let inst = self.shuffle_one(pattern, a);
        self.temp(pattern.ty(), inst)
    }

    fn shuffle_one(&mut self, pattern: &Pattern, a: VReg) -> Inst {
        let &Pattern { len, size, .. } = pattern;
        if pattern.is(|at| at) {
            return Inst::new(load_vector(16), len).arg(RM, a);
        }
        if let ([index], 16 | 32) = (&pattern.from[..], size) {
            return Inst::new(extract(size), len).arg(VVVV, a).imm((*index).into());
        }
        if size <= 8 && pattern.is(|_| 0) {
            return Inst::new(PBROADCAST.sized(size), len).width(size).arg(RM, a);
        }
        if let Some(imm) = pattern.four_way(0) {
            return Inst::new(PSHUFD, len).arg(RM, a).imm(imm);
        }
        let bytes = pattern.in_pieces(1).expect("any piece is made of bytes");
        if bytes.used().all(|(at, from)| at / 16 == from / 16) {
            return Inst::new(PSHUFB, len).arg(VVVV, a).arg(RM, self.indices(&bytes.map(|_, from| from % 16)));
        }
        if let (Some(pieces), 32) = (pattern.in_pieces(8), len) {
            return Inst::new(PERMQ, len).arg(RM, a).imm(two_bits_each(pieces.from.iter().copied()));
        }
        match pattern.in_pieces(size.min(4)).filter(|pieces| pieces.size >= self.finest_permute()) {
            Some(pieces) => permute(len, pieces.size, a, self.indices(&pieces)),
            None => self.shuffle_bytes(&bytes, [a, a]),
        }
    }

    fn shuffle_two(&mut self, pattern: &Pattern, a: VReg, b: VReg) -> Inst {
        let swapped = pattern.map(|_, from| from ^ pattern.count());
        if let Some(inst) = self.direct(pattern, a, b).or_else(|| self.direct(&swapped, b, a)) {
            return inst;
        }
        let &Pattern { len, size, .. } = pattern;
        if self.avx512 && size >= self.finest_permute() {
            let pieces = pattern.in_pieces(size.min(8)).expect("smaller pieces always do");
            return Inst::new(PERMT2.sized(pieces.size), len).arg(SRC, a).arg(VVVV, self.indices(&pieces)).arg(RM, b);
        }
        if size < 4 {
            return self.shuffle_bytes(&pattern.in_pieces(1).expect("any piece is made of bytes"), [a, b]);
        }
        // As for even or odd lanes: a shuffle within the halves, after which the middle quarters change places.
        let crossed = |at: u8| {
            pattern.in_pieces(4).and_then(|it| it.from.get([0, 1, 4, 5, 2, 3, 6, 7][usize::from(at)]).copied())
        };
        let crossed = Pattern { len, size: 4, from: (0..8).map(|at| crossed(at).unwrap_or(ANY_LANE)).collect() };
        if let Some(inst) = (len == 32).then(|| self.direct(&crossed, a, b)).flatten() {
            return Inst::new(PERMQ, len).arg(RM, self.temp(pattern.ty(), inst)).imm(0b11_01_10_00);
        }
        let (a, b) = (self.rearranged(&pattern.side(0), a), self.rearranged(&pattern.side(1), b));
        let blend = pattern.map(|at, from| at + from / pattern.count() * pattern.count());
        self.direct(&blend, a, b).expect("pieces of four bytes blend")
    }

    /// A single instruction that needs no table of indices.
    fn direct(&mut self, pattern: &Pattern, a: VReg, b: VReg) -> Option<Inst> {
        let (&Pattern { len, size, .. }, count) = (pattern, pattern.count());
        let with = |op| Inst::new(op, len).arg(VVVV, a).arg(RM, b);
        if len > 16 && pattern.is(|at| if at < count / 2 { at } else { at + count / 2 }) {
            return Some(concatenate(len / 2, a, b));
        }
        let in_lane = 16 / size.min(16);
        for (start, op) in [(0, PUNPCKL), (in_lane / 2, PUNPCKH)].into_iter().filter(|_| size <= 8) {
            if pattern.is(|at| at / in_lane * in_lane + start + at % in_lane / 2 + at % 2 * count) {
                return Some(with(op.sized(size)));
            }
        }
        if let Some(imm) = pattern.four_way(len / 4) {
            return Some(with(SHUFPS).imm(imm));
        }
        if pattern.used().all(|(at, from)| from % count == at) {
            let pieces = pattern.in_pieces(size.min(4))?;
            if self.avx512 {
                return Some(with(PBLENDM.sized(pieces.size)).arg(MASK, self.mask_constant(pieces.sides())));
            }
            return (size >= 4).then(|| with(PBLENDD).imm(pieces.sides() as i32));
        }
        let halves = pattern.in_pieces(16).filter(|_| len == 32 && !self.avx512)?;
        Some(with(PERM2I128).imm(halves.used().map(|(at, from)| i32::from(from) << (4 * at)).sum()))
    }

    /// `vpshufb` stays within each 16 bytes, so it runs on each rotation of each input that has something to give.
    fn shuffle_bytes(&mut self, bytes: &Pattern, inputs: [VReg; 2]) -> Inst {
        let (len, quarters, ty) = (bytes.len, bytes.len / 16, bytes.ty());
        let mut result: Option<Inst> = None;
        for (side, turn) in (0..2).flat_map(|side| (0..quarters).map(move |turn| (side, turn))) {
            let gives = |at: u8, from: u8| from / 16 == (at / 16 + turn) % quarters;
            let part = bytes.side(side).map(|at, from| if gives(at, from) { from % 16 } else { ANY_LANE });
            if part.used().next().is_none() {
                continue;
            }
            let rotation = Pattern { len, size: 16, from: (0..quarters).map(|at| (at + turn) % quarters).collect() };
            let input = self.rearranged(&rotation, inputs[usize::from(side)]);
            let next = Inst::new(PSHUFB, len).arg(VVVV, input).arg(RM, self.indices(&part));
            result = Some(result.map_or(next, |earlier| {
                Inst::new(POR, len).arg(VVVV, self.temp(ty, earlier)).arg(RM, self.temp(ty, next))
            }));
        }
        result.expect("some lane is used")
    }
}

fn permute(len: u8, size: u8, table: VReg, indices: VReg) -> Inst {
    if (len, size) == (16, 4) {
        return Inst::new(PERMILPS, len).arg(VVVV, table).arg(RM, indices);
    }
    Inst::new(PERM.sized(size), len).arg(VVVV, indices).arg(RM, table)
}
