//! What instrumented kernels call as they run, to find their bugs.
//!
//! An [`Inspection`] holds what a launch's threads share. Each thread has a `Watcher`, whose hooks are in `access`,
//! `pixels`, `group` and `copies`. `unset` tracks uninitialised bytes, `footprint` which were touched, and `races` who
//! touched them last. `clock` and `handover` tell what orders two accesses.

mod access;
mod bitmap;
mod call;
mod clock;
mod copies;
mod findings;
mod footprint;
mod group;
mod handover;
mod hooks;
mod pixels;
mod races;
mod records;
mod unset;
mod variables;
mod wording;
mod zeroed;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use bitmap::Bitmap;
use davit_abi::{Act, Blob, Check, Checks, Probe};
use davit_ir::Origin;
pub use findings::Finding;
use findings::Findings;
use footprint::Hull;
pub use footprint::{Footprint, Touched};
use handover::Releases;
pub(crate) use hooks::{Watcher, hooks};
use races::History;
use records::{Layout, Usage};
pub use unset::Unset;

use self::clock::Fenced;
use crate::{Image, Launch, OutOfMemory, Region};

/// What is known of a buffer or an image that a kernel is given, beyond its address.
#[derive(Clone)]
pub struct Subject {
    /// The whole allocation.
    pub allocation: Region,
    /// The buffer, the sub-buffer or the pixels.
    pub own: Region,
    pub is_read_only: bool,
    pub is_write_only: bool,
    /// `None` where every byte counts as initialised.
    pub unset: Option<Arc<Unset>>,
    /// No command that might clash with the launch's reads is in sight, so those need no footprint.
    pub is_read_freely: bool,
    pub image: Option<Image>,
}

impl Subject {
    /// Memory of which nothing more is known.
    pub fn plain(own: Region) -> Self {
        Self {
            allocation: own,
            own,
            is_read_only: false,
            is_write_only: false,
            unset: None,
            is_read_freely: false,
            image: None,
        }
    }
}

/// A launch with a work-item for this many bytes of a buffer is taken to touch most of it.
const DENSE_BYTES: u64 = 64;
/// For each work-item, this many bytes are worth looking over to see whether all are initialised.
const SCANNED_BYTES: u64 = 1024;

fn needs_footprints(checks: Checks) -> bool {
    checks.has(Check::Order) || checks.has(Check::Mapped)
}

/// Global or constant memory that the kernel may reach.
struct Area {
    subject: Subject,
    /// Areas in one allocation share a history, by this index.
    history: usize,
    /// What has been read, and what written. It holds `None` if there was no memory.
    footprints: [OnceLock<Option<Arc<Bitmap>>>; 2],
}

impl Area {
    #[inline]
    fn footprint(&self, way: usize) -> Option<&Bitmap> {
        self.footprints[way].get_or_init(|| Bitmap::new(self.subject.own).ok().map(Arc::new)).as_deref()
    }
}

/// The races in one allocation are looked for only if the kernel may write it.
struct Tracked {
    allocation: Region,
    usage: Option<Arc<Usage>>,
    history: OnceLock<Option<History>>,
}

pub(crate) struct Inspection {
    checks: Checks,
    /// An entry for each argument, then those that only look-ups find.
    areas: Vec<Option<Area>>,
    arguments: usize,
    /// The indices of the areas, by address.
    by_address: Vec<usize>,
    tracked: Vec<Tracked>,
    local_usage: Option<Usage>,
    /// As [`davit_abi::Header::unwatched`].
    pub unwatched: u64,
    has_sub_group_barrier: bool,
    /// A group's accesses to global memory may be of more than one epoch.
    has_epochs: bool,
    /// `None` unless atomic operations may order accesses.
    releases: Option<Releases>,
    results: Mutex<(Findings, Vec<[Hull; 2]>)>,
}

