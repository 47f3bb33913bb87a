//! The checks of each load, store and pixel.

use davit_compiler::abi::{Act, Check, Probe};
use davit_compiler::{ArgKind, ImageKind};
use davit_ir::{Origin, Span};

use super::hooks::{Key, Watcher};
use super::races::{History, Race, Rival, Visit};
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

    /// Checks where an access is. It gives nothing unless the piece is in range.
    #[inline(always)]
    fn locate(&mut self, key: Key, is_unset: bool, bounds: [u64; 3]) -> Option<Located<'a>> {
        let (probe, [mut base, mut offset, mut limit]) = (&self.probes[key.probe], bounds);
        let zone = self.zone(probe.origin, if probe.origin == Origin::Unknown { offset } else { base });
        if probe.origin == Origin::Unknown {
            [base, offset, limit] = self.look_up(probe, zone, offset);
        }
        let fits = |end: u8| offset < limit && limit - offset >= end.into();
        let is_barred = matches!(zone, Zone::Shared(area, _) if match probe.act.writes() {
            true => area.subject.is_read_only,
            false => area.subject.is_write_only,
        });
        if probe.leads && (is_unset || is_barred || !fits(probe.bytes) || offset & u64::from(probe.align - 1) != 0) {
            self.report_place(key, zone, is_unset, [base, offset, limit]);
        }
        let address = base.wrapping_add(offset).wrapping_add(probe.start.into());
        if !fits(probe.start + probe.piece) {
            return None;
        }
        if let Zone::Shared(_, index) = zone
            && let Some(touched) = self.touched.get_mut(index)
        {
            let range = &mut touched[usize::from(probe.act.writes())];
            *range = range.start.min(address)..range.end.max(address + u64::from(probe.piece));
        }
        Some(Located { zone, offset, address })
    }

    /// The bounds of an address that has lost its origin.
    fn look_up(&self, probe: &Probe, zone: Zone, address: u64) -> [u64; 3] {
        let region = match zone {
            Zone::Private => self.private,
            Zone::Local => self.local,
            Zone::Shared(area, _) => area.subject.own,
            // Arguments that are passed by value lie between.
            Zone::Other => {
                let end = self.private.address + self.private.bytes;
                let between = crate::Region { address: end, bytes: self.local.address - end, writable: false };
                Some(between).filter(|it| it.contains(address)).unwrap_or_default()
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

    /// Has `visit` look at the history of an access's memory, if it has one, and reports any race.
    #[inline(always)]
    fn watch(
        &mut self,
        key: Key,
        at @ Located { zone, address, .. }: Located<'a>,
        visit: impl FnOnce(&History, &Visit) -> Option<Race>,
    ) {
        let (history, space) = match zone {
            Zone::Local if !self.probes[key.probe].is_internal => (self.local_history.as_ref(), 0),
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
        let (Some(history), Some(item)) = (history, self.group.items.get(key.item)) else { return };
        let in_sub_groups = self.launch.executable.blob.manifest.probes.has_sub_group_barrier;
        let (who, epoch) = (item.who, item.epochs[space]);
        if let Some(race) =
            visit(history, &Visit { probes: self.probes, probe: key.probe, address, who, epoch, in_sub_groups })
        {
            self.report_race(key, at, race);
        }
    }

    #[inline]
    pub(super) fn load(&mut self, key: Key, is_unset: bool, bounds: [u64; 3]) -> u64 {
        let Some(at @ Located { zone, address, .. }) = self.locate(key, is_unset, bounds) else { return 0 };
        let probe = &self.probes[key.probe];
        self.watch(key, at, History::load);
        let shadow = self.unset_of(zone).map_or(0, |unset| unset.get(address, probe.piece));
        if probe.acquires {
            self.group.acquire(matches!(zone, Zone::Shared(..)));
        }
        if shadow != 0 { self.load_unset(key, at, shadow) } else { 0 }
    }

    #[cold]
    fn load_unset(&mut self, key: Key, at @ Located { zone, address, .. }: Located<'a>, shadow: u64) -> u64 {
        let probe = &self.probes[key.probe];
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
        self.last_unset = Some((key, at));
        shadow
    }

    /// `data` has the bits in its low half, and their shadow above.
    ///
    /// # Safety
    /// What `bounds` allow must be writable.
    #[inline]
    pub(super) unsafe fn store(&mut self, key: Key, is_unset: bool, bounds: [u64; 3], data: u64) {
        let Some(at @ Located { zone, address, .. }) = self.locate(key, is_unset, bounds) else { return };
        let (probe, mut shadow) = (&self.probes[key.probe], data >> 32);
        // SAFETY: the caller's promise, and the piece is in range.
        self.watch(key, at, |history, visit| unsafe { history.store(visit, data as u32) });
        if shadow != 0 {
            shadow = whole_bytes(shadow as u32);
            let is_whole = shadow.count_ones() == 8 * u32::from(probe.piece);
            if is_whole && !probe.may_be_padding && matches!(zone, Zone::Shared(..)) {
                self.report_stored(key, at);
                shadow = 0;
            }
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
            (_, Zone::Private) => "private memory".into(),
            (_, Zone::Other) => "its object".into(),
        }
    }

    /// Such as `reads 4 bytes at offset 12 of argument 0 ("in")`.
    fn describe(&self, probe: &Probe, Located { zone, offset, .. }: Located) -> String {
        let is_known = probe.origin != Origin::Unknown || matches!(zone, Zone::Shared(..));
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
            return self.report_unset(key, "uses an uninitialised value in an address".into());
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
    fn report_race(&mut self, key: Key, at: Located, (rival, record, is_own): Race) {
        if self.group.is_ordered_after(rival) {
            return;
        }
        let (probe, other) = (&self.probes[key.probe], &self.probes[record.probe]);
        self.report(Check::Races, key, Some(other.span), |this| {
            let who = match (is_own, rival) {
                (true, Rival::InGroup) => "another work-item".into(),
                (true, Rival::Elsewhere) => "a work-item".into(),
                _ => this.name_item(record.group, record.item),
            };
            let verb = if other.act.writes() { "writes" } else { "reads" };
            let flag = if matches!(at.zone, Zone::Local) { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
            let note = match rival {
                Rival::InGroup => format!("{who} of the same group {verb} it here, with no barrier({flag}) between"),
                Rival::Elsewhere => format!("{who} of another group {verb} it here, and nothing orders groups"),
            };
            (format!("{}, in a data race", this.describe(probe, at)), vec![(other.span, note)])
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
    pub(super) fn report_unset(&mut self, key: Key, what: String) {
        self.report(Check::Uninitialised, key, None, |this| (what, this.source_of_unset(key)));
    }

    /// A note on the work-item's last load of uninitialised memory, if it is known.
    fn source_of_unset(&self, key: Key) -> Vec<(Span, String)> {
        let note = |(load, at): (Key, Located)| {
            let probe = &self.probes[load.probe];
            let what = self.describe(probe, at);
            (probe.span, format!("it {what} here, which was never initialised"))
        };
        self.last_unset.filter(|(load, _)| load.item == key.item).map(note).into_iter().collect()
    }

    /// `sampler` is 0 for an access with none. Only `CLK_ADDRESS_NONE` asks for coordinates in range.
    pub(super) fn pixel(&mut self, key: Key, address: u64, at: [u32; 3], sampler: u64, writes: bool, floats: bool) {
        const NORMALISED: u64 = 1;
        const ADDRESSING: u64 = 14;
        if sampler & ADDRESSING != 0 {
            return;
        }
        let kinds = self.launch.executable.blob.summary.args.iter().zip(&self.inspection.areas).enumerate();
        let found =
            kinds.into_iter().find_map(|(index, (&(kind, _), area))| match (kind, area.as_ref()?.subject.image) {
                (ArgKind::Image(kind, _), Some(image)) if image.pixels.address == address => Some((index, kind, image)),
                _ => None,
            });
        let Some((index, kind, image)) = found else { return };
        let (extents, axes) = match kind {
            ImageKind::D1 | ImageKind::D1Buffer => (&[image.width][..], 1),
            ImageKind::D1Array => (&[image.width, image.array_size][..], 1),
            ImageKind::D2 | ImageKind::D2Depth => (&[image.width, image.height][..], 2),
            ImageKind::D2Array | ImageKind::D2ArrayDepth => (&[image.width, image.height, image.array_size][..], 2),
            ImageKind::D3 => (&[image.width, image.height, image.depth][..], 3),
        };
        let number = |bits: u32| if floats { f32::from_bits(bits).into() } else { f64::from(bits as i32) };
        let is_inside = |(&extent, bits): (&u64, u32)| {
            (0.0..if sampler & NORMALISED != 0 { 1.0 } else { extent as f64 }).contains(&number(bits))
        };
        // A read takes the nearest layer of an array.
        if !extents[..if writes { extents.len() } else { axes }].iter().zip(at).all(is_inside) {
            self.report(Check::Images, key, None, |this| {
                let (verb, arguments) =
                    (if writes { "writes" } else { "reads" }, &this.launch.executable.blob.manifest.probes.arguments);
                let at: Vec<_> = at[..extents.len()].iter().map(|&bits| (number(bits) as f32).to_string()).collect();
                let extents: Vec<_> = extents.iter().map(u64::to_string).collect();
                let (at, name, extents) = (at.join(", "), &arguments[index], extents.join(" x "));
                (format!("{verb} pixel ({at}) of argument {index} (\"{name}\"), whose size is {extents}"), vec![])
            });
        }
    }
}

fn size(bytes: u64) -> String {
    if bytes == 1 { "1 byte".into() } else { format!("{bytes} bytes") }
}
