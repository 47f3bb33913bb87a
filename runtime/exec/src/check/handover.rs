//! Follows the order that atomic operations make: one that writes a place *releases* what came before it, and one whose
//! result is used *acquires* all that was released there.
//!
//! Releases are numbered in turn and logged. A work-item has *heard* each place up to some turn, and with that whatever
//! those who released there had heard. Wherever room runs out, it is taken to have heard more, so no race is made up.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::clock::{Bounds, Clock, Fenced};
use super::races::{Author, Race};

/// How many releases of a launch are followed.
const MOST_RELEASES: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
struct Heard {
    /// The latest turn of each of a few places.
    places: [(u64, u64); 4],
    /// That of all the others.
    anywhere: u64,
}

impl Heard {
    fn add(&mut self, place: u64, turn: u64) {
        let age = |it: &&mut (u64, u64)| (it.0 != place, it.1);
        match self.places.iter_mut().min_by_key(age).filter(|_| turn > self.anywhere) {
            Some((known, latest)) if *known == place => *latest = turn.max(*latest),
            Some(oldest) => self.anywhere = self.anywhere.max(std::mem::replace(oldest, (place, turn)).1),
            None => {}
        }
    }

    fn join(&mut self, other: &Self) {
        self.anywhere = self.anywhere.max(other.anywhere);
        other.places.iter().filter(|it| it.1 > 0).for_each(|&(place, turn)| self.add(place, turn));
    }

    fn has(&self, release: &Release) -> bool {
        release.turn <= self.anywhere || self.places.iter().any(|it| it.0 == release.place && release.turn <= it.1)
    }
}

struct Release {
    place: u64,
    turn: u64,
    team: usize,
    /// It comes after its team's accesses below the first bounds, and its group's below the second.
    own: Bounds,
    shared: Bounds,
}

#[derive(Default)]
struct Log {
    turn: u64,
    /// Each group's, in order.
    releases: HashMap<u64, Vec<Release>>,
    count: usize,
    /// The turn of each place's last release, and all that its releases have passed on.
    places: HashMap<u64, (u64, Heard)>,
}

/// The releases of a launch.
#[derive(Default)]
pub(super) struct Releases {
    log: Mutex<Log>,
    is_full: AtomicBool,
}

impl Releases {
    /// The log, for as long as it has them all.
    fn whole(&self) -> Option<MutexGuard<'_, Log>> {
        let log = (!self.is_full.load(Relaxed)).then(|| self.log.lock().unwrap_or_else(PoisonError::into_inner));
        log.filter(|log| log.count < MOST_RELEASES)
    }
}

/// One lane's atomic operation.
pub(super) struct Operation {
    pub item: usize,
    pub address: u64,
}

/// What a group has heard.
#[derive(Default)]
pub(super) struct Hearing {
    group: u64,
    /// How many work-items count as one. Those of a sub-group can tell each other things without a barrier.
    team_size: usize,
    /// Whether it has acquired anything in local memory, and in global.
    has_acquired: [bool; 2],
    /// What each team has heard since the last barrier, and all of them before it.
    teams: Vec<Heard>,
    all: Heard,
    /// The bounds of the last barrier, whatever its fences.
    shared: Bounds,
    /// The last call's acquires, each with its team, place and turn, and that call's last turn. A hook comes before the
    /// operation, so what that has read can only be told later.
    pending: Vec<(usize, u64, u64)>,
    pending_until: u64,
    /// There has been no plain access since the last release.
    is_spinning: bool,
}

impl Hearing {
    pub fn restart(&mut self, group: u64, team_size: usize, bounds: Bounds) {
        self.teams.clear();
        self.pending.clear();
        (self.group, self.team_size, self.shared) = (group, team_size, bounds);
        (self.has_acquired, self.all, self.is_spinning) = Default::default();
    }

    #[inline]
    pub fn note_plain_access(&mut self) {
        self.is_spinning = false;
    }

    fn heard_by(&self, team: usize) -> Heard {
        let mut heard = self.all;
        self.teams.get(team).into_iter().for_each(|own| heard.join(own));
        heard
    }

    fn catch_up(&mut self, log: &Log) {
        for (team, place, turn) in self.pending.drain(..) {
            let Some((latest, passed_on)) = log.places.get(&place) else { continue };
            self.teams.resize(self.teams.len().max(team + 1), Heard::default());
            // Lanes go in order, but another thread's operation may have come before any of them.
            self.teams[team].add(place, if *latest > self.pending_until { *latest } else { turn });
            self.teams[team].join(passed_on);
        }
    }

    /// Notes what some lanes are about to do.
    pub fn operate(
        &mut self,
        releases: &Releases,
        clock: &mut Clock,
        memory: Fenced,
        [writes, acquires]: [bool; 2],
        lanes: impl Iterator<Item = Operation>,
    ) {
        self.has_acquired[usize::from(memory != Fenced::Local)] |= acquires;
        let Some(mut log) = releases.whole() else { return };
        let (log, mut own) = (&mut *log, Bounds::default());
        self.catch_up(log);
        clock.raise(&mut own, u8::MAX);
        for Operation { item, address } in lanes {
            // Each group has local memory of its own.
            let place = if memory == Fenced::Local { address ^ self.group.rotate_right(16) } else { address };
            let team = item / self.team_size;
            log.turn += 1;
            if writes {
                let (latest, passed_on) = log.places.entry(place).or_default();
                *latest = log.turn;
                passed_on.join(&self.heard_by(team));
                let (all, shared) = (log.releases.entry(self.group).or_default(), self.shared);
                match all.last_mut().filter(|it| self.is_spinning && (it.place, it.team) == (place, team)) {
                    Some(last) => (last.own, last.shared) = (own, shared),
                    None => {
                        all.push(Release { place, turn: log.turn, team, own, shared });
                        log.count += 1;
                    }
                }
                self.is_spinning = true;
            }
            if acquires {
                self.pending.push((team, place, log.turn));
            }
        }
        self.pending_until = log.turn;
        releases.is_full.store(log.count >= MOST_RELEASES, Relaxed);
    }

    /// At any barrier, the work-items may tell each other what they have heard, and one may release for all.
    pub fn share(&mut self, releases: &Releases, clock: &mut Clock) {
        if let Some(log) = (!self.pending.is_empty()).then(|| releases.whole()).flatten() {
            self.catch_up(&log);
        }
        self.teams.drain(..).for_each(|own| self.all.join(&own));
        clock.raise(&mut self.shared, u8::MAX);
    }

    /// Whether a work-item may have acquired a release that came after its rival's access.
    pub fn may_follow(&mut self, releases: &Releases, item: usize, race: &Race, memory: Fenced) -> bool {
        if !(self.has_acquired[1] || self.has_acquired[0] && race.is_in_group != Some(false)) {
            return false;
        }
        let (Some(Author { group, item: theirs, epoch }), Some(log)) = (race.author, releases.whole()) else {
            return true;
        };
        self.catch_up(&log);
        let (heard, team) = (self.heard_by(item / self.team_size), theirs as usize / self.team_size);
        let all = log.releases.get(&group).map_or(&[][..], Vec::as_slice);
        let later = &all[all.partition_point(|it| it.own[memory as usize] <= epoch)..];
        later.iter().any(|it| (it.team == team || epoch < it.shared[memory as usize]) && heard.has(it))
    }
}
