//! Which commands the application has ordered, whatever order they happen to run in.
//!
//! A command follows those that its queue and its wait list name, and all that the host had seen finish when it was
//! enqueued. Commands are strung on timelines, so what one follows is a count along each: a vector clock.

use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Default)]
struct Clock(Vec<u64>);

impl Clock {
    fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, theirs)| *own = (*own).max(*theirs));
    }

    fn along(&self, timeline: usize) -> u64 {
        self.0.get(timeline).copied().unwrap_or(0)
    }
}

/// A timeline, and a command's number on it.
pub(super) type Tick = (usize, u64);

/// A command's place in the order. It is settled when the command starts, since a user event may be set late.
#[derive(Default)]
pub(crate) struct Turn(Mutex<State>);

#[derive(Default)]
struct State {
    earlier: Vec<Arc<Turn>>,
    clock: Clock,
    tick: Option<Tick>,
}

impl Turn {
    pub fn follow(&self, earlier: impl IntoIterator<Item = Arc<Self>>) {
        self.0.lock().earlier.extend(earlier);
    }

    /// Another turn that follows what this one does so far.
    pub fn twin(&self) -> Arc<Self> {
        let state = self.0.lock();
        Arc::new(Self(Mutex::new(State { earlier: state.earlier.clone(), clock: state.clock.clone(), tick: None })))
    }

    pub(super) fn tick(&self) -> Tick {
        self.0.lock().tick.unwrap_or_default()
    }

    /// Tells whether it is after the command with a tick.
    pub(super) fn follows(&self) -> impl Fn(Tick) -> bool + use<> {
        let clock = self.clock();
        move |(timeline, number)| clock.along(timeline) >= number
    }

    fn clock(&self) -> Clock {
        self.0.lock().clock.clone()
    }
}

/// A context's timelines.
#[derive(Default)]
pub(crate) struct Timelines {
    lengths: Mutex<Clock>,
    /// What the host has seen finish.
    host: Mutex<Clock>,
}

impl Timelines {
    pub fn observe(&self, finished: &Turn) {
        let clock = finished.clock();
        self.host.lock().join(&clock);
    }

    /// Puts a command after all that the host has seen finish so far.
    pub fn follow_host(&self, turn: &Turn) {
        let host = self.host.lock().clone();
        turn.0.lock().clock.join(&host);
    }

    /// Adds the command to a timeline whose last command it follows, or else starts one. It does so only once.
    pub fn settle(&self, turn: &Turn) {
        let mut state = turn.0.lock();
        if state.tick.is_some() {
            return;
        }
        std::mem::take(&mut state.earlier).iter().for_each(|earlier| state.clock.join(&earlier.clock()));
        let mut lengths = self.lengths.lock();
        let count = lengths.0.len();
        let timeline = (0..count).find(|&it| state.clock.along(it) == lengths.0[it]).unwrap_or(count);
        for clock in [&mut *lengths, &mut state.clock] {
            clock.0.resize(clock.0.len().max(timeline + 1), 0);
            clock.0[timeline] += 1;
        }
        state.tick = Some((timeline, lengths.0[timeline]));
    }
}

/// The turns that a queue's next command may have to follow, which outlive their events.
#[derive(Default)]
pub(crate) struct QueueTurns {
    barrier: Option<Arc<Turn>>,
    since_barrier: Vec<Arc<Turn>>,
}

impl QueueTurns {
    pub fn place(&mut self, turn: &Arc<Turn>, follows_all: bool, is_barrier: bool) {
        turn.follow(self.barrier.clone());
        if follows_all {
            turn.follow(self.since_barrier.drain(..));
        }
        if is_barrier {
            self.barrier = Some(turn.clone());
            return;
        }
        // One turn stands for all that have settled, so that a queue with no barriers does not grow.
        if self.since_barrier.len() == self.since_barrier.capacity() {
            let mut merged = State { tick: Some(Tick::default()), ..State::default() };
            let settled = self.since_barrier.extract_if(.., |it| it.0.lock().tick.is_some());
            settled.for_each(|it| merged.clock.join(&it.clock()));
            self.since_barrier.push(Arc::new(Turn(Mutex::new(merged))));
            self.since_barrier.reserve(self.since_barrier.len());
        }
        self.since_barrier.push(turn.clone());
    }

    pub fn all(&self) -> Vec<Arc<Turn>> {
        self.barrier.iter().chain(&self.since_barrier).cloned().collect()
    }
}
