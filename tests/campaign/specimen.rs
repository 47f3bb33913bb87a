//! What every generator makes, and how it is made small once it fails.

use std::time::{Duration, Instant};

use davit_tests::case::Case;

/// Who says what a case must give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oracle {
    /// The case's buffers say it already.
    Generator,
    /// The plain path, which builds the source even if the others are given SPIR-V.
    Plain,
    /// The case's buffers say the little that is known, and one path is enough.
    Harmless,
}

pub struct Trial {
    pub case: Case,
    pub oracle: Oracle,
}

/// Expressions are left for when no statement can go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Statements,
    Expressions,
}

/// A generated kernel, in a form that can be simplified without losing its one right result.
pub trait Specimen {
    /// Nothing, if it turns out to have no one right result.
    fn trial(&self) -> Option<Trial>;

    /// The specimen after the change with this index, if there are so many.
    fn simpler(&self, pass: Pass, index: usize) -> Option<Box<dyn Specimen>>;
}

/// Makes one change after another, and keeps those after which it `fails`, until none is left or the time is up.
pub fn shrink(
    mut specimen: Box<dyn Specimen>,
    time: Duration,
    mut fails: impl FnMut(Trial) -> bool,
) -> Box<dyn Specimen> {
    let start = Instant::now();
    for pass in [Pass::Statements, Pass::Expressions] {
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            let mut index = 0;
            while start.elapsed() < time
                && let Some(candidate) = specimen.simpler(pass, index)
            {
                if candidate.trial().is_some_and(&mut fails) {
                    (specimen, has_shrunk) = (candidate, true);
                } else {
                    index += 1;
                }
            }
        }
    }
    specimen
}
