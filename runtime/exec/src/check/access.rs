//! The checks of each load and store. Those that all lanes pass are made for all at once.

use std::ops::Range;

use davit_abi::{Act, Check, Probe, UNSET_ADDRESS};
use davit_ir::Origin;

use super::call::{Active, Call, Column, Key};
use super::clock::Fenced;
use super::handover::Operation;
use super::hooks::Watcher;
use super::races::Visit;
use super::{Area, Unset};

/// Up to this many bytes of private memory are quicker to look over whole than lane by lane.
const SHORT_BYTES: u64 = 1024;

/// The pieces of an access up to this size are taken together where they can be.
const MOST_JOINED: u8 = 32;

/// The memory that an access is in.
#[derive(Clone, Copy)]
pub(super) enum Zone<'a> {
    Private,
    Local,
    /// With its index.
    Shared(&'a Area, usize),
    /// An argument that is passed by value, or nothing at all.
    Other,
}

/// Where an access is.
#[derive(Clone, Copy)]
pub(super) struct Located<'a> {
    pub zone: Zone<'a>,
    /// Of the whole access, in its object.
    pub offset: u64,
    /// Of the piece.
    pub address: u64,
}

/// Lanes whose pieces are in range, in one zone.
struct Run<'a, 'c> {
    active: Active,
    zone: Zone<'a>,
    /// What the sum of a lane's base and offset lacks of its piece's address, and its offset of the access's.
    to_address: u64,
    to_offset: u64,
    /// They differ among the lanes only in private memory.
    bases: Column<'c>,
    offsets: Column<'c>,
    /// The lanes have one offset.
    is_one_place: bool,
    /// How many bytes from each piece's address it answers for. The first of a whole access may take on the others' too.
    bytes: u8,
    /// The addresses of the pieces, or of the accesses that are taken whole, if they leave no gap.
    span: Option<Range<u64>>,
}

impl<'a> Run<'a, '_> {
    #[inline]
    fn address(&self, lane: usize) -> u64 {
        self.bases.at(lane).wrapping_add(self.offsets.at(lane)).wrapping_add(self.to_address)
    }

    fn at(&self, lane: usize) -> Located<'a> {
        Located {
            zone: self.zone,
            offset: self.offsets.at(lane).wrapping_add(self.to_offset),
            address: self.address(lane),
        }
    }
}

impl Zone<'_> {
    fn bars(self, act: Act) -> bool {
        matches!(self, Zone::Shared(area, _) if match act.writes() {
            true => area.subject.is_read_only,
            false => area.subject.is_write_only,
        })
    }
}

/// A shadow as memory keeps it, with a bit for each byte. One that has been given some of its bits counts as initialised.
fn whole_bytes(shadow: u32) -> u64 {
    shadow.to_le_bytes().iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(byte == u8::MAX))
}

