//! Runs each file in `cases/` on every path. Its kernel is `k(global int *out)`, and comments say the rest:
//!
//! - `// options: ..` gives the build options;
//! - `// global: 64 2` and `// local: 8 1` give the launch, which is otherwise one work-item;
//! - `// out: ..` lines, joined, are what the buffer, which starts as zeros, must hold; `7*64` is 64 sevens.
//!
//! `docs/testing.md` has the comments that give a kernel other arguments, as the campaign's files do.

mod accesses;
mod guards;
mod reports;
mod straddling;
mod tallies;
mod traps;

use std::path::Path;

use davit_tests::case::Case;
use davit_tests::{Cl, on_each_path};

fn run(text: &str) -> Result<(), String> {
    let case = Case::parse(text)?;
    case.check(&case.run(&Cl::new())?)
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

/// Rotating the loop takes this case's pattern away.
#[test]
fn idle_work_items_read_through_no_address_that_they_never_made() {
    for path in davit_tests::paths() {
        davit_tests::in_own_process(&[path, &[("DAVIT_DISABLE_PASSES", "rotate")]].concat(), || {
            run(include_str!("cases/array_address_out_of_a_loop.cl")).unwrap();
        });
    }
}

/// So many masks live so long that Cranelift is given them on the stack.
#[test]
fn a_chain_of_two_thousand_choices_gives_each_work_item_its_own() {
    let choices: String = (0..2000).map(|it| format!("x == {it} ? out[64 + {}] + {it} : ", it % 8)).collect();
    let expected: String = (0..64).map(|item| format!("{} ", 31 * item)).collect();
    let kernel = format!(
        "kernel void k(global int *out) {{ int i = get_global_id(0), x = out[i] + 31 * i; out[i] = {choices} 0; }}"
    );
    on_each_path(|| run(&format!("// global: 64\n// out: {expected} 0*8\n{kernel}")).unwrap());
}
