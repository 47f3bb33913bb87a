//! Finds loops that may be waiting for another work-item, which in lockstep would be waiting for them in turn, and
//! those that may be waiting for another group.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use super::effects::{Effects, FunctionEffects, polls_by_itself};
use super::flow::{Flow, used};
use super::loops::Loop;
use super::retry::is_retry;

/// How many trips a value is followed round a loop.
const ROUNDS: usize = 4;

/// Whether a function has a loop that may be waiting for another work-item.
pub fn may_wait(f: &Function, callees: &FunctionEffects) -> bool {
    !waiting(f, callees, |_, _| Some(())).is_empty()
}

/// A loop that may not end until another work-item of its group has run.
pub struct Blocking {
    pub header: Block,
    pub latches: Vec<Block>,
    /// Each trip looks at the same words again and leaves them as the last did, so it is most likely waiting.
    pub only_polls: bool,
}

/// The loops that may wait, but for the mere retries, which end if no other work-item runs.
pub fn blocking(f: &Function, callees: &FunctionEffects) -> Vec<Blocking> {
    waiting(f, callees, |flow, data| {
        let (header, latches) = (data.header, data.latches.clone());
        (!is_retry(f, flow, data)).then(|| Blocking { header, latches, only_polls: only_polls(f, flow, data) })
    })
}

/// What only some trips do, such as the work under a lock that is tried in a loop, is not looked at.
fn only_polls(f: &Function, flow: &Flow, data: &Loop) -> bool {
    let mut varies = SecondaryMap::<Value, bool>::new();
    data.blocks.iter().all(|&block| {
        f[block].params.iter().for_each(|&param| varies[param] = true);
        let is_on_every_trip = data.latches.iter().all(|&latch| flow.dominators.dominates(block, latch));
        f[block].insts.iter().all(|&value| {
            let Inst { op, ref args, .. } = f[value];
            varies[value] = !op.is_pure() || args.iter().any(|&arg| varies[arg]);
            let repeats = |it: GuardedAccess| {
                let leaves_alike = match it.access.kind {
                    AccessKind::Atomic(Atomic::Add | Atomic::Sub | Atomic::Xor | Atomic::FAdd) => {
                        f.bits(it.data[0]) == Some(0)
                    }
                    kind => kind != AccessKind::Store,
                };
                matches!(it.access.origin, Origin::Slot(_)) || leaves_alike && !varies[it.base] && !varies[it.offset]
            };
            !is_on_every_trip || f.try_access(value).map_or(!matches!(op, Op::Call(_)), repeats)
        })
    })
}

fn waiting<T>(f: &Function, callees: &FunctionEffects, describe: impl Fn(&Flow, &Loop) -> Option<T>) -> Vec<T> {
    if !f.values.values().any(|inst| callees.polls(inst.op)) {
        return vec![];
    }
    let flow = Flow::new(f);
    let used = used(f, &flow.cfg);
    let waits = |data: &Loop| {
        let effects = callees.of_blocks(f, &data.blocks, &used);
        let is_unsure = |op: Op| match op {
            Op::Guarded(Access { kind: AccessKind::Load, volatile: false, origin, .. }) => {
                may_bring_news(&effects, origin)
            }
            Op::Call(_) => true,
            _ => polls_by_itself(op),
        };
        effects.polls && !is_counted(f, &flow, data, is_unsure) && is_steered(f, data, is_unsure)
    };
    flow.loops.all.values().filter(|data| waits(data)).filter_map(|data| describe(&flow, data)).collect()
}

/// Whether a plain read may tell what others have done: by itself, or as the memory in which the code has left what it saw.
fn may_bring_news(effects: &Effects, origin: Origin) -> bool {
    const VAGUE: [Origin; 2] = [Origin::Several, Origin::Unknown];
    effects.has_fence
        || effects.written.contains(&origin)
        || VAGUE.iter().any(|vague| effects.written.contains(vague))
        || VAGUE.contains(&origin) && !effects.written.is_empty()
}

/// Whether a kernel has a loop that may be waiting for another group or for the host: one that looks at global memory
/// afresh on each trip, and is neither ended by a counter alone nor a mere retry. What it sees may reach the exit by any
/// way, through local memory too. A wrong `true` only costs time.
pub fn can_spin(module: &Module, callees: &FunctionEffects) -> bool {
    let looks_afresh = |it: &Effects| it.reads_global_afresh || it.reads_global && it.orders_global;
    let has_spin_loop = |f: &Function| {
        let flow = Flow::new(f);
        let used = used(f, &flow.cfg);
        let reads_memory = |op| matches!(op, Op::Guarded(_) | Op::Call(_));
        flow.loops.all.values().any(|data| {
            looks_afresh(&callees.of_blocks(f, &data.blocks, &used))
                && (data.exits.is_empty() || !is_counted(f, &flow, data, reads_memory))
                && !is_retry(f, &flow, data)
        })
    };
    module.functions.iter().any(|(id, f)| looks_afresh(callees.of(id)) && has_spin_loop(f))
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
