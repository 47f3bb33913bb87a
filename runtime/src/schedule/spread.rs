//! A launch that is spread over its owner and some teams of [`Helpers`].
//!
//! Each seat has a *share* of the units, the same from launch to launch, so that a thread meets the pages that it touched
//! first and the lines that it has cached. A share is cut into *pieces*, which shrink towards its end. A helper gives its
//! pieces to a parallel iterator, so rayon splits them and its team steals them. It then does the same with what is left
//! of the next shares.
//!
//! The owner is no thread of rayon's, so it can neither steal nor be stolen from. That is why a piece is claimed before it
//! runs: the owner takes whatever is unclaimed, and never waits for a helper that is asleep or in another kernel.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use davit_system::threads::keep_off;
use rayon::Yield;
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::loan::{Body, Loan};
use super::{Helpers, Hints, Level};
use crate::host::counts::{Count, count};
use crate::host::now;

/// The nanoseconds of work that feed each of the first [`FEW_THREADS`]. Less than this is not worth sharing.
pub(super) const WORTH_SHARING: u64 = 8_000;
const FEW_THREADS: u64 = 8;
/// The nanoseconds that feed each further thread, which shortens the launch by less and costs as much to wake.
const WORTH_ANOTHER_THREAD: u64 = 32_000;
/// The longest that a helper stays awake for the next launch, which a busy program sends sooner than a thread can wake.
pub(super) const LINGER: Duration = Duration::from_micros(200);
/// How long they all stay awake at a high throttle: past a tick of the dispatcher, and most work of a host between launches.
const EAGER_LINGER: Duration = Duration::from_millis(2);
/// Helpers after the first stay awake for at most this many times as long as they have worked.
const LINGER_FACTOR: u64 = 4;
/// The least nanoseconds for a piece, which hide the cost of starting it, and the most, which bound the imbalance.
const PIECE_NANOSECONDS: Range<u64> = 2_000..200_000;
/// The most pieces in a share. Their claims fill a cache line.
const MOST_PIECES: usize = 512;
/// A helper looks into this many other shares, and one more for each [`NANOSECONDS_PER_VISIT`] that its own lasts. So the
/// search grows with the work, and not with the square of the threads.
const FEWEST_VISITS: u64 = 4;
const NANOSECONDS_PER_VISIT: u64 = 1_000;
/// The low bits of [`Share::progress`].
const COUNT_BITS: u32 = 16;

type PieceList = SmallVec<[u16; 32]>;

#[derive(Default)]
#[repr(align(128))]
struct Share {
    /// A bit for each piece.
    claims: [AtomicU64; MOST_PIECES / 64],
    /// How many pieces are finished, and above that their nanoseconds.
    progress: AtomicU64,
}

pub(super) struct Spread {
    /// Each share is a part.
    loan: Loan,
    helpers: Arc<Helpers>,
    /// The shares divide all units from 0, but those before these have been run.
    units: Range<u64>,
    shares: Box<[Share]>,
    /// Where each piece starts within its share, and where the last ends.
    cuts: SmallVec<[u64; 24]>,
    /// What a share should take.
    share_nanoseconds: Option<u64>,
    has_slow_piece: AtomicBool,
    teams_called: AtomicUsize,
    teams_wanted: AtomicUsize,
    /// What its throttle allows.
    most_teams: usize,
    hints: Hints,
    /// The nanoseconds that all threads have worked.
    effort: AtomicU64,
    owner_core: Option<usize>,
}

