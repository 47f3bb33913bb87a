//! Enqueuing kernels, in OpenCL C and native.

use davit_runtime::program::{Kernel, Range};

use crate::prelude::*;

type NativeKernel = Option<unsafe extern "C" fn(*mut c_void)>;

pub fn kernel_for(queue: &Queue, raw: cl_kernel) -> Result<Arc<Kernel>> {
    let kernel = Kernel::from_raw(raw)?;
    queue.context.check_owns(&*kernel, &kernel.program.context)?;
    kernel.on(&queue.device)?;
    Ok(kernel)
}

/// A null global size is an empty range.
pub fn range(dims: cl_uint, offset: In<usize>, global: In<usize>, local: Option<In<usize>>) -> Result<Range> {
    ensure!((1..=3).contains(&dims), CL_INVALID_WORK_DIMENSION, "work_dim is {dims}, but must be 1, 2 or 3");
    let padded = |sizes: In<usize>, unused: u64| {
        // SAFETY: each array has a value for every dimension.
        let given = unsafe { sizes.array(dims as usize) }?;
        Some(std::array::from_fn(|axis| given.get(axis).map_or(unused, |&size| size as u64)))
    };
    let (offset, global) = (padded(offset, 0).unwrap_or_default(), padded(global, 1).unwrap_or_default());
    Ok(Range { dims, offset, global, local: local.and_then(|local| padded(local, 1)) })
}

#[entry]
fn clEnqueueNDRangeKernel(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dims: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    order: Order,
) -> Result {
    let place = order.on(queue)?;
    let kernel = kernel_for(&place.queue, kernel)?;
    kernel.check_acquired()?;
    let range = range(dims, offset, global, Some(local))?;
    crate::like::check_global_size(range.global)?;
    let work = kernel.launch_in(&place.queue, &range)?;
    place.submit(CL_COMMAND_NDRANGE_KERNEL, work)
}

#[entry]
fn clEnqueueTask(queue: cl_command_queue, kernel: cl_kernel, order: Order) -> Result {
    let place = order.on(queue)?;
    let range = Range { dims: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    let kernel = kernel_for(&place.queue, kernel)?;
    kernel.check_acquired()?;
    place.submit(CL_COMMAND_TASK, kernel.launch_in(&place.queue, &range)?)
}

#[entry(also = clGetKernelSuggestedLocalWorkSize)]
fn clGetKernelSuggestedLocalWorkSizeKHR(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dims: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> Result {
    let queue = Queue::from_raw(queue)?;
    let kernel = kernel_for(&queue, kernel)?;
    kernel.check_arguments_set()?;
    let range = range(dims, offset, global, None)?;
    ensure!(
        !range.global.contains(&0),
        CL_INVALID_GLOBAL_WORK_SIZE,
        "global size {:?} is null or has a 0",
        range.global
    );
    let local = kernel.on(&queue.device)?.local_size(&range)?.into_iter().take(dims as usize).map(|size| size as usize);
    // SAFETY: the array has room for every dimension.
    unsafe { suggested.required("suggested_local_work_size")?.set_all(local) };
    Ok(())
}

#[entry]
fn clEnqueueNativeKernel(
    queue: cl_command_queue,
    function: NativeKernel,
    args: *mut c_void,
    size: usize,
    buffers: List<cl_mem>,
    locations: *mut *const c_void,
    order: Order,
) -> Result {
    let (place, function) = (order.on(queue)?, function.ok_or_else(|| null("user_func"))?);
    ensure!(args.is_null() == (size == 0), CL_INVALID_VALUE, "args is {args:p}, but cb_args is {size}");
    let buffers = buffers.optional("mem_list")?;
    // SAFETY: there is a location for each buffer.
    let locations = unsafe { List::<usize>::from_c(buffers.len() as u32, locations.cast()) };
    // The copy is aligned as `malloc` would align it.
    let mut copy = vec![0u128; size.div_ceil(16)];
    if size > 0 {
        // SAFETY: both have `size` bytes.
        unsafe { copy.as_mut_ptr().cast::<c_void>().copy_from(args, size) };
    }
    let mut held = Vec::new();
    for (&location, &buffer) in locations.optional("args_mem_loc")?.iter().zip(buffers) {
        let offset = location.wrapping_sub(args as usize);
        let is_inside = size.checked_sub(size_of::<Raw>()).is_some_and(|last| offset <= last);
        ensure!(is_inside, CL_INVALID_VALUE, "location {location:#x} is not within the {size} bytes of args");
        let buffer = place.context().buffer(buffer)?;
        buffer.check_acquired()?;
        // SAFETY: the location is inside the copy.
        unsafe { copy.as_mut_ptr().byte_add(offset).cast::<usize>().write_unaligned(buffer.address) };
        held.push(buffer);
    }
    let work = Work::task(move |_| {
        // SAFETY: the application gave this function for these arguments.
        unsafe { function(if size > 0 { copy.as_mut_ptr().cast() } else { null_mut() }) };
        held.into_iter().for_each(|buffer| buffer.assume_initialised());
        Ok(())
    });
    place.submit(CL_COMMAND_NATIVE_KERNEL, work)
}
