//! An OpenGL object as a store that acquire and release copy from and to.

use std::fmt;

use super::GlObject;
use super::functions::Gl;
use crate::sharing::exchange::Store;
use crate::{Result, ensure, error, fail};

/// An object that is bound, and is still as it was when it was shared.
pub struct Bound<'a> {
    gl: &'a Gl,
    object: GlObject,
    /// Why it cannot be written, if so.
    refusal: Option<&'static str>,
}

impl<'a> Bound<'a> {
    pub fn new(gl: &'a Gl, object: GlObject) -> Result<Self> {
        let source = object.source;
        ensure!(gl.describe(source)? == object, CL_INVALID_GL_OBJECT, "{source} has changed its size or format");
        Ok(Self { gl, object, refusal: None })
    }

    pub fn refusing_uploads(self, refusal: Option<&'static str>) -> Self {
        Self { refusal, ..self }
    }

    fn finish(&self) -> Result {
        self.gl.finish().map_err(|code| error!(CL_OUT_OF_RESOURCES, "copying {self} gave OpenGL error {code:#x}"))
    }
}

impl fmt::Display for Bound<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.object.source.fmt(formatter)
    }
}

impl Store for Bound<'_> {
    /// Any texture may be a view of any other, so they have one key.
    fn key(&self) -> usize {
        self.object.store.map_or(0, |(buffer, _)| buffer as usize)
    }

    fn download(&self, to: &mut [u8]) -> Result {
        assert_eq!(to.len(), self.object.bytes);
        for (offset, part) in self.object.parts()? {
            // SAFETY: it has room for the part.
            unsafe { self.gl.download(&part, to[offset..][..part.bytes].as_mut_ptr() as usize) };
        }
        self.finish()
    }

    fn upload(&self, from: &[u8]) -> Result {
        assert_eq!(from.len(), self.object.bytes);
        if let Some(why) = self.refusal {
            fail!(CL_INVALID_OPERATION, "the image has been changed, but {why}");
        }
        for (offset, part) in self.object.parts()? {
            // SAFETY: it has as many bytes as the part.
            unsafe { self.gl.upload(&part, from[offset..][..part.bytes].as_ptr() as usize) };
        }
        self.finish()
    }
}
