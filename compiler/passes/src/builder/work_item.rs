//! Where a work-item is in the loops that run it. Each answer is an `I32`.

use davit_abi::{WorkItemLoops, field};
use davit_ir::*;

use crate::builder::Builder;

/// The box's extent in a dimension, as the executor states it.
pub fn stated_extent(b: &mut Builder, dim: usize) -> Value {
    b.emit(Op::Field(field!(extent) + 8 * dim as i32), Type::I32, &[])
}

/// The box's extent along an axis.
pub fn extent(b: &mut Builder, nest: &WorkItemLoops, axis: usize) -> Value {
    match nest.fixed[axis] {
        Some(extent) => b.i32(extent.into()),
        None if nest.linear => {
            let [x, y, z] = [0, 1, 2].map(|dim| stated_extent(b, dim));
            let plane = b.binary(Binary::Mul, x, y);
            b.binary(Binary::Mul, plane, z)
        }
        None => stated_extent(b, nest.dims[axis]),
    }
}

/// The work-item's coordinate along an axis.
pub fn coordinate(b: &mut Builder, nest: &WorkItemLoops, axis: usize) -> Value {
    if nest.fixed[axis] == Some(1) { b.i32(0) } else { b.emit(Op::Item(axis as u8), Type::I32, &[]) }
}

/// The work-item's position in the order of the loops.
pub fn position(b: &mut Builder, nest: &WorkItemLoops) -> Value {
    (0..3).rev().fold(b.i32(0), |outer, axis| {
        let (extent, coordinate) = (extent(b, nest, axis), coordinate(b, nest, axis));
        let start = b.binary(Binary::Mul, outer, extent);
        b.add(start, coordinate)
    })
}

/// The work-items in a group.
pub fn count(b: &mut Builder, nest: &WorkItemLoops) -> Value {
    (0..3).fold(b.i32(1), |product, axis| {
        let extent = extent(b, nest, axis);
        b.binary(Binary::Mul, product, extent)
    })
}
