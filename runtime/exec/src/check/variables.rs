//! Where a thread's private and local variables lie, for the pointers to them that have been through memory.

use std::collections::BTreeMap;

use crate::Region;

/// The end of each by its start. None overlap.
#[derive(Default)]
pub(super) struct Variables(BTreeMap<u64, u64>);

impl Variables {
    /// Those that had its memory before are forgotten.
    pub fn declare(&mut self, start: u64, bytes: u64) {
        let end = start + bytes;
        if bytes > 0 && self.0.get(&start) != Some(&end) {
            while let Some(older) = self.around(start, end) {
                self.0.remove(&older.address);
            }
            self.0.insert(start, end);
        }
    }

    /// The last one that has any of the bytes from `start` to `end`.
    fn around(&self, start: u64, end: u64) -> Option<Region> {
        let (&address, &own_end) = self.0.range(..end).next_back()?;
        (own_end > start).then_some(Region { address, bytes: own_end - address, writable: true })
    }

    /// The one that an access at `address` is meant for, if the pointer was `root` before it was indexed. That may point
    /// just past the end of one, and so at the start of the next.
    pub fn find(&self, root: u64, address: u64) -> Option<Region> {
        let at = |address: u64| self.around(address, address.saturating_add(1));
        let (named, ended) = (at(root), at(root.wrapping_sub(1)));
        (if address < root { ended.or(named) } else { named.or(ended) }).or_else(|| at(address))
    }
}
