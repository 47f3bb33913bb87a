//! Runs a family's children on the device's threads.
//!
//! A large child is shared as any launch is. Small ones are not worth that, so while there are several, each thread takes
//! whole children, and those that they enqueue in turn.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use super::child::Child;
use super::graph::{Graph, Parent};
use super::{Family, Member};
use crate::error;
use crate::host::guard;
use crate::host::thread::{lock, sleep};
use crate::report::Report;
use crate::schedule::{Queue, inside_command};

/// The most work-items of a child that one thread runs whole, while there are other children for the other threads.
const SMALL: u64 = 1 << 14;
/// What each thread is expected to spend on small children, in nanoseconds: enough for all to be called.
const PLENTY: u64 = 1_000_000;

impl Member {
    /// Runs all that the host's launch has enqueued, and gives what the command reports. `own` is the report of the launch
    /// itself, and `stopped` gives the one for a family that was stopped between children.
    pub fn run_descendants(
        &self,
        queue: &Queue,
        own: Option<Report>,
        stopped: impl FnOnce() -> Option<Report>,
    ) -> Option<Report> {
        let (family, threads) = (&self.family, queue.device.compute_units);
        // The checks follow a command by its thread.
        let may_share = threads > 1 && !family.context.policy().checks.any();
        let mut graph = family.end(self, own);
        while !family.is_over(&graph) {
            if may_share && graph.ready_count() > 1 && is_next_small(&graph, threads) {
                drop(graph);
                let _confinement = queue.device.confine();
                let body = &|seat, _: &mut dyn Iterator<Item = _>| inside_command(|| family.run_small(queue, seat));
                queue.device.helpers().share(threads as u64, PLENTY * threads as u64, body);
                graph = lock(&family.graph);
            } else if let Some(started) = graph.start() {
                drop(graph);
                graph = family.run(started, queue, None);
            } else {
                break;
            }
        }
        let mut left = mem::take(&mut *graph);
        drop(graph);
        let failure =
            left.failure.take().or_else(|| family.is_stopped().then(stopped)?).or_else(|| lost_children(&left));
        let Some(failure) = failure else { return left.notice.take() };
        left.notice.take().into_iter().for_each(|notice| notice.post(&family.context));
        Some(failure)
    }
}

/// The report on children that have not run, when no more can.
fn lost_children(graph: &Graph) -> Option<Report> {
    let error = match graph.waiting {
        _ if graph.has_lost_child => {
            error!(CL_OUT_OF_RESOURCES, "a child kernel did not run, because an event in its wait list failed")
        }
        0 => return None,
        count => {
            error!(CL_OUT_OF_RESOURCES, "{count} child kernels wait for user events that no kernel is left to set")
        }
    };
    Some(Report::of_launch(error))
}

fn is_next_small(graph: &Graph, threads: usize) -> bool {
    graph.next().is_some_and(|child| {
        child.is_one_unit || child.items <= SMALL && graph.ready_count() + graph.running >= threads
    })
}

impl Family {
    fn is_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Relaxed))
    }

    fn is_over(&self, graph: &Graph) -> bool {
        graph.failure.is_some() || self.is_stopped()
    }

    /// Takes small children until the next is a large one, or there can be no more.
    fn run_small(self: &Arc<Self>, queue: &Queue, seat: usize) {
        let mut graph = lock(&self.graph);
        while !self.is_over(&graph) {
            if graph.ready_count() == 0 && graph.running > 0 {
                graph.sleepers += 1;
                graph = sleep(&self.news, graph);
                graph.sleepers -= 1;
                continue;
            }
            let Some(started) = is_next_small(&graph, queue.device.compute_units).then(|| graph.start()).flatten()
            else {
                break;
            };
            let is_more_ready = graph.ready_count() > 0 && graph.sleepers > 0;
            drop(graph);
            if is_more_ready {
                self.news.notify_one();
            }
            graph = self.run(started, queue, Some(seat));
        }
        drop(graph);
        self.news.notify_all();
    }

    /// With a `seat`, the calling thread runs the whole child.
    fn run(
        self: &Arc<Self>,
        (child, parent): (Box<Child>, Parent),
        queue: &Queue,
        seat: Option<usize>,
    ) -> MutexGuard<'_, Graph> {
        let member = self.member(&child, parent);
        let report = guard::catch(|| match member.bind(&child, queue) {
            // SAFETY: the child holds what its arguments point into, or the host's launch does.
            Ok(launch) => unsafe { launch.bound.run_work_items(queue, seat) },
            Err(error) => Some(Report::of_launch(error)),
        });
        drop(child);
        let mut graph = self.end(&member, report.unwrap_or_else(|bug| Some(Report::of_bug(bug))));
        graph.running -= 1;
        graph
    }

    /// Notes the end of a launch's work-items, with their report.
    fn end(&self, member: &Member, report: Option<Report>) -> MutexGuard<'_, Graph> {
        let mut graph = lock(&self.graph);
        if let Some(report) = report {
            if report.code < 0 { &mut graph.failure } else { &mut graph.notice }.get_or_insert(report);
        }
        graph.end(mem::take(&mut lock(&member.parent)));
        graph
    }
}
