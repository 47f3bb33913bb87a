//! Removes the instructions and block parameters on which no effect depends.
//!
//! ```text
//! a = mul x, y        b = add x, 1
//! b = add x, 1   =>   store p, b
//! store p, b
//! ```
//!
//! No operation traps, so one whose result is unused and which has no effect cannot show. Branches always stay.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;

use crate::analysis::flow::incoming;

pub fn run(f: &mut Function) {
    let cfg = Cfg::new(f);
    let mut live = SecondaryMap::<Value, bool>::new();
    live.resize(f.values.len());
    let mut params = SecondaryMap::<Value, Option<(Block, u32)>>::new();
    let mut pending: Vec<Value> = f.params().to_vec();
    for &block in &cfg.order {
        f[block].params.iter().zip(0..).for_each(|(&param, index)| params[param] = Some((block, index)));
        pending.extend(f[block].insts.iter().filter(|&&value| f[value].op.has_effect()));
        pending.extend(f[block].term.operand());
    }
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value], true) {
            match params[value] {
                Some((block, index)) => {
                    pending.extend(incoming(f, &cfg, block).map(|(_, edge)| edge.args[index as usize]))
                }
                None => pending.extend(f[value].args.iter().filter(|&&arg| !live[arg])),
            }
        }
    }
    for &block in &cfg.order {
        f[block].insts.retain(|&value| live[value]);
    }
    retain_params(f, &cfg, |param| live[param]);
}

/// Drops the parameters that `keep` refuses, and the arguments for them.
pub fn retain_params(f: &mut Function, cfg: &Cfg, keep: impl Fn(Value) -> bool) {
    for &block in &cfg.order[1..] {
        if f[block].params.iter().all(|&param| keep(param)) {
            continue;
        }
        let params = std::mem::take(&mut f[block].params);
        for same in cfg.preds[block].chunk_by(|a, b| a == b) {
            for edge in f[same[0]].term.edges_mut().iter_mut().filter(|edge| edge.block == block) {
                edge.args =
                    edge.args.iter().zip(&params).filter(|&(_, &param)| keep(param)).map(|(&arg, _)| arg).collect();
            }
        }
        f[block].params = params.into_iter().filter(|&param| keep(param)).collect();
    }
}
