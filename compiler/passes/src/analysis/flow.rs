//! Control flow beyond [`davit_ir::cfg`]: where values are defined and used, and dominance frontiers.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;
use smallvec::SmallVec;

use super::loops::Loops;

/// The graph, dominators and loops of a reducible function.
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn new(f: &Function) -> Self {
        let cfg = Cfg::new(f);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(f, &cfg, &dominators);
        Self { cfg, dominators, loops }
    }
}

/// The blocks in preorder of the dominator tree. Each comes after its predecessors, but for those on back edges.
pub fn preorder(cfg: &Cfg, dominators: &Dominators) -> Vec<Block> {
    let mut order = cfg.order.clone();
    cfg.order.iter().for_each(|&block| order[dominators.preorder(block) as usize] = block);
    order
}

/// The block that defines each value; none for floating ones.
pub type Homes = SecondaryMap<Value, PackedOption<Block>>;

pub fn homes(f: &Function, cfg: &Cfg) -> Homes {
    let mut homes = Homes::new();
    homes.resize(f.values.len());
    for &block in &cfg.order {
        f[block].params.iter().chain(&f[block].insts).for_each(|&value| homes[value] = block.into());
    }
    homes
}

/// Every operand of a block's instructions and terminator.
pub fn uses(f: &Function, block: Block) -> impl Iterator<Item = Value> + '_ {
    f[block].insts.iter().flat_map(|&value| f[value].args.iter().copied()).chain(f[block].term.uses())
}

/// The instructions of the reachable blocks, in reverse postorder.
pub fn insts(f: &Function) -> Vec<Value> {
    Cfg::new(f).order.iter().flat_map(|&block| &f[block].insts).copied().collect()
}

/// Each edge that leads to `block`, with the block that it leaves.
pub fn incoming<'a>(f: &'a Function, cfg: &'a Cfg, block: Block) -> impl Iterator<Item = (Block, &'a Edge)> {
    edges_to(f, cfg, block).map(|(pred, index)| (pred, &f[pred].term.edges()[index]))
}

/// The same as a block and the edge's index there.
pub fn edges_to<'a>(f: &'a Function, cfg: &'a Cfg, block: Block) -> impl Iterator<Item = (Block, usize)> {
    let distinct = cfg.preds[block].chunk_by(|a, b| a == b).map(|same| same[0]);
    distinct.flat_map(move |pred| {
        f[pred].term.edges().iter().zip(0..).filter(move |it| it.0.block == block).map(move |(_, index)| (pred, index))
    })
}

/// The code that control can reach after certain instructions.
#[derive(Default)]
pub struct After {
    /// The blocks that it can enter.
    pub blocks: SecondaryMap<Block, bool>,
    pub insts: SecondaryMap<Value, bool>,
}

impl After {
    /// Paths begin after each instruction that `begins` picks, and do not enter a block that `ends` picks.
    pub fn new(f: &Function, cfg: &Cfg, begins: impl Fn(Value) -> bool, ends: impl Fn(Block) -> bool) -> Self {
        let mut after = Self::default();
        let has_beginning = |block: &Block| f[*block].insts.iter().any(|&value| begins(value));
        let mut pending: Vec<Block> = cfg.order.iter().copied().filter(has_beginning).collect();
        while let Some(block) = pending.pop() {
            let next = f[block].term.edges().iter().map(|edge| edge.block);
            pending.extend(next.filter(|&next| !ends(next) && !std::mem::replace(&mut after.blocks[next], true)));
        }
        for &block in &cfg.order {
            let mut has_begun = after.blocks[block];
            for &value in &f[block].insts {
                after.insts[value] = has_begun;
                has_begun |= begins(value);
            }
        }
        after
    }
}

/// Whether anything uses each value.
pub fn used(f: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut used = SecondaryMap::new();
    cfg.order.iter().flat_map(|&block| uses(f, block)).for_each(|value| used[value] = true);
    used
}

pub type Frontiers = SecondaryMap<Block, SmallVec<[Block; 2]>>;

pub fn frontiers(cfg: &Cfg, dominators: &Dominators) -> Frontiers {
    let mut frontiers = Frontiers::new();
    for &join in cfg.order.iter().filter(|&&block| cfg.preds[block].len() > 1) {
        for &pred in &cfg.preds[join] {
            let mut block = pred;
            while block != dominators.parent(join) && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = dominators.parent(block);
            }
        }
    }
    frontiers
}
