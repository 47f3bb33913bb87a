//! A queue's hints of priority and throttle. They change which threads work and when, and never what is computed.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Low,
    #[default]
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    pub priority: Level,
    pub throttle: Level,
}

thread_local! {
    static CURRENT: Cell<Hints> = const { Cell::new(Hints { priority: Level::Medium, throttle: Level::Medium }) };
}

impl Hints {
    /// Those of the command that this thread is running.
    pub(super) fn current() -> Self {
        CURRENT.get()
    }

    /// Has them hold for whatever `command` shares with other threads. It must not unwind.
    #[inline]
    pub(super) fn apply<T>(self, command: impl FnOnce() -> T) -> T {
        let outer = (self != Self::default()).then(|| CURRENT.replace(self));
        let outcome = command();
        outer.into_iter().for_each(|outer| CURRENT.set(outer));
        outcome
    }
}
