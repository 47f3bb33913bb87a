//! `cl_intel_unified_shared_memory`, which is shared virtual memory by other names.

use davit_runtime::memory::Unified;
use davit_runtime::program::Kernel;

use crate::memory::{check_migration_flags, fill_pattern};
use crate::prelude::*;
use crate::svm;

fn flags_of(properties: Properties<cl_properties>, kind: cl_uint) -> Result<cl_mem_alloc_flags_intel> {
    let list = properties.list(CL_INVALID_PROPERTY)?;
    for (name, _) in pairs(&list) {
        ensure!(name == CL_MEM_ALLOC_FLAGS_INTEL, CL_INVALID_PROPERTY, "{name:#x} is not a property of allocations");
    }
    let flags = pairs(&list).next().map_or(0, |(_, flags)| flags);
    let is_valid = match flags & !CL_MEM_ALLOC_WRITE_COMBINED_INTEL {
        CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL => {
            kind == CL_MEM_TYPE_SHARED_INTEL
        }
        others => others == 0,
    };
    ensure!(
        is_valid,
        CL_INVALID_PROPERTY,
        "flags {flags:#x} has unknown bits or both placements, or places an allocation that is not shared"
    );
    Ok(flags)
}

fn allocate(
    context: cl_context,
    kind: cl_uint,
    device: Option<cl_device_id>,
    properties: Properties<cl_properties>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let context = Context::active(context)?;
    let device = device.map(|raw| context.device(raw)).transpose()?;
    let unified = Unified { kind, device, flags: flags_of(properties, kind)? };
    match context.svm.allocate_unified(unified, size, alignment as usize) {
        Err(error) if error.code == CL_MEM_OBJECT_ALLOCATION_FAILURE => Err(error.with_code(CL_OUT_OF_RESOURCES)),
        address => Ok(address? as _),
    }
}

#[entry]
fn clHostMemAllocINTEL(
    context: cl_context,
    properties: Properties<cl_properties>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(context, CL_MEM_TYPE_HOST_INTEL, None, properties, size, alignment)
}

#[entry]
fn clDeviceMemAllocINTEL(
    context: cl_context,
    device: cl_device_id,
    properties: Properties<cl_properties>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(context, CL_MEM_TYPE_DEVICE_INTEL, Some(device), properties, size, alignment)
}

#[entry]
fn clSharedMemAllocINTEL(
    context: cl_context,
    device: cl_device_id,
    properties: Properties<cl_properties>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    allocate(context, CL_MEM_TYPE_SHARED_INTEL, (!device.is_null()).then_some(device), properties, size, alignment)
}

#[entry]
fn clMemFreeINTEL(context: cl_context, pointer: *mut c_void) -> Result {
    let context = Context::from_raw(context)?;
    if pointer.is_null() { Ok(()) } else { context.svm.free_unified(pointer as usize) }
}

#[entry]
fn clMemBlockingFreeINTEL(context: cl_context, pointer: *mut c_void) -> Result {
    let context = Context::from_raw(context)?;
    if context.svm.may_be_in_use(pointer as usize) {
        context.drain_queues();
    }
    if pointer.is_null() { Ok(()) } else { context.svm.free_unified(pointer as usize) }
}

#[entry]
fn clGetMemAllocInfoINTEL(context: cl_context, pointer: *const c_void, name: cl_uint, query: Query) -> Result {
    let (storage, unified) = Context::from_raw(context)?.svm.unified_at(pointer as usize).unzip();
    let unified = unified.unwrap_or(Unified { kind: CL_MEM_TYPE_UNKNOWN_INTEL, device: None, flags: 0 });
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => query.uint(unified.kind),
        CL_MEM_ALLOC_BASE_PTR_INTEL => query.size(storage.map_or(0, |storage| storage.address)),
        CL_MEM_ALLOC_SIZE_INTEL => query.size(storage.map_or(0, |storage| storage.bytes)),
        CL_MEM_ALLOC_DEVICE_INTEL => query.handle_or_null(unified.device.as_ref()),
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => query.ulong(unified.flags),
        _ => unknown_query(name),
    }
}

#[entry]
fn clSetKernelArgMemPointerINTEL(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result {
    Kernel::from_raw(kernel)?.set_usm_argument(index as usize, pointer as usize)
}

#[entry]
fn clEnqueueMemFillINTEL(
    queue: cl_command_queue,
    pointer: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    order: Order,
) -> Result {
    let (place, address) = (order.on(queue)?, pointer as usize);
    // SAFETY: what the specification asks of both pointers.
    let (pattern, block) = unsafe {
        (fill_pattern(pattern, pattern_size, address, size)?, place.context().svm.shared_block(address, size)?)
    };
    place.submit(CL_COMMAND_MEMFILL_INTEL, block.fill(pattern)?)
}

#[entry]
fn clEnqueueMemcpyINTEL(
    queue: cl_command_queue,
    blocking: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    order: Order,
) -> Result {
    let place = order.on(queue)?.blocking(blocking);
    place.submit(CL_COMMAND_MEMCPY_INTEL, svm::copy(place.context(), target, source, size)?)
}

#[entry]
fn clEnqueueMigrateMemINTEL(
    queue: cl_command_queue,
    _pointer: *const c_void,
    _size: usize,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    check_migration_flags(flags)?;
    place.submit(CL_COMMAND_MIGRATEMEM_INTEL, Work::Nothing)
}

#[entry]
fn clEnqueueMemAdviseINTEL(
    queue: cl_command_queue,
    _pointer: *const c_void,
    _size: usize,
    advice: cl_uint,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    ensure!(advice == 0, CL_INVALID_VALUE, "advice is {advice:#x}, but the extension defines none besides 0");
    place.submit(CL_COMMAND_MEMADVISE_INTEL, Work::Nothing)
}
