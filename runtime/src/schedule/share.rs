//! Decides whether a command's units are worth sharing, and runs those that are not on the calling thread.
//!
//! The past only hints at what a launch will take. So one that should be quick runs as a [`Solo`], a piece at a time. Its
//! owner shares the rest if the first pieces were slow, and the dispatcher's watcher does if the owner is stuck in one.

use std::ops::Range;
use std::panic;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use davit_system::threads::current_core;

use super::loan::Body;
use super::spread::{Spread, WORTH_SHARING};
use super::{Desk, Helpers, Hints};
use crate::host::{guard, now};

/// A solo is cut into pieces of about this many nanoseconds, but into no fewer than [`FEWEST_PIECES`].
const PIECE_NANOSECONDS: u64 = 250;
const FEWEST_PIECES: u64 = 8;
/// The nanoseconds from which the rest of a solo is shared. Its start is often slow only for cold caches.
const SLOW_SOLO: u64 = 4 * WORTH_SHARING;
/// Reading the clock would be much of a solo of fewer nanoseconds than this, so one that is repeated is timed only once in
/// [`TIMING_INTERVAL`] runs.
const TINY_SOLO: u64 = 500;
const TIMING_INTERVAL: u32 = 8;
/// The owner's part counts as at most this many times what was expected of the whole, since it may have lost its core.
const MOST_GROWTH: u64 = 8;
/// For that reason too, a solo whose start foretells more nanoseconds than this is shared as if nothing were known.
const MOST_FORETOLD: u64 = 250_000;

/// What a kind of work took last time, in picoseconds of one thread for each item; 0 until it has run.
#[derive(Default)]
pub(crate) struct Cost(AtomicU64);

impl Cost {
    fn nanoseconds(&self, items: u64) -> Option<u64> {
        Some(self.0.load(Relaxed)).filter(|&each| each > 0).map(|each| each.saturating_mul(items) / 1000)
    }

    fn record(&self, items: u64, nanoseconds: u64) {
        self.0.store((nanoseconds.saturating_mul(1000) / items.max(1)).max(1), Relaxed);
    }
}

/// What is known of a launch before it runs.
pub(crate) struct Forecast<'a> {
    pub units: u64,
    /// All units together hold these, which `cost` is for.
    pub items: u64,
    pub cost: &'a Cost,
    /// How often the very same launch has run before.
    pub repeats: u32,
}

impl Helpers {
    /// Runs every unit of a launch once.
    pub fn share_launch(self: &Arc<Self>, forecast: Forecast, desk: &Arc<Desk>, body: &Body) {
        let Forecast { units, items, cost, repeats } = forecast;
        if units <= 1 || self.threads() == 1 {
            return body(0, &mut std::iter::once(0..units));
        }
        let effort = match cost.nanoseconds(items) {
            Some(expected) if expected < WORTH_SHARING => {
                let is_timed = expected > TINY_SOLO || repeats.is_multiple_of(TIMING_INTERVAL);
                Solo::new(self, units, is_timed.then(now), body).run(expected, desk)
            }
            expected => Some(self.spread(units, expected, body)),
        };
        effort.into_iter().for_each(|effort| cost.record(items, effort));
    }

    /// Runs every one of `units` once, where it is known how many nanoseconds they take.
    pub fn share(self: &Arc<Self>, units: u64, nanoseconds: u64, body: &Body) {
        if units <= 1 || self.threads() == 1 || nanoseconds < WORTH_SHARING {
            return body(0, &mut std::iter::once(0..units));
        }
        self.spread(units, Some(nanoseconds), body);
    }

    fn spread(self: &Arc<Self>, units: u64, nanoseconds: Option<u64>, body: &Body) -> u64 {
        // SAFETY: it is finished here.
        unsafe { Spread::start(self, 0..units, nanoseconds, current_core(), Hints::current(), body) }.finish()
    }
}

