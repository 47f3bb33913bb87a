//! Hands out a thread's memory below its launch context.

use davit_abi::MAX_THREAD_BYTES;

#[derive(Default)]
pub struct ScratchAllocator(u64);

impl ScratchAllocator {
    /// The offset from the context of `bytes` new bytes. Past [`MAX_THREAD_BYTES`] the result is of no use.
    pub fn take(&mut self, bytes: u64, align: u64) -> i64 {
        self.0 = self.0.saturating_add(bytes).min(2 * MAX_THREAD_BYTES).next_multiple_of(align);
        -(self.0 as i64)
    }

    /// The bytes taken so far.
    pub fn used(&self) -> u64 {
        self.0
    }
}
