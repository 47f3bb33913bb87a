//! The parts of OpenGL that sharing uses, and the state of our own context.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;

use super::binding::{Binding, Pointer, functions};
use crate::{Result, ensure};

pub const GL_ALPHA: u32 = 0x1906;
pub const GL_ARRAY_BUFFER: u32 = 0x8892;
pub const GL_BGRA: u32 = 0x80E1;
pub const GL_BLUE: u32 = 0x1905;
pub const GL_BUFFER_SIZE: u32 = 0x8764;
pub const GL_BYTE: u32 = 0x1400;
pub const GL_CLAMP_READ_COLOR: u32 = 0x891C;
pub const GL_COLOR_ATTACHMENT0: u32 = 0x8CE0;
pub const GL_COLOR_BUFFER_BIT: u32 = 0x4000;
pub const GL_COPY_READ_BUFFER: u32 = 0x8F36;
pub const GL_COPY_WRITE_BUFFER: u32 = 0x8F37;
pub const GL_DEPTH24_STENCIL8: u32 = 0x88F0;
pub const GL_DEPTH32F_STENCIL8: u32 = 0x8CAD;
pub const GL_DEPTH_ATTACHMENT: u32 = 0x8D00;
pub const GL_DEPTH_BUFFER_BIT: u32 = 0x0100;
pub const GL_DEPTH_COMPONENT: u32 = 0x1902;
pub const GL_DEPTH_COMPONENT16: u32 = 0x81A5;
pub const GL_DEPTH_COMPONENT32F: u32 = 0x8CAC;
pub const GL_DEPTH_STENCIL: u32 = 0x84F9;
pub const GL_DEPTH_STENCIL_ATTACHMENT: u32 = 0x821A;
pub const GL_DEPTH_STENCIL_TEXTURE_MODE: u32 = 0x90EA;
pub const GL_DRAW_FRAMEBUFFER: u32 = 0x8CA9;
pub const GL_DRAW_FRAMEBUFFER_BINDING: u32 = 0x8CA6;
pub const GL_EXTENSIONS: u32 = 0x1F03;
pub const GL_FLOAT: u32 = 0x1406;
pub const GL_FLOAT_32_UNSIGNED_INT_24_8_REV: u32 = 0x8DAD;
pub const GL_FRAGMENT_SHADER: u32 = 0x8B30;
pub const GL_FRAMEBUFFER: u32 = 0x8D40;
pub const GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING: u32 = 0x8210;
pub const GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE: u32 = 0x8211;
pub const GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE: u32 = 0x8212;
pub const GL_FRAMEBUFFER_COMPLETE: u32 = 0x8CD5;
pub const GL_GREEN: u32 = 0x1904;
pub const GL_HALF_FLOAT: u32 = 0x140B;
pub const GL_IMPLEMENTATION_COLOR_READ_FORMAT: u32 = 0x8B9B;
pub const GL_IMPLEMENTATION_COLOR_READ_TYPE: u32 = 0x8B9A;
pub const GL_INT: u32 = 0x1404;
pub const GL_INVALID_FRAMEBUFFER_OPERATION: u32 = 0x0506;
pub const GL_INVALID_OPERATION: u32 = 0x0502;
pub const GL_INVALID_VALUE: u32 = 0x0501;
pub const GL_LINK_STATUS: u32 = 0x8B82;
pub const GL_MAJOR_VERSION: u32 = 0x821B;
pub const GL_MAP_READ_BIT: u32 = 0x0001;
pub const GL_MINOR_VERSION: u32 = 0x821C;
pub const GL_NEAREST: u32 = 0x2600;
pub const GL_NONE: u32 = 0x0000;
pub const GL_PACK_ALIGNMENT: u32 = 0x0D05;
pub const GL_READ_FRAMEBUFFER: u32 = 0x8CA8;
pub const GL_READ_FRAMEBUFFER_BINDING: u32 = 0x8CAA;
pub const GL_RED: u32 = 0x1903;
pub const GL_RED_INTEGER: u32 = 0x8D94;
pub const GL_RENDERBUFFER: u32 = 0x8D41;
pub const GL_RENDERBUFFER_HEIGHT: u32 = 0x8D43;
pub const GL_RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8D44;
pub const GL_RENDERBUFFER_SAMPLES: u32 = 0x8CAB;
pub const GL_RENDERBUFFER_WIDTH: u32 = 0x8D42;
pub const GL_RG: u32 = 0x8227;
pub const GL_RGB: u32 = 0x1907;
pub const GL_RGB8: u32 = 0x8051;
pub const GL_RGBA: u32 = 0x1908;
pub const GL_RGBA_INTEGER: u32 = 0x8D99;
pub const GL_RG_INTEGER: u32 = 0x8228;
pub const GL_SHORT: u32 = 0x1402;
pub const GL_SIGNED_NORMALIZED: u32 = 0x8F9C;
pub const GL_SRGB: u32 = 0x8C40;
pub const GL_SRGB8_ALPHA8: u32 = 0x8C43;
pub const GL_STENCIL_BUFFER_BIT: u32 = 0x0400;
pub const GL_STREAM_DRAW: u32 = 0x88E0;
pub const GL_STREAM_READ: u32 = 0x88E1;
pub const GL_SYNC_FLUSH_COMMANDS_BIT: u32 = 0x0001;
pub const GL_SYNC_GPU_COMMANDS_COMPLETE: u32 = 0x9117;
pub const GL_TEXTURE_1D: u32 = 0x0DE0;
pub const GL_TEXTURE_1D_ARRAY: u32 = 0x8C18;
pub const GL_TEXTURE_2D: u32 = 0x0DE1;
pub const GL_TEXTURE_2D_ARRAY: u32 = 0x8C1A;
pub const GL_TEXTURE_2D_MULTISAMPLE: u32 = 0x9100;
pub const GL_TEXTURE_2D_MULTISAMPLE_ARRAY: u32 = 0x9102;
pub const GL_TEXTURE_3D: u32 = 0x806F;
pub const GL_TEXTURE_BASE_LEVEL: u32 = 0x813C;
pub const GL_TEXTURE_BINDING_1D: u32 = 0x8068;
pub const GL_TEXTURE_BINDING_1D_ARRAY: u32 = 0x8C1C;
pub const GL_TEXTURE_BINDING_2D: u32 = 0x8069;
pub const GL_TEXTURE_BINDING_2D_ARRAY: u32 = 0x8C1D;
pub const GL_TEXTURE_BINDING_2D_MULTISAMPLE: u32 = 0x9104;
pub const GL_TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY: u32 = 0x9105;
pub const GL_TEXTURE_BINDING_3D: u32 = 0x806A;
pub const GL_TEXTURE_BINDING_BUFFER: u32 = 0x8C2C;
pub const GL_TEXTURE_BINDING_CUBE_MAP: u32 = 0x8514;
pub const GL_TEXTURE_BINDING_RECTANGLE: u32 = 0x84F6;
pub const GL_TEXTURE_BORDER: u32 = 0x1005;
pub const GL_TEXTURE_BUFFER: u32 = 0x8C2A;
pub const GL_TEXTURE_BUFFER_DATA_STORE_BINDING: u32 = 0x8C2D;
pub const GL_TEXTURE_BUFFER_OFFSET: u32 = 0x919D;
pub const GL_TEXTURE_CUBE_MAP: u32 = 0x8513;
pub const GL_TEXTURE_CUBE_MAP_NEGATIVE_Z: u32 = 0x851A;
pub const GL_TEXTURE_CUBE_MAP_POSITIVE_X: u32 = 0x8515;
pub const GL_TEXTURE_DEPTH: u32 = 0x8071;
pub const GL_TEXTURE_HEIGHT: u32 = 0x1001;
pub const GL_TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
pub const GL_TEXTURE_MAG_FILTER: u32 = 0x2800;
pub const GL_TEXTURE_MAX_LEVEL: u32 = 0x813D;
pub const GL_TEXTURE_MIN_FILTER: u32 = 0x2801;
pub const GL_TEXTURE_RECTANGLE: u32 = 0x84F5;
pub const GL_TEXTURE_SAMPLES: u32 = 0x9106;
pub const GL_TEXTURE_SWIZZLE_A: u32 = 0x8E45;
pub const GL_TEXTURE_SWIZZLE_B: u32 = 0x8E44;
pub const GL_TEXTURE_SWIZZLE_G: u32 = 0x8E43;
pub const GL_TEXTURE_SWIZZLE_R: u32 = 0x8E42;
pub const GL_TEXTURE_WIDTH: u32 = 0x1000;
pub const GL_TIMEOUT_EXPIRED: u32 = 0x911B;
pub const GL_TRIANGLES: u32 = 0x0004;
pub const GL_UNPACK_ALIGNMENT: u32 = 0x0CF5;
pub const GL_UNSIGNED_BYTE: u32 = 0x1401;
pub const GL_UNSIGNED_INT: u32 = 0x1405;
pub const GL_UNSIGNED_INT_24_8: u32 = 0x84FA;
pub const GL_UNSIGNED_NORMALIZED: u32 = 0x8C17;
pub const GL_UNSIGNED_SHORT: u32 = 0x1403;
pub const GL_VERSION: u32 = 0x1F02;
pub const GL_VERTEX_SHADER: u32 = 0x8B31;

