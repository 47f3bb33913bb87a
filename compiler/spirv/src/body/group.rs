//! What work-items know of each other and do together: built-in variables, barriers and collectives.

use std::rc::Rc;

use davit_ir as ir;
use spirv::{BuiltIn, GroupOperation, MemorySemantics, Op, Scope};

use super::{Body, Made};
use crate::types::Sign::{Signed, Unsigned};
use crate::types::{Kind, Sign, Type};
use crate::words::Instruction;
use crate::{Id, Result};

/// The function of OpenCL C that gives a built-in variable's value, and whether it takes a dimension.
fn query(built_in: BuiltIn) -> Option<(&'static str, bool)> {
    Some(match built_in {
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return None,
    })
}

/// How a reduction or a scan combines values.
fn combination(op: Op) -> Option<(&'static str, Sign)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd | Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => ("add", Unsigned),
        Op::GroupIMulKHR | Op::GroupFMulKHR | Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => ("mul", Unsigned),
        Op::GroupSMin | Op::GroupFMin | Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => ("min", Signed),
        Op::GroupSMax | Op::GroupFMax | Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => ("max", Signed),
        Op::GroupUMin | Op::GroupNonUniformUMin => ("min", Unsigned),
        Op::GroupUMax | Op::GroupNonUniformUMax => ("max", Unsigned),
        Op::GroupBitwiseAndKHR | Op::GroupNonUniformBitwiseAnd => ("and", Unsigned),
        Op::GroupBitwiseOrKHR | Op::GroupNonUniformBitwiseOr => ("or", Unsigned),
        Op::GroupBitwiseXorKHR | Op::GroupNonUniformBitwiseXor => ("xor", Unsigned),
        Op::GroupLogicalAndKHR | Op::GroupNonUniformLogicalAnd => ("logical_and", Unsigned),
        Op::GroupLogicalOrKHR | Op::GroupNonUniformLogicalOr => ("logical_or", Unsigned),
        Op::GroupLogicalXorKHR | Op::GroupNonUniformLogicalXor => ("logical_xor", Unsigned),
        _ => return None,
    })
}

/// The formula, after the scope's prefix, of an instruction whose operands all follow its scope.
fn exchange(it: &Instruction) -> Option<&'static str> {
    Some(match it.op {
        Op::GroupAll => "all(a)",
        Op::GroupAny => "any(a)",
        Op::GroupNonUniformElect => "elect()",
        Op::GroupNonUniformAll => "non_uniform_all(a)",
        Op::GroupNonUniformAny => "non_uniform_any(a)",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal(a)",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast(a, (uint)b)",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first(a)",
        Op::GroupNonUniformBallot => "ballot(a)",
        Op::GroupNonUniformInverseBallot => "inverse_ballot(a)",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract(a, (uint)b)",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb(a)",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb(a)",
        Op::GroupNonUniformShuffle => "shuffle(a, (uint)b)",
        Op::GroupNonUniformShuffleXor => "shuffle_xor(a, (uint)b)",
        Op::GroupNonUniformShuffleUp => "shuffle_up(a, (uint)b)",
        Op::GroupNonUniformShuffleDown => "shuffle_down(a, (uint)b)",
        Op::GroupNonUniformRotateKHR if it.words.len() > 5 => "clustered_rotate(a, (int)b, (uint)c)",
        Op::GroupNonUniformRotateKHR => "rotate(a, (int)b)",
        _ => return None,
    })
}

/// A call whose first argument is `a`, made for each lane if it is to give a vector. OpenCL C has few such calls.
fn lane_by_lane(call: String, ty: &Type, sign: Sign) -> String {
    if ty.parts() == 0 {
        return call;
    }
    let lanes: Vec<_> = (0..ty.parts().min(16)).map(|lane| call.replacen("(a", &format!("(a.s{lane:x}"), 1)).collect();
    format!("({})({})", ty.name(sign).unwrap_or_default(), lanes.join(", "))
}

impl Body<'_, '_> {
    /// The address of a private copy of a built-in variable.
    pub(super) fn built_in(&mut self, id: Id, built_in: BuiltIn, ty: &Type) -> Result<ir::Value> {
        let Some((name, has_dimensions)) = query(built_in) else { bail!("OpenCL has no variable {built_in:?}") };
        ensure!(ty.kind() == Some(Kind::Int), "the variable {built_in:?} must hold integers");
        let text =
            if has_dimensions { format!("(ulong3)({name}(0), {name}(1), {name}(2))") } else { format!("{name}()") };
        let variable = Instruction { op: Op::Load, words: &[], number: self.number };
        self.at_entry(|body| {
            let (slot, value) = (body.slot(id, ty)?, body.formula(&variable, ty, &text, &[], &[])?);
            body.store(slot, value, ty, false).map(|()| slot)
        })
    }

