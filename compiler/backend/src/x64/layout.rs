//! Numbers the blocks so that each follows its dominators, each loop is one run, and a cold path comes straight
//! after the branch to it. Live ranges are then short runs too. Cold blocks move out of line only when written.

use std::ops::Range;

use cranelift_entity::EntityRef;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::{Block, Function};
use smallvec::SmallVec;

/// Loop 0 is the whole function.
pub struct Loop {
    /// The first is the header.
    pub blocks: Range<usize>,
    pub parent: usize,
    pub depth: u32,
    pub innermost: bool,
}

pub struct Node {
    pub block: Block,
    pub preds: SmallVec<[u32; 4]>,
    /// The innermost loop.
    pub within: usize,
    pub cold: bool,
}

pub struct Layout {
    pub nodes: Vec<Node>,
    /// Each comes after its parent.
    pub loops: Vec<Loop>,
    /// The first block that is reached from a later one without being a loop's header.
    pub first_irreducible: usize,
    numbers: Vec<u32>,
    dominators: Dominators,
}

const NONE: usize = usize::MAX;

impl Layout {
    pub fn new(f: &Function) -> Self {
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let mut cold = vec![false; f.blocks.len()];
        for &block in &cfg.order[1..] {
            let mut earlier = cfg.preds[block].iter().filter(|&&pred| cfg.position(pred) < cfg.position(block));
            cold[block.index()] = f[block].cold || earlier.all(|pred| cold[pred.index()]);
        }
        let order = cold_first_order(f, &cold);
        let nest = Nest::new(f, &cfg, &dominators, &order, &cold);
        let (nodes, numbers) = (Vec::with_capacity(order.len()), vec![0; f.blocks.len()]);
        let mut layout = Self { nodes, loops: Vec::new(), first_irreducible: NONE, numbers, dominators };
        layout.place(&nest, &order, &cold);
        for at in 0..layout.nodes.len() {
            let preds = cfg.preds[layout.nodes[at].block].iter().map(|pred| layout.numbers[pred.index()]).collect();
            layout.nodes[at].preds = preds;
            if layout.nodes[at].preds.iter().any(|&pred| pred as usize > at && !layout.dominates(at, pred as usize)) {
                layout.first_irreducible = layout.first_irreducible.min(at);
            }
        }
        layout
    }

    /// Lists each loop's blocks, with each inner loop where its header would be.
    fn place(&mut self, nest: &Nest, order: &[Block], cold: &[bool]) {
        let mut first = vec![NONE; cold.len()];
        let mut next = vec![NONE; cold.len()];
        for block in order[1..].iter().rev().map(|block| block.index()) {
            next[block] = std::mem::replace(&mut first[nest.around[block]], block);
        }
        let mut stack = vec![(0, 0)];
        while let Some((block, mut within)) = stack.pop() {
            if block == NONE {
                self.loops[within].blocks.end = self.nodes.len();
                continue;
            }
            stack.extend((block != 0).then_some((next[block], within)));
            let at = self.nodes.len();
            if nest.is_header[block] {
                let parent = std::mem::replace(&mut within, self.loops.len());
                let depth = self.loops.get(parent).map_or(0, |parent| parent.depth + 1);
                self.loops.push(Loop { blocks: at..at, parent, depth, innermost: true });
                self.loops[parent].innermost = false;
                stack.push((first[block], within));
            }
            self.numbers[block] = at as u32;
            self.nodes.push(Node { block: Block::new(block), preds: SmallVec::new(), within, cold: cold[block] });
        }
    }

    pub fn number(&self, block: Block) -> usize {
        self.numbers[block.index()] as usize
    }

    pub fn dominates(&self, a: usize, b: usize) -> bool {
        self.dominators.dominates(self.nodes[a].block, self.nodes[b].block)
    }

    pub fn dominator(&self, block: usize) -> usize {
        self.number(self.dominators.parent(self.nodes[block].block))
    }

    pub fn loop_of(&self, block: usize) -> &Loop {
        &self.loops[self.nodes[block].within]
    }

    pub fn is_header(&self, block: usize) -> bool {
        block > 0 && self.loop_of(block).blocks.start == block
    }

    /// Larger for a block that runs more often.
    pub fn heat(&self, block: usize) -> u32 {
        if self.nodes[block].cold { 0 } else { self.loop_of(block).depth + 1 }
    }
}

/// A reverse postorder in which a block's cold successor comes before its other one.
fn cold_first_order(f: &Function, cold: &[bool]) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::with_capacity(cold.len()), vec![false; cold.len()]);
    let mut stack = vec![(f.entry(), false)];
    while let Some((block, finished)) = stack.pop() {
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            stack.push((block, true));
            let start = stack.len();
            stack.extend(f[block].term.edges().iter().map(|edge| (edge.block, false)));
            stack[start..].sort_by_key(|(block, _)| !cold[block.index()]);
        }
    }
    order.reverse();
    order
}

/// The natural loops. The entry block counts as the header of the outermost.
struct Nest {
    is_header: Vec<bool>,
    /// The header of the innermost loop that holds each block and is not headed by it.
    around: Vec<usize>,
}

impl Nest {
    fn new(f: &Function, cfg: &Cfg, dominators: &Dominators, order: &[Block], cold: &[bool]) -> Self {
        let mut nest = Self { is_header: vec![false; f.blocks.len()], around: vec![0; f.blocks.len()] };
        nest.is_header[0] = true;
        let mut stack = Vec::new();
        for &header in order.iter().rev() {
            stack.extend(cfg.preds[header].iter().filter(|&&pred| dominators.dominates(header, pred)));
            nest.is_header[header.index()] |= !stack.is_empty();
            while let Some(mut block) = stack.pop() {
                while nest.around[Block::index(block)] != 0 {
                    block = Block::new(nest.around[block.index()]);
                }
                if block != header {
                    nest.around[block.index()] = header.index();
                    stack.extend(&cfg.preds[block]);
                }
            }
        }
        // A cold way out of a loop stays with the loop, or what it uses would seem live until the loop's end.
        for &block in order.iter().filter(|block| cold[block.index()]) {
            let own =
                |pred: &Block| if nest.is_header[pred.index()] { pred.index() } else { nest.around[pred.index()] };
            let header = own(&cfg.preds[block][0]);
            let leaves = nest.around[block.index()] == 0 && !nest.is_header[block.index()];
            if leaves
                && cfg.preds[block].iter().all(|pred| own(pred) == header && cfg.position(*pred) < cfg.position(block))
            {
                nest.around[block.index()] = header;
            }
        }
        nest
    }
}
