//! Which guarded accesses can touch the same memory. Guards keep each within its origin, so origins decide it.

use davit_ir::cfg::Cfg;
use davit_ir::*;
use rustc_hash::FxHashSet;

pub struct Aliasing {
    /// Whether the launch has shown that no two arguments share memory.
    disjoint: bool,
    /// What any work-item of the launch may write; `None` for anything.
    shared_writes: Option<FxHashSet<Origin>>,
}

/// The memory that some code may change.
pub struct Written<'a> {
    aliasing: &'a Aliasing,
    origins: FxHashSet<Origin>,
    /// It has a barrier, after which the writes of other work-items show.
    synchronises: bool,
    anything: bool,
}

impl Aliasing {
    /// Knows nothing of what the launch writes.
    pub fn blind(disjoint: bool) -> Self {
        Self { disjoint, shared_writes: None }
    }

    pub fn new(module: &Module, disjoint: bool) -> Self {
        let blind = Self::blind(disjoint);
        let mut all = blind.nothing();
        module.functions.values().for_each(|f| all.add_blocks(f, &Cfg::new(f).order));
        Self { disjoint, shared_writes: (!all.anything).then_some(all.origins) }
    }

    /// One origin for all that may share memory with this one; `None` if that may be any.
    fn class(&self, origin: Origin) -> Option<Origin> {
        match origin {
            Origin::Several | Origin::Unknown => None,
            Origin::Argument(_) if !self.disjoint => Some(Origin::Argument(0)),
            _ => Some(origin),
        }
    }

    pub fn may_overlap(&self, a: Origin, b: Origin) -> bool {
        self.class(a).zip(self.class(b)).is_none_or(|(a, b)| a == b)
    }

    /// Whether nothing changes this memory while the launch runs.
    pub fn is_read_only(&self, origin: Origin) -> bool {
        self.class(origin).zip(self.shared_writes.as_ref()).is_some_and(|(class, written)| !written.contains(&class))
    }

    pub fn nothing(&self) -> Written<'_> {
        Written { aliasing: self, origins: FxHashSet::default(), synchronises: false, anything: false }
    }

    pub fn written_in(&self, f: &Function, blocks: &[Block]) -> Written<'_> {
        let mut written = self.nothing();
        written.add_blocks(f, blocks);
        written
    }
}

impl Written<'_> {
    fn add_blocks(&mut self, f: &Function, blocks: &[Block]) {
        blocks.iter().flat_map(|&block| &f[block].insts).for_each(|&value| self.add(f[value].op));
    }

    pub fn add(&mut self, op: Op) {
        match op {
            Op::Guarded(Access { kind: AccessKind::Load, volatile: false, .. }) => {}
            Op::Guarded(access) => {
                // An atomic on global memory may order this work-item after the host or another group.
                let is_local =
                    matches!(access.origin, Origin::LocalArgument(_) | Origin::LocalObject(_) | Origin::Slot(_));
                self.anything |= !is_local && (access.volatile || access.kind != AccessKind::Store);
                match self.aliasing.class(access.origin) {
                    Some(class) => _ = self.origins.insert(class),
                    None => self.anything = true,
                }
            }
            Op::Barrier(_) => self.synchronises = true,
            Op::Fence | Op::Call(_) => self.anything = true,
            _ => {}
        }
    }

    pub fn may_change(&self, origin: Origin) -> bool {
        let by_itself =
            self.aliasing.class(origin).map_or(!self.origins.is_empty(), |class| self.origins.contains(&class));
        self.anything || by_itself || self.synchronises && !self.aliasing.is_read_only(origin)
    }
}
