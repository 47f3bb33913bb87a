//! What is remembered of an access, in one word, and how many words a range of memory can afford.
//!
//! ```text
//! | epoch | group | work-item | place | the other's place | is atomic | the other's distance |
//! ```
//!
//! A place is a probe's number among those that may reach the memory, from 1, so no record is zero. The *other* is an
//! access of the same kind that is not ordered with this one. So whoever comes next has a rival in one of the two.

use davit_abi::{NdRange, Probe};

/// How far apart two work-items are. As the other's distance, 0 says that there is none.
pub(super) const IN_SUB_GROUP: u64 = 1;
pub(super) const IN_GROUP: u64 = 2;
pub(super) const ELSEWHERE: u64 = 3;
pub(super) const DISTANCE: u64 = 3;
/// It does not race with another that has this.
pub(super) const ATOMIC: u64 = 4;
const OTHER: u32 = 3;

/// The records of a buffer take at most this many times its size,
const MOST_PER_BYTE: u64 = 4;
/// unless they take no more than this.
const TRIFLING_BYTES: u64 = 16 << 20;
/// The least room for a count of epochs or groups that is worth having.
const FEWEST_BITS: u32 = 3;

/// What a kernel may do to a range of memory that it may write.
#[derive(Clone)]
pub(super) struct Usage {
    /// The indices of the probes that may reach it: those that read, and then those that write.
    pub places: Vec<u32>,
    pub readers: usize,
    /// The size of a cell.
    pub grain: u8,
    /// A cell may have to remember more than its last write.
    pub needs_two: bool,
    /// Atomic operations may order some of the accesses.
    pub may_be_handed_over: bool,
}

impl Usage {
    /// `None` if none of them writes.
    pub fn new(probes: &[Probe], reaches: impl Fn(&Probe) -> bool) -> Option<Self> {
        let is_watched = |probe: &Probe| probe.act.is_access() && !probe.is_internal && reaches(probe);
        let mut places: Vec<u32> = (0..probes.len() as u32).filter(|&it| is_watched(&probes[it as usize])).collect();
        places.sort_by_key(|&it| probes[it as usize].act.writes());
        let all = || places.iter().map(|&it| &probes[it as usize]);
        let (readers, grain) = (all().filter(|it| !it.act.writes()).count(), all().map(|it| it.grain).min()?);
        let has_plain = all().any(|it| !it.is_like_atomic());
        let needs_two = readers > 0 || has_plain && all().any(|it| it.act.is_atomic());
        let may_be_handed_over = has_plain && all().any(|it| it.precedes_release) && all().any(|it| it.follows_acquire);
        (readers < places.len()).then_some(Self { places, readers, grain, needs_two, may_be_handed_over })
    }
}

/// Where a record's fields start.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub place: u32,
    pub item: u32,
    pub group: u32,
    pub epoch: u32,
    /// A record has 32 bits, not 64.
    pub is_narrow: bool,
    /// A cell has one record: its last write, or until there is one, a read.
    pub is_single: bool,
    /// There is room for all of a group's number, not only its low bits.
    pub names_groups: bool,
}

fn bits_for(count: u64) -> u32 {
    u64::BITS - count.saturating_sub(1).leading_zeros()
}

impl Layout {
    /// For local memory, whose records are all of one group.
    pub fn local(usage: &Usage, range: &NdRange) -> Self {
        let place = OTHER + bits_for(usage.places.len() as u64 + 1);
        let item = 2 * place - OTHER;
        let group = item + bits_for(range.local.iter().product());
        Self { place, item, group, epoch: group, is_narrow: false, is_single: !usage.needs_two, names_groups: true }
    }

    /// The most exact one that `bytes` bytes of global memory can afford.
    pub fn global(usage: &Usage, range: &NdRange, bytes: u64, has_epochs: bool) -> Self {
        let local = Self::local(usage, range);
        let groups = bits_for((0..3).map(|dim| range.global[dim].div_ceil(range.local[dim])).product());
        let of = |width: u32, is_single: bool| {
            let room = width - if has_epochs { FEWEST_BITS.max(width / 8) } else { 1 };
            let epoch = (local.group + groups).min(room).max(local.group);
            Self { epoch, is_narrow: width == 32, is_single, names_groups: epoch == local.group + groups, ..local }
        };
        let (cells, room) = (bytes.div_ceil(usage.grain.into()), (MOST_PER_BYTE * bytes).max(TRIFLING_BYTES));
        let fits = |layout: &Self| cells * layout.record_bytes() * (2 - u64::from(layout.is_single)) <= room;
        let exact = Some(of(32, local.is_single)).filter(|it| it.names_groups && it.epoch < 32 && !has_epochs);
        let cramped = Some(of(32, true)).filter(|it| it.epoch < 32 && it.epoch >= it.group + groups.min(FEWEST_BITS));
        let choices = [exact, Some(of(64, local.is_single)), Some(of(64, true)), cramped];
        choices.into_iter().flatten().find(fits).unwrap_or(of(64, true))
    }

    pub fn record_bytes(self) -> u64 {
        if self.is_narrow { 4 } else { 8 }
    }

    pub fn last_epoch(self) -> u64 {
        u64::MAX >> (64 - 8 * self.record_bytes()) >> self.epoch
    }

    #[inline]
    pub fn other_bits(self) -> u64 {
        ((1 << self.place) - (1 << OTHER)) | DISTANCE
    }

    #[inline]
    pub fn place_bits(self) -> u64 {
        (1 << self.item) - (1 << self.place)
    }

    #[inline]
    pub fn item_bits(self) -> u64 {
        (1 << self.group) - (1 << self.item)
    }

    #[inline]
    pub fn group_bits(self) -> u64 {
        (1 << self.epoch) - (1 << self.group)
    }

    /// The bits that make the access of `record` another's other.
    #[inline]
    pub fn as_other(self, record: u64, distance: u64) -> u64 {
        (record & self.place_bits()) >> (self.place - OTHER) | distance
    }

    pub fn place_of(self, record: u64) -> usize {
        ((record & self.place_bits()) >> self.place) as usize
    }

    pub fn other_place_of(self, record: u64) -> usize {
        ((record & self.other_bits()) >> OTHER) as usize
    }

    pub fn item_of(self, record: u64) -> u64 {
        (record & self.item_bits()) >> self.item
    }

    pub fn group_of(self, record: u64) -> u64 {
        (record & self.group_bits()) >> self.group
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_take_at_most_four_times_a_large_buffer() {
        for (grain, places, items) in [1, 2, 4].into_iter().flat_map(|it| [(it, 2, 1 << 30), (it, 60, 1 << 12)]) {
            let usage =
                Usage { places: vec![0; places], readers: 1, grain, needs_two: true, may_be_handed_over: false };
            let range = NdRange { dims: 1, offset: [0; 3], global: [items, 1, 1], local: [1024, 1, 1] };
            for has_epochs in [false, true] {
                let layout = Layout::global(&usage, &range, 1 << 30, has_epochs);
                assert!(layout.record_bytes() * (2 - u64::from(layout.is_single)) <= 4 * u64::from(grain));
                assert!(layout.epoch > layout.group && layout.last_epoch() > 6 * u64::from(has_epochs));
                let small = Layout::global(&usage, &range, 1 << 20, has_epochs);
                assert!(small.names_groups && !small.is_single);
            }
        }
    }
}
