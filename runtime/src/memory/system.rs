//! The process's own memory, for fine-grained system SVM.
//!
//! Nothing tells where an object of `malloc` ends. So a pointer to one is guarded by the run of mapped pages around it,
//! and no access can fault.

use davit_exec::Region;
use davit_system::pages::{Access, Mappings};
use parking_lot::Mutex;

/// After this many looks at the system's table that found nothing, a launch is taken to be following wild pointers.
const MOST_MISSES: u32 = 64;

/// What one launch knows of it. The table is read on first need, and again for an address that is not in it.
#[derive(Default)]
pub(crate) struct SystemMemory(Mutex<(Mappings, u32)>);

impl SystemMemory {
    pub fn find(&self, address: usize) -> Option<Region> {
        let (mappings, misses) = &mut *self.0.lock();
        if mappings.around(address).is_none() && *misses < MOST_MISSES {
            *mappings = Mappings::now();
            *misses += u32::from(mappings.around(address).is_none());
        }
        let (range, access) = mappings.around(address)?;
        Some(Region { address: range.start as u64, bytes: range.len() as u64, writable: access == Access::Write })
    }
}
