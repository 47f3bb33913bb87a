//! Moves each loop's test to its end, behind a copy before the loop. An iteration then takes one branch, and what
//! the body always does can be done before it.
//!
//! ```text
//! loop { if !test { break }; body }   =>   if test { loop { body; if !test { break } } }
//! ```
//!
//! The same instructions run in the same order.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use super::{loop_form, ssa};
use crate::analysis::flow;
use crate::builder::Builder;
use crate::builder::copy::{Copier, Piece, Verbatim};

const LARGEST_HEADER: usize = 24;

/// Returns whether it changed a loop.
pub fn run(f: &mut Function) -> bool {
    let flow = loop_form::normalise(f);
    let wanted = flow.loops.all.iter().filter(|(_, data)| {
        let leaves = |block: Block| data.exits.iter().any(|&(from, _)| from == block);
        let insts = &f[data.header].insts;
        let can_copy = insts.len() <= LARGEST_HEADER && insts.iter().all(|&value| !f[value].op.has_effect());
        leaves(data.header) && !leaves(data.latches[0]) && can_copy
    });
    let loops: Vec<(Block, Block)> =
        wanted.map(|(id, data)| (data.header, flow.loops.preheader(&flow.cfg, id))).collect();
    if loops.is_empty() {
        return false;
    }
    let mut vars = SecondaryMap::<Value, Option<Var>>::new();
    for &(header, _) in &loops {
        for value in [f[header].params.clone(), f[header].insts.clone()].concat() {
            let var = f.vars.push(f.ty(value));
            vars[value] = Some(var);
            ssa::assign(f, header, var, value);
        }
    }
    let homes = flow::homes(f, &flow.cfg);
    for &block in &flow.cfg.order {
        ssa::read_variables(f, block, |value| vars[value].filter(|_| homes[value].expand() != Some(block)));
    }
    let source = f.clone();
    let mut b = Builder::new(f, true);
    for (header, preheader) in loops {
        b.switch_to(preheader);
        let args = &source[preheader].term.edges()[0].args;
        for exit in Copier::run(&mut b, &source, &Piece::new(&source, vec![header]), args, &mut Verbatim) {
            b.f[exit.block].term =
                Terminator::Jump(Edge { block: exit.to.expect("a header branches"), args: exit.args });
        }
    }
    ssa::run(f);
    true
}
