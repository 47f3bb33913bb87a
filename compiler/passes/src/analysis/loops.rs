//! The natural loops of a reducible function, as a forest.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    pub has_inner: bool,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
    /// The sources of its back edges.
    pub latches: Vec<Block>,
    /// The edges that leave it: a block, and the edge's index there.
    pub exits: Vec<(Block, usize)>,
}

#[derive(Default)]
pub struct Loops {
    /// Inner loops come before the loops around them.
    pub all: PrimaryMap<LoopId, Loop>,
    innermost: SecondaryMap<Block, Option<LoopId>>,
}

impl Loops {
    pub fn new(f: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops = Self::default();
        for &header in cfg.order.iter().rev() {
            let latches: Vec<Block> =
                cfg.preds[header].iter().copied().filter(|&pred| dominators.dominates(header, pred)).collect();
            if !latches.is_empty() {
                loops.discover(cfg, header, latches);
            }
        }
        for id in loops.all.keys().rev() {
            loops.all[id].depth = loops.all[id].parent.map_or(1, |parent| loops.all[parent].depth + 1);
        }
        for &block in &cfg.order {
            let mut around = loops.innermost[block];
            while let Some(id) = around {
                let leaving = f[block].term.edges().iter().zip(0..).filter(|(edge, _)| !loops.contains(id, edge.block));
                let exits: Vec<_> = leaving.map(|(_, index)| (block, index)).collect();
                loops.all[id].exits.extend(exits);
                loops.all[id].blocks.push(block);
                around = loops.all[id].parent;
            }
        }
        loops
    }

    /// Walks back from the latches to the header, stepping over the inner loops that it meets.
    fn discover(&mut self, cfg: &Cfg, header: Block, latches: Vec<Block>) {
        let mut pending = latches.clone();
        let id = self.all.push(Loop {
            header,
            parent: None,
            depth: 0,
            has_inner: false,
            blocks: vec![],
            latches,
            exits: vec![],
        });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            let outermost = self.around(block).last();
            match outermost {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(&cfg.preds[block]);
                }
                Some(inner) if inner != id => {
                    self.all[inner].parent = Some(id);
                    self.all[id].has_inner = true;
                    pending.extend(&cfg.preds[self.all[inner].header]);
                }
                Some(_) => {}
            }
        }
    }

    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that hold a block, from the innermost outward.
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.all[id].parent)
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.around(block).find(|&around| self.all[around].depth <= self.all[id].depth) == Some(id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.all[id].depth)
    }

    /// The loop of which `block` is the header.
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.all[id].header == block)
    }

    /// The block outside a loop from which it is entered; the only one, once loops are in normal form.
    pub fn preheader(&self, cfg: &Cfg, id: LoopId) -> Block {
        cfg.preds[self.all[id].header][0]
    }
}