functions!(Functions {
    glGetError() -> u32;
    glGetString(u32) -> *const c_char;
    glGetIntegerv(u32, *mut i32);
    glFlush();
    glFinish();
    glPixelStorei(u32, i32);
    glClampColor(u32, u32);

    glIsBuffer(u32) -> u8;
    glGenBuffers(i32, *mut u32);
    glDeleteBuffers(i32, *const u32);
    glBindBuffer(u32, u32);
    glBufferData(u32, usize, *const c_void, u32);
    glBufferSubData(u32, usize, usize, Pointer);
    glGetBufferSubData(u32, usize, usize, Pointer);
    glGetBufferParameteriv(u32, u32, *mut i32);
    glGetBufferParameteri64v(u32, u32, *mut i64);
    glCopyBufferSubData(u32, u32, usize, usize, usize);
    glMapBufferRange(u32, usize, usize, u32) -> Pointer;
    glUnmapBuffer(u32) -> u8;

    glIsTexture(u32) -> u8;
    glGenTextures(i32, *mut u32);
    glDeleteTextures(i32, *const u32);
    glBindTexture(u32, u32);
    glTexParameteri(u32, u32, u32);
    glGetTexParameteriv(u32, u32, *mut i32);
    glGetTexLevelParameteriv(u32, i32, u32, *mut i32);
    glGetTexImage(u32, i32, u32, u32, Pointer);
    glTexImage2D(u32, i32, u32, i32, i32, i32, u32, u32, Pointer);
    glTexSubImage1D(u32, i32, i32, i32, u32, u32, Pointer);
    glTexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, Pointer);
    glTexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, Pointer);

    glIsRenderbuffer(u32) -> u8;
    glGenRenderbuffers(i32, *mut u32);
    glDeleteRenderbuffers(i32, *const u32);
    glBindRenderbuffer(u32, u32);
    glGetRenderbufferParameteriv(u32, u32, *mut i32);
    glGenFramebuffers(i32, *mut u32);
    glBindFramebuffer(u32, u32);
    glFramebufferTexture2D(u32, u32, u32, u32, i32);
    glFramebufferTextureLayer(u32, u32, u32, i32, i32);
    glFramebufferRenderbuffer(u32, u32, u32, u32);
    glGetFramebufferAttachmentParameteriv(u32, u32, u32, *mut i32);
    glCheckFramebufferStatus(u32) -> u32;
    glReadPixels(i32, i32, i32, i32, u32, u32, Pointer);
    glBlitFramebuffer(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32);
    glReadBuffer(u32);
    glDrawBuffers(i32, *const u32);

    glCreateShader(u32) -> u32;
    glShaderSource(u32, i32, *const *const u8, *const i32);
    glCompileShader(u32);
    glDeleteShader(u32);
    glCreateProgram() -> u32;
    glAttachShader(u32, u32);
    glLinkProgram(u32);
    glGetProgramiv(u32, u32, *mut i32);
    glUseProgram(u32);
    glGetUniformLocation(u32, *const c_char) -> i32;
    glUniform2i(i32, i32, i32);
    glDeleteProgram(u32);
    glGenVertexArrays(i32, *mut u32);
    glBindVertexArray(u32);
    glDeleteVertexArrays(i32, *const u32);
    glViewport(i32, i32, i32, i32);
    glDrawArrays(u32, i32, i32);

    glIsSync(usize) -> u8;
    glFenceSync(u32, u32) -> usize;
    glWaitSync(usize, u32, u64);
    glClientWaitSync(usize, u32, u64) -> u32;
    glDeleteSync(usize);
});

