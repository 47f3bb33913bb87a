//! Finds data races, by keeping for each cell of memory a record of one write and one read.
//!
//! Two accesses are ordered if they are of one work-item, or if a barrier of their group or sub-group has a bound between
//! their epochs. Threads update records with no lock, which may lose one, but every record is of an access that happened.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Acquire, Ordering::Release};

use davit_abi::{Act, Probe};

use super::call::{Active, Column};
use super::clock::Fenced;
use super::group::Group;
use super::records::{ATOMIC, DISTANCE, ELSEWHERE, IN_GROUP, IN_SUB_GROUP, Layout, Usage};
use super::zeroed::{Atomic, Zeroed};
use crate::{OutOfMemory, Region};

/// Room for a record.
trait Word: Atomic {
    fn get(&self) -> u64;
    fn set(&self, record: u64);
}

impl Word for AtomicU32 {
    #[inline]
    fn get(&self) -> u64 {
        self.load(Acquire).into()
    }

    #[inline]
    fn set(&self, record: u64) {
        self.store(record as u32, Release);
    }
}

impl Word for AtomicU64 {
    #[inline]
    fn get(&self) -> u64 {
        self.load(Acquire)
    }

    #[inline]
    fn set(&self, record: u64) {
        self.store(record, Release);
    }
}

/// The records of a range of memory.
pub(super) struct History {
    layout: Layout,
    start: u64,
    /// The logarithm of a cell's size.
    grain: u32,
    /// The probe of each place but 0, and the place of each probe.
    probes: Vec<u32>,
    places: Vec<u32>,
    /// As [`Cell::writes`].
    writes: (u64, u64),
    /// The fields that are the same in every visit.
    quick: Quick,
    /// After this, a group's own accesses count as ordered.
    pub last_epoch: u64,
    cells: Zeroed,
}

/// An access that some work-items of a group are about to make.
pub(super) struct Visit<'a> {
    pub probes: &'a [Probe],
    pub probe: usize,
    pub group: &'a Group,
    pub memory: Fenced,
    pub epoch: u64,
    pub active: Active,
    /// The work-item of lane 0.
    pub first_item: usize,
    /// Each lane's address is the sum of these.
    pub base: u64,
    pub offsets: Column<'a>,
    /// What a plain store stores.
    pub data: Column<'a>,
}

/// An earlier access that conflicts with a lane's, and that no barrier orders before it.
pub(super) struct Race {
    pub lane: usize,
    pub probe: usize,
    /// `None` if the records cannot tell.
    pub is_in_group: Option<bool>,
    /// Likewise.
    pub author: Option<Author>,
}

#[derive(Clone, Copy)]
pub(super) struct Author {
    pub group: u64,
    pub item: u64,
    pub epoch: u64,
}

/// The kinds of access that the quick path tells apart.
const READ: u8 = 0;
const WRITE: u8 = 1;
const ATOMIC_WRITE: u8 = 2;

/// What the quick path needs of a visit.
#[derive(Clone, Copy, Default)]
struct Quick {
    /// Zero in local memory.
    group_bits: u64,
    /// A record that agrees with the new one in these is of the same work-item, and has no other.
    owner_bits: u64,
    other_bits: u64,
    /// The new access, as an other.
    other: u64,
    /// The group's records below this are ordered before the new one.
    settled: u64,
    /// And the rest are not, unless they are of the same work-item.
    is_simple: bool,
}

impl Quick {
    #[inline(always)]
    fn is_ordered(self, old: u64, own: u64) -> bool {
        (old ^ own) & self.owner_bits == 0
            || old == 0
            || old < self.settled && (old ^ own) & self.group_bits == 0 && old & DISTANCE != ELSEWHERE
    }

    /// Puts an access that is no plain write on record, and says so, if it plainly has no race.
    #[inline(always)]
    fn share<W: Word, const N: usize, const KIND: u8>(self, cell: &Cell<W, N>, own: u64) -> bool {
        let [written, read] = cell.get();
        let (alike, opposite) = if KIND == READ { (read, written) } else { (written, read) };
        if !self.is_ordered(opposite, own) && opposite & own & ATOMIC == 0 || (alike ^ own) & ATOMIC != 0 && alike != 0
        {
            return false;
        }
        let record = if self.is_ordered(alike, own) {
            own
        } else {
            let distance = if (alike ^ own) & self.group_bits == 0 { IN_GROUP } else { ELSEWHERE };
            if !self.is_simple || alike & DISTANCE >= distance {
                return self.is_simple;
            }
            alike & !self.other_bits | self.other | distance
        };
        if KIND == READ {
            cell.set_read(record, written)
        } else {
            cell.set_write(record)
        }
        true
    }
}

