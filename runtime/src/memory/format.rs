//! The image formats, and how a colour is stored in each.

use half::f16;

use super::KERNEL_ACCESS;
use crate::cl::*;
use crate::host::guard::with_default_floats;
use crate::sharing::gl::{CL_DEPTH_STENCIL, CL_UNORM_INT24};
use crate::{Result, ensure, error};

/// How one channel, or a whole packed pixel, is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
    /// The bits of red, green and blue, from the highest down.
    Packed([u32; 3]),
    /// An unsigned integer of this many bits. Some pixels have a byte each for their high bits, and then share one.
    Raw(u32),
}

#[derive(Debug, PartialEq, Eq)]
struct ChannelType {
    code: cl_channel_type,
    name: &'static str,
    bytes: usize,
    encoding: Encoding,
}

#[derive(Debug, PartialEq, Eq)]
struct ChannelOrder {
    code: cl_channel_order,
    name: &'static str,
    /// The component of a colour that each channel holds.
    components: &'static [usize],
    /// The types that the specification allows with it.
    types: &'static [cl_channel_type],
    is_supported: bool,
}

/// Rows whose first fields are a constant and its name.
macro_rules! rows {
    ($row:ident: $($code:ident($($value:expr),*)),* $(,)?) => { &[$($row::new($code, stringify!($code), $($value),*)),*] };
}

impl ChannelType {
    const fn new(code: cl_channel_type, name: &'static str, bytes: usize, encoding: Encoding) -> Self {
        Self { code, name, bytes, encoding }
    }
}

impl ChannelOrder {
    const fn new(
        code: u32,
        name: &'static str,
        components: &'static [usize],
        types: &'static [u32],
        is_supported: bool,
    ) -> Self {
        Self { code, name, components, types, is_supported }
    }
}

const TYPES: &[ChannelType] = rows!(ChannelType:
    CL_UNORM_INT8(1, Encoding::Unorm),
    CL_UNORM_INT16(2, Encoding::Unorm),
    CL_SNORM_INT8(1, Encoding::Snorm),
    CL_SNORM_INT16(2, Encoding::Snorm),
    CL_HALF_FLOAT(2, Encoding::Float),
    CL_FLOAT(4, Encoding::Float),
    CL_UNSIGNED_INT8(1, Encoding::Unsigned),
    CL_UNSIGNED_INT16(2, Encoding::Unsigned),
    CL_UNSIGNED_INT32(4, Encoding::Unsigned),
    CL_SIGNED_INT8(1, Encoding::Signed),
    CL_SIGNED_INT16(2, Encoding::Signed),
    CL_SIGNED_INT32(4, Encoding::Signed),
    // Only for depths, which lie in its high bits as OpenGL has them.
    CL_UNORM_INT24(4, Encoding::Unorm),
    CL_UNORM_SHORT_565(2, Encoding::Packed([5, 6, 5])),
    CL_UNORM_SHORT_555(2, Encoding::Packed([5, 5, 5])),
    CL_UNORM_INT_101010(4, Encoding::Packed([10, 10, 10])),
    CL_UNSIGNED_INT_RAW10_EXT(2, Encoding::Raw(10)),
    CL_UNSIGNED_INT_RAW12_EXT(2, Encoding::Raw(12)),
);

const REAL: &[cl_channel_type] =
    &[CL_UNORM_INT8, CL_UNORM_INT16, CL_SNORM_INT8, CL_SNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];
const BYTES: &[cl_channel_type] = &[CL_UNORM_INT8, CL_SNORM_INT8, CL_UNSIGNED_INT8, CL_SIGNED_INT8];
const PACKED: &[cl_channel_type] = &[CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010];
const UNPACKED: &[cl_channel_type] = RAW_OR_UNPACKED.split_at(2).1;
const RAW_OR_UNPACKED: &[cl_channel_type] = &[
    CL_UNSIGNED_INT_RAW10_EXT,
    CL_UNSIGNED_INT_RAW12_EXT,
    CL_UNORM_INT8,
    CL_UNORM_INT16,
    CL_SNORM_INT8,
    CL_SNORM_INT16,
    CL_HALF_FLOAT,
    CL_FLOAT,
    CL_UNSIGNED_INT8,
    CL_UNSIGNED_INT16,
    CL_UNSIGNED_INT32,
    CL_SIGNED_INT8,
    CL_SIGNED_INT16,
    CL_SIGNED_INT32,
];

