//! The internal formats of OpenGL that have an OpenCL image format.

use super::functions::*;
use crate::cl::*;
use crate::memory::Format;

// The crate of bindings lacks the names of `cl_khr_gl_depth_images`.
pub const CL_DEPTH_STENCIL: cl_channel_order = 0x10BE;
pub const CL_UNORM_INT24: cl_channel_type = 0x10DF;

/// Each channel type, with the type of its pixel transfers and whether its format is an `_INTEGER` one.
const TYPES: [(cl_channel_type, u32, bool); 12] = [
    (CL_UNORM_INT8, GL_UNSIGNED_BYTE, false),
    (CL_UNORM_INT16, GL_UNSIGNED_SHORT, false),
    (CL_SNORM_INT8, GL_BYTE, false),
    (CL_SNORM_INT16, GL_SHORT, false),
    (CL_HALF_FLOAT, GL_HALF_FLOAT, false),
    (CL_FLOAT, GL_FLOAT, false),
    (CL_UNSIGNED_INT8, GL_UNSIGNED_BYTE, true),
    (CL_UNSIGNED_INT16, GL_UNSIGNED_SHORT, true),
    (CL_UNSIGNED_INT32, GL_UNSIGNED_INT, true),
    (CL_SIGNED_INT8, GL_BYTE, true),
    (CL_SIGNED_INT16, GL_SHORT, true),
    (CL_SIGNED_INT32, GL_INT, true),
];

/// Each channel order, its formats of pixel transfers, and its internal formats in the order of [`TYPES`]: from
/// `GL_R8` to `GL_R32I`, and so on.
#[rustfmt::skip]
const ORDERS: [(cl_channel_order, [u32; 2], &[u32]); 6] = [
    (CL_R, [GL_RED, GL_RED_INTEGER],
        &[0x8229, 0x822A, 0x8F94, 0x8F98, 0x822D, 0x822E, 0x8232, 0x8234, 0x8236, 0x8231, 0x8233, 0x8235]),
    (CL_RG, [GL_RG, GL_RG_INTEGER],
        &[0x822B, 0x822C, 0x8F95, 0x8F99, 0x822F, 0x8230, 0x8238, 0x823A, 0x823C, 0x8237, 0x8239, 0x823B]),
    (CL_RGBA, [GL_RGBA, GL_RGBA_INTEGER],
        &[0x8058, 0x805B, 0x8F97, 0x8F9B, 0x881A, 0x8814, 0x8D7C, 0x8D76, 0x8D70, 0x8D8E, 0x8D88, 0x8D82]),
    (CL_RGBA, [GL_RGBA; 2], &[GL_RGBA]),
    (CL_BGRA, [GL_BGRA; 2], &[GL_BGRA]),
    (CL_sRGBA, [GL_RGBA; 2], &[GL_SRGB8_ALPHA8]),
];

