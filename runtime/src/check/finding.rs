//! A bug that a check has found: how it reads, and how it gets to standard error, `pfn_notify` and `davit run`.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use davit_compiler::{Located, SourcePlace};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Check;
use crate::context::Context;
use crate::host::process;
use crate::profile::open_for_appending;
use crate::report::Report;
use crate::settings::settings;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub check: Check,
    /// The kernel's name; for the host's bugs, whatever tells one from another.
    pub subject: String,
    pub place: Option<SourcePlace>,
    /// The other access of a race.
    pub other: Option<SourcePlace>,
    pub message: String,
    pub notes: Vec<(Option<SourcePlace>, String)>,
    pub count: u64,
    /// The test that was running, as `FILE::NAME`.
    pub test: Option<String>,
    /// All of the source that `place` is in, if that was given as a string and the process has not logged it for this bug.
    pub source: Option<String>,
}

/// The test that pytest says is running. Call it on the application's thread, which is the one that changes that.
pub(super) fn current_test() -> Option<String> {
    let text = std::env::var("PYTEST_CURRENT_TEST").ok()?;
    Some(text.rsplit_once(" (").map_or(&*text, |(name, _stage)| name).to_owned())
}

/// What makes two findings the same bug.
pub type Identity = ([Option<SourcePlace>; 2], Check, String);

/// The bugs that this process has reported.
#[derive(Default)]
pub(crate) struct Reported(Mutex<HashSet<Identity>>);

impl Finding {
    pub(super) fn of_host(check: Check, subject: String, message: String) -> Self {
        Self {
            check,
            subject,
            place: None,
            other: None,
            message,
            notes: Vec::new(),
            count: 1,
            test: None,
            source: None,
        }
    }

    /// Of a call that the application is making.
    pub(super) fn of_call(subject: String, message: String) -> Self {
        Self { test: current_test(), ..Self::of_host(Check::Api, subject, message) }
    }

    pub(super) fn is_new(&self) -> bool {
        !process().reported.0.lock().contains(&self.identity())
    }

    /// Objects that are alive at exit do no harm.
    pub fn is_failure(&self) -> bool {
        self.check != Check::Leaks
    }

    pub fn identity(&self) -> Identity {
        let mut places = [self.place.clone(), self.other.clone()];
        places.sort();
        (places, self.check, self.subject.clone())
    }

    /// Every finding in the bytes of a `DAVIT_CHECK_LOG`.
    pub fn all_in(mut log: &[u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || postcard::take_from_bytes(log).ok().map(|(finding, rest)| (log = rest, finding).1))
    }

    /// Logs it, in one write so that processes can share the log, and reports it unless its place has been.
    pub(super) fn publish(self, context: Option<&Arc<Context>>, global_id: [u64; 3]) {
        static LOG: LazyLock<Option<std::fs::File>> =
            LazyLock::new(|| open_for_appending(settings().check_log.as_ref()?));
        if let (Some(mut log), Ok(bytes)) = (LOG.as_ref(), postcard::to_stdvec(&self)) {
            let _ = log.write_all(&bytes);
        }
        if process().reported.0.lock().insert(self.identity()) {
            let _ = io::stderr().write_all(format!("{self}\n").as_bytes());
            if let Some(context) = context.filter(|context| context.listener.is_some()) {
                Report::of_finding(&self, global_id).post(context);
            }
        }
    }
}

/// Writes a diagnostic as clang would, with no final line end.
fn diagnose(
    out: &mut fmt::Formatter,
    place: Option<&SourcePlace>,
    level: &str,
    message: impl fmt::Display,
) -> fmt::Result {
    match place {
        Some(place) => write!(out, "{}", Located(place, format_args!("{level}: {message}"))),
        None => write!(out, "davit: {level}: {message}"),
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let times = if self.count > 1 { format!(", {} times", self.count) } else { String::new() };
        let level = if self.is_failure() { "error" } else { "note" };
        diagnose(out, self.place.as_ref(), level, format_args!("{} [{}{times}]", self.message, self.check.name()))?;
        self.notes
            .iter()
            .try_for_each(|(place, note)| writeln!(out).and_then(|()| diagnose(out, place.as_ref(), "note", note)))
    }
}
