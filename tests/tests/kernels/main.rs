//! Runs each file in `cases/` on every path. Its kernel is `k(global int *out)`, and comments say the rest:
//!
//! - `// options: ..` gives the build options;
//! - `// global: 64 2` and `// local: 8 1` give the launch, which is otherwise one work-item;
//! - `// out: ..` lines, joined, are what the buffer, which starts as zeros, must hold; `7*64` is 64 sevens.

mod accesses;
mod guards;
mod reports;
mod straddling;
mod tallies;

use std::path::Path;

use davit_tests::sys::CL_COMPLETE;
use davit_tests::{Cl, on_each_path};

/// The words of all comments with this label.
fn words<'t>(text: &'t str, label: &str) -> Vec<&'t str> {
    let lines = text.lines().filter_map(|line| line.split_once(&format!("// {label}: ")));
    lines.flat_map(|(_, rest)| rest.split_whitespace()).collect()
}

fn run(text: &str) -> Result<(), String> {
    let sizes = |label| words(text, label).iter().map(|size| size.parse().unwrap()).collect::<Vec<usize>>();
    let (global, local) = (sizes("global"), sizes("local"));
    let repeat = |word: &str| {
        let (value, count) = word.split_once('*').unwrap_or((word, "1"));
        vec![value.parse::<i32>().unwrap(); count.parse().unwrap()]
    };
    let expected: Vec<i32> = words(text, "out").into_iter().flat_map(repeat).collect();
    let cl = Cl::new();
    let (kernel, out) =
        (cl.build(text, &words(text, "options").join(" "))?.kernel("k"), cl.buffer(&vec![0; expected.len()]));
    let (global, local) =
        (if global.is_empty() { &[1] } else { &global[..] }, (!local.is_empty()).then_some(&local[..]));
    match (kernel.try_run(None, global, local, &[&out]), cl.take_messages(), out.read::<i32>()) {
        (CL_COMPLETE, messages, found) if messages.is_empty() && found == expected => Ok(()),
        (status, messages, found) => Err(format!("status {status}, {messages:?}, out: {found:?}")),
    }
}

#[test]
fn every_case_gives_what_its_comments_say() {
    on_each_path(|| {
        let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/cases").read_dir().unwrap();
        let paths: Vec<_> = cases.map(|entry| entry.unwrap().path()).collect();
        let problem = |path| Some(format!("{path:?}: {}\n", run(&std::fs::read_to_string(path).unwrap()).err()?));
        let report: String = paths.iter().filter_map(problem).collect();
        assert!(!paths.is_empty() && report.is_empty(), "\n{report}");
    });
}
