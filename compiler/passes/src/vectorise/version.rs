//! The versions of bodies that wait to be widened. A region has a general one and usually a fast one, and a function
//! that is still called has one for each way in which its arguments vary.

use std::collections::VecDeque;

use davit_ir::*;
use rustc_hash::FxHashMap;

use super::plan::{Plan, Planned, divides};
use crate::analysis::deopt::PrivateMemory;
use crate::analysis::uniformity::{Stride, Variation, VectorShape};
use crate::compilation::Compilation;

/// What one work-item does, and how many are to do it together.
pub struct Version {
    pub body: Function,
    pub shape: VectorShape,
    pub purpose: Purpose,
    /// How each of the body's parameters varies.
    pub params: Vec<Variation>,
    /// The parameter that says which work-items run at all; `None` for all.
    pub active: Option<Value>,
    /// Set if it is worth assuming that all lanes pass its tests of ids.
    pub speculation: Option<PrivateMemory>,
    /// The bodies that its [`Op::Trips`] run.
    pub trips: Vec<Version>,
    /// What gives the work-items along axis 0 that have anything to do, if that is known.
    pub count: Option<Function>,
}

impl Version {
    /// All work-items run, with uniform parameters, and nothing is assumed.
    pub fn new(body: Function, shape: VectorShape, purpose: Purpose) -> Self {
        let params = vec![Variation::UNIFORM; body.params().len()];
        Self { body, shape, purpose, params, active: None, speculation: None, trips: vec![], count: None }
    }

    /// Whether it walks a whole box, which may take more than one step along axis 0.
    pub fn takes_several_steps(&self, job: &Compilation) -> bool {
        let walks = matches!(self.purpose, Purpose::Fast { .. } | Purpose::General { fast: None });
        walks && job.nest.fixed[0].is_none_or(|extent| extent > self.shape.along(0))
    }

    /// False of a general body that only takes what a fast one leaves.
    pub fn runs_often(&self) -> bool {
        !matches!(self.purpose, Purpose::General { fast: Some(_) })
    }
}

pub enum Purpose {
    /// It can run any work-items: the whole box, or the one step at which a `fast` body of this shape gave up.
    General { fast: Option<VectorShape> },
    /// It runs those steps of the box that have not begun, each of which may pause.
    InTurns,
    /// It runs the whole box, but hands to `general` each step at which an assumption fails.
    Fast { general: FuncId },
    /// Its arguments, in parts of these types, and then its result are in a frame at this offset from the context.
    Callee { frame: i64, parts: Vec<Vec<Type>> },
}

/// A function, the lanes, and how each argument varies. The last, its mask, is left out if all lanes are set.
pub type CallKind = (FuncId, u8, Vec<Variation>);

/// Versions get their ids in the order in which they are added, and are taken in that order.
pub struct Worklist {
    /// The functions that are still called, from 1 on.
    callees: Module,
    private: PrivateMemory,
    pending: VecDeque<Version>,
    added: u32,
    /// The version for each kind of call so far, and its frame.
    pub calls: FxHashMap<CallKind, (FuncId, i64)>,
}

impl Worklist {
    pub fn new(callees: Module, private: PrivateMemory) -> Self {
        let (pending, added, calls) = Default::default();
        Self { callees, private, pending, added, calls }
    }

    pub fn take(&mut self) -> Option<Version> {
        self.pending.pop_front()
    }

    fn add(&mut self, version: Version) -> FuncId {
        self.pending.push_back(version);
        self.added += 1;
        FuncId::from_u32(self.added - 1)
    }

    /// Gives the function that will run a region for the whole box.
    pub fn add_region(&mut self, job: &Compilation, Planned { body, plan, rewritten }: Planned) -> FuncId {
        let Some(shape) = plan.fast else { return self.add_general(job, rewritten.unwrap_or(body), plan) };
        let fast_body = rewritten.unwrap_or_else(|| body.clone());
        let purpose = Purpose::Fast { general: self.add_general(job, body, plan) };
        let fast = Version::new(fast_body, shape, purpose);
        // With one step along the lanes, a test of the id would fail to be unanimous every time.
        let speculation = fast.takes_several_steps(job).then_some(self.private);
        self.add(Version { speculation, ..fast })
    }

    fn add_general(&mut self, job: &Compilation, mut body: Function, plan: Plan) -> FuncId {
        let shape = plan.general;
        let purpose = if plan.pauses { Purpose::InTurns } else { Purpose::General { fast: plan.fast } };
        let active = (!divides(job, 0, shape.along(0))).then(|| body.add_param(body.entry(), Type::BOOL));
        let params = Vec::from_iter(active.map(|_| Variation { lanes: Stride::Varying, rows: false }));
        self.add(Version { params, active, ..Version::new(body, shape, purpose) })
    }

    pub fn add_callee(&mut self, kind: CallKind, frame: i64, parts: Vec<Vec<Type>>) -> FuncId {
        let (body, params) = (self.callees.functions[kind.0].clone(), kind.2.clone());
        let active = body.params().last().copied().filter(|_| params.len() == body.params().len());
        let (shape, purpose) = (VectorShape::of(kind.1), Purpose::Callee { frame, parts });
        let id = self.add(Version { params, active, ..Version::new(body, shape, purpose) });
        self.calls.insert(kind, (id, frame));
        id
    }
}