const ORDERS: &[ChannelOrder] = rows!(ChannelOrder:
    CL_R(&[0], RAW_OR_UNPACKED, true),
    CL_A(&[3], UNPACKED, true),
    CL_RG(&[0, 1], UNPACKED, true),
    CL_RA(&[0, 3], UNPACKED, true),
    CL_RGB(&[0, 1, 2], PACKED, true),
    CL_RGBA(&[0, 1, 2, 3], UNPACKED, true),
    CL_BGRA(&[2, 1, 0, 3], BYTES, true),
    CL_ARGB(&[3, 0, 1, 2], BYTES, true),
    CL_ABGR(&[3, 2, 1, 0], BYTES, true),
    CL_INTENSITY(&[0], REAL, true),
    CL_LUMINANCE(&[0], REAL, true),
    CL_DEPTH(&[0], &[CL_UNORM_INT16, CL_FLOAT], true),
    CL_sRGBA(&[0, 1, 2, 3], &[CL_UNORM_INT8], true),
    CL_sBGRA(&[2, 1, 0, 3], &[CL_UNORM_INT8], true),
    CL_Rx(&[0], UNPACKED, false),
    CL_RGx(&[0, 1], UNPACKED, false),
    CL_RGBx(&[0, 1, 2], PACKED, false),
    CL_sRGB(&[0, 1, 2], &[CL_UNORM_INT8], false),
    CL_sRGBx(&[0, 1, 2], &[CL_UNORM_INT8], false),
);

/// Only OpenGL makes images of this order, and only kernels may use them.
const DEPTH_STENCIL: &ChannelOrder =
    &ChannelOrder::new(CL_DEPTH_STENCIL, "CL_DEPTH_STENCIL", &[0], &[CL_UNORM_INT24, CL_FLOAT], true);

/// A format that the device supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    order: &'static ChannelOrder,
    channel: &'static ChannelType,
}

