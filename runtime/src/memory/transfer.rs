//! Copies and fills of checked blocks of memory. Large ones run on all threads.

use std::any::Any;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::Memory;
use crate::check::{self, checks};
use crate::device::Device;
use crate::schedule::{Queue, Work};
use crate::{Result, ensure, error};

/// Transfers are shared out in units of this many bytes.
const UNIT_BYTES: usize = 128 << 10;
/// About what a byte costs one core.
const PICOSECONDS_PER_BYTE: u64 = 30;

/// Slices of rows of bytes, in which no two rows overlap and whose span does not overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Bytes in a row, rows in a slice, and slices.
    extent: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
    span: usize,
}

impl Shape {
    pub fn linear(bytes: usize) -> Self {
        Self { extent: [bytes, 1, 1], row_pitch: bytes, slice_pitch: bytes, span: bytes }
    }

    /// A pitch of 0 leaves no gaps.
    pub fn new(extent: [usize; 3], row_pitch: usize, slice_pitch: usize) -> Result<Self> {
        let [width, rows, slices] = extent;
        ensure!(!extent.contains(&0), CL_INVALID_VALUE, "region {extent:?} has a size of 0");
        let overflow =
            || error!(CL_INVALID_VALUE, "region {extent:?} at pitches {row_pitch} and {slice_pitch} overflows");
        let row_pitch = if row_pitch == 0 { width } else { row_pitch };
        ensure!(row_pitch >= width, CL_INVALID_VALUE, "row pitch {row_pitch} is less than a row's {width} bytes");
        let slice = row_pitch.checked_mul(rows).ok_or_else(overflow)?;
        let slice_pitch = if slice_pitch == 0 { slice } else { slice_pitch };
        ensure!(
            slice_pitch >= slice,
            CL_INVALID_VALUE,
            "slice pitch {slice_pitch} is less than a slice's {slice} bytes"
        );
        let last_slice = slice_pitch.checked_mul(slices - 1);
        let span = last_slice.and_then(|start| start.checked_add(slice - row_pitch + width)).ok_or_else(overflow)?;
        Ok(Self { extent, row_pitch, slice_pitch, span })
    }

    /// From the first byte to the last.
    pub fn span(&self) -> usize {
        self.span
    }

    /// The bytes without the gaps.
    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn pitches(&self) -> [usize; 2] {
        [self.row_pitch, self.slice_pitch]
    }

    /// The offset of a byte, row and slice at these pitches.
    pub fn offset_of(&self, origin: [usize; 3]) -> Result<usize> {
        let mut terms = origin.into_iter().zip([1, self.row_pitch, self.slice_pitch]);
        let offset = terms.try_fold(0usize, |sum, (index, pitch)| sum.checked_add(index.checked_mul(pitch)?));
        offset.ok_or_else(|| error!(CL_INVALID_VALUE, "origin {origin:?} at pitches {:?} overflows", self.pitches()))
    }

    /// The offset of the byte with this index, counting no gaps, and how many follow it without a gap.
    fn run_at(&self, index: usize) -> (usize, usize) {
        if self.span == self.bytes() {
            return (index, self.span - index);
        }
        let [width, rows, _] = self.extent;
        let (row, column) = (index / width, index % width);
        (row / rows * self.slice_pitch + row % rows * self.row_pitch + column, width - column)
    }

    /// How many of its bytes lie before `offset`.
    fn bytes_before(&self, offset: usize) -> usize {
        let [width, rows, slices] = self.extent;
        let slice = (offset / self.slice_pitch).min(slices - 1);
        let within = offset - slice * self.slice_pitch;
        let row = (within / self.row_pitch).min(rows - 1);
        (slice * rows + row) * width + (within - row * self.row_pitch).min(width)
    }
}

/// Memory that a command may read or write.
pub struct Block {
    address: usize,
    shape: Shape,
    writable: bool,
    holder: Option<Arc<dyn Any + Send + Sync>>,
}

