//! The platform, and the symbols by which the ICD loader finds it.

use std::sync::Once;

use davit_runtime::device::{Device, extensions};
use davit_runtime::{VERSION, handle, host};

use crate::dispatch::{TABLE, Table, extension_function};
use crate::prelude::*;

pub const PROFILE: &str = "FULL_PROFILE";
pub const NUMERIC_VERSION: cl_version = make_version(3, 1, 0);

pub fn version() -> String {
    format!("OpenCL 3.1 Davit {VERSION}")
}

/// The one platform: like every handle, it starts with the dispatch table.
static PLATFORM: &Table = &TABLE;

pub fn platform() -> cl_platform_id {
    std::ptr::from_ref(&PLATFORM) as _
}

/// Null stands for the only platform that there is.
pub fn check_platform(raw: cl_platform_id) -> Result {
    ensure!(raw.is_null() || raw == platform(), CL_INVALID_PLATFORM, "{raw:p} is not Davit's platform");
    Ok(())
}

/// Every path to a handle starts here.
fn start() {
    static START: Once = Once::new();
    START.call_once(|| {
        host::guard::silence_panics();
        handle::set_dispatch_table(&TABLE);
    });
}

#[entry]
fn clGetPlatformIDs(platforms: OutList<cl_platform_id>) -> Result {
    start();
    platforms.check_wanted()?;
    platforms.set([platform()].into_iter());
    Ok(())
}

#[entry]
fn clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info, query: Query) -> Result {
    check_platform(platform)?;
    match name {
        CL_PLATFORM_PROFILE => query.text(PROFILE),
        CL_PLATFORM_VERSION => query.text(version()),
        CL_PLATFORM_NUMERIC_VERSION => query.uint(NUMERIC_VERSION),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => query.text("Davit"),
        CL_PLATFORM_EXTENSIONS => query.names(&extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => query.versions(extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => query.ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => query.text("DAVIT"),
        _ => unknown_query(name),
    }
}

#[entry]
fn clGetDeviceIDs(platform: cl_platform_id, device_type: cl_device_type, devices: OutList<cl_device_id>) -> Result {
    check_platform(platform)?;
    devices.check_wanted()?;
    let found = Device::of_type(device_type);
    devices.set(found.as_ref().map_or(&[][..], |found| found).iter().map(|device| device.raw()));
    found.map(drop)
}

#[entry]
fn clUnloadPlatformCompiler(platform: cl_platform_id) -> Result {
    check_platform(platform)
}

#[entry]
fn clUnloadCompiler() -> Result {
    Ok(())
}

#[entry(quiet)]
fn clGetExtensionFunctionAddress(name: Text) -> Result<*mut c_void> {
    Ok(name.get().map_or(null_mut(), extension_function))
}

#[entry(quiet)]
fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: Text) -> Result<*mut c_void> {
    check_platform(platform)?;
    Ok(name.get().map_or(null_mut(), extension_function))
}

/// The library's only symbols. The loader exports the same names, and the dynamic linker would bind our own uses of
/// them to its functions, so nothing in the library refers to these.
mod exported {
    use super::*;

    #[unsafe(no_mangle)]
    unsafe extern "C" fn clIcdGetPlatformIDsKHR(room: u32, platforms: *mut Raw, count: *mut u32) -> cl_int {
        // SAFETY: the same call under another name.
        unsafe { clGetPlatformIDs(room, platforms, count) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn clGetPlatformInfo(raw: Raw, name: u32, room: usize, value: Raw, size: *mut usize) -> cl_int {
        // SAFETY: the same call.
        unsafe { super::clGetPlatformInfo(raw, name, room, value, size) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
        // SAFETY: the same call.
        unsafe { super::clGetExtensionFunctionAddress(name) }
    }
}
