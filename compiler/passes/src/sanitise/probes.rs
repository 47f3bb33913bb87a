//! Has each access, barrier and stand-in call a hook.

use cranelift_entity::SecondaryMap;
use davit_abi::{Act, Check, Hook, Probe, UNSET_ADDRESS, field};
use davit_ir::cfg::Cfg;
use davit_ir::*;

use super::marks::{Places, Role, UNSET, stands_for};
use super::mirrors::Mirrors;
use super::shadows::{Shadows, shadow_type};
use super::synchrony::Synchrony;
use crate::analysis::address::trailing_zeros;
use crate::analysis::flow;
use crate::builder::{Builder, edge, work_item};
use crate::compilation::Compilation;
use crate::scalar::dead_code;
use crate::scalar::simplify::Replacements;

/// The most bytes that one call of a hook covers. A store passes its bits and their shadow in one word.
const LOAD_PIECE: u32 = 8;
const STORE_PIECE: u32 = 4;

struct Prober<'a> {
    b: Builder<'a>,
    job: &'a Compilation<'a>,
    places: &'a Places,
    probes: &'a mut Vec<Probe>,
    shadows: Shadows,
    synchrony: Synchrony,
    mirrors: Mirrors,
    /// A bit for each of the first arguments that the function writes.
    written: u64,
    /// A bit for each lane of a value that anything uses.
    demanded: SecondaryMap<Value, u32>,
    /// The work-item's share of every key.
    item: Value,
    replaced: Replacements,
}

/// Every function but the kernel gains a parameter for the work-item's share of keys, before its last.
pub fn run(f: &mut Function, is_kernel: bool, job: &Compilation, places: &Places, probes: &mut Vec<Probe>) {
    dead_code::run(f);
    let (cfg, demanded, entry) = (Cfg::new(f), demanded_lanes(f), f.entry());
    let (synchrony, order) = (Synchrony::new(f, &cfg, is_kernel), cfg.order);
    let (mirrors, written) = (Mirrors::new(f), written_arguments(f));
    let has_shadows = job.variant.policy.checks.has(Check::Uninitialised);
    let shadows = Shadows::new(f, &order, has_shadows);
    let bodies: Vec<_> = order.iter().map(|&block| std::mem::take(&mut f[block].insts)).collect();
    let mut b = Builder::new(f, job.optimise);
    let item = if is_kernel {
        let position = work_item::position(&mut b, &job.nest);
        let position = b.unsigned(position, Scalar::I64);
        b.with(Binary::Shl, position, 32)
    } else {
        let (item, count) = (b.f.make(Op::Param, Type::I64, &[], Span::NONE), b.f.params().len());
        b.f[entry].params.insert(count - 1, item);
        item
    };
    let mut prober = Prober {
        b,
        job,
        places,
        probes,
        shadows,
        synchrony,
        mirrors,
        written,
        demanded,
        item,
        replaced: Replacements::default(),
    };
    prober.declare_slots(&bodies);
    let terms: Vec<_> = order.iter().map(|&block| prober.b.f[block].term.clone()).collect();
    for ((&block, insts), mut term) in order.iter().zip(bodies).zip(terms) {
        prober.b.switch_to(block);
        if block == entry && has_shadows {
            prober.mirrors.declare(&mut prober.b);
        }
        insts.into_iter().for_each(|value| prober.inst(value));
        term.edges_mut().iter_mut().for_each(|edge| prober.shadows.pass(&mut prober.b, edge));
        prober.b.f[prober.b.block].term = term;
    }
    let replaced = prober.replaced;
    replaced.apply(f, &Cfg::new(f).order);
    dead_code::run(f);
}

/// `p[i].xy` loads a whole vector, but its other lanes may be another work-item's to write.
fn demanded_lanes(f: &Function) -> SecondaryMap<Value, u32> {
    let mut demanded = SecondaryMap::<Value, u32>::new();
    for value in flow::insts(f) {
        match (f[value].op, &f[value].args[..]) {
            (Op::Extract(lane), &[vector]) => demanded[vector] |= 1 << lane,
            (Op::Shuffle, &[a, b, indices]) if f[indices].op.is_floating() => {
                let lanes = u64::from(f.ty(a).lanes);
                for index in f.lane_bits(indices).unwrap_or_default() {
                    demanded[if index % (2 * lanes) < lanes { a } else { b }] |= 1 << (index % lanes);
                }
            }
            (_, args) => args.iter().for_each(|&arg| demanded[arg] = u32::MAX),
        }
    }
    f.blocks.values().flat_map(|block| block.term.uses()).for_each(|value| demanded[value] = u32::MAX);
    demanded
}

