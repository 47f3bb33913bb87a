//! Puts loops in normal form, and closes them: values leave a loop only as arguments of its exit edges.

use cranelift_entity::SecondaryMap;
use davit_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ssa;
use crate::analysis::flow::{self, Flow};
use crate::builder::edge;

/// Puts a new block on these edges, which all lead to one block.
pub fn funnel(f: &mut Function, edges: &[(Block, usize)]) -> Block {
    let (target, block) = (f[edges[0].0].term.edges()[edges[0].1].block, f.add_block());
    f[block].cold = f[target].cold;
    let args: Args = match *edges {
        [(from, index)] => std::mem::take(&mut f[from].term.edges_mut()[index].args),
        _ => f[target].params.clone().iter().map(|&param| f.add_param(block, f.ty(param))).collect(),
    };
    f[block].term = Terminator::Jump(edge(target, &args));
    edges.iter().for_each(|&(from, index)| f[from].term.edges_mut()[index].block = block);
    block
}

/// Gives each loop one preheader, which only jumps to it, and one back edge.
pub fn normalise(f: &mut Function) -> Flow {
    let flow = Flow::new(f);
    let blocks = f.blocks.len();
    for (id, data) in &flow.loops.all {
        let mut sides = [vec![], vec![]];
        for same in flow.cfg.preds[data.header].chunk_by(|a, b| a == b) {
            let to_header = f[same[0]].term.edges().iter().zip(0..).filter(|(edge, _)| edge.block == data.header);
            sides[usize::from(flow.loops.contains(id, same[0]))].extend(to_header.map(|(_, index)| (same[0], index)));
        }
        let [entering, returning] = sides;
        if entering.len() > 1 || f[entering[0].0].term.edges().len() > 1 {
            funnel(f, &entering);
        }
        if returning.len() > 1 {
            funnel(f, &returning);
        }
    }
    if f.blocks.len() == blocks { flow } else { Flow::new(f) }
}

/// Normalises loops, gives each exit edge a block of its own, and passes through it all that leaves the loop.
pub fn close(f: &mut Function) -> Flow {
    let flow = normalise(f);
    if flow.loops.all.is_empty() {
        return flow;
    }
    let mut exits: Vec<_> = flow.loops.all.values().flat_map(|data| &data.exits).copied().collect();
    exits.sort_unstable();
    exits.dedup();
    exits.iter().for_each(|&exit| _ = funnel(f, &[exit]));
    let flow = Flow::new(f);
    let (homes, loops) = (flow::homes(f, &flow.cfg), &flow.loops);

    let mut vars = SecondaryMap::<Value, Option<Var>>::new();
    let mut carried = FxHashMap::<(Block, usize), Vec<Var>>::default();
    let mut closed = FxHashSet::default();
    for &block in &flow.cfg.order {
        let left = |value: Value| {
            homes[value]
                .expand()
                .into_iter()
                .flat_map(|home| loops.around(home))
                .take_while(|&id| !loops.contains(id, block))
        };
        let escaping: Vec<Value> = flow::uses(f, block).filter(|&value| left(value).next().is_some()).collect();
        for &value in &escaping {
            let var = *vars[value].get_or_insert_with(|| {
                let var = f.vars.push(f.ty(value));
                ssa::assign(f, homes[value].unwrap(), var, value);
                var
            });
            let exits = left(value).filter(|&id| closed.insert((id, var))).flat_map(|id| &loops.all[id].exits);
            exits.for_each(|&exit| carried.entry(exit).or_default().push(var));
        }
        if !escaping.is_empty() {
            ssa::read_variables(f, block, |value| vars[value].filter(|_| left(value).next().is_some()));
        }
    }
    for exit @ (from, index) in exits {
        let mut vars = carried.remove(&exit).unwrap_or_default();
        vars.sort_unstable();
        vars.dedup();
        let target = f[from].term.edges()[index].block;
        let rest = std::mem::take(&mut f[target].insts);
        for var in vars {
            let value = f.push(from, Op::Get(var), f.vars[var], &[], Span::NONE);
            f[from].term.edges_mut()[index].args.push(value);
            let param = f.add_param(target, f.vars[var]);
            ssa::assign(f, target, var, param);
        }
        f[target].insts.extend(rest);
    }
    ssa::run(f);
    super::dead_code::run(f);
    flow
}

/// Gives the function one block that returns.
pub fn unite_returns(f: &mut Function) {
    let returns: Vec<Block> =
        cfg::Cfg::new(f).order.into_iter().filter(|&block| f[block].term.edges().is_empty()).collect();
    if returns.len() > 1 {
        let end = f.add_block();
        f[end].term = Terminator::Return((!f.result.is_void()).then(|| f.add_param(end, f.result)));
        for block in returns {
            f[block].term = Terminator::Jump(edge(end, f[block].term.operand().as_slice()));
        }
    }
}