    /// The start of the names of OpenCL C's functions for a scope of execution.
    pub(super) fn scope(&self, it: &Instruction, position: usize) -> Result<&'static str> {
        match u32::try_from(self.unit.integer(it.word(position)?)?).ok().and_then(Scope::from_u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => bail!("its scope must be Workgroup or Subgroup"),
        }
    }

    pub(super) fn group(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        if let Some(old) = self.atomic(it, ty)? {
            return Ok(Some(old));
        }
        let after = |first: usize| (first..it.words.len()).collect::<Vec<_>>();
        let (text, positions, sign) = if let Some(text) = exchange(it) {
            let text = format!("{}_{text}", self.scope(it, 2)?);
            let is_ballot = it.op == Op::GroupNonUniformBallot;
            (if is_ballot { text } else { lane_by_lane(text, ty, Unsigned) }, after(3), Unsigned)
        } else if let Some((how, sign)) = combination(it.op) {
            let is_uniform = !(Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&it.op);
            let (who, scope) = (if is_uniform { "" } else { "_non_uniform" }, self.scope(it, 2)?);
            let text = match it.named(3, "group operation", GroupOperation::from_u32)? {
                GroupOperation::Reduce => format!("{scope}{who}_reduce_{how}(a)"),
                GroupOperation::InclusiveScan => format!("{scope}{who}_scan_inclusive_{how}(a)"),
                GroupOperation::ExclusiveScan => format!("{scope}{who}_scan_exclusive_{how}(a)"),
                GroupOperation::ClusteredReduce => format!("{scope}_clustered_reduce_{how}(a, (uint)b)"),
                other => bail!("the device lacks the group operation {other:?}"),
            };
            // A group's functions take small integers as `int`, whose extremes a scan may give.
            let is_promoted =
                ty.kind() == Some(Kind::Int) && ty.lower().elem.bytes() < 4 && matches!(how, "min" | "max");
            let element = ty.element().unwrap_or_else(|_| ty.clone()).name(sign).unwrap_or_default();
            let text = if is_promoted { format!("convert_{element}_sat({text})") } else { text };
            (lane_by_lane(text, ty, sign), after(4), sign)
        } else {
            let Some((text, positions)) = self.other_collective(it, ty)? else { return Ok(None) };
            (text, positions, Unsigned)
        };
        self.formula(it, ty, &text, &positions, &[sign]).map(Some)
    }

    fn other_collective(&mut self, it: &Instruction, ty: &Type) -> Result<Option<(String, Vec<usize>)>> {
        Ok(Some(match it.op {
            Op::GroupBroadcast => {
                let item = match self.operand(it, 4)?.ty.parts() {
                    0 => "(uint)b",
                    2 => "b.x, b.y",
                    _ => "b.x, b.y, b.z",
                };
                (lane_by_lane(format!("{}_broadcast(a, {item})", self.scope(it, 2)?), ty, Unsigned), vec![3, 4])
            }
            Op::GroupNonUniformBallotBitCount => {
                let names = |number| ["bit_count", "inclusive_scan", "exclusive_scan"].get(number as usize).copied();
                (format!("{}_ballot_{}(a)", self.scope(it, 2)?, it.named(3, "way to count bits", names)?), vec![4])
            }
            Op::GroupAsyncCopy => {
                (format!("async_{}_strided_copy(a, b, c, d, e)", self.scope(it, 2)?), (3..8).collect())
            }
            // One clock serves every scope.
            Op::ReadClockKHR => (format!("clock_read{}_device()", if ty.parts() > 0 { "_hilo" } else { "" }), vec![]),
            _ => return Ok(None),
        }))
    }

    pub(super) fn barrier(&mut self, it: &Instruction) -> Result {
        if it.op == Op::GroupWaitEvents {
            return self.effect(it, "wait_group_events(a, b)", &[1, 2], &[Signed]);
        }
        // Scopes and semantics that are not constant may be any.
        let memory = usize::from(it.op == Op::ControlBarrier);
        let is_wide = !self.unit.integer(it.word(memory)?).is_ok_and(|scope| scope > Scope::Device as u64);
        let semantics =
            MemorySemantics::from_bits_truncate(self.unit.integer(it.word(memory + 1)?).unwrap_or(!0) as u32);
        let kinds =
            [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY, MemorySemantics::IMAGE_MEMORY];
        let flags: u32 = (0..).zip(kinds).map(|(bit, kind)| u32::from(semantics.contains(kind)) << bit).sum();
        let scope = if is_wide { "memory_scope_device" } else { "memory_scope_work_group" };
        let text = match it.op {
            Op::ControlBarrier => format!("{}_barrier({flags}, {scope})", self.scope(it, 0)?),
            // Translators give `mem_fence` an order or none, by their age.
            _ => match self.memory_order(it, memory + 1)? {
                "memory_order_relaxed" => format!("mem_fence({flags})"),
                order => format!("atomic_work_item_fence({flags}, {order}, {scope})"),
            },
        };
        self.effect(it, &text, &[], &[])
    }
}