/// `glCopyImageSubData`: the name, target, level and corner of the source, the same of the target, and the size.
type CopyImage = unsafe extern "C" fn(u32, u32, i32, i32, i32, i32, u32, u32, i32, i32, i32, i32, i32, i32, i32);

/// For all but a core profile, which does not list its extensions in one string.
pub fn has_extension(gl: &Functions, wanted: &str) -> bool {
    // SAFETY: our context is current, and has that string.
    let extensions = unsafe { CStr::from_ptr((gl.glGetString)(GL_EXTENSIONS)) };
    extensions.to_string_lossy().split(' ').any(|name| name == wanted)
}

/// `glCopyImageSubData`, if the current context of OpenGL ES has it. An address is given even for one that it lacks.
fn find_copy_image(gl: &Functions, binding: &dyn Binding) -> Option<CopyImage> {
    let mut minor = 0;
    // SAFETY: the binding's context is current, and the query writes one integer.
    unsafe { (gl.glGetIntegerv)(GL_MINOR_VERSION, &mut minor) };
    let has = |wanted| has_extension(gl, wanted);
    let names = [
        (minor >= 2, c"glCopyImageSubData"),
        (has("GL_EXT_copy_image"), c"glCopyImageSubDataEXT"),
        (has("GL_OES_copy_image"), c"glCopyImageSubDataOES"),
    ];
    let (_, name) = names.into_iter().find(|&(is_there, _)| is_there)?;
    // SAFETY: this is the function's type, and null becomes `None`.
    unsafe { std::mem::transmute::<Pointer, Option<CopyImage>>(binding.function(name)) }
}

