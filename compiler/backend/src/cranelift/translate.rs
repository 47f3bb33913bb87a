//! Turns a legalised function into Cranelift's IR: control flow, calls, memory and the moving of lanes.
//! Every vector takes 128 bits there, and a `Bool` is a byte that holds 0 or 1.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AbiParam, AtomicRmwOp, BlockArg, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_entity::{EntityRef, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use davit_ir::cfg::Cfg;
use davit_ir::{Atomic, Block, Cast, Edge, FuncId, Function, Module, Op, Scalar, Terminator, Type, Value};
use smallvec::SmallVec;

use super::aarch64::StandIns;
use super::map::Mapping;
use crate::Maps;
use crate::legalise::{ANY_LANE, Machine};

pub struct Translator<'a> {
    pub f: &'a Function,
    pub b: FunctionBuilder<'a>,
    pub setting: Setting<'a>,
    pub stand_ins: StandIns,
    pub mapping: Option<Mapping>,
    values: SecondaryMap<Value, Option<clif::Value>>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    /// The slot and the offset at which a value is kept, if each use loads it.
    spilt: SecondaryMap<Value, Option<(clif::StackSlot, i32)>>,
}

/// What holds for all the functions of a legalised module.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub module: &'a Module,
    pub machine: Machine,
    pub isa: &'a dyn TargetIsa,
    /// The functions from this index on preserve every register.
    pub first_stub: usize,
    /// False on the plain path, which translates each instruction as it stands.
    pub is_tuned: bool,
    pub maps: Maps,
}

impl Setting<'_> {
    fn convention(self, function: Option<FuncId>) -> CallConv {
        let is_stub = function.is_some_and(|id| id.index() >= self.first_stub);
        if is_stub { CallConv::PreserveAll } else { self.isa.default_call_conv() }
    }
}

/// The values that are `long_lived` are kept on the stack.
pub fn translate(
    setting: Setting,
    id: FuncId,
    long_lived: Vec<Value>,
    out: &mut clif::Function,
    context: &mut FunctionBuilderContext,
) -> (StandIns, Option<Mapping>) {
    let f = &setting.module.functions[id];
    out.signature = signature(setting.convention(Some(id)), f.params().iter().map(|&param| f.ty(param)), f.result);
    for slot in f.slots.values() {
        out.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, slot.bytes as u32, 4));
    }
    let (cfg, mut spilt) = (Cfg::new(f), SecondaryMap::new());
    if !long_lived.is_empty() {
        // They share a slot, since the address of each would be one more value that lives long.
        let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 16 * long_lived.len() as u32, 4);
        let slot = out.create_sized_stack_slot(data);
        long_lived.into_iter().zip(0..).for_each(|(value, index)| spilt[value] = Some((slot, 16 * index)));
    }
    let with_stops = if setting.is_tuned { None } else { Mapping::with_stops(f, out) };
    let mapping = with_stops.or_else(|| (setting.maps == Maps::With).then(Mapping::default));
    let (b, values, blocks) = (FunctionBuilder::new(out, context), SecondaryMap::new(), SecondaryMap::new());
    let mut translator = Translator { f, b, setting, stand_ins: StandIns::default(), mapping, values, blocks, spilt };
    cfg.order.iter().for_each(|&block| translator.declare(block));
    cfg.order.iter().for_each(|&block| translator.fill(block, &cfg));
    translator.b.seal_all_blocks();
    translator.b.finalize(setting.isa.frontend_config());
    (translator.stand_ins, translator.mapping)
}

fn signature(convention: CallConv, params: impl Iterator<Item = Type>, result: Type) -> clif::Signature {
    let mut signature = clif::Signature::new(convention);
    signature.params.extend(params.map(|ty| AbiParam::new(register(ty))));
    signature.returns.extend((!result.is_void()).then(|| AbiParam::new(register(result))));
    signature
}

pub fn register(ty: Type) -> clif::Type {
    let lane = match ty.elem {
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    };
    if ty.is_vector() { filled_with(lane) } else { lane }
}

fn filled_with(lane: clif::Type) -> clif::Type {
    lane.by(16 / lane.bytes()).expect("every lane type has a 128-bit vector")
}

