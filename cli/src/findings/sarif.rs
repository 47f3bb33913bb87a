//! What `davit run --check` makes of its processes' findings: a summary, and SARIF.

use std::collections::BTreeMap;
use std::path::Path;

use davit_compiler::SourcePlace;
use davit_runtime::check::{Check, Finding};
use serde_json::{Value, json};

/// Each bug once, with the count of all launches and processes.
pub fn merge(log: &[u8]) -> Vec<Finding> {
    let mut bugs = BTreeMap::new();
    for finding in Finding::all_in(log) {
        let count = finding.count;
        bugs.entry(finding.identity()).or_insert(Finding { count: 0, ..finding }).count += count;
    }
    bugs.into_values().collect()
}

/// A line for each failure, which also shows those of a program that hides its standard error. Empty if there is none.
pub fn summary(findings: &[Finding]) -> String {
    let line = |Finding { check, place, message, count, .. }: &Finding| {
        let place = place.as_ref().map(|it| format!("{}:{}:{}: ", it.file, it.line, it.column)).unwrap_or_default();
        format!("{count:>9} x {place}{message} [{}]\n", check.name())
    };
    let lines: Vec<String> = findings.iter().filter(|it| it.is_failure()).map(line).collect();
    match lines.len() {
        0 => String::new(),
        1 => format!("davit: the checks found 1 bug:\n{}", lines[0]),
        count => format!("davit: the checks found {count} bugs:\n{}", lines.concat()),
    }
}

/// A CI system finds a file by its path in the checkout, which is taken to be the current folder.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = Path::new(file).strip_prefix(&here).unwrap_or(Path::new(file));
    let encode = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let encoded: String = path.as_os_str().as_encoded_bytes().iter().map(encode).collect();
    if path.is_absolute() { format!("file://{encoded}") } else { encoded }
}

fn location(place: &SourcePlace) -> Value {
    let mut region = json!({ "startLine": place.line, "startColumn": place.column.max(1) });
    if let Some(text) = &place.text {
        region["snippet"] = json!({ "text": text.concat() });
    }
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri(&place.file) }, "region": region } })
}

/// SARIF reads braces as placeholders, and square brackets as links.
fn message(text: &str) -> Value {
    let escapes = [("{", "{{"), ("}", "}}"), ("[", "\\["), ("]", "\\]")];
    json!({ "text": escapes.iter().fold(text.to_owned(), |text, (plain, escaped)| text.replace(plain, escaped)) })
}

pub fn sarif(findings: &[Finding]) -> Value {
    let related = |(place, note): &(Option<SourcePlace>, String)| {
        let mut related = place.as_ref().map_or_else(|| json!({}), location);
        related["message"] = message(note);
        related
    };
    let result = |finding: &Finding| {
        json!({
            "ruleId": finding.check.name(),
            "level": if finding.is_failure() { "error" } else { "note" },
            "message": message(&finding.message),
            "locations": finding.place.iter().map(location).collect::<Vec<_>>(),
            "relatedLocations": finding.notes.iter().map(related).collect::<Vec<_>>(),
            "occurrenceCount": finding.count,
        })
    };
    let rules = Check::ALL.map(|(_, name, meaning)| json!({ "id": name, "shortDescription": { "text": meaning } }));
    let driver = json!({ "name": "Davit", "version": davit_runtime::VERSION, "rules": rules });
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "results": findings.iter().map(result).collect::<Vec<_>>() }] })
}
