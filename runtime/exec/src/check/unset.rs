//! Which bytes of a range of memory have never been given a value.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::bitmap::{Bitmap, words_of};
use crate::{OutOfMemory, Region};

/// A bit for each byte. Its pages are only touched where that differs from how the range began.
pub struct Unset {
    region: Region,
    /// What a word of zero stands for.
    first: u64,
    changed: Bitmap,
    /// It is false only if every byte is initialised.
    may_have_any: AtomicBool,
    /// Several threads may change it at once.
    is_shared: bool,
}

impl Unset {
    pub fn new(region: Region, starts_unset: bool) -> Result<Self, OutOfMemory> {
        let (first, changed) = (if starts_unset { u64::MAX } else { 0 }, Bitmap::new(region)?);
        Ok(Self { region, first, changed, may_have_any: starts_unset.into(), is_shared: true })
    }

    /// For memory that one thread has to itself.
    pub(super) fn of_thread(region: Region) -> Result<Self, OutOfMemory> {
        Ok(Self { is_shared: false, ..Self::new(region, false)? })
    }

    #[inline]
    pub(super) fn may_have_any(&self) -> bool {
        self.may_have_any.load(Relaxed)
    }

    #[inline]
    pub(super) fn has_any(&self, range: Range<u64>) -> bool {
        let bits = self.changed.bits();
        words_of(range).any(|(word, mask)| (bits.load(word) ^ self.first) & mask != 0)
    }

    /// Whether a part is known to be initialised, or found to be by a look at no more than `most` bytes.
    pub(super) fn is_all_set(&self, part: Region, most: u64) -> bool {
        !self.may_have_any() || part.bytes <= most && !self.has_any(part.address..part.address + part.bytes)
    }

    /// Gives a bit for each of the `bytes` bytes at an address, which are at most 8.
    #[inline]
    pub(super) fn reader(&self, bytes: u8) -> impl Fn(u64) -> u64 {
        let (bits, first, mask) = (self.changed.bits(), self.first, (1 << bytes) - 1);
        move |address| (bits.from(address, bytes) ^ first) & mask
    }

    /// The bits of the 64 bytes from an address.
    pub(super) fn word_from(&self, address: u64) -> u64 {
        self.changed.bits().from(address, 64) ^ self.first
    }

    /// Sets the bits of up to 64 bytes.
    #[inline]
    pub(super) fn put(&self, address: u64, bytes: u64, unset: u64) {
        let turned = unset.rotate_left(address as u32 % 64);
        words_of(address..address + bytes).for_each(|(word, mask)| self.put_word(word, mask, turned));
    }

    #[inline]
    fn put_word(&self, word: u64, mask: u64, unset: u64) {
        let Some(word) = self.changed.bits().word(word) else { return };
        let (old, new) = (word.load(Relaxed), unset ^ self.first);
        let flips = (old ^ new) & mask;
        if flips == 0 {
            return;
        }
        if unset & mask != 0 {
            self.may_have_any.store(true, Relaxed);
        }
        if !self.is_shared || mask == u64::MAX {
            return word.store(old ^ flips, Relaxed);
        }
        if flips & new != 0 {
            word.fetch_or(flips & new, Relaxed);
        }
        if flips & old != 0 {
            word.fetch_and(!(flips & old), Relaxed);
        }
    }

    /// Marks a range as uninitialised, or not.
    #[inline]
    pub fn fill(&self, address: u64, bytes: u64, is_unset: bool) {
        if is_unset || self.may_have_any() {
            let unset = if is_unset { u64::MAX } else { 0 };
            words_of(address..address + bytes).for_each(|(word, mask)| self.put_word(word, mask, unset));
        }
        if !is_unset && bytes == self.region.bytes {
            self.may_have_any.store(false, Relaxed);
        }
    }

    /// Gives a range the bits of one in `source`.
    pub fn copy(&self, address: u64, source: &Self, from: u64, bytes: u64) {
        if !source.may_have_any() {
            return self.fill(address, bytes, false);
        }
        for done in (0..bytes).step_by(64) {
            self.put(address + done, (bytes - done).min(64), source.word_from(from + done));
        }
    }
}
