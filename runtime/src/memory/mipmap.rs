//! Mipmapped images. Their levels follow each other with no gaps, largest first. After them, for kernels, comes a
//! table of where each starts.

use super::{Image, ImageType};
use crate::cl::CL_INVALID_IMAGE_DESCRIPTOR;
use crate::device::{MAX_IMAGE_2D, max_allocation_bytes};
use crate::{Result, ensure, error, like};

/// The levels of the widest image.
const MAX_LEVELS: u32 = MAX_IMAGE_2D.ilog2() + 1;

impl ImageType {
    /// The parts of an origin that are coordinates. A mip level comes after them.
    pub fn coordinates(self) -> usize {
        match self {
            Self::D1 | Self::D1Buffer => 1,
            Self::D1Array | Self::D2 => 2,
            Self::D2Array | Self::D3 => 3,
        }
    }

    /// The first coordinates, along which each level is half the last.
    fn halved_axes(self) -> usize {
        self.coordinates() - usize::from(matches!(self, Self::D1Array | Self::D2Array))
    }
}

impl Image {
    /// The image with this `num_mip_levels`.
    pub fn with_mip_levels(self, count: u32) -> Result<Self> {
        let mut image = self;
        image.mip_levels = count;
        if !image.is_mipmapped() {
            return Ok(image);
        }
        like::require(format_args!("num_mip_levels {count}"), &["cl_khr_mipmap_image"], CL_INVALID_IMAGE_DESCRIPTOR)?;
        ensure!(
            count <= MAX_LEVELS,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "num_mip_levels is {count}, but no image has more than {MAX_LEVELS}"
        );
        // The API's specification excludes depth images too, but OpenCL C has functions for their levels.
        ensure!(
            self.kind != ImageType::D1Buffer && !self.format.is_raw(),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "num_mip_levels is {count}, but a 1D buffer image or a raw image has one level"
        );
        let (bytes, most) = (image.bytes(), max_allocation_bytes());
        ensure!(bytes as u64 <= most, CL_INVALID_IMAGE_SIZE, "the levels' {bytes} bytes exceed the largest allocation");
        Ok(image)
    }

    pub fn is_mipmapped(&self) -> bool {
        self.mip_levels > 1
    }

    /// Each level's offset, and its layout as an image by itself.
    pub fn levels(&self) -> impl Iterator<Item = (usize, Self)> {
        let mut first = *self;
        first.mip_levels = 0;
        let next = |(offset, level): &(usize, Self)| {
            let mut size = level.size;
            size[..level.kind.halved_axes()].iter_mut().for_each(|size| *size = (*size / 2).max(1));
            let smaller = Self::new(level.kind, level.format, size, [0, 0]).expect("it is smaller than a valid image");
            (offset + level.shape.span(), smaller)
        };
        let rest = (1..self.mip_levels).scan((0, first), move |last, _| {
            *last = next(last);
            Some(*last)
        });
        std::iter::once((0, first)).chain(rest)
    }

    /// One of [`Image::levels`].
    pub fn level(&self, number: usize) -> Result<(usize, Self)> {
        let count = self.mip_levels.max(1);
        let refusal = || error!(CL_INVALID_MIP_LEVEL, "the origin names mip level {number}, but the image has {count}");
        self.levels().nth(number).ok_or_else(refusal)
    }

    /// From its first pixel to the last of its last level.
    pub fn bytes(&self) -> usize {
        self.levels().map(|(_, level)| level.shape.span()).sum()
    }

    /// The table's entries. An image with one level has none.
    pub(super) fn level_table(&self) -> Vec<u64> {
        self.levels().filter(|_| self.is_mipmapped()).map(|(offset, _)| offset as u64).collect()
    }

    /// Where the table lies, given [`Image::bytes`]. Kernels reach up to its end.
    pub(super) fn level_table_range(&self, bytes: usize) -> std::ops::Range<usize> {
        if !self.is_mipmapped() {
            return bytes..bytes;
        }
        let start = bytes.next_multiple_of(size_of::<u64>());
        start..start + self.mip_levels as usize * size_of::<u64>()
    }
}
