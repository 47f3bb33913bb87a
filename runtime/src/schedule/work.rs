//! What commands do, and how that becomes a status.

use super::{Part, Queue, graph};
use crate::Result;
use crate::cl::*;
use crate::host::guard;
use crate::program::{KernelLaunch, UnbuiltLaunch};
use crate::report::Report;

type Task = Box<dyn FnOnce(&Queue) -> Result + Send>;

/// What a command does. It holds the objects that it needs.
pub enum Work {
    /// The command only takes its place in the order.
    Nothing,
    Kernel(KernelLaunch),
    /// Launches without events that share a command. Each runs, whatever becomes of the others.
    Batch(Vec<KernelLaunch>),
    Unbuilt(UnbuiltLaunch),
    Task(Task),
    /// Runs each in turn, until one fails.
    Sequence(Vec<Work>),
    /// Parts for several queues, which may run at once.
    Graph(Vec<Part>),
}

impl Work {
    pub fn task(task: impl FnOnce(&Queue) -> Result + Send + 'static) -> Self {
        Self::Task(Box::new(task))
    }

    /// Does nothing, but keeps `objects` alive until its turn.
    pub fn holding(objects: impl Send + 'static) -> Self {
        Self::task(move |_| {
            drop(objects);
            Ok(())
        })
    }

    /// Posts its reports, and gives its status.
    pub(super) fn perform(self, queue: &Queue) -> cl_int {
        let report = match self {
            Self::Nothing => None,
            Self::Kernel(launch) => launch.run(queue),
            Self::Batch(launches) => {
                let run = |launch: KernelLaunch| {
                    guard::catch(|| launch.run(queue)).unwrap_or_else(|bug| Some(Report::of_bug(bug)))
                };
                let statuses = launches.into_iter().map(|launch| conclude(run(launch), queue));
                return statuses.fold(CL_COMPLETE, |first, status| if first < 0 { first } else { status });
            }
            Self::Unbuilt(launch) => launch.run(queue),
            Self::Task(task) => task(queue).err().map(Report::of_command),
            Self::Sequence(steps) => {
                let due = steps.into_iter().take_while(|_| !queue.context.is_terminated());
                return due.map(|step| step.perform(queue)).find(|&status| status < 0).unwrap_or(CL_COMPLETE);
            }
            Self::Graph(parts) => return graph::run(parts, None),
        };
        conclude(report, queue)
    }
}

/// Posts a command's report, if it has one, and gives its status.
pub(super) fn conclude(report: Option<Report>, queue: &Queue) -> cl_int {
    let Some(report) = report.filter(|_| !queue.context.is_terminated()) else { return CL_COMPLETE };
    let status = report.code;
    report.post(&queue.context);
    status
}
