//! Pipes, through the helpers of the library.

use std::rc::Rc;

use davit_clc::limits::{ALIGNMENT, TYPE_BYTES};
use davit_ir::{self as ir, Args, ImageAccess};
use spirv::Op;

use super::{Body, Made};
use crate::Result;
use crate::types::{Shape, Type};
use crate::words::Instruction;

impl Body<'_, '_> {
    /// A pipe that is open for writing or not, and the operands that follow it, `count` in all.
    fn pipe_operands(&mut self, it: &Instruction, first: usize, count: usize, writes: Option<bool>) -> Result<Args> {
        let Shape::Pipe(access) = self.operand(it, first)?.ty.shape else {
            bail!("%{} is not a pipe", it.word(first)?)
        };
        ensure!(writes.is_none_or(|writes| writes == (access == ImageAccess::WriteOnly)), "the pipe is {access:?}");
        self.values(it, first..first + count)
    }

    /// The start of the names of the helpers for an instruction whose first operand is at `first`, and where its pipe is.
    fn pipe_scope(&self, it: &Instruction, first: usize, has_scope: bool) -> Result<(String, usize)> {
        Ok(if has_scope { (format!("{}_", self.scope(it, first)?), first + 1) } else { (String::new(), first) })
    }

    pub(super) fn pipe(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        use Op::*;
        let writes =
            matches!(it.op, WritePipe | ReservedWritePipe | ReserveWritePipePackets | GroupReserveWritePipePackets);
        let (statement, args) = match it.op {
            ReadPipe | WritePipe | ReservedReadPipe | ReservedWritePipe => {
                let is_reserved = matches!(it.op, ReservedReadPipe | ReservedWritePipe);
                let count = if is_reserved { 4 } else { 2 };
                let (bytes, align) = (self.unit.integer(it.word(2 + count)?)?, self.unit.integer(it.word(3 + count)?)?);
                ensure!(
                    (1..=TYPE_BYTES).contains(&bytes) && align <= ALIGNMENT,
                    "no packet has {bytes} bytes, aligned to {align}"
                );
                let statement = davit_builtins::pipe::transfer(writes, is_reserved, bytes, align);
                (statement, self.pipe_operands(it, 2, count, Some(writes))?)
            }
            ReserveReadPipePackets
            | ReserveWritePipePackets
            | GroupReserveReadPipePackets
            | GroupReserveWritePipePackets => {
                let has_scope = matches!(it.op, GroupReserveReadPipePackets | GroupReserveWritePipePackets);
                let (scope, first) = self.pipe_scope(it, 2, has_scope)?;
                let statement = format!("return __davit_{scope}reserve_pipe(a, {}, b)", u8::from(!writes));
                (statement, self.pipe_operands(it, first, 2, Some(writes))?)
            }
            IsValidReserveId => ("return __davit_is_valid_reservation(a)".into(), self.values(it, 2..3)?),
            GetNumPipePackets => ("return __davit_packets_in_pipe(a)".into(), self.pipe_operands(it, 2, 1, None)?),
            GetMaxPipePackets => ("return __davit_pipe_capacity(a)".into(), self.pipe_operands(it, 2, 1, None)?),
            _ => return Ok(None),
        };
        self.call_helpers(it, ty.lower(), statement, &args).map(Some)
    }

    pub(super) fn commit(&mut self, it: &Instruction) -> Result {
        let writes = matches!(it.op, Op::CommitWritePipe | Op::GroupCommitWritePipe);
        let (scope, first) =
            self.pipe_scope(it, 0, matches!(it.op, Op::GroupCommitReadPipe | Op::GroupCommitWritePipe))?;
        let args = self.pipe_operands(it, first, 2, Some(writes))?;
        let statement = format!("__davit_{scope}commit_pipe(a, {}, b)", u8::from(!writes));
        self.call_helpers(it, ir::Type::VOID, statement, &args).map(drop)
    }
}
