//! The threads that help with a device's launches. They form *teams*, each of which is a rayon pool.
//!
//! A rayon pool wakes more of its threads whenever one finds work, and each idle one searches all the others. So in one
//! large pool any launch would wake every thread, at a cost that grows with the square of their number. Teams are small
//! and double in size, so a launch calls about as many threads as it can feed. No team spans two NUMA nodes.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use davit_system::topology::{self, Cores};
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use super::contest::Contest;
use crate::host::counts::{Count, count};
use crate::host::thread::{spawn, spin_until};

/// The most threads that steal from each other.
const LARGEST_TEAM: usize = 16;
/// A team with this many unanswered calls has a thread in a very long kernel, and more calls would only pile up.
const MOST_CALLS: usize = 32;

thread_local! {
    static SEAT: Cell<usize> = const { Cell::new(0) };
    static IS_ANSWERING: Cell<bool> = const { Cell::new(false) };
    /// How long the latest answer asked this thread to stay awake.
    static LINGER: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub(crate) struct Helpers {
    teams: Box<[Team]>,
    pub(super) contest: Contest,
}

struct Team {
    /// A thread keeps its seat for life.
    seats: Range<usize>,
    cores: Cores,
    /// Started at the first call. None if that failed, which only costs time.
    pool: OnceLock<Option<ThreadPool>>,
    /// Each call holds this until every thread has answered.
    calls: Arc<()>,
}

impl Helpers {
    /// Each place is some cores and how many threads run on them. The first counts the thread that owns a launch.
    pub fn new(places: impl IntoIterator<Item = (Cores, usize)>) -> Arc<Self> {
        let (mut teams, mut next, mut end) = (Vec::new(), 1, 0);
        for (cores, threads) in places {
            end += threads;
            while next < end {
                let seats = next..end.min(next + next.min(LARGEST_TEAM));
                next = seats.end;
                teams.push(Team { seats, cores, pool: OnceLock::new(), calls: Arc::default() });
            }
        }
        Arc::new(Self { teams: teams.into(), contest: Contest::default() })
    }

    /// The seats of the owner and of all teams.
    pub fn threads(&self) -> usize {
        self.seats_of_first(self.teams.len())
    }

    /// How many teams it takes to have so many threads with the owner, or else all.
    pub(super) fn teams_for(&self, threads: u64) -> usize {
        self.teams.partition_point(|team| (team.seats.start as u64) < threads)
    }

    /// How many teams there can be with at most so many threads, the owner among them.
    pub(super) fn teams_within(&self, threads: usize) -> usize {
        self.teams.partition_point(|team| team.seats.end <= threads)
    }

    /// The seats of the owner and so many teams.
    pub(super) fn seats_of_first(&self, teams: usize) -> usize {
        self.teams[..teams].last().map_or(1, |team| team.seats.end)
    }

    /// The seat of the calling thread, which is a helper.
    pub(super) fn own_seat() -> usize {
        SEAT.get()
    }

    /// Has each thread of a team call `help` if it can, and then stay awake for the time that this gives.
    pub(super) fn call(&self, team: usize, help: impl Fn() -> Duration + Send + Sync + 'static) {
        let team = &self.teams[team];
        let Some(pool) = team.pool.get_or_init(|| team.start()) else { return };
        if Arc::strong_count(&team.calls) <= MOST_CALLS {
            count(Count::Calls, team.seats.len());
            // Rayon takes one for the pool, and one for each thread.
            count(Count::Locks, 1 + team.seats.len());
            let call = team.calls.clone();
            pool.spawn_broadcast(move |_| {
                let _held = &call;
                answer(&help);
            });
        }
    }
}

impl Team {
    fn start(&self) -> Option<ThreadPool> {
        let (first, cores) = (self.seats.start, self.cores);
        let builder = ThreadPoolBuilder::new().num_threads(self.seats.len()).panic_handler(drop);
        let start = |thread: rayon::ThreadBuilder| {
            spawn("helper", move || {
                topology::bind(&cores);
                SEAT.set(first + thread.index());
                thread.run();
            })
        };
        builder.spawn_handler(start).build().ok()
    }
}

/// Rayon lets a thread sleep after some tens of microseconds, which is sooner than most programs send their next launch.
/// So the thread goes on asking rayon for work. A call that it finds in that way leaves the waiting to this one.
fn answer(help: impl Fn() -> Duration) {
    let is_outermost = !IS_ANSWERING.replace(true);
    LINGER.set(help());
    if is_outermost {
        while spin_until(LINGER.get(), || rayon::yield_now() == Some(Yield::Executed)) {}
        IS_ANSWERING.set(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size of each team, and its node, on a machine with so many threads in each node.
    fn teams(nodes: &[usize]) -> Vec<(usize, usize)> {
        let helpers = Helpers::new(nodes.iter().enumerate().map(|(node, &it)| (Cores::from_iter([node]), it)));
        assert_eq!(helpers.threads(), nodes.iter().sum());
        helpers.teams.iter().map(|team| (team.seats.len(), team.cores.iter().sum())).collect()
    }

    #[test]
    fn teams_double_and_stay_within_a_node() {
        assert_eq!(teams(&[1]), []);
        assert_eq!(teams(&[6]), [(1, 0), (2, 0), (2, 0)]);
        assert_eq!(teams(&[1, 1]), [(1, 1)]);
        assert_eq!(teams(&[12, 36]), [(1, 0), (2, 0), (4, 0), (4, 0), (12, 1), (16, 1), (8, 1)]);
    }

    #[test]
    fn fewer_than_twice_the_wanted_threads_are_called() {
        let helpers = Helpers::new([(Cores::default(), 100), (Cores::default(), 156)]);
        for wanted in 1..300 {
            let called = helpers.seats_of_first(helpers.teams_for(wanted)) as u64;
            assert!((wanted.min(256)..2 * wanted).contains(&called), "{called} for {wanted}");
        }
    }
}
