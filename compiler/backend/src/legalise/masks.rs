//! Vectors of `Bool`. Each has a *carrier*: the integer type whose vectors split into parts as the mask does, and,
//! where there are no mask registers, hold it.

use davit_ir::{Args, Binary, Cast, Cond, Op, Scalar, Type, Value};

use super::{Legaliser, Parts};

impl Legaliser<'_> {
    /// The carrier of a mask that no comparison gives one.
    pub(super) fn usual_carrier(&self, ty: Type) -> Scalar {
        Scalar::int((self.machine.vector_bytes() / u32::from(ty.lanes).next_power_of_two()).clamp(1, 4))
    }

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
                let narrowest = args.iter().filter_map(|&arg| self.carrier(arg)).min();
                let carrier = narrowest.unwrap_or(self.usual_carrier(ty));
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
            Op::Splat if self.is_legal(ty) => self.push(op, ty, &[self.one(args[0])]),
            _ => self.through_integers(op, ty, args),
        }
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
        let carrier = self.usual_carrier(ty);
        let widen = |&arg: &Value| match self.f.ty(arg).elem {
            Scalar::Bool => self.resize(Cast::Sext, arg, carrier),
            _ => arg,
        };
        let args: Args = args.iter().map(widen).collect();
        if matches!(op, Op::Cmp(_)) {
            return self.build(op, ty, &args);
        }
        let integers = self.build(op, ty.with_elem(carrier), &args);
        if self.machine.has_mask_registers() {
            return self.compare_with(Cond::LtS, integers, 0);
        }
        let parts = self.parts(integers);
        self.join(ty, parts)
    }
}
