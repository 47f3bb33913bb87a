//! Source text in which the pieces that may be simplified are marked. A piece may give way to a constant or to a piece
//! of its own class inside it. All that keeps a kernel free of races, or its loops short, is left unmarked.

use std::ops::Range;

use crate::specimen::Pass;

/// A piece opens with this and a character for its class.
const OPEN: char = '\u{1}';
const CLOSE: char = '\u{2}';

/// Pieces of one class can stand for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Statement,
    /// A term that can be left out.
    Optional,
    Condition,
    /// Of any integer type.
    Index,
    /// An `int`.
    Int,
    /// A `uint`.
    Value,
    Float,
    /// Of the kernel's type `Word`.
    Word,
    /// Of the kernel's type `Real`.
    Real,
}

impl Class {
    const ALL: [Self; 9] = {
        use Class::*;
        [Statement, Optional, Condition, Index, Int, Value, Float, Word, Real]
    };

    fn simplest(self) -> &'static [&'static str] {
        match self {
            Self::Statement | Self::Optional => &[""],
            Self::Condition | Self::Index | Self::Int => &["0", "1"],
            Self::Value => &["0u", "1u"],
            Self::Float => &["1.0f"],
            Self::Word => &["((Word)1)"],
            Self::Real => &["((Real)1)"],
        }
    }
}

pub fn mark(class: Class, text: &str) -> String {
    format!("{OPEN}{}{text}{CLOSE}", char::from(b'A' + class as u8))
}

pub fn unmarked(text: &str) -> String {
    let mut parts = text.split(OPEN);
    let first = parts.next().unwrap_or_default();
    parts.fold(first.to_owned(), |plain, part| plain + &part[1..]).replace(CLOSE, "")
}

/// The pieces with their marks. Each comes before those inside it, and later ones come first, since they keep earlier
/// ones alive.
fn pieces(text: &str) -> Vec<(Class, Range<usize>)> {
    let (mut open, mut pieces) = (Vec::new(), Vec::new());
    for (at, character) in text.char_indices() {
        if character == OPEN {
            open.push(at);
        } else if character == CLOSE {
            let start = open.pop().expect("marks nest");
            pieces.push((Class::ALL[usize::from(text.as_bytes()[start + 1] - b'A')], start..at + 1));
        }
    }
    pieces.reverse();
    pieces
}

/// The text after the change with this index, if there are so many. Each change leaves fewer pieces.
pub fn simpler(text: &str, pass: Pass, index: usize) -> Option<String> {
    let pieces = pieces(text);
    let is_due = |class: Class| pass == Pass::Expressions || matches!(class, Class::Statement | Class::Optional);
    let mut changes =
        pieces.iter().enumerate().filter(|(_, (class, _))| is_due(*class)).flat_map(|(at, (class, range))| {
            let inside = pieces[at + 1..].iter().take_while(|(_, inner)| inner.start > range.start);
            let alike = inside.filter(move |(other, _)| other == class).map(|(_, inner)| &text[inner.clone()]);
            class.simplest().iter().copied().chain(alike).map(move |replacement| (range, replacement))
        });
    let (range, replacement) = changes.nth(index)?;
    Some([&text[..range.start], replacement, &text[range.end..]].concat())
}