impl Format {
    pub fn new(order: cl_channel_order, channel_type: cl_channel_type) -> Result<Self> {
        ensure!(
            (order, channel_type) != (CL_RGBA, CL_UNORM_INT_101010_2),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "the device has no images of CL_UNORM_INT_101010_2"
        );
        ensure!(
            order != CL_DEPTH_STENCIL || !DEPTH_STENCIL.types.contains(&channel_type),
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "only clCreateFromGLTexture makes images of CL_DEPTH_STENCIL"
        );
        let unknown = |what, code| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{code:#x} is no channel {what}");
        let order = ORDERS
            .iter()
            .chain([DEPTH_STENCIL])
            .find(|row| row.code == order)
            .ok_or_else(|| unknown("order", order))?;
        let channel = TYPES.iter().find(|row| row.code == channel_type).ok_or_else(|| unknown("type", channel_type))?;
        let format = Self { order, channel };
        ensure!(order.types.contains(&channel.code), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{format} is no valid format");
        ensure!(order.is_supported, CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device has no images of {format}");
        Ok(format)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        ORDERS.iter().flat_map(|order| order.types.iter().filter_map(|&channel| Self::new(order.code, channel).ok()))
    }

    /// The formats of `CL_DEPTH_STENCIL`, which are not among [`Format::all`].
    pub fn with_stencil() -> impl Iterator<Item = Self> {
        let channels = TYPES.iter().filter(|channel| DEPTH_STENCIL.types.contains(&channel.code));
        channels.map(|channel| Self { order: DEPTH_STENCIL, channel })
    }

    pub fn order(self) -> cl_channel_order {
        self.order.code
    }

    pub fn channel_type(self) -> cl_channel_type {
        self.channel.code
    }

    /// Rounded up, in a raw format.
    pub fn pixel_bytes(self) -> usize {
        match self.channel.encoding {
            Encoding::Packed(_) => self.channel.bytes,
            Encoding::Float if self.order() == CL_DEPTH_STENCIL => 2 * self.channel.bytes,
            _ => self.channel.bytes * self.order.components.len(),
        }
    }

    /// Whether pixels share bytes. Kernels only read these, since work-items would race on a shared byte.
    pub fn is_raw(self) -> bool {
        matches!(self.channel.encoding, Encoding::Raw(_))
    }

    /// The fewest pixels that take a whole number of bytes.
    pub fn clump_pixels(self) -> usize {
        if let Encoding::Raw(bits) = self.channel.encoding { 8 / (bits as usize - 8) } else { 1 }
    }

    /// The bytes of some pixels in a row, which must be whole clumps.
    pub(super) fn bytes_of(self, pixels: usize) -> Result<usize> {
        let clump = self.clump_pixels();
        ensure!(
            pixels.is_multiple_of(clump),
            CL_INVALID_VALUE,
            "a width or an origin is {pixels} pixels, but {self} needs a multiple of {clump}"
        );
        Ok((pixels / clump).saturating_mul(if self.is_raw() { clump + 1 } else { self.pixel_bytes() }))
    }

    /// What the pitches of its images are multiples of.
    pub fn pitch_alignment(self) -> usize {
        if self.is_raw() { 1 } else { self.pixel_bytes() }
    }

    /// Whether an image with these flags can have it.
    pub fn suits(self, flags: cl_mem_flags) -> bool {
        !self.is_raw() || flags & (KERNEL_ACCESS | CL_MEM_KERNEL_READ_AND_WRITE) == CL_MEM_READ_ONLY
    }

    /// Whether an image of this format may be made from an image of `other`.
    pub(super) fn can_view(self, other: Self) -> bool {
        let linear = |order| match order {
            CL_sRGBA => CL_RGBA,
            CL_sBGRA => CL_BGRA,
            CL_DEPTH => CL_R,
            order => order,
        };
        self.channel == other.channel && linear(self.order()) == linear(other.order())
    }

    /// The clump for a colour, whose components are the bits of floats or of integers, as the format needs.
    pub fn encode(self, colour: [u32; 4]) -> Vec<u8> {
        let stored = |bits: u32| bits.to_le_bytes().into_iter().take(self.channel.bytes);
        with_default_floats(|| match self.channel.encoding {
            Encoding::Packed(widths) => {
                let fields = widths.into_iter().zip(colour.map(f32::from_bits));
                stored(fields.fold(0, |pixel, (width, value)| pixel << width | unorm(value, width))).collect()
            }
            Encoding::Raw(bits) => {
                let (value, spare, count) = (colour[0].min((1 << bits) - 1), bits - 8, self.clump_pixels());
                let shared = (0..count).fold(0, |byte, _| byte << spare | value & ((1 << spare) - 1));
                std::iter::repeat_n(value >> spare, count).chain([shared]).map(|byte| byte as u8).collect()
            }
            _ => self.order.components.iter().flat_map(|&at| stored(self.encode_channel(at, colour[at]))).collect(),
        })
    }

    fn encode_channel(self, component: usize, bits: u32) -> u32 {
        let (width, value) = (8 * self.channel.bytes as u32, f32::from_bits(bits));
        let most = i32::MAX >> (32 - width);
        match self.channel.encoding {
            Encoding::Unorm if component < 3 && [CL_sRGBA, CL_sBGRA].contains(&self.order()) => unorm(
                if value < 0.003_130_8 { 12.92 * value } else { 1.055 * libm::powf(value, 1.0 / 2.4) - 0.055 },
                width,
            ),
            Encoding::Unorm => unorm(value, width),
            Encoding::Snorm => ((value * most as f32).round_ties_even() as i32).clamp(-most - 1, most) as u32,
            Encoding::Unsigned => bits.min(u32::MAX >> (32 - width)),
            Encoding::Signed => (bits as i32).clamp(-most - 1, most) as u32,
            Encoding::Float if width == 16 => f16::from_f32(value).to_bits().into(),
            Encoding::Float | Encoding::Packed(_) | Encoding::Raw(_) => bits,
        }
    }
}

fn unorm(value: f32, width: u32) -> u32 {
    let most = (1 << width) - 1;
    ((value * most as f32).round_ties_even() as u32).min(most)
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} with {}", self.order.name, self.channel.name)
    }
}
