//! A file of findings that are accepted. Each is known by the text of its lines, so it survives their moving.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use davit_compiler::SourcePlace;
use davit_runtime::check::Finding;
use serde::{Deserialize, Serialize};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    check: String,
    subject: String,
    lines: BTreeSet<String>,
}

impl Entry {
    fn of(finding: &Finding) -> Self {
        let line = |place: &SourcePlace| match &place.text {
            Some(text) => text.concat().split_whitespace().collect::<Vec<_>>().join(" "),
            None => format!("{}:{}", place.file, place.line),
        };
        let lines = finding.place.iter().chain(&finding.other).map(line).collect();
        // A function's blocks are numbered as they come, which changes as lines move.
        let subject = finding.subject.split(".block").next().unwrap_or_default().to_owned();
        Self { check: finding.check.name().into(), subject, lines }
    }
}

pub struct Baseline(BTreeSet<Entry>);

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        Self(findings.iter().filter(|it| it.is_failure()).map(Entry::of).collect())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let entries = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        entries.map(Self).with_context(|| format!("{} is not a baseline", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.0)? + "\n";
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Which two of the accesses to a word are caught racing can differ between runs. So a race is accepted if each of its
    /// lines is in some accepted race of that kernel.
    pub fn accepts(&self, finding: &Finding) -> bool {
        let own = Entry::of(finding);
        let kindred: Vec<_> = self.0.iter().filter(|it| it.check == own.check && it.subject == own.subject).collect();
        !kindred.is_empty() && own.lines.iter().all(|line| kindred.iter().any(|it| it.lines.contains(line)))
    }
}
