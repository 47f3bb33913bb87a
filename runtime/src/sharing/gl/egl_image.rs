//! Images of EGL. Each is the storage of a renderbuffer of ours, and is copied as that.

use std::sync::Arc;

use super::egl_display::{Display, invalid_object};
use super::{Bound, GlObject, Source};
use crate::cl::*;
use crate::context::Context;
use crate::handle::Object;
use crate::memory::{Flags, KERNEL_ACCESS, Memory};
use crate::schedule::Work;
use crate::sharing::Original;
use crate::{Error, Result, ensure, error};

const ACCESS: cl_mem_flags = KERNEL_ACCESS | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

const UNWRITABLE: &str = "the driver cannot write an EGLImage of a face of a cube or a slice of a 3D texture";

pub(in crate::sharing) struct EglImage {
    display: Arc<Display>,
    renderbuffer: GlObject,
    /// Whether it may be blitted, which every write needs.
    is_flat: bool,
}

impl Drop for EglImage {
    fn drop(&mut self) {
        let (thread, name) = (&self.display.thread, self.renderbuffer.source.name());
        if thread.check_process().is_ok() {
            thread.post(move |gl| gl.delete_renderbuffer(name));
        }
    }
}

impl Context {
    /// A 2D image that stands for an `EGLImage`.
    pub fn share_egl(self: Arc<Self>, flags: cl_mem_flags, display: usize, image: usize) -> Result<Memory> {
        ensure!(
            flags & !ACCESS == 0,
            CL_INVALID_VALUE,
            "flags {flags:#x} may give only the access of kernels and host"
        );
        let (flags, display) = (Flags::new(flags)?, self.properties.sharing.egl.get(display, CL_INVALID_VALUE)?);
        let unsupported = move |why: Error| {
            error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "image {image:#x} cannot be shared: as a renderbuffer, {why}")
        };
        let (renderbuffer, is_flat, reads_by_blit) = display.call(move |gl, driver| {
            let name = driver.import(gl, image)?;
            let described = gl.describe(Source::Renderbuffer(name)).inspect_err(|_| gl.delete_renderbuffer(name));
            let object = described.map_err(unsupported)?;
            Ok((object, driver.is_flat(gl, image), object.image.is_some_and(|(_, format, _)| gl.clamps(format))))
        })?;
        let shared = EglImage { display, renderbuffer, is_flat };
        ensure!(
            is_flat || !reads_by_blit,
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "image {image:#x} is a face or a slice with a signed normalised format, which OpenGL ES cannot read"
        );
        ensure!(
            is_flat || flags.has(CL_MEM_READ_ONLY),
            CL_INVALID_OPERATION,
            "flags {:#x} lacks CL_MEM_READ_ONLY, but {UNWRITABLE}",
            flags.bits()
        );
        Memory::standing_for(Original::Egl(shared), self, flags, renderbuffer.layout()?)
    }
}

impl Memory {
    fn egl_image(&self) -> Result<&EglImage> {
        match self.original() {
            Some(Original::Egl(image)) => Ok(image),
            _ => Err(invalid_object(format_args!("{:p} was not made from an EGLImage", self.raw()))),
        }
    }
}

/// A command that copies these images from EGL.
pub fn acquire(images: Vec<Arc<Memory>>) -> Result<Work> {
    transfer("clEnqueueAcquireEGLObjectsKHR", images, |memory, store| memory.fetch(store).map(|it| memory.adopt(it)))
}

/// A command that gives EGL what has changed in these images.
pub fn release(images: Vec<Arc<Memory>>) -> Result<Work> {
    transfer("clEnqueueReleaseEGLObjectsKHR", images, |memory, store| memory.give_back(store))
}

fn transfer(call: &'static str, images: Vec<Arc<Memory>>, copy: fn(&Memory, &Bound) -> Result) -> Result<Work> {
    images.iter().try_for_each(|memory| memory.egl_image()?.display.thread.check_process())?;
    let copy_one = move |memory: &Arc<Memory>| {
        let (&EglImage { ref display, renderbuffer, is_flat }, copied) = (memory.egl_image()?, memory.clone());
        let refusal = (!is_flat).then_some(UNWRITABLE);
        display.call(move |gl, _| copy(&copied, &Bound::new(gl, renderbuffer)?.refusing_uploads(refusal)))
    };
    Ok(Work::task(move |_| {
        images.iter().try_for_each(copy_one).map_err(|error| Error::new(error.code, format_args!("{call}: {error}")))
    }))
}