/// The bit of an argument in [`davit_abi::Header::unwatched`], or else 0.
fn argument_bit(origin: Origin) -> u64 {
    if let Origin::Argument(index @ ..64) = origin { 1 << index } else { 0 }
}

fn written_arguments(f: &Function) -> u64 {
    let accesses = flow::insts(f).into_iter().filter_map(|value| Some(f.try_access(value)?.access));
    accesses.filter(|it| it.kind != AccessKind::Load).fold(0, |bits, it| bits | argument_bit(it.origin))
}

/// The fields of a [`Probe`] that have these names.
struct Alignment {
    align: u32,
    phase: u32,
    grain: u32,
}

fn alignment(role: Role, ty: Type) -> Alignment {
    let (whole, element) = (ty.bytes().next_power_of_two(), ty.elem.bytes());
    let (align, phase, grain) = match role {
        Role::Plain(stated @ ..=0xFF) if stated > whole && !ty.is_vector() => {
            (1 << stated.ilog2(), stated - (1 << stated.ilog2()), element)
        }
        Role::Plain(most) => (whole.min(most), 0, whole.min(most)),
        Role::Copy(Some(align)) => (1, 0, align.into()),
        _ => (element, 0, element),
    };
    Alignment { align, phase, grain }
}

/// What an address has had offsets added to.
fn root_of(f: &Function, mut address: Value) -> Value {
    while let (Op::Binary(Binary::Add), &[a, b]) = (f[address].op, &f[address].args[..]) {
        let may_be_pointer = |value: Value| matches!(f[value].op, Op::Guarded(_) | Op::Param | Op::Binary(Binary::Add));
        address = if may_be_pointer(a) || !may_be_pointer(b) { a } else { b };
    }
    address
}