/// OpenGL, on the thread where our context is current.
///
/// To share with a context that reports no errors, ours must be one too, and a wrong call is then undefined. So we ask
/// before a call, rather than learn from its failure.
pub struct Gl {
    functions: Functions,
    pub is_es: bool,
    /// OpenGL 2.1, which macOS gives to a program that asks for no profile. It cannot copy between buffers.
    pub is_legacy: bool,
    /// Only OpenGL ES needs it.
    pub copy_image: Option<CopyImage>,
    /// Whether this OpenGL ES has `GL_NV_read_depth_stencil`.
    pub reads_depth_stencil: bool,
    /// The programs that read texels, by the text of their fragment shaders.
    pub programs: RefCell<HashMap<String, u32>>,
    /// An error that [`Gl::has_error`] has fetched, or that [`Gl::note_error`] has been told of.
    pending_error: Cell<Option<u32>>,
}

impl Deref for Gl {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

impl Gl {
    /// Sets the state that every copy relies on: packed rows, no clamping, and two framebuffers of our own.
    pub fn prepare(binding: &dyn Binding) -> Result<Self> {
        let gl = Functions::load(|name| binding.function(name))?;
        // SAFETY: the binding's context is current, and each pointer is to a local of the right size.
        unsafe {
            let (mut major, mut framebuffers) = (0, [0; 2]);
            (gl.glGetIntegerv)(GL_MAJOR_VERSION, &mut major);
            let is_legacy = major < 3;
            ensure!(
                !is_legacy || has_extension(&gl, "GL_ARB_framebuffer_object") && has_extension(&gl, "GL_ARB_sync"),
                CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
                "sharing needs OpenGL 3.2, OpenGL ES 3.1, or OpenGL 2.1 with GL_ARB_framebuffer_object and GL_ARB_sync"
            );
            let is_es = CStr::from_ptr((gl.glGetString)(GL_VERSION)).to_bytes().starts_with(b"OpenGL ES");
            (gl.glPixelStorei)(GL_PACK_ALIGNMENT, 1);
            (gl.glPixelStorei)(GL_UNPACK_ALIGNMENT, 1);
            if !is_es && !is_legacy {
                (gl.glClampColor)(GL_CLAMP_READ_COLOR, 0);
            }
            (gl.glGenFramebuffers)(2, framebuffers.as_mut_ptr());
            (gl.glBindFramebuffer)(GL_READ_FRAMEBUFFER, framebuffers[0]);
            (gl.glBindFramebuffer)(GL_DRAW_FRAMEBUFFER, framebuffers[1]);
            let copy_image = if is_es { find_copy_image(&gl, binding) } else { None };
            let reads_depth_stencil = is_es && has_extension(&gl, "GL_NV_read_depth_stencil");
            Ok(Self {
                functions: gl,
                is_es,
                is_legacy,
                copy_image,
                reads_depth_stencil,
                programs: RefCell::default(),
                pending_error: Cell::new(None),
            })
        }
    }

