//! Time within a group. A group runs on one thread, so one clock serves all its work-items.
//!
//! Each access is stamped with an epoch. Whatever may order accesses takes a *bound*: a number above the epochs of all
//! that came before it, and above none that come after.

use davit_abi::{GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE};

/// The kinds of memory that a fence tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fenced {
    Local,
    Global,
    Image,
}

/// A bound for each kind of memory.
pub(super) type Bounds = [u64; 3];

/// It counts apart for local memory and the rest, since records of the rest have less room for it.
#[derive(Default)]
pub(super) struct Clock {
    now: [u64; 2],
    next: [u64; 2],
}

impl Fenced {
    const ALL: [Self; 3] = [Self::Local, Self::Global, Self::Image];

    /// Before OpenCL 2.0, the global fence was the one for images too.
    pub fn flags(self) -> u8 {
        [LOCAL_FENCE, GLOBAL_FENCE, GLOBAL_FENCE | IMAGE_FENCE][self as usize]
    }

    fn hand(self) -> usize {
        usize::from(self != Self::Local)
    }
}

impl Clock {
    /// The epoch of an access.
    #[inline]
    pub fn stamp(&mut self, memory: Fenced) -> u64 {
        self.now[memory.hand()] = self.next[memory.hand()];
        self.now[memory.hand()]
    }

    /// Raises the bounds of the memory that a fence with these flags is for.
    #[inline]
    pub fn raise(&mut self, bounds: &mut Bounds, flags: u8) {
        for memory in Fenced::ALL.into_iter().filter(|memory| memory.flags() & flags != 0) {
            self.next[memory.hand()] = self.now[memory.hand()] + 1;
            bounds[memory as usize] = self.next[memory.hand()];
        }
    }

    /// Begins a group, and gives its first bounds. Local memory's time runs on, which outdates the last group's records.
    pub fn restart(&mut self) -> Bounds {
        let local = self.now[0] + 1;
        *self = Self { now: [local, 0], next: [local, 0] };
        [local, 0, 0]
    }
}
