//! The grammar. To reach a new pattern, add a rule for it, and rules for its near misses.
//!
//! Without the feature `Undefined`, no rule may overflow a signed integer: indices stay below a few million, and all
//! other arithmetic is unsigned.

mod indices;
pub mod statements;
mod values;

use crate::features::Feature;
use crate::marked::Class;

/// A weight, the features that the kernel must have, and a template.
pub type Rule = (u32, &'static [Feature], &'static str);

pub struct Symbol {
    pub name: &'static str,
    /// How it may be simplified, if at all.
    pub class: Option<Class>,
    /// These never lead back to the symbol. The first needs no feature that the symbol's users do not.
    pub leaves: &'static [Rule],
    /// These take a level of the expression's depth.
    pub branches: &'static [Rule],
}

/// A symbol with only leaves, which is never simplified.
const fn choice(name: &'static str, leaves: &'static [Rule]) -> Symbol {
    Symbol { name, class: None, leaves, branches: &[] }
}

pub const SYMBOLS: [&[Symbol]; 3] = [indices::SYMBOLS, values::SYMBOLS, statements::SYMBOLS];
