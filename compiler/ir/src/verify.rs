//! The verifier. Every build runs it on what goes to a back end, and builds with assertions after each pass too. For
//! each reachable block it checks that:
//!
//! - every value is defined once, before each of its uses, in a block that dominates them;
//! - floating values and parameters stand in no list of instructions;
//! - every operation is allowed at the function's level, and has the operands and result that [`Op`] states;
//! - edges pass one value of the right type for each parameter, and none leads to the entry;
//! - calls and returns match the signature;
//! - past [`Level::Source`], nothing is a `Ptr`.

use cranelift_entity::SecondaryMap;

use crate::cfg::{Cfg, Dominators};
use crate::*;

/// Checks every function of a module.
pub fn verify(module: &Module, level: Level) -> Result<(), String> {
    let mut defined = module.functions.values().filter(|function| function.linkage != Linkage::Import);
    defined.try_for_each(|function| verify_function(function, Some(module), level))
}

/// Checks one function, and its calls if `module` is given.
pub fn verify_function(function: &Function, module: Option<&Module>, level: Level) -> Result<(), String> {
    let verifier = Verifier { function, module, level };
    verifier.run().map_err(|problem| format!("in function \"{}\": {problem}", function.name))
}

struct Verifier<'a> {
    function: &'a Function,
    module: Option<&'a Module>,
    level: Level,
}

