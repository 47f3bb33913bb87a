//! A launch that has been checked and has taken its arguments, and lacks only its machine code.
//!
//! If that code has yet to be made, making it is a command of its own, which no queue's order holds back. So it is made
//! by the thread that waits for the launch, or else on a runner, beside earlier commands and other kernels' code.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use davit_compiler::NdRange;
use davit_exec::{Allocations, Arg, Bindings, Launch, Policy};
use davit_system::process::write_stdout;
use parking_lot::Mutex;

use super::DeviceKernel;
use super::code::{Code, Need};
use super::family::Member;
use super::launch::{BoundKernel, Held, KernelLaunch};
use crate::check::Inspected;
use crate::context::Context;
use crate::host::machine;
use crate::memory::Follower;
use crate::report::Report;
use crate::schedule::{Event, Queue, Work};
use crate::settings::settings;
use crate::{Result, error, like};

pub(super) struct Draft {
    pub range: NdRange,
    pub policy: Policy,
    pub threads: usize,
    /// If its code can spin, each work-item becomes a group.
    pub is_spread_if_it_spins: bool,
    pub inspected: Option<Box<Inspected>>,
    pub held: Held,
    /// If another kernel has enqueued it.
    pub parentage: Option<Arc<Member>>,
}

impl Draft {
    /// The code that it needs, from a `source` that may fail.
    pub fn code<E>(&mut self, args: &[Arg], source: impl Fn(&Need) -> Result<Arc<Code>, E>) -> Result<Arc<Code>, E> {
        let Self { policy, threads, .. } = *self;
        let code = source(&Need { range: &self.range, args, policy, threads })?;
        if !(self.is_spread_if_it_spins && code.executable.can_spin()) {
            return Ok(code);
        }
        self.range.local = [1; 3];
        source(&Need { range: &self.range, args, policy, threads })
    }

    /// `follower` is the one from when it was enqueued, if that was earlier.
    pub fn finish(
        self,
        context: &Arc<Context>,
        definition: &DeviceKernel,
        args: &[Arg],
        code: Arc<Code>,
        follower: Option<Arc<Follower>>,
    ) -> KernelLaunch {
        let (Self { range, inspected, mut held, parentage, .. }, enqueues) = (self, code.executable.enqueues());
        // Code that can spin sets its flag when it fails, so it cannot have the context's. Its children might be such.
        let needs_own_flag = context.properties.terminable && (code.executable.can_spin() || enqueues);
        let overdue = match &parentage {
            Some(member) => member.stop(),
            None => (settings().timeout.is_some() || needs_own_flag).then(Arc::default),
        };
        let follower = (code.executable.follows_pointers() || enqueues || held.reaches_system)
            .then(|| follower.unwrap_or_else(|| Follower::new(context, held.reaches_system)));
        let member = parentage.or_else(|| {
            let follower = follower.clone().filter(|_| enqueues)?;
            Some(Member::first(context, &definition.linked, args, &mut held, follower, overdue.clone()))
        });
        let Held { objects, shared, has_loose_address, .. } = held;
        let allocations: Option<Arc<dyn Allocations>> = match &follower {
            Some(follower) => Some(follower.clone()),
            None => code.executable.looks_up().then(|| context.clone() as _),
        };
        let bindings = Bindings {
            range,
            args,
            data: definition.linked.data.clone(),
            allocations,
            write_output: write_stdout,
            stop: overdue.clone().or_else(|| context.properties.terminable.then(|| context.terminated.clone())),
        };
        let mut launch = Launch::new(code.executable.clone(), bindings);
        like::seed().into_iter().for_each(|seed| launch.shuffle(seed));
        member.iter().for_each(|member| launch.connect(member.clone()));
        let (items, runs) = (range.global.iter().product(), 0.into());
        let bound = Arc::new(BoundKernel {
            launch,
            code,
            items,
            overdue,
            inspected,
            shared,
            follower,
            has_loose_address,
            runs,
            member,
        });
        KernelLaunch { bound, objects }
    }

    /// Has its code made in the background.
    #[cold]
    pub fn defer(mut self, queue: &Arc<Queue>, definition: &DeviceKernel, args: &[Arg]) -> Work {
        let bytes = |arg: &Arg| if let Arg::Bytes(bytes) = arg { bytes.to_vec() } else { Vec::new() };
        let kept: Vec<_> = args.iter().map(|arg| (arg.with_bytes(&[]), bytes(arg))).collect();
        // Only the code will tell whether it follows stored pointers, perhaps to memory that is freed meanwhile.
        let follower = Follower::new(&queue.context, self.held.reaches_system);
        let (launch, kernel) = (Arc::new(OnceLock::new()), definition.clone());
        let outcome = launch.clone();
        let work = Work::task(move |queue| {
            // Any other code that is waiting can be made meanwhile.
            queue.flush();
            let args: Vec<_> = kept.iter().map(|(arg, bytes)| arg.with_bytes(bytes)).collect();
            let code = self.code(&args, |need| kernel.linked.code(kernel.index, need));
            outcome.get_or_init(|| code.map(|code| self.finish(&queue.context, &kernel, &args, code, Some(follower))));
            Ok(())
        });
        Work::Unbuilt(UnbuiltLaunch { build: queue.context.builds.add(queue, definition, work), launch })
    }
}

/// A launch that must follow the making of its code.
pub struct UnbuiltLaunch {
    pub(crate) build: Arc<Event>,
    launch: Arc<OnceLock<Result<KernelLaunch>>>,
}

impl UnbuiltLaunch {
    pub(crate) fn run(&self, queue: &Queue) -> Option<Report> {
        match self.launch.get() {
            Some(Ok(launch)) => launch.run(queue),
            Some(Err(error)) => Some(Report::of_launch(error.clone())),
            None => Some(Report::of_launch(error!(CL_OUT_OF_RESOURCES, "the kernel's code was not made"))),
        }
    }
}

/// The commands that make a context's code. The last few that began a kernel's are kept, one for each thread.
#[derive(Default)]
pub(crate) struct Builds(Mutex<VecDeque<Weak<Event>>>);

impl Builds {
    /// A kernel's builds run in turn, since most find that the one before has made their code. No more kernels are built at
    /// once than there are threads, so the first are done first.
    fn add(&self, queue: &Arc<Queue>, kernel: &DeviceKernel, work: Work) -> Arc<Event> {
        let (mut firsts, mut latest) = (self.0.lock(), kernel.linked.latest_build(kernel.index).lock());
        let own = latest.upgrade().filter(|build| !build.is_finished());
        let other =
            (own.is_none() && firsts.len() >= machine::threads()).then(|| firsts.pop_front()?.upgrade()).flatten();
        let build = queue.prepare(work, own.as_ref().or(other.as_ref()));
        *latest = Arc::downgrade(&build);
        firsts.extend(own.is_none().then(|| latest.clone()));
        // An earlier build may be the last to hold its queue.
        drop((firsts, latest));
        build
    }
}