/// The records of a cell: that of a write and then that of a read, or one for both.
struct Cell<'a, W, const N: usize> {
    words: &'a [W; N],
    /// A single record is of a write if these bits of it are at least this number.
    writes: (u64, u64),
}

impl<W: Word, const N: usize> Cell<'_, W, N> {
    #[inline(always)]
    fn get(&self) -> [u64; 2] {
        let (first, (bits, least)) = (self.words[0].get(), self.writes);
        match N {
            1 if first & bits >= least => [first, 0],
            1 => [0, first],
            _ => [first, self.words[N - 1].get()],
        }
    }

    #[inline(always)]
    fn set_write(&self, record: u64) {
        self.words[0].set(record);
    }

    #[inline(always)]
    fn set_read(&self, record: u64, written: u64) {
        if N > 1 || written == 0 {
            self.words[N - 1].set(record);
        }
    }
}

impl History {
    pub fn new(usage: &Usage, layout: Layout, region: Region, probes: usize) -> Result<Self, OutOfMemory> {
        let records = region.bytes.div_ceil(usage.grain.into()) * (2 - u64::from(layout.is_single));
        let mut places = vec![0; probes];
        usage.places.iter().zip(1..).for_each(|(&probe, place)| places[probe as usize] = place);
        Ok(Self {
            layout,
            start: region.address,
            grain: usage.grain.ilog2(),
            probes: usage.places.clone(),
            places,
            writes: (layout.place_bits(), (usage.readers as u64 + 1) << layout.place),
            quick: Quick {
                group_bits: layout.group_bits(),
                owner_bits: layout.group_bits() | layout.item_bits() | DISTANCE,
                other_bits: layout.other_bits(),
                ..Quick::default()
            },
            last_epoch: layout.last_epoch(),
            cells: Zeroed::new((records * layout.record_bytes()) as usize)?,
        })
    }

    pub fn prefer_huge_pages(&self) {
        self.cells.prefer_huge_pages();
    }

    pub fn forget_all(&self) {
        self.cells.atomics::<AtomicU64>().iter().filter(|word| word.get() != 0).for_each(|word| word.set(0));
    }

    /// Puts the lanes' pieces on record, and adds their races to `races`. It also makes a plain store, so that whoever
    /// sees the record sees the value.
    ///
    /// # Safety
    /// The pieces of a plain store must be writable.
    #[inline(always)]
    pub unsafe fn visit(&self, visit: &Visit, races: &mut Vec<Race>) {
        // SAFETY: the caller's promise.
        unsafe {
            match (self.layout.is_narrow, self.layout.is_single) {
                (true, true) => self.visit_cells::<AtomicU32, 1>(visit, races),
                (true, false) => self.visit_cells::<AtomicU32, 2>(visit, races),
                (false, true) => self.visit_cells::<AtomicU64, 1>(visit, races),
                (false, false) => self.visit_cells::<AtomicU64, 2>(visit, races),
            }
        }
    }

    /// A bound, as a number that records compare with.
    #[inline]
    fn as_record(&self, bound: u64, visit: &Visit) -> u64 {
        if visit.epoch > self.last_epoch { u64::MAX } else { bound << self.layout.epoch }
    }

    /// Takes the quick path through each cell of the pieces, and leaves the lanes that it cannot judge to [`Self::meet`].
    #[inline(always)]
    unsafe fn visit_cells<W: Word, const N: usize>(&self, visit: &Visit, races: &mut Vec<Race>) {
        let (layout, probe, group) = (self.layout, &visit.probes[visit.probe], visit.group);
        let (place, piece) = (u64::from(self.places[visit.probe]) << layout.place, u64::from(probe.piece));
        // A pointer that was never meant for this memory has no place in it.
        if place == 0 || piece & ((1 << self.grain) - 1) != 0 {
            return;
        }
        let own = visit.epoch.min(self.last_epoch) << layout.epoch
            | group.number << layout.group & self.quick.group_bits
            | place
            | if probe.is_like_atomic() { ATOMIC } else { 0 };
        let (settled, other) = (self.as_record(group.settled(visit.memory), visit), layout.as_other(place, 0));
        let mut quick = Quick { other, settled, is_simple: group.has_only_barriers(), ..self.quick };
        // A copy is of no one work-item, so it has a rival even for the one that makes it.
        let is_of_group = probe.is_of_copy && group.size > 1;
        let own = if is_of_group { own | other | IN_GROUP } else { own };
        if is_of_group {
            (quick.owner_bits, quick.is_simple) = (u64::MAX, false);
        }
        for start in (0..piece >> self.grain).map(|index| index << self.grain) {
            // SAFETY: the caller's promise; the cell lies within the piece.
            unsafe {
                let doubtful = match probe.act {
                    Act::Read | Act::AtomicRead => self.pass::<W, N, READ>(visit, quick, own, start),
                    Act::Write => self.pass::<W, N, WRITE>(visit, quick, own, start),
                    _ => self.pass::<W, N, ATOMIC_WRITE>(visit, quick, own, start),
                };
                if doubtful != 0 {
                    self.meet_all::<W, N>(Active(doubtful), visit, own, start, races);
                }
            }
        }
    }

