//! Gives each cycle one entry. A `goto`, or a region that starts inside a loop, can make cycles with several.

use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;
use rustc_hash::FxHashSet;

use super::dispatch::dispatch;
use crate::analysis::flow::edges_to;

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
            if taken.contains(&start) || entering(start).all(|(from, _)| cfg.position(from) < cfg.position(start)) {
                continue;
            }
            let cycle = cycle_through(f, &cfg, &dominators, start);
            if cycle.is_disjoint(&taken) {
                let is_entry = |&block: &Block| cfg.preds[block].iter().any(|pred| !cycle.contains(pred));
                let mut entries: Vec<Block> = cycle.iter().copied().filter(is_entry).collect();
                entries.sort_unstable_by_key(|&entry| cfg.position(entry));
                mends.push(entries.into_iter().flat_map(entering).collect());
            }
            taken.extend(cycle);
        }
        if mends.is_empty() {
            return;
        }
        mends.iter().for_each(|edges| dispatch(f, edges));
    }
}

/// All that reaches `start` and that `start` reaches, without passing a block that dominates it.
fn cycle_through(f: &Function, cfg: &Cfg, dominators: &Dominators, start: Block) -> FxHashSet<Block> {
    let (mut reaching, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(block) = pending.pop() {
        pending.extend(cfg.preds[block].iter().filter(|&&it| !dominators.dominates(it, start) && reaching.insert(it)));
    }
    let (mut cycle, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
    while let Some(block) = pending.pop() {
        let next = f[block].term.edges().iter().map(|edge| edge.block);
        pending.extend(next.filter(|&it| reaching.contains(&it) && cycle.insert(it)));
    }
    cycle
}
