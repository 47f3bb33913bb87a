//! The function that runs a group's regions, each for all work-items, in the order in which barriers are reached.

use davit_abi::{Helper, Site};
use davit_ir::*;

use super::plan::Plan;
use super::sites::Sites;
use super::{finish, pauses};
use crate::barrier::{Outcome, Regions};
use crate::builder::{Builder, work_item};
use crate::compilation::Compilation;
use crate::scalar::simplify_cfg;

/// `functions` has the lowered function of each region, and `plans` its plan.
pub fn run(job: &Compilation, regions: &Regions, functions: &[FuncId], plans: &[Plan], sites: &mut Sites) -> Function {
    let mut f = Function::new(&job.kernel.name, &[Type::I64], Type::VOID);
    let context = f.params()[0];
    let (blocks, end): (Vec<Block>, _) = (regions.all.iter().map(|_| f.add_block()).collect(), f.add_block());
    let mut b = Builder::new(&mut f, job.optimise);
    let pausing: Vec<_> = functions.iter().copied().enumerate().filter(|&(number, _)| plans[number].pauses).collect();
    if !pausing.is_empty() {
        pauses::help_out(&mut b, &pausing);
    }
    b.jump(blocks[0], &[]);
    let sites: Vec<Value> = regions.all.iter().map(|region| sites.add(&mut b, job, Site::at(region.span))).collect();
    for (number, ((region, &function), &block)) in regions.all.iter().zip(functions).zip(&blocks).enumerate() {
        b.switch_to(block);
        for &(ty, next, current) in &region.uniforms {
            let [next, current] = [next, current].map(|at| b.with(Binary::Add, context, at));
            let value = b.load(ty, next);
            b.store(current, value);
        }
        if plans[number].pauses {
            pauses::call_region(&mut b, number, function);
        } else {
            b.emit(Op::Call(function), Type::VOID, &[context]);
        }
        if job.polls_for_stop {
            finish::poll(&mut b);
        }
        let mut exits = region.exits.clone();
        let reached = match regions.outcome {
            Outcome::Each(states) if exits.iter().any(|&exit| exit != 0) => {
                exits.push(0);
                let (states, count) = (b.with(Binary::Add, context, states), work_item::count(&mut b, &job.nest));
                b.emit(Helper::Agree.op(), Type::I32, &[sites[0], states, count])
            }
            Outcome::Shared(at) if exits.len() > 1 => {
                let place = b.with(Binary::Add, context, at);
                b.load(Type::I32, place)
            }
            _ => context,
        };
        let target = |exit: usize| if exit == 0 { end } else { blocks[exit] };
        exits.dedup();
        for &exit in exits.iter().rev().skip(1) {
            let is_other = b.cmp_with(Cond::Ne, reached, exit as i64);
            b.continue_if(is_other, target(exit));
        }
        b.jump(exits.last().map_or(end, |&exit| target(exit)), &[]);
    }
    finish::spell_out(&mut f, false);
    simplify_cfg::join_blocks(&mut f);
    f
}
