//! The memory that a kernel reaches through stored pointers, which is looked up as it runs.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Region;

/// Memory that stays valid while this is held.
pub struct Allocation {
    pub region: Region,
    pub holder: Arc<dyn Any + Send + Sync>,
}

/// All that is allocated in a context.
pub trait Allocations: Send + Sync {
    /// The allocation that holds an address at this moment.
    fn find(&self, address: u64) -> Option<Allocation>;
}

/// The allocations that one thread has found, by address. Generated code remembers their bounds, so they are held
/// until the thread has run its units, even if the application frees them.
#[derive(Default)]
pub(crate) struct Pinned(BTreeMap<(u64, u64), Allocation>);

impl Pinned {
    pub fn find(&mut self, address: u64, all: &dyn Allocations) -> Option<Region> {
        let nearest = self.0.range(..=(address, u64::MAX)).next_back().map(|(_, found)| found.region);
        if let Some(region) = nearest.filter(|region| region.contains(address)) {
            return Some(region);
        }
        let found = all.find(address)?;
        Some(self.0.entry((found.region.address, found.region.bytes)).or_insert(found).region)
    }
}
