//! What is kept for a debugger, and when.

use davit_compiler::abi::{Policy, Schedule};
use davit_compiler::{Backend, Detail, Program, Source, Stage, Target, Variant};

use crate::{build, compile, link, on_compiler_stack, options, program};

const SOURCE: &str = "
int twice(int n);
kernel void turn(global float *p) {
    local float tile[64];
    size_t i = get_local_id(0);
    for (int k = 0; k < ({ int trips = twice(2); trips; }); k++) {
        tile[i] = sqrt(p[get_global_id(0)]) + \\
            k;
        barrier(CLK_LOCAL_MEM_FENCE);
        p[get_global_id(0)] = tile[63 - i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}";
const TWICE: &str = "\nint twice(int n) { return 2 * n; }";

fn variant() -> Variant {
    let (schedule, policy) = (Schedule::Groups([64, 1, 1]), Policy::default());
    Variant { schedule, dims: 1, small: true, interior: false, disjoint: true, constants: vec![], policy }
}

#[test]
fn only_both_options_ask_for_steps_and_a_binary_keeps_them() {
    let cases = [("", Detail::Nothing), ("-cl-opt-disable", Detail::Nothing), ("-g", Detail::Lines)];
    for (flags, detail) in cases.into_iter().chain([("-cl-opt-disable -g", Detail::Steps)]) {
        let built = program(build([SOURCE, TWICE].concat(), flags));
        for it in [&Program::from_binary(&built.to_binary()).unwrap(), &built] {
            assert_eq!((it.detail(), it.has_steps()), (detail, detail == Detail::Steps), "{flags}");
        }
    }
}

#[test]
fn a_debugger_leaves_no_trace_in_a_binary() {
    let text = [SOURCE, TWICE].concat();
    let watched = options("", Stage::Build).with_detail(Detail::Steps);
    let watched = program(davit_compiler::build(Source { name: "main.cl", text: text.as_bytes() }, &watched));
    assert!(watched.has_steps());
    assert_eq!(watched.source_text(0).unwrap(), text.as_bytes());
    assert_eq!(watched.to_binary(), program(build(&text, "")).to_binary());
    assert!(Program::from_binary_with(include_bytes!("version-1.bin"), Detail::Steps, None).unwrap().has_steps());
}

#[test]
fn lines_change_no_instruction() {
    on_compiler_stack(|| {
        let built = program(build([SOURCE, TWICE].concat(), ""));
        for backend in [Backend::Wide, Backend::Cranelift, Backend::Plain] {
            let target = Target::host(Some(backend), None);
            let usual = built.generate(0, &variant(), target).unwrap().code;
            let mapped = built.generate_mapped(0, &variant(), target).unwrap().code;
            assert_eq!(usual.bytes, mapped.bytes);
            assert_eq!((usual.maps.len(), mapped.maps.len()), (0, mapped.symbols.len()));
        }
    });
}

#[test]
fn linked_units_keep_their_own_files_whichever_have_notes() {
    on_compiler_stack(|| {
        const STEPS: &str = "-g -cl-opt-disable";
        for (flags, wanted) in [([STEPS, STEPS], &[0, 1][..]), (["", STEPS], &[1]), ([STEPS, ""], &[0])] {
            let units = [compile("main.cl", SOURCE, flags[0]), compile("twice.cl", TWICE, flags[1])];
            let linked = program(link(&[&units[0], &units[1]], ""));
            let blob = linked.generate_mapped(0, &variant(), Target::host(None, None)).unwrap();
            let mut files: Vec<u16> =
                blob.manifest.steps.iter().flat_map(|it| &it.stops).map(|it| it.point.span.file).collect();
            files.dedup();
            assert_eq!(files, wanted);
            let object = linked.describe(&blob, 0x1000, &[b"main.cl".into(), b"twice.cl".into()]).unwrap();
            assert!(object.starts_with(b"\x7fELF"));
        }
    });
}
