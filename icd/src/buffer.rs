//! Making buffers, and the commands on them.

use davit_runtime::memory::{Block, Flags, Memory, Shape};

use crate::command_buffer::transfer;
use crate::device_address::buffer_properties;
use crate::memory::{fill_pattern, publish};
use crate::prelude::*;

fn create(
    context: cl_context,
    list: Result<Vec<u64>>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Raw,
) -> Result<cl_mem> {
    let (context, list, flags) = (Context::active(context)?, list?, Flags::new(flags)?);
    // SAFETY: what the specification asks of `host_ptr`.
    Ok(publish(unsafe { Memory::buffer(context, flags, size, host_ptr as usize) }?, list))
}

#[entry]
fn clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host_ptr: *mut c_void) -> Result<cl_mem> {
    create(context, Ok(Vec::new()), flags, size, host_ptr)
}

#[entry]
fn clCreateBufferWithProperties(
    context: cl_context,
    properties: Properties<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: *mut c_void,
) -> Result<cl_mem> {
    create(context, buffer_properties(properties), flags, size, host_ptr)
}

#[entry]
fn clCreateSubBuffer(
    buffer: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    info: *const c_void,
) -> Result<cl_mem> {
    let buffer = Memory::buffer_from_raw(buffer)?;
    buffer.context.check_active()?;
    ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} is not CL_BUFFER_CREATE_TYPE_REGION");
    // SAFETY: with that type, the specification makes this a region.
    let region =
        unsafe { In::<cl_buffer_region>::from_c(info.cast()) }.get().ok_or_else(|| null("buffer_create_info"))?;
    Ok(publish(buffer.sub_buffer(Flags::new(flags)?, region.origin, region.size)?, Vec::new()))
}

/// The host's side of a read or a write, at `offset` from `ptr`.
pub fn host_block(ptr: *const c_void, offset: usize, shape: Shape) -> Result<Block> {
    ensure!(!ptr.is_null(), CL_INVALID_VALUE, "ptr is null");
    // SAFETY: the specification has the application keep this memory valid until the command completes.
    unsafe { Block::host((ptr as usize).saturating_add(offset), shape) }
}

#[entry]
fn clEnqueueReadBuffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    ptr: *mut c_void,
    order: Order,
) -> Result {
    let place = order.on(queue)?.blocking(blocking);
    let (buffer, shape) = (place.context().buffer(buffer)?, Shape::linear(size));
    place.read(CL_COMMAND_READ_BUFFER, &buffer, buffer.block(offset, shape)?, host_block(ptr, 0, shape)?)
}

#[entry]
fn clEnqueueWriteBuffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    ptr: *const c_void,
    order: Order,
) -> Result {
    let place = order.on(queue)?.blocking(blocking);
    let (buffer, shape) = (place.context().buffer(buffer)?, Shape::linear(size));
    place.write(CL_COMMAND_WRITE_BUFFER, &buffer, buffer.block(offset, shape)?, host_block(ptr, 0, shape)?)
}

transfer! {
    clEnqueueCopyBuffer, clCommandCopyBufferKHR, CL_COMMAND_COPY_BUFFER,
    |context| (source: cl_mem, target: cl_mem, source_offset: usize, target_offset: usize, size: usize,) {
        let (source, target, shape) = (context.buffer(source)?, context.buffer(target)?, Shape::linear(size));
        source.block(source_offset, shape)?.copy_apart(target.block(target_offset, shape)?)
    }
}

/// One side of a rectangular transfer.
struct Rect {
    offset: usize,
    shape: Shape,
}

impl Rect {
    fn new(origin: In<usize>, region: &In<usize>, row_pitch: usize, slice_pitch: usize) -> Result<Self> {
        let shape = Shape::new(region.triple("region")?, row_pitch, slice_pitch)?;
        let [row, slice] = shape.pitches();
        ensure!(
            slice.is_multiple_of(row),
            CL_INVALID_VALUE,
            "slice pitch {slice} is not a multiple of row pitch {row}"
        );
        Ok(Self { offset: shape.offset_of(origin.triple("an origin")?)?, shape })
    }

    fn of_buffer(&self, buffer: &Arc<Memory>) -> Result<Block> {
        buffer.block(self.offset, self.shape)
    }

    fn of_host(&self, ptr: *const c_void) -> Result<Block> {
        host_block(ptr, self.offset, self.shape)
    }
}

/// The two calls differ only in direction, and have too many parameters to write twice.
macro_rules! rectangular_transfer {
    ($name:ident, $pointer:ty, $direction:ident, $kind:ident) => {
        #[entry]
        fn $name(
            queue: cl_command_queue,
            buffer: cl_mem,
            blocking: cl_bool,
            buffer_origin: In<usize>,
            host_origin: In<usize>,
            region: In<usize>,
            buffer_row_pitch: usize,
            buffer_slice_pitch: usize,
            host_row_pitch: usize,
            host_slice_pitch: usize,
            ptr: $pointer,
            order: Order,
        ) -> Result {
            let place = order.on(queue)?.blocking(blocking);
            let buffer = place.context().buffer(buffer)?;
            let block = Rect::new(buffer_origin, &region, buffer_row_pitch, buffer_slice_pitch)?.of_buffer(&buffer)?;
            let host = Rect::new(host_origin, &region, host_row_pitch, host_slice_pitch)?.of_host(ptr)?;
            place.$direction($kind, &buffer, block, host)
        }
    };
}

rectangular_transfer!(clEnqueueReadBufferRect, *mut c_void, read, CL_COMMAND_READ_BUFFER_RECT);
rectangular_transfer!(clEnqueueWriteBufferRect, *const c_void, write, CL_COMMAND_WRITE_BUFFER_RECT);

transfer! {
    clEnqueueCopyBufferRect, clCommandCopyBufferRectKHR, CL_COMMAND_COPY_BUFFER_RECT,
    |context| (
        source: cl_mem,
        target: cl_mem,
        source_origin: In<usize>,
        target_origin: In<usize>,
        region: In<usize>,
        source_row_pitch: usize,
        source_slice_pitch: usize,
        target_row_pitch: usize,
        target_slice_pitch: usize,
    ) {
        let (source, target) = (context.buffer(source)?, context.buffer(target)?);
        let from = Rect::new(source_origin, &region, source_row_pitch, source_slice_pitch)?;
        let to = Rect::new(target_origin, &region, target_row_pitch, target_slice_pitch)?;
        ensure!(
            !Arc::ptr_eq(&source, &target) || from.shape == to.shape,
            CL_INVALID_VALUE,
            "a copy within one buffer needs equal pitches, but they are {:?} and {:?}",
            from.shape.pitches(),
            to.shape.pitches()
        );
        from.of_buffer(&source)?.copy_apart(to.of_buffer(&target)?)
    }
}

transfer! {
    clEnqueueFillBuffer, clCommandFillBufferKHR, CL_COMMAND_FILL_BUFFER,
    |context| (buffer: cl_mem, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize,) {
        let block = context.buffer(buffer)?.block(offset, Shape::linear(size))?;
        // SAFETY: what the specification asks of `pattern`.
        block.fill(unsafe { fill_pattern(pattern, pattern_size, offset, size) }?)
    }
}

#[entry]
fn clEnqueueMapBuffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    order: Order,
) -> Result<*mut c_void> {
    let place = order.on(queue)?.blocking(blocking);
    let buffer = place.context().buffer(buffer)?;
    ensure!(size > 0, CL_INVALID_VALUE, "size is 0");
    place.map(CL_COMMAND_MAP_BUFFER, &buffer, flags, buffer.block(offset, Shape::linear(size))?)
}
