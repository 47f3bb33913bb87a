//! What has no vector form, such as atomics and calls of native helpers, runs in a loop over the active lanes.

use davit_abi::{Helper, Hook, MAX_LANES, Site, field};
use davit_ir::*;

use super::access::{OnFailure, Request};
use super::{Parts, Widener};
use crate::builder::edge;

impl Widener<'_, '_, '_> {
    /// The address of a lane in one of the vectors that wait in the context.
    pub(super) fn lane_buffer(&mut self, vector: usize, elem: Scalar, lane: Option<Value>) -> Value {
        let start = self.in_context(field!(lanes) + (vector * MAX_LANES * 8) as i32);
        lane.map_or(start, |lane| self.b.add_scaled(start, lane, elem.bytes().into()))
    }

    /// The value of type `ty` that the last active lane has, which is what stays when all store to one place.
    pub(super) fn last_active(&mut self, value: Value, ty: Type, mask: Value) -> Value {
        if self.b.ty(value) == ty || !self.b.ty(mask).is_vector() {
            return if self.b.ty(value) == ty { value } else { self.b.extract(value, self.lanes - 1) };
        }
        let (start, bits) = (self.lane_buffer(0, ty.elem, None), self.mask_bits(mask));
        self.b.store(start, value);
        let zeros = self.b.unary(Unary::Clz, bits);
        let lane = self.b.with(Binary::Xor, zeros, 63);
        let place = self.lane_buffer(0, ty.elem, Some(lane));
        self.b.load(ty, place)
    }

    /// Leaves those operands in the context that are vectors.
    pub(super) fn put_in_lane_buffers(&mut self, operands: &[Value]) {
        for (index, &operand) in operands.iter().enumerate() {
            if self.b.ty(operand).is_vector() {
                let place = self.lane_buffer(index, Scalar::I8, None);
                self.b.store(place, operand);
            }
        }
    }

    /// One lane of each of those operands.
    pub(super) fn lane_of(&mut self, operands: &[Value], lane: Value) -> Parts {
        let scalar = |(index, &operand): (usize, &Value)| match self.b.ty(operand) {
            ty if ty.is_vector() => {
                let place = self.lane_buffer(index, ty.elem, Some(lane));
                self.b.load(ty.scalar(), place)
            }
            _ => operand,
        };
        operands.iter().enumerate().map(scalar).collect()
    }

    /// Runs `each` for the active lanes, lowest first, on their scalars of `operands`. It gives `results` of type
    /// `ty`, which come back as vectors.
    fn for_each_lane(
        &mut self,
        mask: Value,
        operands: &[Value],
        ty: Type,
        results: usize,
        each: impl FnOnce(&mut Self, &[Value], Value) -> Parts,
    ) -> Parts {
        self.put_in_lane_buffers(operands);
        let (start, header, done) = (self.b.block, self.b.new_block(), self.b.new_block());
        let (all, left) = (self.mask_bits(mask), self.b.f.add_param(header, Type::I64));
        let any = self.b.cmp_with(Cond::Ne, all, 0);
        self.b.branch(any, edge(header, &[all]), done);
        self.b.enter(header, start);
        let lane = self.b.unary(Unary::Ctz, left);
        let scalars = self.lane_of(operands, lane);
        for (index, result) in each(self, &scalars, left).into_iter().enumerate().filter(|_| results > 0) {
            let place = self.lane_buffer(operands.len() + index, ty.elem, Some(lane));
            self.b.store(place, result);
        }
        let lower = self.b.with(Binary::Sub, left, 1);
        let rest = self.b.and(left, lower);
        let more = self.b.cmp_with(Cond::Ne, rest, 0);
        self.b.branch(more, edge(header, &[rest]), done);
        self.b.enter(done, start);
        (0..results)
            .map(|index| {
                let place = self.lane_buffer(operands.len() + index, ty.elem, None);
                self.b.load(ty.with_lanes(self.lanes), place)
            })
            .collect()
    }

    pub(super) fn serial_access(&mut self, request: &Request) -> Parts {
        let operands: Parts =
            [request.base, request.offset, request.limit].into_iter().chain(request.data.iter().copied()).collect();
        let results = if request.is_wanted { request.ty.lanes.into() } else { 0 };
        let mut results = self.for_each_lane(request.mask, &operands, request.ty, results, |this, scalars, left| {
            let (base, offset, limit, data) = (scalars[0], scalars[1], scalars[2], scalars[3..].into());
            let (mask, on_failure, culprits) = (this.b.bool(true), OnFailure::Helper, Some(left));
            let mut own = Request { base, offset, limit, data, mask, on_failure, culprits, ..*request };
            if own.access.origin == Origin::Unknown {
                this.guess_bounds(&mut own);
            }
            this.single(&own)
        });
        if request.access.kind != AccessKind::Store {
            results.resize(request.ty.lanes.into(), self.b.int(self.wide_type(request.ty), 0));
        }
        results
    }

    pub(super) fn native(&mut self, value: Value) -> Value {
        let Inst { op, ty, ref args, .. } = self.body[value];
        if op == Helper::Pause.op() {
            let counter = self.scalar(args[0]);
            return self.b.emit(op, ty, &[counter]);
        }
        self.out.sites.looks_up |= !op.is_pure();
        let (operands, mask) = args.split_at(self.body.call(value).arguments.len());
        let mut args: Vec<Value> = operands.iter().map(|&arg| self.narrowest(arg)).collect();
        if op == Helper::Trap.op() {
            args.insert(0, self.out.sites.add(self.b, self.out.job, Site::at(self.body[value].span)));
        }
        let mask = match *mask {
            [mask] => self.mask_for(value, mask),
            _ => self.b.bool(true),
        };
        if Hook::is(op) {
            return self.hook(op, ty, mask, &args);
        }
        let call = |this: &mut Self, args: &[Value]| {
            Parts::from_iter(Some(this.b.emit(op, ty, args)).filter(|_| !ty.is_void()))
        };
        let results = if self.uniformity.lanes(value).is_exact() {
            let any = self.b.reduce(Op::Any, mask);
            self.either(any, false, |this| call(this, &args), |this| (0..ty.lanes).map(|_| this.b.int(ty, 0)).collect())
        } else {
            // The library keeps these calls for rare cases, so the code around them should not pay for them.
            let (before, [cold, after]) = (self.b.block, [(); 2].map(|()| self.b.new_block()));
            self.b.f[cold].cold = true;
            self.b.jump(cold, &[]);
            self.b.enter(cold, before);
            let results = self.for_each_lane(mask, &args, ty, ty.lanes.into(), |this, args, _| call(this, args));
            self.b.jump(after, &[]);
            self.b.enter(after, self.b.block);
            results
        };
        results.first().copied().unwrap_or(mask)
    }
}
