//! Turns variables into values, with block parameters at the iterated dominance frontiers of their assignments.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::{Cfg, Dominators};
use davit_ir::*;

use crate::analysis::flow::{Frontiers, frontiers, homes, preorder, uses};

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

/// Where a variable is assigned, and where it is read before any assignment in the same block.
#[derive(Clone, Default)]
struct Mentions {
    setters: Vec<Block>,
    readers: Vec<Block>,
}

/// Adds the parameters, and returns the variables that each block's last parameters stand for.
fn place_params(f: &mut Function, cfg: &Cfg, dominators: &Dominators) -> SecondaryMap<Block, Vec<Var>> {
    let mut mentions = SecondaryMap::<Var, Mentions>::new();
    for &block in &cfg.order {
        for &value in &f[block].insts {
            let (Op::Set(var) | Op::Get(var)) = f[value].op else { continue };
            let Mentions { setters, readers } = &mut mentions[var];
            if setters.last() != Some(&block) {
                if f[value].op == Op::Set(var) { setters.push(block) } else { readers.push(block) }
            }
        }
    }
    let mut joins = Joins { cfg, dominators, frontiers: frontiers(cfg, dominators), marks: SecondaryMap::new() };
    let mut merged = SecondaryMap::<Block, Vec<Var>>::new();
    for (var, mentions) in mentions.iter().filter(|(_, mentions)| !mentions.readers.is_empty()) {
        for join in joins.of(var, mentions) {
            merged[join].push(var);
            f.add_param(join, f.vars[var]);
        }
    }
    merged
}

/// The last variable for which a block was found to be each of these.
#[derive(Clone, Default)]
struct Marks {
    setter: Option<Var>,
    live: Option<Var>,
    join: Option<Var>,
}

struct Joins<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: Frontiers,
    marks: SecondaryMap<Block, Marks>,
}

impl Joins<'_> {
    /// The blocks at which a variable needs a parameter. Finding where it is live can cost much more than a few idle
    /// parameters, and spare very many: so that is done only when there are more than a few.
    fn of(&mut self, var: Var, Mentions { setters, readers }: &Mentions) -> Vec<Block> {
        const FEW: usize = 8;
        let dominators = self.dominators;
        // No read sees past an assignment that strictly dominates them all.
        let encloses = |outer: Block, inner: Block| outer != inner && dominators.dominates(outer, inner);
        let scope = setters.first().copied().filter(|&first| readers.iter().all(|&reader| encloses(first, reader)));
        let most = FEW + 2 * setters.len();
        let joins = self.search(var, setters, most, |join, _| scope.is_none_or(|scope| encloses(scope, join)));
        if joins.len() <= most {
            return joins;
        }
        joins.iter().for_each(|&join| self.marks[join].join = None);
        self.mark_live(var, setters, readers);
        self.search(var, setters, usize::MAX, |_, marks| marks.live == Some(var))
    }

    /// The iterated frontier of the setters, within the blocks that matter. It gives up soon after `most`.
    fn search(
        &mut self,
        var: Var,
        setters: &[Block],
        most: usize,
        matters: impl Fn(Block, &Marks) -> bool,
    ) -> Vec<Block> {
        let (mut joins, mut pending) = (vec![], setters.to_vec());
        while let Some(block) = pending.pop().filter(|_| joins.len() <= most) {
            for &join in &self.frontiers[block] {
                if matters(join, &self.marks[join]) && self.marks[join].join.replace(var) != Some(var) {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        joins
    }

    /// Marks the blocks at whose start the variable holds a value that may be read.
    fn mark_live(&mut self, var: Var, setters: &[Block], readers: &[Block]) {
        setters.iter().for_each(|&block| self.marks[block].setter = Some(var));
        let mut pending = readers.to_vec();
        while let Some(block) = pending.pop() {
            if self.marks[block].live.replace(var) != Some(var) {
                pending.extend(self.cfg.preds[block].iter().filter(|&&pred| self.marks[pred].setter != Some(var)));
            }
        }
    }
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

/// Puts in a variable each value that is used outside its block, so that edges may change freely until [`run`].
pub fn demote(f: &mut Function, cfg: &Cfg) {
    let (homes, mut vars) = (homes(f, cfg), SecondaryMap::<Value, Option<Var>>::new());
    let foreign_home = |value: Value, block: Block| homes[value].expand().filter(|&home| home != block);
    for &block in &cfg.order {
        for value in uses(f, block).collect::<Vec<_>>() {
            if let (Some(home), None) = (foreign_home(value, block), vars[value]) {
                let var = f.vars.push(f.ty(value));
                assign(f, home, var, value);
                vars[value] = Some(var);
            }
        }
        read_variables(f, block, |value| foreign_home(value, block).and(vars[value]));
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
