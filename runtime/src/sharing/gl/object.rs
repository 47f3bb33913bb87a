//! OpenGL's buffers, textures and renderbuffers: what they hold.

use std::fmt;

use super::format::{CL_DEPTH_STENCIL, GlFormat};
use super::functions::*;
use crate::cl::*;
use crate::memory::ImageType;
use crate::sharing::Layout;
use crate::{Result, ensure, error};

/// Each texture target that can be shared, with its type in OpenCL and its kind of object.
const TARGETS: [(u32, ImageType, cl_gl_object_type); 9] = [
    (GL_TEXTURE_1D, ImageType::D1, CL_GL_OBJECT_TEXTURE1D),
    (GL_TEXTURE_1D_ARRAY, ImageType::D1Array, CL_GL_OBJECT_TEXTURE1D_ARRAY),
    (GL_TEXTURE_BUFFER, ImageType::D1Buffer, CL_GL_OBJECT_TEXTURE_BUFFER),
    (GL_TEXTURE_2D, ImageType::D2, CL_GL_OBJECT_TEXTURE2D),
    (GL_TEXTURE_RECTANGLE, ImageType::D2, CL_GL_OBJECT_TEXTURE2D),
    (GL_TEXTURE_2D_ARRAY, ImageType::D2Array, CL_GL_OBJECT_TEXTURE2D_ARRAY),
    (GL_TEXTURE_2D_MULTISAMPLE, ImageType::D2, CL_GL_OBJECT_TEXTURE2D),
    (GL_TEXTURE_2D_MULTISAMPLE_ARRAY, ImageType::D2Array, CL_GL_OBJECT_TEXTURE2D_ARRAY),
    (GL_TEXTURE_3D, ImageType::D3, CL_GL_OBJECT_TEXTURE3D),
];

/// What the application named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Buffer(u32),
    Renderbuffer(u32),
    Texture { name: u32, target: u32, level: i32 },
}

impl Source {
    pub fn name(self) -> u32 {
        let (Self::Buffer(name) | Self::Renderbuffer(name) | Self::Texture { name, .. }) = self;
        name
    }

    /// The type of image for a texture target.
    pub fn image_type(target: u32) -> Result<ImageType> {
        Ok(target_row(target)?.1)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Buffer(name) => write!(formatter, "OpenGL buffer {name}"),
            Self::Renderbuffer(name) => write!(formatter, "OpenGL renderbuffer {name}"),
            Self::Texture { name, target, level: ..0 } => {
                write!(formatter, "OpenGL texture {name} with target {target:#x}")
            }
            Self::Texture { name, target, level } => {
                write!(formatter, "level {level} of OpenGL texture {name} with target {target:#x}")
            }
        }
    }
}

pub(super) fn is_cube_face(target: u32) -> bool {
    (GL_TEXTURE_CUBE_MAP_POSITIVE_X..=GL_TEXTURE_CUBE_MAP_NEGATIVE_Z).contains(&target)
}

pub(super) fn is_multisampled(target: u32) -> bool {
    [GL_TEXTURE_2D_MULTISAMPLE, GL_TEXTURE_2D_MULTISAMPLE_ARRAY].contains(&target)
}

fn target_row(target: u32) -> Result<(u32, ImageType, cl_gl_object_type)> {
    let like = if is_cube_face(target) { GL_TEXTURE_2D } else { target };
    let row = TARGETS.into_iter().find(|&(known, ..)| known == like);
    row.ok_or_else(|| error!(CL_INVALID_VALUE, "texture_target {target:#x} is not one that can be shared"))
}

/// What a texture of this target is bound to.
pub(super) fn binding_point(target: u32) -> u32 {
    if is_cube_face(target) { GL_TEXTURE_CUBE_MAP } else { target }
}

/// The query for the texture that is bound for this target.
fn binding_query(target: u32) -> u32 {
    match binding_point(target) {
        GL_TEXTURE_1D => GL_TEXTURE_BINDING_1D,
        GL_TEXTURE_1D_ARRAY => GL_TEXTURE_BINDING_1D_ARRAY,
        GL_TEXTURE_2D_ARRAY => GL_TEXTURE_BINDING_2D_ARRAY,
        GL_TEXTURE_2D_MULTISAMPLE => GL_TEXTURE_BINDING_2D_MULTISAMPLE,
        GL_TEXTURE_2D_MULTISAMPLE_ARRAY => GL_TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
        GL_TEXTURE_3D => GL_TEXTURE_BINDING_3D,
        GL_TEXTURE_BUFFER => GL_TEXTURE_BINDING_BUFFER,
        GL_TEXTURE_CUBE_MAP => GL_TEXTURE_BINDING_CUBE_MAP,
        GL_TEXTURE_RECTANGLE => GL_TEXTURE_BINDING_RECTANGLE,
        _ => GL_TEXTURE_BINDING_2D,
    }
}

