//! The platform, and the calls by which an ICD loader finds it.

use std::sync::Once;

use davit_runtime::device::{self, Device, extensions};
use davit_runtime::{VERSION, handle, host, like};

use crate::dispatch::{TABLE, extension_function, function};
use crate::prelude::*;

pub const PROFILE: &str = "FULL_PROFILE";

/// The major, minor and patch number of a version such as 310.
pub fn parts(version: u16) -> [u32; 3] {
    [version / 100, version / 10 % 10, 0].map(u32::from)
}

pub fn dotted(version: u16) -> String {
    let [major, minor, _] = parts(version);
    format!("{major}.{minor}")
}

pub fn numeric(version: u16) -> cl_version {
    let [major, minor, patch] = parts(version);
    make_version(major, minor, patch)
}

/// The text of a platform or a device that has this version of OpenCL.
pub fn version_text(version: u16) -> String {
    format!("OpenCL {} Davit {VERSION}", dotted(version))
}

/// The one platform. It is no more than the header that every handle starts with.
pub fn platform() -> cl_platform_id {
    std::ptr::from_ref(&handle::PLATFORM) as _
}

/// Null stands for the only platform that there is.
pub fn check_platform(raw: cl_platform_id) -> Result {
    ensure!(raw.is_null() || raw == platform(), CL_INVALID_PLATFORM, "{raw:p} is not Davit's platform");
    Ok(())
}

/// Every call starts here, since with no loader any of them may be the first.
#[inline]
pub fn start() {
    static START: Once = Once::new();
    START.call_once(|| {
        host::guard::silence_panics();
        handle::set_dispatch_table(&*TABLE);
    });
}

#[entry(also = clIcdGetPlatformIDsKHR)]
fn clGetPlatformIDs(platforms: OutList<cl_platform_id>) -> Result {
    platforms.check_wanted()?;
    platforms.set([platform()].into_iter());
    Ok(())
}

#[entry]
fn clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info, query: Query) -> Result {
    check_platform(platform)?;
    let version = like::profile().map_or(device::VERSION, |profile| profile.platform_version);
    match name {
        CL_PLATFORM_PROFILE => query.text(PROFILE),
        CL_PLATFORM_VERSION => query.text(version_text(version)),
        CL_PLATFORM_NUMERIC_VERSION => query.uint(numeric(version)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => query.text("Davit"),
        CL_PLATFORM_EXTENSIONS => query.names(&extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => query.versions(extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION if like::answer(name, 1) == 0 => query.ulong(0),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => query.ulong(davit_system::clock::resolution()),
        CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR => query.ulong(crate::command_buffer::PLATFORM_CAPABILITIES),
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => query.slice(crate::semaphore::SEMAPHORE_TYPES),
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            query.slice(crate::semaphore::handle_types())
        }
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

/// Null for a function that the device lacks, or that a GPU's profile takes away.
fn extension_address(name: Text) -> Result<*mut c_void> {
    let Some(name) = name.get() else { return Ok(null_mut()) };
    crate::like::check_call(&String::from_utf8_lossy(name)).map_err(davit_runtime::Error::into_answer)?;
    Ok(extension_function(name))
}

#[entry(quiet)]
fn clGetExtensionFunctionAddress(name: Text) -> Result<*mut c_void> {
    extension_address(name)
}

#[entry(quiet)]
fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: Text) -> Result<*mut c_void> {
    check_platform(platform)?;
    extension_address(name)
}

#[entry(quiet)]
fn clIcdGetFunctionAddressForPlatformKHR(platform: cl_platform_id, name: Text) -> Result<*mut c_void> {
    check_platform(platform)?;
    Ok(name.get().map_or(null_mut(), function))
}

#[entry]
fn clIcdSetPlatformDispatchDataKHR(platform: cl_platform_id, data: *mut c_void) -> Result {
    check_platform(platform)?;
    handle::set_dispatch_data(data as usize);
    Ok(())
}
