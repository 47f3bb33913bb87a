//! Moves out of loops what the legaliser made from their invariants: halves of registers, masks of another width,
//! converted divisors and the like. The optimiser has seen to everything else.

use cranelift_entity::EntityRef;
use davit_ir::{Function, Value};

use super::layout::Layout;

/// The first `given` values are not the legaliser's.
pub fn hoist(f: &mut Function, layout: &Layout, given: usize) {
    let mut homes = vec![0; f.values.len()];
    for (number, node) in layout.nodes.iter().enumerate() {
        f[node.block].params.iter().for_each(|param| homes[param.index()] = number as u32);
        let mut insts = std::mem::take(&mut f[node.block].insts);
        insts.retain(|&value| {
            let may_move = value.index() >= given && !node.cold && f[value].op.is_pure();
            let place = if may_move { outermost_place(f, layout, &homes, value, number) } else { number };
            homes[value.index()] = place as u32;
            if place != number {
                f[layout.nodes[place].block].insts.push(value);
            }
            place == number
        });
        f[node.block].insts = insts;
    }
}

/// The block before the outermost loop around `block` that defines none of the operands; or else `block`.
fn outermost_place(f: &Function, layout: &Layout, homes: &[u32], value: Value, mut block: usize) -> usize {
    let latest = f[value].args.iter().map(|arg| homes[arg.index()] as usize).max().unwrap_or(0);
    while layout.loop_of(block).blocks.start > latest {
        let before = layout.dominator(layout.loop_of(block).blocks.start);
        if layout.heat(before) >= layout.heat(block) {
            break;
        }
        block = before;
    }
    block
}
