//! Follows uninitialised bits. A value's shadow is an integer of its size, with a bit set for each such bit.
//!
//! Masks, shifts and lanes are exact, so that filling a word or a vector piece by piece is no bug. Other arithmetic
//! takes the union of its operands' shadows.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use super::marks::UNSET;
use crate::builder::Builder;

pub fn shadow_type(ty: Type) -> Type {
    if ty.elem.is_float() { ty.with_elem(Scalar::int(ty.elem.bytes())) } else { ty }
}

pub struct Shadows {
    /// The values that may have uninitialised bits. The rest have no shadow.
    tainted: SecondaryMap<Value, bool>,
    shadows: SecondaryMap<Value, Option<Value>>,
}

impl Shadows {
    /// Gives each block's parameters their shadows, as further parameters. Unless `is_wanted`, nothing has one.
    pub fn new(f: &mut Function, order: &[Block], is_wanted: bool) -> Self {
        let mut tainted = SecondaryMap::<Value, bool>::new();
        let mut changed = is_wanted;
        while std::mem::take(&mut changed) {
            for &block in order {
                for &value in &f[block].insts {
                    tainted[value] = match f[value].op {
                        Op::Guarded(access) => !f.ty(value).is_void() && !matches!(access.origin, Origin::Object(_)),
                        Op::SubGroupShuffle => f[value].args.iter().any(|&arg| tainted[arg]),
                        op => op == UNSET || op.is_pure() && f[value].args.iter().any(|&arg| tainted[arg]),
                    };
                }
                for edge in f[block].term.edges() {
                    for (&param, &arg) in f[edge.block].params.iter().zip(&edge.args) {
                        changed |= tainted[arg] && !std::mem::replace(&mut tainted[param], true);
                    }
                }
            }
        }
        let mut shadows = SecondaryMap::new();
        for &block in order {
            for param in f[block].params.clone().into_iter().filter(|&param| tainted[param]) {
                shadows[param] = Some(f.add_param(block, shadow_type(f.ty(param))));
            }
        }
        Self { tainted, shadows }
    }

    pub fn is_tainted(&self, value: Value) -> bool {
        self.tainted[value]
    }

    pub fn of(&self, b: &mut Builder, value: Value) -> Value {
        self.shadows[value].unwrap_or_else(|| b.int(shadow_type(b.ty(value)), 0))
    }

    pub fn set(&mut self, value: Value, shadow: Value) {
        self.shadows[value] = self.tainted[value].then_some(shadow);
    }

    /// Whether any bit of the values is uninitialised, as one `Bool`.
    pub fn any(&self, b: &mut Builder, values: &[Value]) -> Value {
        let mut any = b.bool(false);
        for shadow in values.iter().filter_map(|&value| self.shadows[value]) {
            for lane in 0..b.ty(shadow).lanes {
                let part = b.extract(shadow, lane);
                let is_unset = lanes_with_any(b, part);
                any = b.or(any, is_unset);
            }
        }
        any
    }

    /// Adds the shadows that the edge's block now takes.
    pub fn pass(&self, b: &mut Builder, edge: &mut Edge) {
        for index in 0..edge.args.len() {
            if self.tainted[b.f[edge.block].params[index]] {
                edge.args.push(self.of(b, edge.args[index]));
            }
        }
    }

    /// Works out the shadow of an instruction that does not touch memory.
    pub fn follow(&mut self, b: &mut Builder, value: Value) {
        if self.tainted[value] {
            let Inst { op, ty, args, .. } = b.f[value].clone();
            if let Some(parts @ [no, yes, mask]) = as_bit_select(b.f, value) {
                let [from_no, from_yes, unknown] = parts.map(|part| self.of(b, part));
                let (inverse, differ) = (b.not(mask), b.binary(Binary::Xor, no, yes));
                let (from_no, from_yes, either) =
                    (b.and(from_no, inverse), b.and(from_yes, mask), b.or(from_no, from_yes));
                let (chosen, doubt) = (b.or(from_no, from_yes), b.or(differ, either));
                let doubt = b.and(doubt, unknown);
                self.shadows[value] = Some(b.or(chosen, doubt));
                return;
            }
            let shadows: Args = args.iter().map(|&arg| self.of(b, arg)).collect();
            self.shadows[value] = Some(compute(b, op, shadow_type(ty), &args, &shadows));
        }
    }
}

