//! Which of a work-item's instructions must keep their order. Every pass that moves, joins or reuses an access asks
//! here.
//!
//! Guards keep each access within its origin, so accesses to origins that cannot overlap are independent. So are those
//! whose [places](Place) differ by a constant.
//!
//! Other work-items matter only through what orders memory: fences, atomics, volatile accesses, barriers and calls.
//! Nothing passes those, unless the launch never writes what it reads.

use cranelift_entity::SecondaryMap;
use davit_abi::Variant;
use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::FxHashSet;

use super::place::Place;

/// What an instruction does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    Reads(Origin),
    Writes(Origin),
    /// An atomic or volatile access to memory that only this thread can reach.
    Signals(Origin),
    /// A barrier, or a fence within the group, after which the writes of other work-items show.
    Meets,
    /// It may write anything, or order this work-item after the host or another group.
    Anything,
}

impl Effect {
    pub fn of(op: Op) -> Self {
        match op {
            Op::Guarded(Access { kind: AccessKind::Load, volatile: false, origin, .. }) => Self::Reads(origin),
            Op::Guarded(Access { kind: AccessKind::Store, volatile: false, origin, .. }) => Self::Writes(origin),
            Op::Guarded(Access {
                origin: origin @ (Origin::LocalArgument(_) | Origin::LocalObject(_) | Origin::Slot(_)),
                ..
            }) => Self::Signals(origin),
            Op::Barrier(_) | Op::SubGroupBarrier | Op::GroupFence => Self::Meets,
            // No helper writes a kernel's memory, but `printf` reads it.
            Op::Native(Native { pure: false, .. }) => Self::Reads(Origin::Unknown),
            _ if op.has_effect() => Self::Anything,
            _ => Self::None,
        }
    }
}

/// An instruction's effect, and where it has it.
#[derive(Clone)]
pub struct Footprint {
    pub effect: Effect,
    /// For a plain load or store.
    pub place: Option<Place>,
}

pub struct Dependence {
    /// Whether the launch has shown that no two arguments share memory.
    disjoint: bool,
    /// Whether one may point into a variable of the program.
    reaches_variables: bool,
    small: bool,
    /// What any work-item of the launch may write; `None` for anything.
    shared_writes: Option<FxHashSet<Origin>>,
}

impl Dependence {
    /// Knows nothing of what the launch writes.
    pub fn new(variant: &Variant) -> Self {
        let reaches_variables = variant.policy.reaches_variables;
        Self { disjoint: variant.disjoint, reaches_variables, small: variant.small, shared_writes: None }
    }

    /// `module` has all of the kernel's code.
    pub fn of_launch(variant: &Variant, module: &Module) -> Self {
        let blind = Self::new(variant);
        let (mut all, used) = (Written::nothing(&blind), SecondaryMap::new());
        module.functions.values().for_each(|f| all.add_blocks(f, &Cfg::new(f).order, &used));
        let shared_writes = (!all.anything).then_some(all.origins);
        Self { shared_writes, ..blind }
    }

    pub fn footprint(&self, f: &Function, value: Value) -> Footprint {
        let effect = Effect::of(f[value].op);
        let is_plain = matches!((f[value].op, effect), (Op::Guarded(_), Effect::Reads(_) | Effect::Writes(_)));
        Footprint { effect, place: is_plain.then(|| Place::of(f, value, self.small)) }
    }

    /// Whether two instructions must keep their order, while the values that their addresses share stay the same.
    pub fn conflict(&self, a: &Footprint, b: &Footprint) -> bool {
        let are_apart = a.place.as_ref().zip(b.place.as_ref()).is_some_and(|(a, b)| a.is_apart_from(b));
        !are_apart && self.conflict_anywhere(a.effect, b.effect)
    }

    /// The same, wherever in their origins they are: in different trips of a loop, say.
    pub fn conflict_anywhere(&self, a: Effect, b: Effect) -> bool {
        match (a, b) {
            (Effect::None, _) | (_, Effect::None) | (Effect::Reads(_), Effect::Reads(_)) => false,
            (Effect::Reads(a) | Effect::Writes(a), Effect::Reads(b) | Effect::Writes(b)) => self.may_overlap(a, b),
            (Effect::Reads(origin), _) | (_, Effect::Reads(origin)) => !self.is_read_only(origin),
            _ => true,
        }
    }

