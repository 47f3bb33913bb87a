//! Findings as SARIF 2.1.0, in the form that GitHub's code scanning takes.

use std::ffi::OsString;
use std::path::Path;

use davit_compiler::SourcePlace;
use davit_runtime::check::{Check, Finding};
use serde_json::{Value, json};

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
    // A place counts bytes.
    let extra = place.text.as_ref().map_or(0, |[before, _]| before.len() - before.chars().count());
    let column = place.column.saturating_sub(extra as u32).max(1);
    let mut region = json!({ "startLine": place.line.max(1), "startColumn": column });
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

/// Every result needs a location. One of the host's is put at the top of its test's file, or else of the last file that the
/// command names.
fn stand_in(finding: &Finding, command: &[OsString]) -> SourcePlace {
    let program = command.iter().rfind(|it| Path::new(it).is_file()).unwrap_or(&command[0]).to_string_lossy();
    let file = finding.test.as_deref().and_then(|test| test.split("::").next()).unwrap_or(&program);
    SourcePlace { file: file.to_owned(), line: 1, column: 1, text: None }
}

pub fn log(findings: &[Finding], command: &[OsString]) -> Value {
    let result = |finding: &Finding| {
        let own = finding.place.clone().unwrap_or_else(|| stand_in(finding, command));
        let related = |(place, note): &(Option<SourcePlace>, String)| {
            let mut related = location(place.as_ref().unwrap_or(&own));
            related["message"] = message(note);
            related
        };
        let test = finding.test.as_ref().map(|test| format!(", first in {test}")).unwrap_or_default();
        json!({
            "ruleId": finding.check.name(),
            "level": if finding.is_failure() { "error" } else { "note" },
            "message": message(&format!("{}{test}", finding.message)),
            "locations": [location(&own)],
            "relatedLocations": finding.notes.iter().map(related).collect::<Vec<_>>(),
            "occurrenceCount": finding.count,
        })
    };
    let rules = Check::ALL.map(|(_, name, meaning)| json!({ "id": name, "shortDescription": { "text": meaning } }));
    let driver = json!({ "name": "Davit", "version": davit_runtime::VERSION, "rules": rules });
    let results: Vec<_> = findings.iter().map(result).collect();
    let run = json!({ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results });
    json!({ "version": "2.1.0", "runs": [run] })
}
