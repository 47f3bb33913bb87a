//! What a debugger is told of a function that Cranelift compiles, and the instructions that stand for its stops.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, SourceLoc, types};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{Final, MachBufferFinalized};
use cranelift_entity::SecondaryMap;
use davit_abi::debug::{FunctionMap, Owner, RESULT, STOP, Unwinding};
use davit_ir::{Block, Function, Span, Value};

use super::translate::Translator;
use crate::dwarf::frames::{FRAME_POINTER, LINK, STACK_POINTER, register_number};

/// Source locations from this one on are indices of owners. Those below are the marks of stand-ins.
pub const FIRST_OWNER: u32 = 1 << 30;

// The words of the anchor: see `FunctionMap`.
const CONTEXT_AT: i32 = 0;
const COPY_AT: i32 = 8;
const RESULT_AT: i32 = 16;
const ANCHOR_BYTES: u32 = 24;

/// The owners of a function's instructions so far.
#[derive(Default)]
pub struct Mapping {
    owners: Vec<Owner>,
    /// If the function has stops.
    anchor: Option<clif::StackSlot>,
    has_result: bool,
    /// The last stop before each block's end, and before the current instruction.
    at_end: SecondaryMap<Block, Option<usize>>,
    last_stop: Option<usize>,
}

impl Mapping {
    /// Only code for the plain path can have stops.
    pub fn with_stops(f: &Function, out: &mut clif::Function) -> Option<Self> {
        let has = |op| f.values.values().any(|inst| inst.op == op);
        if !has(STOP) {
            return None;
        }
        let anchor = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, ANCHOR_BYTES, 3);
        // Its callers take the result from memory, and expect nothing of these registers.
        let has_result = has(RESULT);
        out.signature.returns.extend([types::I64, types::F64].map(clif::AbiParam::new).iter().filter(|_| has_result));
        Some(Self { anchor: Some(out.create_sized_stack_slot(anchor)), has_result, ..Self::default() })
    }

    pub fn has_stops(&self) -> bool {
        self.anchor.is_some()
    }

    pub fn finish(&self, buffer: &MachBufferFinalized<Final>) -> FunctionMap {
        let mut ranges = buffer.get_srclocs_sorted().to_vec();
        ranges.dedup_by_key(|range| range.loc);
        let owner = |loc: SourceLoc| self.owners.get(loc.bits().checked_sub(FIRST_OWNER)? as usize).copied();
        let rows = ranges.iter().filter_map(|range| Some((range.start, owner(range.loc)?))).collect();
        let place = self.anchor.zip(buffer.frame_layout());
        let anchor = place.map_or(0, |(slot, frame)| frame.frame_to_fp_offset - frame.stackslots[slot].offset);
        FunctionMap { rows, unwinding: unwinding(buffer), anchor }
    }
}

