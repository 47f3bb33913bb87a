//! Enqueuing from the device. A *family* is a launch of the host's with all its descendants.
//!
//! A child waits at least for the end of its parent's work-items, which every flag allows. The host's command then runs
//! the children that are ready, and ends when none is left. So termination, time limits, failures and the order of
//! commands all treat a family as that one command.

mod child;
mod graph;
mod run;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Condvar, Mutex, Weak};

use davit_builtins::enqueue::{self as codes, Call, Query, Request};
use davit_exec::{Allocation, Allocations, Arg, DeviceSide, Image, Region};
use smallvec::SmallVec;

use self::graph::{Graph, Id, Parent};
use super::Linked;
use super::launch::Held;
use crate::context::Context;
use crate::device::{max_group_items, preferred_group_multiple, usual_sub_group_size};
use crate::device_queue::DeviceQueue;
use crate::handle::{Object, Raw};
use crate::host::thread::lock;
use crate::memory::{Follower, Memory};
use crate::report::Report;
use crate::{Error, Result};

struct Family {
    context: Arc<Context>,
    linked: Arc<Linked>,
    default_queue: Option<Arc<DeviceQueue>>,
    _queues: Vec<Arc<DeviceQueue>>,
    /// What the host's launch was given, which lasts as long as it runs.
    memory: Vec<(Region, Weak<Memory>)>,
    follower: Arc<Follower>,
    stop: Option<Arc<AtomicBool>>,
    graph: Mutex<Graph>,
    /// Wakes the threads that wait for a child to run.
    news: Condvar,
    /// The codes of the errors that the application has been told of.
    told: Mutex<Vec<i32>>,
}

/// An image, and the object that it is.
type ImageArg = (Image, Weak<Memory>);

/// One launch of a family.
pub(super) struct Member {
    family: Arc<Family>,
    /// Its images, by the indices of their arguments, which are what a block captures.
    images: SmallVec<[(usize, ImageArg); 1]>,
    /// Locked only under the family's graph.
    parent: Mutex<Parent>,
}

impl Member {
    /// That of the host's launch.
    pub fn first(
        context: &Arc<Context>,
        linked: &Arc<Linked>,
        args: &[Arg],
        held: &mut Held,
        follower: Arc<Follower>,
        stop: Option<Arc<AtomicBool>>,
    ) -> Arc<Self> {
        let object = |address| {
            held.objects.iter().find(|it| it.address as u64 == address).map_or_else(Weak::new, Arc::downgrade)
        };
        let (mut memory, mut images) = (Vec::new(), SmallVec::new());
        for (index, arg) in args.iter().enumerate() {
            match *arg {
                Arg::Pointer { address, within } if within.bytes > 0 => memory.push((within, object(address))),
                Arg::Image(image) => images.push((index, (image, object(image.pixels.address)))),
                _ => {}
            }
        }
        let (context, linked, (graph, news, told)) = (context.clone(), linked.clone(), Default::default());
        let (default_queue, _queues) = (held.default_queue.take(), std::mem::take(&mut held.queues));
        let family = Family { context, linked, default_queue, _queues, memory, follower, stop, graph, news, told };
        Arc::new(Self { family: Arc::new(family), images, parent: Mutex::default() })
    }

    /// The flag that stops its whole family, if anything can.
    pub fn stop(&self) -> Option<Arc<AtomicBool>> {
        self.family.stop.clone()
    }

    /// The errors are those of OpenCL C.
    fn enqueue(&self, Request { queue, wait_list, wants_event, block }: Request) -> Result<Id> {
        let family = &*self.family;
        let queue = family.queue(queue as Raw)?;
        let wait_list = wait_list.filter(|list| block.is_some() || !list.is_empty()).ok_or_else(|| {
            refusal(
                codes::INVALID_EVENT_WAIT_LIST,
                "the wait list is null or unreadable, or its length is 0 and it is not null",
            )
        })?;
        let child = block.as_ref().map(|block| self.child(block)).transpose()?.flatten();
        let (captured_bytes, size) = (child.as_ref().map_or(0, |child| child.captured.len() as u32), queue.bytes);
        let room = queue.room(captured_bytes).ok_or_else(|| {
            Error::new(codes::DEVICE_QUEUE_FULL, format_args!("the queue is full; its CL_QUEUE_SIZE is {size} bytes"))
        })?;
        let mut graph = lock(&family.graph);
        graph.add(&mut lock(&self.parent), child, room, &wait_list, wants_event)
    }
}

fn refusal(code: i32, message: &str) -> Error {
    Error::new(code, format_args!("{message}"))
}