impl Verifier<'_> {
    fn run(&self) -> Result<(), String> {
        let f = self.function;
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let mut home: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
        for &block in &cfg.order {
            let data = &f[block];
            let available = |home: &SecondaryMap<Value, Option<Block>>, value: Value| match home[value] {
                Some(at) => dominators.dominates(at, block),
                None => f[value].op.is_floating() && self.is_well_typed(&f[value]),
            };
            for (index, &value) in data.params.iter().chain(&data.insts).enumerate() {
                let inst = &f[value];
                let problem = if inst.op.is_floating() || (inst.op == Op::Param) != (index < data.params.len()) {
                    "is out of place"
                } else if !inst.args.iter().all(|&arg| available(&home, arg)) {
                    "uses a value that is not defined there"
                } else if home[value].replace(block).is_some() {
                    "is defined twice"
                } else if !self.is_well_typed(inst) {
                    "has the wrong types, or is not allowed at this level"
                } else {
                    continue;
                };
                return Err(format!("`{}` {problem}", f.describe(value)));
            }
            if !data.term.uses().all(|value| available(&home, value)) || !self.terminator_fits(&data.term) {
                return Err(format!(
                    "b{} ends with values that are undefined or of the wrong type",
                    cfg.position(block)
                ));
            }
        }
        Ok(())
    }

    fn types<'a>(&'a self, values: &'a [Value]) -> impl Iterator<Item = Type> + 'a {
        values.iter().map(|&value| self.function.ty(value))
    }

    fn terminator_fits(&self, term: &Terminator) -> bool {
        let f = self.function;
        let operand = match *term {
            Terminator::Branch(test, _) => f.ty(test) == Type::BOOL,
            Terminator::Return(value) => value.map_or(Type::VOID, |value| f.ty(value)) == f.result,
            Terminator::Jump(_) => true,
        };
        let fits =
            |edge: &Edge| edge.block != f.entry() && self.types(&edge.args).eq(self.types(&f[edge.block].params));
        operand && term.edges().iter().all(fits)
    }

    fn call_fits(&self, callee: FuncId, args: impl Iterator<Item = Type>, result: Type) -> bool {
        self.module.is_none_or(|module| {
            let callee = module.functions.get(callee);
            callee.is_some_and(|it| it.result == result && it.params().iter().map(|&param| it.ty(param)).eq(args))
        })
    }

    fn is_well_typed(&self, inst: &Inst) -> bool {
        let pointer_allowed = self.level == Level::Source && !inst.ty.is_vector();
        let args: smallvec::SmallVec<[Type; 8]> = self.types(&inst.args).collect();
        inst.op.allowed_at(self.level)
            && (inst.ty.elem != Scalar::Ptr || pointer_allowed)
            && !args.iter().any(|ty| ty.is_void())
            && (self.is_computation(inst, &args) || self.is_effect(inst, &args))
    }

    fn is_computation(&self, inst: &Inst, args: &[Type]) -> bool {
        let (f, ty) = (self.function, inst.ty);
        let mask = ty.with_elem(Scalar::Bool);
        let is_kind = |float: bool| if float { ty.elem.is_float() } else { ty.elem.is_int() };
        match (inst.op, args) {
            (Op::Const(bits), []) => !ty.is_void() && bits & !ty.elem.ones() == 0,
            (Op::Param | Op::Idle | Op::Field(_), []) => !ty.is_void(),
            (Op::Item(axis), []) => axis <= 3 && ty == Type::I32,
            (Op::Object(object), []) => ty == Type::PTR && self.module.is_none_or(|it| it.objects.is_valid(object)),
            (Op::Slot(slot), []) => ty == self.address() && f.slots.is_valid(slot),
            (Op::Binary(Binary::And | Binary::Or | Binary::Xor), &[a, b]) if ty == mask => a == ty && b == ty,
            (Op::Binary(op), &[a, b]) => a == ty && b == ty && is_kind(op.is_float()),
            (Op::Unary(op), &[a]) => a == ty && is_kind(op.is_float()),
            (Op::Fma, &[a, b, c]) => [a, b, c] == [ty; 3] && is_kind(true),
            (Op::Cmp(cond), &[a, b]) => {
                a == b
                    && a.elem != Scalar::Bool
                    && a.elem.is_float() == cond.is_float()
                    && ty == a.with_elem(Scalar::Bool)
            }
            (Op::Cast(cast), &[a]) => cast_fits(cast, a, ty),
            (Op::Select, &[test, a, b]) => a == ty && b == ty && (test == Type::BOOL || test == mask),
            (Op::Splat, &[a]) => ty.is_vector() && a == ty.scalar(),
            (Op::Build | Op::ConstVector, _) => {
                ty.is_vector() && args.len() == ty.lanes.into() && args.iter().all(|&a| a == ty.scalar())
            }
            (Op::Extract(lane), &[a]) => a.is_vector() && lane < a.lanes && ty == a.scalar(),
            (Op::Insert(lane), &[a, b]) => ty.is_vector() && lane < ty.lanes && a == ty && b == ty.scalar(),
            (Op::Shuffle, &[a, b, indices]) => {
                let countable = a.lanes.is_power_of_two() || f[inst.args[2]].op.is_floating();
                let lanes_fit = a.is_vector() && ty.is_vector() && indices.lanes == ty.lanes;
                a == b && a.elem == ty.elem && indices.elem.is_int() && lanes_fit && countable
            }
            (Op::PtrAdd, &[Type::PTR, Type::I64]) => ty == Type::PTR,
            (Op::InSpace(_), &[Type::PTR]) | (Op::AnyItem | Op::Unanimous, &[Type::BOOL]) => ty == Type::BOOL,
            (Op::Least, &[Type::I32]) => ty == Type::I32,
            (Op::Image(ImageField::Pixels), &[Type::PTR]) => ty == Type::PTR,
            (Op::Query(_), &[Type::I32]) | (Op::Image(_), &[Type::PTR]) | (Op::Context, []) => ty == Type::I64,
            (Op::SubGroupShuffle, &[a, Type::I32]) => a == ty && !ty.is_vector(),
            (Op::Fits(_), &[Type::I64, Type::I64]) | (Op::Agreed, &[Type::BOOL, Type::BOOL]) => ty == Type::BOOL,
            (Op::Trap(_), &[Type::I32]) | (Op::Trips(_), _) | (Op::Note(_), [] | [_]) => ty.is_void(),
            (Op::SubGroupBallot(0 | 1), &[Type::BOOL]) => ty == Type::I32,
            (Op::Any | Op::All, &[a]) => a.is_vector() && a.elem == Scalar::Bool && ty == Type::BOOL,
            (Op::MaskBits, &[a]) => a.is_vector() && a.elem == Scalar::Bool && ty == Type::I64,
            (Op::Map(callee), _) => {
                let lanes_fit = args.iter().all(|a| a.lanes == 1 || a.lanes == ty.lanes);
                lanes_fit && self.call_fits(callee, args.iter().map(|a| a.scalar()), ty.scalar())
            }
            _ => false,
        }
    }

    fn is_effect(&self, inst: &Inst, args: &[Type]) -> bool {
        let (f, ty, address) = (self.function, inst.ty, self.address());
        let masks = |mask: Type, data: Type| data.is_vector() && mask == data.with_elem(Scalar::Bool);
        let indexes = |indices: Type, scale: u8, data: Type| {
            matches!((indices.elem, scale), (Scalar::I32 | Scalar::I64, 1 | 2 | 4 | 8)) && indices.lanes == data.lanes
        };
        match (inst.op, args) {
            (Op::Get(var), []) => f.vars.get(var) == Some(&ty),
            (Op::Set(var), [a]) => f.vars.get(var) == Some(a) && ty.is_void(),
            (Op::Load(_), [a, rest @ ..]) => *a == address && access_fits(AccessKind::Load, rest, ty),
            (Op::Store(_), [a, rest @ ..]) => *a == address && access_fits(AccessKind::Store, rest, ty),
            (Op::Atomic(op, _), [a, rest @ ..]) | (Op::ExplicitAtomic(op), [a, rest @ .., Type::I32, Type::I32]) => {
                *a == address && access_fits(AccessKind::Atomic(op), rest, ty)
            }
            (Op::Guarded(access), [Type::I64, Type::I64, Type::I64, Type::BOOL, rest @ ..]) => {
                access_fits(access.kind, rest, ty)
            }
            (Op::Fence(_) | Op::GroupFence | Op::Barrier(_) | Op::SubGroupBarrier, [])
            | (Op::Require, [Type::BOOL])
            | (Op::Prefetch, [Type::I64]) => ty.is_void(),
            (Op::Copy { .. }, &[Type::PTR, Type::PTR]) | (Op::Zero { .. }, &[Type::PTR]) => ty.is_void(),
            (Op::Call(callee), _) => self.call_fits(callee, args.iter().copied(), ty),
            (Op::Native(_), [args @ .., Type::BOOL]) if self.level == Level::Guarded => self.is_effect(inst, args),
            (Op::Native(_), _) => args.len() <= 5 && args.iter().all(|a| !a.is_vector() && a.bytes() >= 4),
            (Op::MaskedLoad, &[Type::I64, mask]) => masks(mask, ty),
            (Op::MaskedStore, &[Type::I64, data, mask]) => masks(mask, data) && ty.is_void(),
            (Op::Gather(scale), &[Type::I64, indices, mask]) => masks(mask, ty) && indexes(indices, scale, ty),
            (Op::Scatter(scale), &[Type::I64, indices, data, mask]) => {
                masks(mask, data) && indexes(indices, scale, data) && ty.is_void()
            }
            _ => false,
        }
    }

    fn address(&self) -> Type {
        if self.level == Level::Source { Type::PTR } else { Type::I64 }
    }
}

