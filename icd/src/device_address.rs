//! `cl_ext_buffer_device_address`.

use davit_runtime::like;
use davit_runtime::memory::Memory;
use davit_runtime::program::Kernel;

use crate::prelude::*;

/// The list of a call that makes a buffer.
pub fn buffer_properties(properties: Properties<cl_mem_properties>) -> Result<Vec<cl_mem_properties>> {
    let list = properties.list(CL_INVALID_PROPERTY)?;
    for (name, value) in pairs(&list) {
        ensure!(
            name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
            CL_INVALID_PROPERTY,
            "{name:#x} is not a property of buffers"
        );
        like::require("CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT", &["cl_ext_buffer_device_address"], CL_INVALID_PROPERTY)?;
        ensure!(
            value <= CL_TRUE.into(),
            CL_INVALID_PROPERTY,
            "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT is {value:#x}, but must be CL_TRUE or CL_FALSE"
        );
    }
    Ok(list)
}

/// Answers `CL_MEM_DEVICE_ADDRESS_EXT`. All devices have the same.
pub fn device_addresses(memory: &Memory, query: &Query) -> Result {
    let Some(address) = memory.device_address() else {
        fail!(CL_INVALID_OPERATION, "{:p} is not a buffer with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT", memory.raw());
    };
    query.slice(&vec![address; memory.context.devices.len()])
}

#[entry]
fn clSetKernelArgDevicePointerEXT(kernel: cl_kernel, index: cl_uint, address: cl_mem_device_address_ext) -> Result {
    Kernel::from_raw(kernel)?.set_device_pointer(index as usize, address)
}

/// Sets `CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT`.
///
/// # Safety
/// `value` must be valid for `size` bytes.
pub unsafe fn set_device_pointers(kernel: &Kernel, size: usize, value: *const c_void) -> Result {
    let each = size_of::<cl_mem_device_address_ext>();
    ensure!(size.is_multiple_of(each), CL_INVALID_VALUE, "{size} bytes are not whole device addresses");
    // SAFETY: the caller's promise.
    let read = |index| unsafe { value.cast::<cl_mem_device_address_ext>().add(index).read_unaligned() };
    kernel.set_indirect_buffers((0..size / each).map(read));
    Ok(())
}