impl Family {
    fn queue(&self, raw: Raw) -> Result<Arc<DeviceQueue>> {
        if let Some(default) = self.default_queue.as_ref().filter(|queue| queue.raw() == raw) {
            return Ok(default.clone());
        }
        if raw.is_null() {
            let advice = "the default one is made with CL_QUEUE_ON_DEVICE_DEFAULT, before the kernel is enqueued";
            return Err(Error::new(codes::INVALID_QUEUE, format_args!("the queue is null; {advice}")));
        }
        let queue = DeviceQueue::from_raw(raw).and_then(|it| self.context.check_owns(&*it, &it.context).map(|()| it));
        queue.map_err(|error| error.with_code(codes::INVALID_QUEUE))
    }

    /// The allocation that a pointer is in or just past, and the object that it is, if any.
    fn find(&self, address: u64) -> Option<(Region, Weak<Memory>, Option<Allocation>)> {
        [address, address.wrapping_sub(1)].into_iter().find_map(|address| {
            let given = self.memory.iter().filter(|(region, _)| region.contains(address));
            let given = given.max_by_key(|(region, _)| (region.writable, region.address + region.bytes)).cloned();
            let data =
                || self.linked.data.regions().into_iter().find(|it| it.contains(address)).map(|it| (it, Weak::new()));
            given.or_else(data).map(|(region, object)| (region, object, None)).or_else(|| {
                let found = self.follower.find(address)?;
                let object = found.holder.clone().downcast().as_ref().map_or_else(|_| Weak::new(), Arc::downgrade);
                Some((found.region, object, Some(found)))
            })
        })
    }

    fn profile(&self, event: Id, address: u64) -> Result<bool> {
        let has_room = |region: &Region| region.writable && region.contains(address) && region.contains(address + 15);
        let found = self.find(address).filter(|(region, ..)| has_room(region));
        let Some((_, object, holder)) = found else {
            return Err(Error::new(
                codes::ENQUEUE_FAILURE,
                format_args!("the 16 bytes at {address:#x} cannot be written"),
            ));
        };
        object.upgrade().into_iter().for_each(|object| object.assume_initialised());
        lock(&self.graph).profile(event, address, holder)
    }

    /// Tells the application of the first error of each kind, and gives the error's code.
    fn tell(&self, function: &str, error: &Error) -> i64 {
        let mut told = lock(&self.told);
        if !told.contains(&error.code) {
            told.push(error.code);
            Report::of_call(function, error).post_quietly(&self.context);
        }
        error.code.into()
    }
}

impl DeviceSide for Member {
    fn answer(&self, call: Call) -> i64 {
        let family = &*self.family;
        let graph = || lock(&family.graph);
        let (function, outcome) = match call {
            Call::Enqueue(request) if request.block.is_some() => ("enqueue_kernel", self.enqueue(request)),
            Call::Enqueue(request) => ("enqueue_marker", self.enqueue(request)),
            Call::DefaultQueue => return family.default_queue.as_ref().map_or(0, |queue| queue.raw() as i64),
            Call::CreateUserEvent => {
                let event = graph().add_user_event().inspect_err(|error| _ = family.tell("create_user_event", error));
                return event.map_or(codes::NO_EVENT, |event| event as i64);
            }
            Call::Retain(event) => ("retain_event", graph().retain(event).map(|()| 0)),
            Call::Release(event) => ("release_event", graph().release(event).map(|()| 0)),
            Call::IsValid(event) => return graph().is_valid(event).into(),
            Call::SetStatus(event, status) => {
                let mut graph = graph();
                let outcome = graph.set_status(event, status);
                if graph.sleepers > 0 {
                    family.news.notify_one();
                }
                ("set_user_event_status", outcome.map(|()| 0))
            }
            Call::Profile(event, address) => {
                ("capture_event_profiling_info", family.profile(event, address).map(u64::from))
            }
            Call::Time(event, is_to_completion) => return graph().times(event)[usize::from(is_to_completion)] as i64,
            Call::Query(query) => return about_blocks(query) as i64,
        };
        outcome.map_or_else(|error| family.tell(function, &error), |answer| answer as i64)
    }
}

fn about_blocks(query: Query) -> u64 {
    let (most, size) = (max_group_items() as u64, u64::from(usual_sub_group_size()));
    match query {
        Query::GroupSize => most,
        Query::GroupMultiple => preferred_group_multiple() as u64,
        Query::SubGroups(range) => child::group_items(range).div_ceil(size),
        Query::SubGroupSize => size,
        Query::MostSubGroups => most.div_ceil(size),
        Query::ItemsForSubGroups(count) => Some(count.saturating_mul(size)).filter(|&items| items <= most).unwrap_or(0),
    }
}
