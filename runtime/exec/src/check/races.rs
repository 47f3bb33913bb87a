//! Finds data races, by keeping for each cell of memory a record of one write and one read.
//!
//! A record names a probe, a work-item, its group, and an epoch: the number of barriers that it had passed with a
//! fence for that memory. Two accesses are ordered if they are of one work-item, or of one group in different epochs.
//! Where several accesses are unordered, one stays on record with a flag. Threads update records with no lock,
//! which may lose one, but every record is of an access that happened.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Acquire, Ordering::Release};

use davit_abi::{Act, NdRange, Probe};

use crate::memory::{Atomic, SharedPages};
use crate::{OutOfMemory, Region};

/// Another work-item of the group did the same in that epoch.
const ALSO_IN_GROUP: u64 = 1;
/// So did one of another group.
const ALSO_ELSEWHERE: u64 = 2;
/// And it did so at the same probe.
const AT_SAME_PROBE: u64 = 4;
const FLAG_BITS: u32 = 3;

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

    pub fn read(&self, record: u64) -> Record {
        let field = |from: u32, to: u32| (record & ((1 << to) - 1)) >> from;
        let probe = field(FLAG_BITS, self.item) as usize - 1;
        Record { probe, item: field(self.item, self.group), group: field(self.group, self.epoch) }
    }
}

/// Room for a record: 32 bits where those are enough.
trait Cell: Atomic {
    fn get(&self) -> u64;
    fn set(&self, record: u64);
}

impl Cell for AtomicU32 {
    fn get(&self) -> u64 {
        self.load(Acquire).into()
    }

    fn set(&self, record: u64) {
        self.store(record as u32, Release);
    }
}

impl Cell for AtomicU64 {
    fn get(&self) -> u64 {
        self.load(Acquire)
    }

    fn set(&self, record: u64) {
        self.store(record, Release);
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
    is_narrow: bool,
    writes: SharedPages,
    /// It is empty if the kernel only writes.
    reads: SharedPages,
}

/// An access that some work-items of a group are about to make.
pub struct Visit<'a> {
    pub probes: &'a [Probe],
    pub probe: usize,
    pub group: u64,
    pub epoch: u64,
    /// How many work-items count as one: 1, or those of a sub-group.
    pub team: u8,
    /// It is of no one work-item, so it is unordered even with the others of the one that makes it.
    pub is_of_group: bool,
}

/// One work-item's share of it. `bits` are what a plain store stores.
pub struct Piece {
    pub lane: usize,
    pub item: u64,
    pub address: u64,
    pub bits: u32,
}

/// An earlier access that races with this one.
pub struct Race {
    pub rival: Rival,
    pub record: Record,
    /// The record is of this work-item's or this group's own access, and only says that a rival made one too.
    pub is_own: bool,
    /// The rival's access was at the record's probe.
    pub is_placed: bool,
}

impl History {
    pub fn new(layout: Layout, region: Region, grain: u8, is_read: bool, is_local: bool) -> Result<Self, OutOfMemory> {
        // Only for cells of one byte is room worth more than the count of epochs.
        let is_narrow =
            if layout.has_barriers { grain == 1 && !is_local && layout.epoch <= 29 } else { layout.epoch < 32 };
        let (bits, cells) = (if is_narrow { 32 } else { 64 }, region.bytes.div_ceil(grain.into()) as usize);
        let plane = |cells: usize| SharedPages::new(cells * bits as usize / 8);
        let (writes, reads) = (plane(cells)?, plane(if is_read { cells } else { 0 })?);
        let last_epoch = (1 << (bits - layout.epoch)) - 1;
        Ok(Self { layout, start: region.address, grain: grain.ilog2(), is_local, last_epoch, is_narrow, writes, reads })
    }

