//! Gives each cycle one entry. A `goto`, or a region that starts inside a loop, can make cycles with several.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;
use rustc_hash::FxHashSet;

use crate::builder::{Builder, edge};

pub fn run(f: &mut Function) {
    while let Some((cfg, entries)) = find_entries(f) {
        dispatch(f, &cfg, &entries);
    }
}

/// The entries of some cycle that has several.
fn find_entries(f: &Function) -> Option<(Cfg, Vec<Block>)> {
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let is_stray = |from: Block, to: Block| cfg.position(from) >= cfg.position(to) && !dominators.dominates(to, from);
    let start = *cfg.order.iter().find(|&&block| cfg.preds[block].iter().any(|&pred| is_stray(pred, block)))?;
    // The cycle is all that reaches `start` and that `start` reaches, without passing a block that dominates it.
    let reach = |next: &dyn Fn(Block) -> Vec<Block>| {
        let (mut seen, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
        while let Some(block) = pending.pop() {
            pending.extend(next(block).into_iter().filter(|&it| !dominators.dominates(it, start) && seen.insert(it)));
        }
        seen
    };
    let forward = reach(&|block| f[block].term.edges().iter().map(|edge| edge.block).collect());
    let backward = reach(&|block| cfg.preds[block].to_vec());
    let inside = |block: &Block| forward.contains(block) && backward.contains(block);
    let entries =
        cfg.order.iter().copied().filter(|block| inside(block) && !cfg.preds[*block].iter().all(inside)).collect();
    Some((cfg, entries))
}

/// Sends each edge to one of `entries` through a new header, with a number that says where it was going.
fn dispatch(f: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let dominators = Dominators::new(cfg);
    let header = f.add_block();
    let selector = f.add_param(header, Type::I32);
    let mut carried = SecondaryMap::<Block, Args>::new();
    for &entry in entries {
        carried[entry] = f[entry].params.clone().iter().map(|&param| f.add_param(header, f.ty(param))).collect();
    }
    for &block in &cfg.order {
        let mut term = f[block].term.clone();
        for edge in term.edges_mut().iter_mut().filter(|edge| !dominators.dominates(edge.block, block)) {
            let Some(number) = entries.iter().position(|&entry| entry == edge.block) else { continue };
            let mut args = Args::from_iter([f.constant(Type::I32, number as u64)]);
            for &entry in entries {
                let unused = carried[entry].iter().map(|&param| f.constant(f.ty(param), 0));
                if entry == edge.block { args.extend_from_slice(&edge.args) } else { args.extend(unused) }
            }
            *edge = Edge { block: header, args };
        }
        f[block].term = term;
    }
    let mut b = Builder::new(f, false);
    b.switch_to(header);
    for (&entry, number) in entries.iter().zip(0..).skip(1) {
        let is_other = b.cmp_with(Cond::Ne, selector, number);
        b.continue_if(is_other, edge(entry, &carried[entry]));
    }
    b.jump(entries[0], &carried[entries[0]]);
}
