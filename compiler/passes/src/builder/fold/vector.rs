//! Rules for making vectors and taking them apart.

use davit_ir::*;

use super::*;

pub fn fold(b: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    match (op, args) {
        (Op::Splat, &[x]) => b.f.bits(x).map(|bits| b.f.constant(ty, bits)),
        (Op::Build, _) => build(b, ty, args),
        (Op::Extract(lane), &[x]) => extract(b, x, lane),
        (Op::Insert(lane), &[x, scalar]) if is_transparent(b.f, x) => {
            let lanes: Vec<Value> = (0..ty.lanes).map(|i| if i == lane { scalar } else { b.extract(x, i) }).collect();
            Some(b.build(&lanes))
        }
        (Op::Shuffle, &[x, y, indices]) => shuffle(b, ty, x, y, indices),
        (Op::Any | Op::All | Op::MaskBits, &[mask]) => reduce(b, op, mask),
        _ => None,
    }
}

/// Whether each lane of a vector is at hand.
fn is_transparent(f: &Function, vector: Value) -> bool {
    matches!(f[vector].op, Op::Const(_) | Op::ConstVector | Op::Splat | Op::Build)
}

fn build(b: &mut Builder, ty: Type, lanes: &[Value]) -> Option<Value> {
    if let Some(bits) = lanes.iter().map(|&lane| b.f.bits(lane)).collect::<Option<Vec<_>>>() {
        return Some(b.f.constant_lanes(ty, &bits));
    }
    if lanes.iter().all(|&lane| lane == lanes[0]) {
        return Some(b.splat(lanes[0], ty.lanes));
    }
    let whole = unary_of(b.f, lanes[0], Op::Extract(0)).filter(|&whole| b.ty(whole) == ty)?;
    (0..).zip(lanes).all(|(index, &lane)| unary_of(b.f, lane, Op::Extract(index)) == Some(whole)).then_some(whole)
}

fn extract(b: &mut Builder, mut vector: Value, mut lane: u8) -> Option<Value> {
    let start = vector;
    // The walk is capped, so that a long chain of inserts costs no more than a short one.
    for _ in 0..32 {
        let Inst { op, ty, ref args, .. } = b.f[vector];
        (vector, lane) = match op {
            Op::Const(bits) => return Some(b.f.constant(ty.scalar(), bits)),
            Op::ConstVector | Op::Build => return Some(args[usize::from(lane)]),
            Op::Splat => return Some(args[0]),
            Op::Insert(at) if at == lane => return Some(args[1]),
            Op::Insert(_) => (args[0], lane),
            Op::Shuffle if b.f[args[2]].op.is_floating() => {
                picked(b.f, args[0], args[1], b.f.lane_bits(args[2])?[usize::from(lane)])
            }
            _ => break,
        };
    }
    (vector != start).then(|| b.f.push(b.block, Op::Extract(lane), b.f.ty(vector).scalar(), &[vector], b.span))
}

fn shuffle(b: &mut Builder, ty: Type, x: Value, y: Value, indices: Value) -> Option<Value> {
    let picks: Vec<(Value, u8)> = b.f.lane_bits(indices)?.iter().map(|&index| picked(b.f, x, y, index)).collect();
    let source = picks[0].0;
    if b.ty(source) == ty && (0..).zip(&picks).all(|(lane, &pick)| pick == (source, lane)) {
        return Some(source);
    }
    if !picks.iter().all(|&(vector, _)| is_transparent(b.f, vector)) || ty.lanes > 16 && x != y {
        return None;
    }
    let lanes: Vec<Value> = picks.iter().map(|&(vector, lane)| b.extract(vector, lane)).collect();
    Some(b.build(&lanes))
}

fn reduce(b: &mut Builder, op: Op, mask: Value) -> Option<Value> {
    if let Some(lanes) = b.f.lane_bits(mask) {
        let bits = lanes.iter().rev().fold(0, |bits, lane| bits << 1 | lane);
        return Some(match op {
            Op::Any => b.bool(bits != 0),
            Op::All => b.bool(bits.count_ones() as usize == lanes.len()),
            _ => b.i64(bits as i64),
        });
    }
    unary_of(b.f, mask, Op::Splat).filter(|_| op != Op::MaskBits)
}
