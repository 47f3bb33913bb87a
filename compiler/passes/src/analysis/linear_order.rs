//! The dominator tree, with each loop's exits lifted out to follow the loop. Its preorder is an order in which
//! work-items in lockstep can run all blocks: each loop and each subtree is contiguous.

use cranelift_entity::SecondaryMap;
use davit_ir::*;
use smallvec::SmallVec;

use super::flow::{Flow, Frontiers};

type Lists = SecondaryMap<Block, SmallVec<[Block; 2]>>;

/// The nesting of a function whose loops are closed.
pub struct LinearOrder {
    pub order: Vec<Block>,
    pub position: SecondaryMap<Block, u32>,
    pub parent: SecondaryMap<Block, Option<Block>>,
    /// The blocks that a block dominates immediately, within its loop.
    pub children: Lists,
    /// For a header, the blocks outside its loop that a block inside dominates immediately.
    pub after: Lists,
    /// The targets of the edges that leave each subtree, and of the back edges in it to loops around it.
    pub frontier: Frontiers,
    /// Whether each subtree has the return.
    returns: SecondaryMap<Block, bool>,
}

impl LinearOrder {
    pub fn new(flow: &Flow) -> Self {
        let (cfg, loops) = (&flow.cfg, &flow.loops);
        let (order, position, parent, children, after, frontier, returns) = Default::default();
        let mut tree = Self { order, position, parent, children, after, frontier, returns };
        for &block in &cfg.order[1..] {
            let dominator = flow.dominators.parent(block);
            let left = loops.around(dominator).take_while(|&id| !loops.contains(id, block)).last();
            let parent = left.map_or(dominator, |id| loops.all[id].header);
            tree.parent[block] = Some(parent);
            if left.is_some() { tree.after[parent].push(block) } else { tree.children[parent].push(block) }
        }
        for &target in &cfg.order[1..] {
            for &pred in &cfg.preds[target] {
                let mut block = pred;
                while Some(block) != tree.parent[target]
                    && block != target
                    && tree.frontier[block].last() != Some(&target)
                {
                    tree.frontier[block].push(target);
                    block = tree.parent[block].unwrap_or(target);
                }
            }
        }
        let mut pending = vec![cfg.order[0]];
        while let Some(block) = pending.pop() {
            tree.position[block] = tree.order.len() as u32;
            tree.order.push(block);
            pending.extend(tree.children[block].iter().chain(&tree.after[block]).rev());
        }
        let mut goes_on = SecondaryMap::<Block, bool>::new();
        cfg.order.iter().flat_map(|&block| &cfg.preds[block]).for_each(|&pred| goes_on[pred] = true);
        for &block in tree.order.iter().rev() {
            tree.returns[block] |= !goes_on[block];
            if let Some(parent) = tree.parent[block] {
                tree.returns[parent] |= tree.returns[block];
            }
        }
        tree
    }

    /// Whether all that reaches a block's parent (or for an exit, enters its loop) goes on to reach the block.
    pub fn always_follows(&self, f: &Function, flow: &Flow, block: Block) -> bool {
        let Some(parent) = self.parent[block] else { return true };
        let is_child = self.children[parent].last() == Some(&block);
        let siblings = if is_child { &self.children[parent] } else { &self.after[parent] };
        let is_sibling = |target: Block| {
            self.parent[target] == Some(parent)
                && siblings.binary_search_by_key(&self.position[target], |&it| self.position[it]).is_ok()
        };
        let starts_well = match flow.loops.headed_by(parent).filter(|_| !is_child) {
            Some(id) => {
                flow.loops.all[id].exits.iter().all(|&(from, index)| is_sibling(f[from].term.edges()[index].block))
            }
            None => f[parent].term.edges().iter().all(|edge| is_sibling(edge.block)),
        };
        // The return can come before a sibling that never ends.
        let leads_on =
            |&earlier: &Block| !self.returns[earlier] && self.frontier[earlier].iter().copied().all(is_sibling);
        siblings.last() == Some(&block) && starts_well && siblings[..siblings.len() - 1].iter().all(leads_on)
    }
}
