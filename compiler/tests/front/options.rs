//! Build, compile and link options.

use davit_compiler::{Options, Source, Stage};

use crate::{assert_fails, build, program};

#[test]
fn wrong_options_are_named() {
    let cases = [
        ("-cl-no-such-option", Stage::Build, "'-cl-no-such-option' is unknown"),
        ("-w -D", Stage::Build, "'-D' needs a value"),
        ("-D -w", Stage::Build, "'-D' needs the name of a macro"),
        ("-I", Stage::Compile, "'-I' needs a value"),
        ("-cl-std=CL1.3", Stage::Build, "'-cl-std=CL1.3' names no supported version"),
        ("-I \"open", Stage::Build, "not closed"),
        ("-create-library", Stage::Build, "'-create-library' is only for linking"),
        ("-DA=1", Stage::Link, "'-DA=1' is not for linking"),
        ("-enable-link-options", Stage::Link, "needs '-create-library'"),
    ];
    for (text, stage, message) in cases {
        let error = Options::parse(text.as_bytes(), stage).unwrap_err();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn definitions_keep_their_punctuation() {
    let flags = r#"-DA -D B=f(1,2); -D "C=x + y" -D D="p q" -DE=\"s\" -D F(x)=#x -DG= -DH=1 -UH -DI='i' -DJ=a==b"#;
    let source = Source { name: "main.cl", text: b"A B C D E F(z) G H I J" };
    let (text, log) = davit_compiler::preprocess(source, &crate::options(flags, Stage::Build));
    assert_eq!((text.unwrap().trim(), &*log), (r#"1 f ( 1 , 2 ) ; x + y p q "s" "z" H 'i' a == b"#, ""));
}

#[test]
fn warnings_can_be_hidden_or_fatal() {
    let text = "#warning careful";
    let shown = build(text, "");
    assert!(shown.program.is_some() && shown.log.contains("warning: careful"));
    program(build(text, "-w"));
    program(build(text, "-w -Werror"));
    assert_fails(build(text, "-Werror"), "error: careful [-Werror]");
}

#[test]
fn options_reach_the_language() {
    let holds = |condition: &str, flags| program(build(format!("_Static_assert({condition});"), flags));
    holds("__OPENCL_C_VERSION__ == 120 && sizeof 1.0 == 8", "");
    holds("__OPENCL_C_VERSION__ == 110", "-cl-std=CL1.1");
    holds("__OPENCL_C_VERSION__ == CL_VERSION_3_0 && __opencl_c_fp64", "-cl-std=CL3.0");
    holds("sizeof 1.0 == 4", "-cl-single-precision-constant");
    holds("__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math -cl-mad-enable -O3 -Wall");
    let is_uniform = |flags| program(build("kernel void k() {}", flags)).kernels()[0].uniform_groups;
    assert_eq!(["", "-cl-std=CL2.0", "-cl-std=CL2.0 -cl-uniform-work-group-size"].map(is_uniform), [true, false, true]);
}