impl Block {
    /// The application's memory.
    ///
    /// # Safety
    /// `address` must be 0, or valid for `shape` while the block lives.
    pub unsafe fn host(address: usize, shape: Shape) -> Result<Self> {
        ensure!(address != 0, CL_INVALID_VALUE, "the pointer to host memory is null");
        let span = shape.span;
        ensure!(address.checked_add(span).is_some(), CL_INVALID_VALUE, "{span} bytes at {address:#x} overflow");
        Ok(Self { address, shape, writable: true, holder: None })
    }

    /// # Safety
    /// `address` must be valid for `shape` while `holder` lives.
    pub(crate) unsafe fn held_by(
        holder: Arc<dyn Any + Send + Sync>,
        address: usize,
        shape: Shape,
        writable: bool,
    ) -> Self {
        Self { address, shape, writable, holder: Some(holder) }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The object that it is part of.
    pub(crate) fn memory(&self) -> Option<&Memory> {
        self.holder.as_ref()?.downcast_ref()
    }

    /// A block only to compare with others.
    pub(crate) fn of_range(range: Range<u64>) -> Self {
        Self {
            address: range.start as usize,
            shape: Shape::linear((range.end - range.start) as usize),
            writable: false,
            holder: None,
        }
    }

    /// Likewise.
    pub(crate) fn unheld(&self) -> Self {
        Self { writable: false, holder: None, ..*self }
    }

    /// Whether they share a byte.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (own, theirs) = (self.address, other.address);
        if own + self.shape.span <= theirs || theirs + other.shape.span <= own || self.shape.span == 0 {
            return false;
        }
        let before = |address: usize| other.shape.bytes_before(address.saturating_sub(theirs));
        let width = self.shape.extent[0];
        let mut rows = (0..self.shape.bytes()).step_by(width).map(|index| own + self.shape.run_at(index).0);
        rows.any(|start| before(start) != before(start + width))
    }

    /// Whether it plainly has every byte of `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let spans = self.address <= other.address && other.address + other.shape.span <= self.address + self.shape.span;
        spans && (self.shape.span == self.shape.bytes() || self.shape == other.shape)
    }

    /// The source, the target and the length of each run without a gap, in a copy of some of the bytes.
    pub(crate) fn runs_to<'a>(
        &'a self,
        to: &'a Self,
        mut bytes: Range<usize>,
    ) -> impl Iterator<Item = (usize, usize, usize)> {
        std::iter::from_fn(move || {
            let ((source, readable), (target, writable)) =
                (self.shape.run_at(bytes.clone().next()?), to.shape.run_at(bytes.start));
            let length = readable.min(writable).min(bytes.len());
            bytes.start += length;
            Some((self.address + source, to.address + target, length))
        })
    }

    /// Refuses two blocks that share a byte.
    fn check_apart(&self, other: &Self) -> Result {
        ensure!(
            !self.overlaps(other),
            CL_MEM_COPY_OVERLAP,
            "the source and the destination, {:?} bytes each and {} apart, overlap",
            self.shape.extent,
            self.address.abs_diff(other.address)
        );
        Ok(())
    }

    fn check_writable(&self) -> Result {
        self.memory().map_or(Ok(()), |memory| memory.flags.check_mutable())?;
        ensure!(self.writable, CL_INVALID_OPERATION, "the object's host_ptr is in read-only pages");
        Ok(())
    }

    /// A copy of this block to another of as many bytes.
    pub fn copy_to(self, to: Self) -> Result<Transfer> {
        to.check_writable()?;
        Ok(Transfer { from: Source::Block(self), to })
    }

    /// The same, unless they share a byte.
    pub fn copy_apart(self, to: Self) -> Result<Transfer> {
        self.check_apart(&to)?;
        self.copy_to(to)
    }

    pub(super) fn copy_now(&self, to: &Self, device: &Device) {
        assert_eq!(self.shape.bytes(), to.shape.bytes());
        // Reading a buffer into its own `host_ptr` is how programs bring that up to date.
        if (self.address, self.shape) == (to.address, to.shape) {
            return;
        }
        share_bytes(self.shape.bytes(), device, |bytes| {
            for (source, target, length) in self.runs_to(to, bytes) {
                // SAFETY: both runs are inside their blocks.
                unsafe { ptr::copy(source as *const u8, target as *mut u8, length) };
            }
        });
    }

    /// A fill that repeats `pattern` over the block. Its size divides a row's.
    pub fn fill(self, pattern: &[u8]) -> Result<Transfer> {
        self.check_writable()?;
        let from = match *pattern {
            [first, ..] if pattern.iter().all(|&byte| byte == first) => Source::Byte(first),
            _ => {
                let period = pattern.len();
                Source::Tile { bytes: pattern.repeat(self.shape.bytes().min(4096).div_ceil(period) + 1), period }
            }
        };
        Ok(Transfer { from, to: self })
    }

    /// Gives `write` the start, the index and the length of each run without a gap, cut to at most `longest`.
    fn for_each_run(&self, device: &Device, longest: usize, write: impl Fn(*mut u8, usize, usize) + Sync) {
        share_bytes(self.shape.bytes(), device, |mut bytes| {
            while !bytes.is_empty() {
                let (offset, run) = self.shape.run_at(bytes.start);
                let length = run.min(bytes.len()).min(longest);
                write((self.address + offset) as *mut u8, bytes.start, length);
                bytes.start += length;
            }
        });
    }
}