/// A launch that its owner has begun alone.
pub(super) struct Solo<'a> {
    helpers: &'a Arc<Helpers>,
    body: &'a Body<'a>,
    units: u64,
    /// When it began, or if it is not timed, when the watcher first saw it.
    start: OnceLock<u64>,
    owner_core: Option<usize>,
    hints: Hints,
    /// The first unit that nobody has taken.
    next: AtomicU64,
    rest: OnceLock<Arc<Spread>>,
}

impl<'a> Solo<'a> {
    fn new(helpers: &'a Arc<Helpers>, units: u64, start: Option<u64>, body: &'a Body) -> Self {
        let start = start.map_or_else(OnceLock::new, OnceLock::from);
        let (owner_core, hints) = (current_core(), Hints::current());
        Self { helpers, body, units, start, owner_core, hints, next: 0.into(), rest: OnceLock::new() }
    }

    /// Gives the nanoseconds that all threads took, if it was timed or shared.
    fn run(&self, expected: u64, desk: &Arc<Desk>) -> Option<u64> {
        let length = self.units.div_ceil((expected / PIECE_NANOSECONDS).max(FEWEST_PIECES));
        let mut pieces = SoloPieces { solo: self, length, taken: 0, unjudged_since: self.start.get().copied() };
        let outcome = desk.show(self, || guard::catch(|| (self.body)(0, &mut pieces)));
        let most = MOST_GROWTH * expected.max(TINY_SOLO);
        let alone = self.start.get().map(|&start| now().saturating_sub(start).min(most));
        let effort = self.rest.get().map(|rest| alone.unwrap_or(0) + rest.finish()).or(alone);
        outcome.map_or_else(|bug| panic::panic_any(bug), |()| effort)
    }

    /// Shares what is left of a solo that has lasted too long. The watcher calls this while the solo is shown.
    pub fn share_if_slow(&self) {
        let time = now();
        if time.saturating_sub(*self.start.get_or_init(|| time)) > SLOW_SOLO {
            self.share_rest(None);
        }
    }

    /// `nanoseconds` is what the whole launch should take.
    #[cold]
    fn share_rest(&self, nanoseconds: Option<u64>) {
        let first = self.next.swap(self.units, Relaxed);
        if first < self.units {
            let Self { helpers, units, owner_core, hints, body, .. } = *self;
            // SAFETY: the owner finishes it, once the solo is no longer shown.
            let start = || unsafe { Spread::start(helpers, first..units, nanoseconds, owner_core, hints, body) };
            self.rest.get_or_init(start);
        }
    }
}

/// The pieces that the owner of a solo gets.
struct SoloPieces<'a> {
    solo: &'a Solo<'a>,
    length: u64,
    /// The units so far.
    taken: u64,
    /// The start of a timed solo, until its first pieces have been judged.
    unjudged_since: Option<u64>,
}

