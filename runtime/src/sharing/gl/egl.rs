//! A context under EGL, for OpenGL and OpenGL ES.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use super::binding::{Binding, Pointer, functions, kinds_of_context, open_library, refusal};
use crate::{Result, error};

const EGL_OPENGL_BIT: i32 = 0x0008;
const EGL_OPENGL_ES3_BIT: i32 = 0x0040;
pub const EGL_CONFIG_ID: i32 = 0x3028;
const EGL_SURFACE_TYPE: i32 = 0x3033;
const EGL_NONE: i32 = 0x3038;
const EGL_RENDERABLE_TYPE: i32 = 0x3040;
const EGL_CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const EGL_CONTEXT_MAJOR_VERSION: i32 = 0x3098;
pub const EGL_OPENGL_ES_API: i32 = 0x30A0;
pub const EGL_OPENGL_API: i32 = 0x30A2;
const EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT: i32 = 0x3138;
const EGL_CONTEXT_OPENGL_NO_ERROR_KHR: i32 = 0x31B3;
const EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY: i32 = 0x31BD;
const EGL_LOSE_CONTEXT_ON_RESET: i32 = 0x31BF;

functions!(Functions {
    eglQueryString(Pointer, i32) -> *const c_char;
    eglQueryContext(Pointer, Pointer, i32, *mut i32) -> u32;
    eglBindAPI(u32) -> u32;
    eglChooseConfig(Pointer, *const i32, *mut Pointer, i32, *mut i32) -> u32;
    eglCreateContext(Pointer, Pointer, Pointer, *const i32) -> Pointer;
    eglDestroyContext(Pointer, Pointer) -> u32;
    eglMakeCurrent(Pointer, Pointer, Pointer, Pointer) -> u32;
    eglGetCurrentContext() -> Pointer;
    eglGetProcAddress(*const c_char) -> Pointer;
    eglGetError() -> i32;
    eglReleaseThread() -> u32;
});

impl Functions {
    pub fn open() -> Result<Self> {
        Self::load(open_library("libEGL.so.1", "EGL, which Davit uses only on Linux")?)
    }

    /// A function of OpenGL or of an extension, or null.
    pub fn find(&self, name: &CStr) -> Pointer {
        // SAFETY: the name is a C string.
        unsafe { (self.eglGetProcAddress)(name.as_ptr()) }
    }

    /// Why a call has failed, if it has.
    fn check(&self, succeeded: bool, call: &str) -> std::result::Result<(), String> {
        // SAFETY: any thread may ask.
        if succeeded { Ok(()) } else { Err(format!("{call} gave EGL error {:#x}", unsafe { (self.eglGetError)() })) }
    }
}

pub struct Egl {
    functions: Functions,
    display: Pointer,
    context: Pointer,
}

impl Egl {
    /// EGL checks both handles itself.
    pub fn join(display: Pointer, theirs: Pointer) -> Result<Self> {
        let mut joined = Self { functions: Functions::open()?, display, context: null_mut() };
        let (egl, mut api, mut config_id, mut config, mut count) = (&joined.functions, 0, 0, null_mut(), 0);
        // SAFETY: every pointer is to a local of the right type, and the list ends in `EGL_NONE`.
        unsafe {
            let is_known = (egl.eglQueryContext)(display, theirs, EGL_CONTEXT_CLIENT_TYPE, &mut api) != 0;
            egl.check(is_known, "eglQueryContext").map_err(|why| refusal(theirs, &why))?;
            // A context may have no configuration, and then ours has none.
            if (egl.eglQueryContext)(display, theirs, EGL_CONFIG_ID, &mut config_id) != 0 && config_id != 0 {
                let wanted = [EGL_CONFIG_ID, config_id, EGL_NONE];
                (egl.eglChooseConfig)(display, wanted.as_ptr(), &mut config, 1, &mut count);
            }
        }
        joined.create(api, config, theirs).map_err(|why| refusal(theirs, &why))?;
        Ok(joined)
    }

    /// A context of this API that shares with no other.
    pub fn alone(display: Pointer, api: i32) -> Result<Self> {
        let mut made = Self { functions: Functions::open()?, display, context: null_mut() };
        let api_bit = if api == EGL_OPENGL_ES_API { EGL_OPENGL_ES3_BIT } else { EGL_OPENGL_BIT };
        let wanted = [EGL_RENDERABLE_TYPE, api_bit, EGL_SURFACE_TYPE, 0, EGL_NONE];
        let (mut config, mut count) = (null_mut(), 0);
        // SAFETY: as in `join`.
        unsafe { (made.functions.eglChooseConfig)(display, wanted.as_ptr(), &mut config, 1, &mut count) };
        made.create(api, config, null_mut()).map_err(|why| error!(CL_OUT_OF_RESOURCES, "{why}"))?;
        Ok(made)
    }

    /// Makes our context, and makes it current.
    fn create(&mut self, api: i32, config: Pointer, theirs: Pointer) -> std::result::Result<(), String> {
        let (egl, display) = (&self.functions, self.display);
        // A driver gives its latest version that is compatible with these.
        let (major, strategy) = match api {
            EGL_OPENGL_ES_API => (3, EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT),
            _ => (2, EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY),
        };
        // SAFETY: EGL checks the handles, and every list ends in `EGL_NONE`.
        unsafe {
            egl.check((egl.eglBindAPI)(api as u32) != 0, "eglBindAPI")?;
            for kind in kinds_of_context([strategy, EGL_LOSE_CONTEXT_ON_RESET], [EGL_CONTEXT_OPENGL_NO_ERROR_KHR, 1]) {
                let attributes = [&[EGL_CONTEXT_MAJOR_VERSION, major], &kind[..], &[EGL_NONE]].concat();
                self.context = (egl.eglCreateContext)(display, config, theirs, attributes.as_ptr());
                if !self.context.is_null() {
                    break;
                }
            }
            egl.check(!self.context.is_null(), "eglCreateContext")?;
            egl.check((egl.eglMakeCurrent)(display, null_mut(), null_mut(), self.context) != 0, "eglMakeCurrent")
        }
    }
}

impl Binding for Egl {
    fn function(&self, name: &CStr) -> Pointer {
        self.functions.find(name)
    }

    fn current_context(&self) -> unsafe extern "C" fn() -> Pointer {
        self.functions.eglGetCurrentContext
    }
}

impl Drop for Egl {
    fn drop(&mut self) {
        // SAFETY: EGL refuses a context that is null, or whose display has been terminated.
        unsafe {
            (self.functions.eglDestroyContext)(self.display, self.context);
            (self.functions.eglReleaseThread)();
        }
    }
}
