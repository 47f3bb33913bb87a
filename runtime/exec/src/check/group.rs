//! The checks of what a group does together: barriers, collectives and asynchronous copies.

use davit_compiler::abi::{Act, Check, SUB_GROUP};

use super::hooks::{Key, Watcher};
use super::races::Rival;

#[derive(Clone, Copy)]
pub(super) struct Item {
    /// Its share of the records of races.
    pub who: u64,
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
    /// The barriers that any work-item has reached; the first to reach the latest; and how many have.
    barriers: u64,
    waiting: Option<(Key, usize)>,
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

    /// Locks and counters order work-items in ways that records cannot hold, so any use of one is trusted.
    pub fn is_ordered_after(&self, rival: Rival) -> bool {
        self.acquired[1] || self.acquired[0] && rival == Rival::InGroup
    }
}

impl Watcher<'_> {
    pub fn begin_group(&mut self, id: [u64; 3], extent: [u64; 3]) {
        let (range, layout) = (&self.launch.range, self.inspection.layout);
        let number = (0..3).rev().fold(0, |outer, dim| outer * range.global[dim].div_ceil(range.local[dim]) + id[dim]);
        let mut items = std::mem::take(&mut self.group.items);
        items.clear();
        let fresh = |item| Item { who: layout.who(number, item), epochs: [0; 2], barriers: 0, copies: 0 };
        items.extend((0..extent.iter().product()).map(fresh));
        (self.group, self.last_unset) = (Group { number, items, ..Group::default() }, None);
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
        self.report(Check::Divergence, key, None, |_| {
            (format!("{what}, but only {present} of the {size} work-items of its {whole} do"), vec![])
        });
    }

    /// Checks that the whole group reached the latest barrier.
    fn settle_barrier(&mut self) {
        let size = self.group.items.len();
        if let Some((key, count)) = self.group.waiting.take().filter(|&(_, count)| count < size) {
            let is_barrier = self.probes[key.probe].act != Act::Collective;
            let what = if is_barrier { "reaches this barrier" } else { "calls this work-group function" };
            self.report_absent(key, what, count, size, "group");
        }
    }

    /// The work-item does nothing more until all have arrived, so its next epoch can begin now.
    pub(super) fn arrive(&mut self, key: Key, flags: u8) {
        let Some(item) = self.group.items.get_mut(key.item) else { return };
        item.epochs = [item.epochs[0] + u64::from(flags & 1), item.epochs[1] + u64::from(flags >> 1 & 1)];
        item.barriers += 1;
        if item.barriers > self.group.barriers {
            self.group.barriers = item.barriers;
            self.settle_barrier();
        }
        let (first, count) = self.group.waiting.get_or_insert((key, 0));
        *count += usize::from(first.probe == key.probe);
    }

    /// `lanes` has a bit for each work-item of the sub-group that is here.
    pub(super) fn converge(&mut self, key: Key, lanes: u64) {
        let most = usize::from(SUB_GROUP);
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