impl<'a> Watcher<'a> {
    #[inline(always)]
    fn zone(&self, origin: Origin, address: u64) -> Zone<'a> {
        let area =
            |index: usize| self.inspection.areas[index].as_ref().map_or(Zone::Other, |it| Zone::Shared(it, index));
        match origin {
            Origin::Slot(_) => Zone::Private,
            Origin::LocalArgument(_) | Origin::LocalObject(_) => Zone::Local,
            Origin::Argument(index) => area(index.into()),
            _ if self.private.contains(address) => Zone::Private,
            _ if self.local.contains(address) => Zone::Local,
            _ => self.inspection.area_at(address).map_or(Zone::Other, area),
        }
    }

    /// Checks a load, a store or an atomic operation.
    ///
    /// # Safety
    /// What the bounds of a store allow must be writable.
    #[inline(always)]
    pub(super) unsafe fn access(&mut self, call: &mut Call) {
        let probe = &self.probes[call.lowest.probe];
        if probe.is_mirrored {
            return self.access_mirrored(call);
        }
        if std::mem::take(&mut self.has_results) {
            call.results.fill(0);
        }
        // SAFETY: the caller's promise, and the pieces of a run are in range.
        unsafe {
            match self.locate_all(probe, call) {
                Some(run) => self.follow(probe, call, &run),
                None => self.access_by_lane(probe, call),
            }
        }
    }

    #[inline(never)]
    fn access_mirrored(&mut self, call: &Call) {
        for lane in call.active {
            let (key, [_, offset, limit, loads_unset]) = (call.keys.key(lane), call.args.map(|column| column.at(lane)));
            let at = self.locate(key, call.keys.at(lane) & UNSET_ADDRESS != 0, [self.private.address, offset, limit]);
            at.filter(|_| loads_unset != 0).into_iter().for_each(|at| self.note_unset_load(key, at));
        }
    }

    fn note_unset_load(&mut self, key: Key, at: Located<'a>) {
        self.unset_loads.resize(self.unset_loads.len().max(key.item + 1), None);
        self.unset_loads[key.item] = Some((key, at));
    }

    #[inline(never)]
    unsafe fn access_by_lane(&mut self, probe: &Probe, call: &mut Call) {
        let [bases, offsets, ..] = call.args;
        for lane in call.active {
            let (is_unset, bounds) =
                (call.keys.at(lane) & UNSET_ADDRESS != 0, [0, 1, 2].map(|it| call.args[it].at(lane)));
            let Some(Located { zone, offset, address }) = self.locate(call.keys.key(lane), is_unset, bounds) else {
                continue;
            };
            let (to_address, to_offset) =
                (address.wrapping_sub(bounds[0]).wrapping_sub(bounds[1]), offset.wrapping_sub(bounds[1]));
            let span = Some(address..address + u64::from(probe.piece));
            let run = Run {
                active: Active(1 << lane),
                zone,
                to_address,
                to_offset,
                bases,
                offsets,
                is_one_place: true,
                bytes: probe.piece,
                span,
            };
            // SAFETY: the caller's promise, and the piece is in range.
            unsafe { self.follow(probe, call, &run) };
        }
    }

    /// All the lanes, if they are in one object, or each in its own copy, and there is nothing to report of where.
    #[inline(always)]
    fn locate_all<'c>(&self, probe: &Probe, call: &Call<'c>) -> Option<Run<'a, 'c>> {
        let (active, [bases, offsets, limits, _]) = (call.active, call.args);
        let has_one_object = bases.is_uniform() || matches!(probe.origin, Origin::Slot(_));
        if probe.origin == Origin::Unknown || !has_one_object || !limits.is_uniform() {
            return None;
        }
        let (first, last) = (offsets.at(active.lowest()), limits.at(0).checked_sub(probe.bytes.into())?);
        let step = if probe.is_whole && probe.bytes <= MOST_JOINED { probe.bytes } else { probe.piece };
        // A limit is below 2^63, so an offset is beyond `last` if it, or what it leaves of that, has the top bit.
        let (beyond, differing) = offsets.fold(active, (0, 0), |(beyond, differing), offset| {
            (beyond | last.wrapping_sub(offset), differing | offset ^ first)
        });
        let (base, to_address) = (bases.at(active.lowest()), u64::from(probe.start));
        let zone = self.zone(probe.origin, base);
        let is_sound = (beyond | differing | first) >> 63 == 0
            && (differing | first ^ u64::from(probe.phase)) & u64::from(probe.align - 1) == 0
            && !(probe.may_be_adrift && call.keys.union(active) & UNSET_ADDRESS != 0)
            && !zone.bars(probe.act);
        if !is_sound {
            return None;
        }
        let start = base + first + if step == probe.piece { to_address } else { 0 };
        let lanes = if differing == 0 { 1 } else { active.0.count_ones().into() };
        let has_no_gap = bases.is_uniform() && (differing == 0 || offsets.rises_by(active, step.into()));
        let span = has_no_gap.then_some(start..start + lanes * u64::from(step));
        let bytes = if probe.leads || step == probe.piece { step } else { 0 };
        let is_one_place = differing == 0;
        Some(Run { active, zone, to_address, to_offset: 0, bases, offsets, is_one_place, bytes, span })
    }

    /// Checks where one lane's access is. It gives nothing unless the piece is in range.
    fn locate(&mut self, key: Key, is_unset: bool, bounds: [u64; 3]) -> Option<Located<'a>> {
        let (probe, [mut base, mut offset, mut limit]) = (&self.probes[key.probe], bounds);
        let goes_by_address =
            probe.origin == Origin::Unknown && !self.private.contains(base) && !self.local.contains(base);
        let zone = self.zone(probe.origin, if goes_by_address { offset } else { base });
        if probe.origin == Origin::Unknown {
            [base, offset, limit] = self.look_up(probe, zone, base, offset);
        }
        let fits = |end: u8| offset < limit && limit - offset >= end.into();
        let is_misaligned = offset & u64::from(probe.align - 1) != probe.phase.into();
        // An image's coordinates have been checked instead.
        let is_wrong = is_unset || zone.bars(probe.act) || !fits(probe.bytes) || is_misaligned;
        if is_wrong && probe.leads && !probe.is_pixel {
            self.report_place(key, zone, is_unset, [base, offset, limit]);
        }
        let address = base.wrapping_add(offset).wrapping_add(probe.start.into());
        fits(probe.start + probe.piece).then_some(Located { zone, offset, address })
    }

    /// The bounds of an address that has lost its origin, and may have been computed from `root`.
    fn look_up(&self, probe: &Probe, zone: Zone, root: u64, address: u64) -> [u64; 3] {
        let region = match zone {
            Zone::Private => self.variables.find(root, address).unwrap_or(self.private),
            Zone::Local => self.variables.find(root, address).unwrap_or(self.local),
            Zone::Shared(area, _) => area.subject.own,
            // Arguments that are passed by value lie between.
            Zone::Other => {
                let end = self.private.address + self.private.bytes;
                let between = crate::Region { address: end, bytes: self.local.address - end, writable: false };
                // What has been allocated since the launch started has no area, so only its bounds are checked.
                let late = || Some(self.launch.allocations.as_ref()?.find(address)?.region);
                Some(between).filter(|it| it.contains(address)).or_else(late).unwrap_or_default()
            }
        };
        let bounds = region.bounds(address);
        [bounds.base, bounds.offset, if probe.act.writes() { bounds.writable } else { bounds.readable }]
    }

    #[inline]
    fn unset_of(&self, zone: Zone<'a>) -> Option<&Unset> {
        match zone {
            Zone::Private | Zone::Local => Some(&self.unset),
            Zone::Shared(area, _) => area.subject.unset.as_deref(),
            Zone::Other => None,
        }
    }

    /// Keeps track of what the lanes do to memory.
    ///
    /// # Safety
    /// The pieces of a store must be writable.
    #[inline(always)]
    unsafe fn follow(&mut self, probe: &Probe, call: &mut Call, run: &Run<'a, '_>) {
        if let (Zone::Shared(area, index), 1..) = (run.zone, run.bytes)
            && (probe.act.writes() || !area.subject.is_read_freely)
        {
            self.add_to_footprint(probe, run, area, index);
        }
        // SAFETY: the caller's promise.
        unsafe { self.watch(probe, call, run) };
        match probe.act {
            Act::Write => self.initialise(probe, call, run),
            // A filter also reads pixels that it gives no weight.
            _ if probe.is_pixel && self.is_filtering => {}
            _ => {
                for lane in self.unset_lanes(probe, call, run) {
                    call.results[lane] = self.load_unset(call.keys.key(lane), run.at(lane));
                    self.has_results = true;
                }
            }
        }
    }

    #[inline(always)]
    fn add_to_footprint(&mut self, probe: &Probe, run: &Run, area: &Area, index: usize) {
        let way = usize::from(probe.act.writes());
        let Some(hull) = self.hulls.get_mut(index).map(|hulls| &mut hulls[way]) else { return };
        let Some(bits) = area.footprint(way).map(|it| it.bits()) else { return self.is_starved = true };
        if let Some(span) = &run.span {
            hull.add(span.clone());
            bits.add(span.clone());
            return;
        }
        let (base, bytes) = (run.bases.at(0).wrapping_add(run.to_address), run.bytes);
        for lane in run.active {
            let address = base.wrapping_add(run.offsets.at(lane));
            if !bits.from(address, bytes) & ((1 << bytes) - 1) != 0 {
                hull.add(address..address + u64::from(bytes));
                bits.add(address..address + u64::from(bytes));
            }
        }
    }

    /// The lanes whose pieces have an uninitialised byte.
    #[inline(always)]
    fn unset_lanes(&self, probe: &Probe, call: &Call, run: &Run<'a, '_>) -> Active {
        let Some(unset) = self.unset_of(run.zone).filter(|unset| unset.may_have_any()) else { return Active(0) };
        let copies = || {
            // Each lane's copy of a private variable lies after the last one's.
            let (start, end) =
                (run.bases.at(run.active.lowest()), run.bases.at(run.active.highest()) + call.args[2].at(0));
            (matches!(run.zone, Zone::Private) && end.wrapping_sub(start) <= SHORT_BYTES).then_some(start..end)
        };
        if run.span.clone().or_else(copies).is_some_and(|range| !unset.has_any(range)) {
            return Active(0);
        }
        let (get, mut lanes) = (unset.reader(probe.piece), 0);
        for lane in run.active {
            lanes |= u64::from(get(run.address(lane)) != 0) << lane;
        }
        Active(lanes)
    }

    #[inline(always)]
    fn initialise(&mut self, probe: &Probe, call: &Call, run: &Run<'a, '_>) {
        match (self.unset_of(run.zone), &run.span) {
            (Some(_), Some(_)) if run.bytes == 0 => {}
            (Some(unset), Some(span)) => unset.fill(span.start, span.end - span.start, false),
            (Some(unset), None) => {
                self.unset_lanes(probe, call, run).for_each(|lane| unset.put(run.address(lane), probe.piece.into(), 0))
            }
            (None, _) => {}
        }
        if call.args[3].union(run.active) >> 32 != 0 {
            self.store_unset(call, run);
        }
    }

    /// Looks for races, if the memory has a history.
    ///
    /// # Safety
    /// The pieces of a store must be writable.
    #[inline(always)]
    unsafe fn watch(&mut self, probe: &Probe, call: &Call, run: &Run<'a, '_>) {
        let (history, memory) = match run.zone {
            Zone::Local if !probe.is_internal => (self.local_history.as_ref(), Fenced::Local),
            Zone::Shared(area, _) => {
                let history = self.inspection.history(area.history, self.launch);
                self.is_starved |= history.is_err();
                (history.ok().flatten(), if probe.is_pixel { Fenced::Image } else { Fenced::Global })
            }
            _ => return,
        };
        let first_item = call.lowest.item.wrapping_sub(call.active.lowest());
        if let Some(history) = history {
            let mut visit = Visit {
                probes: self.probes,
                probe: call.lowest.probe,
                epoch: self.group.clock.stamp(memory),
                group: &self.group,
                memory,
                active: run.active,
                first_item,
                base: run.bases.at(run.active.lowest()).wrapping_add(run.to_address),
                offsets: run.offsets,
                data: call.args[3],
            };
            // If many read one place, the two ends leave the same record as all would, and have a race if any has.
            let is_one_read = probe.act == Act::Read && run.is_one_place;
            for active in if is_one_read { run.active.ends() } else { [run.active, Active(0)] } {
                visit.active = active;
                // SAFETY: the caller's promise.
                unsafe { history.visit(&visit, &mut self.races) };
                if self.races.is_empty() {
                    break;
                }
            }
            if !probe.act.is_atomic() {
                self.group.hearing.note_plain_access();
            }
            if !self.races.is_empty() {
                self.judge_races(call, run, memory);
            }
        }
        let (Some(releases), group) = (&self.inspection.releases, &mut self.group) else { return };
        if probe.act.is_atomic() {
            let lanes =
                run.active.map(|lane| Operation { item: first_item.wrapping_add(lane), address: run.address(lane) });
            group.hearing.operate(releases, &mut group.clock, memory, [probe.act.writes(), probe.acquires], lanes);
        }
    }

    /// Reports each lane's first race that no atomic operations may have ordered.
    #[cold]
    fn judge_races(&mut self, call: &Call, run: &Run<'a, '_>, memory: Fenced) {
        let (mut races, mut reported) = (std::mem::take(&mut self.races), 0u64);
        for race in races.drain(..) {
            let key = call.keys.key(race.lane);
            let may_follow = self.probes[key.probe].follows_acquire && self.probes[race.probe].precedes_release;
            let releases = self.inspection.releases.as_ref().filter(|_| may_follow);
            if reported >> race.lane & 1 == 0
                && !releases.is_some_and(|releases| self.group.hearing.may_follow(releases, key.item, &race, memory))
            {
                reported |= 1 << race.lane;
                self.report_race(key, run.at(race.lane), &race);
            }
        }
        self.races = races;
    }

    #[cold]
    fn load_unset(&mut self, key: Key, at @ Located { zone, address, .. }: Located<'a>) -> u64 {
        let probe = &self.probes[key.probe];
        // An earlier lane's atomic operation may have set it.
        let bytes = self.unset_of(zone).map_or(0, |unset| unset.reader(probe.piece)(address));
        if bytes == 0 {
            return 0;
        }
        let is_reported = probe.act == Act::AtomicUpdate && matches!(zone, Zone::Shared(..));
        if is_reported || probe.act == Act::AtomicExchange {
            self.unset_of(zone).into_iter().for_each(|unset| unset.put(address, probe.piece.into(), 0));
        }
        if is_reported {
            self.report(Check::Uninitialised, key, None, |this| {
                (format!("{}, which was never initialised", this.describe(probe, at)), vec![])
            });
            return 0;
        }
        self.note_unset_load(key, at);
        u64::from_le_bytes(std::array::from_fn(|byte| if bytes >> byte & 1 == 0 { 0 } else { u8::MAX }))
    }

    /// Follows the lanes that store something uninitialised.
    #[inline(never)]
    fn store_unset(&mut self, call: &Call, run: &Run<'a, '_>) {
        let (probe, data) = (&self.probes[call.lowest.probe], call.args[3]);
        for lane in run.active.filter(|&lane| data.at(lane) >> 32 != 0) {
            let bytes = whole_bytes((data.at(lane) >> 32) as u32);
            let is_whole = bytes.count_ones() == probe.piece.into();
            if is_whole && !probe.may_be_padding && matches!(run.zone, Zone::Shared(..)) {
                self.report_stored(call.keys.key(lane), run.at(lane));
            } else if let Some(unset) = self.unset_of(run.zone) {
                unset.put(run.address(lane), probe.piece.into(), bytes);
            }
        }
    }
}