impl Spread {
    /// Calls the first helpers. `nanoseconds` is what all units from 0 should take on one thread.
    ///
    /// # Safety
    /// `body` must last until [`Spread::finish`] returns.
    pub unsafe fn start(
        helpers: &Arc<Helpers>,
        units: Range<u64>,
        nanoseconds: Option<u64>,
        owner_core: Option<usize>,
        hints: Hints,
        body: &Body,
    ) -> Arc<Self> {
        let fed = nanoseconds.filter(|_| hints.throttle != Level::High).map_or(u64::MAX, threads_fed_by);
        let most_teams =
            helpers.teams_within(if hints.throttle == Level::Low { helpers.threads() / 2 } else { usize::MAX });
        let teams = helpers.teams_for(fed.min(units.end)).min(most_teams);
        let seats = helpers.seats_of_first(teams);
        let shares = units.end.min(seats as u64);
        let share_nanoseconds = nanoseconds.map(|time| time / shares);
        let this = Arc::new(Self {
            // SAFETY: the caller's promise.
            loan: unsafe { Loan::new(body, shares as usize) },
            helpers: helpers.clone(),
            shares: (0..shares).map(|_| Share::default()).collect(),
            cuts: cuts(units.end.div_ceil(shares), share_nanoseconds, teams < most_teams),
            units,
            share_nanoseconds,
            has_slow_piece: false.into(),
            teams_called: 0.into(),
            teams_wanted: teams.into(),
            most_teams,
            hints,
            effort: 0.into(),
            owner_core,
        });
        helpers.contest.enter(&this);
        this.call_next_team();
        this
    }

    pub fn priority(&self) -> Level {
        self.hints.priority
    }

    /// Whether a seat is among those that it calls.
    pub fn wants(&self, seat: usize) -> bool {
        seat < self.helpers.seats_of_first(self.teams_wanted.load(Relaxed))
    }

    /// Works on the owner's thread until every unit has run. Gives the nanoseconds that all threads took.
    pub fn finish(self: &Arc<Self>) -> u64 {
        self.claim_all(0, |share, piece| self.run(0, share, piece));
        self.loan.wait();
        self.effort.load(Relaxed)
    }

    /// Gives `run` every piece that is unclaimed, from a seat's own share on.
    fn claim_all(self: &Arc<Self>, seat: usize, run: impl Fn(usize, u16)) {
        for share in (seat..seat + self.shares.len()).map(|share| share % self.shares.len()) {
            self.unclaimed(share).into_iter().for_each(|piece| run(share, piece));
        }
        self.helpers.contest.leave(self);
    }

    /// Runs a piece on a helper's thread, once no launch of a higher priority has one for it.
    fn run_in_turn(self: &Arc<Self>, seat: usize, share: usize, piece: u16) {
        while let Some(higher) = self.helpers.contest.above(self.priority(), seat) {
            higher.help_first(seat);
        }
        self.run(seat, share, piece);
    }

    /// Works on the thread of a helper that has left another launch.
    #[cold]
    fn help_first(self: &Arc<Self>, seat: usize) {
        self.claim_all(seat, |share, piece| self.run_in_turn(seat, share, piece));
    }

    /// Threads do this as they find work, so the calls fan out, and stop when the work runs out.
    fn call_next_team(self: &Arc<Self>) {
        let next = |called: usize| (called < self.teams_wanted.load(Relaxed)).then_some(called + 1);
        if let Ok(team) = self.teams_called.fetch_update(Relaxed, Relaxed, next) {
            let this = self.clone();
            self.helpers.call(team, move || this.help());
        }
    }

    /// Works on a helper's thread, and gives how long that should then stay awake.
    fn help(self: &Arc<Self>) -> Duration {
        let (seat, start, shares) = (Helpers::own_seat(), now(), self.shares.len());
        self.owner_core.into_iter().for_each(keep_off);
        let expected = self.share_nanoseconds.filter(|_| seat < shares).unwrap_or(u64::MAX);
        let mut worked = 0;
        for visit in 0..shares {
            if self.loan.is_finished() || visit as u64 > FEWEST_VISITS + expected.max(worked) / NANOSECONDS_PER_VISIT {
                break;
            }
            let share = (seat + visit) % shares;
            let pieces = self.unclaimed(share);
            if !pieces.is_empty() {
                if worked == 0 {
                    self.call_next_team();
                }
                pieces
                    .par_iter()
                    .with_max_len(1)
                    .for_each(|&piece| self.run_in_turn(Helpers::own_seat(), share, piece));
                worked = now() - start;
                // What the team has left is nearer than any other share.
                while rayon::yield_now() == Some(Yield::Executed) {}
            }
        }
        linger(self.hints.throttle, seat, worked)
    }

