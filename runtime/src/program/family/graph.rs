//! The commands and events of a family, and what each waits for.
//!
//! A command completes when it and all its descendants have ended. One whose event nobody can see is forgotten as it
//! starts, and its children count as its parent's. So a chain of any length takes no more memory than one link.

use std::collections::VecDeque;

use davit_builtins::enqueue as codes;
use davit_exec::Allocation;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::child::Child;
use super::refusal;
use crate::cl::*;
use crate::device_queue::{DeviceQueue, Room};
use crate::host::now;
use crate::report::Report;
use crate::{Error, Result};

/// The handle of an event. None is used twice, and none is 0.
pub(super) type Id = u64;

/// Children start from the newest, which keeps queues short. Once in this many the oldest does, so none is starved.
const FAIRNESS: u64 = 64;

/// What the graph knows of a launch that is running.
#[derive(Default)]
pub(super) struct Parent {
    /// Its own node, or that of the nearest ancestor that has one.
    scope: Option<Id>,
    is_own_scope: bool,
    /// What it has enqueued, which waits for its end.
    children: SmallVec<[Id; 4]>,
}

#[derive(Default)]
struct Node {
    is_user_event: bool,
    /// `None` until it has completed.
    status: Option<cl_int>,
    references: u32,
    /// The events of its wait list that have not completed, and its parent until that ends.
    blockers: u32,
    /// An event of its wait list has failed, or a descendant.
    has_failed: bool,
    /// Until it starts.
    child: Option<Box<Child>>,
    room: Option<Room>,
    /// Itself until it ends, and its descendants that have not completed.
    unfinished: u32,
    scope: Option<Id>,
    dependants: SmallVec<[Id; 2]>,
    /// When it started, ended and completed.
    times: [u64; 3],
    /// Where those are to be stored, in memory that lasts as long as the host's launch or the allocation here.
    profiles: Vec<(u64, Option<Allocation>)>,
}

impl Node {
    /// Programs take 0 for no answer.
    fn durations(&self) -> [u64; 2] {
        [1, 2].map(|later| self.times[later].saturating_sub(self.times[0]).max(1))
    }
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: FxHashMap<Id, Node>,
    last_id: Id,
    /// The nodes with references.
    events: u32,
    ready: VecDeque<Id>,
    starts: u64,
    /// The children that have not started, ready or not.
    pub waiting: usize,
    pub running: usize,
    /// The threads that wait for one to be ready.
    pub sleepers: usize,
    /// A child will not run, since an event that it waited for failed.
    pub has_lost_child: bool,
    /// The fault that has ended the family, and the first that let it go on.
    pub failure: Option<Report>,
    pub notice: Option<Report>,
}

impl Graph {
    fn node(&mut self, id: Id) -> &mut Node {
        self.nodes.get_mut(&id).expect("a node stays while anything names it")
    }

    fn event(&mut self, id: Id) -> Result<&mut Node> {
        let node = self.nodes.get_mut(&id).filter(|node| node.references > 0);
        node.ok_or_else(|| refusal(codes::INVALID_EVENT_WAIT_LIST, "an event was never made, or has been released"))
    }

    pub fn is_valid(&mut self, id: Id) -> bool {
        self.nodes.get(&id).is_some_and(|node| node.references > 0)
    }

    fn insert(&mut self, node: Node) -> Result<Id> {
        if node.references > 0 && self.events >= DeviceQueue::most_events() {
            let message = format_args!("{} events have not been released", self.events);
            return Err(Error::new(codes::EVENT_ALLOCATION_FAILURE, message));
        }
        self.events += node.references;
        self.last_id += 1;
        self.nodes.insert(self.last_id, Node { unfinished: 1, ..node });
        Ok(self.last_id)
    }

    /// Adds a launch or, with no child, a marker.
    pub fn add(
        &mut self,
        parent: &mut Parent,
        child: Option<Box<Child>>,
        room: Room,
        wait_list: &[Id],
        wants_event: bool,
    ) -> Result<Id> {
        wait_list.iter().try_for_each(|&event| self.event(event).map(drop))?;
        let (is_launch, references, scope) = (child.is_some(), wants_event.into(), parent.scope);
        let id = self.insert(Node { references, blockers: 1, child, room: Some(room), scope, ..Node::default() })?;
        scope.into_iter().for_each(|scope| self.node(scope).unfinished += 1);
        for &event in wait_list {
            match self.node(event).status {
                Some(status) => self.node(id).has_failed |= status < 0,
                None => {
                    self.node(event).dependants.push(id);
                    self.node(id).blockers += 1;
                }
            }
        }
        if is_launch {
            self.waiting += 1;
            parent.children.push(id);
        } else if self.unblock(id) {
            self.settle(id);
        }
        Ok(id)
    }

