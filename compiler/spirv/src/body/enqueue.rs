//! Enqueuing from the device, through the helpers of the library.

use std::rc::Rc;

use davit_clc::limits::ALIGNMENT;
use davit_ir::{self as ir, ArgKind, Cast, EnqueuedBlock, KernelArg, Linkage, Object, Scalar, SlotData, Space, Value};
use spirv::Op;

use super::{Body, Made, Operand};
use crate::Result;
use crate::types::{self, Kind, Shape, Type};
use crate::words::Instruction;

/// The positions of operands of `OpEnqueueKernel`. The size of the captures, their alignment, and the sizes of local
/// memory follow those.
const INVOKE: usize = 8;
const CAPTURES: usize = 9;
const NDRANGE_BYTES: u64 = 80;

impl Body<'_, '_> {
    pub(super) fn enqueue(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        // The last argument of the helper that enqueues.
        let how = 2 * u8::from(self.unit.settings.debugs);
        let (call, operands) = match it.op {
            Op::BuildNDRange => return self.ndrange(it, ty).map(Some),
            Op::EnqueueKernel => {
                let mut args = self.values(it, 2..INVOKE)?;
                args.extend([self.block_tag(it)?, self.pointer(it, CAPTURES)?.value, self.local_sizes(it)?]);
                let statement = format!("return __davit_enqueue(a, b, c, d, e, f, g, h, i, {how})");
                return self.call_helpers(it, ty.lower(), statement, &args).map(Some);
            }
            Op::EnqueueMarker => (&*format!("enqueue(a, 0, 0, b, c, d, 0, 0, 0, {})", how | 1), 4),
            Op::GetDefaultQueue => ("default_queue()", 0),
            Op::CreateUserEvent => ("create_user_event()", 0),
            Op::IsValidEvent => ("is_valid_event(a)", 1),
            Op::GetKernelWorkGroupSize => ("block_group_size()", 0),
            Op::GetKernelPreferredWorkGroupSizeMultiple => ("block_group_multiple()", 0),
            Op::GetKernelNDrangeSubGroupCount => ("block_sub_groups(a)", 1),
            Op::GetKernelNDrangeMaxSubGroupSize => ("block_sub_group_size(a)", 1),
            Op::GetKernelMaxNumSubgroups => ("block_most_sub_groups()", 0),
            Op::GetKernelLocalSizeForSubgroupCount => ("block_items_for_sub_groups(a)", 1),
            _ => return Ok(None),
        };
        let args = self.values(it, 2..2 + operands)?;
        self.call_helpers(it, ty.lower(), format!("return __davit_{call}"), &args).map(Some)
    }

    pub(super) fn on_event(&mut self, it: &Instruction) -> Result {
        let (call, operands) = match it.op {
            Op::RetainEvent => ("retain_event(a)", 1),
            Op::ReleaseEvent => ("release_event(a)", 1),
            Op::SetUserEventStatus => ("set_user_event_status(a, b)", 2),
            _ => ("capture_profile(a, b, c)", 3),
        };
        let args = self.values(it, 0..operands)?;
        self.call_helpers(it, ir::Type::VOID, format!("__davit_{call}"), &args).map(drop)
    }

    /// Stores an integer of any width as the word of this index.
    fn put_word(&mut self, array: Value, index: u64, Operand { value, ty }: Operand) -> Result {
        ensure!(ty.kind() == Some(Kind::Int) && ty.parts() == 0, "a size must be an integer");
        let (address, word) = (self.offset(array, 8 * index), self.resize(Cast::Zext, value, Scalar::I64));
        self.store(address, word, &Type::number(Kind::Int, ir::Type::I64), false)
    }

    fn ndrange(&mut self, it: &Instruction, ty: &Type) -> Result<Value> {
        ensure!(
            ty.is_aggregate() && ty.bytes()? == NDRANGE_BYTES,
            "its result must be a struct of {NDRANGE_BYTES} bytes"
        );
        let (range, first) = (self.slot(it.word(1)?, ty)?, self.operand(it, 2)?.ty);
        let dims = first.parts().max(1);
        ensure!(dims <= 3, "a range has at most 3 dimensions");
        self.push(ir::Op::Zero { bytes: NDRANGE_BYTES as u32, align: 8 }, ir::Type::VOID, &[range]);
        let value = self.f.constant(ir::Type::I64, dims);
        self.put_word(range, 0, Operand { value, ty: Type::number(Kind::Int, ir::Type::I64) })?;
        // The global size, the local size and the offset.
        for (position, word) in [(2, 4), (3, 7), (4, 1)] {
            let sizes = self.like(it, position, &first)?;
            for dim in 0..dims {
                let size = if first.is_aggregate() {
                    let (offset, ty) = first.part(dim)?;
                    let address = self.offset(sizes, offset);
                    Operand { value: self.load(address, &ty, false)?, ty }
                } else {
                    Operand { value: sizes, ty: first.clone() }
                };
                self.put_word(range, word + dim, size)?;
            }
        }
        Ok(range)
    }