impl Prober<'_> {
    fn role(&self) -> Role {
        self.places.of(self.b.span).1
    }

    fn probe(&self, act: Act) -> Probe {
        let (variable, bytes, align, phase, start, piece, grain) = Default::default();
        let (leads, is_whole, may_be_adrift, may_be_padding, is_internal, acquires) = Default::default();
        let (follows_acquire, precedes_release, is_of_copy, is_pixel, is_mirrored, is_guess) = Default::default();
        let (span, origin) = (self.places.of(self.b.span).0, Origin::Unknown);
        Probe {
            span,
            act,
            origin,
            variable,
            bytes,
            align,
            phase,
            start,
            piece,
            leads,
            is_whole,
            may_be_adrift,
            grain,
            may_be_padding,
            is_internal,
            acquires,
            follows_acquire,
            precedes_release,
            is_of_copy,
            is_pixel,
            is_mirrored,
            is_guess,
        }
    }

    /// `key` lacks only the probe's index.
    fn call(&mut self, hook: Hook, probe: Probe, key: Value, args: &[Value]) -> Value {
        self.probes.push(probe);
        let key = self.b.with(Binary::Or, key, self.probes.len() as i64 - 1);
        let ty = if matches!(hook, Hook::Store) { Type::VOID } else { Type::I64 };
        self.b.emit(hook.op(), ty, &[&[key], args].concat())
    }

    fn event(&mut self, act: Act, args: &[Value]) -> Value {
        let mut words = [self.b.i64(0); 4];
        words.iter_mut().zip(args).for_each(|(word, &arg)| *word = self.word(arg));
        let probe = Probe { is_of_copy: self.role() == Role::AsyncCopy, ..self.probe(act) };
        self.call(Hook::Event, probe, self.item, &words)
    }

    /// A scalar's bits, as an `I64`.
    fn word(&mut self, value: Value) -> Value {
        let bits = self.b.bitcast(value, shadow_type(self.b.ty(value)));
        self.b.unsigned(bits, Scalar::I64)
    }

    /// Both halves of a word.
    fn pair(&mut self, low: Value, high: Value) -> Value {
        let (low, high) = (self.word(low), self.word(high));
        let high = self.b.with(Binary::Shl, high, 32);
        self.b.or(low, high)
    }

    /// Reports `act` if any of the values is uninitialised.
    fn insist(&mut self, values: &[Value], act: Act) {
        let is_unset = self.shadows.any(&mut self.b, values);
        self.event_if(is_unset, act, &[]);
    }

    fn event_if(&mut self, is_bug: Value, act: Act, args: &[Value]) {
        self.rarely(is_bug, |this| _ = this.event(act, args));
    }

    fn rarely(&mut self, is_bug: Value, then: impl FnOnce(&mut Self)) {
        if self.b.f.bits(is_bug) != Some(0) {
            let detour = self.b.detour_if(is_bug);
            then(self);
            self.b.rejoin(detour);
        }
    }

    fn declare_slots(&mut self, bodies: &[Vec<Value>]) {
        let f = &self.b.f;
        let operands = bodies.iter().flatten().flat_map(|&value| f[value].args.iter().copied());
        let operands = operands.chain(f.blocks.values().flat_map(|block| block.term.uses()));
        let slots =
            operands.filter_map(|value| if let Op::Slot(slot) = f[value].op { Some((slot, value)) } else { None });
        let slots = slots.filter(|&(slot, _)| !self.mirrors.has(slot));
        for (slot, address) in slots.collect::<std::collections::BTreeMap<_, _>>() {
            let bytes = self.b.i64(self.b.f.slots[slot].bytes as i64);
            self.event(Act::Declare, &[address, bytes]);
        }
    }

    fn inst(&mut self, value: Value) {
        let Inst { op, ty, args, span } = self.b.f[value].clone();
        self.b.span = span;
        if let Some(act) = stands_for(op) {
            return self.stand_in(value, act, &args);
        }
        match op {
            Op::Guarded(_) => self.access(value, &self.b.f.access_with(value, &args)),
            Op::Barrier(_) if self.role() == Role::WorkGroup => _ = self.event(Act::Collective(0), &[]),
            Op::Barrier(flags) if self.role() == Role::Wait => _ = self.event(Act::Collective(flags), &[]),
            Op::Barrier(flags) => _ = self.event(Act::Barrier(flags), &[]),
            Op::Call(_) => self.b.f.add_argument(value, self.item),
            UNSET => self.replaced.insert(value, self.b.int(ty, 0)),
            _ => {}
        }
        self.b.f[self.b.block].insts.push(value);
        if !matches!(op, Op::Guarded(_)) {
            self.shadows.follow(&mut self.b, value);
        }
    }

    fn stand_in(&mut self, value: Value, act: Act, args: &[Value]) {
        match (act, args) {
            (Act::BranchOnUnset | Act::AddressByUnset, _) => self.insist(args, act),
            (Act::LeaveArray, &[offset, bytes]) => {
                let is_outside = self.b.emit(Op::Cmp(Cond::LeU), Type::BOOL, &[bytes, offset]);
                self.event_if(is_outside, act, args);
            }
            // One function of the library may call another with only some lanes.
            (Act::SubGroup, _) if self.role() != Role::SubGroup => {}
            (Act::Pixel { .. }, &[image, sampler, ref at @ ..]) => {
                self.insist(at, Act::AddressByUnset);
                let [x, y, z] = [0, 1, 2].map(|axis| at.get(axis).copied().unwrap_or_else(|| self.b.i32(0)));
                let plane = self.pair(x, y);
                self.event(act, &[image, plane, z, sampler]);
            }
            _ => {
                let result = self.event(act, args);
                self.replaced.insert(value, result);
            }
        }
    }

    fn access(&mut self, value: Value, guarded: &GuardedAccess) {
        let GuardedAccess { access, ty, base, offset, limit, data: ref operands, .. } = *guarded;
        if let Some(slot) = self.mirrored(access.origin) {
            return self.mirrored_access(value, guarded, slot);
        }
        let role = self.role();
        let act = match access.kind {
            AccessKind::Load => Act::Read,
            AccessKind::Store => Act::Write,
            AccessKind::Atomic(Atomic::Load) => Act::AtomicRead,
            AccessKind::Atomic(Atomic::Exchange) => Act::AtomicExchange,
            AccessKind::Atomic(_) => Act::AtomicUpdate,
        };
        let is_pixel = role == Role::Image && !matches!(access.origin, Origin::Slot(_));
        if is_pixel || act.is_atomic() {
            self.insist(operands, Act::StoreUnset);
        }
        // The library's tables need no check, and nor does an image's table of mip levels.
        let is_table = matches!(access.origin, Origin::Object(_)) && !act.is_atomic();
        if (is_pixel || role == Role::Library) && is_table || is_pixel && ty == Type::I64 {
            return;
        }
        let all = (1 << ty.lanes) - 1;
        let lanes = if act == Act::Read { self.demanded[value] & all } else { all };
        let most = if act == Act::Write { STORE_PIECE } else { LOAD_PIECE };
        let piece = if lanes == all { 1 << (ty.bytes() | most).trailing_zeros() } else { ty.elem.bytes() };
        let pieces = Type::new(Scalar::int(piece), (ty.bytes() / piece) as u8);
        let mut probe = self.access_probe(access.origin, act, ty, piece);
        probe.is_pixel = is_pixel;
        probe.acquires = act.is_atomic() && self.demanded[value] != 0;
        probe.follows_acquire = self.synchrony.follows_acquire[value];
        probe.precedes_release = self.synchrony.precedes_release[value];
        probe.is_guess = self.synchrony.guesses.contains(&value);
        let root = if access.origin == Origin::Unknown { root_of(self.b.f, offset) } else { base };

        let is_unset = self.shadows.any(&mut self.b, &[base, offset]);
        (probe.is_whole, probe.may_be_adrift) = (lanes == all, self.b.f.bits(is_unset) != Some(0));
        let bypass = (act == Act::Read).then(|| self.bypass(guarded, &probe, is_unset)).flatten();
        let key = self.key(is_unset);
        let stored = (act == Act::Write).then(|| {
            let shadow =
                if is_pixel { self.b.int(shadow_type(ty), 0) } else { self.shadows.of(&mut self.b, operands[0]) };
            [operands[0], shadow].map(|whole| self.b.bitcast(whole, pieces))
        });
        let mut shadows = vec![self.b.int(pieces.scalar(), 0); pieces.lanes.into()];
        for index in (0..pieces.lanes).filter(|index| lanes == all || lanes >> index & 1 != 0) {
            let own = Probe { start: index * piece as u8, ..probe.clone() };
            probe.leads = false;
            if let Some(stored) = stored {
                let [bits, shadow] = stored.map(|whole| self.b.extract(whole, index));
                let data = self.pair(bits, shadow);
                self.call(Hook::Store, own, key, &[root, offset, limit, data]);
            } else {
                let shadow = self.call(Hook::Load, own, key, &[root, offset, limit]);
                shadows[usize::from(index)] = self.b.unsigned(shadow, pieces.elem);
            }
        }
        let mut shadow = self.shadows.is_tainted(value).then(|| {
            let shadow = self.b.build(&shadows);
            self.b.bitcast(shadow, shadow_type(ty))
        });
        if let Some((before, is_needed, hooked)) = bypass {
            let (after, none) = (self.b.new_block(), shadow.map(|_| self.b.int(shadow_type(ty), 0)));
            self.b.jump(after, shadow.as_slice());
            self.b.f[before].term = Terminator::Branch(is_needed, [edge(hooked, &[]), edge(after, none.as_slice())]);
            shadow = shadow.map(|_| self.b.f.add_param(after, shadow_type(ty)));
            self.b.enter(after, before);
        }
        shadow.into_iter().for_each(|shadow| self.shadows.set(value, shadow));
    }

    fn mirrored(&self, origin: Origin) -> Option<Slot> {
        let Origin::Slot(slot) = origin else { return None };
        Some(Slot::from_u32(slot)).filter(|&slot| self.mirrors.has(slot))
    }

    /// An access's key, but for its probe.
    fn key(&mut self, is_unset: Value) -> Value {
        let flagged = self.b.with(Binary::Or, self.item, UNSET_ADDRESS as i64);
        self.b.select(is_unset, flagged, self.item)
    }

    /// Whether an access is not within `limit`, or is misaligned.
    fn is_astray(&mut self, offset: Value, limit: Value, probe: &Probe) -> Value {
        let b = &mut self.b;
        let (end, zero) = (b.with(Binary::Sub, limit, i64::from(probe.bytes) - 1), b.i64(0));
        let end = b.binary(Binary::MaxS, end, zero);
        let is_outside = b.cmp(Cond::LeU, end, offset);
        if probe.phase == 0 && trailing_zeros(b.f, offset, 6) >= probe.align.ilog2() {
            return is_outside;
        }
        let phase = b.with(Binary::And, offset, i64::from(probe.align) - 1);
        let is_misaligned = b.cmp_with(Cond::Ne, phase, probe.phase.into());
        b.or(is_outside, is_misaligned)
    }

    fn mirrored_access(&mut self, value: Value, guarded: &GuardedAccess, slot: Slot) {
        let GuardedAccess { access, ty, offset, limit, ref data, .. } = *guarded;
        let stored = data.first().map(|&stored| self.shadows.of(&mut self.b, stored));
        let shadow = self.mirrors.follow(&mut self.b, slot, guarded, stored);
        shadow.into_iter().for_each(|shadow| self.shadows.set(value, shadow));

        let act = if data.is_empty() { Act::Read } else { Act::Write };
        let probe = Probe { is_mirrored: true, ..self.access_probe(access.origin, act, ty, ty.elem.bytes()) };
        // A copy of a struct is no news, as its padding is uninitialised as a rule.
        let loaded = Some(value).filter(|_| act == Act::Read && !matches!(self.role(), Role::Copy(_)));
        let [is_unset, loads_unset] = [Some(offset), loaded].map(|it| self.shadows.any(&mut self.b, it.as_slice()));
        let (is_astray, is_doubtful) = (self.is_astray(offset, limit, &probe), self.b.or(is_unset, loads_unset));
        let is_news = self.b.or(is_astray, is_doubtful);
        self.rarely(is_news, |this| {
            let (key, loads_unset) = (this.key(is_unset), this.word(loads_unset));
            this.call(Hook::Store, probe, key, &[limit, offset, limit, loads_unset]);
        });
    }

    /// If a launch may find that a read needs no hook, goes on in a block of its own. Gives the block that was left, the
    /// test for the branch that it still lacks, and the new one.
    fn bypass(&mut self, read: &GuardedAccess, probe: &Probe, is_unset: Value) -> Option<(Block, Value, Block)> {
        let (bit, b) = (argument_bit(read.access.origin) & !self.written, &mut self.b);
        if bit == 0 {
            return None;
        }
        // Every read of a watched argument counts as astray.
        let (unwatched, zero) = (b.emit(Op::Field(field!(unwatched)), Type::I64, &[]), b.i64(0));
        let own = b.with(Binary::And, unwatched, bit as i64);
        let is_unwatched = b.cmp_with(Cond::Ne, own, 0);
        let limit = b.select(is_unwatched, read.limit, zero);
        let is_astray = self.is_astray(read.offset, limit, probe);
        let (is_needed, before, hooked) = (self.b.or(is_astray, is_unset), self.b.block, self.b.new_block());
        self.b.enter(hooked, before);
        Some((before, is_needed, hooked))
    }

    fn access_probe(&self, origin: Origin, act: Act, ty: Type, piece: u32) -> Probe {
        let role = self.role();
        let Alignment { align, phase, grain } = alignment(role, ty);
        let variable = match origin {
            Origin::Object(id) | Origin::LocalObject(id) => {
                self.job.program.objects[ObjectId::from_u32(id)].name.clone()
            }
            Origin::Slot(slot) => self.b.f.slots[Slot::from_u32(slot)].name.clone(),
            _ => String::new(),
        };
        Probe {
            origin,
            variable,
            bytes: ty.bytes() as u8,
            align: align as u8,
            phase: phase as u8,
            piece: piece as u8,
            leads: true,
            grain: grain.clamp(1, piece.min(STORE_PIECE)) as u8,
            // A run of padding is shorter than its struct's alignment.
            may_be_padding: role == Role::AsyncCopy
                || matches!(role, Role::Copy(align) if align.is_none_or(|align| u32::from(align) > piece)),
            is_of_copy: role == Role::AsyncCopy,
            is_internal: role == Role::WorkGroup,
            ..self.probe(act)
        }
    }
}
