//! `cl_ext_image_requirements_info`. The answers come from the rules that make an image, so the two cannot disagree.

use davit_runtime::like;
use davit_runtime::memory::{Flags, Format, Image, ImageType};

use crate::image::{image_type, layout};
use crate::memory::no_properties;
use crate::prelude::*;

#[entry]
fn clGetImageRequirementsInfoEXT(
    context: cl_context,
    properties: Properties<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    desc: In<cl_image_desc>,
    name: cl_image_requirements_info_ext,
    query: Query,
) -> Result {
    Context::from_raw(context)?;
    no_properties(properties)?;
    Flags::new(flags)?;
    let given = format.get().map(|it| Format::new(it.image_channel_order, it.image_channel_data_type)).transpose()?;
    // What holds for the largest pixels holds for all.
    let (format, desc) = (given.map_or_else(|| Format::new(CL_RGBA, CL_FLOAT), Ok)?, desc.get());
    let alignment = |bytes| {
        let smallest = given.map_or_else(|| Format::new(CL_R, CL_UNORM_INT8), Ok)?;
        desc.map(|desc| described(smallest, &desc)).transpose()?;
        query.size(bytes)
    };
    let in_pixels = |query| Some(like::profile()?.stated(query)?.max(1) as usize * format.pitch_alignment());
    let most = |extent: Extent| query.uint(extent.most(format, desc.unwrap_or(UNSPECIFIED))? as cl_uint);
    match name {
        CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT => {
            alignment(in_pixels(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT).unwrap_or(1))
        }
        CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT | CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT => {
            alignment(in_pixels(CL_DEVICE_IMAGE_PITCH_ALIGNMENT).unwrap_or(format.pitch_alignment()))
        }
        CL_IMAGE_REQUIREMENTS_SIZE_EXT => {
            let format = given.ok_or_else(|| null("image_format"))?;
            query.size(described(format, &desc.ok_or_else(|| null("image_desc"))?)?.bytes())
        }
        CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT => most(Extent::Width),
        CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT => most(Extent::Height),
        CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT => most(Extent::Depth),
        CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT => most(Extent::ArraySize),
        _ => unknown_query(name),
    }
}

/// This call has one code for all that can be wrong with a descriptor.
fn described(format: Format, desc: &cl_image_desc) -> Result<Image> {
    layout(format, desc).map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))
}

const UNSPECIFIED: cl_image_desc = cl_image_desc {
    image_type: 0,
    image_width: 0,
    image_height: 0,
    image_depth: 0,
    image_array_size: 0,
    image_row_pitch: 0,
    image_slice_pitch: 0,
    num_mip_levels: 0,
    num_samples: 0,
    buffer: null_mut(),
};

/// A member of a descriptor whose limit can be asked for.
#[derive(Clone, Copy)]
enum Extent {
    Width,
    Height,
    Depth,
    ArraySize,
}

impl Extent {
    /// Its name, and the types that have it.
    fn description(self) -> (&'static str, &'static [ImageType]) {
        match self {
            Self::Width => ("width", &ImageType::ALL),
            Self::Height => ("height", &[ImageType::D2, ImageType::D2Array, ImageType::D3]),
            Self::Depth => ("depth", &[ImageType::D3]),
            Self::ArraySize => ("array size", &[ImageType::D1Array, ImageType::D2Array]),
        }
    }

    /// Its largest value in the descriptor's type or, if that is 0, in every type that the rest can describe.
    fn most(self, format: Format, desc: cl_image_desc) -> Result<usize> {
        let (name, kinds) = self.description();
        let missing = || error!(CL_INVALID_IMAGE_DESCRIPTOR, "images of type {:#x} have no {name}", desc.image_type);
        let given = (desc.image_type != 0).then(|| image_type(&desc)).transpose()?;
        let kinds = kinds.iter().filter(|&&kind| given.is_none_or(|given| given == kind));
        let limits = kinds.map(|&kind| self.most_of_type(format, cl_image_desc { image_type: kind as u32, ..desc }));
        let lesser = |a: Result<usize>, b: Result<usize>| match (a, b) {
            (Ok(a), Ok(b)) => Ok(a.min(b)),
            (a, b) => a.or(b),
        };
        limits.reduce(lesser).ok_or_else(missing)?
    }

    /// Finds it by bisection. Other sizes that are 0 count as the least.
    fn most_of_type(self, format: Format, desc: cl_image_desc) -> Result<usize> {
        let least = [format.clump_pixels(), 1, 1, 1];
        let given = [desc.image_width, desc.image_height, desc.image_depth, desc.image_array_size];
        let image_with = |value: usize| {
            let mut sizes = std::array::from_fn(|index| if given[index] == 0 { least[index] } else { given[index] });
            sizes[self as usize] = value;
            let [image_width, image_height, image_depth, image_array_size] = sizes;
            described(format, &cl_image_desc { image_width, image_height, image_depth, image_array_size, ..desc })
        };
        image_with(least[self as usize])?;
        let bits = (0..cl_uint::BITS).rev().map(|bit| 1 << bit);
        Ok(bits.fold(0, |most, bit| if image_with(most | bit).is_ok() { most | bit } else { most }))
    }
}
