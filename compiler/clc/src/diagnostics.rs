//! The build log, in the style of clang, and the files that it quotes.

use std::fmt::{Display, Write};
use std::sync::Arc;

use davit_ir::Span;

use crate::excerpt::{Located, SourcePlace};
use crate::text::Text;
use crate::{Warnings, limits};

/// An error that is in the log already.
#[derive(Debug)]
pub struct Reported;

pub type Result<T> = std::result::Result<T, Reported>;

/// What a span's `file` stands for: a file, or the part of one after a `#line`.
pub struct File {
    pub name: String,
    /// Absent for a unit that comes from a program binary.
    pub text: Option<Arc<Text>>,
    /// What `#line` has added to the numbers of the text's lines.
    pub line_shift: u32,
}

#[derive(Default)]
pub struct Diagnostics {
    pub files: Vec<File>,
    pub policy: Warnings,
    log: String,
    errors: u32,
    warnings: u32,
    stopped: bool,
    /// The last diagnostic was left out, and so are its notes.
    muted: bool,
}

impl Diagnostics {
    pub fn new(policy: Warnings) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether to give up rather than look for more errors.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub fn error(&mut self, span: Span, message: impl Display) -> Reported {
        if self.errors == limits::ERRORS {
            return self.fatal(Span::NONE, "too many errors emitted, stopping now");
        }
        self.count_error(span, "error", &message);
        Reported
    }

    pub fn fatal(&mut self, span: Span, message: impl Display) -> Reported {
        self.count_error(span, "fatal error", &message);
        self.stopped = true;
        Reported
    }

    /// Refuses source that has more than `limit` of `what`.
    pub fn exceeded(&mut self, span: Span, what: &str, limit: impl Display) -> Reported {
        self.fatal(span, format_args!("{what} exceeds the limit of {limit}"))
    }

    pub fn warning(&mut self, span: Span, message: impl Display) {
        match self.policy {
            Warnings::Ignore => self.muted = true,
            Warnings::Deny => _ = self.error(span, format_args!("{message} [-Werror]")),
            Warnings::Show => {
                self.warnings += 1;
                self.muted = self.warnings > limits::WARNINGS;
                self.write(span, "warning", &message);
            }
        }
    }

    /// Adds to the last error or warning.
    pub fn note(&mut self, span: Span, message: impl Display) {
        self.write(span, "note", &message);
    }

    pub fn finish(mut self) -> String {
        let count = |count: u32, what: &str| match count {
            0 => None,
            1 => Some(format!("1 {what}")),
            _ => Some(format!("{count} {what}s")),
        };
        let counts: Vec<_> = count(self.warnings, "warning").into_iter().chain(count(self.errors, "error")).collect();
        if !counts.is_empty() {
            _ = writeln!(self.log, "{} generated.", counts.join(" and "));
        }
        self.log
    }

    fn count_error(&mut self, span: Span, level: &str, message: &dyn Display) {
        self.muted = self.stopped;
        self.errors += u32::from(!self.stopped);
        self.write(span, level, message);
    }

    fn write(&mut self, span: Span, level: &str, message: &dyn Display) {
        if self.muted {
            return;
        }
        _ = match self.files.get(usize::from(span.file)).filter(|_| span != Span::NONE) {
            Some(file) => {
                let line = file.text.as_ref().and_then(|text| text.line(span.line.wrapping_sub(file.line_shift)));
                let place = SourcePlace::new(&file.name, span, line);
                writeln!(self.log, "{}", Located(&place, format_args!("{level}: {message}")))
            }
            None => writeln!(self.log, "{level}: {message}"),
        };
    }
}
