//! Pipes.

use davit_runtime::memory::{Memory, Pipe};

use crate::memory::publish;
use crate::prelude::*;

#[entry]
fn clCreatePipe(
    context: cl_context,
    flags: cl_mem_flags,
    packet_bytes: u32,
    capacity: u32,
    properties: *const isize,
) -> Result<cl_mem> {
    let context = Context::active(context)?;
    ensure!(properties.is_null(), CL_INVALID_VALUE, "properties is {properties:p}, but must be null");
    Ok(publish(Memory::new_pipe(context, flags, Pipe { packet_bytes, capacity })?, Vec::new()))
}

#[entry]
fn clGetPipeInfo(pipe: cl_mem, name: cl_pipe_info, query: Query) -> Result {
    let pipe = Memory::from_raw(pipe)?.as_pipe()?;
    match name {
        CL_PIPE_PACKET_SIZE => query.uint(pipe.packet_bytes),
        CL_PIPE_MAX_PACKETS => query.uint(pipe.capacity),
        CL_PIPE_PROPERTIES => query.slice::<isize>(&[]),
        _ => unknown_query(name),
    }
}
