//! Calls that were not inlined. The callee is widened once for each set of argument shapes, and arguments and
//! results pass through a frame of its own, which is safe since there is no recursion.

use davit_ir::*;
use rustc_hash::FxHashMap;

use super::{Inputs, Lanes, Lockstep, Parts, Shape, Widener};
use crate::builder::Builder;
use crate::vectorise::{self, finish};

/// Past this many copies of callees, all arguments count as varying, so that each function gets few more.
const MOST_COPIES: usize = 128;

/// The function, the lanes, and each parameter's shape; `None` for a mask with all lanes set.
type Key = (FuncId, u8, Vec<Option<Shape>>);

/// The functions that a kernel still calls, and their lowered copies with the offsets of their frames.
#[derive(Default)]
pub struct Callees {
    pub module: Module,
    lowered: FxHashMap<Key, (FuncId, i64)>,
}

/// Writes values one after another in a frame, or reads them back. A mask is kept as words.
struct Cursor(i64);

impl Cursor {
    fn stored(ty: Type) -> Type {
        if ty.elem == Scalar::Bool { ty.with_elem(Scalar::I32) } else { ty }
    }

    fn size(ty: Type) -> i64 {
        Self::stored(ty).bytes().next_multiple_of(64).into()
    }

    fn next(&mut self, b: &mut Builder, ty: Type) -> Value {
        let context = b.emit(Op::Context, Type::I64, &[]);
        self.0 += Self::size(ty);
        b.with(Binary::Add, context, self.0 - Self::size(ty))
    }

    fn write(&mut self, b: &mut Builder, value: Value) {
        let ty = b.ty(value);
        let (place, value) = (self.next(b, ty), b.resize(Cast::Sext, value, Self::stored(ty).elem));
        b.store(place, value);
    }

    fn read(&mut self, b: &mut Builder, ty: Type) -> Value {
        let place = self.next(b, ty);
        let value = b.load(Self::stored(ty), place);
        if ty.elem == Scalar::Bool { b.cmp_with(Cond::LtS, value, 0) } else { value }
    }
}

impl Widener<'_, '_, '_> {
    pub(super) fn call(&mut self, callee: FuncId, value: Value) -> Parts {
        let Inst { ty, ref args, .. } = self.body[value];
        let mut shapes: Vec<Option<Shape>> = args.iter().map(|&arg| Some(self.shapes.of(arg))).collect();
        if self.body.bits(args[args.len() - 1]) == Some(1) {
            shapes[args.len() - 1] = None;
        }
        let mut passed: Vec<(Shape, Parts)> = vec![];
        for (&arg, shape) in args.iter().zip(shapes.iter_mut().flatten()) {
            if self.lanes > 1 && self.out.callees.lowered.len() > MOST_COPIES {
                shape.lanes = Lanes::Varying;
            }
            let parts = 0..self.part_count(self.body.ty(arg));
            passed.push((
                *shape,
                parts
                    .map(|part| if shape.lanes.is_exact() { self.part(arg, part) } else { self.part_vector(arg, part) })
                    .collect(),
            ));
        }
        let key = (callee, self.lanes, shapes);
        let (lowered, frame) =
            self.out.callees.lowered.get(&key).copied().unwrap_or_else(|| self.lower_callee(key, &passed, ty));
        let mut cursor = Cursor(frame);
        passed.iter().flat_map(|(_, parts)| parts).for_each(|&part| cursor.write(self.b, part));
        let context = self.b.emit(Op::Context, Type::I64, &[]);
        self.b.emit(Op::Call(lowered), Type::VOID, &[context]);
        let wide = self.wide_type(ty);
        (0..self.part_count(ty)).map(|_| cursor.read(self.b, wide)).collect()
    }

    fn lower_callee(&mut self, key: Key, passed: &[(Shape, Parts)], result: Type) -> (FuncId, i64) {
        let (callee, lockstep) = (key.0, Lockstep::of(self.lanes));
        let arguments: i64 =
            passed.iter().flat_map(|(_, parts)| parts).map(|&part| Cursor::size(self.b.ty(part))).sum();
        let bytes = arguments + i64::from(self.part_count(result)) * Cursor::size(self.wide_type(result));
        let frame = self.out.below.take(bytes as u64, 64);

        let mut body = self.out.callees.module.functions[callee].clone();
        let active = body.params().last().copied().filter(|_| passed.len() == body.params().len());
        let mut f = Function::new(&body.name, &[Type::I64], Type::VOID);
        let mut b = Builder::new(&mut f, self.b.optimise);
        let mut cursor = Cursor(frame);
        let read = |(shape, parts): &(Shape, Parts)| {
            (*shape, parts.iter().map(|&part| cursor.read(&mut b, self.b.ty(part))).collect())
        };
        let params: Vec<(Shape, Parts)> = passed.iter().map(read).collect();
        let shapes: Vec<Shape> = params.iter().map(|&(shape, _)| shape).collect();
        vectorise::prepare(&mut body, self.out.job, lockstep, &shapes, active, None);
        let at = [b.i32(0); 3];
        let results = super::run(&mut b, self.out, &body, Inputs { lockstep, at, params: &params, restarts: false });
        results.into_iter().for_each(|part| cursor.write(&mut b, part));
        finish::run(&mut f, self.out.job, None);
        let lowered = (self.out.module.functions.push(f), frame);
        self.out.callees.lowered.insert(key, lowered);
        lowered
    }
}
