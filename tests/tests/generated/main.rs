//! Seeded random kernels, on every path. `SEEDS=1000..9000 cargo test --workspace --test generated` runs others
//! than the usual few hundred.

mod evaluate;
mod flatten;
mod generate;
mod memory;
mod print;
mod program;
mod shrink;
mod value;
mod wild;
mod worker;

use std::ops::Range;

use crate::program::Program;
use crate::value::read_lane;
use crate::worker::{CANARY, Finished, Job, Worker};

/// A test stops after this many failures.
const MOST_FAILURES: usize = 4;
const SHRINKING_ATTEMPTS: usize = 4000;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return usual };
    let (start, end) = text.split_once("..").expect("SEEDS is a range, such as 0..2000");
    start.parse().unwrap()..end.parse().unwrap()
}

/// The first valid program for a seed, with what it leaves in its buffers.
fn valid_program(seed: u64) -> (Program, Vec<Vec<u8>>) {
    let programs = (0..100).map(|attempt| generate::generate(seed * 100 + attempt));
    let mut valid = programs.filter_map(|program| evaluate::evaluate(&program).ok().map(|buffers| (program, buffers)));
    valid.next().expect("most programs are valid")
}

fn job(program: &Program) -> Job {
    let launch = program.launch.clone();
    let is_ragged = launch.global.iter().zip(launch.local).any(|(global, local)| global % local != 0);
    Job {
        source: print::source(program),
        options: if is_ragged { "-cl-std=CL3.0" } else { "" }.into(),
        launch,
        arguments: program.arguments(),
        buffers: program.buffers.iter().map(|(_, bytes)| bytes.clone()).collect(),
    }
}

/// What goes wrong on a worker's path, if anything. NaNs count as equal.
fn fault(worker: &mut Worker, program: &Program, expected: &[Vec<u8>]) -> Option<String> {
    let finished = match worker.run(&job(program)) {
        Ok(finished) if finished.failure.is_none() => finished,
        Ok(finished) => return finished.failure,
        Err(problem) => return Some(problem),
    };
    let mut buffers = program.buffers.iter().zip(expected).zip(&finished.buffers).enumerate();
    buffers.find_map(|(buffer, (((elem, _), expected), actual))| {
        let [expected, actual] = [expected, actual].map(|bytes| bytes.chunks(elem.bytes()).map(read_lane));
        let mut wrong =
            expected.zip(actual).enumerate().filter(|&(_, (a, b))| a != b && !(elem.is_nan(a) && elem.is_nan(b)));
        let (index, (expected, actual)) = wrong.next()?;
        Some(format!(
            "wrong result: scalar {index} of buffer {buffer} is {actual:#x}, not {expected:#x}; {} more differ",
            wrong.count()
        ))
    })
}

/// Shrinks a program while its fault stays of the same kind, and describes it.
fn report(workers: &mut [Worker], failing: usize, program: Program, first_fault: &str) -> String {
    let kind = |fault: &str| fault.split(':').next().map(str::to_owned);
    let attempts = if first_fault == "hang" { 0 } else { SHRINKING_ATTEMPTS };
    let fault_of = |worker: &mut Worker, program: &Program| fault(worker, program, &evaluate::evaluate(program).ok()?);
    let fails =
        |program: &Program| fault_of(&mut workers[failing], program).is_some_and(|it| kind(&it) == kind(first_fault));
    let program = shrink::shrink(program, attempts, fails);
    let outcome = |worker: &mut Worker| {
        let fault = fault_of(worker, &program).unwrap_or("right".into());
        format!("// {:?}: {fault}\n", worker.path)
    };
    let (outcomes, job) = (workers.iter_mut().map(outcome).collect::<String>(), job(&program));
    format!("{outcomes}// {:?} {}\n// {:?}\n{}", job.launch, job.options, job.arguments, job.source)
}

#[test]
fn race_free_kernels_agree_with_the_evaluator() {
    let Some(mut workers) = Worker::all() else { return };
    let mut failures = Vec::new();
    for seed in seeds(0..300) {
        let (program, expected) = valid_program(seed);
        let mut faults = workers.iter_mut().map(|worker| fault(worker, &program, &expected)).enumerate();
        if let Some((failing, fault)) = faults.find_map(|(index, fault)| Some((index, fault?))) {
            println!("// Seed {seed}: {fault}\n{}", report(&mut workers, failing, program, &fault));
            failures.push(seed);
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}

/// What a wild kernel has harmed, if anything. It may fail its own command, for a null pointer or a barrier.
fn harm(worker: &mut Worker, job: &Job, witness: Option<i32>) -> Option<String> {
    let Finished { buffers, failure } = match worker.run(job) {
        Ok(finished) => finished,
        Err(problem) => return Some(problem),
    };
    let is_witnessed = |value: i32| buffers[0].chunks(4).all(|found| found == value.to_le_bytes());
    match failure {
        Some(message) if !message.contains("null pointer") && !message.contains("this barrier") => Some(message),
        None if !witness.is_none_or(is_witnessed) => Some("a witness has changed".into()),
        _ if buffers.iter().any(|bytes| bytes.windows(4).any(|it| it == &CANARY[..4])) => {
            Some("a canary was read".into())
        }
        _ => None,
    }
}

/// The paths take the seeds in turn.
#[test]
fn wild_kernels_do_no_harm() {
    let Some(mut workers) = Worker::all() else { return };
    let paths = workers.len();
    let is_harmful = |&seed: &u64| {
        let ((job, witness), worker) = (wild::generate(seed), &mut workers[seed as usize % paths]);
        let Some(harm) = harm(worker, &job, witness) else { return false };
        println!(
            "// Seed {seed} on {:?}: {harm}\n// {:?}\n// {:?}\n{}",
            worker.path, job.launch, job.arguments, job.source
        );
        true
    };
    let failures: Vec<u64> = seeds(0..400).filter(is_harmful).take(MOST_FAILURES).collect();
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}
