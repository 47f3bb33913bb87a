//! Finds loops that may be waiting for another work-item, which in lockstep would be waiting for them in turn, and
//! those that may be waiting for another group.

use cranelift_entity::SecondaryMap;
use davit_ir::*;
use rustc_hash::FxHashSet;

use super::flow::{Flow, insts, used};
use super::loops::Loop;
use crate::abi::{callee, reachable};

/// How many trips a value is followed round a loop.
const ROUNDS: usize = 4;

pub fn may_wait(f: &Function) -> bool {
    if !f.values.values().any(|inst| watches(inst.op)) {
        return false;
    }
    let flow = Flow::new(f);
    let waits = |data: &Loop| {
        let ops = || data.blocks.iter().flat_map(|&block| &f[block].insts).map(|&value| f[value].op);
        // What it sees may reach the exit by way of memory that the loop writes.
        let written: FxHashSet<Origin> = ops().filter_map(|op| origin_of(op, AccessKind::Store)).collect();
        let may_be_any = |origin: &Origin| matches!(origin, Origin::Several | Origin::Unknown);
        let writes_anywhere = written.iter().any(may_be_any);
        let is_written =
            |origin: Origin| writes_anywhere || written.contains(&origin) || may_be_any(&origin) && !written.is_empty();
        let is_unsure = |op: Op| watches(op) || origin_of(op, AccessKind::Load).is_some_and(is_written);
        ops().any(watches) && !is_counted(f, &flow, data, is_unsure) && is_steered(f, data, is_unsure)
    };
    flow.loops.all.values().any(waits)
}

fn origin_of(op: Op, kind: AccessKind) -> Option<Origin> {
    match op {
        Op::Guarded(access) if access.kind == kind => Some(access.origin),
        _ => None,
    }
}

/// Whether a kernel has a loop that may be waiting for another group or for the host: one that looks at global memory
/// afresh on each trip, and is not ended by a counter alone. What it sees may reach the exit by any way, through local
/// memory too. A wrong `true` only costs time.
pub fn can_spin(module: &Module, kernel: FuncId) -> bool {
    let mut polling_functions = SecondaryMap::<FuncId, bool>::new();
    for id in reachable(module, kernel) {
        let f = &module.functions[id];
        let calls_poller = |op: Op| callee(op).is_some_and(|callee| polling_functions[callee]);
        let is_relevant = |op: Op| reads_global(op).is_some_and(is_fresh) || orders_global(op) || calls_poller(op);
        if !f.values.values().any(|inst| is_relevant(inst.op)) {
            continue;
        }
        let flow = Flow::new(f);
        let is_used = used(f, &flow.cfg);
        let polls = |values: Vec<Value>| {
            let is_fenced = values.iter().any(|&value| orders_global(f[value].op));
            values.iter().any(|&value| match reads_global(f[value].op) {
                Some(access) => is_used[value] && (is_fenced || is_fresh(access)),
                None => calls_poller(f[value].op),
            })
        };
        let spins = |data: &Loop| {
            let reads_memory = |op| matches!(op, Op::Guarded(_) | Op::Call(_) | Op::Get(_));
            polls(data.blocks.iter().flat_map(|&block| &f[block].insts).copied().collect())
                && (data.exits.is_empty() || !is_counted(f, &flow, data, reads_memory))
        };
        if flow.loops.all.values().any(spins) {
            return true;
        }
        polling_functions[id] = polls(insts(f));
    }
    false
}

/// The access, if it may read memory that other groups can write.
fn reads_global(op: Op) -> Option<Access> {
    let Op::Guarded(access) = op else { return None };
    let is_shared =
        matches!(access.origin, Origin::Argument(_) | Origin::Object(_) | Origin::Several | Origin::Unknown);
    (is_shared && access.kind != AccessKind::Store).then_some(access)
}

/// Whether a read sees other threads' writes with no fence.
fn is_fresh(access: Access) -> bool {
    access.volatile || access.kind != AccessKind::Load
}

fn orders_global(op: Op) -> bool {
    const CLK_GLOBAL_MEM_FENCE: u8 = 2;
    match op {
        Op::Barrier(flags) => flags & CLK_GLOBAL_MEM_FENCE != 0,
        _ => op == Op::Fence,
    }
}

/// Whether an instruction may see what another work-item does meanwhile.
pub fn watches(op: Op) -> bool {
    match op {
        Op::Guarded(access) => access.kind != AccessKind::Store && (access.volatile || access.kind != AccessKind::Load),
        _ => matches!(op, Op::Call(_)),
    }
}

/// Whether any branch of a loop hangs on an instruction that `is_unsure`, and so may decide any exit.
fn is_steered(f: &Function, data: &Loop, is_unsure: impl Fn(Op) -> bool) -> bool {
    let mut tainted = SecondaryMap::<Value, bool>::new();
    for _ in 0..ROUNDS {
        let mut has_spread = false;
        for &block in &data.blocks {
            for &value in &f[block].insts {
                tainted[value] = is_unsure(f[value].op) || f[value].args.iter().any(|&arg| tainted[arg]);
            }
            if f[block].term.operand().is_some_and(|test| tainted[test]) {
                return true;
            }
            for (&param, &arg) in f[block].term.edges().iter().flat_map(|it| f[it.block].params.iter().zip(&it.args)) {
                has_spread |= tainted[arg] && !std::mem::replace(&mut tainted[param], true);
            }
        }
        if !has_spread {
            return false;
        }
    }
    true
}

/// Whether a loop's trips hang only on counters, which step alike whatever else happens in it.
fn is_counted(f: &Function, flow: &Flow, data: &Loop, is_unsure: impl Fn(Op) -> bool) -> bool {
    let mut unsure = SecondaryMap::<Value, bool>::new();
    let header = &f[data.header];
    let back_edges = data.latches.iter().flat_map(|&latch| f[latch].term.edges()).filter(|it| it.block == data.header);
    let [back] = back_edges.collect::<Vec<_>>()[..] else { return false };
    data.blocks.iter().filter(|&&it| it != data.header).flat_map(|&it| &f[it].params).for_each(|&it| unsure[it] = true);
    let is_settled = (0..ROUNDS).any(|_| {
        for &value in data.blocks.iter().flat_map(|&block| &f[block].insts) {
            unsure[value] = is_unsure(f[value].op) || f[value].args.iter().any(|&arg| unsure[arg]);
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
