//! What `davit run --check` makes of its processes' findings.

pub mod baseline;
pub mod sarif;
pub mod sources;

use std::collections::BTreeMap;
use std::fmt::Write;

use davit_runtime::check::Finding;

/// Each bug once, with the count of all launches and processes.
pub fn merge(log: &[u8]) -> Vec<Finding> {
    let mut bugs = BTreeMap::new();
    for mut finding in Finding::all_in(log) {
        let (count, source) = (finding.count, finding.source.take());
        let known = bugs.entry(finding.identity()).or_insert(Finding { count: 0, ..finding });
        known.count += count;
        known.source = known.source.take().or(source);
    }
    bugs.into_values().collect()
}

/// Each failure's whole report, since a program may hide its standard error. Empty if there is none.
pub fn summary(findings: &[Finding]) -> String {
    let failures: Vec<&Finding> = findings.iter().filter(|it| it.is_failure()).collect();
    let mut text = match failures.len() {
        0 => String::new(),
        1 => "davit: the checks found 1 bug:\n".to_owned(),
        count => format!("davit: the checks found {count} bugs:\n"),
    };
    for finding in failures {
        let _ = writeln!(text, "\n{finding}");
        if let Some(test) = &finding.test {
            let _ = writeln!(text, "davit: note: first in {test}");
        }
    }
    text
}
