//! Finds loops that may be waiting for another work-item, which in lockstep would be waiting for them in turn, and
//! those that may be waiting for another group.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::FxHashSet;

use super::flow::{Flow, used};
use super::loops::Loop;
use super::retry::is_retry;
use crate::compilation::kernel_id;

/// How many trips a value is followed round a loop.
const ROUNDS: usize = 4;

/// What some code does, with all that it calls, by which a work-item may wait for another.
#[derive(Clone, Default)]
struct Conduct {
    /// It may see what another work-item does meanwhile.
    polls: bool,
    /// It has a fence, beside which a plain read polls too.
    is_fenced: bool,
    written: FxHashSet<Origin>,
}

impl Conduct {
    /// Whether a plain read may bring news: by itself, or as the memory in which the code has left what it saw.
    fn informs(&self, origin: Origin) -> bool {
        let is_vague = |origin: &Origin| matches!(origin, Origin::Several | Origin::Unknown);
        self.is_fenced
            || self.written.contains(&origin)
            || [Origin::Several, Origin::Unknown].iter().any(|vague| self.written.contains(vague))
            || is_vague(&origin) && !self.written.is_empty()
    }
}

/// The conduct of each function that a kernel calls.
pub struct SpinLoops(SecondaryMap<FuncId, Conduct>);

impl SpinLoops {
    pub fn new(module: &Module) -> Self {
        let mut waiting = Self(SecondaryMap::new());
        for id in module.reachable(kernel_id()).into_iter().filter(|&id| id != kernel_id()) {
            let f = &module.functions[id];
            let mut conduct = waiting.conduct(f, &Cfg::new(f).order);
            conduct.written.retain(|origin| !matches!(origin, Origin::Slot(_)));
            waiting.0[id] = conduct;
        }
        waiting
    }

    fn conduct(&self, f: &Function, blocks: &[Block]) -> Conduct {
        let mut conduct = Conduct::default();
        for op in blocks.iter().flat_map(|&block| &f[block].insts).map(|&value| f[value].op) {
            conduct.polls |= self.polls(op);
            match op {
                Op::Guarded(access) if access.kind != AccessKind::Load => _ = conduct.written.insert(access.origin),
                Op::Call(callee) => {
                    conduct.is_fenced |= self.0[callee].is_fenced;
                    conduct.written.extend(&self.0[callee].written);
                }
                _ => conduct.is_fenced |= matches!(op, Op::Fence | Op::GroupFence),
            }
        }
        conduct
    }

    /// Whether an instruction may see what another work-item does meanwhile, or let later reads see it.
    pub fn polls(&self, op: Op) -> bool {
        if let Op::Call(callee) = op { self.0[callee].polls } else { watches(op) }
    }

    /// Whether a function has a loop that may be waiting for another work-item.
    pub fn may_wait(&self, f: &Function) -> bool {
        if !f.values.values().any(|inst| self.polls(inst.op)) {
            return false;
        }
        let flow = Flow::new(f);
        let waits = |data: &Loop| {
            let conduct = self.conduct(f, &data.blocks);
            let is_unsure = |op: Op| match op {
                Op::Guarded(Access { kind: AccessKind::Load, volatile: false, origin, .. }) => conduct.informs(origin),
                Op::Call(_) => true,
                _ => watches(op),
            };
            conduct.polls && !is_counted(f, &flow, data, is_unsure) && is_steered(f, data, is_unsure)
        };
        flow.loops.all.values().any(waits)
    }
}

/// Whether a kernel has a loop that may be waiting for another group or for the host: one that looks at global memory
/// afresh on each trip, and is neither ended by a counter alone nor a mere retry. What it sees may reach the exit by any
/// way, through local memory too. A wrong `true` only costs time.
pub fn can_spin(module: &Module) -> bool {
    let is_relevant = |op: Op| reads_global(op).is_some_and(is_fresh) || orders_global(op);
    if !module.functions.values().any(|f| f.values.values().any(|inst| is_relevant(inst.op))) {
        return false;
    }
    let mut callees = SecondaryMap::<FuncId, GlobalReads>::new();
    for id in module.reachable(kernel_id()) {
        let f = &module.functions[id];
        let flow = Flow::new(f);
        let is_used = used(f, &flow.cfg);
        let reads_in = |blocks: &[Block]| {
            let mut reads = GlobalReads::default();
            for &value in blocks.iter().flat_map(|&block| &f[block].insts) {
                let (op, read) = (f[value].op, reads_global(f[value].op).filter(|_| is_used[value]));
                let inner = op.callee().map_or_else(GlobalReads::default, |callee| callees[callee]);
                reads.any |= inner.any || read.is_some();
                reads.fresh |= inner.fresh || read.is_some_and(is_fresh);
                reads.fenced |= inner.fenced || orders_global(op);
            }
            reads
        };
        let spins = |data: &Loop| {
            let (reads, reads_memory) = (reads_in(&data.blocks), |op| matches!(op, Op::Guarded(_) | Op::Call(_)));
            (reads.fresh || reads.any && reads.fenced)
                && (data.exits.is_empty() || !is_counted(f, &flow, data, reads_memory))
                && !is_retry(f, &flow, data)
        };
        if flow.loops.all.values().any(spins) {
            return true;
        }
        callees[id] = reads_in(&flow.cfg.order);
    }
    false
}

/// How some code, with all that it calls, looks at memory that other groups can write.
#[derive(Clone, Copy, Default)]
struct GlobalReads {
    any: bool,
    /// By an atomic or volatile access.
    fresh: bool,
    /// It has a fence.
    fenced: bool,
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

/// As [`SpinLoops::polls`], for any call.
fn watches(op: Op) -> bool {
    match op {
        Op::Guarded(access) => access.kind != AccessKind::Store && (access.volatile || access.kind != AccessKind::Load),
        _ => matches!(op, Op::Call(_) | Op::Fence | Op::GroupFence),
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
