//! Sends some edges through one new block, with a number that says where each was going.

use davit_ir::*;
use rustc_hash::FxHashMap;

use crate::builder::Builder;

/// Each edge is a block and an index there. Afterwards a target is dominated only by what dominated all of them.
pub fn dispatch(f: &mut Function, edges: &[(Block, usize)]) {
    let hub = f.add_block();
    let selector = f.add_param(hub, Type::I32);
    // An edge is for one target, so the targets' parameters share the hub's.
    let mut carriers = FxHashMap::<Type, Vec<usize>>::default();
    // Each target, and which of the hub's parameters carries each of its own.
    let (mut routes, mut numbers) = (Vec::<(Block, Vec<usize>)>::new(), FxHashMap::default());
    for &(from, index) in edges {
        let target = f[from].term.edges()[index].block;
        numbers.entry(target).or_insert_with(|| {
            routes.push((target, assign_carriers(f, hub, target, &mut carriers)));
            routes.len() - 1
        });
    }
    let params = f[hub].params.clone();
    let unused: Args = params.iter().map(|&param| f.constant(f.ty(param), 0)).collect();
    for &(from, index) in edges {
        let number = numbers[&f[from].term.edges()[index].block];
        let mut args = unused.clone();
        args[0] = f.constant(Type::I32, number as u64);
        let edge = &mut f[from].term.edges_mut()[index];
        routes[number].1.iter().zip(&edge.args).for_each(|(&carrier, &arg)| args[carrier] = arg);
        *edge = Edge { block: hub, args };
    }
    let onward =
        |(block, carried): (Block, Vec<usize>)| Edge { block, args: carried.iter().map(|&it| params[it]).collect() };
    let onward: Vec<Edge> = routes.into_iter().map(onward).collect();
    let mut b = Builder::new(f, false);
    b.switch_to(hub);
    choose(&mut b, selector, 0, &onward);
}

fn assign_carriers(
    f: &mut Function,
    hub: Block,
    target: Block,
    carriers: &mut FxHashMap<Type, Vec<usize>>,
) -> Vec<usize> {
    let (mut taken, mut assigned) = (FxHashMap::<Type, usize>::default(), vec![]);
    for param in f[target].params.clone() {
        let ty = f.ty(param);
        let (carriers, taken) = (carriers.entry(ty).or_default(), taken.entry(ty).or_default());
        if *taken == carriers.len() {
            carriers.push(f[hub].params.len());
            f.add_param(hub, ty);
        }
        assigned.push(carriers[*taken]);
        *taken += 1;
    }
    assigned
}

/// Takes the edge whose number, counting from `first`, is `selector`.
fn choose(b: &mut Builder, selector: Value, first: usize, edges: &[Edge]) {
    if let [only] = edges {
        return b.jump(only.block, &only.args);
    }
    let ((low, high), sides) = (edges.split_at(edges.len() / 2), [(); 2].map(|()| b.f.add_block()));
    let is_low = b.cmp_with(Cond::LtU, selector, (first + low.len()) as i64);
    b.branch(is_low, sides[0], sides[1]);
    for (block, first, edges) in [(sides[0], first, low), (sides[1], first + low.len(), high)] {
        b.switch_to(block);
        choose(b, selector, first, edges);
    }
}