fn access_fits(kind: AccessKind, operands: &[Type], result: Type) -> bool {
    match (kind, operands) {
        (AccessKind::Load, []) => result.elem != Scalar::Bool,
        (AccessKind::Store, [data]) => data.elem != Scalar::Bool && result.is_void(),
        (AccessKind::Atomic(op), _) => {
            matches!(result, Type::I32 | Type::I64) && operands == &[result; 2][..op.operands()]
        }
        _ => false,
    }
}

fn cast_fits(cast: Cast, from: Type, to: Type) -> bool {
    let (a, b) = (from.elem, to.elem);
    let is_word = |elem| matches!(elem, Scalar::I32 | Scalar::I64);
    let elements_fit = match cast {
        Cast::Bitcast => return from.bytes() == to.bytes() && a != Scalar::Bool && b != Scalar::Bool,
        Cast::Trunc => a.is_int() && b.is_int() && a.bits() > b.bits(),
        Cast::Zext | Cast::Sext => (a.is_int() || a == Scalar::Bool) && b.is_int() && a.bits() < b.bits(),
        Cast::FToS | Cast::FToU => a.is_float() && is_word(b),
        Cast::SToF | Cast::UToF => is_word(a) && b.is_float(),
        Cast::FConvert => a.is_float() && b.is_float() && a != b,
        Cast::FromHalf => (a, b) == (Scalar::I16, Scalar::F32),
        Cast::ToHalf => (a, b) == (Scalar::F32, Scalar::I16),
    };
    elements_fit && from.lanes == to.lanes
}
