//! Lowers a guarded access: one test for all lanes, then plain machine accesses. If the test fails, a fast body
//! restarts while it still can; else a helper makes the part of the access that is in range.

use davit_abi::{Bounds, Helper, Index, MAX_LANES, RECENT_REGIONS, Site, field};
use davit_ir::*;

use super::{Parts, Widener};
use crate::analysis::address::{Address, Pattern};
use crate::analysis::deopt::is_lasting;
use crate::pattern::{extension, scaled, with_number};

/// What follows from a failed test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Helper,
    Restart,
    /// A restart, and only the test is written. All rows of a store are tested before any is made.
    RestartTestOnly,
    /// Nothing: the test has been written already.
    Tested,
}

/// One row's access. `base`, `offset` and `limit` are scalars unless its pattern says otherwise.
#[derive(Clone)]
pub struct Request {
    pub access: Access,
    /// The type that one work-item moves.
    pub ty: Type,
    pub base: Value,
    /// The part of the offset that all lanes share.
    pub offset: Value,
    pub limit: Value,
    /// Whether `base` and `limit` are an object's even in idle lanes.
    pub has_real_bounds: bool,
    /// A scalar if all lanes agree.
    pub mask: Value,
    /// The parts of the value to store, or an atomic's operands.
    pub data: Parts,
    /// Whether anything uses its result.
    pub is_wanted: bool,
    pub on_failure: OnFailure,
    /// Where one access is made on behalf of some lanes, their mask or its bits. A report names the first.
    pub culprits: Option<Value>,
}

impl Request {
    pub fn is_load(&self) -> bool {
        self.access.kind == AccessKind::Load
    }

    /// Whether idle lanes may read what lies in range.
    pub fn is_harmless(&self) -> bool {
        self.is_load() && !self.access.volatile && self.has_real_bounds
    }

    /// Whether idle lanes may read the memory and the slack around it, and write back what they read.
    pub fn is_open_to_idle(&self) -> bool {
        self.is_own() && self.has_real_bounds
    }

    /// Whether the memory is this thread's alone.
    pub fn is_own(&self) -> bool {
        matches!(
            self.access.origin,
            Origin::LocalArgument(_) | Origin::LocalObject(_) | Origin::Slot(_) | Origin::Saved
        )
    }
}

/// Whether a value is right for a work-item that is idle. One that comes from a block that may have been skipped, out of
/// a loop, or from a masked access may be anything.
fn holds_when_idle(body: &Function, value: Value, depth: u32) -> bool {
    const DEEPEST: u32 = 10;
    match body[value].op {
        Op::Param => body[body.entry()].params.contains(&value),
        Op::Idle | Op::Guarded(_) => false,
        _ => depth < DEEPEST && body[value].args.iter().all(|&it| holds_when_idle(body, it, depth + 1)),
    }
}

