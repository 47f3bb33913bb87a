//! Translates one function. This file has its frame, and what all kinds of instruction share.

mod arithmetic;
mod atomic;
mod composite;
mod control;
mod convert;
mod enqueue;
mod extended;
mod formula;
mod group;
mod image;
mod intel;
mod memory;
mod odd_width;
mod pipe;
mod steps;
mod variables;

use std::rc::Rc;

use davit_ir::{self as ir, Binary, Block, Cast, Cond, Function, Inlining, Linkage, Scalar, Space, Span, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{FunctionControl, Op};

use crate::constants::Constant;
use crate::types::{Kind, Type};
use crate::unit::{Declaration, Unit};
use crate::words::Instruction;
use crate::{Id, Result};

#[derive(Clone)]
struct Operand {
    value: Value,
    ty: Rc<Type>,
}

/// What a family of instructions makes of one that has a result: its value, or `None` if it is of another family.
type Made = Result<Option<Value>>;

pub struct Body<'b, 'a> {
    unit: &'b mut Unit<'a>,
    pub f: Function,
    block: Block,
    span: Span,
    /// That of the instruction being translated.
    number: u32,
    values: FxHashMap<Id, Operand>,
    /// The image and the sampler of each `OpSampledImage`.
    sampled: FxHashMap<Id, [Operand; 2]>,
    /// The pointers that are made from one into volatile memory.
    volatile: FxHashSet<Id>,
}

/// The signature is the one that OpenCL C's functions have: an aggregate result goes to a first parameter.
pub fn translate(unit: &mut Unit, declaration: &Declaration) -> Result<Function> {
    let Declaration { id, result, parameters, instructions } = declaration;
    let hidden = result.is_aggregate().then_some(result);
    let types: Vec<_> = hidden.into_iter().chain(parameters.iter().map(|(_, ty)| ty)).map(|ty| ty.lower()).collect();
    let returned = if hidden.is_some() { ir::Type::VOID } else { result.lower() };
    let mut f = Function::new(unit.notes.label(*id), &types, returned);
    let head = &instructions[0];
    let control = FunctionControl::from_bits_truncate(head.word(2)?);
    if control.contains(FunctionControl::DONT_INLINE) {
        f.inlining = Inlining::Never;
    } else if control.contains(FunctionControl::INLINE) {
        f.inlining = Inlining::Always;
    }
    (f.linkage, f.span) = (unit.notes.linkage(*id), Span { line: head.number, column: 1, file: 0 });
    if !instructions.iter().any(|it| it.op == Op::Label) {
        f.linkage = Linkage::Import;
        return Ok(f);
    }
    if f.linkage == Linkage::Import {
        return Err(head.blame("a function that is imported cannot have a body".into()));
    }
    let mut body = Body::new(unit, f);
    body.parameters(declaration).map_err(|problem| head.blame(problem))?;
    body.blocks(declaration)?;
    let promoted = variables::from_slots(&mut body.f);
    if body.unit.settings.steps {
        body.add_notes(declaration, &promoted);
    }
    Ok(body.f)
}

impl<'b, 'a> Body<'b, 'a> {
    pub fn new(unit: &'b mut Unit<'a>, f: Function) -> Self {
        Self {
            unit,
            block: f.entry(),
            span: f.span,
            number: 0,
            f,
            values: FxHashMap::default(),
            sampled: FxHashMap::default(),
            volatile: FxHashSet::default(),
        }
    }

    /// What a kernel is passed by value is shared by all work-items, so each takes a copy that it may change.
    fn parameters(&mut self, declaration: &Declaration) -> Result {
        let values = self.f.params()[declaration.result.is_aggregate().into()..].to_vec();
        for ((id, ty), mut value) in declaration.parameters.iter().zip(values) {
            let note = self.unit.notes.of(*id);
            if note.is_by_value && !note.is_const && self.unit.entry_points.contains(&declaration.id) {
                value = self.copy_of(*id, value, &*self.unit.pointee(ty)?)?;
            }
            self.values.insert(*id, Operand { value, ty: ty.clone() });
        }
        Ok(())
    }

    /// Translates an instruction that does not end a block.
    fn define(&mut self, it: &Instruction) -> Result {
        self.number = it.number;
        if !self.statement(it)? {
            self.compute(it)?;
            self.unit.claim(it.word(1)?)?;
        }
        Ok(())
    }

    /// Translates an instruction that has a result, and gives that if it is a value.
    pub fn compute(&mut self, it: &Instruction) -> Made {
        let unknown = || "the device takes no such instruction here".to_owned();
        let (ty, id) = (self.unit.ty(it.word(0)?).map_err(|_| unknown())?, it.word(1)?);
        if it.op == Op::SampledImage {
            let pair = [self.operand(it, 2)?, self.operand(it, 3)?];
            self.sampled.insert(id, pair);
            return Ok(None);
        }
        if self.unit.is_strict {
            self.check_conversion_decorations(it)?;
        }
        let families = [
            Self::memory,
            Self::arithmetic,
            Self::composite,
            Self::convert,
            Self::extended,
            Self::group,
            Self::image,
            Self::intel,
            Self::pipe,
            Self::enqueue,
        ];
        let made = families.iter().find_map(|family| family(self, it, &ty).transpose());
        let mut value = made.ok_or_else(unknown)??;
        if ty.lower().is_vector() {
            value = self.as_stored(value);
        }
        ensure!(self.f.ty(value) == ty.lower(), "its result has another type than its operands give");
        if ty.lower().is_void() {
            return Ok(None);
        }
        let value = self.wrap_to_width(value, &ty);
        self.inherit_volatility(it, id);
        self.values.insert(id, Operand { value, ty });
        Ok(Some(value))
    }

    /// Translates an instruction that has no result, and tells whether it was one.
    fn statement(&mut self, it: &Instruction) -> Result<bool> {
        match it.op {
            Op::Nop | Op::SelectionMerge | Op::LifetimeStart | Op::LifetimeStop => {}
            // Guards rely on no assumption.
            Op::AssumeTrueKHR => {}
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
            Op::SubgroupBlockPrefetchINTEL => {}
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => self.block_write(it)?,
            Op::LoopMerge => self.loop_control(it.word(2)?),
            Op::LoopControlINTEL => self.loop_control(it.word(0)?),
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => self.write_memory(it)?,
            Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents => self.barrier(it)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(it)?,
            Op::ImageWrite => self.image_write(it)?,
            Op::CommitReadPipe | Op::CommitWritePipe | Op::GroupCommitReadPipe | Op::GroupCommitWritePipe => {
                self.commit(it)?
            }
            Op::RetainEvent | Op::ReleaseEvent | Op::SetUserEventStatus | Op::CaptureEventProfilingInfo => {
                self.on_event(it)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn lookup(&mut self, id: Id) -> Result<Operand> {
        if let Some(operand) = self.values.get(&id) {
            return Ok(operand.clone());
        }
        let operand = if let Some((built_in, ty)) = self.unit.built_ins.get(&id).cloned() {
            Operand { value: self.built_in(id, built_in, &*self.unit.pointee(&ty)?)?, ty }
        } else if let Ok((ty, constant)) = self.unit.constant(id) {
            Operand { value: self.at_entry(|body| body.constant(id, &ty, &constant))?, ty }
        } else {
            bail!("%{id} is not a value that is defined here")
        };
        self.values.insert(id, operand.clone());
        Ok(operand)
    }

    /// Adds instructions where every block can use them.
    fn at_entry<T>(&mut self, add: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.block, self.f.entry());
        let result = add(self);
        self.block = block;
        result
    }

    fn constant(&mut self, id: Id, ty: &Type, constant: &Constant) -> Result<Value> {
        let lowered = ty.lower();
        ensure!(!lowered.is_void(), "%{id} has a type that has no values");
        if ty.is_aggregate() {
            let known = self.unit.tables.get(&id).copied();
            let object = known.map_or_else(|| self.unit.add_object(id, Space::Constant, ty, constant), Ok)?;
            self.unit.tables.insert(id, object);
            return Ok(self.f.intern(ir::Op::Object(object), lowered, &[]));
        }
        Ok(match *constant {
            Constant::Address(object, offset) => {
                let start = self.f.intern(ir::Op::Object(object), ir::Type::PTR, &[]);
                let address = self.offset(start, offset);
                self.bitcast(address, lowered)?
            }
            Constant::Parts(_) if lowered.is_vector() => {
                let lanes: Option<Vec<u64>> = (0..ty.parts()).map(|lane| constant.part(lane).bits()).collect();
                self.f.constant_lanes(lowered, &lanes.ok_or("a constant vector holds an address")?)
            }
            _ => self.f.constant(lowered, constant.bits().unwrap_or(0)),
        })
    }

    fn operand(&mut self, it: &Instruction, index: usize) -> Result<Operand> {
        let Operand { value, ty } = self.lookup(it.word(index)?)?;
        Ok(Operand { value: self.extend_for(it.op, value, &ty), ty })
    }

    /// An operand that must have the type `ty`.
    fn like(&mut self, it: &Instruction, index: usize, ty: &Type) -> Result<Value> {
        let value = self.lookup_like(it.word(index)?, ty)?;
        Ok(self.extend_for(it.op, value, ty))
    }

    fn lookup_like(&mut self, id: Id, ty: &Type) -> Result<Value> {
        let operand = self.lookup(id)?;
        ensure!(operand.ty.is_like(ty), "%{id} has the wrong type");
        Ok(operand.value)
    }

    /// An operand that must be a scalar or a vector of this kind, with as many lanes as `lanes` has.
    fn of_kind(&mut self, it: &Instruction, index: usize, kind: Kind, lanes: ir::Type) -> Result<Operand> {
        let operand = self.operand(it, index)?;
        let fits = operand.ty.kind() == Some(kind) && operand.ty.lower().lanes == lanes.lanes;
        ensure!(fits, "%{} has the wrong type", it.word(index)?);
        Ok(operand)
    }

    fn push(&mut self, op: ir::Op, ty: ir::Type, args: &[Value]) -> Value {
        self.f.push(self.block, op, ty, args, self.span)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(ir::Op::Binary(op), self.f.ty(a), &[a, b])
    }

    fn with(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.f.constant(self.f.ty(a), bits);
        self.binary(op, a, b)
    }

    fn compare(&mut self, cond: Cond, a: Value, b: Value) -> Value {
        self.push(ir::Op::Cmp(cond), self.f.ty(a).with_elem(Scalar::Bool), &[a, b])
    }

    fn compare_with(&mut self, cond: Cond, a: Value, bits: u64) -> Value {
        let b = self.f.constant(self.f.ty(a), bits);
        self.compare(cond, a, b)
    }

    fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        self.push(ir::Op::Select, self.f.ty(yes), &[test, yes, no])
    }

    fn cast(&mut self, cast: Cast, value: Value, to: Scalar) -> Value {
        self.push(ir::Op::Cast(cast), self.f.ty(value).with_elem(to), &[value])
    }

    /// Changes an integer's width: `extend` says how, if it grows.
    fn resize(&mut self, extend: Cast, value: Value, to: Scalar) -> Value {
        match self.f.ty(value).elem {
            from if from == to => value,
            from => self.cast(if to.bits() < from.bits() { Cast::Trunc } else { extend }, value, to),
        }
    }

    fn bitcast(&mut self, value: Value, to: ir::Type) -> Result<Value> {
        let from = self.f.ty(value);
        ensure!(from.bytes() == to.bytes(), "it takes {} bytes for {}", from.bytes(), to.bytes());
        Ok(if from == to { value } else { self.push(ir::Op::Cast(Cast::Bitcast), to, &[value]) })
    }

    /// Truth values as they lie in memory and in vectors; any other value as it is.
    fn as_stored(&mut self, value: Value) -> Value {
        if self.f.ty(value).elem == Scalar::Bool && !self.f.ty(value).is_void() {
            return self.cast(Cast::Zext, value, Scalar::I8);
        }
        value
    }

    /// Truth values as the IR's `Bool` lanes.
    fn mask(&mut self, value: Value) -> Value {
        match (self.f[value].op, &self.f[value].args[..]) {
            _ if self.f.ty(value).elem == Scalar::Bool => value,
            (ir::Op::Cast(Cast::Zext), &[mask]) if self.f.ty(mask).elem == Scalar::Bool => mask,
            _ => self.compare_with(Cond::Ne, value, 0),
        }
    }
}
