//! Turns variables into values, with block parameters at the iterated dominance frontiers of their assignments.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;

use crate::analysis::flow::{frontiers, preorder};

pub fn run(f: &mut Function) {
    if f.vars.is_empty() {
        return;
    }
    let cfg = Cfg::new(f);
    let dominators = Dominators::new(&cfg);
    let merged = place_params(f, &cfg, &dominators);
    rename(f, &cfg, &dominators, &merged);
    f.vars.clear();
}

/// Adds the parameters, and returns the variables that each block's last parameters stand for.
fn place_params(f: &mut Function, cfg: &Cfg, dominators: &Dominators) -> SecondaryMap<Block, Vec<Var>> {
    let mut setters = SecondaryMap::<Var, Vec<Block>>::new();
    // The nearest block that dominates each read of a value from another block.
    let mut readers = SecondaryMap::<Var, Option<Block>>::new();
    for &block in &cfg.order {
        for &value in &f[block].insts {
            match f[value].op {
                Op::Set(var) if setters[var].last() != Some(&block) => setters[var].push(block),
                Op::Get(var) if setters[var].last() != Some(&block) => {
                    let mut common = readers[var].unwrap_or(block);
                    while !dominators.dominates(common, block) {
                        common = dominators.parent(common);
                    }
                    readers[var] = Some(common);
                }
                _ => {}
            }
        }
    }
    let frontiers = frontiers(cfg, dominators);
    let mut merged = SecondaryMap::<Block, Vec<Var>>::new();
    for var in f.vars.keys() {
        let Some(reader) = readers[var] else { continue };
        let mut pending = std::mem::take(&mut setters[var]);
        // No read sees past an assignment that strictly dominates them all.
        let scope = pending.first().copied().filter(|&first| first != reader && dominators.dominates(first, reader));
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                let matters = scope.is_none_or(|scope| scope != join && dominators.dominates(scope, join));
                if matters && merged[join].last() != Some(&var) {
                    merged[join].push(var);
                    f.add_param(join, f.vars[var]);
                    pending.push(join);
                }
            }
        }
    }
    merged
}

fn rename(f: &mut Function, cfg: &Cfg, dominators: &Dominators, merged: &SecondaryMap<Block, Vec<Var>>) {
    // Each variable's assignments so far, with their blocks. Those that no longer dominate are dropped on sight.
    let mut assigned = SecondaryMap::<Var, Vec<(Block, Value)>>::new();
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    let current = |f: &mut Function, assigned: &mut Vec<(Block, Value)>, var: Var, block: Block| {
        while assigned.pop_if(|&mut (at, _)| !dominators.dominates(at, block)).is_some() {}
        assigned.last().map_or_else(|| f.constant(f.vars[var], 0), |&(_, value)| value)
    };
    for block in preorder(cfg, dominators) {
        for (&var, &param) in merged[block].iter().rev().zip(f[block].params.iter().rev()) {
            assigned[var].push((block, param));
        }
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&value| {
            f[value].args.iter_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
            match f[value].op {
                Op::Get(var) => replaced[value] = Some(current(f, &mut assigned[var], var, block)),
                Op::Set(var) => assigned[var].push((block, f[value].args[0])),
                _ => return true,
            }
            false
        });
        f[block].insts = insts;
        f[block].term.map_uses(|value| replaced[value].unwrap_or(value));
        for index in 0..f[block].term.edges().len() {
            for &var in &merged[f[block].term.edges()[index].block] {
                let value = current(f, &mut assigned[var], var, block);
                f[block].term.edges_mut()[index].args.push(value);
            }
        }
    }
}

/// Replaces the operands in `block` that `variable` gives a variable for by reads of it, each just before its use.
pub fn read_variables(f: &mut Function, block: Block, variable: impl Fn(Value) -> Option<Var>) {
    let read = |f: &mut Function, value: Value| match variable(value) {
        Some(var) => f.push(block, Op::Get(var), f.vars[var], &[], Span::NONE),
        None => value,
    };
    for value in std::mem::take(&mut f[block].insts) {
        for index in 0..f[value].args.len() {
            f[value].args[index] = read(f, f[value].args[index]);
        }
        f[block].insts.push(value);
    }
    let mut term = f[block].term.clone();
    term.map_uses(|value| read(f, value));
    f[block].term = term;
}

/// Adds an assignment at the end of `block`.
pub fn assign(f: &mut Function, block: Block, var: Var, value: Value) {
    f.push(block, Op::Set(var), Type::VOID, &[value], Span::NONE);
}