/// The `[no, yes, mask]` of `no ^ ((no ^ yes) & mask)`, in which the bits of `no` cancel.
fn as_bit_select(f: &Function, value: Value) -> Option<[Value; 3]> {
    let either_way = |value: Value, op: Binary| {
        let pair = <[Value; 2]>::try_from(&f[value].args[..]).ok().filter(|_| f[value].op == Op::Binary(op));
        pair.into_iter().flat_map(|[a, b]| [(a, b), (b, a)])
    };
    either_way(value, Binary::Xor).find_map(|(no, masked)| {
        either_way(masked, Binary::And).find_map(|(difference, mask)| {
            either_way(difference, Binary::Xor).find(|&(it, _)| it == no).map(|(_, yes)| [no, yes, mask])
        })
    })
}

fn lanes_with_any(b: &mut Builder, shadow: Value) -> Value {
    if b.ty(shadow).elem == Scalar::Bool { shadow } else { b.cmp_with(Cond::Ne, shadow, 0) }
}

/// All bits of a lane of `ty` if `shadow` has any in that lane, or is a scalar that has any.
fn spread(b: &mut Builder, shadow: Value, ty: Type) -> Value {
    let any = lanes_with_any(b, shadow);
    let whole = b.resize(Cast::Sext, any, ty.elem);
    if b.ty(whole).lanes == ty.lanes { whole } else { b.splat(whole, ty.lanes) }
}

fn compute(b: &mut Builder, op: Op, ty: Type, args: &[Value], shadows: &[Value]) -> Value {
    match (op, args, shadows) {
        (UNSET, ..) => b.int(ty, -1),
        // A known operand may settle the result: a zero in a product or a mask, or a one in a union.
        (Op::Binary(op @ (Binary::And | Binary::Or | Binary::Mul)), &[x, y], &[sx, sy]) => {
            let [open_x, open_y] = [(x, sx), (y, sy)].map(|(value, shadow)| {
                let passes = if op == Binary::Or { b.not(value) } else { value };
                let passes = b.or(passes, shadow);
                if op == Binary::Mul { spread(b, passes, ty) } else { passes }
            });
            let (from_x, from_y) = (b.and(sx, open_y), b.and(sy, open_x));
            b.or(from_x, from_y)
        }
        (Op::Binary(Binary::Shl | Binary::ShrS | Binary::ShrU | Binary::Rotl), &[_, by], &[moved, unknown])
        | (Op::SubGroupShuffle, &[_, by], &[moved, unknown]) => {
            let (moved, unknown) = (b.emit(op, ty, &[moved, by]), spread(b, unknown, ty));
            b.or(moved, unknown)
        }
        (Op::Shuffle, &[_, _, by], &[x, y, unknown]) => {
            let (moved, unknown) = (b.emit(op, ty, &[x, y, by]), spread(b, unknown, ty));
            b.or(moved, unknown)
        }
        (Op::Select, &[test, yes, no], &[unknown, sy, sn]) => {
            let [yes, no] = [yes, no].map(|value| b.bitcast(value, ty));
            let (differ, either) = (b.binary(Binary::Xor, yes, no), b.or(sy, sn));
            let (doubt, chosen) = (b.or(differ, either), b.select(test, sy, sn));
            let doubt = spread(b, doubt, ty);
            b.select(unknown, doubt, chosen)
        }
        (Op::Cast(Cast::Bitcast), _, &[shadow]) => b.bitcast(shadow, ty),
        (
            Op::Cast(Cast::Trunc | Cast::Zext | Cast::Sext) | Op::Splat | Op::Build | Op::Extract(_) | Op::Insert(_),
            ..,
        ) => b.emit(op, ty, shadows),
        _ => shadows.iter().fold(b.int(ty, 0), |all, &shadow| {
            let shadow = if b.ty(shadow) == ty { shadow } else { spread(b, shadow, ty) };
            b.or(all, shadow)
        }),
    }
}
