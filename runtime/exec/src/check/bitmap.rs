//! Sets of addresses, with a bit for each.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::zeroed::Zeroed;
use crate::{OutOfMemory, Region};

/// Some of the bytes of a region. It starts empty, and has none outside.
pub struct Bitmap {
    /// The first word's address, over 64. So the words of all bitmaps line up.
    first: u64,
    words: Zeroed,
}

/// A bitmap, ready for many look-ups.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    first: u64,
    words: &'a [AtomicU64],
}

/// The number of each word that has some of the addresses, and their bits in it.
#[inline]
pub(super) fn words_of(Range { start, end }: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let words = start / 64..if start < end { end.div_ceil(64) } else { 0 };
    words.map(move |word| {
        let (below, above) = (start.saturating_sub(64 * word), (64 * word + 64).saturating_sub(end));
        (word, u64::MAX << below & u64::MAX >> above)
    })
}

impl Bitmap {
    pub(super) fn new(region: Region) -> Result<Self, OutOfMemory> {
        let first = region.address / 64;
        let words = (region.address + region.bytes).div_ceil(64) - first;
        Ok(Self { first, words: Zeroed::new(8 * words as usize)? })
    }

    #[inline]
    pub(super) fn bits(&self) -> Bits<'_> {
        Bits { first: self.first, words: self.words.atomics() }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(self.bits().words)
    }

    pub fn has_any(&self, range: Range<u64>) -> bool {
        words_of(range).any(|(word, mask)| self.bits().load(word) & mask != 0)
    }

    pub fn has_all(&self, range: Range<u64>) -> bool {
        words_of(range).all(|(word, mask)| !self.bits().load(word) & mask == 0)
    }

    /// Whether they share an address in the range.
    pub fn meets(&self, other: &Self, range: Range<u64>) -> bool {
        words_of(range).any(|(word, mask)| self.bits().load(word) & other.bits().load(word) & mask != 0)
    }

    /// Whether it has every address that `other` has in the range.
    pub fn covers(&self, other: &Self, range: Range<u64>) -> bool {
        words_of(range).all(|(word, mask)| !self.bits().load(word) & other.bits().load(word) & mask == 0)
    }
}

impl<'a> Bits<'a> {
    #[inline]
    pub fn word(self, word: u64) -> Option<&'a AtomicU64> {
        self.words.get(word.wrapping_sub(self.first) as usize)
    }

    #[inline]
    pub fn load(self, word: u64) -> u64 {
        self.word(word).map_or(0, |word| word.load(Relaxed))
    }

    /// The bits of the addresses from this one on, of which the lowest `count` are right.
    #[inline]
    pub fn from(self, address: u64, count: u8) -> u64 {
        let (word, shift) = (address / 64, address % 64);
        let low = self.load(word) >> shift;
        if shift + u64::from(count) <= 64 { low } else { low | self.load(word + 1) << (64 - shift) }
    }

    #[inline]
    pub fn add(self, range: Range<u64>) {
        for (word, mask) in words_of(range) {
            if let Some(word) = self.word(word).filter(|word| !word.load(Relaxed) & mask != 0) {
                // Others can only add bits, so a whole word needs no lock.
                if mask == u64::MAX {
                    word.store(mask, Relaxed);
                } else {
                    word.fetch_or(mask, Relaxed);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bitmap(address: u64, ranges: &[Range<u64>]) -> Bitmap {
        let bitmap = Bitmap::new(Region { address, bytes: 400, writable: true }).unwrap();
        ranges.iter().for_each(|range| bitmap.bits().add(range.clone()));
        bitmap
    }

    #[test]
    fn ranges_are_exact_across_words() {
        let own = bitmap(1000, &[1020..1030, 1087..1217]);
        let has = |address: u64| (1020..1030).contains(&address) || (1087..1217).contains(&address);
        for start in 900..1500 {
            assert_eq!(own.bits().from(start, 8) & 255, (0..8).map(|bit| u64::from(has(start + bit)) << bit).sum());
            for range in [0, 1, 10, 64, 130].map(|length| start..start + length) {
                assert_eq!(own.has_any(range.clone()), range.clone().any(has));
                assert_eq!(own.has_all(range.clone()), range.clone().all(has));
            }
        }
        assert!(!own.meets(&bitmap(900, &[1030..1087, 1217..1300]), 0..2000));
        assert!(own.meets(&bitmap(1100, &[1216..1300, 1400..1401]), 0..2000));
        assert!(own.covers(&bitmap(900, &[1021..1022, 1100..1217]), 0..2000));
        assert!(!own.covers(&bitmap(900, &[1021..1022, 1100..1218]), 0..2000));
    }
}
