//! Simplifies control flow: skips empty blocks, joins chains of blocks, and turns small branches into selects.
//!
//! ```text
//! branch c, b1, b2(x)                 y = add x, 1
//! b1: y = add x, 1; jump b2(y)   =>   z = select c, y, x
//! b2(z): ..
//! ```
//!
//! An arm is only run unconditionally if it is pure. No pure operation traps or has undefined results.

use cranelift_entity::SecondaryMap;
use davit_ir::cfg::Cfg;
use davit_ir::*;

use super::simplify::Replacements;

/// The most that the arms of a branch may cost, in simple instructions, to be run unconditionally.
const SPECULATION_BUDGET: u32 = 10;

/// Returns whether it made a select.
pub fn run(f: &mut Function) -> bool {
    simplify(f, true)
}

/// Only joins chains and skips empty blocks.
pub fn join_blocks(f: &mut Function) {
    simplify(f, false);
}

fn simplify(f: &mut Function, selects: bool) -> bool {
    let cfg = Cfg::new(f);
    let mut edges_in = SecondaryMap::<Block, usize>::new();
    cfg.order.iter().for_each(|&block| edges_in[block] = cfg.preds[block].len());
    let mut simplifier = Simplifier { f, edges_in, replaced: Replacements::default(), merged: false };
    // Forward, so that each chain is copied once; then backward, so that inner branches merge first.
    for &block in &cfg.order {
        while simplifier.is_alive(block) && simplifier.absorb_successor(block) {}
    }
    for &block in cfg.order.iter().rev() {
        while simplifier.is_alive(block)
            && (simplifier.skip_empty(block)
                || simplifier.absorb_successor(block)
                || selects && simplifier.merge_branch(block))
        {}
    }
    let Simplifier { f, replaced, merged, .. } = simplifier;
    replaced.apply(f, &cfg.order);
    merged
}

struct Simplifier<'a> {
    f: &'a mut Function,
    edges_in: SecondaryMap<Block, usize>,
    replaced: Replacements,
    merged: bool,
}

