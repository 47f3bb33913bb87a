//! The bytes behind buffers, images and SVM.

use std::alloc::{self, Layout};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use davit_exec::Region;
use davit_system::pages::{Access, Pages, access_at};

use super::mapping::Mirror;
use crate::check::AccessHistory;
use crate::device::{self, ALIGNMENT, memory_bytes};
use crate::{Result, ensure, error};

const HUGE_PAGE: usize = 2 << 20;
/// Allocations from this size start at staggered addresses, so that `a[i]`, `b[i]` and `c[i]` do not all fall in
/// one set of the cache, or look alike to the store buffer.
const STAGGERED_FROM: usize = 16 << 10;

/// The bytes that all contexts hold. The kernel would promise more than there is, and kill the process later.
static ALLOCATED: AtomicU64 = AtomicU64::new(0);

enum Source {
    Heap { base: usize, layout: Layout },
    Mapping { _pages: Pages },
    Application,
}

/// A block of memory. Its bytes are shared with kernels and the application, so no reference to them is ever made.
pub struct Storage {
    pub address: usize,
    pub bytes: usize,
    pub writable: bool,
    source: Source,
    /// Its share of [`ALLOCATED`].
    counted: AtomicU64,
    /// The host uses it by its address, as it does SVM.
    pub(super) is_shared: bool,
    pub(super) mirror: OnceLock<Mirror>,
    pub(crate) history: Option<Box<AccessHistory>>,
}

impl Storage {
    fn new(address: usize, bytes: usize, writable: bool, source: Source) -> Self {
        let counted = AtomicU64::new(if let Source::Application = source { 0 } else { bytes as u64 });
        Self { address, bytes, writable, source, counted, is_shared: true, mirror: OnceLock::new(), history: None }
    }

    /// New memory that holds zeros. `alignment` is a power of two.
    pub fn zeroed(bytes: usize, alignment: usize) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let limit = memory_bytes();
        let add = |held: u64| held.checked_add(bytes as u64).filter(|&total| total <= limit);
        ALLOCATED.fetch_update(Relaxed, Relaxed, add).map_err(|held| {
            error!(
                CL_MEM_OBJECT_ALLOCATION_FAILURE,
                "{bytes} bytes do not fit: {held} of all {limit} are allocated{}",
                crate::like::blame(crate::cl::CL_DEVICE_GLOBAL_MEM_SIZE, limit)
            )
        })?;

        let alignment = alignment.max(device::alignment());
        let step = if bytes >= HUGE_PAGE { 4096 + 5 * ALIGNMENT } else { 5 * ALIGNMENT };
        let stagger = if bytes >= STAGGERED_FROM { COUNT.fetch_add(1, Relaxed) % 13 * step } else { 0 };
        let padded = bytes + stagger + alignment;
        let Some((start, source)) = (if bytes >= HUGE_PAGE { map(padded) } else { allocate(padded) }) else {
            ALLOCATED.fetch_sub(bytes as u64, Relaxed);
            return Err(error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the system refused {bytes} bytes of memory"));
        };
        Ok(Self::new((start + stagger).next_multiple_of(alignment), bytes, true, source))
    }

    /// The application's memory. It counts as read-only if its pages are, or unless `may_write`.
    ///
    /// # Safety
    /// The memory must stay valid for as long as the storage lives.
    pub unsafe fn borrowed(address: usize, bytes: usize, may_write: bool) -> Result<Self> {
        let ends = [address, address.saturating_add(bytes - 1)];
        let access = access_at(ends[0], may_write).min(access_at(ends[1], may_write));
        ensure!(
            address.checked_add(bytes).is_some() && access != Access::None,
            CL_INVALID_HOST_PTR,
            "the {bytes} bytes at host_ptr {address:#x} are not all mapped"
        );
        Ok(Self::new(address, bytes, access == Access::Write, Source::Application))
    }

    /// Leaves its bytes to other allocations.
    pub(super) fn stop_counting(&self) {
        ALLOCATED.fetch_sub(self.counted.swap(0, Relaxed), Relaxed);
    }

    pub fn region(&self) -> Region {
        Region { address: self.address as u64, bytes: self.bytes as u64, writable: self.writable }
    }

    /// Whether the range lies inside.
    pub fn holds(&self, address: usize, bytes: usize) -> bool {
        address
            .checked_sub(self.address)
            .and_then(|offset| offset.checked_add(bytes))
            .is_some_and(|end| end <= self.bytes)
    }
}

/// With no alignment asked for, this is `calloc`, which does not touch fresh pages.
fn allocate(bytes: usize) -> Option<(usize, Source)> {
    let layout = Layout::array::<u8>(bytes).ok()?;
    // SAFETY: the size is not zero, since it includes the padding.
    let base = unsafe { alloc::alloc_zeroed(layout) } as usize;
    (base != 0).then_some((base, Source::Heap { base, layout }))
}

fn map(bytes: usize) -> Option<(usize, Source)> {
    let pages = Pages::new(bytes + HUGE_PAGE).ok()?;
    let start = (pages.start() as usize).next_multiple_of(HUGE_PAGE);
    pages.prefer_huge(start - pages.start() as usize, bytes);
    Some((start, Source::Mapping { _pages: pages }))
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Source::Heap { base, layout } = self.source {
            // SAFETY: `allocate` made this block, and nothing holds the storage any more.
            unsafe { alloc::dealloc(base as _, layout) };
        }
        self.stop_counting();
    }
}
