//! Which bytes of its arguments a launch has read, and which it has written.

use std::ops::Range;
use std::sync::Arc;

use super::bitmap::Bitmap;

/// The bytes that a launch has touched in one way, through one argument.
pub struct Footprint {
    /// From the least address to the greatest.
    pub range: Range<u64>,
    /// `None` if it has all of those.
    pub only: Option<Arc<Bitmap>>,
}

/// What was read, and what was written.
pub type Touched = [Option<Footprint>; 2];

/// The range of a footprint that is still growing.
#[derive(Clone, Copy)]
pub(super) struct Hull {
    start: u64,
    end: u64,
}

impl Hull {
    pub const EMPTY: Self = Self { start: u64::MAX, end: 0 };

    #[inline]
    pub fn add(&mut self, Range { start, end }: Range<u64>) {
        *self = Self { start: self.start.min(start), end: self.end.max(end) };
    }

    pub fn range(self) -> Range<u64> {
        self.start..self.end
    }
}

impl Footprint {
    pub(super) fn new(hull: Hull, bitmap: Arc<Bitmap>) -> Option<Self> {
        let range = hull.range();
        (!range.is_empty()).then(|| Self { only: Some(bitmap).filter(|it| !it.has_all(range.clone())), range })
    }
}
