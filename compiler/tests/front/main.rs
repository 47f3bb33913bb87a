//! Tests of the front end, the linker and program binaries, through the compiler's public functions.

mod binary;
mod cases;
mod debug;
mod limits;
mod link;
mod options;
mod saved;

use davit_compiler::{Built, Options, Program, STACK_BYTES, Source, Stage};
use davit_ir::Level;

fn options(text: &str, stage: Stage) -> Options {
    Options::parse(text.as_bytes(), stage).unwrap()
}

/// Checks the IR of whatever was built.
fn verified(built: Built) -> Built {
    if let Some(program) = &built.program {
        davit_ir::verify(program.module(), Level::Source).unwrap_or_else(|problem| panic!("{problem}"));
    }
    built
}

fn build(text: impl AsRef<[u8]>, flags: &str) -> Built {
    verified(davit_compiler::build(Source { name: "main.cl", text: text.as_ref() }, &options(flags, Stage::Build)))
}

fn compile(name: &str, text: &str, flags: &str) -> Program {
    let source = Source { name, text: text.as_bytes() };
    program(verified(davit_compiler::compile(source, &[], &options(flags, Stage::Compile))))
}

fn link(inputs: &[&Program], flags: &str) -> Built {
    verified(davit_compiler::link(inputs, &options(flags, Stage::Link)))
}

#[track_caller]
fn program(built: Built) -> Program {
    assert_eq!(built.log, "");
    built.program.unwrap()
}

#[track_caller]
fn assert_fails(built: Built, message: &str) {
    assert!(built.program.is_none() && built.log.contains(message), "wanted '{message}', got:\n{}", built.log);
}

fn on_compiler_stack(test: fn()) {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(test).unwrap();
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}
