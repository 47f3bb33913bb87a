//! Tells the application of errors, through its context's `pfn_notify` or on standard error.

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::sync::Arc;

use davit_exec::{Fault, FaultKind};
use parking_lot::Mutex;

use crate::check::{self, Finding};
use crate::cl::*;
use crate::context::Context;
use crate::handle::{self, Raw};
use crate::host::process;
use crate::settings::settings;
use crate::{Error, error};

/// A context's `pfn_notify`: it gets the sentence and the record.
pub type Listener = Box<dyn Fn(&CStr, &[u8]) + Send + Sync>;

/// The version of the record that `docs/contexts.md` sets out.
const RECORD_VERSION: u32 = 1;
/// How many places in kernels are reported on standard error.
const MOST_PRINTED: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Kind {
    #[default]
    Call = 0,
    Command = 1,
    StrayWrite = 2,
    NullPointer = 3,
    DivergentBarrier = 4,
    OutOfMemory = 5,
    Timeout = 6,
    Check = 7,
    StrayRead = 8,
    Trap = 9,
    Misuse = 10,
}

/// What went wrong and where, apart from the work-item.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Place {
    kind: Kind,
    kernel: String,
    file: String,
    line: u32,
    column: u32,
}

/// The places whose faults have been printed.
#[derive(Default)]
pub(crate) struct Printed(Mutex<HashSet<Place>>);

#[derive(Default)]
pub struct Report {
    sentence: String,
    pub(crate) code: cl_int,
    place: Place,
    global_id: [u64; 3],
}

/// Writes one line on standard error, in one piece.
pub fn print_line(text: &str) {
    let _ = io::stderr().write_all(format!("davit: {text}\n").as_bytes());
}

/// Reports that `call` failed. `subject` is its first argument, which usually tells the context.
#[cold]
pub fn failed_call(call: &str, subject: Raw, error: &Error) {
    let context = error.context.clone().or_else(|| handle::context_of(subject));
    check::failed_call(call, error);
    Report::of_call(call, error).deliver(context.as_ref().and_then(|context| context.listener.as_ref()));
}

impl Report {
    pub fn of_call(call: &str, error: &Error) -> Self {
        Self { sentence: format!("{call}: {error}"), code: error.code, ..Self::default() }
    }

    /// For a command that failed after its call had returned.
    pub(crate) fn of_command(error: Error) -> Self {
        let place = Place { kind: Kind::Command, ..Place::default() };
        Self { sentence: error.message, code: error.code, place, ..Self::default() }
    }

    /// For a panic in a command.
    pub(crate) fn of_bug(bug: String) -> Self {
        Self::of_command(error!(CL_OUT_OF_RESOURCES, "{bug}"))
    }

    /// For a launch that could not start.
    pub(crate) fn of_launch(error: Error) -> Self {
        Self::of_command(Error { message: format!("clEnqueueNDRangeKernel: {error}"), ..error })
    }

    pub(crate) fn of_fault(kernel: &str, fault: Fault) -> Self {
        let (kind, code) = match fault.kind {
            FaultKind::StrayRead => (Kind::StrayRead, CL_SUCCESS),
            FaultKind::Misuse => (Kind::Misuse, CL_SUCCESS),
            FaultKind::StrayWrite => (Kind::StrayWrite, CL_SUCCESS),
            FaultKind::NullPointer => (Kind::NullPointer, CL_OUT_OF_RESOURCES),
            FaultKind::DivergentBarrier => (Kind::DivergentBarrier, CL_OUT_OF_RESOURCES),
            FaultKind::Trap => (Kind::Trap, CL_OUT_OF_RESOURCES),
            FaultKind::OutOfMemory => (Kind::OutOfMemory, CL_OUT_OF_RESOURCES),
            FaultKind::Stopped => (Kind::Timeout, CL_OUT_OF_RESOURCES),
        };
        let Fault { message, file, line, column, global_id, .. } = fault;
        let message = match settings().timeout.filter(|_| kind == Kind::Timeout) {
            Some(limit) => format!("kernel \"{kernel}\" was stopped after {limit:?}, the limit set by DAVIT_TIMEOUT"),
            None => message,
        };
        let place = Place { kind, kernel: kernel.to_owned(), file, line, column };
        Self { sentence: format!("clEnqueueNDRangeKernel: {message}"), code, place, global_id }
    }

    pub(crate) fn of_finding(finding: &Finding, global_id: [u64; 3]) -> Self {
        let mut place = Place { kind: Kind::Check, ..Place::default() };
        if let Some(davit_compiler::SourcePlace { file, line, column, .. }) = finding.place.clone() {
            place = Place { kernel: finding.subject.clone(), file, line, column, ..place };
        }
        Self { sentence: finding.to_string(), code: CL_SUCCESS, place, global_id }
    }

    /// Calls the listener on this thread.
    pub fn deliver(&self, listener: Option<&Listener>) {
        // A finding has been printed already.
        if settings().log_errors && self.place.kind != Kind::Check {
            print_line(&self.sentence);
        }
        if let Some(listener) = listener {
            listener(&CString::new(self.sentence.replace('\0', "\\0")).unwrap_or_default(), &self.record());
        }
    }

    /// Reports from inside a command, which a listener that waits for the queue must not hold up.
    pub(crate) fn post(self, context: &Arc<Context>) {
        if context.listener.is_none() {
            return self.print_once();
        }
        self.post_quietly(context);
    }

    /// The same for the error of a call, which a correct program may make.
    pub(crate) fn post_quietly(self, context: &Arc<Context>) {
        let context = context.clone();
        process().callbacks.post_awaited(context.strand, move || self.deliver(context.listener.as_ref()));
    }

    fn print_once(self) {
        let mut printed = process().printed.0.lock();
        let is_new = printed.len() < MOST_PRINTED && printed.insert(self.place);
        let is_last = is_new && printed.len() == MOST_PRINTED;
        drop(printed);
        if is_new || settings().log_errors {
            print_line(&self.sentence);
        }
        if is_last && !settings().log_errors {
            print_line("further faults are not shown; DAVIT_LOG=errors shows them all");
        }
    }

    /// The `private_info` of `pfn_notify`.
    fn record(&self) -> Vec<u8> {
        let Place { kind, kernel, file, line, column } = &self.place;
        let words = [RECORD_VERSION, self.code as u32, *kind as u32, *line, *column, 0];
        let mut record: Vec<u8> = words.into_iter().flat_map(u32::to_ne_bytes).collect();
        record.extend(self.global_id.into_iter().flat_map(u64::to_ne_bytes));
        record.extend([kernel, file].into_iter().flat_map(|name| name.bytes().chain([0])));
        record
    }
}
