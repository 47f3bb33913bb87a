//! Pipes. Their memory is a buffer that only the library's functions understand, and that the host cannot reach.

use std::sync::Arc;

use davit_builtins::pipe;

use super::{Flags, Memory, Storage};
use crate::cl::*;
use crate::context::Context;
use crate::device::{ALIGNMENT, allocation_blame, max_allocation_bytes};
use crate::handle::Object;
use crate::{Result, ensure, error, like};

#[derive(Clone, Copy)]
pub struct Pipe {
    pub packet_bytes: u32,
    pub capacity: u32,
}

impl Pipe {
    pub const MAX_PACKET_BYTES: u32 = 1 << 16;
}

impl Memory {
    pub fn new_pipe(context: Arc<Context>, flags: cl_mem_flags, shape: Pipe) -> Result<Self> {
        let (Pipe { packet_bytes, capacity }, usual) = (shape, CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS);
        ensure!(
            flags & !usual == 0,
            CL_INVALID_VALUE,
            "flags is {flags:#x}, but a pipe takes only CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS"
        );
        let largest = like::answer(CL_DEVICE_PIPE_MAX_PACKET_SIZE, Pipe::MAX_PACKET_BYTES.into());
        ensure!(
            (1..=largest).contains(&packet_bytes.into()),
            CL_INVALID_PIPE_SIZE,
            "pipe_packet_size {packet_bytes} must be from 1 to CL_DEVICE_PIPE_MAX_PACKET_SIZE, {largest}{}",
            like::blame(CL_DEVICE_PIPE_MAX_PACKET_SIZE, largest)
        );
        ensure!(capacity > 0, CL_INVALID_PIPE_SIZE, "pipe_max_packets is 0");
        let (most, limit) = (pipe::MOST_PACKETS, max_allocation_bytes());
        ensure!(
            capacity <= most && pipe::bytes(packet_bytes, capacity) <= limit,
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "{capacity} packets of {packet_bytes} bytes do not fit: a pipe has at most {most} packets and {limit} bytes{}",
            allocation_blame()
        );
        let storage = Storage::zeroed(pipe::bytes(packet_bytes, capacity) as usize, ALIGNMENT)?;
        let (header, address, bytes) = (pipe::header(packet_bytes, capacity), storage.address, storage.bytes);
        // SAFETY: the memory is new, and starts with room for this.
        unsafe { (address as *mut u8).copy_from(header.as_ptr(), header.len()) };
        let mut memory =
            Self::new(context, Flags::new(if flags == 0 { usual } else { flags })?, Arc::new(storage), address, bytes);
        memory.pipe = Some(shape);
        Ok(memory)
    }

    pub fn as_pipe(&self) -> Result<Pipe> {
        self.pipe.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "memory object {:p} is not a pipe", self.raw()))
    }
}
