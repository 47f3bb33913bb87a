//! Mipmapped images, which the host can reach only a level at a time.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::{Cl, Memory, Sampler, create, image_descriptor, must, query};

/// The shape of a mipmapped image. The size is as a region gives it.
#[derive(Clone, Copy, Debug)]
pub struct Pyramid {
    pub kind: u32,
    pub size: [usize; 3],
    pub levels: u32,
}

impl Pyramid {
    /// How many coordinates it has, and how many of those are not a layer's.
    pub fn axes(self) -> (usize, usize) {
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D => (1, 1),
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (2, 1),
            CL_MEM_OBJECT_IMAGE2D => (2, 2),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (3, 2),
            _ => (3, 3),
        }
    }

    pub fn size_of(self, level: usize) -> [usize; 3] {
        [0, 1, 2].map(|axis| if axis < self.axes().1 { (self.size[axis] >> level).max(1) } else { self.size[axis] })
    }

    /// The pixels of the levels before this one.
    pub fn pixels_before(self, level: usize) -> usize {
        (0..level).map(|level| self.size_of(level).iter().product::<usize>()).sum()
    }

    pub fn pixels(self) -> usize {
        self.pixels_before(self.levels as usize)
    }

    /// The origin of a place in a level.
    pub fn origin(self, level: usize, [x, y, z]: [usize; 3]) -> [usize; 4] {
        let mut origin = [x, y, z, 0];
        origin[self.axes().0] = level;
        origin
    }

    /// An image whose levels hold these bytes, one after another.
    pub fn create<'c>(self, cl: &'c Cl, order: u32, channel_type: u32, bytes: &[u8]) -> Memory<'c> {
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: channel_type };
        let desc = cl_image_desc { num_mip_levels: self.levels, ..image_descriptor(self.kind, self.size) };
        let image = cl.adopt(create!(clCreateImage(cl.context, 0, &format, &desc, null_mut())).unwrap());
        for level in 0..self.levels as usize {
            let (origin, region) = (self.origin(level, [0; 3]), self.size_of(level));
            let host = bytes[bytes.len() / self.pixels() * self.pixels_before(level)..].as_ptr().cast_mut().cast();
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            must!(clEnqueueWriteImage(cl.queue, image.raw, CL_TRUE, origin, region, 0, 0, host, 0, null(), null_mut()));
        }
        image
    }

    /// The bytes of all its levels.
    pub fn read(self, cl: &Cl, image: &Memory) -> Vec<u8> {
        let pixel = query!(clGetImageInfo(image.raw, CL_IMAGE_ELEMENT_SIZE)).unwrap().one::<usize>();
        let mut bytes = vec![0u8; pixel * self.pixels()];
        for level in 0..self.levels as usize {
            let (origin, region) = (self.origin(level, [0; 3]), self.size_of(level));
            let host = bytes[pixel * self.pixels_before(level)..].as_mut_ptr().cast();
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            must!(clEnqueueReadImage(cl.queue, image.raw, CL_TRUE, origin, region, 0, 0, host, 0, null(), null_mut()));
        }
        bytes
    }
}

impl Cl {
    /// A sampler of normalised coordinates, with its filters within a level and between levels.
    pub fn mip_sampler(&self, addressing: u32, [filter, mip_filter]: [u32; 2], [least, most]: [f32; 2]) -> Sampler {
        let pairs = [
            [CL_SAMPLER_ADDRESSING_MODE, addressing],
            [CL_SAMPLER_FILTER_MODE, filter],
            [CL_SAMPLER_MIP_FILTER_MODE, mip_filter],
            [CL_SAMPLER_LOD_MIN, least.to_bits()],
            [CL_SAMPLER_LOD_MAX, most.to_bits()],
        ];
        let list: Vec<u64> = pairs.into_iter().flatten().chain([0]).map(u64::from).collect();
        Sampler(create!(clCreateSamplerWithProperties(self.context, list.as_ptr())).unwrap())
    }
}