    /// The address of an array of them. LLVM's translator gives a pointer to each, in place of its value.
    fn local_sizes(&mut self, it: &Instruction) -> Result<Value> {
        let positions = CAPTURES + 3..it.words.len();
        let bytes = 8 * positions.len().max(1) as u64;
        let array = self.add_slot(SlotData { name: "(local sizes)".into(), bytes, align: 8 });
        for (index, position) in (0..).zip(positions) {
            let mut size = self.operand(it, position)?;
            if let Ok(ty) = self.unit.pointee(&size.ty) {
                size = Operand { value: self.load(size.value, &ty, false)?, ty };
            }
            self.put_word(array, index, size)?;
        }
        Ok(array)
    }

    /// Asks for a kernel that runs the block, and gives the address that names it.
    fn block_tag(&mut self, it: &Instruction) -> Result<Value> {
        let id = it.word(INVOKE)?;
        let Some((function, declaration)) = self.unit.functions.get(&id).cloned() else {
            bail!("%{id} is not a function")
        };
        let is_pointer = |(_, ty): &(_, Rc<Type>)| matches!(ty.shape, Shape::Pointer(..));
        let parameters = &declaration.parameters;
        ensure!(
            matches!(declaration.result.shape, Shape::Void) && parameters.iter().all(is_pointer),
            "a block must take only pointers, and return nothing"
        );
        ensure!(it.words.len() == CAPTURES + 2 + parameters.len(), "it needs a size for each pointer to local memory");
        let (bytes, align) =
            (self.unit.integer(it.word(CAPTURES + 1)?)?, self.unit.integer(it.word(CAPTURES + 2)?)?.max(1));
        let is_possible = bytes <= u32::MAX.into() && align.is_power_of_two() && align <= ALIGNMENT;
        ensure!(is_possible, "no block captures {bytes} bytes, aligned to {align}");
        let captures = self.captures(it, bytes)?;
        self.unit.spend(1024 * (parameters.len() + captures.len()) as u64)?;

        let (name, linkage, space) = (self.unit.notes.label(id), Linkage::Internal, Space::Constant);
        let tag = Object { name, linkage, space, bytes: 1, align: 1, init: Vec::new(), relocations: Vec::new() };
        let tag = self.unit.module.objects.push(tag);
        let (captured_bytes, align, uniform_groups) =
            (bytes as u32, align as u32, self.unit.settings.uniform_work_groups);
        self.unit.enqueued.push(EnqueuedBlock { tag, function, captured_bytes, align, captures, uniform_groups });
        Ok(self.f.intern(ir::Op::Object(tag), ir::Type::PTR, &[]))
    }

    /// The captures that become arguments, if the pointer to them was cast from one to a struct. Any other pointers among
    /// them are looked up as the kernel uses them.
    fn captures(&mut self, it: &Instruction, bytes: u64) -> Result<Vec<(u32, KernelArg)>> {
        let address = self.pointer(it, CAPTURES)?.value;
        self.unit.spend(self.values.len() as u64)?;
        let aliases = self.values.iter().filter(|(_, operand)| operand.value == address);
        let targets = aliases.filter_map(|(&id, operand)| Some((id, self.unit.pointee(&operand.ty).ok()?)));
        let structs =
            targets.filter(|(_, ty)| matches!(ty.shape, Shape::Struct(_)) && ty.bytes().is_ok_and(|own| own >= bytes));
        let Some((_, ty)) = structs.min_by_key(|&(id, _)| id) else { return Ok(Vec::new()) };
        let argument = |index: u64| {
            let (offset, member) = ty.part(index).ok()?;
            let kind = match member.shape {
                Shape::Pointer(class, _) => ArgKind::Pointer(types::space(class).filter(|&it| it != Space::Local)?),
                Shape::Image(kind, access) => ArgKind::Image(kind, access),
                Shape::Sampler => ArgKind::Sampler,
                Shape::Pipe(access) => ArgKind::Pipe(access),
                _ => return None,
            };
            (offset + member.bytes().ok()? <= bytes)
                .then(|| (offset as u32, KernelArg::plain(format!("member {index}"), kind)))
        };
        Ok((0..ty.parts()).filter_map(argument).collect())
    }
}
