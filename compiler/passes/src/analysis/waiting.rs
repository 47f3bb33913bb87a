//! Finds loops that may be waiting for another work-item, which in lockstep would be waiting for them in turn.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use super::flow::Flow;
use super::loops::Loop;

/// How many trips a value is followed round a loop.
const ROUNDS: usize = 4;

pub fn may_wait(f: &Function) -> bool {
    if !f.values.values().any(|inst| watches(inst.op)) {
        return false;
    }
    let flow = Flow::new(f);
    flow.loops.all.values().any(|data| is_steered(f, data) && !is_counted(f, &flow, data))
}

/// Whether an instruction may see what another work-item does meanwhile.
fn watches(op: Op) -> bool {
    match op {
        Op::Guarded(access) => access.kind != AccessKind::Store && (access.volatile || access.kind != AccessKind::Load),
        _ => matches!(op, Op::Call(_)),
    }
}

/// Whether any branch of a loop hangs on such an instruction, and so may decide any exit.
fn is_steered(f: &Function, data: &Loop) -> bool {
    let mut tainted = SecondaryMap::<Value, bool>::new();
    let mut steers = false;
    // Twice, for what comes round the back edge.
    for &block in data.blocks.iter().chain(&data.blocks) {
        for &value in &f[block].insts {
            tainted[value] = watches(f[value].op) || f[value].args.iter().any(|&arg| tainted[arg]);
        }
        steers |= f[block].term.operand().is_some_and(|test| tainted[test]);
        for edge in f[block].term.edges() {
            f[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| tainted[param] |= tainted[arg]);
        }
    }
    steers
}

/// Whether a loop's trips hang only on counters, which step alike whatever else happens in it.
fn is_counted(f: &Function, flow: &Flow, data: &Loop) -> bool {
    let mut unsure = SecondaryMap::<Value, bool>::new();
    let header = &f[data.header];
    let back_edges = data.latches.iter().flat_map(|&latch| f[latch].term.edges()).filter(|it| it.block == data.header);
    let [back] = back_edges.collect::<Vec<_>>()[..] else { return false };
    data.blocks.iter().filter(|&&it| it != data.header).flat_map(|&it| &f[it].params).for_each(|&it| unsure[it] = true);
    let is_settled = (0..ROUNDS).any(|_| {
        for &value in data.blocks.iter().flat_map(|&block| &f[block].insts) {
            unsure[value] = watches(f[value].op) || f[value].args.iter().any(|&arg| unsure[arg]);
        }
        let turned = header.params.iter().zip(&back.args).filter(|&(&param, &next)| unsure[next] && !unsure[param]);
        let turned: Vec<_> = turned.map(|(&param, _)| param).collect();
        turned.iter().for_each(|&param| unsure[param] = true);
        turned.is_empty()
    });
    is_settled
        && data.exits.iter().all(|&(block, _)| {
            flow.dominators.dominates(block, data.latches[0])
                && f[block].term.operand().is_some_and(|test| !unsure[test])
        })
}