    /// One origin for all that may share memory with this one; `None` if that may be any.
    fn class(&self, origin: Origin) -> Option<Origin> {
        match origin {
            Origin::Several | Origin::Unknown => None,
            Origin::Argument(_) if !self.disjoint => Some(Origin::Argument(0)),
            Origin::Object(_) if self.reaches_variables => Some(Origin::Argument(0)),
            _ => Some(origin),
        }
    }

    fn may_overlap(&self, a: Origin, b: Origin) -> bool {
        self.class(a).zip(self.class(b)).is_none_or(|(a, b)| a == b)
    }

    /// Whether nothing changes this memory while the launch runs.
    pub fn is_read_only(&self, origin: Origin) -> bool {
        self.class(origin).zip(self.shared_writes.as_ref()).is_some_and(|(class, written)| !written.contains(&class))
    }

    /// The loads whose memory a later access may change, on a path that enters no block that `ends` picks.
    pub fn overwritten_loads(&self, f: &Function, cfg: &Cfg, ends: impl Fn(Block) -> bool) -> Vec<Value> {
        // A set of origins is a word, in which several may share a bit.
        let bits = |origin: Origin| match self.class(origin) {
            Some(Origin::Argument(index) | Origin::LocalArgument(index)) => 1 << (index % 32),
            Some(Origin::Object(index) | Origin::LocalObject(index)) => 1 << (32 + index % 32),
            Some(_) => 0,
            None => u64::MAX,
        };
        let mut from_start = SecondaryMap::<Block, u64>::new();
        loop {
            let (mut loads, mut changed) = (vec![], false);
            for &block in cfg.order.iter().rev() {
                let onward = f[block].term.edges().iter().filter(|edge| !ends(edge.block));
                let mut later = onward.fold(0, |later, edge| later | from_start[edge.block]);
                for &value in f[block].insts.iter().rev() {
                    let Op::Guarded(Access { kind, origin, .. }) = f[value].op else { continue };
                    match kind {
                        AccessKind::Load => loads.extend((later & bits(origin) != 0).then_some(value)),
                        _ => later |= bits(origin),
                    }
                }
                changed |= std::mem::replace(&mut from_start[block], later) != later;
            }
            if !changed {
                return loads;
            }
        }
    }

    /// Sums up the effects of some blocks, so that each load need not be compared with each of them.
    pub fn written_in(&self, f: &Function, blocks: &[Block], used: &SecondaryMap<Value, bool>) -> Written<'_> {
        let mut written = Written::nothing(self);
        written.add_blocks(f, blocks, used);
        written
    }
}

/// The memory that may change while some code runs.
pub struct Written<'a> {
    dependence: &'a Dependence,
    origins: FxHashSet<Origin>,
    meets: bool,
    anything: bool,
}

impl<'a> Written<'a> {
    fn nothing(dependence: &'a Dependence) -> Self {
        Self { dependence, origins: FxHashSet::default(), meets: false, anything: false }
    }

    fn add_blocks(&mut self, f: &Function, blocks: &[Block], used: &SecondaryMap<Value, bool>) {
        for &value in blocks.iter().flat_map(|&block| &f[block].insts) {
            let effect = Effect::of(f[value].op);
            // What it reads there may tell of any write that others of its group made while it paused.
            self.meets |=
                used[value] && matches!(effect, Effect::Signals(origin) if !matches!(origin, Origin::Slot(_)));
            match effect {
                Effect::None | Effect::Reads(_) => {}
                Effect::Writes(origin) | Effect::Signals(origin) => match self.dependence.class(origin) {
                    Some(class) => _ = self.origins.insert(class),
                    None => self.anything = true,
                },
                Effect::Meets => self.meets = true,
                Effect::Anything => self.anything = true,
            }
        }
    }

    pub fn may_change(&self, origin: Origin) -> bool {
        let by_itself =
            self.dependence.class(origin).map_or(!self.origins.is_empty(), |class| self.origins.contains(&class));
        self.anything || by_itself || self.meets && !self.dependence.is_read_only(origin)
    }
}
