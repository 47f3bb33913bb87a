//! Splits a file of `lib/` into definitions, each with the `@` lines of its paragraph.

use std::collections::HashMap;

#[derive(Clone)]
pub struct Definition {
    /// What follows `@for`.
    pub loops: String,
    /// What follows each `@if`.
    pub conditions: Vec<String>,
    /// What follows `@since`.
    pub since: u16,
    /// Without comments or indentation, and with the helpers' full names.
    pub text: String,
}

pub fn split(file: &str) -> Vec<Definition> {
    let blank = Definition { loops: String::new(), conditions: Vec::new(), since: 100, text: String::new() };
    let (mut definitions, mut next) = (Vec::new(), blank.clone());
    let mut named: HashMap<&str, String> = HashMap::new();
    for line in file.lines() {
        let code = line.split("//").next().unwrap_or_default().trim();
        if line.is_empty() && next.text.is_empty() {
            next = blank.clone();
        } else if let Some(loops) = code.strip_prefix("@for ") {
            for it in loops.split("; ") {
                next.loops += &format!("{};", named.get(it).map_or(it, String::as_str));
            }
        } else if let Some((name, more)) = code.strip_prefix("@let ").and_then(|it| it.split_once(' ')) {
            *named.entry(name).or_default() += &format!(" {more}");
        } else if let Some(condition) = code.strip_prefix("@if ") {
            next.conditions.push(condition.to_owned());
        } else if let Some(version) = code.strip_prefix("@since ") {
            next.since = version.parse().expect("@since takes a number");
        } else if !code.is_empty() {
            next.text += &name_helpers(code);
            next.text.push('\n');
            if !line.starts_with(' ') && code.ends_with([';', '}']) {
                definitions.push(next.clone());
                next.text.clear();
            }
        }
    }
    assert!(next.text.is_empty(), "unfinished definition: {}", next.text);
    definitions
}

/// Writes each `_name` out as `__davit_name`.
fn name_helpers(code: &str) -> String {
    let words = code.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_helper = |word: &str| word.starts_with('_') && !word.starts_with("__");
    words.flat_map(|word| [if is_helper(word) { "__davit" } else { "" }, word]).collect()
}

/// Whether an expanded `@if` holds. It compares two words for equality, or two numbers for order.
pub fn holds(condition: &str) -> bool {
    let number = |word: &str| word.parse::<u32>().expect("only numbers have an order");
    match condition.split(' ').collect::<Vec<_>>()[..] {
        [left, "==", right] => left == right,
        [left, "!=", right] => left != right,
        [left, "<", right] => number(left) < number(right),
        [left, "<=", right] => number(left) <= number(right),
        _ => panic!("bad condition: {condition}"),
    }
}
