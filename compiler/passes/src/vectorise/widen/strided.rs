//! Accesses whose lanes lie evenly and close together: whole vectors are moved, and shuffled if need be.

use davit_abi::Index;
use davit_ir::*;

use super::access::Request;
use super::{Parts, Widener};
use crate::analysis::address::Address;
use crate::analysis::uniformity::cannot_wrap;

/// Which lanes of a strided access have been shown to be in range.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tested {
    All,
    Active,
}

impl Widener<'_, '_, '_> {
    /// Tests whether the index has its likely stride, and gathers only if not.
    pub(super) fn likely(&mut self, request: &Request, address: &Address, stride: i64) -> Parts {
        let indices = self.vector(address.index);
        let first = self.b.extract(indices, 0);
        let expected = self.spread(first, stride);
        let same = self.b.cmp(Cond::Eq, indices, expected);
        let test = self.holds_where_active(same, request.mask);
        let regular = |this: &mut Self| {
            if stride != 0 {
                return this.strided(request, address, first, stride);
            }
            let offset = this.offset_at(request, address, first);
            let parts = this.uniform(Request { offset, ..request.clone() });
            parts.into_iter().map(|part| this.b.splat(part, this.lanes)).collect()
        };
        self.either(test, false, regular, |this| this.scattered(request, address))
    }

    /// The whole offset for an index, or for a vector of them.
    pub(super) fn offset_at(&mut self, request: &Request, address: &Address, index: Value) -> Value {
        let wide = self.b.resize(address.extend.unwrap_or(Cast::Sext), index, Scalar::I64);
        let shared = self.b.splat(request.offset, self.b.ty(index).lanes);
        self.b.add_scaled(shared, wide, address.scale)
    }

    /// An access whose index is `first` in lane 0.
    pub(super) fn strided(&mut self, request: &Request, address: &Address, first: Value, stride: i64) -> Parts {
        let (step, bytes) = (stride * address.scale, i64::from(request.ty.bytes()));
        let is_masked = !self.is_true(request.mask);
        let is_saved = request.access.origin == Origin::Saved;
        let start = self.offset_at(request, address, first);
        let start = if is_saved || request.access.proven && !is_masked { start } else { self.loosened(request, start) };
        let lowest = self.b.with(Binary::Add, start, self.span(step).min(0));
        let mut tests = Parts::new();
        if !is_saved && (is_masked || !request.access.proven) {
            tests.push(self.fits(lowest, self.span(step).abs() + bytes, request.limit));
        }
        if self.may_wrap(request, address, stride, !tests.is_empty()) {
            let last = self.b.with(Binary::Add, first, self.span(stride));
            tests.push(self.in_order(first, last, stride, address.extend == Some(Cast::Sext)));
        }
        let needs_mask = is_masked && request.is_load() && !request.is_harmless();
        let any = needs_mask.then(|| self.b.reduce(Op::Any, request.mask));
        tests.extend(any);

        let make = |this: &mut Self, start: Value, tested: Tested| {
            let (at, spacing) = (this.b.add(request.base, start), step / i64::from(request.ty.elem.bytes()));
            if request.is_load() {
                this.load_spaced(request, at, spacing, tested)
            } else {
                this.store_spaced(request, at, spacing)
            }
        };
        let index = Index { extend: address.extend, scale: address.scale, stride: Some(stride) };
        let by_helper = |this: &mut Self| this.by_helper(request, Some((index, first)));
        // Idle lanes may be out of range, at the edge of a small array even often; the active ones are what counts.
        let is_contiguous = step == bytes && !request.ty.is_vector();
        let is_in_slack = request.is_open_to_idle() && step > 0 && self.span(step) + step <= davit_abi::SLACK as i64;
        let can_skip_idle =
            !request.is_load() || request.is_open_to_idle() || self.out.job.machine.masks_loads(request.ty.elem);
        let by_active = |this: &mut Self| {
            if !(is_masked && (is_contiguous && can_skip_idle || is_in_slack)) {
                return by_helper(this);
            }
            let (start, mut tests) = this.test_active(request, address, first, stride);
            tests.extend(any);
            this.guarded(request, &tests, |this| make(this, start, Tested::Active), by_helper)
        };
        self.guarded(request, &tests, |this| make(this, lowest, Tested::All), by_active)
    }

    /// Whether the 32-bit index needs a test of its own that it does not wrap between the lanes.
    fn may_wrap(&self, request: &Request, address: &Address, stride: i64, is_range_tested: bool) -> bool {
        let Some(extend) = address.extend else { return false };
        let is_exact = self.uniformity.lanes(address.index).is_exact();
        let is_known = is_exact && cannot_wrap(self.setting, self.body, address.index, stride, extend == Cast::Sext);
        // In a small allocation, an offset that is in range comes from an index far from where it wraps.
        let shared = self
            .b
            .f
            .bits(request.offset)
            .filter(|&shared| shared < 1 << 30 && (shared == 0 || stride > 0 || extend == Cast::Sext));
        let is_implied = is_range_tested && self.is_small(request) && shared.is_some();
        !is_known && !is_implied && request.access.origin != Origin::Saved
    }

    /// Whether the limit is below 2^31. The variant speaks only for the arguments, not for what a look-up may find.
    pub(super) fn is_small(&self, request: &Request) -> bool {
        let is_vouched_for = self.out.job.variant.small && request.access.origin != Origin::Unknown;
        self.b.f.bits(request.limit).map_or(is_vouched_for, |limit| limit < davit_abi::SMALL_BYTES)
    }

    /// The offset of lane 0, reckoned from the first active lane, and the tests that the active lanes are in range.
    fn test_active(&mut self, request: &Request, address: &Address, first: Value, stride: i64) -> (Value, Parts) {
        let (bits, bytes) = (self.mask_bits(request.mask), i64::from(request.ty.bytes()));
        let (with_last, with_first) =
            (self.b.with(Binary::Or, bits, 1 << (self.lanes - 1)), self.b.with(Binary::Or, bits, 1));
        let (low, zeros) = (self.b.unary(Unary::Ctz, with_last), self.b.unary(Unary::Clz, with_first));
        let high = self.b.with(Binary::Xor, zeros, 63);
        let [low_index, high_index] = [low, high].map(|lane| {
            let lane = self.b.unsigned(lane, self.b.ty(first).elem);
            self.b.add_scaled(first, lane, stride)
        });
        let low_offset = self.offset_at(request, address, low_index);
        let step = stride * address.scale;
        let start = self.b.add_scaled(low_offset, low, -step);
        let high_offset = self.b.add_scaled(start, high, step);
        let mut tests: Parts =
            [low_offset, high_offset].into_iter().map(|offset| self.fits(offset, bytes, request.limit)).collect();
        if self.may_wrap(request, address, stride, true) {
            tests.push(self.in_order(low_index, high_index, stride, address.extend == Some(Cast::Sext)));
        }
        (start, tests)
    }

    /// Loads the parts of work-items that lie `spacing` elements apart, from their lowest address.
    fn load_spaced(&mut self, request: &Request, at: Value, spacing: i64, tested: Tested) -> Parts {
        let (ty, lanes, count) = (self.wide_type(request.ty), i64::from(self.lanes), i64::from(request.ty.lanes));
        let load = |this: &mut Self, element: i64| {
            let at = this.b.with(Binary::Add, at, element * i64::from(ty.elem.bytes()));
            this.b.emit(Op::Load(Mem { volatile: request.access.volatile, invariant: false }), ty, &[at])
        };
        if tested == Tested::Active && !request.is_open_to_idle() {
            let mask = self.as_vector(request.mask);
            return Parts::from_iter([self.b.emit(Op::MaskedLoad, ty, &[at, mask])]);
        }
        if spacing.abs() == 1 {
            let parts: Parts = (0..count).map(|part| load(self, part)).collect();
            return parts.into_iter().map(|part| self.oriented(part, spacing)).collect();
        }
        // The last vector ends with the last element, so that nothing past it is read.
        let total = (lanes - 1) * spacing + count;
        let starts: Vec<i64> = (0..total).step_by(lanes as usize).map(|start| start.min(total - lanes)).collect();
        let vectors: Vec<Value> = starts.iter().map(|&start| load(self, start)).collect();
        self.deinterleave(&vectors, &starts, spacing, count)
    }

    fn oriented(&mut self, vector: Value, spacing: i64) -> Value {
        let last = i64::from(self.lanes) - 1;
        if spacing < 0 { self.b.shuffle(vector, vector, self.lanes, |lane| last - lane) } else { vector }
    }

    fn store_spaced(&mut self, request: &Request, at: Value, spacing: i64) -> Parts {
        let (mask, lanes, count) = (self.as_vector(request.mask), i64::from(self.lanes), request.data.len());
        if spacing.abs() == 1 {
            let (data, mask) = (self.oriented(request.data[0], spacing), self.oriented(mask, spacing));
            self.store_masked(request, at, data, mask);
            return Parts::new();
        }
        for (vector, data) in (0..).zip(self.interleave(&request.data, spacing)) {
            let source = |lane: i64| {
                let element = vector * lanes + lane;
                ((element % spacing) as usize, element / spacing)
            };
            let active = self.b.shuffle(mask, mask, self.lanes, |lane| source(lane).1);
            let written = self.b.lanes(self.b.ty(mask), |lane| (source(lane).0 < count).into());
            let (mask, at) = (
                self.b.and(active, written),
                self.b.with(Binary::Add, at, vector * i64::from(self.b.ty(data).bytes())),
            );
            self.store_masked(request, at, data, mask);
        }
        Parts::new()
    }

    fn store_masked(&mut self, request: &Request, at: Value, data: Value, mask: Value) {
        let (ty, mem) = (self.b.ty(data), Mem { volatile: request.access.volatile, invariant: false });
        let whole = |this: &mut Self, data: Value| {
            this.b.emit(Op::Store(mem), Type::VOID, &[at, data]);
            Parts::new()
        };
        let masked = |this: &mut Self| {
            this.b.emit(Op::MaskedStore, Type::VOID, &[at, data, mask]);
            Parts::new()
        };
        if self.is_true(mask) {
            whole(self, data);
        } else if self.out.job.machine.has_masks {
            masked(self);
        } else if request.is_open_to_idle() {
            // No other thread can see idle lanes being written back.
            let old = self.b.load(ty, at);
            let blended = self.b.select(mask, data, old);
            whole(self, blended);
        } else {
            let all = self.b.reduce(Op::All, mask);
            self.either(all, false, |this| whole(this, data), masked);
        }
    }
}
