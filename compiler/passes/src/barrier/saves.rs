//! Makes less of what regions save and load across barriers.
//!
//! ```text
//! a = load saved, id        if c { a = load saved, id; use a }
//! if c { use a }       =>
//! store saved, id, a
//! ```
//!
//! Only the work-item itself touches its saved values, and it writes them only as it leaves the region.

use cranelift_entity::SecondaryMap;
use davit_ir::*;

use crate::analysis::flow::{self, Flow};

/// Drops the stores that only put back what the region loaded as it began.
pub fn drop_idle(f: &mut Function) {
    let saved = |f: &Function, value: Value| f.try_access(value).filter(|it| it.access.origin == Origin::Saved);
    let puts_back = |f: &Function, value: Value| {
        let store = saved(f, value)?;
        Some(saved(f, store.stored()?)?.has_address_of(&store))
    };
    for block in f.blocks.keys() {
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&value| puts_back(f, value) != Some(true));
        f[block].insts = insts;
    }
}

/// Moves each load of a saved value down to the block that needs it. Saves come last in a region, so it passes none.
pub fn sink_loads(f: &mut Function) {
    let flow = Flow::new(f);
    let mut needed = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &flow.cfg.order {
        for value in flow::uses(f, block) {
            let mut common = needed[value].unwrap_or(block);
            while !flow.dominators.dominates(common, block) || flow.loops.depth(common) > 0 {
                common = flow.dominators.parent(common);
            }
            needed[value] = Some(common);
        }
    }
    let mut arriving = SecondaryMap::<Block, Vec<Value>>::new();
    for &block in &flow.cfg.order {
        let mut insts = std::mem::take(&mut f[block].insts);
        insts.retain(|&value| {
            let is_load =
                matches!(f[value].op, Op::Guarded(Access { origin: Origin::Saved, kind: AccessKind::Load, .. }));
            let target = needed[value].filter(|&target| is_load && target != block);
            target.map(|target| arriving[target].push(value)).is_none()
        });
        f[block].insts = [std::mem::take(&mut arriving[block]), insts].concat();
    }
}