impl Translator<'_> {
    fn own(&mut self, owner: Option<Owner>) {
        let Some(Mapping { owners, .. }) = &mut self.mapping else { return };
        owners.extend(owner);
        let location = owner.map(|_| SourceLoc::new(FIRST_OWNER + owners.len() as u32 - 1));
        self.b.set_srcloc(location.unwrap_or_default());
    }

    fn keep(&mut self, anchor: clif::StackSlot, value: clif::Value, at: i32) {
        let place = self.b.ins().stack_addr(types::I64, anchor, 0);
        self.b.ins().store(MemFlagsData::trusted(), value, place, at);
    }

    /// A block goes on with the statement of the latest block before it that leads to it.
    pub fn map_block(&mut self, block: Block, latest: Option<Block>) {
        let Some(mapping @ &mut Mapping { anchor: Some(anchor), .. }) = self.mapping.as_mut() else { return };
        mapping.last_stop = latest.and_then(|latest| mapping.at_end[latest]);
        mapping.at_end[block] = mapping.last_stop;
        let owner = mapping.last_stop.map(Owner::After);
        self.own(owner);
        if latest.is_none() {
            let (context, zero) = (self.value(self.f.params()[0]), self.b.ins().iconst(types::I32, 0));
            self.keep(anchor, context, CONTEXT_AT);
            self.keep(anchor, zero, COPY_AT);
        }
    }

    /// Gives the next instructions their owner. Tells whether this one is only for a debugger, and so is done with.
    pub fn map_instruction(&mut self, block: Block, value: Value) -> bool {
        let (inst, Some(mapping)) = (&self.f[value], &mut self.mapping) else { return false };
        let Some(anchor) = mapping.anchor else {
            if inst.span != Span::NONE {
                self.own(Some(Owner::Line(inst.span)));
            }
            return false;
        };
        match inst.op {
            STOP => {
                let stop = self.f.bits(inst.args[1]).expect("a stop's index is a constant") as usize;
                (mapping.last_stop, mapping.at_end[block]) = (Some(stop), Some(stop));
                let (copy, context) = (self.value(inst.args[0]), self.value(self.f.params()[0]));
                self.keep(anchor, copy, COPY_AT);
                // The stop needs an instruction of its own, which changes nothing.
                self.own(Some(Owner::Stop(stop)));
                self.keep(anchor, context, CONTEXT_AT);
                self.own(Some(Owner::After(stop)));
            }
            RESULT => {
                let bits = self.value(inst.args[0]);
                self.keep(anchor, bits, RESULT_AT);
            }
            _ => return false,
        }
        true
    }

    /// What the function returns for a debugger to show, as an integer and as a float.
    pub fn shown_result(&mut self) -> Option<[clif::Value; 2]> {
        let anchor = self.mapping.as_ref().filter(|mapping| mapping.has_result)?.anchor?;
        let place = self.b.ins().stack_addr(types::I64, anchor, 0);
        Some([types::I64, types::F64].map(|ty| self.b.ins().load(ty, MemFlagsData::trusted(), place, RESULT_AT)))
    }
}

fn unwinding(buffer: &MachBufferFinalized<Final>) -> Vec<(u32, Unwinding)> {
    /// The number of that class of registers, whose type Cranelift does not export.
    const INTEGERS: u8 = 0;
    let (mut rules, mut clobbers) = (Vec::new(), 0);
    for &(at, ref note) in &buffer.unwind_info {
        match *note {
            UnwindInst::PushFrameRegs { offset_upward_to_caller_sp: up } => {
                rules.extend([(at, Unwinding::Frame(STACK_POINTER, up)), (at, Unwinding::Saved(FRAME_POINTER, up))]);
                rules.push((at, Unwinding::Saved(LINK, up - 8)));
            }
            UnwindInst::DefineNewFrame { offset_upward_to_caller_sp: up, offset_downward_to_clobbers: down } => {
                // A leaf on AArch64 may have no frame.
                rules.extend((!rules.is_empty()).then_some((at, Unwinding::Frame(FRAME_POINTER, up))));
                clobbers = up + down;
            }
            UnwindInst::SaveReg { clobber_offset, reg } if reg.class() as u8 == INTEGERS => {
                rules.push((at, Unwinding::Saved(register_number(reg.hw_enc()), clobbers - clobber_offset)));
            }
            _ => {}
        }
    }
    // Cranelift says nothing of epilogues. One ends with `ret`, which on x86-64 follows `mov rsp, rbp; pop rbp`.
    let (end, last): (&[u8], u32) = if cfg!(target_arch = "aarch64") {
        (&[0xc0, 0x03, 0x5f, 0xd6], 4)
    } else {
        (&[0x48, 0x89, 0xec, 0x5d, 0xc3], 1)
    };
    for (_, at) in buffer.data().windows(end.len()).zip(0..).filter(|&(bytes, at)| bytes == end && at % last == 0) {
        let after = at + end.len() as u32;
        rules.extend([(after - last, Unwinding::Returning), (after, Unwinding::AsBefore)]);
    }
    rules
}
