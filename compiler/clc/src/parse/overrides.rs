//! Decides what is left of an initialiser whose designators go back over parts that have values already.
//!
//! ```c
//! Pair p[2] = { {1, 2}, {3, 4}, [0] = {5}, [1].a = 6 };      // {5, 0}, {6, 4}
//! ```
//!
//! Braces, a string or a value replace the whole of their part, and so does naming another member of a union
//! (C99 6.7.8, paragraphs 19 and 21). As in clang, what is replaced is not evaluated.

use std::collections::BTreeMap;

use crate::tree::Expr;
use crate::types::Type;

/// The object that is being initialised, or a member or element of it at any depth.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub ty: Type<'a>,
    pub offset: u64,
    /// How many aggregates enclose it.
    pub depth: u32,
}

impl Part<'_> {
    pub fn end(&self) -> u64 {
        self.offset + self.ty.size().unwrap_or(0)
    }
}

/// What an initialiser does to a part.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    Set(Expr<'a>),
    /// Braces or a string start it afresh.
    Clear,
    /// Its braces are left out. That keeps the values of its own parts, but not a value that it had as a whole.
    Enter,
    /// It is a union, and the member with this index is the one in use.
    Choose(u64),
    /// It is a union in a compound literal that has just been set, and holds the member with this index.
    Hold(u64),
}

pub type Step<'a> = (Part<'a>, Action<'a>);

/// The steps that still count, by the offsets and depths of their parts.
#[derive(Default)]
struct Survivors<'a> {
    contents: BTreeMap<(u64, u32), Step<'a>>,
    members_in_use: BTreeMap<(u64, u32), u64>,
}

/// Removes all that is known of a part and of its own parts.
fn forget<T>(known: &mut BTreeMap<(u64, u32), T>, part: Part) {
    let (first, end) = ((part.offset, part.depth), (part.end(), 0));
    while let Some((&key, _)) = known.range(first..).next().filter(|(key, _)| **key < end) {
        known.remove(&key);
    }
}

impl<'a> Survivors<'a> {
    fn replace(&mut self, part: Part<'a>, action: Action<'a>) {
        forget(&mut self.contents, part);
        forget(&mut self.members_in_use, part);
        self.contents.insert((part.offset, part.depth), (part, action));
    }

    fn take(&mut self, (part, action): Step<'a>) {
        let key = (part.offset, part.depth);
        match action {
            Action::Set(_) | Action::Clear => self.replace(part, action),
            Action::Enter => _ = self.contents.entry(key).and_modify(|step| step.1 = Action::Clear),
            Action::Hold(member) => _ = self.members_in_use.insert(key, member),
            Action::Choose(member) => {
                if self.members_in_use.get(&key).is_some_and(|&other| other != member) {
                    self.replace(part, Action::Clear);
                }
                self.members_in_use.insert(key, member);
            }
        }
    }
}

/// The steps to carry out on an object that holds zeros, in order. A `Clear` is left only inside a whole value.
pub fn resolve(steps: Vec<Step<'_>>) -> Vec<Step<'_>> {
    let mut survivors = Survivors::default();
    steps.into_iter().for_each(|step| survivors.take(step));
    let mut set_until = 0;
    let is_needed = |&(part, action): &Step| match action {
        Action::Set(_) => {
            set_until = part.end().max(set_until);
            true
        }
        _ => part.offset < set_until,
    };
    survivors.contents.into_values().filter(is_needed).collect()
}
