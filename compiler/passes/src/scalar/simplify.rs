//! Folds each instruction, merges equal ones, settles constant branches, and drops parameters that merge nothing.
//!
//! ```text
//! a = add x, 0        b = mul x, y
//! b = mul a, y   =>   use b, b
//! c = mul x, y
//! use b, c
//! ```
//!
//! Each rule of `builder::fold` keeps the bits. An instruction stands for a later one only if it is pure and dominates
//! it.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;

use super::dead_code::retain_params;
use crate::analysis::flow::{incoming, preorder};
use crate::builder::Builder;
use crate::pattern::complement_of;

/// What each value has been replaced by.
#[derive(Default)]
pub struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = (old != new).then_some(new);
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            value = next;
        }
        value
    }

    pub fn args(&self, args: &[Value]) -> Args {
        args.iter().map(|&arg| self.get(arg)).collect()
    }

    /// Rewrites every use in these blocks.
    pub fn apply(&self, f: &mut Function, blocks: &[Block]) {
        for &block in blocks {
            for &value in &f.blocks[block].insts {
                f.values[value].args.iter_mut().for_each(|arg| *arg = self.get(*arg));
            }
            f[block].term.map_uses(|value| self.get(value));
        }
    }
}

/// Takes out each instruction in turn, dominators first, and has `rewrite` put back what stands for it. `rewrite`
/// gets the operands as they now are, and adds no block.
pub fn rewrite_all(f: &mut Function, optimise: bool, mut rewrite: impl FnMut(&mut Builder, Value, &[Value]) -> Value) {
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let mut replaced = Replacements::default();
    let mut b = Builder::new(f, optimise);
    for block in preorder(&cfg, &dominators) {
        b.enter(block, dominators.parent(block));
        rewrite_block(&mut b, &mut replaced, &mut rewrite);
    }
}

/// Replaces each instruction that `wanted` picks by what `expand` adds in its place, which may be several blocks.
pub fn expand_all(
    f: &mut Function,
    optimise: bool,
    wanted: impl Fn(Op) -> bool,
    mut expand: impl FnMut(&mut Builder, Value, &[Value]) -> Value,
) {
    let order = Cfg::new(f).order;
    let (mut replaced, mut changed) = (Replacements::default(), false);
    let mut b = Builder::new(f, optimise);
    for block in order {
        if !changed && !b.f[block].insts.iter().any(|&value| wanted(b.f[value].op)) {
            continue;
        }
        changed = true;
        b.switch_to(block);
        let mut term = std::mem::replace(&mut b.f[block].term, Terminator::Return(None));
        for value in std::mem::take(&mut b.f[block].insts) {
            let args = replaced.args(&b.f[value].args);
            b.span = b.f[value].span;
            if wanted(b.f[value].op) {
                replaced.insert(value, expand(&mut b, value, &args));
            } else {
                b.f[value].args = args;
                b.f[b.block].insts.push(value);
            }
        }
        term.map_uses(|value| replaced.get(value));
        b.f[b.block].term = term;
    }
}

fn rewrite_block(
    b: &mut Builder,
    replaced: &mut Replacements,
    mut rewrite: impl FnMut(&mut Builder, Value, &[Value]) -> Value,
) {
    let insts = std::mem::take(&mut b.f[b.block].insts);
    b.f[b.block].insts.reserve(insts.len());
    for value in insts {
        let args = replaced.args(&b.f[value].args);
        b.span = b.f[value].span;
        replaced.insert(value, rewrite(b, value, &args));
    }
    b.f[b.block].term.map_uses(|value| replaced.get(value));
}

pub fn run(f: &mut Function, optimise: bool) {
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let mut replaced = Replacements::default();
    merge_nothing(f, &cfg, &mut replaced);
    let (mut reached, mut visited) = (SecondaryMap::<Block, bool>::new(), SecondaryMap::<Block, bool>::new());
    reached[f.entry()] = true;
    let mut b = Builder::new(f, optimise);
    for block in preorder(&cfg, &dominators) {
        if reached[block] {
            b.enter(block, dominators.parent(block));
            let is_live = |pred: Block| reached[pred] || !visited[pred];
            for (index, &param) in b.f[block].params.iter().enumerate() {
                let args =
                    incoming(b.f, &cfg, block).filter(|&(pred, _)| is_live(pred)).map(|(_, edge)| edge.args[index]);
                if let Some(only) = sole_source(param, args, &replaced) {
                    replaced.insert(param, only);
                }
            }
            rewrite_block(&mut b, &mut replaced, |b, value, args| b.re_emit(value, args));
            simplify_branch(b.f, block);
            b.f[block].term.edges().iter().for_each(|edge| reached[edge.block] = true);
        }
        visited[block] = true;
    }
    retain_params(f, &cfg, |param| !replaced.contains(param));
}

/// The one value besides itself that a parameter receives, if it has not been replaced yet.
fn sole_source(param: Value, args: impl Iterator<Item = Value>, replaced: &Replacements) -> Option<Value> {
    let mut others = args.map(|arg| replaced.get(arg)).filter(|&arg| arg != param);
    others.next().filter(|&first| !replaced.contains(param) && others.all(|arg| arg == first))
}

/// Finds parameters that only ever receive one value, from the inner loops outward.
fn merge_nothing(f: &Function, cfg: &Cfg, replaced: &mut Replacements) {
    for &block in cfg.order[1..].iter().chain(cfg.order[1..].iter().rev()) {
        for (index, &param) in f[block].params.iter().enumerate() {
            if let Some(only) = sole_source(param, incoming(f, cfg, block).map(|(_, edge)| edge.args[index]), replaced)
            {
                replaced.insert(param, only);
            }
        }
    }
}

fn simplify_branch(f: &mut Function, block: Block) {
    let Terminator::Branch(test, [yes, no]) = &f[block].term else { return };
    f[block].term = match (f.bits(*test), complement_of(f, *test)) {
        (Some(0), _) => Terminator::Jump(no.clone()),
        (Some(_), _) => Terminator::Jump(yes.clone()),
        _ if yes == no => Terminator::Jump(yes.clone()),
        (_, Some(opposite)) => Terminator::Branch(opposite, [no.clone(), yes.clone()]),
        _ => return,
    };
}
