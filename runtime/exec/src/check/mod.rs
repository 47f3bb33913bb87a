//! What instrumented kernels call as they run, to find their bugs.
//!
//! An [`Inspection`] holds what a launch's threads share. Each thread has a `Watcher`, whose hooks are in `access`
//! and `group`. `unset` tracks uninitialised bytes, `races` who touched them last, and `findings` words the reports.

mod access;
mod call;
mod findings;
mod group;
mod hooks;
mod races;
mod unset;
mod variables;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use davit_abi::{Blob, Check, Checks, NdRange, Probe};
use davit_ir::Origin;
pub use findings::Finding;
use findings::Findings;

pub(crate) use hooks::{HOOKS, Watcher};
use races::{History, Layout};
pub use unset::Unset;

use crate::{Image, Region};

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
    pub image: Option<Image>,
}

impl Subject {
    /// Memory of which nothing more is known.
    pub fn plain(own: Region) -> Self {
        Self { allocation: own, own, is_read_only: false, is_write_only: false, unset: None, image: None }
    }
}

/// The addresses, from the least to the greatest, that a launch read and wrote through an argument.
pub type Touched = [Range<u64>; 2];

const UNTOUCHED: Touched = [const { Range { start: u64::MAX, end: 0 } }; 2];

/// Global or constant memory that the kernel may reach.
struct Area {
    subject: Subject,
    /// Areas in one allocation share a history, by this index.
    history: usize,
}

/// The races in one allocation are looked for only if the kernel may write it.
struct Tracked {
    allocation: Region,
    grain: Option<u8>,
    is_read: bool,
    history: OnceLock<Option<History>>,
}

pub(crate) struct Inspection {
    checks: Checks,
    layout: Layout,
    /// An entry for each argument, then those that only look-ups find.
    areas: Vec<Option<Area>>,
    arguments: usize,
    /// The indices of the areas, by address.
    by_address: Vec<usize>,
    tracked: Vec<Tracked>,
    local_grain: Option<u8>,
    results: Mutex<(Findings, Vec<Touched>)>,
}

/// The least grain of the accesses if any of them writes, and whether any reads.
fn usage<'a>(accesses: impl Iterator<Item = &'a Probe> + Clone) -> (Option<u8>, bool) {
    let grain = accesses.clone().map(|probe| probe.grain).min();
    (grain.filter(|_| accesses.clone().any(|it| it.act.writes())), accesses.clone().any(|it| !it.act.writes()))
}

impl Inspection {
    /// `subjects` has an entry for each argument. `others` is the rest of the global and constant memory.
    pub fn new(blob: &Blob, range: &NdRange, subjects: Vec<Option<Subject>>, others: Vec<Subject>) -> Self {
        let (checks, probes, arguments) = (blob.variant.policy.checks, &blob.manifest.probes.all, subjects.len());
        let (mut histories, mut allocations) = (BTreeMap::new(), Vec::new());
        let area = |subject: Option<Subject>| {
            let allocation = subject.as_ref()?.allocation;
            let history = *histories.entry((allocation.address, allocation.bytes)).or_insert_with(|| {
                allocations.push(allocation);
                allocations.len() - 1
            });
            Some(Area { subject: subject?, history })
        };
        let areas: Vec<_> = subjects.into_iter().chain(others.into_iter().map(Some)).map(area).collect();
        let region = |index: &usize| areas[*index].as_ref().map(|area| area.subject.own).unwrap_or_default();
        let mut by_address: Vec<usize> = (0..areas.len()).filter(|index| region(index).bytes > 0).collect();
        by_address.sort_by_key(|index| (region(index).address, std::cmp::Reverse(*index)));

        let accesses = probes.iter().filter(|it| it.act.is_access() && !it.is_internal && checks.has(Check::Races));
        let is_anywhere = |origin| matches!(origin, Origin::Several | Origin::Unknown);
        let unnamed =
            usage(accesses.clone().filter(|it| is_anywhere(it.origin) || matches!(it.origin, Origin::Object(_))));
        let given = areas[..arguments].iter().flatten().map(|area| area.history + 1).max().unwrap_or(0);
        let track = |(history, allocation): (usize, Region)| {
            let reaches = |probe: &&Probe| match probe.origin {
                Origin::Argument(index) => areas[usize::from(index)].as_ref().is_some_and(|it| it.history == history),
                origin => is_anywhere(origin),
            };
            let (grain, is_read) = if history < given { usage(accesses.clone().filter(reaches)) } else { unnamed };
            Tracked { allocation, grain: grain.filter(|_| allocation.writable), is_read, history: OnceLock::new() }
        };
        let tracked = allocations.into_iter().enumerate().map(track).collect();
        let is_local =
            |origin| is_anywhere(origin) || matches!(origin, Origin::LocalArgument(_) | Origin::LocalObject(_));
        let local_grain = usage(accesses.filter(|probe| is_local(probe.origin))).0;
        let (layout, results) =
            (Layout::new(probes, range), Mutex::new((Findings::default(), vec![UNTOUCHED; arguments])));
        Self { checks, layout, areas, arguments, by_address, tracked, local_grain, results }
    }

    /// The index of the area that holds an address; one that starts there, if there is a choice.
    fn area_at(&self, address: u64) -> Option<usize> {
        let own = |index: &usize| self.areas[*index].as_ref().map(|area| area.subject.own).unwrap_or_default();
        let before = &self.by_address[..self.by_address.partition_point(|index| own(index).address <= address)];
        before.iter().rev().copied().find(|index| own(index).contains(address))
    }

    /// Adds what a thread has seen.
    fn merge(&self, findings: Findings, touched: &[Touched]) {
        let mut results = self.results.lock().unwrap_or_else(PoisonError::into_inner);
        results.0.merge(findings);
        for (all, own) in results.1.iter_mut().flatten().zip(touched.iter().flatten()) {
            *all = all.start.min(own.start)..all.end.max(own.end);
        }
    }

    pub fn finish(&self) -> (Vec<Finding>, Vec<Touched>) {
        let (findings, touched) = std::mem::take(&mut *self.results.lock().unwrap_or_else(PoisonError::into_inner));
        (findings.into_sorted(), touched)
    }
}
