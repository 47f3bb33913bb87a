//! Shows a message at its place in the source, as clang does. The build log and the checker's findings both use this.

use std::fmt::{self, Display};

use davit_ir::Span;
use serde::{Deserialize, Serialize};

/// How much of a long line is quoted on each side of the column.
const QUOTED_BYTES: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourcePlace {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The line, or the part of a long one around the column, cut at the column; if it is known.
    pub text: Option<[String; 2]>,
}

impl SourcePlace {
    /// `line` is the text of the span's line.
    pub fn new(file: &str, span: Span, line: Option<&[u8]>) -> Self {
        let printable = |bytes| String::from_utf8_lossy(bytes).replace(|it: char| it.is_control() && it != '\t', " ");
        let text = line.map(|line| {
            let (before, after) = line.split_at(usize::from(span.column).saturating_sub(1).min(line.len()));
            let before = &before[before.len().saturating_sub(QUOTED_BYTES)..];
            [before, &after[..after.len().min(QUOTED_BYTES)]].map(printable)
        });
        Self { file: file.to_owned(), line: span.line, column: span.column.into(), text }
    }
}

/// A message after its place, and then the line with a caret under the column. It has no final line end.
pub struct Located<'a, M>(pub &'a SourcePlace, pub M);

impl<M: Display> Display for Located<'_, M> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self(SourcePlace { file, line, column, text }, message) = self;
        write!(out, "{file}:{line}:{column}: {message}")?;
        let Some([before, after]) = text else { return Ok(()) };
        let indent: String = before.chars().map(|letter| if letter == '\t' { letter } else { ' ' }).collect();
        write!(out, "\n{line:5} | {before}{after}\n{:width$} | {indent}^", "", width = line.to_string().len().max(5))
    }
}
