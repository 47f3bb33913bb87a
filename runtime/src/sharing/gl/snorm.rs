//! Reads signed normalised texels on OpenGL ES, whose `glReadPixels` clamps the negative ones to 0.
//!
//! `glCopyImageSubData` converts nothing, so the texels are copied to an integer texture, and that is read instead.

use super::format::GlFormat;
use super::functions::*;
use super::object::{Source, binding_point, is_cube_face};

impl Gl {
    /// Whether texels of this format must be read by [`Gl::read_snorm`].
    pub(super) fn clamps(&self, format: GlFormat) -> bool {
        (self.is_es || self.is_legacy) && format.as_signed_integers().is_some()
    }

    /// Copies one layer of an object to `address`.
    ///
    /// # Safety
    /// There must be room there for the layer.
    pub(super) unsafe fn read_snorm(
        &self,
        source: Source,
        layer: i32,
        format: GlFormat,
        size: [i32; 2],
        address: usize,
    ) {
        let Some(integers) = format.as_signed_integers() else { return };
        self.with_texture(integers, size, |bits| {
            // Only a complete texture can be copied so. Where the format can be drawn, any can be put in one that is.
            self.attach(GL_READ_FRAMEBUFFER, source, layer);
            if self.is_complete(GL_READ_FRAMEBUFFER) {
                self.with_texture(format, size, |whole| {
                    self.draw_attachment_into(whole, size);
                    self.copy_bits(whole, 0, bits, size);
                });
            } else {
                self.copy_bits(source, layer, bits, size);
            }
            // SAFETY: the caller's promise, and the formats have pixels of one size.
            unsafe { self.read_layer(bits, 0, integers, size, address) };
        });
    }

    fn copy_bits(&self, from: Source, layer: i32, to: Source, [width, height]: [i32; 2]) {
        let (target, level, z) = match from {
            Source::Texture { target, level, .. } if is_cube_face(target) => {
                (binding_point(target), level, (target - GL_TEXTURE_CUBE_MAP_POSITIVE_X) as i32)
            }
            Source::Texture { target, level, .. } => (target, level, layer),
            _ => (GL_RENDERBUFFER, 0, 0),
        };
        if let Some(copy) = self.copy_image {
            // SAFETY: it takes no pointer.
            unsafe {
                copy(from.name(), target, level, 0, 0, z, to.name(), GL_TEXTURE_2D, 0, 0, 0, 0, width, height, 1)
            };
        }
    }
}
