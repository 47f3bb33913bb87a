//! The control-flow graph of a function: block order, predecessors and dominators.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// A snapshot of the reachable blocks and the edges between them.
pub struct Cfg {
    /// In reverse postorder.
    pub order: Vec<Block>,
    /// One entry for each edge, in the order of `order`.
    pub preds: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    position: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut position = vec![UNREACHED; function.blocks.len()];
        let mut order = Vec::with_capacity(position.len());
        let mut stack = vec![(function.entry(), 0)];
        position[0] = 0;
        while let Some((block, visited)) = stack.last_mut() {
            // The last edge is walked first, so that the first comes first in the order.
            match function[*block].term.edges().iter().rev().nth(*visited) {
                Some(edge) => {
                    *visited += 1;
                    if std::mem::replace(&mut position[edge.block.index()], 0) == UNREACHED {
                        stack.push((edge.block, 0));
                    }
                }
                None => order.extend(stack.pop().map(|(block, _)| block)),
            }
        }
        order.reverse();
        let mut preds: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
        preds.resize(position.len());
        for (index, &block) in order.iter().enumerate() {
            position[block.index()] = index as u32;
            function[block].term.edges().iter().for_each(|edge| preds[edge.block].push(block));
        }
        Self { order, preds, position }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position.get(block.index()).is_some_and(|&position| position != UNREACHED)
    }

    /// The index of a reachable block in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.position[block.index()] as usize
    }
}

/// The immediate dominator of each node of a graph whose nodes are numbered in reverse postorder, by the iteration
/// of Cooper, Harvey and Kennedy. Node 0 gets itself.
pub fn immediate_dominators<P: DoubleEndedIterator<Item = usize>>(
    count: usize,
    preds: impl Fn(usize) -> P,
) -> Vec<usize> {
    let mut idom = vec![usize::MAX; count];
    idom[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for node in 1..count {
            // From the latest predecessor back, a chain of early exits is climbed once, not once for each.
            let known = preds(node).rev().filter(|&pred| idom[pred] != usize::MAX);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = idom[a] } else { b = idom[b] }
                }
                a
            });
            let common = common.unwrap_or(0);
            changed |= std::mem::replace(&mut idom[node], common) != common;
        }
    }
    idom
}

/// The dominator tree.
pub struct Dominators {
    parent: Vec<Block>,
    /// Each block's index in a preorder walk of the tree, and the size of its subtree.
    interval: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let count = cfg.order.len();
        let idom = immediate_dominators(count, |node| cfg.preds[cfg.order[node]].iter().map(|&b| cfg.position(b)));
        let mut size = vec![1; count];
        for node in (1..count).rev() {
            size[idom[node]] += size[node];
        }
        let mut parent = vec![cfg.order[0]; cfg.position.len()];
        let mut interval = vec![(0, 0); cfg.position.len()];
        let mut next = vec![1; count];
        interval[0] = (0, size[0]);
        for node in 1..count {
            let start = next[idom[node]];
            next[idom[node]] += size[node];
            next[node] = start + 1;
            parent[cfg.order[node].index()] = cfg.order[idom[node]];
            interval[cfg.order[node].index()] = (start, size[node]);
        }
        Self { parent, interval }
    }

    /// The immediate dominator; the entry block gets itself.
    pub fn parent(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, size) = self.interval[a.index()];
        self.interval[b.index()].0.wrapping_sub(start) < size
    }

    /// The block's index in a preorder walk of the tree, with siblings in reverse postorder.
    pub fn preorder(&self, block: Block) -> u32 {
        self.interval[block.index()].0
    }
}
