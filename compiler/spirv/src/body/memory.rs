//! Variables, pointers, loads and stores.

use std::rc::Rc;

use davit_ir::{self as ir, Binary, Cast, Cond, Mem, Scalar, SlotData, Space, Value};
use spirv::{MemoryAccess, Op, StorageClass};

use super::{Body, Made, Operand};
use crate::types::{self, Kind, Shape, Sign, Type};
use crate::words::Instruction;
use crate::{Id, Result};

impl Body<'_, '_> {
    pub(super) fn memory(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        Ok(Some(match it.op {
            Op::Variable => {
                let (id, held) = (it.word(1)?, self.unit.pointee(ty)?);
                ensure!(it.word(2)? == StorageClass::Function as u32, "its storage class must be Function");
                let slot = self.slot(id, &held)?;
                if it.words.len() > 3 {
                    let value = self.like(it, 3, &held)?;
                    self.store(slot, value, &held, false)?;
                }
                slot
            }
            Op::Load => {
                let (address, volatile) = (self.pointer(it, 2)?.value, self.is_volatile(it, 2, 3));
                match ty.is_aggregate() {
                    true => self.fenced(volatile, |body| body.copy_of(it.word(1)?, address, ty))?,
                    false => self.load(address, ty, volatile).inspect(|_| self.note_alignment(it, 3))?,
                }
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(it, false)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(it, true)?,
            Op::GenericCastToPtr if ty.is_handle() => self.like(it, 2, ty)?,
            Op::PtrCastToGeneric | Op::GenericCastToPtr => self.pointer(it, 2)?.value,
            Op::PtrCastToCrossWorkgroupALTERA | Op::CrossWorkgroupCastToPtrALTERA => self.pointer(it, 2)?.value,
            Op::GenericCastToPtrExplicit => {
                let class = it.named(3, "storage class", StorageClass::from_u32)?;
                let (pointer, null) = (self.pointer(it, 2)?.value, self.f.constant(ir::Type::PTR, 0));
                let space = ir::Op::InSpace(types::space(class).unwrap_or(Space::Private));
                let is_there = self.push(space, ir::Type::BOOL, &[pointer]);
                self.select(is_there, pointer, null)
            }
            // The flags of a fence, moved to where memory semantics have them.
            Op::GenericPtrMemSemantics => self.formula(it, ty, "get_fence(a) << 8", &[2], &[Sign::Unsigned])?,
            Op::PtrEqual | Op::PtrNotEqual => {
                let (a, b) = (self.pointer(it, 2)?.value, self.pointer(it, 3)?.value);
                self.compare(if it.op == Op::PtrEqual { Cond::Eq } else { Cond::Ne }, a, b)
            }
            Op::PtrDiff => {
                ensure!(ty.kind() == Some(Kind::Int), "its result must be an integer");
                let (a, b) = (self.pointer(it, 2)?, self.pointer(it, 3)?);
                let stride = self.unit.pointee(&a.ty)?.bytes()?;
                let (a, b) = (self.bitcast(a.value, ir::Type::I64)?, self.bitcast(b.value, ir::Type::I64)?);
                let bytes = self.binary(Binary::Sub, a, b);
                let elements = self.with(Binary::DivS, bytes, stride);
                self.resize(Cast::Sext, elements, ty.lower().elem)
            }
            Op::SizeOf => {
                let pointer = self.pointer(it, 2)?;
                self.f.constant(ir::Type::I32, self.unit.pointee(&pointer.ty)?.bytes()?)
            }
            Op::FunctionCall => self.call(it, ty)?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn write_memory(&mut self, it: &Instruction) -> Result {
        let to = self.pointer(it, 0)?;
        if it.op == Op::Store {
            let Operand { value, ty } = self.operand(it, 1)?;
            return self.store(to.value, value, &ty, self.is_volatile(it, 0, 2)).map(|()| self.note_alignment(it, 2));
        }
        let (from, ty) = (self.pointer(it, 1)?.value, self.unit.pointee(&to.ty)?);
        // The source may have a memory operand of its own, after the target's.
        let flags = if it.op == Op::CopyMemory { 2 } else { 3 };
        let stated = it.words.get(flags + 1).filter(|_| it.words[flags] & MemoryAccess::ALIGNED.bits() != 0);
        let take_words =
            MemoryAccess::ALIGNED | MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
        let words = it.words.get(flags).map_or(0, |flags| (flags & take_words.bits()).count_ones() as usize);
        let volatile = self.is_volatile(it, 0, flags) || self.is_volatile(it, 1, flags + 1 + words);
        if it.op == Op::CopyMemory {
            let value = self.load(from, &ty, volatile)?;
            return self.store(to.value, value, &ty, volatile);
        }
        self.fenced(volatile, |body| match body.unit.integer(it.word(2)?) {
            Ok(bytes) => body.copy(to.value, from, bytes, stated.map_or(ty.align, |&align| align.into())),
            Err(_) => body.effect(it, "__builtin_memcpy(a, b, c)", &[0, 1, 2], &[Sign::Unsigned]),
        })
    }

    /// A copy cannot be volatile. Fences see to it that it happens each time, and in order.
    fn fenced<T>(&mut self, volatile: bool, copy: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !volatile {
            return copy(self);
        }
        self.push(ir::Op::Fence(ir::Order::SeqCst), ir::Type::VOID, &[]);
        copy(self).inspect(|_| _ = self.push(ir::Op::Fence(ir::Order::SeqCst), ir::Type::VOID, &[]))
    }

    pub(super) fn pointer(&mut self, it: &Instruction, index: usize) -> Result<Operand> {
        let operand = self.operand(it, index)?;
        ensure!(matches!(operand.ty.shape, Shape::Pointer(..)), "%{} is not a pointer", it.word(index)?);
        Ok(operand)
    }

    /// By the pointer's decoration, or the instruction's memory operand.
    fn is_volatile(&self, it: &Instruction, pointer: usize, flags: usize) -> bool {
        let is_flagged = it.words.get(flags).is_some_and(|flags| flags & MemoryAccess::VOLATILE.bits() != 0);
        is_flagged || it.words.get(pointer).is_some_and(|&id| self.points_to_volatile(id))
    }

    fn points_to_volatile(&self, id: Id) -> bool {
        let pointee = self.values.get(&id).and_then(|operand| match operand.ty.shape {
            Shape::Pointer(_, to) => self.unit.ty(to).ok(),
            _ => None,
        });
        self.unit.notes.of(id).is_volatile || self.volatile.contains(&id) || pointee.is_some_and(|ty| ty.has_volatile)
    }

    /// Notes whether the result `id` of an instruction is a pointer that it makes from one into volatile memory.
    pub(super) fn inherit_volatility(&mut self, it: &Instruction, id: Id) {
        let sources = match it.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => 2..3,
            Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => 2..3,
            Op::Bitcast | Op::CopyObject | Op::Select | Op::Phi => 2..it.words.len(),
            _ => return,
        };
        if it.words.get(sources).unwrap_or_default().iter().any(|&source| self.points_to_volatile(source)) {
            self.volatile.insert(id);
        }
    }

    /// Gives the load or store that was added last the alignment that the instruction's memory operand states.
    fn note_alignment(&mut self, it: &Instruction, flags: usize) {
        let stated = it.words.get(flags + 1).filter(|_| it.words[flags] & MemoryAccess::ALIGNED.bits() != 0);
        let align = stated.copied().filter(|align| align.is_power_of_two()).unwrap_or(1);
        let last = self
            .f
            .loose_accesses
            .last_mut()
            .filter(|(access, _)| self.f.blocks[self.block].insts.last() == Some(access));
        last.into_iter().for_each(|(_, known)| *known = align);
    }

    /// Adds a load or a store, which may be anywhere in a packed struct.
    fn access(&mut self, op: ir::Op, ty: ir::Type, operands: &[Value]) -> Value {
        let access = self.push(op, ty, operands);
        self.f.loose_accesses.push((access, 1));
        access
    }

    fn access_chain(&mut self, it: &Instruction, steps_first: bool) -> Result<Value> {
        let base = self.pointer(it, 2)?;
        let (mut address, mut ty) = (base.value, self.unit.pointee(&base.ty)?);
        for position in 3..it.words.len() {
            let is_step = steps_first && position == 3;
            if let (Shape::Struct(_), false) = (&ty.shape, is_step) {
                let (offset, member) = ty.part(self.unit.integer(it.word(position)?)?)?;
                (address, ty) = (self.offset(address, offset), member);
                continue;
            }
            if !is_step {
                ty = ty.element()?;
            }
            let index = self.of_kind(it, position, Kind::Int, ir::Type::I64)?.value;
            address = match self.f.bits(index).map(|bits| self.f.ty(index).elem.signed(bits) as u64) {
                Some(0) => address,
                Some(index) => self.offset(address, index.wrapping_mul(ty.bytes()?)),
                None => {
                    let index = self.resize(Cast::Sext, index, Scalar::I64);
                    let bytes = self.with(Binary::Mul, index, ty.bytes()?);
                    self.push(ir::Op::PtrAdd, ir::Type::PTR, &[address, bytes])
                }
            };
        }
        Ok(address)
    }

    pub(super) fn offset(&mut self, address: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return address;
        }
        let bytes = self.f.constant(ir::Type::I64, bytes);
        self.push(ir::Op::PtrAdd, ir::Type::PTR, &[address, bytes])
    }

    /// New private memory for the variable or the value `id`.
    pub(super) fn slot(&mut self, id: Id, ty: &Type) -> Result<Value> {
        let name = self.unit.notes.name(id).map_or_else(|| format!("%{id}"), str::to_owned);
        Ok(self.add_slot(SlotData { name, bytes: ty.bytes()?, align: self.unit.alignment(id, ty)? }))
    }

    pub(super) fn add_slot(&mut self, data: SlotData) -> Value {
        let slot = self.f.slots.push(data);
        self.f.intern(ir::Op::Slot(slot), ir::Type::PTR, &[])
    }

    pub(super) fn copy_of(&mut self, id: Id, from: Value, ty: &Type) -> Result<Value> {
        let copy = self.slot(id, ty)?;
        self.copy(copy, from, ty.bytes()?, ty.align).map(|()| copy)
    }

    pub(super) fn copy(&mut self, to: Value, from: Value, bytes: u64, align: u64) -> Result {
        let Ok(bytes) = u32::try_from(bytes) else { bail!("it copies {bytes} bytes at once, and the limit is 4 GB") };
        let align = 1 << (align | 128).trailing_zeros();
        // LLVM's `memset` arrives as a copy of constant zeros.
        let object = if let ir::Op::Object(id) = self.f[from].op { Some(&self.unit.module.objects[id]) } else { None };
        let is_own = |it: &&ir::Object| it.space == Space::Constant && it.linkage == ir::Linkage::Internal;
        match object.filter(is_own).is_some_and(|it| it.init.is_empty() && it.bytes >= bytes.into()) {
            _ if bytes == 0 => return Ok(()),
            true => self.push(ir::Op::Zero { bytes, align }, ir::Type::VOID, &[to]),
            false => self.push(ir::Op::Copy { bytes, align }, ir::Type::VOID, &[to, from]),
        };
        Ok(())
    }

    /// The value of an aggregate is its address, so it holds only while that memory does not change.
    pub(super) fn load(&mut self, address: Value, ty: &Type, volatile: bool) -> Result<Value> {
        ty.bytes()?;
        let op = ir::Op::Load(Mem { volatile, invariant: false });
        Ok(match ty.lower() {
            _ if ty.is_aggregate() => address,
            _ if ty.odd_bits.is_some() => self.fenced(volatile, |body| body.load_odd(address, ty))?,
            ir::Type::BOOL => {
                let byte = self.push(op, ir::Type::I8, &[address]);
                self.mask(byte)
            }
            lowered => self.access(op, lowered, &[address]),
        })
    }

    pub(super) fn store(&mut self, address: Value, value: Value, ty: &Type, volatile: bool) -> Result {
        if ty.is_aggregate() {
            return self.fenced(volatile, |body| body.copy(address, value, ty.bytes()?, ty.align));
        }
        if ty.odd_bits.is_some() {
            return self.fenced(volatile, |body| body.store_odd(address, value, ty));
        }
        let value = self.as_stored(value);
        self.access(ir::Op::Store(Mem { volatile, invariant: false }), ir::Type::VOID, &[address, value]);
        Ok(())
    }
}
