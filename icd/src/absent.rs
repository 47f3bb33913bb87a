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

/// Callers clean up arguments, so those after the first can be ignored.
#[entry]
fn clCreateSubDevicesEXT(_device: cl_device_id) -> Result {
    fail!(CL_INVALID_OPERATION, "the platform does not support cl_ext_device_fission")
}