impl Iterator for SoloPieces<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let units = self.solo.units;
        if self.taken >= units {
            return None;
        }
        if let Some(start) = self.unjudged_since.take_if(|_| self.taken * FEWEST_PIECES >= units) {
            let spent = now() - start;
            if spent.saturating_mul(units - self.taken) >= SLOW_SOLO * self.taken && units - self.taken > 1 {
                self.solo
                    .share_rest(Some(spent.saturating_mul(units) / self.taken).filter(|&whole| whole <= MOST_FORETOLD));
            }
        }
        let first = self.solo.next.fetch_add(self.length, Relaxed);
        self.taken = first + self.length;
        (first < units).then(|| first..self.taken.min(units))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.solo.units.saturating_sub(self.taken).div_ceil(self.length) as usize))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::atomic::AtomicBool;
    use std::sync::{Barrier, Mutex};
    use std::time::Duration;

    use super::*;

    /// Picoseconds for each unit: none known, quick, middling and slow.
    const HISTORIES: [u64; 4] = [0, 1, 20_000, u64::MAX];

    fn helpers(threads: usize) -> Arc<Helpers> {
        Helpers::new([(Default::default(), threads)])
    }

    /// Calls `body` with the seat and the number of each unit.
    fn launch(helpers: &Arc<Helpers>, units: u64, picoseconds: u64, body: impl Fn(usize, u64) + Sync) {
        let body: &Body = &|seat, pieces| pieces.flatten().for_each(|unit| body(seat, unit));
        helpers.share_launch(
            Forecast { units, items: units, cost: &Cost(picoseconds.into()), repeats: units as u32 },
            &Arc::default(),
            body,
        );
    }

    #[test]
    fn every_unit_runs_once_and_no_seat_twice_at_a_time() {
        for (units, threads) in [(0, 4), (1, 4), (2, 2), (3, 8), (1000, 3), (100_003, 64)] {
            let (helpers, seats) = (helpers(threads), (0..threads).map(|_| AtomicBool::new(false)).collect::<Vec<_>>());
            for picoseconds in HISTORIES.repeat(5) {
                let runs: Vec<_> = (0..units).map(|_| AtomicU64::new(0)).collect();
                launch(&helpers, units, picoseconds, |seat, unit| {
                    assert!(!seats[seat].swap(true, Relaxed));
                    runs[unit as usize].fetch_add(1, Relaxed);
                    seats[seat].store(false, Relaxed);
                });
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1), "{units} units at {picoseconds} ps");
            }
        }
    }

    #[test]
    fn a_panic_in_any_piece_reaches_the_owner() {
        for picoseconds in HISTORIES {
            assert!(guard::catch(|| launch(&helpers(4), 100, picoseconds, |_, unit| assert_ne!(unit, 77))).is_err());
        }
    }

    #[test]
    fn a_launch_that_was_quick_gets_help_wherever_it_stalls() {
        for (units, stalling) in [(2, [0, 1]), (8, [6, 7]), (800, [450, 799])] {
            let meeting = Barrier::new(2);
            launch(&helpers(2), units, 1, |_, unit| _ = stalling.contains(&unit).then(|| meeting.wait()));
        }
    }

    #[test]
    fn a_launch_that_is_slow_only_at_its_end_is_soon_expected_to_be() {
        let (helpers, cost, desk) = (helpers(2), Cost(1.into()), Arc::default());
        let body: &Body =
            &|_, pieces| pieces.filter(|it| it.end == 64).for_each(|_| std::thread::sleep(Duration::from_micros(100)));
        (0..2).for_each(|_| {
            helpers.share_launch(Forecast { units: 64, items: 64, cost: &cost, repeats: 0 }, &desk, body)
        });
        assert!(cost.nanoseconds(64) > Some(WORTH_SHARING));
    }

    #[test]
    fn a_launch_that_was_short_calls_more_threads_once_it_is_slow() {
        let seats = Mutex::new(HashSet::new());
        launch(&helpers(8), 64, 200_000, |seat, _| {
            seats.lock().unwrap().insert(seat);
            std::thread::sleep(Duration::from_millis(if seats.lock().unwrap().len() > 2 { 0 } else { 100 }));
        });
        assert!(seats.into_inner().unwrap().len() > 2);
    }

    #[test]
    fn each_thread_starts_on_its_own_share() {
        let (helpers, meeting) = (helpers(2), Barrier::new(2));
        for _ in 0..20 {
            let firsts = [(); 2].map(|()| OnceLock::new());
            launch(&helpers, 1000, 0, |seat, unit| _ = firsts[seat].set(unit).map(|()| meeting.wait()));
            assert_eq!(firsts.map(OnceLock::into_inner), [Some(0), Some(500)]);
        }
    }

    #[test]
    fn a_launch_ends_while_every_helper_is_in_another() {
        let (helpers, entered, released) = (helpers(4), Barrier::new(5), Barrier::new(5));
        std::thread::scope(|scope| {
            scope.spawn(|| launch(&helpers, 4, 0, |_, _| _ = (entered.wait(), released.wait())));
            entered.wait();
            let runs = AtomicU64::new(0);
            (0..100).for_each(|_| launch(&helpers, 50, 0, |_, _| _ = runs.fetch_add(1, Relaxed)));
            released.wait();
            assert_eq!(runs.into_inner(), 5000);
        });
    }
}
