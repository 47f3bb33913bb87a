//! The calls of features that the device lacks, which refuse as the specification sets out.

use davit_runtime::program::Program;

use crate::prelude::*;
use crate::program::devices_of;

#[entry]
fn clSetProgramReleaseCallback(program: cl_program, _callback: ObjectCallback, _user_data: *mut c_void) -> Result {
    Program::from_raw(program)?;
    fail!(CL_INVALID_OPERATION, "the device has no destructors of program-scope variables")
}

#[entry]
fn clCreateProgramWithBuiltInKernels(
    context: cl_context,
    devices: List<cl_device_id>,
    names: Text,
) -> Result<cl_program> {
    devices_of(&*Context::active(context)?, devices.required("device_list")?)?;
    let names = names.get().ok_or_else(|| null("kernel_names"))?.escape_ascii();
    fail!(CL_INVALID_VALUE, "the device has no built-in kernels, so none of \"{names}\"")
}

/// Stands in for a call of an extension that the platform does not list, given how many parameters come between its
/// first and, if it returns an object, its `errcode_ret`. Callers clean up arguments, so the rest can be ignored.
macro_rules! unlisted {
    ($name:ident: $system:literal) => {
        unlisted!(@define $name, $system, (), Result);
    };
    ($name:ident($($between:ident),*): $system:literal) => {
        unlisted!(@define $name, $system, ($($between),*), Result<Raw>);
    };
    (@define $name:ident, $system:literal, ($($between:ident),*), $($returns:tt)+) => {
        #[entry]
        fn $name(_first: Raw, $($between: usize),*) -> $($returns)+ {
            fail!(CL_INVALID_OPERATION, "the platform does not support {}", $system)
        }
    };
}

unlisted!(clCreateSubDevicesEXT: "cl_ext_device_fission");
unlisted!(clCreateFromEGLImageKHR(_a, _b, _c, _d): "EGL images and syncs");
unlisted!(clEnqueueAcquireEGLObjectsKHR: "EGL images and syncs");
unlisted!(clEnqueueReleaseEGLObjectsKHR: "EGL images and syncs");
unlisted!(clCreateEventFromEGLSyncKHR(_a, _b): "EGL images and syncs");
