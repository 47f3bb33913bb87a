//! Operations that move lanes, within parts and between them.

use davit_ir::{Args, Binary, Cast, Cond, Op, Scalar, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{ANY_LANE, Legaliser, Parts, count};

type Indices = SmallVec<[u8; 64]>;

impl Legaliser<'_> {
    /// `Splat`, `Build`, `Extract` or `Insert`.
    pub(super) fn move_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let part = self.part(ty);
        let parts = match op {
            Op::Splat => smallvec![self.push(op, part, &[self.one(args[0])]); count(ty, part)],
            Op::Extract(lane) => {
                let parts = self.parts(args[0]);
                let lanes = self.f.ty(parts[0]).lanes;
                return self.push(Op::Extract(lane % lanes), ty, &[parts[usize::from(lane / lanes)]]);
            }
            Op::Insert(lane) => {
                let mut parts = self.parts(args[0]);
                let target = &mut parts[usize::from(lane / part.lanes)];
                *target = self.insert(*target, self.one(args[1]), lane % part.lanes);
                parts
            }
            _ => {
                let build = |scalars: &[Value]| {
                    let mut scalars: Args = scalars.iter().map(|&scalar| self.one(scalar)).collect();
                    scalars.resize(part.lanes.into(), self.f.constant(ty.scalar(), 0));
                    self.push(op, part, &scalars)
                };
                args.chunks(part.lanes.into()).map(build).collect()
            }
        };
        self.join(ty, parts)
    }

    pub(super) fn insert(&mut self, part: Value, scalar: Value, lane: u8) -> Value {
        let ty = self.f.ty(part);
        if ty.bytes() <= 16 {
            return self.push(Op::Insert(lane), ty, &[part, scalar]);
        }
        let lanes: Vec<u64> = (0..ty.lanes).map(|index| u64::from(index == lane)).collect();
        let mask = self.f.constant_lanes(ty.with_elem(Scalar::Bool), &lanes);
        let everywhere = self.splat(scalar, ty.lanes);
        let merged = self.select(mask, everywhere, part);
        self.one(merged)
    }

    /// A constant shuffle of two parts.
    pub(super) fn permute(&mut self, a: Value, b: Value, indices: &[u8]) -> Value {
        let (from, ty) = (self.f.ty(a), self.f.ty(a).with_lanes(indices.len() as u8));
        if !self.machine.has_shuffles() {
            let input = |index: u8| if index < from.lanes { a } else { b };
            let lane = |&index: &u8| self.push(Op::Extract(index % from.lanes), ty.scalar(), &[input(index)]);
            let scalars: Args = indices.iter().map(lane).collect();
            return self.push(Op::Build, ty, &scalars);
        }
        let lanes: SmallVec<[u64; 64]> = indices.iter().map(|&index| index.into()).collect();
        let indices = self.f.constant_lanes(ty.with_elem(Scalar::I8), &lanes);
        self.push(Op::Shuffle, ty, &[a, b, indices])
    }

    /// `lanes` lanes of a part, from a multiple of that number.
    pub(super) fn slice(&mut self, part: Value, start: u8, lanes: u8) -> Value {
        let inst = &self.f[part];
        let ty = inst.ty.with_lanes(lanes);
        match inst.op {
            _ if inst.ty == ty => part,
            Op::Const(_) | Op::ConstVector => self.constant_parts(part, ty)[usize::from(start / lanes)],
            Op::Splat if start > 0 => self.slice(part, 0, lanes),
            Op::Shuffle if self.is_concatenation(part) => {
                let half = inst.ty.lanes / 2;
                self.slice(inst.args[usize::from(start / half)], start % half, lanes)
            }
            _ => self.permute(part, part, &(start..start + lanes).collect::<Indices>()),
        }
    }

    fn is_concatenation(&self, shuffle: Value) -> bool {
        let inst = &self.f[shuffle];
        inst.ty.lanes == 2 * self.f.ty(inst.args[0]).lanes
            && self.f.lane_bits(inst.args[2]).is_some_and(|lanes| lanes.into_iter().eq(0..inst.ty.lanes.into()))
    }

    /// The parts of a value, with `lanes` lanes in each.
    pub(super) fn parts_of(&mut self, value: Value, lanes: u8) -> Parts {
        let parts = self.parts(value);
        self.regroup(parts, self.f.ty(value).lanes, lanes)
    }

    /// Cuts or joins parts, which hold `total` lanes, until each has `lanes`.
    pub(super) fn regroup(&mut self, parts: Parts, total: u8, lanes: u8) -> Parts {
        let have = self.f.ty(parts[0]).lanes;
        if have == lanes {
            return parts;
        }
        if have > lanes {
            let starts = (0..total).step_by(lanes.into());
            return starts.map(|start| self.slice(parts[usize::from(start / have)], start % have, lanes)).collect();
        }
        let indices: Indices = (0..2 * have).collect();
        let joined = parts.chunks(2).map(|pair| self.permute(pair[0], pair[pair.len() - 1], &indices)).collect();
        self.regroup(joined, total, lanes)
    }

    pub(super) fn shuffle(&mut self, ty: Type, args: &[Value]) -> Value {
        let Some(indices) = self.f.lane_bits(args[2]) else { return self.look_up(ty, args) };
        let from = self.f.ty(args[0]);
        let (total, lanes) = (u64::from(from.lanes), u64::from(self.part(from).lanes));
        let inputs = [self.parts(args[0]), self.parts(args[1])];
        let source = |index: &u64| {
            let (input, lane) = (index / total % 2, index % total);
            (inputs[input as usize][(lane / lanes) as usize], (lane % lanes) as u8)
        };
        self.collect_lanes(ty, &indices.iter().map(source).collect::<Vec<_>>())
    }

    /// Truncates by picking the low piece of each lane.
    pub(super) fn truncate(&mut self, ty: Type, arg: Value) -> Value {
        let parts = self.parts(arg);
        let from = self.f.ty(parts[0]);
        let ratio = (from.elem.bytes() / ty.elem.bytes()) as u8;
        if ratio > 2 && parts.len() > 1 {
            let halved = self.cast(Cast::Trunc, arg, Scalar::int(from.elem.bytes() / 2));
            return self.cast(Cast::Trunc, halved, ty.elem);
        }
        let pieces: Parts = parts.iter().map(|&it| self.reinterpret(it, ty.with_lanes(from.lanes * ratio))).collect();
        let source = |lane: u8| (pieces[usize::from(lane / from.lanes)], lane % from.lanes * ratio);
        self.collect_lanes(ty, &(0..ty.lanes).map(source).collect::<Vec<_>>())
    }

    /// A vector whose lanes are the given lanes of the given parts.
    fn collect_lanes(&mut self, ty: Type, sources: &[(Value, u8)]) -> Value {
        let lanes = self.part(ty).lanes;
        let parts = sources.chunks(lanes.into()).map(|sources| self.collect_part(lanes, sources)).collect();
        self.join(ty, parts)
    }

    /// Shuffles the inputs two at a time, and blends the results.
    fn collect_part(&mut self, lanes: u8, sources: &[(Value, u8)]) -> Value {
        let mut inputs = Parts::new();
        for &(input, _) in sources {
            if !inputs.contains(&input) {
                inputs.push(input);
            }
        }
        let start = sources[0].1;
        let in_order = sources.iter().zip(start..).all(|(source, lane)| source.1 == lane);
        if inputs.len() == 1 && in_order && start.is_multiple_of(lanes) && lanes <= self.f.ty(inputs[0]).lanes {
            return self.slice(inputs[0], start, lanes);
        }
        let mut result = None;
        let mut filled: Indices = smallvec![ANY_LANE; lanes.into()];
        for pair in inputs.chunks(2) {
            let mut indices: Indices = smallvec![ANY_LANE; lanes.into()];
            let mut blend = filled.clone();
            for (at, &(input, lane)) in sources.iter().enumerate() {
                if let Some(side) = pair.iter().position(|&it| it == input) {
                    indices[at] = side as u8 * self.f.ty(input).lanes + lane;
                    (filled[at], blend[at]) = (at as u8, lanes + at as u8);
                }
            }
            let next = self.permute(pair[0], pair[pair.len() - 1], &indices);
            result = Some(result.map_or(next, |earlier| self.permute(earlier, next, &blend)));
        }
        result.expect("a part has lanes")
    }

    /// A shuffle by indices that are not constant: each piece of the table is tried in turn.
    fn look_up(&mut self, ty: Type, args: &[Value]) -> Value {
        let from = self.f.ty(args[0]);
        let inputs = &args[..if args[0] == args[1] { 1 } else { 2 }];
        if self.machine.is_x64() && ty.elem.bytes() < 4 {
            let wide: Args = inputs.iter().map(|&input| self.cast(Cast::Zext, input, Scalar::I32)).collect();
            let found = self.look_up(ty.with_elem(Scalar::I32), &[wide[0], wide[wide.len() - 1], args[2]]);
            return self.cast(Cast::Trunc, found, ty.elem);
        }
        let indices = self.resize(Cast::Zext, args[2], Scalar::int(ty.elem.bytes()));
        let indices = self.with(Binary::And, indices, u64::from(from.lanes) * inputs.len() as u64 - 1);
        let lanes = if self.machine.has_permute(self.part(from)) { self.part(from).lanes } else { 1 };
        let within = self.with(Binary::And, indices, u64::from(lanes) - 1);
        let within = self.parts(within);
        let pieces = inputs.iter().flat_map(|&input| (0..from.lanes).step_by(lanes.into()).map(move |at| (input, at)));
        let mut result = None;
        for (number, (input, start)) in pieces.enumerate() {
            let found = if lanes == 1 {
                let scalar = self.extract(input, start);
                self.splat(scalar, ty.lanes)
            } else {
                let table = self.parts(input)[usize::from(start / lanes)];
                let permute = |&indices: &Value| self.push(Op::Shuffle, self.part(ty), &[table, table, indices]);
                let parts = within.iter().map(permute).collect();
                self.join(ty, parts)
            };
            result = Some(result.map_or(found, |earlier| {
                let before = self.compare_with(Cond::LtU, indices, number as u64 * u64::from(lanes));
                self.select(before, earlier, found)
            }));
        }
        result.expect("a table has lanes")
    }
}
