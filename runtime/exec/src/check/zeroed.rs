//! The memory that the checks keep their notes in.

use std::sync::atomic::{AtomicU32, AtomicU64};

use davit_system::pages::Pages;

use crate::OutOfMemory;

/// From this size, pages that are never touched save more than a mapping costs.
const MAPPED_FROM: usize = 64 << 10;

pub(super) trait Atomic {}
impl Atomic for AtomicU32 {}
impl Atomic for AtomicU64 {}

/// Zeroed memory that threads share as atomic integers. It is all in one of the two fields.
#[derive(Default)]
pub(super) struct Zeroed {
    heap: Box<[AtomicU64]>,
    pages: Pages,
}

impl Zeroed {
    pub fn new(bytes: usize) -> Result<Self, OutOfMemory> {
        if bytes < MAPPED_FROM {
            let heap = (0..bytes.div_ceil(8)).map(|_| AtomicU64::new(0)).collect();
            return Ok(Self { heap, pages: Pages::default() });
        }
        Ok(Self { heap: Box::default(), pages: Pages::new(bytes)? })
    }

    /// For memory that will mostly be touched.
    pub fn prefer_huge_pages(&self) {
        if self.pages.bytes() > 0 {
            self.pages.prefer_huge(0, self.pages.bytes());
        }
    }

    #[inline]
    pub fn atomics<T: Atomic>(&self) -> &[T] {
        let (start, bytes) = match self.pages.bytes() {
            0 => (self.heap.as_ptr().cast(), size_of_val(&*self.heap)),
            bytes => (self.pages.start().cast_const().cast(), bytes),
        };
        // SAFETY: the memory is ours, aligned and this long, and any bytes are a valid `T`.
        unsafe { std::slice::from_raw_parts(start, bytes / size_of::<T>()) }
    }
}
