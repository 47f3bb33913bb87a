//! Moves invariant vectors and floats out of loops, and merges equal values within a block.
//!
//! Davit's optimiser has seen neither the constants, which the translator makes at each use, nor what the legaliser
//! made: halves of registers, masks of another width, negated counts and the like. A pure instruction cannot trap, so
//! it may run wherever its operands are defined. Stand-ins are equal only if their marks are.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, Function, Inst, Value, ValueDef};
use cranelift_codegen::loop_analysis::LoopAnalysis;
use rustc_hash::FxHashMap;

use super::spill::MOST_LIVES;

pub fn run(f: &mut Function) {
    let cfg = ControlFlowGraph::with_function(f);
    let (dominators, mut loops) = (DominatorTree::with_function(f, &cfg), LoopAnalysis::new());
    loops.compute(f, &cfg, &dominators);
    // A value that has moved may live through every block, and the register allocator notes it in each.
    let mut moves_left = MOST_LIVES / f.dfg.num_blocks();
    let mut known = FxHashMap::default();
    for &block in dominators.cfg_rpo() {
        for inst in f.layout.block_insts(block).collect::<Vec<_>>() {
            let Some(result) = pure_result(f, inst) else { continue };
            let operands: Vec<Value> = f.dfg.inst_args(inst).iter().map(|&arg| f.dfg.resolve_aliases(arg)).collect();
            f.dfg.inst_args_mut(inst).copy_from_slice(&operands);
            let ty = f.dfg.value_type(result);
            // Most integers vanish into their users, and the rest are cheap.
            let may_move = moves_left > 0 && !ty.is_int() && !f.layout.is_cold(block);
            let place = if may_move { outermost_place(f, &dominators, &loops, &operands, block) } else { block };
            // A stand-in's mark sets it apart, and a line of the source does not.
            let mark = f.srcloc(inst).bits().min(super::map::FIRST_OWNER);
            let same = *known.entry((place, f.dfg.insts[inst], ty, mark)).or_insert(result);
            if same != result {
                f.layout.remove_inst(inst);
                f.dfg.clear_results(inst);
                f.dfg.change_to_alias(result, same);
            } else if place != block {
                f.layout.remove_inst(inst);
                let branch = f.layout.last_inst(place).expect("a block ends in a branch");
                f.layout.insert_inst(inst, branch);
                moves_left -= 1;
            }
        }
    }
    f.dfg.resolve_all_aliases();
}

fn pure_result(f: &Function, inst: Inst) -> Option<Value> {
    let op = f.dfg.insts[inst].opcode();
    let has_effect = op.can_load() || op.can_store() || op.can_trap() || op.is_call() || op.other_side_effects();
    match f.dfg.inst_results(inst) {
        &[result] if !has_effect => Some(result),
        _ => None,
    }
}

/// The block before the outermost loop around `block` that defines none of the operands; or else `block`.
fn outermost_place(
    f: &Function,
    dominators: &DominatorTree,
    loops: &LoopAnalysis,
    operands: &[Value],
    mut block: Block,
) -> Block {
    let home = |&value: &Value| match f.dfg.value_def(value) {
        ValueDef::Param(block, _) => block,
        definition => f.layout.inst_block(definition.unwrap_inst()).expect("an operand is defined in a block"),
    };
    let mut best = block;
    while let Some(around) = loops.innermost_loop(block) {
        let is_invariant = !operands.iter().map(home).any(|home| loops.is_in_loop(home, around));
        let Some(before) = dominators.idom(loops.loop_header(around)).filter(|_| is_invariant) else { break };
        // That block may be the exit of an earlier loop, and no colder.
        if loops.loop_level(before) < loops.loop_level(best) {
            best = before;
        }
        block = before;
    }
    best
}
