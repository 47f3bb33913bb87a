//! The host's side of `DAVIT_CHECK`: what kernels are told of their buffers, the checks of commands, and the reports.

mod finding;
mod history;
mod launch;
mod order;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use davit_compiler::abi::{Check, Checks};
pub(crate) use finding::Reported;
pub use finding::{Finding, Identity};
pub(crate) use history::{AccessHistory, note_map, note_transfer, note_unmap};
pub(crate) use launch::Inspected;
pub(crate) use order::{QueueTurns, Timelines, Turn};

use crate::cl::CL_DEVICE_NOT_FOUND;
use crate::context::Context;
use crate::settings::settings;
use crate::{Error, handle};

pub fn checks() -> Checks {
    settings().checks
}

/// The error's sentence has gone to the context's listener already.
pub(crate) fn failed_call(call: &str, error: &Error) {
    // Asking for a GPU first is how programs choose a device.
    if checks().has(Check::Api) && !error.is_answer && error.code != CL_DEVICE_NOT_FOUND {
        let message = format!("{call} fails with {}: {error}", error.code);
        Finding::of_call(format!("{call} {}", error.code), message).publish(None, [0; 3]);
    }
}

/// For a use of the API that works here, though the specification leaves its outcome undefined.
pub(crate) fn undefined_use(context: &Arc<Context>, subject: String, message: String) {
    if checks().has(Check::Api) {
        Finding::of_call(subject, message).publish(Some(context), [0; 3]);
    }
}

/// The process that first made a context. A forked child does not answer for its parent's objects.
static OWNER: OnceLock<u32> = OnceLock::new();

pub(crate) fn note_context() {
    if checks().has(Check::Leaks) {
        OWNER.get_or_init(std::process::id);
        // The host's handlers and destructors may release objects.
        davit_system::process::after_hosts_exit(note_leaks);
    }
}

fn note_leaks() {
    if OWNER.get() != Some(&std::process::id()) {
        return;
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    for noun in handle::held_nouns().filter(|&noun| noun != "a device") {
        *counts.entry(noun.split_once(' ').map_or(noun, |(_, name)| name)).or_default() += 1;
    }
    let phrase = |(name, count): (&&str, &usize)| format!("{count} {name}{}", if *count == 1 { "" } else { "s" });
    if !counts.is_empty() {
        let message = format!("still alive at exit: {}", counts.iter().map(phrase).collect::<Vec<_>>().join(", "));
        Finding::of_host(Check::Leaks, String::new(), message).publish(None, [0; 3]);
    }
}
