//! The EGL displays whose images and syncs a context has been given.
//!
//! Those belong to no share group, so each display gets a thread whose OpenGL context shares with nothing.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use super::ShareGroup;
use super::binding::{Pointer, later};
use super::egl::{EGL_CONFIG_ID, EGL_OPENGL_API, EGL_OPENGL_ES_API, Egl, Functions};
use super::functions::*;
use crate::cl::cl_egl::{CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR, CL_INVALID_EGL_OBJECT_KHR};
use crate::cl::*;
use crate::context::Context;
use crate::host::thread::lock;
use crate::schedule::Event;
use crate::{Error, Result, ensure, error};

const EGL_EXTENSIONS: i32 = 0x3055;
const EGL_SYNC_TYPE: i32 = 0x30F7;
const EGL_SYNC_FENCE: i32 = 0x30F9;
const EGL_FOREVER: u64 = u64::MAX;

type ExportImage = unsafe extern "C" fn(Pointer, Pointer, *mut i32, *mut i32, *mut i32) -> u32;
type BindImage = unsafe extern "C" fn(u32, Pointer);
type GetSyncAttribute = unsafe extern "C" fn(Pointer, Pointer, i32, *mut i32) -> u32;
type WaitSync = unsafe extern "C" fn(Pointer, Pointer, i32) -> i32;
type ClientWaitSync = unsafe extern "C" fn(Pointer, Pointer, i32, u64) -> i32;

pub(super) fn invalid_object(message: std::fmt::Arguments) -> Error {
    Error::new(CL_INVALID_EGL_OBJECT_KHR, message)
}

#[derive(Default)]
pub struct Displays(Mutex<Vec<Arc<Display>>>);

pub(super) struct Display {
    pub thread: ShareGroup,
    driver: Arc<Driver>,
}

/// A display, as jobs on its thread use it. The application's threads keep their errors and their bound API.
pub(super) struct Driver {
    egl: Functions,
    display: usize,
}

impl Displays {
    /// A handle that is no initialised display gives the code `invalid`.
    pub(super) fn get(&self, display: usize, invalid: cl_int) -> Result<Arc<Display>> {
        let known = lock(&self.0).iter().find(|it| it.driver.display == display).cloned();
        // The application may have terminated the display, and our context with it, and initialised it again.
        if let Some(known) = known
            && known.call(|_, driver| Ok(driver.has_our_context()))?
        {
            return Ok(known);
        }
        let opened = Arc::new(Display::open(display, invalid)?);
        let mut all = lock(&self.0);
        let stale: Vec<_> = all.extract_if(.., |it| it.driver.display == display).collect();
        all.push(opened.clone());
        // Their threads are waited for as they go.
        drop((all, stale));
        Ok(opened)
    }
}

impl Display {
    fn open(display: usize, invalid: cl_int) -> Result<Self> {
        let driver = Arc::new(Driver { egl: Functions::open().map_err(|error| error.with_code(invalid))?, display });
        let start = |api| {
            let driver = driver.clone();
            let thread = ShareGroup::start(later(move || match driver.extensions() {
                Some(_) => Egl::alone(display as _, api),
                None => Err(Error::new(invalid, format_args!("display {display:#x} is no initialised EGLDisplay"))),
            }))?;
            thread.call(|gl| {
                let is_able = !gl.is_legacy && has_extension(gl, "GL_OES_EGL_image");
                ensure!(is_able, CL_OUT_OF_RESOURCES, "it needs GL_OES_EGL_image, and OpenGL 3.2 or OpenGL ES 3.1");
                Ok(())
            })?;
            Ok(thread)
        };
        let thread = start(EGL_OPENGL_API).or_else(|_: Error| start(EGL_OPENGL_ES_API)).map_err(|error| {
            match error.code == invalid {
                true => error,
                false => error!(CL_OUT_OF_RESOURCES, "cannot share with display {display:#x}: {error}"),
            }
        })?;
        Ok(Self { thread, driver })
    }

    /// Runs `job` on the display's thread, and waits for it.
    pub fn call<T: Send + 'static>(&self, job: impl FnOnce(&Gl, &Driver) -> Result<T> + Send + 'static) -> Result<T> {
        self.thread.check_process()?;
        let driver = self.driver.clone();
        self.thread.call(move |gl| job(gl, &driver))
    }
}

impl Driver {
    /// Nothing, unless the display is a valid and initialised one.
    fn extensions(&self) -> Option<String> {
        // With no display, EGL would give the extensions of its own.
        if self.display == 0 {
            return None;
        }
        // SAFETY: EGL checks the handle, and gives a C string or null.
        unsafe {
            let names = (self.egl.eglQueryString)(self.display as _, EGL_EXTENSIONS);
            (!names.is_null()).then(|| CStr::from_ptr(names).to_string_lossy().into_owned())
        }
    }

    /// A function of one of the display's extensions, or null.
    fn find(&self, extension: &str, name: &CStr) -> Pointer {
        let is_there = self.extensions().is_some_and(|all| all.split(' ').any(|it| it == extension));
        if is_there { self.egl.find(name) } else { null_mut() }
    }

