//! Puts loops in normal form, and closes them: values leave a loop only as arguments of its exit edges.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use davit_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dispatch::dispatch;
use super::ssa;
use crate::analysis::flow::{self, Flow};
use crate::analysis::loops::{Loop, LoopId};
use crate::builder::edge;

/// The most blocks that a closed loop is left for. In lockstep each has a mask that every later exit passes on, so
/// their cost grows as a square. More are reached through one, which knows by a number which was meant.
const MOST_EXITS: usize = 16;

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
        for (from, index) in flow::edges_to(f, &flow.cfg, data.header) {
            sides[usize::from(flow.loops.contains(id, from))].push((from, index));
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

/// Makes two loops of one that some trips go round without a sub-group function and others with one. They may have been
/// two in the source, and the work-items of a sub-group must then wait for each other before the function.
pub fn separate_for_sub_groups(f: &mut Function) {
    let flow = Flow::new(f);
    let (mut is_after, mut new_headers) = (SecondaryMap::<Block, Option<LoopId>>::new(), vec![]);
    for (id, data) in flow.loops.all.iter().filter(|(_, data)| data.latches.len() > 1) {
        let has_function = |&block: &Block| f[block].insts.iter().any(|&value| f[value].op.needs_sub_group());
        let mut pending: Vec<Block> = data.blocks.iter().copied().filter(has_function).collect();
        while let Some(block) = pending.pop() {
            if is_after[block].replace(id) != Some(id) {
                let next = f[block].term.edges().iter().map(|edge| edge.block);
                pending.extend(next.filter(|&next| next != data.header && flow.loops.contains(id, next)));
            }
        }
        let (inner, outer): (Vec<_>, Vec<_>) = flow::edges_to(f, &flow.cfg, data.header)
            .partition(|&(from, _)| flow.loops.contains(id, from) && is_after[from] != Some(id));
        if (1..data.latches.len()).contains(&inner.len()) {
            new_headers.push(outer);
        }
    }
    new_headers.iter().for_each(|edges| _ = funnel(f, edges));
}

/// Normalises loops, has their exit edges lead to blocks that only exit edges do, and passes all that leaves a loop
/// through those.
pub fn close(f: &mut Function) -> Flow {
    let flow = normalise(f);
    if flow.loops.all.is_empty() {
        return flow;
    }
    let landings = add_landings(f, &flow);
    let flow = Flow::new(f);
    pass_escaping_values(f, &flow, &landings);
    // Inner loops come first, since uniting their exits changes those of the loops around them.
    let (blocks, mut is_stale) = (f.blocks.len(), SecondaryMap::<LoopId, bool>::new());
    for (id, data) in &flow.loops.all {
        if !is_stale[id] && landings_of(f, data).len() > MOST_EXITS {
            dispatch(f, &data.exits);
            is_stale[id] = true;
        }
        data.parent.into_iter().for_each(|parent| is_stale[parent] |= is_stale[id]);
    }
    if f.blocks.len() == blocks { flow } else { close(f) }
}

/// The blocks that a loop's exit edges lead to.
fn landings_of(f: &Function, data: &Loop) -> Vec<Block> {
    let mut landings: Vec<Block> = data.exits.iter().map(|&(from, index)| f[from].term.edges()[index].block).collect();
    landings.sort_unstable();
    landings.dedup();
    landings
}

/// Puts a block on each exit edge, and gives those blocks. In a loop with many exits, edges that go alike share one.
fn add_landings(f: &mut Function, flow: &Flow) -> FxHashSet<Block> {
    let mut groups = BTreeMap::<_, Vec<(Block, usize)>>::new();
    for data in flow.loops.all.values() {
        for &(from, index) in &data.exits {
            let target = f[from].term.edges()[index].block;
            // An edge that leaves several loops counts for the outermost.
            if data.parent.is_none_or(|parent| flow.loops.contains(parent, target)) {
                let alone = (data.exits.len() <= MOST_EXITS).then_some((from, index));
                groups.entry((alone, data.header, target)).or_default().push((from, index));
            }
        }
    }
    groups.values().map(|edges| funnel(f, edges)).collect()
}

fn pass_escaping_values(f: &mut Function, flow: &Flow, landings: &FxHashSet<Block>) {
    let (homes, loops) = (flow::homes(f, &flow.cfg), &flow.loops);
    let of_loop: PrimaryMap<LoopId, Vec<Block>> = loops.all.values().map(|data| landings_of(f, data)).collect();
    // The nearest landing that dominates each block.
    let mut nearest = SecondaryMap::<Block, Option<Block>>::new();
    let mut vars = SecondaryMap::<Value, Option<Var>>::new();
    let (mut carried, mut closed) = (BTreeSet::<(Block, Var)>::new(), FxHashSet::default());
    for &block in &flow.cfg.order {
        nearest[block] = if landings.contains(&block) { Some(block) } else { nearest[flow.dominators.parent(block)] };
        let left = |value: Value| {
            let around = homes[value].expand().into_iter().flat_map(|home| loops.around(home));
            around.take_while(|&id| !loops.contains(id, block))
        };
        let escaping: Vec<Value> = flow::uses(f, block).filter(|&value| left(value).next().is_some()).collect();
        for &value in &escaping {
            let var = *vars[value].get_or_insert_with(|| {
                let var = f.vars.push(f.ty(value));
                ssa::assign(f, homes[value].unwrap(), var, value);
                var
            });
            let is_only_way = |landing: &Block| left(value).all(|id| of_loop[id].binary_search(landing).is_ok());
            match nearest[block].filter(is_only_way) {
                Some(landing) => _ = carried.insert((landing, var)),
                None => {
                    let all = left(value).filter(|&id| closed.insert((id, var))).flat_map(|id| &of_loop[id]);
                    carried.extend(all.map(|&landing| (landing, var)));
                }
            }
        }
        if !escaping.is_empty() {
            ssa::read_variables(f, block, |value| vars[value].filter(|_| left(value).next().is_some()));
        }
    }
    let mut rests = FxHashMap::default();
    for (landing, var) in carried {
        for (from, index) in flow::edges_to(f, &flow.cfg, landing).collect::<Vec<_>>() {
            let value = f.push(from, Op::Get(var), f.vars[var], &[], Span::NONE);
            f[from].term.edges_mut()[index].args.push(value);
        }
        rests.entry(landing).or_insert_with(|| std::mem::take(&mut f[landing].insts));
        let param = f.add_param(landing, f.vars[var]);
        ssa::assign(f, landing, var, param);
    }
    rests.into_iter().for_each(|(landing, rest)| f[landing].insts.extend(rest));
    ssa::run(f);
    super::dead_code::run(f);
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
