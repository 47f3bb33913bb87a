//! The checks of each load, store and pixel.

use davit_abi::{Act, Check, Probe, UNSET_ADDRESS};
use davit_ir::{ArgKind, ImageKind, Origin, Span};

use super::call::{Active, Call, Column, Key};
use super::hooks::Watcher;
use super::races::{History, Piece, Race, Rival, Visit};
use super::{Area, Unset};

/// The memory that an access is in.
#[derive(Clone, Copy)]
enum Zone<'a> {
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
    zone: Zone<'a>,
    /// Of the whole access, in its object.
    offset: u64,
    /// Of the piece.
    address: u64,
}

/// Lanes whose pieces are in range, in one zone.
#[derive(Clone, Copy)]
struct Run<'a, 'c> {
    active: Active,
    zone: Zone<'a>,
    /// What the sum of a lane's base and offset lacks of its piece's address, and its offset of the access's.
    to_address: u64,
    to_offset: u64,
    bases: Column<'c>,
    offsets: Column<'c>,
    /// The addresses between which the pieces lie, if they have one base.
    span: Option<[u64; 2]>,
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

/// A shadow as memory keeps it: a byte that has been given some of its bits counts as initialised.
fn whole_bytes(shadow: u32) -> u64 {
    u32::from_le_bytes(shadow.to_le_bytes().map(|byte| if byte == u8::MAX { byte } else { 0 })).into()
}

impl<'a> Watcher<'a> {
    #[inline]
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
    pub(super) unsafe fn access(&mut self, call: &mut Call) {
        let (probe, [bases, offsets, ..]) = (&self.probes[call.keys.key(call.active.lowest()).probe], call.args);
        if probe.act != Act::Write {
            call.results[..=call.active.0.ilog2() as usize].fill(0);
        }
        if let Some(run) = self.locate_all(probe, call) {
            // SAFETY: the caller's promise, and the pieces are in range.
            return unsafe { self.follow(probe, call, run) };
        }
        for lane in call.active {
            let (is_unset, bounds) =
                (call.keys.at(lane) & UNSET_ADDRESS != 0, [0, 1, 2].map(|it| call.args[it].at(lane)));
            let Some(Located { zone, offset, address }) = self.locate(call.keys.key(lane), is_unset, bounds) else {
                continue;
            };
            let (to_address, to_offset) =
                (address.wrapping_sub(bounds[0]).wrapping_sub(bounds[1]), offset.wrapping_sub(bounds[1]));
            let span = Some([address, address + u64::from(probe.piece)]);
            let run = Run { active: Active(1 << lane), zone, to_address, to_offset, bases, offsets, span };
            // SAFETY: as above.
            unsafe { self.follow(probe, call, run) };
        }
    }

    /// All the lanes, if they are in one object, or each in its own copy, and there is nothing to report of where.
    #[inline]
    fn locate_all<'c>(&self, probe: &Probe, call: &Call<'c>) -> Option<Run<'a, 'c>> {
        let (active, [bases, offsets, limits, _]) = (call.active, call.args);
        let has_one_object = bases.is_uniform() || matches!(probe.origin, Origin::Slot(_));
        if probe.origin == Origin::Unknown || !has_one_object || !limits.is_uniform() {
            return None;
        }
        let (mut least, mut most, mut offset_bits, mut key_bits) = (u64::MAX, 0, 0, 0);
        for lane in active {
            let offset = offsets.at(lane);
            (least, most) = (least.min(offset), most.max(offset));
            (offset_bits, key_bits) = (offset_bits | offset, key_bits | call.keys.at(lane));
        }
        let (base, limit, to_address) = (bases.at(active.lowest()), limits.at(0), u64::from(probe.start));
        let zone = self.zone(probe.origin, base);
        let is_sound = most < limit
            && limit - most >= probe.bytes.into()
            && offset_bits & u64::from(probe.align - 1) == 0
            && key_bits & UNSET_ADDRESS == 0
            && !zone.bars(probe.act);
        is_sound.then(|| {
            let span =
                bases.is_uniform().then(|| [least, most + u64::from(probe.piece)].map(|it| base + to_address + it));
            Run { active, zone, to_address, to_offset: 0, bases, offsets, span }
        })
    }

