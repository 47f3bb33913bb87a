//! Atomic operations for all lanes: combined into one where they share an address, else in turn.

use davit_ir::*;

use super::access::Request;
use super::records::Places;
use super::{Parts, Widener};

/// The arithmetic of an atomic operation that can be combined, and the operand that changes nothing.
pub fn combination(atomic: Atomic, elem: Scalar) -> Option<(Binary, i64)> {
    let greatest = (elem.ones() >> 1) as i64;
    Some(match atomic {
        Atomic::Add | Atomic::Sub => (Binary::Add, 0),
        Atomic::And => (Binary::And, -1),
        Atomic::Or => (Binary::Or, 0),
        Atomic::Xor => (Binary::Xor, 0),
        Atomic::MinS => (Binary::MinS, greatest),
        Atomic::MinU => (Binary::MinU, -1),
        Atomic::MaxS => (Binary::MaxS, !greatest),
        Atomic::MaxU => (Binary::MaxU, 0),
        Atomic::Load | Atomic::Exchange | Atomic::CompareExchange | Atomic::FAdd => return None,
    })
}

impl Widener<'_, '_, '_> {
    /// One operation does the work of all lanes, and each gets what it would have seen in its turn.
    pub(super) fn combined(&mut self, request: &Request, atomic: Atomic) -> Parts {
        let (op, neutral) = combination(atomic, request.ty.elem).expect("the pattern says so");
        let (operands, lanes) = (self.as_vector(request.data[0]), i64::from(self.lanes));
        let neutral = self.b.int(self.b.ty(operands), neutral);
        let earlier = |this: &mut Self, vector: Value, by: i64| {
            this.b.shuffle(vector, neutral, this.lanes, |lane| if lane < by { lanes + lane } else { lane - by })
        };
        let active = self.b.select(request.mask, operands, neutral);
        let running = (0..lanes.ilog2()).fold(active, |running, power| {
            let before = earlier(self, running, 1 << power);
            self.b.binary(op, running, before)
        });
        let total = if op == Binary::Add && !self.b.ty(request.data[0]).is_vector() {
            let bits = self.mask_bits(request.mask);
            let count = self.b.unary(Unary::Popcount, bits);
            let count = self.b.unsigned(count, request.ty.elem);
            self.b.binary(Binary::Mul, request.data[0], count)
        } else {
            self.b.extract(running, self.lanes - 1)
        };
        let old = self.uniform(Request { data: Parts::from_iter([total]), ..*request })[0];
        let (old, before) = (self.as_vector(old), earlier(self, running, 1));
        Parts::from_iter([self.b.binary(if atomic == Atomic::Sub { Binary::Sub } else { op }, old, before)])
    }

    /// Operations on this thread's own memory, at places that are in range, with no loop.
    pub(super) fn update_lanes(&mut self, request: &Request, atomic: Atomic, places: Places) -> Parts {
        let (places, ty) = (self.set_aside(places, request.mask), request.ty);
        self.leave_waiting(&request.data);
        for lane in 0..self.lanes {
            let (address, number) = (self.lane_address(places, lane), self.b.i64(lane.into()));
            let data = self.lane_of(&request.data, number);
            let old = self.update(atomic, ty, address, &data);
            if request.is_wanted {
                let place = self.waiting(data.len(), ty.elem, Some(number));
                self.b.store(place, old);
            }
        }
        let results = self.waiting(request.data.len(), ty.elem, None);
        Parts::from_iter([self.b.load(self.wide_type(ty), results)])
    }

    /// A group stays on one thread, so nothing can come between the load and the store. Gives the old value.
    pub(super) fn update(&mut self, atomic: Atomic, ty: Type, address: Value, operands: &[Value]) -> Value {
        let old = self.b.load(ty, address);
        let new = match (atomic, operands) {
            (Atomic::CompareExchange, &[expected, new]) => {
                let matches = self.b.cmp(Cond::Eq, old, expected);
                self.b.select(matches, new, old)
            }
            (_, &[operand]) => Binary::from_name(atomic.name()).map_or(operand, |op| {
                let [a, b] = [old, operand].map(|bits| self.b.bitcast(bits, ty.elem.operand_of(op).into()));
                let new = self.b.binary(op, a, b);
                self.b.bitcast(new, ty)
            }),
            _ => old,
        };
        self.b.store(address, new);
        old
    }
}
