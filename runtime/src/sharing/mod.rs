//! Sharing with graphics APIs, by copying at acquire and release.
//!
//! A shared object is an ordinary buffer or image that stands for one of the other API's. [`exchange`] decides what is
//! copied, for every API alike. Each API describes its objects, moves their bytes, and chooses the thread for that.

pub mod direct3d;
mod exchange;
pub mod gl;

use std::sync::Arc;

use exchange::Exchange;

use crate::cl::*;
use crate::context::Context;
use crate::handle::Object as _;
use crate::memory::{Flags, Format, Image, ImageType, KERNEL_ACCESS, Memory};
use crate::{Result, ensure};

/// What a context shares with.
#[derive(Default)]
pub struct Sharing {
    pub gl: Option<gl::ShareGroup>,
    pub egl: gl::Displays,
    pub direct3d: Option<direct3d::Devices>,
}

/// What an object of another API is to OpenCL. Its rows have no gaps.
#[derive(Clone, Copy)]
enum Layout {
    Buffer(usize),
    Image(ImageType, Format, [usize; 3]),
    /// As many such images as each pixel has samples.
    Samples(ImageType, Format, [usize; 3], u32),
    /// A mipmapped image.
    Levels(Image),
}

impl Layout {
    /// The bytes of a row, the rows of a slice, and the slices.
    fn extent(self) -> [usize; 3] {
        match self {
            Self::Buffer(bytes) => [bytes, 1, 1],
            Self::Image(_, format, [width, rows, slices]) => [width * format.pixel_bytes(), rows, slices],
            Self::Levels(image) => [image.bytes(), 1, 1],
            Self::Samples(kind, format, [width, rows, slices], samples) => {
                Self::Image(kind, format, [width, rows, slices * samples as usize]).extent()
            }
        }
    }
}

/// The object that a memory object stands for.
enum Original {
    Gl(gl::GlObject),
    Egl(gl::egl_image::EglImage),
    Direct3d(direct3d::Object),
}

pub(crate) struct SharedObject {
    original: Original,
    exchange: Exchange,
}

fn access_flags(flags: cl_mem_flags) -> Result<Flags> {
    ensure!(flags & !KERNEL_ACCESS == 0, CL_INVALID_VALUE, "flags {flags:#x} may give only the access of kernels");
    Flags::new(flags)
}

impl Memory {
    fn standing_for(original: Original, context: Arc<Context>, flags: Flags, layout: Layout) -> Result<Self> {
        // SAFETY: there is no host pointer.
        let mut memory = unsafe {
            match layout {
                Layout::Buffer(bytes) => Self::buffer(context, flags, bytes, 0),
                Layout::Image(kind, format, size) => {
                    Self::image(context, flags, Image::new(kind, format, size, [0, 0])?, 0)
                }
                Layout::Levels(image) => Self::image(context, flags, image, 0),
                Layout::Samples(kind, format, size, _) => {
                    let image = Image::new(kind, format, size, [0, 0])?;
                    let all = Self::buffer(context, flags, layout.extent().iter().product(), 0);
                    let mut all = all.map_err(|error| error.with_code(CL_OUT_OF_RESOURCES))?;
                    all.image = Some(image);
                    Ok(all)
                }
            }
        }?;
        memory.shared = Some(Box::new(SharedObject { original, exchange: Exchange::default() }));
        Ok(memory)
    }

    /// Refuses a transfer, a fill or a map of an image that only kernels may use.
    pub fn check_open_to_commands(&self) -> Result {
        let (raw, format) = (self.raw(), self.as_image()?.format);
        ensure!(
            format.order() != gl::CL_DEPTH_STENCIL,
            CL_INVALID_OPERATION,
            "image {raw:p} has {format}, so only kernels may use it"
        );
        ensure!(
            self.samples() == 0,
            CL_INVALID_OPERATION,
            "image {raw:p} is multisampled, so only kernels may read it"
        );
        Ok(())
    }

    /// The samples of each pixel, or 0 if it is no multisampled image.
    pub fn samples(&self) -> u32 {
        if let Some(Original::Gl(object)) = self.original() { object.samples } else { 0 }
    }

    fn original(&self) -> Option<&Original> {
        self.shared.as_ref().map(|shared| &shared.original)
    }
}