    /// The cell at an offset. An access that is misaligned shares cells with its neighbours, and has none.
    #[inline(always)]
    fn finder<'a, W: Word + 'a, const N: usize>(&'a self) -> impl Fn(u64) -> Option<Cell<'a, W, N>> {
        let (cells, grain, writes) = (self.cells.atomics::<W>().as_chunks::<N>().0, self.grain, self.writes);
        move |offset| Some(Cell { words: cells.get(offset.rotate_right(grain) as usize)?, writes })
    }

    /// The quick path, for the cell at `start` in each lane's piece. It gives the lanes that it has left alone.
    #[inline(always)]
    unsafe fn pass<W: Word, const N: usize, const KIND: u8>(
        &self,
        visit: &Visit,
        quick: Quick,
        own: u64,
        start: u64,
    ) -> u64 {
        let (find, &Visit { active, first_item, base, offsets, data, .. }) = (self.finder::<W, N>(), visit);
        let (to_offset, grain, item) =
            (base.wrapping_add(start).wrapping_sub(self.start), self.grain, self.layout.item);
        let (first, mut doubtful) = (own.wrapping_add((first_item as u64) << item), 0);
        for lane in active {
            let Some(cell) = find(offsets.at(lane).wrapping_add(to_offset)) else { continue };
            let own = first.wrapping_add((lane as u64) << item);
            if KIND != WRITE {
                if !quick.share::<W, N, KIND>(&cell, own) {
                    std::hint::cold_path();
                    doubtful |= 1 << lane;
                }
            } else if cell.words.iter().all(|word| quick.is_ordered(word.get(), own)) {
                let address = base.wrapping_add(start).wrapping_add(offsets.at(lane));
                // SAFETY: the caller's promise.
                unsafe { replace(address, grain, (data.at(lane) >> (8 * start)) as u32) };
                cell.set_write(own);
            } else {
                std::hint::cold_path();
                doubtful |= 1 << lane;
            }
        }
        doubtful
    }

    #[inline(never)]
    unsafe fn meet_all<W: Word, const N: usize>(
        &self,
        lanes: Active,
        visit: &Visit,
        own: u64,
        start: u64,
        races: &mut Vec<Race>,
    ) {
        for lane in lanes {
            let address = visit.base.wrapping_add(visit.offsets.at(lane)) + start;
            let Some(cell) = self.finder::<W, N>()(address - self.start) else { continue };
            let is_store = visit.probes[visit.probe].act == Act::Write;
            // SAFETY: the caller's promise.
            let is_same =
                is_store && unsafe { replace(address, self.grain, (visit.data.at(lane) >> (8 * start)) as u32) };
            let own = own | (visit.first_item.wrapping_add(lane) as u64) << self.layout.item;
            self.meet(&cell, own, is_same, lane, visit, races);
        }
    }

    /// The whole of the rules, for one cell. `is_same` says that a plain store has left it as it was.
    fn meet<W: Word, const N: usize>(
        &self,
        cell: &Cell<W, N>,
        own: u64,
        is_same: bool,
        lane: usize,
        visit: &Visit,
        races: &mut Vec<Race>,
    ) {
        let (probe, [written, read]) = (&visit.probes[visit.probe], cell.get());
        let (writer, reader) = (self.rivals(written, own, visit), self.rivals(read, own, visit));
        if !is_same || writer == [0, 0] {
            self.note(written, writer, lane, visit, races);
            self.note(read, reader, lane, visit, races);
        }
        match probe.act {
            Act::Write => cell.set_write(own),
            Act::Read | Act::AtomicRead => cell.set_read(self.join(read, reader, own, visit), written),
            _ if written & ATOMIC != 0 => cell.set_write(self.join(written, writer, own, visit)),
            _ => {
                // A plain write still races with the atomic operations of others, so it takes the place of a read.
                if written != 0 && reader == [0, 0] {
                    cell.set_read(written, written);
                }
                cell.set_write(own);
            }
        }
    }

    fn probe_at(&self, place: usize) -> usize {
        self.probes[place - 1] as usize
    }

    /// The distances of a record's own access and of its other; 0 for one that is ordered before `own`, or may be.
    fn rivals(&self, old: u64, own: u64, visit: &Visit) -> [u64; 2] {
        let (layout, group) = (self.layout, visit.group);
        if old == 0 || (old ^ own) & layout.group_bits() != 0 {
            return [if old == 0 { 0 } else { ELSEWHERE }, 0];
        }
        let [theirs, mine] = [old, own].map(|record| layout.item_of(record) as usize);
        let is_unordered = |distance: u64| match distance {
            IN_SUB_GROUP => old >= self.as_record(group.sub_group_bound(mine, visit.memory), visit),
            IN_GROUP => old >= self.as_record(group.bounds[visit.memory as usize], visit),
            _ => distance == ELSEWHERE,
        };
        let [earlier, probe] = [self.probe_at(layout.place_of(old)), visit.probe].map(|index| &visit.probes[index]);
        let distance = match () {
            () if (earlier.is_of_copy || probe.is_of_copy) && group.size > 1 => IN_GROUP,
            () if theirs == mine => 0,
            () if group.share_sub_group(theirs, mine) => IN_SUB_GROUP,
            () => IN_GROUP,
        };
        let is_under_way = |epochs: Range<u64>| epochs.contains(&(old >> layout.epoch));
        let is_copying = earlier.is_of_copy
            && distance != 0
            && visit.epoch <= self.last_epoch
            && group
                .unfinished_copies(visit.memory)
                .any(|(at, when)| visit.probes[at].span == earlier.span && is_under_way(when));
        let other = old & DISTANCE;
        [
            if is_copying || is_unordered(distance) { distance } else { 0 },
            if other > distance && is_unordered(other) { other } else { 0 },
        ]
    }

    /// The record of `own` and `old` together. It keeps the access that can race with more, and the farthest other.
    fn join(&self, old: u64, [distance, other]: [u64; 2], own: u64, visit: &Visit) -> u64 {
        let (layout, bound) = (self.layout, self.as_record(visit.group.bounds[visit.memory as usize], visit));
        let with = |record: u64, other: u64| record & !layout.other_bits() | other;
        let (is_stronger, is_weaker) = (old & !own & ATOMIC != 0, own & !old & ATOMIC != 0 && old != 0 && old >= bound);
        if distance == 0 && !is_weaker || is_stronger || visit.probes[visit.probe].is_of_copy {
            match other.max(distance) {
                0 => own,
                _ if other > distance => with(own, old & layout.other_bits()),
                _ => with(own, layout.as_other(old, distance)),
            }
        } else if distance > old & DISTANCE {
            with(old, layout.as_other(own, distance))
        } else {
            old
        }
    }

    /// Adds those of a record's rivals that conflict with the lane's access.
    fn note(&self, old: u64, distances: [u64; 2], lane: usize, visit: &Visit, races: &mut Vec<Race>) {
        let (layout, own) = (self.layout, &visit.probes[visit.probe]);
        let group = if visit.memory == Fenced::Local { visit.group.number } else { layout.group_of(old) };
        let author = Author { group, item: layout.item_of(old), epoch: old >> layout.epoch };
        let accesses =
            [(layout.place_of(old), layout.names_groups.then_some(author)), (layout.other_place_of(old), None)];
        for ((place, author), distance) in accesses.into_iter().zip(distances).filter(|&(_, distance)| distance != 0) {
            let probe = self.probe_at(place);
            let pair = [own, &visit.probes[probe]];
            if pair.iter().any(|it| it.act.writes()) && !pair.iter().all(|it| it.is_like_atomic()) {
                let is_in_group = Some(distance != ELSEWHERE).filter(|&is_in| !is_in || layout.names_groups);
                races.push(Race { lane, probe, is_in_group, author });
            }
        }
    }
}

/// Stores `1 << size` bytes, and tells whether they were there already.
#[inline]
unsafe fn replace(address: u64, size: u32, bits: u32) -> bool {
    unsafe fn swap<T: Copy + PartialEq>(address: u64, new: T) -> bool {
        let place = address as *mut T;
        // SAFETY: the caller's promise.
        unsafe {
            let old = place.read_unaligned();
            place.write_unaligned(new);
            old == new
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            0 => swap(address, bits as u8),
            1 => swap(address, bits as u16),
            _ => swap(address, bits),
        }
    }
}
