//! Finds data races, by keeping for each cell of memory a record of one write and one read.
//!
//! A record names a probe, a work-item, its group, and an epoch: the number of barriers that it had passed with a
//! fence for that memory. Two accesses are ordered if they are of one work-item, or of one group in different epochs.
//! Where several accesses are unordered, the first stays on record with a flag. Threads update records with no lock,
//! which may lose one, but every record is of an access that happened.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Acquire, Ordering::Release};

use davit_compiler::NdRange;
use davit_compiler::abi::{Act, Probe, SUB_GROUP};

use crate::memory::Pages;
use crate::{OutOfMemory, Region};

/// Another work-item of the group did the same in that epoch.
const ALSO_IN_GROUP: u64 = 1;
/// So did one of another group.
const ALSO_ELSEWHERE: u64 = 2;
const FLAG_BITS: u32 = 2;

/// Where a record's fields start. Below the work-item is one more than the probe's index, so no record is zero.
#[derive(Clone, Copy)]
pub struct Layout {
    item: u32,
    group: u32,
    epoch: u32,
    has_barriers: bool,
}

/// A record, taken apart.
pub struct Record {
    pub probe: usize,
    pub item: u64,
    pub group: u64,
}

/// Who else made an access that nothing orders before this one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rival {
    InGroup,
    Elsewhere,
}

impl Layout {
    pub fn new(probes: &[Probe], range: &NdRange) -> Self {
        let bits = |count: u64| u64::BITS - count.saturating_sub(1).leading_zeros();
        let groups = (0..3).map(|dim| range.global[dim].div_ceil(range.local[dim])).product();
        let item = FLAG_BITS + bits(probes.len() as u64 + 1);
        let group = item + bits(range.local.iter().product());
        let has_barriers = probes.iter().any(|probe| matches!(probe.act, Act::Barrier(_) | Act::Collective));
        Self { item, group, epoch: (group + bits(groups)).min(56), has_barriers }
    }

    /// A work-item's share of its records, without the epoch.
    pub fn who(&self, group: u64, item: u64) -> u64 {
        (group << self.group | item << self.item) & ((1 << self.epoch) - 1)
    }

    pub fn read(&self, record: u64) -> Record {
        let field = |from: u32, to: u32| (record & ((1 << to) - 1)) >> from;
        let probe = field(FLAG_BITS, self.item) as usize - 1;
        Record { probe, item: field(self.item, self.group), group: field(self.group, self.epoch) }
    }
}

/// A record for each cell, in 32 bits where those are enough.
struct Plane {
    pages: Pages,
    is_narrow: bool,
}

impl Plane {
    #[inline]
    fn get(&self, cell: usize) -> u64 {
        match self.is_narrow {
            true => self.pages.atomics::<AtomicU32>().get(cell).map_or(0, |it| it.load(Acquire).into()),
            false => self.pages.atomics::<AtomicU64>().get(cell).map_or(0, |it| it.load(Acquire)),
        }
    }

    #[inline]
    fn set(&self, cell: usize, record: u64) {
        match self.is_narrow {
            true => _ = self.pages.atomics::<AtomicU32>().get(cell).map(|it| it.store(record as u32, Release)),
            false => _ = self.pages.atomics::<AtomicU64>().get(cell).map(|it| it.store(record, Release)),
        }
    }
}

/// The records of a range of memory.
pub struct History {
    layout: Layout,
    start: u64,
    /// The logarithm of a cell's size.
    grain: u32,
    /// It is local memory, in which the records of other groups are stale.
    is_local: bool,
    /// Epochs stop counting here, after which a group's own accesses count as ordered.
    last_epoch: u64,
    writes: Plane,
    reads: Plane,
}

/// An access that is about to happen.
pub struct Visit<'a> {
    pub probes: &'a [Probe],
    pub probe: usize,
    pub address: u64,
    pub who: u64,
    pub epoch: u64,
    /// Whether the work-items of a sub-group count as one.
    pub in_sub_groups: bool,
}

/// An earlier access that races with this one. The flag tells that the record is of this work-item's own access, which
/// a rival made too.
pub type Race = (Rival, Record, bool);

