//! The memory of a context that is named by pointers: shared virtual memory, and Intel's unified shared memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use davit_system::pages::{Access, access_at};
use parking_lot::RwLock;

use super::{Block, Flags, KERNEL_ACCESS, Shape, Storage};
use crate::cl::*;
use crate::device::{Device, allocation_blame, has_system_svm, max_allocation_bytes};
use crate::{Result, ensure, error, like};

const MAX_ALIGNMENT: usize = 4096;
/// That of a huge page.
const MAX_UNIFIED_ALIGNMENT: usize = 2 << 20;
/// What a [`Quarantine`] holds at most.
const QUARANTINED_BYTES: usize = 16 << 20;
const QUARANTINED_ALLOCATIONS: usize = 1024;
/// The flags that ask for more than coarse-grained memory, each with the capability that it takes.
const GRAINS: [(cl_svm_mem_flags, cl_device_svm_capabilities, &str); 2] = [
    (CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_DEVICE_SVM_FINE_GRAIN_BUFFER, "CL_DEVICE_SVM_FINE_GRAIN_BUFFER"),
    (CL_MEM_SVM_ATOMICS, CL_DEVICE_SVM_ATOMICS, "CL_DEVICE_SVM_ATOMICS"),
];

#[derive(Default)]
pub struct Svm {
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    by_address: BTreeMap<usize, Allocation>,
    /// Counts the launches that follow stored pointers, as they are enqueued.
    last_follower: u64,
    /// Those that are unfinished, each with the addresses in `retired` of which it is the last that may use them.
    followers: BTreeMap<u64, Vec<usize>>,
    /// Allocations that have been freed, each with the followers that were enqueued while it was live.
    retired: BTreeMap<usize, (Arc<Storage>, RangeInclusive<u64>)>,
    quarantine: Quarantine,
}

/// The allocations that were freed last. They are kept from `malloc`, so that a dangling pointer to one is not taken for
/// a pointer to the system's memory.
#[derive(Default)]
struct Quarantine {
    by_address: BTreeMap<usize, Arc<Storage>>,
    oldest_first: VecDeque<usize>,
    bytes: usize,
}

impl Quarantine {
    fn add(&mut self, storage: &Arc<Storage>) {
        if storage.bytes > QUARANTINED_BYTES / 2 {
            return;
        }
        storage.stop_counting();
        self.by_address.insert(storage.address, storage.clone());
        self.oldest_first.push_back(storage.address);
        self.bytes += storage.bytes;
        while self.bytes > QUARANTINED_BYTES || self.oldest_first.len() > QUARANTINED_ALLOCATIONS {
            let oldest = self.oldest_first.pop_front().and_then(|address| self.by_address.remove(&address));
            self.bytes -= oldest.map_or(0, |storage| storage.bytes);
        }
    }
}

struct Allocation {
    storage: Arc<Storage>,
    unified: Option<Unified>,
    first_follower: u64,
}

/// What an allocation of unified shared memory was asked to be. All kinds are in fact the same memory.
#[derive(Clone)]
pub struct Unified {
    pub kind: cl_unified_shared_memory_type_intel,
    pub device: Option<Arc<Device>>,
    pub flags: cl_mem_alloc_flags_intel,
}

impl State {
    fn containing(&self, address: usize) -> Option<&Allocation> {
        let (_, last) = self.by_address.range(..=address).next_back()?;
        last.storage.holds(address, 1).then_some(last)
    }

    /// Keeps freed memory if one of these followers is unfinished, and else gives it back, to be dropped.
    fn retire(&mut self, storage: Arc<Storage>, followers: RangeInclusive<u64>) -> Option<Arc<Storage>> {
        let last = self.followers.range_mut(..=*followers.end()).next_back();
        let Some((_, kept)) = last.filter(|(number, _)| followers.contains(number)) else { return Some(storage) };
        kept.push(storage.address);
        self.retired.insert(storage.address, (storage, followers));
        None
    }
}

