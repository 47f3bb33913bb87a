//! Copies depths that pixel transfers cannot reach, by way of framebuffers.
//!
//! Those are a renderbuffer's, all that OpenGL ES is to give, and any that are written beside a stencil. OpenCL never
//! shows a stencil, so its bits in our copy mean nothing, and OpenGL's are left as they are.

use super::binding::Pointer;
use super::format::GlFormat;
use super::functions::*;
use super::object::Source;

/// A blit ignores the stencil if there is none.
const BOTH: u32 = GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT;

impl Gl {
    /// Copies one layer of an object to `address`.
    ///
    /// # Safety
    /// There must be room there for the layer.
    pub(super) unsafe fn read_depth(
        &self,
        source: Source,
        layer: i32,
        format: GlFormat,
        size: [i32; 2],
        address: usize,
    ) {
        let (transfer, data_type) = format.transfer;
        // A shader gets a float, which may be a step away from a depth of 24 bits.
        if !self.is_es || self.reads_depth_stencil && format.internal == GL_DEPTH24_STENCIL8 {
            return self.with_depths(format, &[(GL_READ_FRAMEBUFFER, source, layer)], || {
                // SAFETY: the caller's promise; rows are packed.
                unsafe { (self.glReadPixels)(0, 0, size[0], size[1], transfer, data_type, address as _) };
            });
        }
        // Unlike the application's texture, ours is complete and compares nothing, so a shader can read it.
        self.with_texture(format, size, |own| {
            self.blit_depths(format, (source, layer), (own, 0), size, BOTH);
            let bound = self.state(GL_TEXTURE_BINDING_2D);
            // SAFETY: the caller's promise.
            unsafe {
                (self.glBindTexture)(GL_TEXTURE_2D, own.name());
                self.read_by_shader(GL_TEXTURE_2D, format, size, [1, 1], address);
                (self.glBindTexture)(GL_TEXTURE_2D, bound);
            }
        });
    }

    /// Copies the depths in `pixels` to one layer of an object.
    ///
    /// # Safety
    /// There must be as many there as the layer has.
    pub(super) unsafe fn write_depth(
        &self,
        target: Source,
        layer: i32,
        format: GlFormat,
        size: [i32; 2],
        pixels: Pointer,
    ) {
        // Drivers copy whole texels as they are, but may round depths that they copy alone.
        let write = |own| {
            if format.transfer.0 == GL_DEPTH_STENCIL {
                self.blit_depths(format, (target, layer), (own, 0), size, GL_STENCIL_BUFFER_BIT);
            }
            self.blit_depths(format, (own, 0), (target, layer), size, BOTH);
        };
        // SAFETY: the caller's promise.
        unsafe { self.with_texture_of(format, size, pixels, write) }
    }

    /// Each side is an object and a layer.
    fn blit_depths(&self, format: GlFormat, from: (Source, i32), to: (Source, i32), size: [i32; 2], parts: u32) {
        let sides = [(GL_READ_FRAMEBUFFER, from.0, from.1), (GL_DRAW_FRAMEBUFFER, to.0, to.1)];
        let ([width, height], blit) = (size, self.glBlitFramebuffer);
        // SAFETY: it takes no pointer.
        self.with_depths(format, &sides, || unsafe {
            blit(0, 0, width, height, 0, 0, width, height, parts, GL_NEAREST)
        });
    }

    /// Runs `body` with a layer of an object attached to each of these framebuffers, if they can be.
    fn with_depths(&self, format: GlFormat, attachments: &[(u32, Source, i32)], body: impl FnOnce()) {
        let has_stencil = format.transfer.0 == GL_DEPTH_STENCIL;
        let point = if has_stencil { GL_DEPTH_STENCIL_ATTACHMENT } else { GL_DEPTH_ATTACHMENT };
        for &(framebuffer, source, layer) in attachments {
            self.attach(framebuffer, Source::Renderbuffer(0), 0);
            self.attach_at(framebuffer, point, source, layer);
        }
        self.select_colour(GL_NONE);
        if !self.has_error() && attachments.iter().all(|&(framebuffer, ..)| self.require_complete(framebuffer)) {
            body();
        }
        self.select_colour(GL_COLOR_ATTACHMENT0);
        for &(framebuffer, ..) in attachments {
            self.attach_at(framebuffer, point, Source::Renderbuffer(0), 0);
        }
    }

    /// Before OpenGL 4.1, a framebuffer is incomplete if it would read or draw a colour that it lacks.
    fn select_colour(&self, attachment: u32) {
        let [read, draw] = [GL_READ_FRAMEBUFFER_BINDING, GL_DRAW_FRAMEBUFFER_BINDING].map(|name| self.state(name));
        // SAFETY: the list has one entry.
        unsafe {
            for framebuffer in [read, draw] {
                (self.glBindFramebuffer)(GL_FRAMEBUFFER, framebuffer);
                (self.glReadBuffer)(attachment);
                (self.glDrawBuffers)(1, &attachment);
            }
            (self.glBindFramebuffer)(GL_READ_FRAMEBUFFER, read);
        }
    }
}
