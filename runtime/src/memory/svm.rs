//! A context's shared virtual memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Release};

use davit_exec::Region;
use parking_lot::Mutex;

use super::{Block, Flags, KERNEL_ACCESS, Shape, Storage};
use crate::cl::*;
use crate::device::max_allocation_bytes;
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
    by_address: BTreeMap<usize, Arc<Storage>>,
    snapshot: Option<Arc<SvmSnapshot>>,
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
        let limit = max_allocation_bytes();
        ensure!(
            (1..=limit).contains(&(bytes as u64)),
            CL_INVALID_BUFFER_SIZE,
            "size {bytes} must be from 1 to {limit}"
        );
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT),
            CL_INVALID_VALUE,
            "alignment {alignment} must be 0, or a power of two up to {MAX_ALIGNMENT}"
        );
        let storage = Arc::new(Storage::zeroed(bytes, alignment)?);
        let address = storage.address;
        let mut state = self.state.lock();
        state.by_address.insert(address, storage);
        state.snapshot = None;
        self.is_used.store(true, Release);
        Ok(address)
    }

    /// The memory itself goes when the commands that may use it have finished.
    pub fn free(&self, address: usize) -> Result {
        let mut state = self.state.lock();
        let (storage, _snapshot) = (state.by_address.remove(&address), state.snapshot.take());
        drop(state);
        let refusal =
            || error!(CL_INVALID_VALUE, "{address:#x} is not a live allocation of clSVMAlloc in this context");
        storage.map(drop).ok_or_else(refusal)
    }

    pub fn containing(&self, address: usize) -> Option<Arc<Storage>> {
        let state = self.state.lock();
        state
            .by_address
            .range(..=address)
            .next_back()
            .map(|(_, storage)| storage)
            .filter(|at| at.holds(address, 1))
            .cloned()
    }

    /// A range that must be inside one allocation.
    pub fn block(&self, address: usize, bytes: usize) -> Result<Block> {
        let storage = self.containing(address).filter(|storage| storage.holds(address, bytes)).ok_or_else(|| {
            error!(CL_INVALID_VALUE, "the {bytes} bytes at {address:#x} are not inside an allocation of clSVMAlloc")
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
            regions: by_address.values().map(|storage| storage.region()).collect(),
            _allocations: by_address.values().cloned().collect(),
        };
        Some(snapshot.get_or_insert_with(|| Arc::new(take())).clone())
    }
}