impl Svm {
    pub fn allocate(&self, flags: cl_svm_mem_flags, bytes: usize, alignment: usize) -> Result<usize> {
        let grain = flags & !KERNEL_ACCESS;
        Flags::new(flags & KERNEL_ACCESS)?;
        ensure!(
            [0, CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS].contains(&grain),
            CL_INVALID_VALUE,
            "flags {flags:#x} has unknown bits, or CL_MEM_SVM_ATOMICS without CL_MEM_SVM_FINE_GRAIN_BUFFER"
        );
        for (_, bit, name) in GRAINS.into_iter().filter(|(flag, ..)| flags & flag != 0) {
            like::require_bits(
                format_args!("flags {flags:#x}"),
                (CL_DEVICE_SVM_CAPABILITIES, bit),
                name,
                CL_INVALID_VALUE,
            )?;
        }
        self.add(bytes, alignment, MAX_ALIGNMENT, None)
    }

    pub fn allocate_unified(&self, unified: Unified, bytes: usize, alignment: usize) -> Result<usize> {
        let query = match unified.kind {
            CL_MEM_TYPE_HOST_INTEL => CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            CL_MEM_TYPE_DEVICE_INTEL => CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
            _ => CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        };
        like::require_bits("the allocation", (query, !0), "unified memory of its kind", CL_INVALID_OPERATION)?;
        self.add(bytes, alignment, MAX_UNIFIED_ALIGNMENT, Some(unified))
    }

