//! The one interface behind which each window system gives us an OpenGL context.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};

use davit_system::library::Library;
use parking_lot::Mutex;

use super::cgl::Cgl;
use super::egl::Egl;
use super::functions::Gl;
use super::glx::Glx;
use super::wgl::Wgl;
use crate::{Error, Result, error};

pub type Pointer = *mut c_void;

/// A window system, with the handles by which the application named its context.
#[derive(Clone, Copy, Debug)]
pub enum WindowSystem {
    Egl { display: usize, context: usize },
    Glx { display: usize, context: usize },
    Wgl { device_context: usize, context: usize },
    Cgl { share_group: usize },
}

/// An OpenGL context that is current on this thread until it is dropped.
pub trait Binding {
    /// An OpenGL function, or null.
    fn function(&self, name: &CStr) -> Pointer;

    /// The window system's function that gives the calling thread's context.
    fn current_context(&self) -> unsafe extern "C" fn() -> Pointer;

    /// Whether it is safe to use still.
    fn is_open(&self) -> bool {
        true
    }

    fn probe(&self, gl: &Gl) -> Probe {
        Probe { current_context: self.current_context(), flush: gl.glFlush, finish: gl.glFinish }
    }
}

/// The attributes to try for our context, in turn. Contexts share only if they agree on both of these, and no window
/// system tells what the application's has. Each is a name and a value.
pub fn kinds_of_context(lose_on_reset: [i32; 2], no_error: [i32; 2]) -> [Vec<i32>; 4] {
    [Vec::new(), lose_on_reset.into(), no_error.into(), [lose_on_reset, no_error].concat()]
}

/// Makes our context current on the thread that calls it.
pub type MakeCurrent = Box<dyn FnOnce() -> Result<Box<dyn Binding>> + Send>;

pub fn later<B: Binding + 'static>(rest: impl FnOnce() -> Result<B> + Send + 'static) -> MakeCurrent {
    Box::new(|| Ok(Box::new(rest()?)))
}

impl WindowSystem {
    /// Begins to make a context that shares with the application's, as far as that needs the application's thread.
    ///
    /// # Safety
    /// A display of GLX must be open until the rest has been done.
    pub(super) unsafe fn begin(self) -> Result<MakeCurrent> {
        Ok(match self {
            Self::Egl { display, context } => later(move || Egl::join(display as _, context as _)),
            // SAFETY: the caller's promise.
            Self::Glx { display, context } => later(move || unsafe { Glx::join(display as _, context as _) }),
            Self::Wgl { device_context, context } => {
                let wgl = Wgl::create(device_context as _, context as _)?;
                later(move || wgl.make_current())
            }
            Self::Cgl { share_group } => {
                let cgl = Cgl::create(share_group as _)?;
                later(move || cgl.make_current())
            }
        })
    }
}

/// The only calls that are made on the application's threads. They change no state.
#[derive(Clone, Copy)]
pub struct Probe {
    current_context: unsafe extern "C" fn() -> Pointer,
    flush: unsafe extern "C" fn(),
    finish: unsafe extern "C" fn(),
}

impl Probe {
    pub fn is_bound(&self) -> bool {
        // SAFETY: any thread may ask.
        !unsafe { (self.current_context)() }.is_null()
    }

    pub fn flush(&self) {
        self.if_bound(self.flush);
    }

    pub fn finish(&self) {
        self.if_bound(self.finish);
    }

    fn if_bound(&self, function: unsafe extern "C" fn()) {
        if self.is_bound() {
            // SAFETY: a context is current, and the function takes nothing.
            unsafe { function() };
        }
    }
}

/// Finds functions in a library of the system, or gives null.
pub type Finder = Box<dyn Fn(&CStr) -> Pointer + Send>;

/// `provides` says what the library is needed for.
pub fn open_library(name: &str, provides: &str) -> Result<Finder> {
    // A library stays open for good, so each is opened once.
    static OPENED: Mutex<BTreeMap<String, &Library>> = Mutex::new(BTreeMap::new());
    let known = OPENED.lock().get(name).copied();
    // SAFETY: the application has loaded the library already, to make its own context.
    let library = known.map_or_else(|| unsafe { davit_system::library::open(name) }, Ok);
    let library = library.inspect(|library| _ = OPENED.lock().insert(name.to_owned(), library));
    let library = library.map_err(|why| error!(CL_INVALID_OPERATION, "sharing needs {provides}; {name}: {why}"))?;
    Ok(Box::new(move |name| {
        // SAFETY: the address is only passed on.
        unsafe { library.get::<Pointer>(name.to_bytes_with_nul()) }.map_or(Pointer::default(), |it| *it)
    }))
}

pub fn refusal(context: Pointer, why: &str) -> Error {
    error!(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "cannot share with CL_GL_CONTEXT_KHR {context:p}: {why}")
}

/// A struct of C functions, and its `load`, which finds them by name.
macro_rules! functions {
    ($table:ident { $($name:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl $table {
            #[allow(clippy::missing_transmute_annotations)]
            fn load(find: impl Fn(&std::ffi::CStr) -> Pointer) -> $crate::Result<Self> {
                let find = |name: &str| {
                    let found = std::ffi::CString::new(name).map_or(Pointer::default(), |name| find(&name));
                    $crate::ensure!(!found.is_null(), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the system lacks {name}");
                    Ok(found)
                };
                // SAFETY: each type is the one that the function's specification gives.
                unsafe { Ok(Self { $($name: std::mem::transmute(find(stringify!($name))?),)* }) }
            }
        }
    };
}
pub(super) use functions;