enum Source {
    Block(Block),
    Byte(u8),
    /// A pattern of `period` bytes, repeated. It has one more than a run takes, which may start within the first.
    Tile {
        bytes: Vec<u8>,
        period: usize,
    },
}

/// A checked copy or fill, which may run any number of times.
pub struct Transfer {
    from: Source,
    to: Block,
}

impl Transfer {
    pub fn check_acquired(&self) -> Result {
        let from = if let Source::Block(from) = &self.from { from.memory() } else { None };
        from.into_iter().chain(self.to.memory()).try_for_each(Memory::check_acquired)
    }

    pub(crate) fn run(&self, queue: &Queue) -> Result {
        let (to, device) = (&self.to, &queue.device);
        if checks().any() {
            check::note_transfer(if let Source::Block(from) = &self.from { Some(from) } else { None }, to);
        }
        match self.from {
            Source::Block(ref from) => from.copy_now(to, device),
            Source::Byte(byte) => {
                // SAFETY: the run is inside the block.
                to.for_each_run(device, usize::MAX, |at, _, length| unsafe { at.write_bytes(byte, length) })
            }
            Source::Tile { ref bytes, period } => to.for_each_run(device, bytes.len() - period, |at, index, length| {
                // SAFETY: the run is inside the block.
                unsafe { at.copy_from(bytes[index % period..][..length].as_ptr(), length) }
            }),
        }
        Ok(())
    }
}

impl From<Transfer> for Work {
    fn from(transfer: Transfer) -> Self {
        Self::task(move |queue| transfer.run(queue))
    }
}

fn share_bytes(bytes: usize, device: &Device, body: impl Fn(Range<usize>) + Sync) {
    if bytes <= UNIT_BYTES {
        return body(0..bytes);
    }
    let _confinement = device.confine();
    let nanoseconds = (bytes as u64).saturating_mul(PICOSECONDS_PER_BYTE) / 1000;
    device.helpers().share(bytes.div_ceil(UNIT_BYTES) as u64, nanoseconds, &|_, pieces| {
        pieces.for_each(|units| body(units.start as usize * UNIT_BYTES..bytes.min(units.end as usize * UNIT_BYTES)));
    });
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn blocks_overlap_exactly_when_they_share_a_byte() {
        let block = |address, pitches: [usize; 2]| Block {
            address,
            shape: Shape::new([3, 2, 2], pitches[0], pitches[1]).unwrap(),
            writable: true,
            holder: None,
        };
        let bytes =
            |block: &Block| (0..12).map(|index| block.address + block.shape.run_at(index).0).collect::<HashSet<_>>();
        let pitches = [[0, 0], [3, 12], [7, 14], [7, 28], [8, 40]];
        for (first, second) in pitches.into_iter().flat_map(|first| pitches.map(|second| (first, second))) {
            for address in 40..160 {
                let (a, b) = (block(100, first), block(address, second));
                assert_eq!(
                    a.check_apart(&b).is_ok(),
                    bytes(&a).is_disjoint(&bytes(&b)),
                    "{first:?} {second:?} {address}"
                );
            }
        }
    }
}
