//! The failed commands of a queue that the application has not heard of. Were they not reported by a later call,
//! a program that looks at no event would take a failed kernel's output for a result.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Event;
use crate::cl::*;
use crate::handle::Object;
use crate::{Result, error};

/// The list is first pruned at this length.
const FIRST_PRUNING: usize = 64;

#[derive(Default)]
pub(super) struct UnseenFailures {
    /// By number. Failures count from 1.
    list: Mutex<BTreeMap<u64, Failure>>,
    last_number: AtomicU64,
    /// Spares the lock while all is well.
    has_any: AtomicBool,
}

struct Failure {
    event: Weak<Event>,
    kind: cl_command_type,
    status: cl_int,
    /// A wait for a later command has returned it.
    has_failed_a_wait: bool,
}

impl Failure {
    fn report(&self) -> Result {
        let is_skipped = self.status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let fate = if is_skipped {
            "did not run, because an event in its wait list failed".to_owned()
        } else {
            format!("failed with status {}", self.status)
        };
        let error = error!(CL_OUT_OF_RESOURCES, "an earlier command of the queue {fate}");
        // To the checks, a kernel's bug is not also a misuse of this call.
        let is_launch =
            [CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_TASK, CL_COMMAND_COMMAND_BUFFER_KHR].contains(&self.kind);
        Err(if is_skipped || is_launch { error.into_answer() } else { error })
    }
}

impl UnseenFailures {
    /// Gives the failure its number.
    pub fn add(&self, event: &Arc<Event>, status: cl_int) -> u64 {
        let mut list = self.list.lock();
        if list.len() >= FIRST_PRUNING && list.len().is_power_of_two() {
            // Of those whose events are gone, the first stands for all that are as well known.
            let mut is_first = [true; 2];
            list.retain(|_, failure| {
                failure.event.strong_count() > 0
                    || std::mem::take(&mut is_first[usize::from(failure.has_failed_a_wait)])
            });
        }
        let number = self.last_number.fetch_add(1, Relaxed) + 1;
        list.insert(
            number,
            Failure { event: Arc::downgrade(event), kind: event.command_type, status, has_failed_a_wait: false },
        );
        self.has_any.store(true, Relaxed);
        number
    }

    pub fn last_number(&self) -> u64 {
        self.last_number.load(Relaxed)
    }

    pub fn mark_seen(&self, number: u64) {
        self.list.lock().remove(&number);
    }

    /// Reports the first of them, and forgets all.
    pub fn report_all(&self) -> Result {
        if !self.has_any.load(Relaxed) {
            return Ok(());
        }
        let mut list = self.list.lock();
        self.has_any.store(false, Relaxed);
        std::mem::take(&mut *list).into_values().next().map_or(Ok(()), |failure| failure.report())
    }

    /// Reports, once, those up to the number `last` for which the application holds no event, and so cannot ask. They
    /// stay for [`Self::report_all`], since the wait may be a destructor's, as in PyOpenCL, which can tell nobody.
    pub fn report_those_without_events(&self, last: u64) -> Result {
        if !self.has_any.load(Relaxed) {
            return Ok(());
        }
        let is_lost = |failure: &Failure| !failure.event.upgrade().is_some_and(|event| event.is_held());
        let mut outcome = Ok(());
        for (_, failure) in self.list.lock().range_mut(..=last).filter(|(_, it)| !it.has_failed_a_wait && is_lost(it)) {
            failure.has_failed_a_wait = true;
            outcome = outcome.and_then(|()| failure.report());
        }
        outcome
    }
}
