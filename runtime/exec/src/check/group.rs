//! The checks of what a group does together: barriers, collectives and asynchronous copies.

use davit_abi::{Act, Check};

use super::call::{Active, Column, Key};
use super::hooks::Watcher;
use super::races::Rival;

#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    /// The barriers that it has reached with a fence for local memory, and for global.
    pub epochs: [u64; 2],
    barriers: u64,
    copies: usize,
}

/// An asynchronous copy, as the first work-item to start it saw it.
struct Copy {
    key: Key,
    arguments: [u64; 3],
    event: u64,
    starters: usize,
}

#[derive(Default)]
pub(super) struct Group {
    /// Its linear id.
    pub number: u64,
    pub items: Vec<Item>,
    /// How many barriers any work-item has reached.
    barriers: u64,
    /// Each barrier that is some work-item's latest, with the first to reach it, and how many have.
    waiting: Vec<(Key, usize)>,
    copies: Vec<Copy>,
    /// The indices of the copies that nobody has waited for.
    pending: Vec<usize>,
    /// Whether it has used the result of an atomic operation on local memory, and on global.
    acquired: [bool; 2],
}

impl Group {
    pub fn acquire(&mut self, is_global: bool) {
        self.acquired[usize::from(is_global)] = true;
    }

    /// Locks and counters order work-items in ways that records cannot hold, so any one of them is trusted.
    pub fn has_heard_from(&self, rival: Rival) -> bool {
        self.acquired[1] || self.acquired[0] && rival == Rival::InGroup
    }
}

fn absence(what: &str, present: usize, size: usize, whole: &str) -> String {
    format!("{what}, but only {present} of the {size} work-items of its {whole} do")
}

impl Watcher<'_> {
    pub fn begin_group(&mut self, id: [u64; 3], extent: [u64; 3]) {
        let range = &self.launch.range;
        let number = (0..3).rev().fold(0, |outer, dim| outer * range.global[dim].div_ceil(range.local[dim]) + id[dim]);
        let mut items = std::mem::take(&mut self.group.items);
        items.clear();
        items.resize(extent.iter().product::<u64>() as usize, Item::default());
        self.group = Group { number, items, ..Group::default() };
        self.unset_loads.clear();
        self.unset.fill(self.local.address, self.local.bytes, !self.launch.executable.blob.variant.policy.zero_local);
    }

    /// A group whose launch has failed may not have got to wait for its copies.
    pub fn end_group(&mut self, has_failed: bool) {
        self.settle_barrier();
        let (size, copies) = (self.group.items.len(), std::mem::take(&mut self.group.copies));
        for copy in copies.iter().filter(|copy| copy.starters < size) {
            self.report_absent(copy.key, "starts this copy", copy.starters, size, "group");
        }
        for index in std::mem::take(&mut self.group.pending).into_iter().filter(|_| !has_failed) {
            let what = "starts this copy, and its group ends without a wait_group_events for it";
            self.report(Check::Copies, copies[index].key, None, |_| (what.into(), vec![]));
        }
    }

    fn report_absent(&mut self, key: Key, what: &str, present: usize, size: usize, whole: &str) {
        self.report(Check::Divergence, key, None, |_| (absence(what, present, size, whole), vec![]));
    }

    /// Checks that the whole group reached the latest barrier.
    fn settle_barrier(&mut self) {
        let size = self.group.items.len();
        if self.group.waiting.first().is_some_and(|&(_, count)| count < size) {
            self.group.waiting.sort_by_key(|(key, _)| key.item);
            let (key, count) = self.group.waiting[0];
            let is_barrier = self.probes[key.probe].act != Act::Collective;
            let what = if is_barrier { "reaches this barrier" } else { "calls this work-group function" };
            self.report(Check::Divergence, key, None, |this| {
                let note = |(other, _): &(Key, usize)| {
                    let who = this.name_item(this.group.number, other.item as u64);
                    (this.probes[other.probe].span, format!("{who} waits here instead"))
                };
                (absence(what, count, size, "group"), this.group.waiting.iter().skip(1).take(1).map(note).collect())
            });
        }
        self.group.waiting.clear();
    }

    /// The work-items do nothing more until all have arrived, so their next epoch can begin now.
    pub(super) fn arrive(&mut self, active: Active, keys: Column, flags: u8) {
        let key = keys.key(active.lowest());
        let Some(&Item { epochs: [local, global], barriers, .. }) = self.group.items.get(key.item) else { return };
        let (epochs, barriers) = ([local + u64::from(flags & 1), global + u64::from(flags >> 1 & 1)], barriers + 1);
        for lane in active {
            if let Some(item) = self.group.items.get_mut(keys.key(lane).item) {
                (item.epochs, item.barriers) = (epochs, barriers);
            }
        }
        if barriers > self.group.barriers {
            self.group.barriers = barriers;
            self.settle_barrier();
        }
        let count = active.0.count_ones() as usize;
        match self.group.waiting.iter_mut().find(|(first, _)| first.probe == key.probe) {
            Some((_, total)) => *total += count,
            None => self.group.waiting.push((key, count)),
        }
    }

    /// `lanes` has a bit for each work-item of the sub-group that is here.
    pub(super) fn converge(&mut self, key: Key, lanes: u64) {
        let most = usize::from(self.launch.executable.blob.summary.sub_group_size);
        let size = self.group.items.len().saturating_sub(key.item / most * most).min(most);
        if (lanes.count_ones() as usize) < size {
            self.report_absent(key, "calls this sub-group function", lanes.count_ones() as usize, size, "sub-group");
        }
    }

    /// Gives the copy's event, which is the one that it was given, if any.
    pub(super) fn start_copy(&mut self, key: Key, event: u64, arguments: [u64; 3]) -> u64 {
        let Group { items, copies, pending, .. } = &mut self.group;
        let Some(item) = items.get_mut(key.item) else { return event };
        let index = item.copies;
        item.copies += 1;
        if index == copies.len() {
            copies.push(Copy { key, arguments, event: if event == 0 { index as u64 + 1 } else { event }, starters: 0 });
            pending.push(index);
        }
        let copy = &mut copies[index];
        copy.starters += usize::from(copy.key.probe == key.probe);
        let (first, event) = (copy.key, copy.event);
        if first.probe == key.probe && copy.arguments != arguments {
            self.report(Check::Divergence, key, None, |this| {
                let other = this.name_item(this.group.number, first.item as u64);
                (format!("starts this copy with other arguments than {other} of its group does"), vec![])
            });
        }
        event
    }

    /// `events` has the bytes from the list's address on.
    pub(super) fn await_copies(&mut self, count: u64, events: &[u8]) {
        let Group { copies, pending, .. } = &mut self.group;
        for &event in events.as_chunks().0.iter().take(count as usize) {
            pending.retain(|&index| copies[index].event != u64::from_ne_bytes(event));
        }
    }
}
