//! Runs a launch whose groups may wait for each other, on as many threads at once as it asks for.
//!
//! The [`super::Crew`] cannot promise that: its threads may be busy with other launches, which may be waiting too. So
//! each seat here gets a thread that has nothing else to do, and more are started when none is idle.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};

use super::crew::{Job, LINGER};
use crate::host::thread::{lock, sleep, spawn, spin_until};

#[derive(Default)]
pub(crate) struct Gang {
    state: Mutex<State>,
    signal: Condvar,
    /// Counts the jobs ever posted. Lingering threads poll it.
    posted: AtomicU64,
}

#[derive(Default)]
struct State {
    /// The seats that wait for a thread. There are never more of them than idle threads.
    vacancies: VecDeque<(Arc<Job>, usize)>,
    idle: usize,
    /// Those of the idle threads that must be woken.
    asleep: usize,
}

impl Gang {
    /// Calls `body` once for each of `seats`, with a seat that no other running call has. While one call runs, the
    /// others are sure to start. The error says that the threads could not be started, and nothing was called.
    pub fn run(&'static self, seats: usize, body: &(dyn Fn(usize) + Sync)) -> io::Result<()> {
        if seats <= 1 {
            body(0);
            return Ok(());
        }
        let body = |seat, _| body(seat);
        let job = Arc::new(Job::new(0..seats as u64, seats, None, &body));
        let mut state = lock(&self.state);
        while state.idle < state.vacancies.len() + seats - 1 {
            spawn("gang", || self.serve())?;
            state.idle += 1;
        }
        state.vacancies.extend((1..seats).map(|seat| (job.clone(), seat)));
        let sleepers_needed = state.vacancies.len().saturating_sub(state.idle - state.asleep);
        self.posted.fetch_add(1, Relaxed);
        drop(state);
        (0..sleepers_needed).for_each(|_| self.signal.notify_one());
        job.work(0);
        lock(&self.state).vacancies.retain(|(other, _)| !Arc::ptr_eq(other, &job));
        job.await_helpers();
        Ok(())
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        let mut may_linger = true;
        loop {
            if let Some((job, seat)) = state.vacancies.pop_front() {
                state.idle -= 1;
                drop(state);
                job.help(seat);
                state = lock(&self.state);
                state.idle += 1;
                may_linger = true;
            } else if may_linger {
                let seen = self.posted.load(Relaxed);
                drop(state);
                may_linger = spin_until(LINGER, || self.posted.load(Relaxed) != seen);
                state = lock(&self.state);
            } else {
                state.asleep += 1;
                state = sleep(&self.signal, state);
                state.asleep -= 1;
                may_linger = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use crate::host::process;

    #[test]
    fn all_the_seats_of_several_jobs_run_at_once() {
        for seats in [1, 2, 5, 2, 3].repeat(20) {
            let (meeting, met) = (Barrier::new(3 * seats), std::sync::Mutex::new(Vec::new()));
            let meet = |seat| {
                meeting.wait();
                met.lock().unwrap().push(seat);
            };
            std::thread::scope(|scope| {
                (0..3).for_each(|_| _ = scope.spawn(|| process().gang.run(seats, &meet).unwrap()))
            });
            let mut met = met.into_inner().unwrap();
            met.sort();
            assert!(met.into_iter().eq((0..3 * seats).map(|index| index / 3)));
        }
    }
}
