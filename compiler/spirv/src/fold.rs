//! `OpSpecConstantOp`. The instruction is translated like any other, and the IR that comes of it is evaluated.

use davit_ir::{self as ir, Binary, Cast, Function, ObjectId, Scalar, Value, eval};
use spirv::Op;

use crate::Result;
use crate::body::Body;
use crate::constants::Constant;
use crate::types::{Kind, Type};
use crate::unit::Unit;
use crate::words::Instruction;

/// The bits of each lane, to which the address of an object may be added.
type Lanes = (Vec<u64>, Option<ObjectId>);

impl Unit<'_> {
    pub fn fold(&mut self, outer: &Instruction) -> Result<Constant> {
        let op = outer.named(2, "opcode", Op::from_u32)?;
        let words = [&outer.words[..2], outer.rest(3)].concat();
        let (it, ty) = (Instruction { op, words: &words, ..*outer }, self.ty(outer.word(0)?)?);
        match op {
            Op::CompositeExtract => {
                let (mut found, mut value) = self.constant(it.word(2)?)?;
                for &index in it.rest(3) {
                    (found, value) = (found.part(index.into())?.1, value.part(index.into()));
                }
                ensure!(found.is_like(&ty), "the part has another type than the result");
                Ok(value)
            }
            Op::CompositeInsert => self.insert(&it, &ty, &self.constant_like(it.word(3)?, &ty)?, it.rest(4)),
            Op::Select if ty.is_aggregate() => {
                let test = self.constant_like(it.word(2)?, &Type::number(Kind::Bool, ir::Type::BOOL))?;
                self.constant_like(it.word(if test.bits() == Some(0) { 4 } else { 3 })?, &ty)
            }
            Op::FRem | Op::FMod => self.remainder(&it, &ty),
            _ => {
                let mut body = Body::new(self, Function::new("", &[], ir::Type::VOID));
                let value = body.compute(&it)?.filter(|_| !ty.is_aggregate());
                let lanes = value.and_then(|value| evaluate(&body.f, value));
                Ok(match lanes.ok_or_else(|| format!("Op{op:?} gives no constant here"))? {
                    (lanes, Some(object)) => Constant::Address(object, lanes[0]),
                    (lanes, None) => of_lanes(lanes),
                })
            }
        }
    }

    fn insert(&mut self, it: &Instruction, ty: &Type, whole: &Constant, indices: &[u32]) -> Result<Constant> {
        let Some((&index, rest)) = indices.split_first() else { return self.constant_like(it.word(2)?, ty) };
        let new = self.insert(it, &ty.part(index.into())?.1, &whole.part(index.into()), rest)?;
        self.spend(ty.parts().saturating_mul(size_of::<Constant>() as u64))?;
        let part = |at| if at == u64::from(index) { new.clone() } else { whole.part(at) };
        Ok(Constant::Parts((0..ty.parts()).map(part).collect()))
    }

    /// The IR has no operation for these.
    fn remainder(&self, it: &Instruction, ty: &Type) -> Result<Constant> {
        ensure!(ty.kind() == Some(Kind::Float), "its type is not a floating-point type");
        let ir::Type { elem, lanes } = ty.lower();
        let (a, b) = (self.constant_like(it.word(2)?, ty)?, self.constant_like(it.word(3)?, ty)?);
        let number = |value: &Constant, lane: u8| {
            let bits = if lanes > 1 { value.part(lane.into()).bits() } else { value.bits() }.unwrap_or(0);
            match elem {
                Scalar::I16 => eval::float(Scalar::F32, eval::cast(Cast::FromHalf, Scalar::F32, elem, bits)),
                _ => eval::float(elem, bits),
            }
        };
        let each = |lane| {
            let (a, b) = (number(&a, lane), number(&b, lane));
            let result = match a % b {
                rest if it.op == Op::FRem => rest,
                rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
                rest => rest.copysign(b),
            };
            match elem {
                Scalar::I16 => eval::cast(Cast::ToHalf, elem, Scalar::F32, eval::float_bits(Scalar::F32, result)),
                _ => eval::float_bits(elem, result),
            }
        };
        Ok(of_lanes((0..lanes).map(each).collect()))
    }
}

fn of_lanes(lanes: Vec<u64>) -> Constant {
    match lanes[..] {
        [bits] => Constant::Bits(bits),
        _ => Constant::Parts(lanes.into_iter().map(Constant::Bits).collect()),
    }
}

/// `None` unless the function only computes with constants.
fn evaluate(f: &Function, result: Value) -> Option<Lanes> {
    ir::verify_function(f, None, ir::Level::Source).ok()?;
    let mut known: Vec<Lanes> = Vec::new();
    for (value, inst) in f.values.iter() {
        let args: Vec<&Lanes> = inst.args.iter().map(|arg| &known[arg.as_u32() as usize]).collect();
        let lanes = match (inst.op, &args[..]) {
            (ir::Op::Object(object), _) => (vec![0], Some(object)),
            (
                ir::Op::PtrAdd | ir::Op::Binary(Binary::Add),
                [(a, base), (b, None)] | [(b, None), (a, base @ Some(_))],
            ) if inst.ty.elem.bytes() == 8 && !inst.ty.is_vector() => (vec![a[0].wrapping_add(b[0])], *base),
            (ir::Op::Cast(Cast::Bitcast), [address @ (_, Some(_))]) if !inst.ty.is_vector() => (*address).clone(),
            (ir::Op::Select, &[(test, _), yes, no]) if test.len() == 1 => if test[0] != 0 { yes } else { no }.clone(),
            _ if args.iter().any(|(_, base)| base.is_some()) => return None,
            _ => (numbers(f, value, &args.iter().map(|(lanes, _)| &lanes[..]).collect::<Vec<_>>())?, None),
        };
        known.push(lanes);
    }
    Some(known.swap_remove(result.as_u32() as usize))
}

fn numbers(f: &Function, value: Value, args: &[&[u64]]) -> Option<Vec<u64>> {
    let ir::Inst { op, ty, .. } = f[value];
    let from = f[value].args.first().map_or(ty, |&arg| f.ty(arg)).elem;
    Some(match (op, args) {
        (ir::Op::Const(bits), _) => vec![bits; ty.lanes.into()],
        (ir::Op::Splat, [scalar]) => scalar.repeat(ty.lanes.into()),
        (ir::Op::ConstVector | ir::Op::Build, _) => args.concat(),
        (ir::Op::Extract(lane), [vector]) => vec![vector[usize::from(lane)]],
        (ir::Op::Shuffle, [a, b, indices]) => {
            let both = [*a, *b].concat();
            indices.iter().map(|&index| both[index as usize % both.len()]).collect()
        }
        (ir::Op::Cast(Cast::Bitcast), [lanes]) => {
            let bytes = lanes.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(from.bytes() as usize));
            let join = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            bytes.collect::<Vec<_>>().chunks(ty.elem.bytes() as usize).map(join).collect()
        }
        _ if op.is_lanewise() => {
            let each = |lane: usize| eval::lane(op, ty.elem, from, &args.iter().map(|it| it[lane]).collect::<Vec<_>>());
            (0..ty.lanes.into()).map(each).collect::<Option<_>>()?
        }
        _ => return None,
    })
}
