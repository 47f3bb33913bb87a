//! The natural loops of a reducible function, as a forest.

use std::ops::Range;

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
    /// Its number in a preorder of the forest, and those of the loops inside it.
    numbers: Range<u32>,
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
        loops.number();
        for &block in &cfg.order {
            for (index, edge) in f[block].term.edges().iter().enumerate() {
                let mut around = loops.innermost[block];
                while let Some(id) = around.filter(|&id| !loops.contains(id, edge.block)) {
                    loops.all[id].exits.push((block, index));
                    around = loops.all[id].parent;
                }
            }
            let mut around = loops.innermost[block];
            while let Some(id) = around {
                let data = &mut loops.all[id];
                data.blocks.push(block);
                around = data.parent;
            }
        }
        loops
    }

    /// Sets each loop's depth and numbers. Until then, its numbers only count it and the loops inside it.
    fn number(&mut self) {
        let (mut next_outermost, mut next_inside) = (0, SecondaryMap::<LoopId, u32>::new());
        for id in self.all.keys().rev() {
            let Loop { parent, numbers: Range { end: count, .. }, .. } = self.all[id];
            let next = parent.map_or(&mut next_outermost, |parent| &mut next_inside[parent]);
            let first = std::mem::replace(next, *next + count);
            next_inside[id] = first + 1;
            self.all[id].numbers = first..first + count;
            self.all[id].depth = parent.map_or(1, |parent| self.all[parent].depth + 1);
        }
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
            numbers: 0..1,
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
                    self.all[id].numbers.end += self.all[inner].numbers.end;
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
        self.innermost[block].is_some_and(|inner| self.all[id].numbers.contains(&self.all[inner].numbers.start))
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
