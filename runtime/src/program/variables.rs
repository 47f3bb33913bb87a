//! The application's way to a program's variables.

use super::Program;
use crate::device::Device;
use crate::handle::Object;
use crate::memory::{Block, Shape};
use crate::{Result, ensure, error};

impl Program {
    /// `bytes` bytes of the variable with this name, for a command that reads or writes them.
    pub fn variable(&self, device: &Device, name: &[u8], offset: usize, bytes: usize, writes: bool) -> Result<Block> {
        let linked = self.latest_build(device).linked.ok_or_else(|| {
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "program {:p} is not built for the queue's device", self.raw())
        })?;
        let (module, shown) = (linked.program.module(), String::from_utf8_lossy(name));
        let (id, access) = module
            .host_variable(name)
            .ok_or_else(|| error!(CL_INVALID_ARG_VALUE, "the program has no global variable \"{shown}\""))?;
        let (is_allowed, verb) = if writes { (access.writes, "write") } else { (access.reads, "read") };
        ensure!(is_allowed, CL_INVALID_OPERATION, "the module does not let the host {verb} \"{shown}\"");
        let size = module.objects[id].bytes as usize;
        let fits = offset <= size && bytes <= size - offset;
        ensure!(fits, CL_INVALID_VALUE, "{bytes} bytes from offset {offset} are outside the {size} of \"{shown}\"");
        let address = linked.data.addresses(module)(id) as usize + offset;
        // SAFETY: these bytes are the variable's, which lives as long as the executable.
        Ok(unsafe { Block::held_by(linked, address, Shape::linear(bytes), true) })
    }
}
