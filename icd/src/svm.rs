//! Shared virtual memory.

use davit_runtime::memory::{Flags, Transfer};

use crate::command_buffer::{recordable, transfer};
use crate::memory::{check_migration_flags, fill_pattern};
use crate::prelude::*;

type FreeCallback = Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

#[entry(quiet)]
fn clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> Result<*mut c_void> {
    Ok(Context::active(context)?.svm.allocate(flags, size, alignment as usize)? as _)
}

#[entry(quiet)]
fn clSVMFree(context: cl_context, pointer: *mut c_void) -> Result<()> {
    let context = Context::from_raw(context)?;
    if pointer.is_null() { Ok(()) } else { context.svm.free(pointer as usize) }
}

#[entry]
fn clEnqueueSVMFree(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: *mut *mut c_void,
    callback: FreeCallback,
    user_data: *mut c_void,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    // SAFETY: these two are a list, although C does not declare it constant.
    let mut addresses = unsafe { List::<usize>::from_c(count, pointers.cast()) }.optional("svm_pointers")?.to_vec();
    let data = UserData::new(user_data);
    let work = Work::task(move |queue| {
        match callback {
            // SAFETY: the application gave this function for this purpose.
            Some(callback) => unsafe { callback(queue.raw(), count, addresses.as_mut_ptr().cast(), data.pointer()) },
            None => addresses.iter().filter(|&&address| address != 0).try_for_each(|&at| queue.context.svm.free(at))?,
        }
        Ok(())
    });
    place.submit(CL_COMMAND_SVM_FREE, work)
}

/// Each pointer is into an allocation of the context, or else the application's own memory.
pub fn copy(context: &Context, target: *mut c_void, source: *const c_void, size: usize) -> Result<Transfer> {
    // SAFETY: the specification has the application keep this memory valid until the command completes.
    let block = |pointer: *const c_void| unsafe { context.svm.block_or_host(pointer as usize, size) };
    block(source)?.copy_apart(block(target)?)
}

#[entry]
fn clEnqueueSVMMemcpy(
    queue: cl_command_queue,
    blocking: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    order: Order,
) -> Result {
    let place = order.on(queue)?.blocking(blocking);
    place.submit(CL_COMMAND_SVM_MEMCPY, copy(place.context(), target, source, size)?)
}

recordable! {
    clCommandSVMMemcpyKHR,
    |recorder| (target: *mut c_void, source: *const c_void, size: usize,) {
        copy(&recorder.queue.context, target, source, size).map(Into::into)
    }
}

transfer! {
    clEnqueueSVMMemFill, clCommandSVMMemFillKHR, CL_COMMAND_SVM_MEMFILL,
    |context| (pointer: *mut c_void, pattern: *const c_void, pattern_size: usize, size: usize,) {
        let address = pointer as usize;
        // SAFETY: what the specification asks of both pointers.
        unsafe { context.svm.block_or_host(address, size)?.fill(fill_pattern(pattern, pattern_size, address, size)?) }
    }
}

fn check_range(context: &Context, address: usize, bytes: usize) -> Result {
    // SAFETY: the block is not used.
    unsafe { context.svm.shared_block(address, bytes) }.map(drop)
}

#[entry]
fn clEnqueueSVMMap(
    queue: cl_command_queue,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: *mut c_void,
    size: usize,
    order: Order,
) -> Result {
    let place = order.on(queue)?.blocking(blocking);
    ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
    Flags::default().check_map(flags)?;
    check_range(place.context(), pointer as usize, size)?;
    place.submit(CL_COMMAND_SVM_MAP, Work::Nothing)
}

#[entry]
fn clEnqueueSVMUnmap(queue: cl_command_queue, pointer: *mut c_void, order: Order) -> Result {
    let place = order.on(queue)?;
    check_range(place.context(), pointer as usize, 0)?;
    place.submit(CL_COMMAND_SVM_UNMAP, Work::Nothing)
}

#[entry]
fn clEnqueueSVMMigrateMem(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: *mut *const c_void,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    // SAFETY: these two are a list, although C does not declare it constant, and `sizes` is as long.
    let (pointers, sizes) = unsafe { (List::<usize>::from_c(count, pointers.cast()), sizes.array(count as usize)) };
    for (index, &address) in pointers.required("svm_pointers")?.iter().enumerate() {
        check_range(place.context(), address, sizes.map_or(0, |sizes| sizes[index]))?;
    }
    check_migration_flags(flags)?;
    place.submit(CL_COMMAND_SVM_MIGRATE_MEM, Work::Nothing)
}
