//! Gives each cycle one entry. A `goto`, or a region that starts inside a loop, can make cycles with several.
//!
//! Any entry will do for a work-item by itself, and [`run`] makes the fewest loops. But work-items in lockstep meet
//! again at a loop's header, so a sub-group stays together only if the loops are the source's: see [`keep_headers`].

use cranelift_entity::PrimaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;
use rustc_hash::FxHashSet;

use super::dispatch::dispatch;
use super::ssa;
use crate::analysis::flow::edges_to;

/// How deeply nested the cycles are whose headers are kept.
const MOST_ROUNDS: usize = 16;

/// Whether some cycle has several entries.
pub fn is_needed(f: &Function) -> bool {
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    cfg.order.iter().any(|&block| is_entered_sideways(&cfg, &dominators, block, |it| cfg.position(it)))
}

/// Whether an edge goes back to a block, in the order of `rank`, from one that it does not dominate.
fn is_entered_sideways(cfg: &Cfg, dominators: &Dominators, block: Block, rank: impl Fn(Block) -> usize) -> bool {
    cfg.preds[block].iter().any(|&pred| rank(pred) > rank(block) && !dominators.dominates(block, pred))
}

/// Has each cycle entered just before its block of the lowest `rank`, so that edges which go forward in that order still
/// do. Values may be left in variables.
pub fn keep_headers(f: &mut Function, rank: impl Fn(Block) -> usize) {
    // There is room before each block for the dispatcher.
    let mut ranks: PrimaryMap<Block, usize> = f.blocks.keys().map(|block| 2 * rank(block) + 1).collect();
    for round in 0..MOST_ROUNDS {
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let mut headers = cfg.order.clone();
        headers.retain(|&block| is_entered_sideways(&cfg, &dominators, block, |it| ranks[it]));
        headers.sort_by_key(|&header| ranks[header]);
        let (mut taken, mut mends) = (FxHashSet::default(), Vec::<(Block, Vec<_>)>::new());
        for header in headers {
            if taken.contains(&header) {
                continue;
            }
            let cycle = cycle_through(f, &cfg, header, |block| ranks[block] >= ranks[header]);
            let others = entries(&cfg, &cycle).into_iter().filter(|&entry| entry != header);
            let mut edges: Vec<_> = others.flat_map(|entry| edges_to(f, &cfg, entry)).collect();
            edges.retain(|(from, _)| !cycle.contains(from));
            if !edges.is_empty() {
                mends.push((header, edges_to(f, &cfg, header).chain(edges).collect()));
                taken.extend(cycle);
            }
        }
        if mends.is_empty() {
            return;
        }
        if round == 0 {
            // A header that was no entry loses the dominators that it had in its cycle.
            ssa::demote(f, &cfg);
        }
        for (header, edges) in mends {
            dispatch(f, &edges);
            (ranks.len()..f.blocks.len()).for_each(|_| _ = ranks.push(ranks[header] - 1));
        }
    }
}

pub fn run(f: &mut Function) {
    loop {
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let entering = |entry: Block| {
            let dominators = &dominators;
            edges_to(f, &cfg, entry).filter(move |&(from, _)| !dominators.dominates(entry, from))
        };
        // Cycles that share no block are mended together.
        let (mut taken, mut mends) = (FxHashSet::default(), Vec::<Vec<_>>::new());
        for &start in &cfg.order {
            if taken.contains(&start) || !is_entered_sideways(&cfg, &dominators, start, |it| cfg.position(it)) {
                continue;
            }
            let cycle = cycle_through(f, &cfg, start, |block| !dominators.dominates(block, start));
            if cycle.is_disjoint(&taken) {
                mends.push(entries(&cfg, &cycle).into_iter().flat_map(entering).collect());
            }
            taken.extend(cycle);
        }
        if mends.is_empty() {
            return;
        }
        mends.iter().for_each(|edges| dispatch(f, edges));
    }
}

/// The blocks of a cycle that have a predecessor outside it, in order.
fn entries(cfg: &Cfg, cycle: &FxHashSet<Block>) -> Vec<Block> {
    let is_entry = |&block: &Block| cfg.preds[block].iter().any(|pred| !cycle.contains(pred));
    let mut entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
    entries.sort_unstable_by_key(|&entry| cfg.position(entry));
    entries
}

/// All that reaches `start` and that `start` reaches, by way of the blocks that it `may_pass`.
fn cycle_through(f: &Function, cfg: &Cfg, start: Block, may_pass: impl Fn(Block) -> bool) -> FxHashSet<Block> {
    let (mut reaching, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(block) = pending.pop() {
        pending.extend(cfg.preds[block].iter().filter(|&&it| may_pass(it) && reaching.insert(it)));
    }
    let (mut cycle, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(block) = pending.pop() {
        let next = f[block].term.edges().iter().map(|edge| edge.block);
        pending.extend(next.filter(|&it| reaching.contains(&it) && cycle.insert(it)));
    }
    cycle
}