/// Each internal format of depth, with the `format` and `type` of its pixel transfers, and its channel type.
const DEPTHS: [(u32, (u32, u32), cl_channel_type); 4] = [
    (GL_DEPTH_COMPONENT16, (GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT), CL_UNORM_INT16),
    (GL_DEPTH_COMPONENT32F, (GL_DEPTH_COMPONENT, GL_FLOAT), CL_FLOAT),
    (GL_DEPTH24_STENCIL8, (GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8), CL_UNORM_INT24),
    (GL_DEPTH32F_STENCIL8, (GL_DEPTH_STENCIL, GL_FLOAT_32_UNSIGNED_INT_24_8_REV), CL_FLOAT),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlFormat {
    pub internal: u32,
    /// The `format` and the `type` of pixel transfers that convert nothing.
    pub transfer: (u32, u32),
    pub cl: Format,
}

impl GlFormat {
    pub fn new(internal: u32) -> Option<Self> {
        if let Some((_, transfer, channel_type)) = DEPTHS.into_iter().find(|&(known, ..)| known == internal) {
            let cl = match transfer.0 {
                GL_DEPTH_STENCIL => Format::with_stencil().find(|format| format.channel_type() == channel_type)?,
                _ => Format::new(CL_DEPTH, channel_type).ok()?,
            };
            return Some(Self { internal, transfer, cl });
        }
        ORDERS.into_iter().find_map(|(order, formats, internals)| {
            let (channel_type, gl_type, is_integer) = TYPES[internals.iter().position(|&known| known == internal)?];
            let cl = Format::new(order, channel_type).ok()?;
            Some(Self { internal, transfer: (formats[usize::from(is_integer)], gl_type), cl })
        })
    }

    /// The internal format with these bits of red, green, blue and alpha, of this component type. Colours with no alpha
    /// get one, which reads as 1.
    pub fn internal_with(bits: [i32; 4], component_type: u32, is_srgb: bool) -> Option<u32> {
        let size = bits[0];
        let order = match bits.map(|bits| (bits == size, bits == 0)) {
            [_, (_, true), (_, true), (_, true)] => CL_R,
            [_, (true, _), (_, true), (_, true)] => CL_RG,
            [_, (true, _), (true, _), (true, _) | (_, true)] if is_srgb => CL_sRGBA,
            [_, (true, _), (true, _), (true, _) | (_, true)] => CL_RGBA,
            _ => return None,
        };
        let channel_type = match (component_type, size) {
            (GL_UNSIGNED_NORMALIZED, 8) => CL_UNORM_INT8,
            (GL_UNSIGNED_NORMALIZED, 16) => CL_UNORM_INT16,
            (GL_SIGNED_NORMALIZED, 8) => CL_SNORM_INT8,
            (GL_SIGNED_NORMALIZED, 16) => CL_SNORM_INT16,
            (GL_FLOAT, 16) => CL_HALF_FLOAT,
            (GL_FLOAT, 32) => CL_FLOAT,
            (GL_UNSIGNED_INT, 8) => CL_UNSIGNED_INT8,
            (GL_UNSIGNED_INT, 16) => CL_UNSIGNED_INT16,
            (GL_UNSIGNED_INT, 32) => CL_UNSIGNED_INT32,
            (GL_INT, 8) => CL_SIGNED_INT8,
            (GL_INT, 16) => CL_SIGNED_INT16,
            (GL_INT, 32) => CL_SIGNED_INT32,
            _ => return None,
        };
        let (_, _, internals) = ORDERS.into_iter().find(|&(known, ..)| known == order)?;
        let index = TYPES.iter().position(|&(known, ..)| known == channel_type)?;
        internals.get(index).copied().filter(|_| is_srgb == (order == CL_sRGBA))
    }

    /// The integer format whose pixels have the same size and the same channels, counting a stencil as one.
    pub fn as_integers(self, component_type: u32) -> Option<Self> {
        let channels = match self.transfer {
            (GL_RG | GL_RG_INTEGER, _) | (_, GL_FLOAT_32_UNSIGNED_INT_24_8_REV) => 2,
            (GL_RGBA | GL_RGBA_INTEGER | GL_BGRA, _) => 4,
            _ => 1,
        };
        let bits =
            [0, 1, 2, 3].map(|index| if index < channels { 8 * self.cl.pixel_bytes() as i32 / channels } else { 0 });
        Self::new(Self::internal_with(bits, component_type, false)?)
    }

    pub fn is_depth(self) -> bool {
        [GL_DEPTH_COMPONENT, GL_DEPTH_STENCIL].contains(&self.transfer.0)
    }

    /// For a signed normalised format, the integer one with the same bits.
    pub fn as_signed_integers(self) -> Option<Self> {
        let (format, data_type) = self.transfer;
        let is_normalised = ORDERS.iter().any(|(_, [normalised, _], _)| *normalised == format);
        if !is_normalised || ![GL_BYTE, GL_SHORT].contains(&data_type) {
            return None;
        }
        let (_, _, internals) = ORDERS.into_iter().find(|(_, formats, _)| formats[0] == format)?;
        let index = TYPES.iter().position(|&(_, gl_type, is_integer)| is_integer && gl_type == data_type)?;
        Self::new(internals[index])
    }

    /// The `format` and `type` in which every driver of OpenGL ES reads such pixels.
    pub fn guaranteed_transfer(self) -> (u32, u32) {
        match self.transfer {
            (GL_RED_INTEGER | GL_RG_INTEGER | GL_RGBA_INTEGER, GL_BYTE | GL_SHORT | GL_INT) => {
                (GL_RGBA_INTEGER, GL_INT)
            }
            (GL_RED_INTEGER | GL_RG_INTEGER | GL_RGBA_INTEGER, _) => (GL_RGBA_INTEGER, GL_UNSIGNED_INT),
            (_, GL_HALF_FLOAT) => (GL_RGBA, GL_FLOAT),
            (_, data_type) => (GL_RGBA, data_type),
        }
    }

    /// This many pixels of the guaranteed transfer, in this format.
    pub fn narrow(self, wide: &[u8], count: usize) -> Vec<u8> {
        let size = |data_type: u32| match data_type {
            GL_BYTE | GL_UNSIGNED_BYTE => 1,
            GL_SHORT | GL_UNSIGNED_SHORT | GL_HALF_FLOAT => 2,
            _ => 4,
        };
        let order: &[usize] = match self.transfer.0 {
            GL_RED | GL_RED_INTEGER => &[0],
            GL_RG | GL_RG_INTEGER => &[0, 1],
            GL_BGRA => &[2, 1, 0, 3],
            _ => &[0, 1, 2, 3],
        };
        let (from, to, mut pixels) = (size(self.guaranteed_transfer().1), size(self.transfer.1), vec![]);
        for channel in wide.chunks(4 * from).take(count).flat_map(|pixel| order.iter().map(|at| &pixel[at * from..])) {
            match channel.first_chunk().filter(|_| self.transfer.1 == GL_HALF_FLOAT) {
                Some(&float) => pixels.extend(half::f16::from_f32(f32::from_le_bytes(float)).to_le_bytes()),
                None => pixels.extend(&channel[..to]),
            }
        }
        pixels
    }
}
