//! All the levels of a texture as one mipmapped image, which a negative `miplevel` asks for.

use std::ops::RangeInclusive;

use super::functions::*;
use super::object::{GlObject, Source, integer};
use crate::memory::Image;
use crate::{Result, ensure};

impl GlObject {
    /// Its layout in OpenCL, if it is a chain of levels.
    pub(super) fn mipmapped(&self) -> Result<Option<Image>> {
        let Some(((kind, format, size), (_, count))) = self.image.zip(self.chain) else { return Ok(None) };
        Image::new(kind, format.cl, size, [0, 0])?.with_mip_levels(count).map(Some)
    }

    /// The objects that OpenGL copies one at a time, each with its offset in this one's bytes.
    pub(super) fn parts(self) -> Result<Vec<(usize, Self)>> {
        let (Some(image), Some((base, _)), Source::Texture { name, target, .. }) =
            (self.mipmapped()?, self.chain, self.source)
        else {
            return Ok(vec![(0, self)]);
        };
        let part = |(level, (offset, layout)): (i32, (usize, Image))| {
            let image = self.image.map(|(kind, format, _)| (kind, format, layout.size));
            let source = Source::Texture { name, target, level };
            (offset, Self { source, image, bytes: layout.bytes(), chain: None, ..self })
        };
        Ok((base..).zip(image.levels()).map(part).collect())
    }
}

impl Gl {
    /// Describes those of these levels of the bound texture that come before the first with no storage.
    pub(super) fn describe_chain(&self, source: Source, target: u32, levels: RangeInclusive<i32>) -> Result<GlObject> {
        let describe =
            |level| self.describe_texture(Source::Texture { name: source.name(), target, level }, target, level);
        // SAFETY: the query writes one integer.
        let width =
            |level| integer(|value| unsafe { (self.glGetTexLevelParameteriv)(target, level, GL_TEXTURE_WIDTH, value) });
        let base = *levels.start();
        let count = levels.take_while(|&level| width(level) > 0).count() as u32;
        let mut chain = GlObject { source, chain: Some((base, count)), ..describe(base)? };
        chain.bytes = 0;
        for (level, (_, expected)) in (base..).zip(chain.parts()?) {
            ensure!(
                describe(level).is_ok_and(|found| found == expected),
                CL_INVALID_GL_OBJECT,
                "{source} is incomplete: the size or the format of level {level} does not follow from level {base}"
            );
            chain.bytes += expected.bytes;
        }
        Ok(chain)
    }
}