    fn add(&self, bytes: usize, alignment: usize, max_alignment: usize, unified: Option<Unified>) -> Result<usize> {
        let limit = max_allocation_bytes();
        ensure!(
            (1..=limit).contains(&(bytes as u64)),
            CL_INVALID_BUFFER_SIZE,
            "size {bytes} must be from 1 to {limit}{}",
            if bytes > 0 { allocation_blame() } else { String::new() }
        );
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= max_alignment),
            CL_INVALID_VALUE,
            "alignment {alignment} must be 0, or a power of two up to {max_alignment}"
        );
        let storage = Arc::new(Storage::zeroed(bytes, alignment)?);
        let address = storage.address;
        let mut state = self.state.write();
        let first_follower = state.last_follower + 1;
        state.by_address.insert(address, Allocation { storage, unified, first_follower });
        Ok(address)
    }

    /// The memory itself goes when the commands that may use it have finished.
    pub fn free(&self, address: usize) -> Result {
        let refusal =
            || error!(CL_INVALID_VALUE, "{address:#x} is not a live allocation of clSVMAlloc in this context");
        self.remove(address, false).ok_or_else(refusal)
    }

    /// As [`Self::free`].
    pub fn free_unified(&self, address: usize) -> Result {
        let refusal =
            || error!(CL_INVALID_VALUE, "{address:#x} is not the start of a live USM allocation in this context");
        self.remove(address, true).ok_or_else(refusal)
    }

    /// Whether an unfinished command may use the allocation that starts at `address`.
    pub fn may_be_in_use(&self, address: usize) -> bool {
        let state = self.state.read();
        let found = state.by_address.get(&address);
        found.is_some_and(|found| !state.followers.is_empty() || Arc::strong_count(&found.storage) > 1)
    }

    fn remove(&self, address: usize, is_unified: bool) -> Option<()> {
        let mut state = self.state.write();
        state.by_address.get(&address).filter(|found| found.unified.is_some() == is_unified)?;
        let Allocation { storage, first_follower, .. } = state.by_address.remove(&address)?;
        state.quarantine.add(&storage);
        let last_follower = state.last_follower;
        let _unused = state.retire(storage, first_follower..=last_follower);
        drop(state);
        Some(())
    }

    /// Numbers a launch that follows stored pointers. What is live now lasts until its [`Svm::end_follower`].
    pub(super) fn add_follower(&self) -> u64 {
        let mut state = self.state.write();
        state.last_follower += 1;
        let number = state.last_follower;
        state.followers.insert(number, Vec::new());
        number
    }

    pub(super) fn end_follower(&self, number: u64) {
        let mut state = self.state.write();
        let mut unused = Vec::new();
        for address in state.followers.remove(&number).unwrap_or_default() {
            let retired = state.retired.remove(&address);
            unused.extend(retired.and_then(|(storage, followers)| state.retire(storage, followers)));
        }
        drop(state);
    }

    /// The allocation that holds an address, if it is live or was when this follower was enqueued.
    pub(super) fn seen_by(&self, follower: u64, address: usize) -> Option<Arc<Storage>> {
        let state = self.state.read();
        if let Some(live) = state.containing(address) {
            return Some(live.storage.clone());
        }
        let (_, (storage, followers)) = state.retired.range(..=address).next_back()?;
        (storage.holds(address, 1) && followers.contains(&follower)).then(|| storage.clone())
    }

    /// The allocation that `address` points into, or just past.
    pub(crate) fn for_pointer(&self, address: usize) -> Option<Arc<Storage>> {
        let state = self.state.read();
        let (_, last) = state.by_address.range(..=address).next_back()?;
        last.storage.holds(address, 0).then(|| last.storage.clone())
    }

    /// Whether an address can only be meant as one in the system's memory: it is in no allocation, live or lately freed.
    pub(crate) fn is_of_system(&self, address: usize) -> bool {
        let state = self.state.read();
        let live = state.by_address.range(..=address).next_back().map(|(_, it)| &it.storage);
        let freed = state.quarantine.by_address.range(..=address).next_back().map(|(_, it)| it);
        address != 0 && has_system_svm() && !live.into_iter().chain(freed).any(|storage| storage.holds(address, 0))
    }

    pub fn containing(&self, address: usize) -> Option<Arc<Storage>> {
        Some(self.state.read().containing(address)?.storage.clone())
    }

    /// The allocation of unified shared memory that `address` points into.
    pub fn unified_at(&self, address: usize) -> Option<(Arc<Storage>, Unified)> {
        self.state.read().containing(address).and_then(|found| Some((found.storage.clone(), found.unified.clone()?)))
    }

    /// A range that must be inside one allocation.
    fn block(&self, address: usize, bytes: usize) -> Result<Block> {
        let storage = self.containing(address).filter(|storage| storage.holds(address, bytes)).ok_or_else(|| {
            error!(CL_INVALID_VALUE, "the {bytes} bytes at {address:#x} are not inside an SVM or USM allocation")
        })?;
        // SAFETY: the range is inside the storage.
        Ok(unsafe { Block::held_by(storage, address, Shape::linear(bytes), true) })
    }

    /// A range that kernels could use: inside one allocation, or in the system's memory.
    ///
    /// # Safety
    /// As for [`Self::block_or_host`].
    pub unsafe fn shared_block(&self, address: usize, bytes: usize) -> Result<Block> {
        let ends = [address, address.saturating_add(bytes.max(1) - 1)];
        if !self.is_of_system(address) || ends.into_iter().any(|end| access_at(end, false) == Access::None) {
            return self.block(address, bytes);
        }
        // SAFETY: the caller's promise.
        unsafe { Block::host(address, Shape::linear(bytes)) }
    }

    /// A range inside one allocation, or else in the application's own memory.
    ///
    /// # Safety
    /// As for [`Block::host`], if `address` is in no allocation.
    pub unsafe fn block_or_host(&self, address: usize, bytes: usize) -> Result<Block> {
        match self.containing(address) {
            Some(_) => self.block(address, bytes),
            // SAFETY: the caller's promise.
            None => unsafe { Block::host(address, Shape::linear(bytes)) },
        }
    }

    /// All that [`Svm::seen_by`] could give now.
    pub(super) fn all_seen_by(&self, follower: u64) -> Vec<Arc<Storage>> {
        let state = self.state.read();
        let retired = state.retired.values().filter(|(_, followers)| followers.contains(&follower));
        state
            .by_address
            .values()
            .map(|live| &live.storage)
            .chain(retired.map(|(storage, _)| storage))
            .cloned()
            .collect()
    }
}