    pub fn add_user_event(&mut self) -> Result<Id> {
        self.insert(Node { is_user_event: true, references: 1, ..Node::default() })
    }

    pub fn retain(&mut self, id: Id) -> Result {
        self.event(id).map(|event| event.references = event.references.saturating_add(1))
    }

    pub fn release(&mut self, id: Id) -> Result {
        let event = self.event(id)?;
        event.references -= 1;
        let (is_last, is_over) = (event.references == 0, event.status.is_some() || event.is_user_event);
        self.events -= u32::from(is_last);
        if is_last && is_over {
            self.nodes.remove(&id);
        }
        Ok(())
    }

    pub fn set_status(&mut self, id: Id, status: cl_int) -> Result {
        let event = self.event(id)?;
        if !event.is_user_event || event.status.is_some() || status > CL_COMPLETE {
            let rule = "only a user event takes one, once, and it is CL_COMPLETE or negative";
            return Err(Error::new(codes::ENQUEUE_FAILURE, format_args!("the status {status} is refused: {rule}")));
        }
        event.has_failed = status < 0;
        self.settle(id);
        Ok(())
    }

    /// Tells whether the event has completed. If it has not, its times will be stored at `address`.
    pub fn profile(&mut self, id: Id, address: u64, allocation: Option<Allocation>) -> Result<bool> {
        let event = self.event(id)?;
        event.profiles.extend(event.status.is_none().then_some((address, allocation)));
        Ok(event.status.is_some())
    }

    pub fn times(&mut self, id: Id) -> [u64; 2] {
        self.event(id).map_or([0; 2], |event| event.durations())
    }

    /// Takes away one reason to wait. Tells whether the node has ended by that, with nothing to run.
    fn unblock(&mut self, id: Id) -> bool {
        let node = self.node(id);
        node.blockers -= 1;
        if node.blockers > 0 {
            return false;
        }
        if node.child.is_some() && !node.has_failed {
            self.ready.push_back(id);
            return false;
        }
        (node.room, node.times) = (None, [now(); 3]);
        if node.child.take().is_some() {
            (self.waiting, self.has_lost_child) = (self.waiting - 1, true);
        }
        true
    }

    /// Notes that one of the things that a node's completion waits for has finished, and all that follows from that.
    fn settle(&mut self, id: Id) {
        let mut due = SmallVec::<[Id; 8]>::from_iter([id]);
        while let Some(id) = due.pop() {
            let node = self.node(id);
            node.unfinished -= 1;
            if node.unfinished > 0 {
                continue;
            }
            let (has_failed, scope, dependants) = (node.has_failed, node.scope, std::mem::take(&mut node.dependants));
            (node.status, node.times[2]) = (Some(-cl_int::from(has_failed)), now());
            for (address, _allocation) in std::mem::take(&mut node.profiles) {
                // SAFETY: the 16 bytes were found to be writable, and are still held.
                unsafe { (address as *mut [u64; 2]).write_unaligned(node.durations()) };
            }
            if node.references == 0 {
                self.nodes.remove(&id);
            }
            scope.iter().chain(&dependants).for_each(|&other| self.node(other).has_failed |= has_failed);
            due.extend(scope.into_iter().chain(dependants.into_iter().rev().filter(|&other| self.unblock(other))));
        }
    }

    pub fn ready_count(&self) -> usize {
        self.ready.len()
    }

    fn is_oldest_next(&self) -> bool {
        self.starts % FAIRNESS == FAIRNESS - 1
    }

    /// The child that [`Self::start`] would give.
    pub fn next(&self) -> Option<&Child> {
        self.nodes[if self.is_oldest_next() { self.ready.front() } else { self.ready.back() }?].child.as_deref()
    }

    pub fn start(&mut self) -> Option<(Box<Child>, Parent)> {
        let id = if self.is_oldest_next() { self.ready.pop_front() } else { self.ready.pop_back() }?;
        (self.starts, self.waiting, self.running) = (self.starts + 1, self.waiting - 1, self.running + 1);
        let node = self.node(id);
        let (child, _room) = (node.child.take()?, node.room.take());
        let is_seen = node.references > 0 || !node.dependants.is_empty() || !node.profiles.is_empty();
        let scope = if is_seen {
            node.times[0] = now();
            Some(id)
        } else {
            self.nodes.remove(&id)?.scope
        };
        Some((child, Parent { scope, is_own_scope: is_seen, children: SmallVec::new() }))
    }

    /// Notes that all the work-items of a launch have ended.
    pub fn end(&mut self, Parent { scope, is_own_scope, children }: Parent) {
        scope.into_iter().filter(|_| is_own_scope).for_each(|own| self.node(own).times[1] = now());
        for child in children.into_iter().rev() {
            if self.unblock(child) {
                self.settle(child);
            }
        }
        scope.into_iter().for_each(|scope| self.settle(scope));
    }
}