    fn unclaimed(&self, share: usize) -> PieceList {
        count(Count::Visits, 1);
        let (pieces, mut list) = (self.cuts.len() - 1, PieceList::new());
        for (first, claims) in (0..pieces).step_by(64).zip(&self.shares[share].claims) {
            let claims = claims.load(Relaxed);
            let free = (first..pieces.min(first + 64)).filter(|piece| claims >> (piece % 64) & 1 == 0);
            list.extend(free.map(|piece| piece as u16));
        }
        list
    }

    /// Runs a piece, unless another thread has claimed it.
    fn run(self: &Arc<Self>, seat: usize, share: usize, piece: u16) {
        let (Share { claims, progress }, piece) = (&self.shares[share], usize::from(piece));
        let (claims, bit) = (&claims[piece / 64], 1 << (piece % 64));
        if claims.load(Relaxed) & bit != 0 || claims.fetch_or(bit, Relaxed) & bit != 0 {
            return;
        }
        let (units, pieces, mut elapsed) = (self.units_of(share, piece), self.cuts.len() as u64 - 1, 0);
        if !units.is_empty() {
            count(Count::Steals, usize::from(seat != share));
            // A launch with no history may be tiny, and over before the first helper has come to call the others.
            if self.share_nanoseconds.is_some() {
                self.call_next_team();
            }
            let start = now();
            // SAFETY: the share is unfinished until this piece is counted.
            unsafe { self.loan.run(seat, units) };
            elapsed = now() - start;
        }
        if elapsed > self.share_nanoseconds.unwrap_or(WORTH_SHARING) {
            self.widen(elapsed);
        }
        // A thread that lost its core must not make the next launch call more, which would take more cores away.
        elapsed = elapsed.min(self.share_nanoseconds.map_or(u64::MAX, |time| time.saturating_mul(2)));
        // Whoever counts the last piece has seen the others' stores, and passes them on to the owner.
        let before = progress.fetch_add(elapsed << COUNT_BITS | 1, AcqRel);
        if before % (1 << COUNT_BITS) + 1 == pieces {
            self.effort.fetch_add((before >> COUNT_BITS) + elapsed, Relaxed);
            self.loan.finish(1);
        }
    }

    /// Notes a piece that took longer than a whole share should. From the second, it asks for as many threads as such
    /// pieces can feed.
    #[cold]
    fn widen(self: &Arc<Self>, each: u64) {
        if !self.has_slow_piece.swap(true, Relaxed) {
            return;
        }
        let pieces = (self.shares.len() * (self.cuts.len() - 1)) as u64;
        let fed = pieces.min(threads_fed_by(pieces.saturating_mul(each)));
        self.teams_wanted.fetch_max(self.helpers.teams_for(fed).min(self.most_teams), Relaxed);
        self.call_next_team();
    }

    fn units_of(&self, share: usize, piece: usize) -> Range<u64> {
        let (share, shares) = (share as u64, self.shares.len() as u64);
        let (each, spare) = (self.units.end / shares, self.units.end % shares);
        let (start, length) = (share * each + share.min(spare), each + u64::from(share < spare));
        let at = |piece: usize| (start + self.cuts[piece].min(length)).max(self.units.start);
        at(piece)..at(piece + 1)
    }
}

/// How long a helper stays awake after it has worked for so many nanoseconds.
fn linger(throttle: Level, seat: usize, worked: u64) -> Duration {
    match throttle {
        Level::Low => Duration::ZERO,
        Level::Medium if seat == 1 => LINGER,
        Level::Medium => LINGER.min(Duration::from_nanos(LINGER_FACTOR * worked)),
        Level::High => EAGER_LINGER,
    }
}

fn threads_fed_by(nanoseconds: u64) -> u64 {
    let first = (nanoseconds / WORTH_SHARING).clamp(2, FEW_THREADS);
    first + nanoseconds.saturating_sub(FEW_THREADS * WORTH_SHARING) / WORTH_ANOTHER_THREAD
}