/// The integer as large as a short vector.
fn packed(ty: Type) -> clif::Type {
    register(Scalar::int(ty.bytes()).into())
}

impl Translator<'_> {
    fn declare(&mut self, block: Block) {
        let new = self.b.create_block();
        self.blocks[block] = Some(new);
        for &param in &self.f[block].params {
            self.values[param] = Some(self.b.append_block_param(new, register(self.f.ty(param))));
        }
        // A debugger takes the first of a line's stops to be the one with the lowest address.
        if self.f[block].cold && block != self.f.entry() && !self.mapping.as_ref().is_some_and(Mapping::has_stops) {
            self.b.set_cold_block(new);
        }
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("reachable blocks are declared")
    }

    fn fill(&mut self, block: Block, cfg: &Cfg) {
        self.b.switch_to_block(self.block(block));
        if self.mapping.is_some() {
            self.map_block(block, cfg.preds[block].iter().copied().rfind(|&it| cfg.position(it) < cfg.position(block)));
        }
        self.f[block].params.iter().for_each(|&param| self.spill(param));
        for &value in &self.f[block].insts {
            if self.mapping.is_none() || !self.map_instruction(block, value) {
                self.values[value] = self.instruction(value);
                self.spill(value);
            }
        }
        match &self.f[block].term {
            Terminator::Jump(edge) => {
                let (target, args) = self.edge(edge);
                self.b.ins().jump(target, &args)
            }
            Terminator::Branch(condition, [yes, no]) => {
                let (condition, yes, no) = (self.value(*condition), self.edge(yes), self.edge(no));
                self.b.ins().brif(condition, yes.0, &yes.1, no.0, &no.1)
            }
            Terminator::Return(None) if let Some(shown) = self.shown_result() => self.b.ins().return_(&shown),
            Terminator::Return(value) => {
                let zero = |this: &mut Self| (!this.f.result.is_void()).then(|| this.constant(this.f.result, &[0]));
                let value = value.map(|value| self.value(value)).or_else(|| zero(self));
                self.b.ins().return_(value.as_slice())
            }
        };
    }

    fn spill(&mut self, value: Value) {
        if let (Some((slot, offset)), Some(made)) = (self.spilt[value], self.values[value]) {
            let place = self.b.ins().stack_addr(types::I64, slot, 0);
            self.b.ins().store(MemFlagsData::new(), made, place, offset);
        }
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, SmallVec<[BlockArg; 8]>) {
        (self.block(edge.block), edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    pub fn value(&mut self, value: Value) -> clif::Value {
        if let Some((slot, offset)) = self.spilt[value] {
            let place = self.b.ins().stack_addr(types::I64, slot, 0);
            return self.b.ins().load(register(self.f.ty(value)), MemFlagsData::new(), place, offset);
        }
        match (self.values[value], self.f.lane_bits(value)) {
            (Some(known), _) => known,
            (_, Some(lanes)) => self.constant(self.f.ty(value), &lanes),
            _ => self.b.ins().stack_addr(types::I64, clif::StackSlot::new(0), 0),
        }
    }

    /// A constant whose lanes repeat `lanes`.
    pub fn constant(&mut self, ty: Type, lanes: &[u64]) -> clif::Value {
        match ty.elem {
            _ if ty.is_vector() => {
                let bytes = lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.elem.bytes() as usize));
                let constant = self.b.func.dfg.constants.insert(bytes.cycle().take(16).collect());
                self.b.ins().vconst(register(ty), constant)
            }
            Scalar::F32 => self.b.ins().f32const(Ieee32::with_bits(lanes[0] as u32)),
            Scalar::F64 => self.b.ins().f64const(Ieee64::with_bits(lanes[0])),
            _ => self.b.ins().iconst(register(ty), lanes[0] as i64),
        }
    }

    pub fn bitcast(&mut self, to: clif::Type, value: clif::Value) -> clif::Value {
        if self.b.func.dfg.value_type(value) == to {
            return value;
        }
        self.b.ins().bitcast(to, MemFlagsData::new().with_endianness(clif::Endianness::Little), value)
    }

    /// Reads the bits of a value of type `from` as a `to`, where either may be a short vector.
    fn reinterpret(&mut self, to: Type, from: Type, mut value: clif::Value) -> clif::Value {
        if from.is_vector() && !to.is_vector() {
            value = self.bitcast(filled_with(register(to)), value);
            return self.b.ins().extractlane(value, 0);
        }
        if to.is_vector() && !from.is_vector() {
            value = self.b.ins().splat(filled_with(register(from)), value);
        }
        self.bitcast(register(to), value)
    }

    fn instruction(&mut self, value: Value) -> Option<clif::Value> {
        let inst = &self.f[value];
        let (ty, to) = (inst.ty, register(inst.ty));
        let from = inst.args.first().map_or(ty, |&arg| self.f.ty(arg));
        let operands = &inst.args[..inst.args.len() - usize::from(inst.op == Op::Shuffle)];
        let mut args: SmallVec<[clif::Value; 4]> = operands.iter().map(|&arg| self.value(arg)).collect();
        let is_aarch64 = self.setting.machine.is_aarch64();
        if self.setting.is_tuned && matches!(inst.op, Op::Load(_) | Op::Store(_)) {
            let moved = inst.args.get(1).map_or(ty, |&stored| self.f.ty(stored));
            args[0] = self.address(inst.args[0], moved.bytes());
        }
        if is_aarch64 && let Some(result) = self.on_aarch64(value, &args) {
            return Some(result);
        }
        Some(match inst.op {
            Op::Cast(Cast::Bitcast) => self.reinterpret(ty, from, args[0]),
            Op::Splat => self.b.ins().splat(to, args[0]),
            Op::Build => {
                let first = self.b.ins().splat(to, args[0]);
                (1..ty.lanes).fold(first, |vector, lane| self.b.ins().insertlane(vector, args[lane as usize], lane))
            }
            Op::Extract(lane) => self.b.ins().extractlane(args[0], lane),
            Op::Insert(lane) => self.b.ins().insertlane(args[0], args[1], lane),
            Op::Shuffle => self.shuffle(from, &args, inst.args[2]),
            Op::Any | Op::All | Op::MaskBits => self.reduce_mask(inst.op, from, args[0]),
            // A load that may trap is never dropped.
            Op::Load(mem) if mem.volatile => self.load(ty, MemFlagsData::new(), args[0]),
            Op::Load(_) => self.load(ty, MemFlagsData::new().with_notrap(), args[0]),
            Op::Store(_) => {
                self.store(self.f.ty(inst.args[1]), args[0], args[1]);
                return None;
            }
            Op::Atomic(atomic, _) => self.atomic(atomic, to, &args),
            Op::Prefetch => {
                self.prefetch(args[0]);
                return None;
            }
            Op::Fence(order) if is_aarch64 => {
                self.ordered_fence(order);
                return None;
            }
            Op::Fence(_) => {
                self.b.ins().fence();
                return None;
            }
            Op::Call(_) | Op::Native(_) => return self.call(value, &args),
            op => self.arithmetic(op, ty, from, &args),
        })
    }

    fn shuffle(&mut self, from: Type, args: &[clif::Value], indices: Value) -> clif::Value {
        let size = from.elem.bytes() as u8;
        let mut bytes: Vec<u8> = (0..16).collect();
        let indices = self.f.lane_bits(indices).expect("other shuffles are legalised away");
        for (lane, index) in bytes.chunks_mut(size.into()).zip(indices.iter().map(|&index| index as u8)) {
            if index != ANY_LANE {
                let first = index / from.lanes * 16 + index % from.lanes * size;
                lane.iter_mut().zip(first..).for_each(|(byte, source)| *byte = source);
            }
        }
        let pattern = self.b.func.dfg.immediates.push(bytes.into());
        let (a, b) = (self.bitcast(types::I8X16, args[0]), self.bitcast(types::I8X16, args[1]));
        let shuffled = self.b.ins().shuffle(a, b, pattern);
        self.bitcast(register(from), shuffled)
    }

    fn reduce_mask(&mut self, op: Op, ty: Type, mask: clif::Value) -> clif::Value {
        let every = (1 << ty.lanes) - 1;
        let bits = self.b.ins().vhigh_bits(types::I32, mask);
        let bits = self.b.ins().band_imm_u(bits, every);
        match op {
            Op::Any => self.b.ins().icmp_imm_u(IntCC::NotEqual, bits, 0),
            Op::All => self.b.ins().icmp_imm_u(IntCC::Equal, bits, every),
            _ => self.b.ins().uextend(types::I64, bits),
        }
    }

    fn load(&mut self, ty: Type, flags: MemFlagsData, address: clif::Value) -> clif::Value {
        if ty.bytes() == 16 && ty.elem.is_float() {
            // Cranelift would fold the load into an SSE comparison, which faults unless the address is aligned.
            let bits = self.b.ins().load(types::I8X16, flags, address, 0);
            return self.bitcast(register(ty), bits);
        }
        if !ty.is_vector() || ty.bytes() == 16 {
            return self.b.ins().load(register(ty), flags, address, 0);
        }
        let bits = self.b.ins().load(packed(ty), flags, address, 0);
        self.reinterpret(ty, Scalar::int(ty.bytes()).into(), bits)
    }

    fn store(&mut self, ty: Type, address: clif::Value, mut value: clif::Value) {
        if self.setting.machine.is_aarch64()
            && let Some(float) = self.as_float(ty, value)
        {
            value = float;
        } else if ty.is_vector() && ty.bytes() < 16 {
            value = self.reinterpret(Scalar::int(ty.bytes()).into(), ty, value);
        }
        self.b.ins().store(MemFlagsData::new().with_notrap(), value, address, 0);
    }

    pub fn atomic(&mut self, atomic: Atomic, ty: clif::Type, args: &[clif::Value]) -> clif::Value {
        let flags = MemFlagsData::new();
        let op = match atomic {
            Atomic::Load => return self.b.ins().atomic_load(ty, flags, args[0]),
            Atomic::CompareExchange => return self.b.ins().atomic_cas(flags, args[0], args[1], args[2]),
            Atomic::Exchange => AtomicRmwOp::Xchg,
            Atomic::Add => AtomicRmwOp::Add,
            Atomic::Sub => AtomicRmwOp::Sub,
            Atomic::And => AtomicRmwOp::And,
            Atomic::Or => AtomicRmwOp::Or,
            Atomic::Xor => AtomicRmwOp::Xor,
            Atomic::MinS => AtomicRmwOp::Smin,
            Atomic::MinU => AtomicRmwOp::Umin,
            Atomic::MaxS => AtomicRmwOp::Smax,
            Atomic::MaxU => AtomicRmwOp::Umax,
            Atomic::FAdd => unreachable!("it is legalised away"),
        };
        self.b.ins().atomic_rmw(ty, flags, op, args[0], args[1])
    }

    fn call(&mut self, value: Value, args: &[clif::Value]) -> Option<clif::Value> {
        let inst = &self.f[value];
        let context = matches!(inst.op, Op::Native(_)).then(|| self.f.params()[0]);
        let params = context.iter().chain(&inst.args).map(|&arg| self.f.ty(arg));
        let signature = self.b.import_signature(signature(self.setting.convention(inst.op.callee()), params, inst.ty));
        let call = match inst.op {
            Op::Call(callee) => {
                let name = clif::UserExternalName::new(0, callee.index() as u32);
                let name = clif::ExternalName::User(self.b.func.declare_imported_user_function(name));
                let data = clif::ExtFuncData { name, signature, colocated: true, patchable: false };
                let callee = self.b.import_function(data);
                self.b.ins().call(callee, args)
            }
            Op::Native(native) => {
                let context = self.value(self.f.params()[0]);
                let table = self.b.ins().load(types::I64, MemFlagsData::trusted(), context, 0);
                let helper = self.b.ins().load(types::I64, MemFlagsData::trusted(), table, 8 * i32::from(native.index));
                self.b.ins().call_indirect(signature, helper, &[&[context], args].concat())
            }
            op => unreachable!("{op:?} is no call"),
        };
        self.b.inst_results(call).first().copied()
    }
}