    /// Puts the pieces on record, and adds their races to `races`, each with its lane. It also makes a plain store, so
    /// that whoever sees the record sees the value.
    ///
    /// # Safety
    /// The pieces of a plain store must be writable.
    #[inline]
    pub unsafe fn visit(&self, visit: &Visit, pieces: impl Iterator<Item = Piece>, races: &mut Vec<(usize, Race)>) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_narrow {
                true => self.visit_cells::<AtomicU32>(visit, pieces, races),
                false => self.visit_cells::<AtomicU64>(visit, pieces, races),
            }
        }
    }

    #[inline(never)]
    unsafe fn visit_cells<C: Cell>(
        &self,
        visit: &Visit,
        pieces: impl Iterator<Item = Piece>,
        races: &mut Vec<(usize, Race)>,
    ) {
        let (Layout { item, group, epoch, .. }, &Probe { act, piece, .. }) = (self.layout, &visit.probes[visit.probe]);
        let (writes, reads, grain) = (self.writes.atomics::<C>(), self.reads.atomics::<C>(), self.grain);
        let epoch_bits = u64::MAX << epoch;
        let group_bits = u64::MAX << group & !epoch_bits;
        let shared = visit.epoch.min(self.last_epoch) << epoch
            | visit.group << group & group_bits
            | (visit.probe as u64 + 1) << FLAG_BITS
            | if visit.is_of_group { ALSO_IN_GROUP | AT_SAME_PROBE } else { 0 };
        // Records have no flags at first, so a flag is one more bit in which two differ.
        let item_bits = match visit.epoch >= self.last_epoch {
            true => 0,
            false => u64::MAX << (item + visit.team.ilog2()) | ALSO_IN_GROUP,
        };
        let rival = |old: u64, own: u64| match old ^ own {
            _ if old == 0 => None,
            differs if differs & (group_bits | ALSO_ELSEWHERE) != 0 => (!self.is_local).then_some(Rival::Elsewhere),
            differs => (differs & epoch_bits == 0 && differs & item_bits != 0).then_some(Rival::InGroup),
        };
        // Puts an access on record beside an unordered one. The best record is of two rivals at one probe, since then
        // anyone has a rival there.
        let join = |cell: &C, old: u64, rival: Option<Rival>, own: u64| {
            let (flag, owner) = match rival {
                None => return cell.set(own),
                Some(Rival::InGroup) => (ALSO_IN_GROUP, item_bits & !ALSO_IN_GROUP),
                Some(Rival::Elsewhere) => (ALSO_ELSEWHERE, group_bits),
            };
            if old & (flag | AT_SAME_PROBE) != flag | AT_SAME_PROBE {
                let has_same_probe = (old ^ own) & ((1 << item) - 1) >> FLAG_BITS << FLAG_BITS == 0;
                cell.set(match (old ^ own) & owner {
                    0 => old | flag,
                    _ => own | flag | if has_same_probe { AT_SAME_PROBE } else { 0 },
                });
            }
        };
        for Piece { lane, item: id, address, bits } in pieces {
            let (offset, own) = ((address - self.start) as usize, shared | id << item);
            // One that is misaligned shares cells with its neighbours, and has none.
            let count =
                if (offset | usize::from(piece)) & ((1 << grain) - 1) == 0 { usize::from(piece) >> grain } else { 0 };
            for index in 0..count {
                let cell = (offset >> grain) + index;
                let (Some(write), read) = (writes.get(cell), reads.get(cell)) else { break };
                let (written, was_read) = (write.get(), read.map_or(0, Cell::get));
                let (mut writer, mut reader) = (rival(written, own), rival(was_read, own));
                if act == Act::Write {
                    let start = index << grain;
                    // SAFETY: the caller's promise; the cell lies within the piece.
                    let is_same = unsafe { replace(address + start as u64, grain, bits >> (8 * start)) };
                    write.set(own);
                    if is_same && writer.is_some() {
                        (writer, reader) = (None, None);
                    }
                } else if act.writes() {
                    // A plain write of this epoch stays on record, since it races with the others' atomic ones.
                    let hides_plain = written != 0
                        && writer.is_none()
                        && (written ^ own) & (epoch_bits | group_bits) == 0
                        && visit.probes[self.layout.read(written).probe].act == Act::Write;
                    if !hides_plain {
                        join(write, written, writer, own);
                    }
                } else {
                    read.into_iter().for_each(|read| join(read, was_read, reader, own));
                    reader = None;
                }
                if writer.is_some() || reader.is_some() {
                    self.note([(writer, written), (reader, was_read)], own, visit, lane, races);
                }
            }
        }
    }

    /// Adds a lane's first race. Atomic accesses do not race with each other.
    #[cold]
    fn note(
        &self,
        rivals: [(Option<Rival>, u64); 2],
        own: u64,
        visit: &Visit,
        lane: usize,
        races: &mut Vec<(usize, Race)>,
    ) {
        let race = |(rival, old): (Option<Rival>, u64)| {
            let (rival, record, mine) = (rival?, self.layout.read(old), self.layout.read(own));
            let is_own = record.group == mine.group && (rival == Rival::Elsewhere || record.item == mine.item);
            let is_placed = !is_own || old & AT_SAME_PROBE != 0 || visit.is_of_group;
            let is_atomic = |&probe: &usize| visit.probes[probe].act.is_atomic() || visit.probes[probe].is_guess;
            (![record.probe, visit.probe].iter().all(is_atomic))
                .then_some((lane, Race { rival, record, is_own, is_placed }))
        };
        if races.last().is_none_or(|&(last, _)| last != lane) {
            races.extend(rivals.into_iter().find_map(race));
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
