//! The checks of asynchronous copies: that a group starts each together, and waits for it together.

use std::ops::Range;

use davit_abi::Check;

use super::call::Key;
use super::clock::{Bounds, Fenced};
use super::hooks::Watcher;

/// A copy, as the first work-item to start it saw it.
struct Copy {
    key: Key,
    arguments: [u64; 3],
    event: u64,
    starters: usize,
    /// The group's bounds when it started, and the next ones, between which the epochs of its accesses lie.
    from: Bounds,
    until: Bounds,
    /// A work-item waits for it at the barrier that the group is reaching.
    is_awaited: bool,
    /// Any barrier orders it: there has been a fence for copies, or its accesses cannot be told from a finished one's.
    is_trusted: bool,
}

#[derive(Default)]
pub(super) struct Copies {
    all: Vec<Copy>,
    /// The indices of those that nobody has waited for.
    pending: Vec<usize>,
    /// How many each work-item has started. It is empty until one has.
    started: Vec<usize>,
    /// The first work-item at the wait that the group is reaching, and its events.
    wait: Option<(Key, Vec<u64>)>,
}

impl Copies {
    pub fn clear(&mut self) {
        self.all.clear();
        self.pending.clear();
        self.started.clear();
        self.wait = None;
    }

    #[inline]
    pub fn are_all_finished(&self) -> bool {
        self.pending.is_empty()
    }

    /// The probe that started each copy which only its wait orders, and the epochs of its accesses.
    #[inline]
    pub fn unfinished(&self, memory: Fenced) -> impl Iterator<Item = (usize, Range<u64>)> {
        let copies = self.pending.iter().map(|&index| &self.all[index]).filter(|copy| !copy.is_trusted);
        copies.map(move |copy| (copy.key.probe, copy.from[memory as usize]..copy.until[memory as usize]))
    }

    /// The group has passed a barrier, and has these bounds now.
    pub fn pass_barrier(&mut self, bounds: Bounds, is_fence: bool, is_same_place: impl Fn(Key, Key) -> bool) {
        self.wait = None;
        let finished: Vec<usize> = self.pending.extract_if(.., |&mut index| self.all[index].is_awaited).collect();
        for &index in &self.pending {
            let is_twin = |other: &usize| {
                let (own, other) = (&self.all[index], &self.all[*other]);
                is_same_place(own.key, other.key) && own.from.iter().zip(other.from).any(|(&a, b)| a == b)
            };
            let is_trusted = is_fence || finished.iter().any(is_twin);
            let copy = &mut self.all[index];
            copy.is_trusted |= is_trusted;
            for ((until, from), bound) in copy.until.iter_mut().zip(copy.from).zip(bounds) {
                *until = if *until == from { bound } else { *until };
            }
        }
    }
}

impl Watcher<'_> {
    /// Gives the copy's event, which is the one that it was given, if any.
    pub(super) fn start_copy(&mut self, key: Key, event: u64, arguments: [u64; 3]) -> u64 {
        let (from, Copies { all, pending, started, .. }) = (self.group.bounds, &mut self.group.copies);
        started.resize(self.group.size, 0);
        let Some(count) = started.get_mut(key.item) else { return event };
        let index = std::mem::replace(count, *count + 1);
        if index == all.len() {
            let event = if event == 0 { index as u64 + 1 } else { event };
            all.push(Copy {
                key,
                arguments,
                event,
                starters: 0,
                from,
                until: from,
                is_awaited: false,
                is_trusted: false,
            });
            pending.push(index);
        }
        let copy = &mut all[index];
        copy.starters += usize::from(copy.key.probe == key.probe);
        let (first, event) = (copy.key, copy.event);
        if first.probe == key.probe && copy.arguments != arguments {
            self.report_disagreement(key, first, "starts this copy with other arguments");
        }
        event
    }

    /// `list` has the bytes from the list's address on.
    pub(super) fn await_copies(&mut self, key: Key, count: u64, list: &[u8]) {
        let events = list.as_chunks().0.iter().take(count as usize).map(|&event| u64::from_ne_bytes(event));
        let Copies { all, pending, wait, .. } = &mut self.group.copies;
        match wait {
            Some((_, known)) if events.clone().eq(known.iter().copied()) => return,
            Some(_) => {}
            None => *wait = Some((key, events.clone().collect())),
        }
        pending.iter().for_each(|&index| all[index].is_awaited |= events.clone().any(|it| it == all[index].event));
        let stray = events.clone().position(|event| !all.iter().rev().any(|copy| copy.event == event));
        if let Some(first) = wait.as_ref().map(|it| it.0).filter(|it| it.probe == key.probe && it.item != key.item) {
            self.report_disagreement(key, first, "waits for other events");
        } else if let Some(index) = stray {
            self.report(Check::Copies, key, None, |_| {
                (format!("waits for event {index} of its list, which no copy has returned"), vec![])
            });
        }
    }

    fn report_disagreement(&mut self, key: Key, first: Key, what: &str) {
        self.report(Check::Divergence, key, None, |this| {
            let other = this.name_item(this.group.number, first.item as u64);
            (format!("{what} than {other} of its group does"), vec![])
        });
    }

    /// A group whose launch has failed may not have got to wait for its copies.
    pub(super) fn end_copies(&mut self, has_failed: bool) {
        let (size, copies) = (self.group.size, std::mem::take(&mut self.group.copies));
        for copy in copies.all.iter().filter(|copy| copy.starters < size) {
            self.report_absent(copy.key, "starts this copy", copy.starters, size, "group");
        }
        for &index in copies.pending.iter().filter(|_| !has_failed) {
            let what = "starts this copy, and its group ends without a wait_group_events for it";
            self.report(Check::Copies, copies.all[index].key, None, |_| (what.into(), vec![]));
        }
        self.group.copies = copies;
    }
}
