//! Runs a trial on every path, and says which of them is wrong.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use davit_compiler::Pass;
use davit_tests::case::{Argument, Case, Expected, Tolerance};
use fastrand::Rng;

use crate::specimen::{Oracle, Trial};
use crate::worker::Worker;

/// The index of the plain path among the workers.
const PLAIN: usize = 0;
/// The index of the worker that switches optional passes off at random, so that none can lean on another.
const THINNED: usize = 1;
/// How many seeds in a row share its settings, since new ones take a new process.
const THINNED_RUN: u64 = 16;
/// The name of the worker that runs with the checks on, which must change no result.
const CHECKED: &str = "checked";
/// It hears one seed in so many, which adds a few percent to a campaign.
const CHECKED_EVERY: u64 = 7;
/// While a hang is shrunk, a kernel gets this many times less patience.
const HASTE: u32 = 20;
/// A fault is cut to this many characters, since a panic may print a whole function.
const LONGEST_FAULT: usize = 300;

pub struct Fault {
    /// The index of the worker.
    pub path: usize,
    pub text: String,
}

impl Fault {
    fn new(path: usize, text: &str) -> Self {
        Self { path, text: text.replace('\n', " ").chars().take(LONGEST_FAULT).collect() }
    }

    fn kind(&self) -> &str {
        self.text.split(':').next().unwrap_or_default()
    }
}

/// What a case must give with the checks on.
fn under_checks(mut case: Case) -> Case {
    if matches!(case.tolerance, Tolerance::Nothing) {
        // A kernel with one right result may still read what it has not set, or race harmlessly.
        case.tolerance = Tolerance::Reports;
    } else if case.arguments.iter().any(|argument| matches!(argument, Argument::SubBuffer(..))) {
        // An access that strays from a sub-buffer into its parent is then dropped too.
        case.buffers.iter_mut().for_each(|buffer| buffer.expected = Expected::Anything);
    }
    case
}

pub struct Jury {
    workers: Vec<Worker>,
}

impl Jury {
    pub fn new(library: &Path, peer: Option<&Path>, patience: Duration) -> Self {
        let name = |variables: davit_tests::Variables<'static>| variables[variables.len() - 1].1;
        let ours = davit_tests::paths().into_iter().map(|path| Worker::new(name(path), library, path, patience));
        let mut workers: Vec<Worker> = ours.chain(peer.map(|peer| Worker::new("peer", peer, &[], patience))).collect();
        assert_eq!(workers[PLAIN].name, "plain");
        workers.insert(THINNED, Worker::new("thinned", library, &[], patience));
        workers.push(Worker::new(CHECKED, library, &[("DAVIT_CHECK", "1")], patience));
        Self { workers }
    }

    /// This system's plain path judges the port's best one. `command` starts the port's own `campaign`.
    pub fn for_port(library: &Path, command: &[OsString], patience: Duration) -> Self {
        let port = |name| Worker::started_by(name, command, patience);
        let plain = Worker::new("plain", library, davit_tests::paths()[PLAIN], patience);
        Self { workers: vec![plain, port("thinned"), port("port")] }
    }

    pub fn name(&self, path: usize) -> String {
        self.workers[path].describe()
    }

    /// Chooses an optimising path, and switches off a few, half or most of the optional passes.
    fn thin(&mut self, seed: u64) {
        let (mut rng, paths) = (Rng::with_seed(seed / THINNED_RUN), davit_tests::paths());
        let share = [0.1, 0.25, 0.5, 0.8][rng.usize(..4)];
        let disabled = Pass::ALL.iter().filter(|pass| pass.is_optional() && rng.f64() < share);
        let names: Vec<&str> = disabled.map(|pass| pass.name()).collect();
        self.workers[THINNED].reconfigure(paths[rng.usize(PLAIN + 1..paths.len())], names.join(","));
    }

    /// The CPU time that each path has taken so far.
    pub fn spent(&self) -> Vec<(&'static str, Duration)> {
        self.workers.iter().map(|worker| (worker.name, worker.spent)).collect()
    }

    /// Has the oracle say what the case must give.
    fn consult(&mut self, trial: &mut Trial) -> Result<(), Fault> {
        if trial.oracle == Oracle::Plain {
            let from_source =
                Case { spirv: None, follows_other_variants: false, has_parent: false, ..trial.case.clone() };
            let outcome = self.workers[PLAIN].run(&from_source).map_err(|text| Fault::new(PLAIN, &text))?;
            for (buffer, bytes) in trial.case.buffers.iter_mut().zip(outcome.into_iter().flatten()) {
                buffer.expected = Expected::Bytes(bytes);
            }
        }
        Ok(())
    }

    fn hear(&mut self, path: usize, case: &Case) -> Result<(), Fault> {
        let lenient = (self.workers[path].name == CHECKED).then(|| under_checks(case.clone()));
        let case = lenient.as_ref().unwrap_or(case);
        let outcome = self.workers[path].run(case);
        outcome.and_then(|outcome| case.check(&outcome)).map_err(|text| Fault::new(path, &text))
    }

    /// Gives the first fault. Where one path is enough, the seed chooses it.
    pub fn judge(&mut self, mut trial: Trial, seed: u64) -> Result<(), Fault> {
        self.thin(seed);
        self.consult(&mut trial)?;
        let is_resting = |last: &Worker| last.name == CHECKED && !seed.is_multiple_of(CHECKED_EVERY);
        let count = self.workers.len() - usize::from(self.workers.last().is_some_and(is_resting));
        let paths = match trial.oracle {
            Oracle::Harmless => seed as usize % count..seed as usize % count + 1,
            Oracle::Plain if trial.case.spirv.is_none() && !trial.case.has_parent => PLAIN + 1..count,
            _ => 0..count,
        };
        paths.rev().try_for_each(|path| self.hear(path, &trial.case))
    }

    /// Whether a trial has a fault of the same kind on the same path.
    pub fn finds_again(&mut self, mut trial: Trial, fault: &Fault) -> bool {
        let patience = self.workers[fault.path].patience;
        if fault.kind() == "hang" {
            self.workers[fault.path].patience /= HASTE;
        }
        let found = self.consult(&mut trial).and_then(|()| self.hear(fault.path, &trial.case));
        self.workers[fault.path].patience = patience;
        found.is_err_and(|found| found.path == fault.path && found.kind() == fault.kind())
    }

    /// The trial as a test file, which opens with what each path makes of it.
    pub fn test_file(&mut self, mut trial: Trial) -> String {
        let mut text = String::new();
        if self.consult(&mut trial).is_ok() && trial.oracle == Oracle::Plain {
            text += "// The buffers must end as the plain path left them.\n";
        }
        for path in 0..self.workers.len() {
            let verdict = self.hear(path, &trial.case).map_or_else(|fault| fault.text, |()| "right".into());
            text += &format!("// On the {} path: {verdict}\n", self.name(path));
        }
        format!("{text}{}", trial.case)
    }
}
