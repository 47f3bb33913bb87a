//! The notation of `lib/*.cl`, in which one definition stands for many. `lib/README.md` describes it.
//!
//! The build script shares this file: it expands every signature, and the library later expands single bodies.

use crate::numbers::NUMBERS;

/// The names that stand for several values in a `@for` line. A `-` is the empty value.
const SETS: &[(&str, &str)] = &[
    ("signed", "char short int long"),
    ("unsigned", "uchar ushort uint ulong"),
    ("integer", "char uchar short ushort int uint long ulong"),
    ("real", "half float double"),
    ("number", "char uchar short ushort int uint long ulong half float double"),
    ("vectors", "2 3 4 8 16"),
    ("widths", "- 2 3 4 8 16"),
    ("rounding", "- _rte _rtz _rtp _rtn"),
];

const PROPERTIES: [&str; 9] = ["I", "U", "BITS", "DIGITS", "S", "MIN", "MAX", "WIDE", "PAIR"];

/// Each type with its [`PROPERTIES`].
const TYPES: &[(&str, [&str; 9])] = &[
    ("char", ["char", "uchar", "8", "7", "s", "CHAR_MIN", "CHAR_MAX", "int", "char2"]),
    ("uchar", ["char", "uchar", "8", "8", "u", "0", "UCHAR_MAX", "uint", "uchar2"]),
    ("short", ["short", "ushort", "16", "15", "s", "SHRT_MIN", "SHRT_MAX", "int", "short2"]),
    ("ushort", ["short", "ushort", "16", "16", "u", "0", "USHRT_MAX", "uint", "ushort2"]),
    ("int", ["int", "uint", "32", "31", "s", "INT_MIN", "INT_MAX", "long", "int2"]),
    ("uint", ["int", "uint", "32", "32", "u", "0", "UINT_MAX", "ulong", "uint2"]),
    ("long", ["long", "ulong", "64", "63", "s", "LONG_MIN", "LONG_MAX", "long", "long2"]),
    ("ulong", ["long", "ulong", "64", "64", "u", "0", "ULONG_MAX", "ulong", "ulong2"]),
    ("half", ["short", "ushort", "16", "11", "f", "-INFINITY", "INFINITY", "float", "half2"]),
    ("float", ["int", "uint", "32", "24", "f", "-INFINITY", "INFINITY", "double", "float2"]),
    ("double", ["long", "ulong", "64", "53", "f", "-INFINITY", "INFINITY", "double", "double2"]),
];

/// The loops of a `@for` line: for each, its variables and the values that they take.
pub struct Loops<'a>(Vec<(&'a str, Vec<&'a str>)>);

impl<'a> Loops<'a> {
    /// Reads text such as `T: float double; NAME|OP: min|fmin max|fmax`.
    pub fn parse(text: &'a str) -> Self {
        let members = |word: &'a str| find(SETS, word).copied().unwrap_or(word).split(' ');
        let loops = text.split(';').filter_map(|it| it.split_once(": "));
        Self(loops.map(|(names, list)| (names.trim(), list.split_whitespace().flat_map(members).collect())).collect())
    }

    /// The variables' values in the instance of this number; `None` past the last instance.
    pub fn instance(&self, mut number: usize) -> Option<Bindings<'a>> {
        let mut bound = Vec::new();
        for (names, values) in self.0.iter().rev() {
            let row = values[number % values.len()].split('|').map(|value| if value == "-" { "" } else { value });
            bound.extend(names.split('|').zip(row));
            number /= values.len();
        }
        (number == 0).then_some(Bindings(bound))
    }
}

/// The values of a definition's variables in one instance.
pub struct Bindings<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Bindings<'a> {
    /// `text` with every `$NAME` and `$NAME.PROPERTY` replaced.
    ///
    /// # Panics
    /// On a name that stands for nothing. The build script has tried every instance, so none is left by then.
    pub fn expand(&self, text: &str) -> String {
        let mut expanded = String::with_capacity(text.len() * 2);
        self.expand_into(text, &mut expanded);
        expanded
    }

    fn expand_into(&self, mut text: &str, expanded: &mut String) {
        while let Some((before, after)) = text.split_once('$') {
            let (name, rest) = split_name(after);
            let (property, after_property) = split_name(rest.strip_prefix('.').unwrap_or_default());
            let (value, rest) = match property {
                "" => (self.value(name), rest),
                _ => (self.value(name).and_then(|ty| property_of(ty, property)), after_property),
            };
            expanded.push_str(before);
            self.expand_into(value.unwrap_or_else(|| panic!("${name} stands for nothing in: {text}")), expanded);
            text = rest;
        }
        expanded.push_str(text);
    }

    fn variable(&self, name: &str) -> Option<&'a str> {
        find(&self.0, name).copied()
    }

    fn value(&self, name: &str) -> Option<&'a str> {
        self.variable(name).or_else(|| match name {
            "V" => Some("$T$N"),
            "BLANK" => Some(" "),
            "TRUTH" => Some(if self.variable("N")?.is_empty() { "int" } else { "$I$N" }),
            _ => property_of(self.variable("T")?, name),
        })
    }
}

fn find<'t, T>(table: &'t [(&str, T)], name: &str) -> Option<&'t T> {
    table.iter().find(|row| row.0 == name).map(|row| &row.1)
}

fn property_of(ty: &str, name: &str) -> Option<&'static str> {
    match PROPERTIES.iter().position(|it| *it == name) {
        Some(column) => Some(find(TYPES, ty)?[column]),
        None => Some(find(NUMBERS, name)?[["float", "double"].iter().position(|it| *it == ty)?]),
    }
}

/// Splits after a name in capitals. An underscore belongs to it only if more of the name follows, as it does in
/// `$LN2_LOW` and does not in `$OP_explicit`.
fn split_name(text: &str) -> (&str, &str) {
    if !text.starts_with(|c: char| c.is_ascii_uppercase()) {
        return ("", text);
    }
    let rest = text.trim_start_matches(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    text.split_at(text[..text.len() - rest.len()].trim_end_matches('_').len())
}
