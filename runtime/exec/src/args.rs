//! A kernel's arguments, as the runtime gives them and as generated code reads them.

use davit_abi::{Bounds, ImageArg};

/// Memory that a kernel may reach. Accesses outside it are guarded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub address: u64,
    pub bytes: u64,
    pub writable: bool,
}

impl Region {
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.bytes
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(other.address) || other.contains(self.address)
    }

    /// The bounds of a pointer to `address`.
    pub(crate) fn bounds(&self, address: u64) -> Bounds {
        let (base, writable) = (self.address, if self.writable { self.bytes } else { 0 });
        Bounds { base, offset: address.wrapping_sub(base), readable: self.bytes, writable }
    }
}

/// An image argument, by its first mip level. Extents that its type lacks are 1, and such pitches 0.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub pixels: Region,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub array_size: u64,
    pub row_pitch: u64,
    /// Between slices or layers, those of a 1D array too.
    pub slice_pitch: u64,
    pub mip_levels: u64,
    /// With more than one level, the offset in `pixels` of a `u64` for each: its own offset. Such levels have no gaps.
    pub level_table: u64,
    pub channel_order: u32,
    pub channel_type: u32,
}

impl Image {
    pub(crate) fn argument(&self) -> ImageArg {
        let Self { width, height, depth, array_size, row_pitch, slice_pitch, mip_levels, level_table, .. } = *self;
        let fields = [width, height, depth, array_size, row_pitch, slice_pitch, mip_levels, level_table];
        ImageArg { pixels: self.pixels.bounds(self.pixels.address), fields }
    }
}

/// The value of a kernel's argument.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// A scalar, vector, struct or union.
    Bytes(&'a [u8]),
    /// A pointer, and the whole allocation that it points into. Null has address 0 and the default region.
    Pointer {
        address: u64,
        within: Region,
    },
    /// This many bytes of local memory.
    Local(u64),
    Image(Image),
    /// The `CLK_*` bits: normalised coordinates 1; addressing none 0, clamp to edge 2, clamp 4, repeat 6, mirrored
    /// repeat 8; filter nearest 0x10, linear 0x20. Then the rest, which are 0 in a sampler from source: linear between
    /// mip levels 0x40; from bit 8, the least level of detail in 256ths; from bit 20, the complement of the greatest.
    Sampler(u32),
}

impl Arg<'_> {
    /// The same argument, with these bytes if it has any.
    pub fn with_bytes(self, bytes: &[u8]) -> Arg<'_> {
        match self {
            Self::Bytes(_) => Arg::Bytes(bytes),
            Self::Pointer { address, within } => Arg::Pointer { address, within },
            Self::Local(size) => Arg::Local(size),
            Self::Image(image) => Arg::Image(image),
            Self::Sampler(bits) => Arg::Sampler(bits),
        }
    }

    /// The allocation that it gives the kernel.
    pub fn region(&self) -> Option<Region> {
        match self {
            Self::Pointer { within: region, .. } | Self::Image(Image { pixels: region, .. }) => Some(*region),
            _ => None,
        }
    }
}
