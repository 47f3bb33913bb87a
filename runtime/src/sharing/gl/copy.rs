//! Copies the bytes of OpenGL's objects in and out.

use std::ptr::null;

use super::binding::Pointer;
use super::format::{CL_DEPTH_STENCIL, GlFormat};
use super::functions::*;
use super::object::{GlObject, Source};
use crate::memory::ImageType;

impl GlObject {
    fn sizes(&self) -> [i32; 3] {
        self.image.map_or([0; 3], |(_, _, size)| size.map(|size| size as i32))
    }
}

impl Gl {
    /// Copies an object that has just been described to `address`.
    ///
    /// # Safety
    /// There must be room there for its bytes.
    pub(super) unsafe fn download(&self, object: &GlObject, address: usize) {
        let (bytes, [width, height, layers]) = (object.bytes, object.sizes());
        let (format, data_type) = object.image.map(|(_, format, _)| format.transfer).unwrap_or_default();
        // SAFETY: the caller's promise; rows are packed, and a mapping has the bytes that were asked for.
        unsafe {
            match (object.store, object.source) {
                (Some((buffer, offset)), _) if self.is_legacy => {
                    (self.glBindBuffer)(GL_ARRAY_BUFFER, buffer);
                    (self.glGetBufferSubData)(GL_ARRAY_BUFFER, offset, bytes, address as _);
                }
                (Some((buffer, offset)), _) => self.with_staging(buffer, bytes, null(), || {
                    (self.glCopyBufferSubData)(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, offset, 0, bytes);
                    let mapped = (self.glMapBufferRange)(GL_COPY_WRITE_BUFFER, 0, bytes, GL_MAP_READ_BIT);
                    if !mapped.is_null() {
                        mapped.copy_to(address as _, bytes);
                        (self.glUnmapBuffer)(GL_COPY_WRITE_BUFFER);
                    }
                }),
                (None, Source::Texture { target, .. }) if object.samples > 0 => {
                    let Some((_, format, _)) = object.image else { return };
                    self.read_samples(target, format, [width, height], [layers, object.samples as i32], address);
                }
                (None, Source::Texture { target, level, .. }) if !self.is_es => {
                    (self.glGetTexImage)(target, level, format, data_type, address as _);
                }
                // OpenGL ES reads only from framebuffers, and so does everything for a renderbuffer.
                (None, source) => {
                    let Some((_, format, _)) = object.image else { return };
                    let read = match format {
                        _ if format.is_depth() => Self::read_depth,
                        _ if self.clamps(format) => Self::read_snorm,
                        _ => Self::read_layer,
                    };
                    for layer in 0..layers {
                        let target = address + layer as usize * (bytes / layers as usize);
                        read(self, source, layer, format, [width, height], target);
                        if self.has_error() {
                            break;
                        }
                    }
                }
            }
        }
    }

    /// Copies one layer of an object to `address`, through a framebuffer.
    ///
    /// # Safety
    /// There must be room there for the layer.
    pub(super) unsafe fn read_layer(
        &self,
        source: Source,
        layer: i32,
        format: GlFormat,
        size: [i32; 2],
        address: usize,
    ) {
        self.attach(GL_READ_FRAMEBUFFER, source, layer);
        if !self.has_error() && self.require_complete(GL_READ_FRAMEBUFFER) {
            let preferred =
                || (self.state(GL_IMPLEMENTATION_COLOR_READ_FORMAT), self.state(GL_IMPLEMENTATION_COLOR_READ_TYPE));
            // SAFETY: the caller's promise; rows are packed.
            unsafe {
                if !self.is_es || format.transfer == format.guaranteed_transfer() || format.transfer == preferred() {
                    (self.glReadPixels)(0, 0, size[0], size[1], format.transfer.0, format.transfer.1, address as _);
                } else {
                    let pixels = self.read_as_rgba(format, size);
                    pixels.as_ptr().copy_to(address as _, pixels.len());
                }
            }
        }
        self.attach(GL_READ_FRAMEBUFFER, Source::Renderbuffer(0), 0);
    }

    /// The attachment's pixels, by way of the one form in which OpenGL ES is bound to give them.
    fn read_as_rgba(&self, format: GlFormat, [width, height]: [i32; 2]) -> Vec<u8> {
        let (wide_format, wide_type) = format.guaranteed_transfer();
        let mut wide = vec![0u8; 16 * width as usize * height as usize];
        // SAFETY: no pixel has more than 16 bytes, and rows are packed.
        unsafe { (self.glReadPixels)(0, 0, width, height, wide_format, wide_type, wide.as_mut_ptr().cast()) };
        format.narrow(&wide, width as usize * height as usize)
    }