    fn has_our_context(&self) -> bool {
        let (egl, mut config_id) = (&self.egl, 0);
        // SAFETY: EGL checks both handles, and writes one integer.
        unsafe {
            let context = (egl.eglGetCurrentContext)();
            (egl.eglQueryContext)(self.display as _, context, EGL_CONFIG_ID, &mut config_id) != 0
        }
    }

    /// A new renderbuffer whose storage is the image's, and which keeps that alive. Mesa's textures cannot stand for
    /// every level, face or slice that an image can.
    pub fn import(&self, gl: &Gl, image: usize) -> Result<u32> {
        let unknown = || invalid_object(format_args!("image {image:#x} is no EGLImage of display {:#x}", self.display));
        let (export, bind) = (
            self.find("EGL_MESA_drm_image", c"eglExportDRMImageMESA"),
            self.egl.find(c"glEGLImageTargetRenderbufferStorageOES"),
        );
        let mut name = 0;
        // SAFETY: these are the functions' types, null becomes `None`, and the driver checks the handles.
        unsafe {
            // Mesa's software drivers crash on a wrong image in OpenGL. An export of nothing only checks it.
            let export = std::mem::transmute::<Pointer, Option<ExportImage>>(export);
            let check = |export: ExportImage| export(self.display as _, image as _, null_mut(), null_mut(), null_mut());
            if image == 0 || export.map(check) == Some(0) {
                return Err(unknown());
            }
            let bind = std::mem::transmute::<Pointer, Option<BindImage>>(bind).ok_or_else(unknown)?;
            gl.take_error();
            (gl.glGenRenderbuffers)(1, &mut name);
            (gl.glBindRenderbuffer)(GL_RENDERBUFFER, name);
            bind(GL_RENDERBUFFER, image as _);
        }
        let Some(code) = gl.take_error() else { return Ok(name) };
        gl.delete_renderbuffer(name);
        Err(match code {
            GL_INVALID_VALUE => unknown(),
            _ => {
                error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "OpenGL cannot draw to image {image:#x}; its error is {code:#x}")
            }
        })
    }

    /// Whether an image that has been imported can be a 2D texture too. Mesa says no for a face of a cube and a slice
    /// of a 3D texture, and those are the images whose renderbuffers it blits to the wrong layer.
    pub fn is_flat(&self, gl: &Gl, image: usize) -> bool {
        let mut name = 0;
        // SAFETY: as in `import`, and the lists have one name.
        unsafe {
            let bind =
                std::mem::transmute::<Pointer, Option<BindImage>>(self.egl.find(c"glEGLImageTargetTexture2DOES"));
            let Some(bind) = bind else { return false };
            (gl.glGenTextures)(1, &mut name);
            (gl.glBindTexture)(GL_TEXTURE_2D, name);
            bind(GL_TEXTURE_2D, image as _);
            (gl.glDeleteTextures)(1, &name);
        }
        gl.take_error().is_none()
    }

    /// A fence of ours that is signalled after `sync`.
    fn fence_after(&self, gl: &Gl, sync: usize) -> Result<usize> {
        let (display, mut sync_type) = (self.display as Pointer, 0);
        let get = self.find("EGL_KHR_fence_sync", c"eglGetSyncAttribKHR");
        let (wait, client_wait) = (
            self.find("EGL_KHR_wait_sync", c"eglWaitSyncKHR"),
            self.find("EGL_KHR_fence_sync", c"eglClientWaitSyncKHR"),
        );
        // SAFETY: as in `import`, and the query writes one integer.
        unsafe {
            if let Some(get) = std::mem::transmute::<Pointer, Option<GetSyncAttribute>>(get) {
                get(display, sync as _, EGL_SYNC_TYPE, &mut sync_type);
            }
            if sync_type != EGL_SYNC_FENCE {
                return Err(invalid_object(format_args!(
                    "sync {sync:#x} is no EGL_SYNC_FENCE_KHR of display {display:p}"
                )));
            }
            let wait = std::mem::transmute::<Pointer, Option<WaitSync>>(wait);
            let client_wait = std::mem::transmute::<Pointer, Option<ClientWaitSync>>(client_wait);
            let has_waited = wait.is_some_and(|wait| wait(display, sync as _, 0) != 0)
                || client_wait.is_some_and(|wait| wait(display, sync as _, 0, EGL_FOREVER) != 0);
            ensure!(has_waited, CL_OUT_OF_RESOURCES, "EGL cannot wait for sync {sync:#x}");
            Ok((gl.glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0))
        }
    }
}

impl Gl {
    pub(super) fn delete_renderbuffer(&self, name: u32) {
        // SAFETY: the list has one name.
        unsafe { (self.glDeleteRenderbuffers)(1, &name) };
    }
}

impl Context {
    /// An event that completes with an EGL fence.
    pub fn event_from_egl_sync(self: Arc<Self>, display: usize, sync: usize) -> Result<Arc<Event>> {
        self.gl()?;
        let display = self.properties.sharing.egl.get(display, CL_INVALID_EGL_OBJECT_KHR)?;
        display.thread.probe.flush();
        // The application may destroy its fence once this returns, so we wait for one of our own behind it.
        let fence = display.call(move |gl, driver| driver.fence_after(gl, sync))?;
        Ok(display.thread.event_of(self, CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR, fence))
    }
}