    /// Checks where one lane's access is. It gives nothing unless the piece is in range.
    fn locate(&mut self, key: Key, is_unset: bool, bounds: [u64; 3]) -> Option<Located<'a>> {
        let (probe, [mut base, mut offset, mut limit]) = (&self.probes[key.probe], bounds);
        let goes_by_address = probe.origin == Origin::Unknown && !self.private.contains(base);
        let zone = self.zone(probe.origin, if goes_by_address { offset } else { base });
        if probe.origin == Origin::Unknown {
            [base, offset, limit] = self.look_up(probe, zone, base, offset);
        }
        let fits = |end: u8| offset < limit && limit - offset >= end.into();
        let is_misaligned = offset & u64::from(probe.align - 1) != 0;
        if probe.leads && (is_unset || zone.bars(probe.act) || !fits(probe.bytes) || is_misaligned) {
            self.report_place(key, zone, is_unset, [base, offset, limit]);
        }
        let address = base.wrapping_add(offset).wrapping_add(probe.start.into());
        fits(probe.start + probe.piece).then_some(Located { zone, offset, address })
    }

    /// The bounds of an address that has lost its origin, and may have been computed from `root`.
    fn look_up(&self, probe: &Probe, zone: Zone, root: u64, address: u64) -> [u64; 3] {
        let region = match zone {
            Zone::Private => self.variables.find(root, address).unwrap_or(self.private),
            Zone::Local => self.local,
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
    unsafe fn follow(&mut self, probe: &Probe, call: &mut Call, run: Run<'a, '_>) {
        if let (Zone::Shared(_, index), Some([start, end])) = (run.zone, run.span)
            && let Some(touched) = self.touched.get_mut(index)
        {
            let range = &mut touched[usize::from(probe.act.writes())];
            *range = range.start.min(start)..range.end.max(end);
        }
        // SAFETY: the caller's promise.
        unsafe { self.watch(probe, call, run) };
        if probe.acquires {
            self.group.acquire(matches!(run.zone, Zone::Shared(..)));
        }
        let (unset, data) = (self.unset_of(run.zone), call.args[3]);
        let unset = unset.filter(|unset| !unset.is_surely_set(run.span));
        let mut doubtful = 0;
        if probe.act == Act::Write {
            doubtful = run.active.fold(0, |lanes, lane| lanes | u64::from(data.at(lane) >> 32 != 0) << lane);
            if let Some(unset) = unset {
                Active(run.active.0 & !doubtful).for_each(|lane| unset.put(run.address(lane), probe.piece, 0));
            }
            Active(doubtful).for_each(|lane| self.store_unset(call.keys.key(lane), run.at(lane), data.at(lane) >> 32));
        } else if let Some(unset) = unset {
            run.active.for_each(|lane| doubtful |= u64::from(unset.get(run.address(lane), probe.piece) != 0) << lane);
            Active(doubtful).for_each(|lane| call.results[lane] = self.load_unset(call.keys.key(lane), run.at(lane)));
        }
    }

    /// Looks for races, if the memory has a history.
    ///
    /// # Safety
    /// The pieces of a store must be writable.
    #[inline(always)]
    unsafe fn watch(&mut self, probe: &Probe, call: &Call, run: Run<'a, '_>) {
        let (history, space) = match run.zone {
            Zone::Local if !probe.is_internal => (self.local_history.as_ref(), 0),
            Zone::Shared(area, _) => {
                let tracked = &self.inspection.tracked[area.history];
                let Some(grain) = tracked.grain else { return };
                let make =
                    || History::new(self.inspection.layout, tracked.allocation, grain, tracked.is_read, false).ok();
                let history = tracked.history.get_or_init(make).as_ref();
                self.is_starved |= history.is_none();
                (history, 1)
            }
            _ => return,
        };
        let (keys, data) = (call.keys, call.args[3]);
        let first = keys.key(run.active.lowest());
        // Work-items in lockstep have passed the same barriers.
        let (Some(history), Some(item)) = (history, self.group.items.get(first.item)) else { return };
        let blob = &self.launch.executable.blob;
        let team = if blob.manifest.probes.has_sub_group_barrier { blob.summary.sub_group_size } else { 1 };
        let (group, epoch) = (self.group.number, item.epochs[space]);
        let is_of_group = probe.is_of_copy && self.group.items.len() > 1;
        let visit = Visit { probes: self.probes, probe: first.probe, group, epoch, team, is_of_group };
        // If many read one place, the two ends leave the same record as all would, and have a race if any has.
        let is_one_read =
            probe.act == Act::Read && run.span.is_some_and(|[start, end]| end - start == probe.piece.into());
        for active in if is_one_read { run.active.ends() } else { [run.active, Active(0)] } {
            let pieces = active.map(move |lane| Piece {
                lane,
                item: keys.key(lane).item as u64,
                address: run.address(lane),
                bits: data.at(lane) as u32,
            });
            // SAFETY: the caller's promise.
            unsafe { history.visit(&visit, pieces, &mut self.races) };
            if self.races.is_empty() {
                return;
            }
        }
        for (lane, race) in std::mem::take(&mut self.races) {
            self.report_race(keys.key(lane), run.at(lane), race);
        }
    }

    #[cold]
    fn load_unset(&mut self, key: Key, at @ Located { zone, address, .. }: Located<'a>) -> u64 {
        let probe = &self.probes[key.probe];
        // An earlier lane's atomic operation may have set it.
        let shadow = self.unset_of(zone).map_or(0, |unset| unset.get(address, probe.piece));
        if shadow == 0 {
            return 0;
        }
        let is_reported = probe.act == Act::AtomicUpdate && matches!(zone, Zone::Shared(..));
        if is_reported || probe.act == Act::AtomicExchange {
            self.unset_of(zone).into_iter().for_each(|unset| unset.put(address, probe.piece, 0));
        }
        if is_reported {
            self.report(Check::Uninitialised, key, None, |this| {
                (format!("{}, which was never initialised", this.describe(probe, at)), vec![])
            });
            return 0;
        }
        self.unset_loads.resize(self.unset_loads.len().max(key.item + 1), None);
        self.unset_loads[key.item] = Some((key, at));
        shadow
    }

    #[cold]
    fn store_unset(&mut self, key: Key, at @ Located { zone, address, .. }: Located<'a>, shadow: u64) {
        let (probe, mut shadow) = (&self.probes[key.probe], whole_bytes(shadow as u32));
        let is_whole = shadow.count_ones() == 8 * u32::from(probe.piece);
        if is_whole && !probe.may_be_padding && matches!(zone, Zone::Shared(..)) {
            self.report_stored(key, at);
            shadow = 0;
        }
        self.unset_of(zone).into_iter().for_each(|unset| unset.put(address, probe.piece, shadow));
    }

    /// What reports call the object of an access.
    fn object(&self, probe: &Probe, zone: Zone) -> String {
        let arguments = &self.launch.executable.blob.manifest.probes.arguments;
        let argument = |index: usize| format!("argument {index} (\"{}\")", arguments[index]);
        match (probe.origin, zone) {
            (Origin::Argument(index) | Origin::LocalArgument(index), _) => argument(index.into()),
            (Origin::Object(_), _) => format!("variable \"{}\"", probe.variable),
            (Origin::LocalObject(_), _) => format!("local variable \"{}\"", probe.variable),
            (Origin::Slot(_), _) => format!("private variable \"{}\"", probe.variable),
            (_, Zone::Shared(_, index)) if index < arguments.len() => argument(index),
            (_, Zone::Shared(..)) => "an allocation or a variable".into(),
            (_, Zone::Local) => "local memory".into(),
            (_, Zone::Private) => "a private variable".into(),
            (_, Zone::Other) => "its object".into(),
        }
    }

    /// Such as `reads 4 bytes at offset 12 of argument 0 ("in")`.
    fn describe(&self, probe: &Probe, Located { zone, offset, .. }: Located) -> String {
        let is_known = probe.origin != Origin::Unknown || matches!(zone, Zone::Shared(..) | Zone::Private);
        let (object, at) =
            (self.object(probe, zone), if is_known { format!(" at offset {}", offset as i64) } else { String::new() });
        let verb = match probe.act {
            Act::Read => "reads",
            Act::Write => "writes",
            Act::AtomicRead => "atomically reads",
            _ => "atomically changes",
        };
        format!("{verb} {}{at} of {object}", size(probe.bytes.into()))
    }

    #[cold]
    fn report_place(&mut self, key: Key, zone: Zone, is_unset: bool, [base, offset, limit]: [u64; 3]) {
        let probe = &self.probes[key.probe];
        if is_unset {
            return self.report_unset(key, "uses an uninitialised value in an address");
        }
        let mut report = |check, ending: &dyn Fn() -> String| {
            self.report(check, key, None, |this| {
                (this.describe(probe, Located { zone, offset, address: 0 }) + &ending(), vec![])
            });
        };
        let subject = if let Zone::Shared(area, _) = zone { Some(&area.subject) } else { None };
        if base == 0 && probe.origin == Origin::Unknown {
            let verb = if probe.act.writes() { "writes" } else { "reads" };
            let what = || format!("{verb} {} at address {offset:#x}, which is in no object", size(probe.bytes.into()));
            self.report(Check::Bounds, key, None, |_| (what(), vec![]));
        } else if base == 0 {
            report(Check::Bounds, &|| ", through a null pointer".into());
        } else if probe.act.writes() && subject.is_some_and(|it| it.is_read_only) {
            report(Check::Access, &|| ", which is CL_MEM_READ_ONLY".into());
        } else if probe.act.writes() && limit == 0 {
            report(Check::Access, &|| ", which is read-only".into());
        } else if offset >= limit || limit - offset < probe.bytes.into() {
            report(Check::Bounds, &|| format!(", which has {}", size(limit)));
        } else if !probe.act.writes() && subject.is_some_and(|it| it.is_write_only) {
            report(Check::Access, &|| ", which is CL_MEM_WRITE_ONLY".into());
        } else if probe.origin != Origin::Unknown || subject.is_some() {
            report(Check::Alignment, &|| format!(", which is not aligned to {}", size(probe.align.into())));
        }
    }

    #[cold]
    fn report_race(&mut self, key: Key, at: Located, Race { rival, record, is_own, is_placed }: Race) {
        let (probe, other) = (&self.probes[key.probe], &self.probes[record.probe]);
        if probe.follows_acquire && (other.precedes_release || !is_placed) && self.group.has_heard_from(rival) {
            return;
        }
        let place = is_placed.then_some(other.span);
        self.report(Check::Races, key, place, |this| {
            let who = match (is_own, rival) {
                _ if other.is_of_copy => "a copy".into(),
                (true, Rival::InGroup) if probe.is_of_copy => this.name_item(record.group, record.item),
                (true, Rival::InGroup) => "another work-item".into(),
                (true, Rival::Elsewhere) => "a work-item".into(),
                _ => this.name_item(record.group, record.item),
            };
            let verb = if other.act.writes() { "writes" } else { "reads" };
            let when = if is_placed { "here" } else { "earlier" };
            let order = match at.zone {
                _ if other.is_of_copy => "wait_group_events",
                Zone::Local => "barrier(CLK_LOCAL_MEM_FENCE)",
                _ => "barrier(CLK_GLOBAL_MEM_FENCE)",
            };
            let note = match rival {
                Rival::InGroup => format!("{who} of the same group {verb} it {when}, with no {order} between"),
                Rival::Elsewhere => format!("{who} of another group {verb} it {when}, and nothing orders groups"),
            };
            (format!("{}, in a data race", this.describe(probe, at)), vec![(place.unwrap_or(Span::NONE), note)])
        });
    }

    #[cold]
    pub(super) fn report_leaving(&mut self, key: Key, offset: u64, bytes: u64) {
        self.report(Check::Bounds, key, None, |_| {
            (format!("indexes offset {} of a member array or a row, which has {}", offset as i64, size(bytes)), vec![])
        });
    }

    #[cold]
    fn report_stored(&mut self, key: Key, at: Located) {
        self.report(Check::Uninitialised, key, None, |this| {
            let what = this.describe(&this.probes[key.probe], at);
            (format!("{what}, with an uninitialised value"), this.source_of_unset(key))
        });
    }

    #[cold]
    pub(super) fn report_unset(&mut self, key: Key, what: &str) {
        self.report(Check::Uninitialised, key, None, |this| (what.into(), this.source_of_unset(key)));
    }

    /// A note on the work-item's last load of uninitialised memory, if it is known.
    fn source_of_unset(&self, key: Key) -> Vec<(Span, String)> {
        let note = |(load, at): (Key, Located)| {
            let probe = &self.probes[load.probe];
            let what = self.describe(probe, at);
            (probe.span, format!("it {what} here, which was never initialised"))
        };
        self.unset_loads.get(key.item).copied().flatten().map(note).into_iter().collect()
    }

    /// `sampler` is 0 for an access with none. Only `CLK_ADDRESS_NONE` asks for coordinates in range.
    /// Its high half is the mip level of an access that names one.
    pub(super) fn pixel(&mut self, key: Key, index: usize, at: [u32; 3], sampler: u64, writes: bool, floats: bool) {
        const NORMALISED: u64 = 1;
        const ADDRESSING: u64 = 14;
        if sampler & ADDRESSING != 0 {
            return;
        }
        let image = self.inspection.areas.get(index).and_then(|area| area.as_ref()?.subject.image);
        let (Some(&(ArgKind::Image(kind, _), _)), Some(image)) =
            (self.launch.executable.blob.summary.args.get(index), image)
        else {
            return;
        };
        let (verb, level, levels) = (if writes { "writes" } else { "reads" }, sampler >> 32, image.mip_levels);
        let argument = |this: &Self| {
            format!("argument {index} (\"{}\")", this.launch.executable.blob.manifest.probes.arguments[index])
        };
        if level >= levels {
            return self.report(Check::Images, key, None, |this| {
                (format!("{verb} mip level {} of {}, which has {levels}", level as i32, argument(this)), vec![])
            });
        }
        let [width, height, depth] = [image.width, image.height, image.depth].map(|size| (size >> level).max(1));
        let (extents, axes) = match kind {
            ImageKind::D1 | ImageKind::D1Buffer => (&[width][..], 1),
            ImageKind::D1Array => (&[width, image.array_size][..], 1),
            ImageKind::D2 | ImageKind::D2Depth => (&[width, height][..], 2),
            ImageKind::D2Array | ImageKind::D2ArrayDepth => (&[width, height, image.array_size][..], 2),
            // The third coordinate of these is the sample.
            ImageKind::D2Msaa | ImageKind::D2ArrayMsaa | ImageKind::D2MsaaDepth | ImageKind::D2ArrayMsaaDepth => {
                (&[width, height, image.depth][..], 3)
            }
            ImageKind::D3 => (&[width, height, depth][..], 3),
        };
        let number = |bits: u32| if floats { f32::from_bits(bits).into() } else { f64::from(bits as i32) };
        let is_inside = |(&extent, bits): (&u64, u32)| {
            (0.0..if sampler & NORMALISED != 0 { 1.0 } else { extent as f64 }).contains(&number(bits))
        };
        // A read takes the nearest layer of an array.
        if !extents[..if writes { extents.len() } else { axes }].iter().zip(at).all(is_inside) {
            self.report(Check::Images, key, None, |this| {
                let at: Vec<_> = at[..extents.len()].iter().map(|&bits| (number(bits) as f32).to_string()).collect();
                let extents: Vec<_> = extents.iter().map(u64::to_string).collect();
                let (at, image, extents) = (at.join(", "), argument(this), extents.join(" x "));
                let part = if level > 0 { format!("mip level {level} of ") } else { String::new() };
                (format!("{verb} pixel ({at}) of {part}{image}, whose size is {extents}"), vec![])
            });
        }
    }
}

fn size(bytes: u64) -> String {
    if bytes == 1 { "1 byte".into() } else { format!("{bytes} bytes") }
}
