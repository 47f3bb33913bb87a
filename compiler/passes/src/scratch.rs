//! A thread's memory below its launch context.

use davit_abi::MAX_THREAD_BYTES;

/// Hands out memory below the context.
#[derive(Default)]
pub struct Below(pub u64);

impl Below {
    /// The offset from the context of `bytes` new bytes. Past [`MAX_THREAD_BYTES`] the result is of no use.
    pub fn take(&mut self, bytes: u64, align: u64) -> i64 {
        self.0 = self.0.saturating_add(bytes).min(2 * MAX_THREAD_BYTES).next_multiple_of(align);
        -(self.0 as i64)
    }
}
