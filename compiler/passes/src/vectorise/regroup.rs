//! Makes a version of a body for lanes, in which accesses that would each be gathered are fewer and wider.

use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::FxHashMap;

use super::{neighbours, walks};
use crate::Job;
use crate::analysis::address::Pattern;
use crate::analysis::dependence::Dependence;
use crate::analysis::flow::Flow;
use crate::analysis::nesting::Nesting;
use crate::analysis::restart::Restarts;
use crate::analysis::shapes::Shapes;
use crate::optimise::prove::moved_type;
use crate::optimise::{dead_code, loop_form};

/// A usual number of lanes, by which accesses are judged.
const LANES: u8 = 16;

/// For the headers of some loops, the share of the source loop's trips that each makes.
pub type Shares = FxHashMap<Block, f32>;

/// Gives nothing if there is nothing to gain. `fast` says that it will be a fast body, and whether private memory
/// outlives it.
pub fn run(body: &Function, job: &Job, fast: Option<bool>) -> Option<(Function, Shares)> {
    let dependence = Dependence::new(job.variant);
    let find_runs = |f: &Function, cfg: &Cfg| {
        let restarts = fast.map(|persists| Restarts::new(f, cfg, persists));
        neighbours::find(f, &cfg.order, &dependence, restarts.as_ref())
    };
    let mut f = body.clone();
    loop_form::unite_returns(&mut f);
    let mut flow = loop_form::close(&mut f);
    let (walks, mut runs) = (walks::find(&f, &flow), find_runs(&f, &flow.cfg));
    if walks.iter().all(|walk| walk.accesses(&f).next().is_none()) && runs.is_empty() {
        return None;
    }
    let (mut shapes, mut shares) = (analyse(&f, &flow), Shares::default());
    for walk in walks.iter().filter(|walk| shapes.is_uniform(walk.test)) {
        let gains = walk.accesses(&f).filter(|&(access, _)| lies_apart(&f, &shapes, access)).map(|(_, gain)| gain);
        if let Some(shortest) = gains.min() {
            let (unrolled, factor) = walk.unroll(&mut f, shortest);
            shares.extend([(unrolled, 1.0 / factor as f32), (walk.header, 0.05)]);
        }
    }
    if !shares.is_empty() {
        flow = loop_form::close(&mut f);
        (shapes, runs) = (analyse(&f, &flow), find_runs(&f, &flow.cfg));
    }
    runs.retain(|run| lies_apart(&f, &shapes, run.first()));
    (!runs.is_empty()).then(|| {
        neighbours::join(&mut f, &runs);
        dead_code::run(&mut f);
        (f, shares)
    })
}

fn analyse(f: &Function, flow: &Flow) -> Shapes {
    Shapes::in_lanes(f, flow, &Nesting::new(flow), LANES)
}

/// Whether there is room between the elements of neighbouring lanes.
fn lies_apart(f: &Function, shapes: &Shapes, access: Value) -> bool {
    let is_private = matches!(f[access].op, Op::Guarded(Access { origin: Origin::Slot(_), .. }));
    match Pattern::of(f, shapes, access, LANES) {
        Pattern::Strided(address, stride) | Pattern::Likely(address, stride) => {
            stride * address.scale > moved_type(f, access).bytes().into()
        }
        pattern => matches!(pattern, Pattern::Scattered(_)) && !is_private,
    }
}
