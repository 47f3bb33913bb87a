//! The checks of what a group does together, and what its barriers have ordered.

use std::ops::Range;

use davit_abi::{Act, Check};

use super::call::{Active, Key};
use super::clock::{Bounds, Clock, Fenced};
use super::copies::Copies;
use super::handover::Hearing;
use super::hooks::Watcher;

#[derive(Default)]
pub(super) struct Group {
    /// Its linear id.
    pub number: u64,
    pub size: usize,
    pub clock: Clock,
    /// Its barriers have ordered the accesses below these.
    pub bounds: Bounds,
    /// The same within each sub-group. It is empty if the kernel has no barrier for them.
    sub_group_bounds: Vec<Bounds>,
    sub_group_size: usize,
    /// Each barrier at which some work-items wait, with the first to reach it, and how many have.
    waiting: Vec<(Key, usize)>,
    /// A bit for each of those work-items.
    arrived: Vec<u64>,
    pub copies: Copies,
    pub hearing: Hearing,
}

impl Group {
    /// Whether nothing but its barriers tells how its accesses are ordered.
    #[inline]
    pub fn has_only_barriers(&self) -> bool {
        self.sub_group_bounds.is_empty() && self.copies.are_all_finished()
    }

    /// All of its accesses below this bound are ordered before what it does now.
    #[inline]
    pub fn settled(&self, memory: Fenced) -> u64 {
        let bound = self.bounds[memory as usize];
        if self.copies.are_all_finished() {
            return bound;
        }
        self.unfinished_copies(memory).fold(bound, |bound, (_, epochs)| bound.min(epochs.start))
    }

    #[inline]
    pub fn unfinished_copies(&self, memory: Fenced) -> impl Iterator<Item = (usize, Range<u64>)> {
        self.copies.unfinished(memory)
    }

    pub fn share_sub_group(&self, a: usize, b: usize) -> bool {
        !self.sub_group_bounds.is_empty() && a ^ b < self.sub_group_size
    }

    pub fn sub_group_bound(&self, item: usize, memory: Fenced) -> u64 {
        let own = self.sub_group_bounds.get(item / self.sub_group_size).map_or(0, |it| it[memory as usize]);
        own.max(self.bounds[memory as usize])
    }
}

fn absence(what: &str, present: usize, size: usize, whole: &str) -> String {
    format!("{what}, but only {present} of the {size} work-items of its {whole} do")
}

impl Watcher<'_> {
    pub fn begin_group(&mut self, id: [u64; 3], extent: [u64; 3]) {
        let (range, blob, group) = (&self.launch.range, &self.launch.executable.blob, &mut self.group);
        group.number =
            (0..3).rev().fold(0, |outer, dim| outer * range.global[dim].div_ceil(range.local[dim]) + id[dim]);
        (group.size, group.sub_group_size) =
            (extent.iter().product::<u64>() as usize, blob.summary.sub_group_size.into());
        group.bounds = group.clock.restart();
        if let Some(history) = self.local_history.as_ref().filter(|it| group.bounds[0] > it.last_epoch / 2) {
            history.forget_all();
            group.clock = Clock::default();
            group.bounds = group.clock.restart();
        }
        group.sub_group_bounds.clear();
        if self.inspection.has_sub_group_barrier {
            group.sub_group_bounds.resize(group.size.div_ceil(group.sub_group_size), group.bounds);
        }
        group.waiting.clear();
        group.arrived.clear();
        group.arrived.resize(group.size / 64 + 2, 0);
        group.copies.clear();
        let team_size = if blob.summary.uses_sub_groups { group.sub_group_size } else { 1 };
        group.hearing.restart(group.number, team_size, group.bounds);
        self.unset_loads.clear();
        self.unset.fill(self.local.address, self.local.bytes, !blob.variant.policy.zero_local);
    }

    pub fn end_group(&mut self, has_failed: bool) {
        self.pass_barrier();
        self.end_copies(has_failed);
    }

    pub(super) fn report_absent(&mut self, key: Key, what: &str, present: usize, size: usize, whole: &str) {
        self.report(Check::Divergence, key, None, |_| (absence(what, present, size, whole), vec![]));
    }

    /// A work-item that was waiting at a barrier shows, by doing anything, that the group has passed it.
    #[inline]
    pub(super) fn resume(&mut self, item: usize) {
        if self.group.arrived.get(item / 64).is_some_and(|word| word >> (item % 64) & 1 != 0) {
            self.pass_barrier();
        }
    }

    /// `key` is that of the lowest lane.
    pub(super) fn arrive(&mut self, key: Key, active: Active) {
        let lanes = u128::from(active.0 >> active.lowest()) << (key.item % 64);
        if let Some([low, high]) = self.group.arrived.get_mut(key.item / 64..key.item / 64 + 2) {
            (*low, *high) = (*low | lanes as u64, *high | (lanes >> 64) as u64);
        }
        let count = active.0.count_ones() as usize;
        match self.group.waiting.iter_mut().find(|(first, _)| first.probe == key.probe) {
            Some((_, total)) => *total += count,
            None => self.group.waiting.push((key, count)),
        }
    }

    #[inline(never)]
    fn pass_barrier(&mut self) {
        let Some(&(key, count)) = self.group.waiting.first() else { return };
        if count < self.group.size {
            self.report_divergence();
        }
        let (probes, group) = (self.probes, &mut self.group);
        if let Act::Barrier(flags) | Act::Collective(flags) = probes[key.probe].act {
            group.clock.raise(&mut group.bounds, flags);
        }
        if let Some(releases) = &self.inspection.releases {
            group.hearing.share(releases, &mut group.clock);
        }
        let is_same_place = |a: Key, b: Key| probes[a.probe].span == probes[b.probe].span;
        group.copies.pass_barrier(group.bounds, probes[key.probe].is_of_copy, is_same_place);
        group.waiting.clear();
        group.arrived.fill(0);
    }

    #[cold]
    fn report_divergence(&mut self) {
        self.group.waiting.sort_by_key(|(key, _)| key.item);
        let ((key, count), size) = (self.group.waiting[0], self.group.size);
        let is_barrier = matches!(self.probes[key.probe].act, Act::Barrier(_));
        let what = if is_barrier { "reaches this barrier" } else { "calls this work-group function" };
        self.report(Check::Divergence, key, None, |this| {
            let note = |(other, _): &(Key, usize)| {
                let who = this.name_item(this.group.number, other.item as u64);
                (this.probes[other.probe].span, format!("{who} waits here instead"))
            };
            (absence(what, count, size, "group"), this.group.waiting.iter().skip(1).take(1).map(note).collect())
        });
    }

    /// A barrier of the work-item's sub-group.
    pub(super) fn fence_sub_group(&mut self, item: usize, flags: u8) {
        let Group { clock, sub_group_bounds, sub_group_size, .. } = &mut self.group;
        sub_group_bounds.get_mut(item / *sub_group_size).into_iter().for_each(|bounds| clock.raise(bounds, flags));
    }

    /// `lanes` has a bit for each work-item of the sub-group that is here.
    pub(super) fn converge(&mut self, key: Key, lanes: u64) {
        let most = self.group.sub_group_size;
        let size = self.group.size.saturating_sub(key.item & !(most - 1)).min(most);
        if (lanes.count_ones() as usize) < size {
            self.report_absent(key, "calls this sub-group function", lanes.count_ones() as usize, size, "sub-group");
        }
    }
}