impl Inspection {
    /// `subjects` has an entry for each argument. `others` is the rest of the global and constant memory.
    pub fn new(blob: &Blob, items: u64, subjects: Vec<Option<Subject>>, others: Vec<Subject>) -> Self {
        let (checks, probes, arguments) = (blob.variant.policy.checks, &blob.manifest.probes.all, subjects.len());
        let (mut histories, mut allocations) = (BTreeMap::new(), Vec::new());
        let area = |subject: Option<Subject>| {
            let allocation = subject.as_ref()?.allocation;
            let history = *histories.entry((allocation.address, allocation.bytes)).or_insert_with(|| {
                allocations.push(allocation);
                allocations.len() - 1
            });
            Some(Area { subject: subject?, history, footprints: Default::default() })
        };
        let areas: Vec<_> = subjects.into_iter().chain(others.into_iter().map(Some)).map(area).collect();
        let region = |index: &usize| areas[*index].as_ref().map(|area| area.subject.own).unwrap_or_default();
        let mut by_address: Vec<usize> = (0..areas.len()).filter(|index| region(index).bytes > 0).collect();
        by_address.sort_by_key(|index| (region(index).address, std::cmp::Reverse(*index)));

        let usage = |reaches: &dyn Fn(Origin) -> bool| {
            let may_reach =
                |probe: &Probe| matches!(probe.origin, Origin::Several | Origin::Unknown) || reaches(probe.origin);
            checks.has(Check::Races).then(|| Usage::new(probes, may_reach)).flatten()
        };
        let unnamed = usage(&|origin| matches!(origin, Origin::Object(_))).map(Arc::new);
        let given = areas[..arguments].iter().flatten().map(|area| area.history + 1).max().unwrap_or(0);
        let track = |(history, allocation): (usize, Region)| {
            let reaches = |origin| match origin {
                Origin::Argument(index) => areas[usize::from(index)].as_ref().is_some_and(|it| it.history == history),
                _ => false,
            };
            let usage = if history < given { usage(&reaches).map(Arc::new) } else { unnamed.clone() };
            Tracked { allocation, usage: usage.filter(|_| allocation.writable), history: OnceLock::new() }
        };
        let tracked: Vec<Tracked> = allocations.into_iter().enumerate().map(track).collect();
        let local_usage = usage(&|origin| matches!(origin, Origin::LocalArgument(_) | Origin::LocalObject(_)));

        // With no write, there is no race, and what is initialised stays so.
        let is_unwatched = |Area { subject, history, .. }: &Area| {
            let may_write = |probe: &Probe| match probe.origin {
                Origin::Argument(index) => areas[usize::from(index)].as_ref().is_some_and(|it| it.history == *history),
                origin => matches!(origin, Origin::Several | Origin::Unknown | Origin::Object(_)),
            };
            let is_set = |unset: &Arc<Unset>| unset.is_all_set(subject.own, items.saturating_mul(SCANNED_BYTES));
            (subject.is_read_freely || !needs_footprints(checks))
                && !subject.is_write_only
                && !probes.iter().any(|probe| probe.act.writes() && may_write(probe))
                && subject.unset.as_ref().is_none_or(is_set)
        };
        let given = areas[..arguments.min(64)].iter().rev();
        let unwatched = given.fold(0, |bits, area| bits << 1 | u64::from(area.as_ref().is_none_or(is_unwatched)));

        let mut usages = tracked.iter().filter_map(|it| it.usage.as_deref()).chain(&local_usage);
        let releases = usages.any(|usage| usage.may_be_handed_over).then(Releases::default);
        let has_sub_group_barrier = probes.iter().any(|probe| probe.act == Act::SubGroupBarrier);
        let is_global_fence = |probe: &Probe| matches!(probe.act, Act::Barrier(flags) | Act::Collective(flags) if flags & Fenced::Image.flags() != 0);
        let has_epochs = has_sub_group_barrier || releases.is_some() || probes.iter().any(is_global_fence);
        let results = Mutex::new((Findings::default(), vec![[Hull::EMPTY; 2]; arguments]));
        Self {
            checks,
            areas,
            arguments,
            by_address,
            tracked,
            local_usage,
            unwatched,
            has_sub_group_barrier,
            has_epochs,
            releases,
            results,
        }
    }

    /// The history with this index, if its races are looked for.
    #[inline]
    fn history(&self, index: usize, launch: &Launch) -> Result<Option<&History>, OutOfMemory> {
        let Tracked { allocation, usage: Some(usage), history } = &self.tracked[index] else { return Ok(None) };
        let make = || {
            let layout = Layout::global(usage, &launch.range, allocation.bytes, self.has_epochs);
            let probes = launch.executable.blob.manifest.probes.all.len();
            let history = History::new(usage, layout, *allocation, probes).ok()?;
            if launch.work_items() >= allocation.bytes / DENSE_BYTES {
                history.prefer_huge_pages();
            }
            Some(history)
        };
        history.get_or_init(make).as_ref().map(Some).ok_or(OutOfMemory)
    }

    /// A thread's start: an entry for each argument, or none if no check needs footprints.
    fn empty_hulls(&self) -> Vec<[Hull; 2]> {
        vec![[Hull::EMPTY; 2]; if needs_footprints(self.checks) { self.arguments } else { 0 }]
    }

    /// The index of the area that holds an address; one that starts there, if there is a choice.
    fn area_at(&self, address: u64) -> Option<usize> {
        let own = |index: &usize| self.areas[*index].as_ref().map(|area| area.subject.own).unwrap_or_default();
        let before = &self.by_address[..self.by_address.partition_point(|index| own(index).address <= address)];
        before.iter().rev().copied().find(|index| own(index).contains(address))
    }

    /// Adds what a thread has seen.
    fn merge(&self, findings: Findings, hulls: &[[Hull; 2]]) {
        let mut results = self.results.lock().unwrap_or_else(PoisonError::into_inner);
        results.0.merge(findings);
        results.1.iter_mut().flatten().zip(hulls.iter().flatten()).for_each(|(all, own)| all.add(own.range()));
    }

    pub fn finish(&self) -> (Vec<Finding>, Vec<Touched>) {
        let (findings, hulls) = std::mem::take(&mut *self.results.lock().unwrap_or_else(PoisonError::into_inner));
        let touched = |(area, hulls): (&Option<Area>, [Hull; 2])| {
            [0, 1].map(|way| Footprint::new(hulls[way], area.as_ref()?.footprints[way].get()?.clone()?))
        };
        (findings.into_sorted(), self.areas.iter().zip(hulls).map(touched).collect())
    }
}