impl History {
    pub fn new(layout: Layout, region: Region, grain: u8, is_read: bool, is_local: bool) -> Result<Self, OutOfMemory> {
        // Only for cells of one byte is room worth more than the count of epochs.
        let is_narrow =
            if layout.has_barriers { grain == 1 && !is_local && layout.epoch <= 28 } else { layout.epoch < 32 };
        let (bits, cells) = (if is_narrow { 32 } else { 64 }, region.bytes.div_ceil(grain.into()) as usize);
        let plane = |cells: usize| Ok(Plane { pages: Pages::new(cells * bits as usize / 8)?, is_narrow });
        let (writes, reads) = (plane(cells)?, plane(if is_read { cells } else { 0 })?);
        let last_epoch = (1 << (bits - layout.epoch)) - 1;
        Ok(Self { layout, start: region.address, grain: grain.ilog2(), is_local, last_epoch, writes, reads })
    }

    #[inline]
    fn rival(&self, old: u64, own: u64, visit: &Visit) -> Option<Rival> {
        let (Layout { item, group, epoch, .. }, differs) = (self.layout, old ^ own);
        if old == 0 {
            None
        } else if (differs & ((1 << epoch) - 1)) >> group != 0 || old & ALSO_ELSEWHERE != 0 {
            (!self.is_local).then_some(Rival::Elsewhere)
        } else if differs >> epoch != 0 || own >> epoch == self.last_epoch {
            None
        } else {
            let same = if visit.in_sub_groups { item + SUB_GROUP.ilog2() } else { item };
            (differs >> same != 0 || old & ALSO_IN_GROUP != 0).then_some(Rival::InGroup)
        }
    }

    /// Puts an access on record, unless an unordered one is there.
    #[inline]
    fn join(plane: &Plane, cell: usize, old: u64, rival: Option<Rival>, own: u64) {
        let new = match rival {
            None => own,
            Some(Rival::InGroup) => old | ALSO_IN_GROUP,
            Some(Rival::Elsewhere) => old | ALSO_ELSEWHERE,
        };
        if new != old {
            plane.set(cell, new);
        }
    }

    /// The cells of a piece, and its record. One that is misaligned shares cells with its neighbours, and has none.
    #[inline]
    fn cells(&self, visit: &Visit) -> (std::ops::Range<usize>, u64) {
        let (offset, bytes) = ((visit.address - self.start) as usize, usize::from(visit.probes[visit.probe].piece));
        let count = if (offset | bytes).trailing_zeros() < self.grain { 0 } else { bytes >> self.grain };
        let own =
            visit.epoch.min(self.last_epoch) << self.layout.epoch | visit.who | (visit.probe as u64 + 1) << FLAG_BITS;
        (offset >> self.grain..(offset >> self.grain) + count, own)
    }

    /// Atomic accesses do not race with each other.
    #[cold]
    fn race(&self, rival: Rival, old: u64, own: u64, visit: &Visit) -> Option<Race> {
        let (record, mine) = (self.layout.read(old), self.layout.read(own));
        let is_own = record.group == mine.group && (rival == Rival::Elsewhere || record.item == mine.item);
        (![record.probe, visit.probe].iter().all(|&it| visit.probes[it].act.is_atomic()))
            .then_some((rival, record, is_own))
    }

    /// For a load, or an atomic operation.
    #[inline]
    pub fn load(&self, visit: &Visit) -> Option<Race> {
        let ((cells, own), writes, mut race) = (self.cells(visit), visit.probes[visit.probe].act.writes(), None);
        for cell in cells {
            let (written, read) = (self.writes.get(cell), self.reads.get(cell));
            let (writer, reader) = (self.rival(written, own, visit), self.rival(read, own, visit));
            race = race.or_else(|| self.race(writer?, written, own, visit));
            if writes {
                race = race.or_else(|| self.race(reader?, read, own, visit));
                Self::join(&self.writes, cell, written, writer, own);
            } else {
                Self::join(&self.reads, cell, read, reader, own);
            }
        }
        race
    }

    /// For a plain store of `bits`, which this makes, so that whoever sees the record also sees the value.
    ///
    /// # Safety
    /// The piece must be writable.
    #[inline]
    pub unsafe fn store(&self, visit: &Visit, bits: u32) -> Option<Race> {
        let ((cells, own), mut race) = (self.cells(visit), None);
        for (index, cell) in cells.enumerate() {
            let (written, read, start) = (self.writes.get(cell), self.reads.get(cell), index << self.grain);
            // SAFETY: the caller's promise; the cell lies within the piece.
            let is_same = unsafe { replace(visit.address + start as u64, self.grain, bits >> (8 * start)) };
            self.writes.set(cell, own);
            race = race.or_else(|| match self.rival(written, own, visit) {
                Some(_) if is_same => None,
                Some(writer) => self.race(writer, written, own, visit),
                None => self.race(self.rival(read, own, visit)?, read, own, visit),
            });
        }
        race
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
