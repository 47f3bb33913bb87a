//! Shared libraries: their names, and keeping them loaded.

use std::ffi::OsStr;

pub use libloading::{Error, Library};

/// The name of the driver's file.
pub const DRIVER: &str = cfg_select! {
    target_os = "linux" => "libdavit.so",
    target_os = "macos" => "libdavit.dylib",
    windows => "davit.dll",
};

/// The name by which programs ask for an ICD loader. On macOS that is Khronos's, since Apple's loads no drivers.
pub const LOADER: &str = cfg_select! {
    target_os = "linux" => "libOpenCL.so.1",
    target_os = "macos" => "libOpenCL.1.dylib",
    windows => "OpenCL.dll",
};

/// Whether the system's OpenGL is Apple's framework.
pub const HAS_CGL: bool = cfg!(target_os = "macos");

/// Whether EGL is a part of the system's graphics.
pub const HAS_EGL: bool = cfg!(target_os = "linux");

/// Opens a library that is never unloaded.
///
/// # Safety
/// Its initialisers run, if it is not loaded yet.
pub unsafe fn open(name: impl AsRef<OsStr>) -> Result<&'static Library, Error> {
    // SAFETY: the caller's promise.
    unsafe { Library::new(name) }.map(|library| &*Box::leak(Box::new(library)))
}

/// Whether the process has loaded the library at this path.
pub fn is_loaded(path: impl AsRef<OsStr>) -> bool {
    cfg_select! {
        // SAFETY: with this flag nothing is loaded, and so nothing runs.
        unix => unsafe { libloading::os::unix::Library::open(Some(path), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok(),
        windows => libloading::os::windows::Library::open_already_loaded(path).is_ok(),
    }
}

/// Keeps the library that holds this code loaded, since its threads and its hooks outlive any caller. On Linux a
/// flag of the linker does that, and macOS never unloads a library that has thread-local variables.
pub fn stay_loaded() {
    #[cfg(windows)]
    {
        use windows_sys::Win32::System::LibraryLoader::{
            GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
        };
        let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
        // SAFETY: with these flags the name is an address in the library, and is not read.
        unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut std::ptr::null_mut()) };
    }
}
