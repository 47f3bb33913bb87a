//! The memory of a context that is named by pointers: shared virtual memory, and Intel's unified shared memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Release};

use davit_exec::Region;
use parking_lot::Mutex;

use super::{Block, Flags, KERNEL_ACCESS, Shape, Storage};
use crate::cl::*;
use crate::device::{ALIGNMENT, Device, max_allocation_bytes};
use crate::{Result, ensure, error};

const MAX_ALIGNMENT: usize = 4096;

#[derive(Default)]
pub struct Svm {
    state: Mutex<State>,
    /// Spares the lock to the launches of contexts that have never had an allocation.
    is_used: AtomicBool,
}

#[derive(Default)]
struct State {
    by_address: BTreeMap<usize, Allocation>,
    snapshot: Option<Arc<SvmSnapshot>>,
}

struct Allocation {
    storage: Arc<Storage>,
    unified: Option<Unified>,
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
}

/// The allocations at the time of a launch, in the order of their addresses. It keeps them from being freed under it.
pub(crate) struct SvmSnapshot {
    pub regions: Vec<Region>,
    _allocations: Vec<Arc<Storage>>,
}

impl SvmSnapshot {
    /// The allocation that `address` points into, or just past.
    pub fn region_at(&self, address: u64) -> Option<Region> {
        let before = &self.regions[..self.regions.partition_point(|region| region.address <= address)];
        before.last().copied().filter(|region| address - region.address <= region.bytes)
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
        self.add(bytes, alignment, MAX_ALIGNMENT, None)
    }

    pub fn allocate_unified(&self, unified: Unified, bytes: usize, alignment: usize) -> Result<usize> {
        self.add(bytes, alignment, ALIGNMENT, Some(unified))
    }

    fn add(&self, bytes: usize, alignment: usize, max_alignment: usize, unified: Option<Unified>) -> Result<usize> {
        let limit = max_allocation_bytes();
        ensure!(
            (1..=limit).contains(&(bytes as u64)),
            CL_INVALID_BUFFER_SIZE,
            "size {bytes} must be from 1 to {limit}"
        );
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= max_alignment),
            CL_INVALID_VALUE,
            "alignment {alignment} must be 0, or a power of two up to {max_alignment}"
        );
        let storage = Arc::new(Storage::zeroed(bytes, alignment)?);
        let address = storage.address;
        let mut state = self.state.lock();
        state.by_address.insert(address, Allocation { storage, unified });
        state.snapshot = None;
        self.is_used.store(true, Release);
        Ok(address)
    }

    /// The memory itself goes when the commands that may use it have finished.
    pub fn free(&self, address: usize) -> Result {
        let refusal =
            || error!(CL_INVALID_VALUE, "{address:#x} is not a live allocation of clSVMAlloc in this context");
        self.remove(address, false).map(drop).ok_or_else(refusal)
    }

    /// As [`Self::free`]. It tells whether anything still holds the memory.
    pub fn free_unified(&self, address: usize) -> Result<bool> {
        let refusal =
            || error!(CL_INVALID_VALUE, "{address:#x} is not the start of a live USM allocation in this context");
        self.remove(address, true).map(|storage| Arc::strong_count(&storage) > 1).ok_or_else(refusal)
    }

    fn remove(&self, address: usize, is_unified: bool) -> Option<Arc<Storage>> {
        let mut state = self.state.lock();
        state.by_address.get(&address).filter(|found| found.unified.is_some() == is_unified)?;
        let (allocation, _snapshot) = (state.by_address.remove(&address), state.snapshot.take());
        drop(state);
        Some(allocation?.storage)
    }

    pub fn containing(&self, address: usize) -> Option<Arc<Storage>> {
        Some(self.state.lock().containing(address)?.storage.clone())
    }

    /// The allocation of unified shared memory that `address` points into.
    pub fn unified_at(&self, address: usize) -> Option<(Arc<Storage>, Unified)> {
        self.state.lock().containing(address).and_then(|found| Some((found.storage.clone(), found.unified.clone()?)))
    }

    /// A range that must be inside one allocation.
    pub fn block(&self, address: usize, bytes: usize) -> Result<Block> {
        let storage = self.containing(address).filter(|storage| storage.holds(address, bytes)).ok_or_else(|| {
            error!(CL_INVALID_VALUE, "the {bytes} bytes at {address:#x} are not inside an SVM or USM allocation")
        })?;
        // SAFETY: the range is inside the storage.
        Ok(unsafe { Block::held_by(storage, address, Shape::linear(bytes), true) })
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

    pub(crate) fn snapshot(&self) -> Option<Arc<SvmSnapshot>> {
        let mut state = self.is_used.load(Acquire).then(|| self.state.lock())?;
        let State { by_address, snapshot } = &mut *state;
        let take = || SvmSnapshot {
            regions: by_address.values().map(|it| it.storage.region()).collect(),
            _allocations: by_address.values().map(|it| it.storage.clone()).collect(),
        };
        Some(snapshot.get_or_insert_with(|| Arc::new(take())).clone())
    }
}