/// An OpenGL object as it was found to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlObject {
    pub source: Source,
    pub object_type: cl_gl_object_type,
    pub(super) bytes: usize,
    pub(super) image: Option<(ImageType, GlFormat, [usize; 3])>,
    /// 0 unless it is multisampled. Then its bytes are an image for each sample.
    pub samples: u32,
    /// If it is a whole chain of levels, the first and their number. Then its image is the first one's.
    pub(super) chain: Option<(i32, u32)>,
    /// The buffer and the offset of the bytes, for a buffer or a texture of one.
    pub(super) store: Option<(u32, usize)>,
}

impl GlObject {
    fn image(source: Source, object_type: u32, kind: ImageType, internal: i32, size: [i32; 3]) -> Result<Self> {
        ensure!(!size.contains(&0), CL_INVALID_GL_OBJECT, "{source} has no storage");
        let format = GlFormat::new(internal as u32).ok_or_else(|| {
            error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{source} has internal format {internal:#x}, which OpenCL lacks")
        })?;
        ensure!(
            kind.supports(format.cl),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{source} has depth format {internal:#x}, which only 2D images and their arrays can have"
        );
        ensure!(
            format.cl.order() != CL_DEPTH_STENCIL || !matches!(source, Source::Renderbuffer(_)),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{source} has depth and stencil format {internal:#x}, in which only a texture can be shared"
        );
        let size = size.map(|size| size as usize);
        let bytes = size.iter().product::<usize>() * format.cl.pixel_bytes();
        Ok(Self { source, object_type, bytes, image: Some((kind, format, size)), samples: 0, chain: None, store: None })
    }

    pub(super) fn layout(&self) -> Result<Layout> {
        if let Some(image) = self.mipmapped()? {
            return Ok(Layout::Levels(image));
        }
        Ok(match self.image {
            Some((kind, format, size)) if self.samples > 0 => Layout::Samples(kind, format.cl, size, self.samples),
            Some((kind, format, size)) => Layout::Image(kind, format.cl, size),
            None => Layout::Buffer(self.bytes),
        })
    }
}

/// The integer that a `glGet*iv` writes, or 0.
pub(super) fn integer(get: impl FnOnce(*mut i32)) -> i32 {
    let mut value = 0;
    get(&mut value);
    value
}

impl Gl {
    /// Looks an object up, and leaves it bound.
    pub(super) fn describe(&self, source: Source) -> Result<GlObject> {
        let unknown = || error!(CL_INVALID_GL_OBJECT, "there is no {source} in the share group");
        self.bind(source).then_some(()).ok_or_else(unknown)?;
        // SAFETY: each query writes one integer.
        let object = unsafe {
            match source {
                Source::Buffer(name) => {
                    let mut bytes = 0;
                    if self.is_legacy {
                        bytes = integer(|value| (self.glGetBufferParameteriv)(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, value))
                            .into();
                    } else {
                        (self.glGetBufferParameteri64v)(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &mut bytes);
                    }
                    ensure!(bytes > 0, CL_INVALID_GL_OBJECT, "{source} has no storage");
                    let (object_type, bytes) = (CL_GL_OBJECT_BUFFER, bytes as usize);
                    Ok(GlObject {
                        source,
                        object_type,
                        bytes,
                        image: None,
                        samples: 0,
                        chain: None,
                        store: Some((name, 0)),
                    })
                }
                Source::Renderbuffer(_) => {
                    let get = |name| integer(|value| (self.glGetRenderbufferParameteriv)(GL_RENDERBUFFER, name, value));
                    ensure!(get(GL_RENDERBUFFER_SAMPLES) == 0, CL_INVALID_OPERATION, "{source} is multisampled");
                    let size = [get(GL_RENDERBUFFER_WIDTH), get(GL_RENDERBUFFER_HEIGHT), 1];
                    let mut internal = get(GL_RENDERBUFFER_INTERNAL_FORMAT);
                    if size[0] > 0 && [GL_RGBA, GL_RGB, GL_RGB8].contains(&(internal as u32)) {
                        internal = self.actual_format(source)? as i32;
                    }
                    GlObject::image(source, CL_GL_OBJECT_RENDERBUFFER, ImageType::D2, internal, size)
                }
                Source::Texture { target, level, .. } => self.describe_texture(source, target, level),
            }
        };
        // Some of those queries are errors in old or core versions of OpenGL, where 0 is the right answer.
        self.take_error();
        let object = object?;
        let is_clamped = object.store.is_none() && object.image.is_some_and(|(_, format, _)| self.clamps(format));
        ensure!(
            !is_clamped || self.copy_image.is_some(),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "{source} has a signed normalised format, which needs OpenGL 3.2, OpenGL ES 3.2 or GL_EXT_copy_image"
        );
        Ok(object)
    }

    /// What a renderbuffer really holds. One of an EGL image may say only that it has colours.
    fn actual_format(&self, source: Source) -> Result<u32> {
        let query = self.glGetFramebufferAttachmentParameteriv;
        // SAFETY: the query writes one integer.
        let get = |name| integer(|value| unsafe { query(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, value) });
        self.attach(GL_READ_FRAMEBUFFER, source, 0);
        let bits = [0, 1, 2, 3].map(|channel| get(GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE + channel));
        let component_type = get(GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) as u32;
        let is_srgb = get(GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) as u32 == GL_SRGB;
        self.attach(GL_READ_FRAMEBUFFER, Source::Renderbuffer(0), 0);
        GlFormat::internal_with(bits, component_type, is_srgb).ok_or_else(|| {
            error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{source} has channels of {bits:?} bits, which OpenCL lacks")
        })
    }

    fn bind(&self, source: Source) -> bool {
        self.take_error();
        let (exists, bind, target) = match source {
            Source::Buffer(_) => (self.glIsBuffer, self.glBindBuffer, GL_ARRAY_BUFFER),
            Source::Renderbuffer(_) => (self.glIsRenderbuffer, self.glBindRenderbuffer, GL_RENDERBUFFER),
            Source::Texture { target, .. } => (self.glIsTexture, self.glBindTexture, binding_point(target)),
        };
        // SAFETY: these take no pointer. Binding a name that does not exist would make it.
        unsafe {
            if exists(source.name()) == 0 {
                return false;
            }
            bind(target, source.name());
        }
        // A context that reports no errors shows a texture's wrong target only so.
        let is_bound = match source {
            Source::Texture { name, target, .. } => self.state(binding_query(target)) == name,
            _ => true,
        };
        self.take_error().is_none() && is_bound
    }

    /// A part of our context's state that is one integer.
    pub(super) fn state(&self, name: u32) -> u32 {
        // SAFETY: each query that we make writes one integer.
        integer(|value| unsafe { (self.glGetIntegerv)(name, value) }) as u32
    }

    pub(super) fn describe_texture(&self, source: Source, target: u32, level: i32) -> Result<GlObject> {
        let (_, kind, object_type) = target_row(target)?;
        // SAFETY: the query writes one integer.
        let of_level =
            |level, name| integer(|value| unsafe { (self.glGetTexLevelParameteriv)(target, level, name, value) });
        // SAFETY: as above.
        let ask = |name| integer(|value| unsafe { (self.glGetTexParameteriv)(binding_point(target), name, value) });
        // These have one level, and no parameters.
        let of_texture = |name| if kind == ImageType::D1Buffer || is_multisampled(target) { 0 } else { ask(name) };
        let size_at = |level| [GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_DEPTH].map(|name| of_level(level, name));

        let base = of_texture(GL_TEXTURE_BASE_LEVEL);
        let halved_axes = match kind {
            ImageType::D3 => 3,
            ImageType::D2 | ImageType::D2Array => 2,
            _ => 1,
        };
        let longest = size_at(base).into_iter().take(halved_axes).fold(1, i32::max);
        let levels =
            (if self.is_es { 0 } else { base })..=of_texture(GL_TEXTURE_MAX_LEVEL).min(base + longest.ilog2() as i32);
        if level < 0 && kind != ImageType::D1Buffer && target != GL_TEXTURE_RECTANGLE && !is_multisampled(target) {
            return self.describe_chain(source, target, base..=*levels.end());
        }
        ensure!(level >= 0, CL_INVALID_MIP_LEVEL, "miplevel is {level}, but {source} cannot have mipmaps");
        ensure!(levels.contains(&level), CL_INVALID_MIP_LEVEL, "{source} is outside its levels, {levels:?}");
        ensure!(self.is_es || of_level(level, GL_TEXTURE_BORDER) == 0, CL_INVALID_OPERATION, "{source} has a border");

        let [width, height, depth] = size_at(level);
        let (size, internal) = ([width, height.max(1), depth.max(1)], of_level(level, GL_TEXTURE_INTERNAL_FORMAT));
        let store = (kind == ImageType::D1Buffer).then(|| {
            (of_level(0, GL_TEXTURE_BUFFER_DATA_STORE_BINDING) as u32, of_level(0, GL_TEXTURE_BUFFER_OFFSET) as usize)
        });
        let mut object = GlObject { store, ..GlObject::image(source, object_type, kind, internal, size)? };
        if let Some((_, format, _)) = object.image.filter(|_| is_multisampled(target)) {
            ensure!(
                self.reader(target, format).is_some(),
                CL_INVALID_OPERATION,
                "{source} is multisampled, which needs OpenGL 3.3 or OpenGL ES 3.1, or for an array OpenGL ES 3.2"
            );
            object.samples = of_level(0, GL_TEXTURE_SAMPLES).max(1) as u32;
            object.bytes *= object.samples as usize;
        }
        Ok(object)
    }
}
