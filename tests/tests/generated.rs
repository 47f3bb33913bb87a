//! A quick sample of each of the campaign's generators, on every path.

use std::path::PathBuf;
use std::process::Command;

use davit_tests::{library_path, succeed};

/// Where failures are left, shrunk.
const OUT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/campaign");

fn campaign() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_campaign"));
    // The compiler's own checks make it several times slower.
    command.args(["--jobs", "1", "--stop-after", "4", "--patience", "60", "--library"]).arg(library_path());
    command
}

fn sample(generator: &str, kernels: u32) {
    let printed =
        succeed(campaign().args(["--generators", generator, "--kernels", &kernels.to_string(), "--out", OUT]));
    let row = printed.stdout.lines().find(|line| line.starts_with(generator)).expect("the summary has a row");
    assert_eq!(row.split_whitespace().take(3).collect::<Vec<_>>(), [generator, &kernels.to_string(), "0"]);
}

macro_rules! samples {
    ($($generator:ident: $kernels:literal,)*) => {
        $(#[test]
        fn $generator() {
            sample(stringify!($generator), $kernels);
        })*

        #[test]
        fn every_generator_has_a_sample() {
            let refusal = campaign().args(["--generators", "?"]).output().unwrap().stderr;
            let (refusal, names) = (String::from_utf8(refusal).unwrap(), [$(stringify!($generator)),*].join(", "));
            assert!(refusal.contains(&format!("[possible values: {names}]")), "{refusal}");
        }
    };
}

samples! {
    evaluated: 300,
    wild: 400,
    exchange: 60,
    meetings: 60,
    atomics: 100,
    edges: 40,
    recursion: 40,
    rows: 60,
    uniform: 60,
    differences: 100,
    records: 100,
    indices: 60,
    walks: 50,
    arithmetic: 50,
    maths: 20,
    groups: 40,
    pointers: 40,
    images: 25,
    calls: 25,
    children: 25,
    spirv: 10,
}

#[test]
fn a_written_case_runs_as_it_is_and_fails_once_its_kernel_changes() {
    let folder = tempfile::tempdir().unwrap();
    let generators = "evaluated,wild,atomics,images,pointers";
    succeed(campaign().args(["--generators", generators, "--kernels", "15", "--keep", "--out"]).arg(folder.path()));
    let files: Vec<PathBuf> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(succeed(campaign().arg("--replay").args(&files)).stdout.matches(": right").count(), 15);

    succeed(campaign().args(["--generators", "exchange", "--kernels", "1", "--keep", "--out"]).arg(folder.path()));
    let file = folder.path().join("exchange_0.cl");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("out[g] = v;", "out[g] = v + 1;")).unwrap();
    let output = campaign().arg("--replay").arg(&file).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("wrong result: in buffer 0"));
}