    /// The first error since the last call. A lost context has errors without end, hence the bound.
    pub fn take_error(&self) -> Option<u32> {
        // SAFETY: our context is current.
        let errors = (0..8).map(|_| unsafe { (self.glGetError)() }).take_while(|&code| code != 0);
        self.pending_error.take().into_iter().chain(errors).reduce(|first, _| first)
    }

    /// Whether [`Gl::take_error`] will give one.
    pub fn has_error(&self) -> bool {
        self.pending_error.set(self.take_error());
        self.pending_error.get().is_some()
    }

    /// Whether what is attached to a framebuffer can be read and drawn.
    pub fn is_complete(&self, framebuffer: u32) -> bool {
        // SAFETY: our context is current.
        unsafe { (self.glCheckFramebufferStatus)(framebuffer) == GL_FRAMEBUFFER_COMPLETE }
    }

    /// As [`Gl::is_complete`], but notes the error that a use of it would give.
    pub fn require_complete(&self, framebuffer: u32) -> bool {
        let is_complete = self.is_complete(framebuffer);
        if !is_complete {
            self.note_error(GL_INVALID_FRAMEBUFFER_OPERATION);
        }
        is_complete
    }

    /// Notes the error that a call would have given.
    pub fn note_error(&self, code: u32) {
        self.pending_error.set(Some(code));
    }

    /// Completes our commands, so that other contexts see their effects, and gives the code of any error.
    pub fn finish(&self) -> std::result::Result<(), u32> {
        // SAFETY: our context is current.
        unsafe { (self.glFinish)() };
        self.take_error().map_or(Ok(()), Err)
    }

    /// A fence of ours that is signalled after `sync`.
    pub fn fence_after(&self, sync: usize) -> Result<usize> {
        // SAFETY: our context is current, and OpenGL checks any value given to `glIsSync`.
        unsafe {
            ensure!((self.glIsSync)(sync) != 0, CL_INVALID_GL_OBJECT, "{sync:#x} is no sync object of the share group");
            (self.glWaitSync)(sync, 0, u64::MAX);
            Ok((self.glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0))
        }
    }

    pub fn await_fence(&self, fence: usize) {
        // SAFETY: our context is current, and the fence is ours.
        unsafe {
            while (self.glClientWaitSync)(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 1_000_000_000) == GL_TIMEOUT_EXPIRED {}
            (self.glDeleteSync)(fence);
        }
    }
}