impl Widener<'_, '_, '_> {
    /// Chooses what follows from an access's failed test, and writes the tests of all `rows` if they must come first.
    pub(super) fn prepare_tests(&mut self, value: Value, rows: u8) -> OnFailure {
        let (op, access) = (self.body[value].op, self.body.access(value).access);
        if access.origin == Origin::Unknown || !self.setting.deopt.is_some_and(|deopt| deopt.allowed(value)) {
            return OnFailure::Helper;
        }
        if !is_lasting(op, self.out.traits.private_memory()) {
            return OnFailure::Restart;
        }
        match Pattern::of(self.body, self.uniformity, value, self.lanes) {
            Pattern::Serial => OnFailure::Helper,
            _ if access.kind != AccessKind::Store => OnFailure::Helper,
            _ if rows == 1 => OnFailure::Restart,
            Pattern::Likely(..) | Pattern::Unrelated | Pattern::Uniform => OnFailure::Helper,
            _ => {
                for row in 0..rows {
                    self.row = row;
                    self.access(value, 1, OnFailure::RestartTestOnly);
                }
                OnFailure::Tested
            }
        }
    }

    /// Makes the current row's access, or as one those of all `rows` that adjoin.
    pub(super) fn access(&mut self, value: Value, rows: u8, on_failure: OnFailure) -> Parts {
        let GuardedAccess { access, ty, base, offset, limit, active, data: operands } = self.body.access(value);
        let pattern = Pattern::of(self.body, self.uniformity, value, self.lanes);
        let offset = match &pattern {
            Pattern::Strided(address, _)
            | Pattern::Likely(address, _)
            | Pattern::Scattered(address)
            | Pattern::InTurn(address) => self.shared_offset(address),
            _ => self.narrowest(offset),
        };
        let stays_scalar =
            matches!(pattern, Pattern::Uniform | Pattern::Combined | Pattern::InTurn(_) | Pattern::Serial);
        let mut data = Parts::new();
        let first_row = self.row;
        for (&operand, row) in operands.iter().flat_map(|operand| (0..rows).map(move |row| (operand, row))) {
            self.row = first_row + row;
            for part in 0..self.part_count(self.body.ty(operand)) {
                let is_uniform = self.uniformity.lanes(operand) == super::Stride::UNIFORM;
                data.push(if is_uniform && stays_scalar {
                    self.part(operand, part)
                } else {
                    self.part_vector(operand, part)
                });
            }
        }
        self.row = first_row;
        let has_real_bounds =
            access.origin != Origin::Several && [base, limit].iter().all(|&it| holds_when_idle(self.body, it, 0));
        let [base, limit] = [base, limit].map(|operand| self.narrowest(operand));
        let mask = self.mask_for(value, active);
        let is_wanted = self.used[value];
        let mut request = Request {
            access,
            ty: ty.with_lanes(ty.lanes * rows),
            base,
            offset,
            limit,
            has_real_bounds,
            mask,
            data,
            is_wanted,
            on_failure,
            culprits: None,
        };
        if access.origin == Origin::Unknown && !matches!(pattern, Pattern::Serial) {
            self.guess_bounds(&mut request);
        }
        if let Some(report) = &mut self.out.report {
            report.add_access(self.b.span, &pattern, request.ty);
        }
        match pattern {
            Pattern::Uniform => self.uniform(request),
            Pattern::Strided(address, stride) => {
                let first = self.scalar(address.index);
                self.strided(&request, &address, first, stride)
            }
            Pattern::Likely(address, stride) => self.likely(&request, &address, stride),
            Pattern::Scattered(address) | Pattern::InTurn(address) => self.scattered(&request, &address),
            Pattern::Combined => {
                let AccessKind::Atomic(atomic) = access.kind else { unreachable!("only atomics combine") };
                self.combined(&request, atomic)
            }
            Pattern::Unrelated => self.unrelated(&request, value),
            Pattern::Serial => self.serial_access(&request),
        }
    }

    fn shared_offset(&mut self, address: &Address) -> Value {
        address.uniform.iter().fold(self.b.i64(address.constant), |sum, &(term, factor)| {
            let term = self.scalar(term);
            self.b.add_scaled(sum, term, factor)
        })
    }

    /// Tries the allocation in which the helper last found an address for the site that is about to be made.
    pub(super) fn guess_bounds(&mut self, request: &mut Request) {
        let entry = field!(recent) + (self.out.sites.all.len() % RECENT_REGIONS * size_of::<Bounds>()) as i32;
        let reads_only = matches!(request.access.kind, AccessKind::Load | AccessKind::Atomic(Atomic::Load));
        let limit =
            if reads_only { std::mem::offset_of!(Bounds, readable) } else { std::mem::offset_of!(Bounds, writable) };
        [request.base, request.limit] = [entry, entry + limit as i32].map(|at| {
            let address = self.in_context(at);
            self.b.load(Type::I64, address)
        });
        request.offset = self.b.sub(request.offset, request.base);
    }

    pub(super) fn is_true(&self, mask: Value) -> bool {
        self.b.f.bits(mask) == Some(1)
    }

    pub(super) fn fits(&mut self, offset: Value, bytes: i64, limit: Value) -> Value {
        self.b.emit(Op::Fits(bytes as u32), Type::BOOL, &[offset, limit])
    }

    /// Turns `extend(x + c) * scale` into `sext(x) * scale + c * scale`, so that neighbours share a register and a
    /// test. If the latter is in a small range, it equals the former; the slow path still has the former.
    pub(super) fn loosened(&mut self, request: &Request, offset: Value) -> Value {
        let f = &*self.b.f;
        let (wide, scale) = scaled(f, offset).unwrap_or((offset, 1));
        let sum = extension(f, wide).filter(|&(_, narrow)| f.ty(narrow) == Type::I32 && (1..1 << 20).contains(&scale));
        match sum.and_then(|(_, narrow)| with_number(f, narrow, Binary::Add)) {
            Some((inner, addend)) if addend.unsigned_abs() < 1 << 20 && self.is_small(request) => {
                let (wide, displacement) = (self.b.resize(Cast::Sext, inner, Scalar::I64), self.b.i64(addend * scale));
                self.b.add_scaled(displacement, wide, scale)
            }
            _ => offset,
        }
    }

    /// Makes the access by `fast` if all the tests hold.
    pub(super) fn guarded(
        &mut self,
        request: &Request,
        tests: &[Value],
        fast: impl FnOnce(&mut Self) -> Parts,
        slow: impl FnOnce(&mut Self) -> Parts,
    ) -> Parts {
        match request.on_failure {
            OnFailure::Helper => {
                let all = tests
                    .iter()
                    .copied()
                    .reduce(|all, test| self.b.and(all, test))
                    .unwrap_or_else(|| self.b.bool(true));
                return self.either(all, true, fast, slow);
            }
            OnFailure::Restart | OnFailure::RestartTestOnly => tests.iter().for_each(|&test| self.require(test)),
            OnFailure::Tested => {}
        }
        if request.on_failure == OnFailure::RestartTestOnly { Parts::new() } else { fast(self) }
    }

    /// An access at one address, which is made once.
    pub(super) fn uniform(&mut self, mut request: Request) -> Parts {
        request.culprits = Some(request.mask).filter(|&mask| self.b.ty(mask).is_vector());
        let (ty, count) = (self.part_type(request.ty), self.part_count(request.ty));
        let is_masked = !self.is_true(request.mask);
        if request.is_harmless() {
            request.access.proven &= !is_masked || request.access.origin == Origin::Saved;
            return self.single(&request);
        }
        let any = self.b.reduce(Op::Any, request.mask);
        let is_store = request.access.kind == AccessKind::Store;
        let access = |this: &mut Self| {
            let data = request.data.iter().map(|&part| this.last_active(part, ty, request.mask)).collect();
            let mask = this.b.bool(true);
            this.single(&Request { data, mask, ..request })
        };
        self.either(any, false, access, |this| {
            (0..if is_store { 0 } else { count }).map(|_| this.b.int(ty, 0)).collect()
        })
    }

    /// One work-item's access. The mask only says whether a stray one is reported.
    pub(super) fn single(&mut self, request: &Request) -> Parts {
        let &Request { access, ty, base, offset, limit, .. } = request;
        let mut tests = Parts::new();
        let offset = if access.proven { offset } else { self.loosened(request, offset) };
        if !access.proven {
            tests.push(self.fits(offset, ty.bytes().into(), limit));
        }
        let address = self.b.add(base, offset);
        if let AccessKind::Atomic(atomic) = access.kind {
            return self.atomic(atomic, request, address, tests);
        }
        let (part, mem) = (self.part_type(ty), Mem { volatile: access.volatile, invariant: false });
        let fast = |this: &mut Self| {
            let places: Parts = (0..this.part_count(ty))
                .map(|index| this.b.with(Binary::Add, address, (u32::from(index) * part.bytes()).into()))
                .collect();
            places
                .iter()
                .zip(&request.data)
                .for_each(|(&place, &value)| _ = this.b.emit(Op::Store(mem), Type::VOID, &[place, value]));
            places
                .iter()
                .filter(|_| request.is_load())
                .map(|&place| this.b.emit(Op::Load(mem), part, &[place]))
                .collect()
        };
        self.guarded(request, &tests, fast, |this| this.by_helper(request, None))
    }

    pub(super) fn site(&mut self, request: &Request, lanes: u8, index: Option<Index>) -> Value {
        let &Request { access, ty, limit, .. } = request;
        let slot =
            if let Origin::Slot(slot) = access.origin { Some(&self.body.slots[Slot::from_u32(slot)]) } else { None };
        let copies = slot.zip(self.b.f.bits(limit)).map_or(1, |(slot, limit)| limit / slot.bytes.max(1));
        if let Some(culprits) = request.culprits {
            let bits = if self.b.ty(culprits) == Type::I64 { culprits } else { self.mask_bits(culprits) };
            let (first, place) = (self.b.unary(Unary::Ctz, bits), self.in_context(field!(at) + 12));
            let first = self.b.unsigned(first, Scalar::I32);
            self.b.store(place, first);
        }
        let mut row = [0; 2];
        row[usize::from(self.shape.row_axis)] = self.row;
        self.out.sites.add(
            self.b,
            self.out.job,
            Site {
                span: self.b.span,
                origin: access.origin,
                variable: slot.map(|slot| slot.name.clone()).unwrap_or_default(),
                copies: copies.max(1) as u32,
                writes: !matches!(access.kind, AccessKind::Load | AccessKind::Atomic(Atomic::Load)),
                atomic: if let AccessKind::Atomic(atomic) = access.kind { Some(atomic) } else { None },
                element_bytes: ty.elem.bytes() as u8,
                elements: ty.lanes,
                lanes,
                index,
                row,
                by_itself: request.culprits.is_some(),
                in_trips: false,
            },
        )
    }

    /// Has the helper make a load or store: for all lanes if there is an index, else for one work-item.
    pub(super) fn by_helper(&mut self, request: &Request, index: Option<(Index, Value)>) -> Parts {
        let &Request { ty, base, offset, limit, mask, .. } = request;
        let (lanes, part) = if index.is_some() { (self.lanes, self.wide_type(ty)) } else { (1, self.part_type(ty)) };
        if let Some((_, indices)) = index {
            let place = self.in_context(field!(indices));
            self.b.store(place, indices);
        }
        let places: Parts = (0..self.part_count(ty))
            .map(|index| self.in_context(field!(values) + i32::from(index) * part.bytes() as i32))
            .collect();
        places.iter().zip(&request.data).for_each(|(&place, &value)| self.b.store(place, value));
        let bits = if lanes > 1 {
            self.mask_bits(mask)
        } else {
            let any = self.b.reduce(Op::Any, mask);
            self.b.unsigned(any, Scalar::I64)
        };
        let site = self.site(request, lanes, index.map(|(index, _)| index));
        self.b.emit(Helper::Access.op(), Type::VOID, &[site, base, offset, limit, bits]);
        places.iter().filter(|_| request.is_load()).map(|&place| self.b.load(part, place)).collect()
    }

    pub(super) fn as_vector(&mut self, value: Value) -> Value {
        if self.b.ty(value).is_vector() { value } else { self.b.splat(value, self.lanes) }
    }

    pub(super) fn mask_bits(&mut self, mask: Value) -> Value {
        if self.b.ty(mask).is_vector() {
            return self.b.emit(Op::MaskBits, Type::I64, &[mask]);
        }
        let (all, none) = (self.b.i64((u64::MAX >> (MAX_LANES - usize::from(self.lanes))) as i64), self.b.i64(0));
        self.b.select(mask, all, none)
    }

    /// Whether a test of each lane, or one of all, holds wherever the mask does.
    pub(super) fn holds_where_active(&mut self, test: Value, mask: Value) -> Value {
        let mask = if self.b.ty(test).is_vector() { self.as_vector(mask) } else { return test };
        let idle = self.b.not(mask);
        let fine = self.b.or(test, idle);
        self.b.reduce(Op::All, fine)
    }
}