    /// Copies the bytes at `address` to an object that has just been described.
    ///
    /// # Safety
    /// There must be as many there as it has.
    pub(super) unsafe fn upload(&self, object: &GlObject, address: usize) {
        let (bytes, [width, height, depth], data) = (object.bytes, object.sizes(), address as Pointer);
        // SAFETY: the caller's promise; rows are packed.
        unsafe {
            match (object.store, object.source, object.image) {
                (Some((buffer, offset)), ..) if self.is_legacy => {
                    (self.glBindBuffer)(GL_ARRAY_BUFFER, buffer);
                    (self.glBufferSubData)(GL_ARRAY_BUFFER, offset, bytes, data);
                }
                (Some((buffer, offset)), ..) => self.with_staging(buffer, bytes, data, || {
                    (self.glCopyBufferSubData)(GL_COPY_WRITE_BUFFER, GL_COPY_READ_BUFFER, 0, offset, bytes);
                }),
                (None, source, Some((_, format, _))) if format.cl.order() == CL_DEPTH_STENCIL => {
                    for layer in 0..depth {
                        let pixels = data.add(layer as usize * (bytes / depth as usize));
                        self.write_depth(source, layer, format, [width, height], pixels);
                    }
                }
                (None, source @ Source::Renderbuffer(_), Some((_, format, _))) if format.is_depth() => {
                    self.write_depth(source, 0, format, [width, height], data);
                }
                (
                    None,
                    Source::Texture { target, level, .. },
                    Some((kind, GlFormat { transfer: (format, of), .. }, _)),
                ) => match kind {
                    ImageType::D1 => (self.glTexSubImage1D)(target, level, 0, width, format, of, data),
                    ImageType::D1Array | ImageType::D2 => {
                        (self.glTexSubImage2D)(target, level, 0, 0, width, height, format, of, data)
                    }
                    _ => (self.glTexSubImage3D)(target, level, 0, 0, 0, width, height, depth, format, of, data),
                },
                (None, source, image) => {
                    image.into_iter().for_each(|(_, format, _)| self.blit(source, format, [width, height], data))
                }
            }
        }
    }

    /// A renderbuffer can be written only by drawing, so the pixels go through a texture.
    unsafe fn blit(&self, renderbuffer: Source, format: GlFormat, size: [i32; 2], data: Pointer) {
        // SAFETY: as for `upload`.
        unsafe {
            self.with_texture_of(format, size, data, |texture| {
                self.attach(GL_READ_FRAMEBUFFER, texture, 0);
                self.draw_attachment_into(renderbuffer, size);
            });
        }
    }

    /// Lends a complete texture with nothing in it.
    pub(super) fn with_texture(&self, format: GlFormat, size: [i32; 2], body: impl FnOnce(Source)) {
        // SAFETY: null gives no pixels.
        unsafe { self.with_texture_of(format, size, Pointer::default(), body) }
    }

    /// Lends a complete texture, and leaves the bindings as they were.
    ///
    /// # Safety
    /// `data` must be null, or have all its pixels.
    pub(super) unsafe fn with_texture_of(
        &self,
        format: GlFormat,
        [width, height]: [i32; 2],
        data: Pointer,
        body: impl FnOnce(Source),
    ) {
        let (GlFormat { internal, transfer: (format, data_type), .. }, mut name) = (format, 0);
        let bound = self.state(GL_TEXTURE_BINDING_2D);
        // SAFETY: the caller's promise, and the other pointers are to one integer each.
        unsafe {
            (self.glGenTextures)(1, &mut name);
            (self.glBindTexture)(GL_TEXTURE_2D, name);
            (self.glTexImage2D)(GL_TEXTURE_2D, 0, internal, width, height, 0, format, data_type, data);
            (self.glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
            (self.glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
            (self.glBindTexture)(GL_TEXTURE_2D, bound);
            body(Source::Texture { name, target: GL_TEXTURE_2D, level: 0 });
            (self.glDeleteTextures)(1, &name);
        }
    }

    /// Copies what is attached for reading.
    pub(super) fn draw_attachment_into(&self, target: Source, [width, height]: [i32; 2]) {
        self.attach(GL_DRAW_FRAMEBUFFER, target, 0);
        if self.require_complete(GL_READ_FRAMEBUFFER) && self.require_complete(GL_DRAW_FRAMEBUFFER) {
            let blit = self.glBlitFramebuffer;
            // SAFETY: it takes no pointer.
            unsafe { blit(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST) };
        }
        self.attach(GL_DRAW_FRAMEBUFFER, Source::Renderbuffer(0), 0);
    }

    pub(super) fn attach(&self, framebuffer: u32, source: Source, layer: i32) {
        self.attach_at(framebuffer, GL_COLOR_ATTACHMENT0, source, layer);
    }

    pub(super) fn attach_at(&self, framebuffer: u32, point: u32, source: Source, layer: i32) {
        // SAFETY: these take no pointer.
        unsafe {
            match source {
                Source::Texture { name, target: GL_TEXTURE_3D | GL_TEXTURE_2D_ARRAY, level } => {
                    (self.glFramebufferTextureLayer)(framebuffer, point, name, level, layer);
                }
                Source::Texture { name, target, level } => {
                    (self.glFramebufferTexture2D)(framebuffer, point, target, name, level)
                }
                _ => (self.glFramebufferRenderbuffer)(framebuffer, point, GL_RENDERBUFFER, source.name()),
            }
        }
    }

    /// Binds `buffer` for reading copies, and a new one of `data` for writing them. The application's buffer may
    /// allow neither mapping nor updates, but it always allows a copy.
    unsafe fn with_staging(&self, buffer: u32, bytes: usize, data: *const std::ffi::c_void, body: impl FnOnce()) {
        let mut staging = 0;
        // SAFETY: `data` is null or has that many bytes.
        unsafe {
            (self.glGenBuffers)(1, &mut staging);
            (self.glBindBuffer)(GL_COPY_READ_BUFFER, buffer);
            (self.glBindBuffer)(GL_COPY_WRITE_BUFFER, staging);
            (self.glBufferData)(
                GL_COPY_WRITE_BUFFER,
                bytes,
                data,
                if data.is_null() { GL_STREAM_READ } else { GL_STREAM_DRAW },
            );
            body();
            (self.glDeleteBuffers)(1, &staging);
        }
    }
}
