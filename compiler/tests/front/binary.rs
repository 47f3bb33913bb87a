//! Program binaries.

use davit_compiler::{Program, ProgramKind};
use davit_ir::ArgKind;

use crate::{build, compile, link, program};

const MAIN: &str = "#define SCALE 3
    #pragma pack(push, 1)
    typedef struct { char c; float f; } Packed;
    #pragma pack(pop)
    float helper(float);
    kernel void sample(global float *out, Packed in) {
        #pragma OPENCL FP_CONTRACT OFF
        #pragma unroll
        for (int i = 0; i < 4; i++) out[i] = helper(in.f) * SCALE + 0.5;
    }";
const HELPER: &str = "#line 10 \"helper.h\"\nfloat helper(float x) { return x + sizeof \"\\x41\"; }";

fn linked() -> Program {
    let main = compile("main.cl", MAIN, "-cl-std=CL3.0 -cl-single-precision-constant");
    program(link(&[&main, &compile("helper.cl", HELPER, "")], ""))
}

#[track_caller]
fn assert_same(loaded: &Program, original: &Program) {
    assert_eq!(
        (loaded.kind(), loaded.digest(), loaded.kernels()),
        (original.kind(), original.digest(), original.kernels())
    );
    assert_eq!(loaded.module().to_string(), original.module().to_string());
}

#[test]
fn every_kind_of_program_comes_back_the_same() {
    let object = compile("main.cl", MAIN, "");
    let library = program(link(&[&object], "-create-library"));
    for original in [object, library, linked(), program(build(format!("{MAIN}\n{HELPER}"), "-cl-fast-relaxed-math"))] {
        let loaded = Program::from_binary(&original.to_binary()).unwrap();
        assert_same(&loaded, &original);
        assert_eq!(loaded.to_binary(), original.to_binary());
    }
}

#[test]
fn bytes_that_are_not_utf8_come_back_the_same() {
    let source = b"__attribute__((unheard_of(\xD2, \\\x80, @\x80\x80, \xC3\x97\x80))) kernel void k(global char *p) {
        _Static_assert(sizeof \"\xDC\\\xDC\\\\\xDC\" == 5 && '\\\xDC' == '\\334', \"one byte each\");
        p[0] = \"\\\xDC\"[p[1]];
    }";
    let original = program(build(source, ""));
    assert_same(&Program::from_binary(&original.to_binary()).unwrap(), &original);
}

/// The file was written by the first release, and must open in every later one.
#[test]
fn the_sample_of_version_1_opens() {
    let loaded = Program::from_binary(include_bytes!("version-1.bin")).unwrap();
    assert_eq!(loaded.kind(), ProgramKind::Executable);
    assert_eq!(loaded.module().to_string(), linked().module().to_string());
}

/// Release 0.1.0 made the binary of the source beside it, which asserts that release's layouts and values.
#[test]
fn a_unit_of_version_1_keeps_its_edition() {
    assert!(build(include_str!("first-edition.cl"), "").program.is_none());
    let loaded = Program::from_binary(include_bytes!("first-edition.bin")).unwrap();
    assert_eq!(loaded.kernels()[0].args[1].kind, ArgKind::Aggregate { bytes: 128, align: 128 });
    assert_same(&Program::from_binary(&loaded.to_binary()).unwrap(), &loaded);

    let fresh = "typedef struct { int a; } __attribute__((aligned)) S; kernel void fresh(S s) {}";
    let mixed = program(link(&[&loaded, &compile("fresh.cl", fresh, "")], ""));
    assert_eq!(mixed.kernels()[1].args[0].kind, ArgKind::Aggregate { bytes: 16, align: 16 });
    assert_same(&Program::from_binary(&mixed.to_binary()).unwrap(), &mixed);
}

/// Release 0.1.0 made the binary of the assembly beside it.
#[test]
fn spirv_of_version_1_opens_with_what_is_now_refused() {
    let loaded = Program::from_binary(include_bytes!("first-edition-spirv.bin")).unwrap();
    assert_eq!(loaded.kernels()[0].name, "sample");
    assert_same(&Program::from_binary(&loaded.to_binary()).unwrap(), &loaded);
}

#[test]
fn any_damage_is_refused() {
    let binary = linked().to_binary();
    for at in 0..binary.len() {
        assert!(Program::from_binary(&binary[..at]).is_err());
        let mut flipped = binary.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(Program::from_binary(&flipped).is_err());
    }
    let mut later = binary;
    later[8] = 9;
    assert!(Program::from_binary(&later).unwrap_err().contains("format version 9"));
}

#[test]
fn the_digest_follows_all_that_decides_the_module() {
    let digest =
        |text: &str, flags| program(build(format!("kernel void k(global float *p) {{ {text} }}"), flags)).digest();
    let plain = digest("*p = N;", "-DN=1.0");
    assert_eq!(digest("*p = N;", "-DN=1.0 -DUNUSED -w"), plain);
    let others = [
        digest("*p = N;", "-DN=2.0"),
        digest("\n*p = N;", "-DN=1.0"),
        digest("*p = N;", "-DN=1.0 -cl-fast-relaxed-math"),
        digest("*p = N;", "-DN=1.0 -cl-single-precision-constant"),
        digest("*p = N;", "-DN=1.0 -cl-std=CL2.0"),
    ];
    assert!(!others.contains(&plain));
}
