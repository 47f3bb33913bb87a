//! How the bugs of accesses read.

use davit_abi::{Act, Check, Probe};
use davit_ir::{Origin, Span};

use super::access::{Located, Zone};
use super::call::Key;
use super::hooks::Watcher;
use super::races::Race;
use super::{Area, Subject};
use crate::Image;

fn size(bytes: u64) -> String {
    if bytes == 1 { "1 byte".into() } else { format!("{bytes} bytes") }
}

/// Such as "pixel (3, 1)", for the one of this size at this offset.
fn name_pixel(image: &Image, mut offset: u64, bytes: u64) -> String {
    if image.mip_levels > 1 {
        return format!("the pixel at offset {offset}");
    }
    let mut at = Vec::new();
    for pitch in [image.slice_pitch, image.row_pitch, bytes].into_iter().filter(|&pitch| pitch > 0) {
        at.insert(0, (offset / pitch).to_string());
        offset %= pitch;
    }
    format!("pixel ({})", at.join(", "))
}

impl Watcher<'_> {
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
            (_, Zone::Local) => "a local variable or argument".into(),
            (_, Zone::Private) => "a private variable".into(),
            (_, Zone::Other) => "its object".into(),
        }
    }

    /// Such as `reads 4 bytes at offset 12 of argument 0 ("in")`.
    pub(super) fn describe(&self, probe: &Probe, Located { zone, offset, .. }: Located) -> String {
        let is_known = probe.origin != Origin::Unknown || !matches!(zone, Zone::Other);
        let (object, at) =
            (self.object(probe, zone), if is_known { format!(" at offset {}", offset as i64) } else { String::new() });
        let verb = match probe.act {
            Act::Read => "reads",
            Act::Write => "writes",
            Act::AtomicRead => "atomically reads",
            _ => "atomically changes",
        };
        match zone {
            Zone::Shared(Area { subject: Subject { image: Some(image), .. }, .. }, _) if probe.is_pixel => {
                format!("{verb} {} of {object}", name_pixel(image, offset, probe.bytes.into()))
            }
            _ => format!("{verb} {}{at} of {object}", size(probe.bytes.into())),
        }
    }

    #[cold]
    pub(super) fn report_place(&mut self, key: Key, zone: Zone, is_unset: bool, [base, offset, limit]: [u64; 3]) {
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
        } else if probe.origin != Origin::Unknown || subject.is_some() || matches!(zone, Zone::Local) {
            let what = if probe.align > probe.bytes.next_power_of_two() { "in a vector that" } else { "which" };
            report(Check::Alignment, &|| format!(", {what} is not aligned to {}", size(probe.align.into())));
        }
    }

    #[cold]
    pub(super) fn report_race(&mut self, key: Key, at: Located, race: &Race) {
        let (probe, other) = (&self.probes[key.probe], &self.probes[race.probe]);
        self.report(Check::Races, key, Some(other.span), |this| {
            let who = match race.author {
                _ if other.is_of_copy => "a copy".into(),
                Some(author) => this.name_item(author.group, author.item),
                None if race.is_in_group == Some(false) => "a work-item".into(),
                None => "another work-item".into(),
            };
            let verb = if other.act.writes() { "writes" } else { "reads" };
            let order = match at.zone {
                _ if other.is_of_copy => "wait_group_events",
                _ if probe.is_pixel => "barrier(CLK_IMAGE_MEM_FENCE)",
                Zone::Local => "barrier(CLK_LOCAL_MEM_FENCE)",
                _ => "barrier(CLK_GLOBAL_MEM_FENCE)",
            };
            let note = match race.is_in_group {
                Some(true) => format!("{who} of the same group {verb} it here, with no {order} between"),
                Some(false) => format!("{who} of another group {verb} it here, and nothing orders groups"),
                None => format!("{who} {verb} it here, and nothing orders them"),
            };
            (format!("{}, in a data race", this.describe(probe, at)), vec![(other.span, note)])
        });
    }

    #[cold]
    pub(super) fn report_leaving(&mut self, key: Key, offset: u64, bytes: u64) {
        self.report(Check::Bounds, key, None, |_| {
            (format!("indexes offset {} of a member array or a row, which has {}", offset as i64, size(bytes)), vec![])
        });
    }

    #[cold]
    pub(super) fn report_stored(&mut self, key: Key, at: Located) {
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
}