/// Cuts a share of `length` units. If it `may_widen`, there are pieces for threads that are called later.
fn cuts(length: u64, nanoseconds: Option<u64>, may_widen: bool) -> SmallVec<[u64; 24]> {
    /// Leaves room for the pieces that shrink.
    const MOST_LONG_PIECES: u64 = MOST_PIECES as u64 - 32;
    let lasting = |time: u64| nanoseconds.map(|whole| (length as f64 * time as f64 / whole.max(1) as f64) as u64);
    let longest =
        lasting(PIECE_NANOSECONDS.end).unwrap_or(length / 32).min(if may_widen { length / 8 } else { length });
    let longest = longest.max(length.div_ceil(MOST_LONG_PIECES));
    let shortest = lasting(PIECE_NANOSECONDS.start).unwrap_or(1).min(length / 4).clamp(longest.div_ceil(1000), longest);
    let (mut cuts, mut at) = (smallvec![0], 0);
    while at < length {
        let left = length - at;
        at += (left / 3).clamp(shortest, longest).min(left);
        cuts.push(at);
    }
    cuts
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};

    use super::*;

    fn helpers(threads: usize) -> Arc<Helpers> {
        Helpers::new([(Default::default(), threads)])
    }

    #[test]
    fn a_throttle_sets_the_threads_of_a_launch_however_slow_it_turns_out() {
        let helpers = helpers(8);
        let seats = |throttle, nanoseconds, slow_pieces| {
            let hints = Hints { throttle, ..Hints::default() };
            // SAFETY: it is finished here.
            let spread = unsafe { Spread::start(&helpers, 0..1000, nanoseconds, None, hints, &|_, _| ()) };
            let first = spread.shares.len();
            (0..slow_pieces).for_each(|_| spread.widen(1 << 30));
            spread.finish();
            if slow_pieces == 0 { first } else { (0..8).filter(|&seat| spread.wants(seat)).count() }
        };
        let levels = [Level::Low, Level::Medium, Level::High];
        assert_eq!(levels.map(|level| seats(level, Some(WORTH_SHARING), 0)), [2, 2, 8]);
        assert_eq!(levels.map(|level| seats(level, Some(WORTH_SHARING), 2)), [4, 8, 8]);
        assert_eq!(levels.map(|level| seats(level, None, 0)), [4, 8, 8]);
    }

    #[test]
    fn a_helper_leaves_a_launch_for_one_of_a_higher_priority_and_comes_back() {
        for (lower, higher) in [(Level::Low, Level::Medium), (Level::Medium, Level::High), (Level::Low, Level::High)] {
            let (helpers, meeting, log) = (helpers(2), Barrier::new(2), Mutex::new(Vec::new()));
            helpers.contest.expect(Level::High);
            // This thread owns both, and runs nothing until the helper has run all.
            let body = |priority, pieces: crate::schedule::Pieces| {
                for unit in pieces.flatten() {
                    log.lock().unwrap().push(priority);
                    if (priority, unit) == (lower, 32) {
                        (0..2).for_each(|_| _ = meeting.wait());
                    }
                }
            };
            let bodies: [&Body; 2] = [&|_, pieces| body(lower, pieces), &|_, pieces| body(higher, pieces)];
            // SAFETY: both are finished here.
            let start = |priority, body| unsafe {
                Spread::start(&helpers, 0..64, None, None, Hints { priority, ..Hints::default() }, body)
            };
            let first = start(lower, bodies[0]);
            meeting.wait();
            let second = start(higher, bodies[1]);
            meeting.wait();
            for launch in [first, second] {
                launch.loan.wait();
                launch.finish();
            }
            assert_eq!(*log.lock().unwrap(), [vec![lower], vec![higher; 64], vec![lower; 63]].concat());
        }
    }

    #[test]
    fn a_share_of_any_length_and_time_has_a_claim_for_each_piece() {
        let powers = || (0..64).flat_map(|power| [1 << power, (1 << power) + (1 << power) / 3, u64::MAX >> power]);
        for (length, time) in
            powers().flat_map(|length| powers().map(Some).chain([None, Some(0)]).map(move |it| (length, it)))
        {
            let cuts = cuts(length, time, length % 2 == 0);
            assert!(cuts.len() <= MOST_PIECES + 1 && cuts.last() == Some(&length), "{length} units in {time:?} ns");
        }
    }
}