impl Simplifier<'_> {
    fn is_alive(&self, block: Block) -> bool {
        self.edges_in[block] > 0 || block == self.f.entry()
    }

    /// Moves the instructions of the block that only `edge` reaches to the end of `block`, and gives its terminator.
    fn pull_in(&mut self, block: Block, edge: &Edge) -> Terminator {
        let data = &mut self.f[edge.block];
        std::mem::take(&mut data.params)
            .into_iter()
            .zip(&edge.args)
            .for_each(|(param, &arg)| self.replaced.insert(param, arg));
        let (insts, term) =
            (std::mem::take(&mut data.insts), std::mem::replace(&mut data.term, Terminator::Return(None)));
        self.f[block].insts.extend(insts);
        self.edges_in[edge.block] = 0;
        term
    }

    fn absorb_successor(&mut self, block: Block) -> bool {
        match self.f[block].term.clone() {
            Terminator::Jump(edge) if self.edges_in[edge.block] == 1 && edge.block != block => {
                self.f[block].term = self.pull_in(block, &edge);
                true
            }
            _ => false,
        }
    }

    fn skip_empty(&mut self, block: Block) -> bool {
        for index in 0..self.f[block].term.edges().len() {
            let empty = self.f[block].term.edges()[index].block;
            let data = &self.f[empty];
            if let (Terminator::Jump(next), [], []) = (&data.term, &data.params[..], &data.insts[..])
                && self.edges_in[empty] == 1
                && empty != block
            {
                self.f[block].term.edges_mut()[index] = next.clone();
                self.f[empty].term = Terminator::Return(None);
                self.edges_in[empty] = 0;
                return true;
            }
        }
        false
    }

    /// What it costs to run the block that only `edge` reaches, whether or not the edge is taken.
    fn speculation_cost(&self, edge: &Edge) -> Option<u32> {
        let data = &self.f[edge.block];
        let cost = |&value: &Value| match self.f[value].op {
            Op::Binary(Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU) | Op::Native(_) | Op::Map(_) => None,
            Op::Binary(Binary::FDiv) | Op::Unary(Unary::Sqrt) => Some(SPECULATION_BUDGET - 2),
            Op::Field(_) | Op::Item(_) | Op::Context => Some(0),
            op => op.is_pure().then_some(1),
        };
        let is_small = self.edges_in[edge.block] == 1 && data.insts.len() <= 2 * SPECULATION_BUDGET as usize;
        is_small.then(|| data.insts.iter().map(cost).sum::<Option<u32>>())?.filter(|&cost| cost <= SPECULATION_BUDGET)
    }

    fn push(&mut self, block: Block, op: Op, args: &[Value]) -> Value {
        let ty = self.f.ty(args[args.len() - 1]);
        self.merged = true;
        self.f.push(block, op, ty, args, Span::NONE)
    }

    /// One edge for two that lead to the same block.
    fn unite(&mut self, block: Block, test: Value, yes: &Edge, no: &Edge) -> Edge {
        self.edges_in[yes.block] -= 1;
        let choose = |(&a, &b): (&Value, &Value)| if a == b { a } else { self.push(block, Op::Select, &[test, a, b]) };
        Edge { block: yes.block, args: yes.args.iter().zip(&no.args).map(choose).collect() }
    }

    fn merge_branch(&mut self, block: Block) -> bool {
        let Terminator::Branch(test, mut edges) = self.f[block].term.clone() else { return false };
        let onward = |edge: &Edge| match (&self.f[edge.block].term, self.speculation_cost(edge)) {
            (Terminator::Jump(next), Some(cost)) if edge.block != block => Some((next.block, cost)),
            _ => None,
        };
        let (targets, arms) = ([edges[0].block, edges[1].block], [onward(&edges[0]), onward(&edges[1])]);
        let pulled: &[usize] = match arms {
            _ if targets[0] == targets[1] => &[],
            [Some((join, _)), _] if join == targets[1] => &[0],
            [_, Some((join, _))] if join == targets[0] => &[1],
            [Some((a, first)), Some((b, second))] if a == b && first + second <= SPECULATION_BUDGET + 2 => &[0, 1],
            _ => return (0..2).any(|side| self.merge_conditions(block, test, &edges, side)),
        };
        for &side in pulled {
            edges[side] = self.pull_in(block, &edges[side]).edges()[0].clone();
        }
        self.f[block].term = Terminator::Jump(self.unite(block, test, &edges[0], &edges[1]));
        true
    }

    /// Makes one branch of `a && b` or `a || b`, where `edges[side]` leads to the test of `b`.
    fn merge_conditions(&mut self, block: Block, test: Value, edges: &[Edge; 2], side: usize) -> bool {
        let (inner, other) = (&edges[side], &edges[1 - side]);
        let Terminator::Branch(_, next) = &self.f[inner.block].term else { return false };
        let Some(shared) = next.iter().position(|edge| edge.block == other.block) else { return false };
        if inner.block == block || self.speculation_cost(inner).is_none_or(|cost| cost > SPECULATION_BUDGET / 2) {
            return false;
        }
        let Terminator::Branch(second, next) = self.pull_in(block, inner) else { unreachable!("matched above") };
        let truth = self.f.constant(Type::BOOL, 1);
        let mut taken = |test: Value, index: usize| {
            if index == 0 { test } else { self.push(block, Op::Binary(Binary::Xor), &[test, truth]) }
        };
        let (first, second) = (taken(test, side), taken(second, 1 - shared));
        let both = self.push(block, Op::Binary(Binary::And), &[first, second]);
        let otherwise = self.unite(block, first, &next[shared], other);
        self.f[block].term = Terminator::Branch(both, [next[1 - shared].clone(), otherwise]);
        true
    }
}
