//! Vectors of `Bool`. Each has a *carrier*: the integer type whose vectors split into parts as the mask does, and,
//! where there are no mask registers, hold it.

use davit_ir::{Args, Binary, Cast, Cond, Op, Scalar, Type, Value};

use super::{Legaliser, Parts, USUAL_CARRIER, count};

impl Legaliser<'_> {
    pub(super) fn mask_part(&self, ty: Type, carrier: Scalar) -> Type {
        let part = self.part(ty.with_elem(carrier));
        if self.machine.has_mask_registers() { part.with_elem(Scalar::Bool) } else { part }
    }

    /// `None` for a constant, which suits any.
    fn carrier(&self, mask: Value) -> Option<Scalar> {
        let part = self.f.ty(self.one(mask));
        (!self.f[mask].op.is_floating()).then(|| match part.elem {
            Scalar::Bool => Scalar::int(self.machine.vector_bytes() / u32::from(part.lanes)),
            elem => elem,
        })
    }

    /// The parts of `mask` that go with those of a vector of `elem`.
    pub(super) fn mask(&mut self, mask: Value, elem: Scalar) -> Parts {
        let (ty, carrier) = (self.f.ty(mask), Scalar::int(elem.bytes()));
        let part = self.mask_part(ty, carrier);
        if self.f[mask].op.is_floating() {
            return self.constant_parts(mask, part);
        }
        let parts = self.parts(mask);
        let have = self.f.ty(parts[0]);
        if have == part {
            return parts;
        }
        if let Some(parts) = self.reshaped.get(&(mask, carrier)) {
            return parts.clone();
        }
        let parts = if self.machine.has_mask_registers() {
            self.regroup(parts, ty.lanes, part.lanes)
        } else {
            let integers = self.join(ty.with_elem(have.elem), parts);
            let resized = self.resize(Cast::Sext, integers, carrier);
            self.parts(resized)
        };
        self.reshaped.insert((mask, carrier), parts.clone());
        parts
    }

    /// Like [`Self::mask`], with false in the lanes that pad the last part.
    pub(super) fn exact_mask(&mut self, mask: Value, elem: Scalar) -> Parts {
        let mut parts = self.mask(mask, elem);
        let last = parts.len() - 1;
        let part = self.f.ty(parts[last]);
        let used = self.f.ty(mask).lanes % part.lanes;
        if used != 0 {
            let lanes: Vec<u64> = (0..part.lanes).map(|lane| if lane < used { u64::MAX } else { 0 }).collect();
            let keep = self.f.constant_lanes(part, &lanes);
            parts[last] = self.push(Op::Binary(Binary::And), part, &[parts[last], keep]);
        }
        parts
    }

    /// `Any`, `All` or `MaskBits`.
    pub(super) fn reduce_mask(&mut self, op: Op, mask: Value) -> Value {
        let ty = self.f.ty(mask);
        if !ty.is_vector() {
            return if op == Op::MaskBits { self.cast(Cast::Zext, mask, Scalar::I64) } else { mask };
        }
        if op == Op::All && !ty.lanes.is_power_of_two() {
            let opposite = self.with(Binary::Xor, mask, 1);
            let any = self.reduce_mask(Op::Any, opposite);
            return self.with(Binary::Xor, any, 1);
        }
        let parts = self.exact_mask(mask, self.carrier(mask).unwrap_or(Scalar::I8));
        let part = self.f.ty(parts[0]);
        if op == Op::MaskBits {
            let mut all = self.push(op, Type::I64, &[parts[0]]);
            for (index, &next) in parts.iter().enumerate().skip(1) {
                let bits = self.push(op, Type::I64, &[next]);
                let placed = self.with(Binary::Shl, bits, index as u64 * u64::from(part.lanes));
                all = self.binary(Binary::Or, all, placed);
            }
            return all;
        }
        let merge = Op::Binary(if op == Op::Any { Binary::Or } else { Binary::And });
        let merged = parts[1..].iter().fold(parts[0], |a, &b| self.push(merge, part, &[a, b]));
        self.push(op, Type::BOOL, &[merged])
    }

    /// Any other operation that takes or gives a mask, except a comparison of numbers or a choice between them.
    pub(super) fn mask_operation(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match op {
            Op::Binary(_) => {
                let carriers = args.iter().filter_map(|&arg| self.carrier(arg));
                let carrier = carriers.reduce(|a, b| if a == b { a } else { USUAL_CARRIER }).unwrap_or(USUAL_CARRIER);
                let (a, b) = (self.mask(args[0], carrier), self.mask(args[1], carrier));
                let parts = a.iter().zip(b).map(|(&a, b)| self.push(op, self.f.ty(a), &[a, b])).collect();
                self.join(ty, parts)
            }
            Op::Select => {
                let differ = self.binary(Binary::Xor, args[1], args[2]);
                let flip = self.binary(Binary::And, args[0], differ);
                self.binary(Binary::Xor, flip, args[2])
            }
            Op::Cast(cast) => self.extend_mask(cast, ty, args[0]),
            Op::Extract(lane) => {
                let bits = self.reduce_mask(Op::MaskBits, args[0]);
                let bit = self.with(Binary::And, bits, 1 << lane);
                self.compare_with(Cond::Ne, bit, 0)
            }
            Op::Splat if self.machine.has_mask_registers() => {
                let part = self.mask_part(ty, USUAL_CARRIER);
                let parts = Parts::from_elem(self.push(op, part, &[self.one(args[0])]), count(ty, part));
                self.join(ty, parts)
            }
            Op::Shuffle => self.pick_mask_parts(ty, args).unwrap_or_else(|| self.through_integers(op, ty, args)),
            _ => self.through_integers(op, ty, args),
        }
    }

    /// A shuffle that only cuts masks into runs of lanes and joins those.
    fn pick_mask_parts(&mut self, ty: Type, args: &[Value]) -> Option<Value> {
        let (mut indices, total) = (self.f.lane_bits(args[2])?, self.f.ty(args[0]).lanes);
        indices.iter_mut().for_each(|index| *index %= 2 * u64::from(total));
        let carrier = self.carrier(args[0]).unwrap_or(USUAL_CARRIER);
        let lanes = self.mask_part(ty, carrier).lanes;
        let run = lanes.min(self.mask_part(self.f.ty(args[0]), carrier).lanes);
        let is_run =
            |it: &[u64]| it[0].is_multiple_of(run.into()) && it.iter().copied().eq(it[0]..it[0] + u64::from(run));
        if total % run != 0 || !indices.chunks(run.into()).all(is_run) {
            return None;
        }
        let mut runs = Parts::new();
        for &input in &args[..2] {
            let parts = self.mask(input, carrier);
            runs.extend(self.regroup(parts, total, run));
        }
        let picked = indices.chunks(run.into()).map(|it| runs[(it[0] / u64::from(run)) as usize]).collect();
        let parts = self.regroup(picked, ty.lanes, lanes);
        Some(self.join(ty, parts))
    }

    fn extend_mask(&mut self, cast: Cast, ty: Type, mask: Value) -> Value {
        if self.machine.has_mask_registers() {
            let yes = self.f.constant(ty, if cast == Cast::Sext { u64::MAX } else { 1 });
            let no = self.f.constant(ty, 0);
            return self.select(mask, yes, no);
        }
        let parts = self.mask(mask, ty.elem);
        let signed = self.join(ty, parts);
        if cast == Cast::Sext { signed } else { self.with(Binary::And, signed, 1) }
    }

    /// Does `op` on 0 and -1 in place of false and true.
    fn through_integers(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let widen = |&arg: &Value| match self.f.ty(arg).elem {
            Scalar::Bool => self.resize(Cast::Sext, arg, USUAL_CARRIER),
            _ => arg,
        };
        let args: Args = args.iter().map(widen).collect();
        if matches!(op, Op::Cmp(_)) {
            return self.build(op, ty, &args);
        }
        let integers = self.build(op, ty.with_elem(USUAL_CARRIER), &args);
        if self.machine.has_mask_registers() {
            return self.compare_with(Cond::LtS, integers, 0);
        }
        let parts = self.parts(integers);
        self.join(ty, parts)
    }
}
