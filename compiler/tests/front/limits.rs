//! Source just below each limit builds, and source far past it is refused with a message that names the limit.

use crate::{assert_fails, build, on_compiler_stack, program};

fn kernel(body: &str) -> String {
    format!("#define ID(x) x\nint f(int x) {{ return x; }}\nkernel void k(global int *p, int n) {{ {body} }}")
}

/// Text before, what opens, the innermost, what closes, and text after.
const NESTS: &[[&str; 5]] = &[
    ["*p = ", "(", "n", ")", ";"],
    ["*p = ", "- ", "n", "", ";"],
    ["*p = ", "(int)", "n", "", ";"],
    ["*p = ", "f(", "n", ")", ";"],
    ["*p = ", "p[", "n", "]", ";"],
    ["*p = ", "sizeof ", "n", "", ";"],
    ["*p = ", "n ? 1 : ", "n", "", ";"],
    ["*p = ", "({", "n", ";})", ";"],
    ["", "n = ", "1", "", ";"],
    ["", "{", "n++;", "}", ""],
    ["", "if (n) ", "n++;", "", ""],
    ["", "while (n) ", "n++;", "", ""],
    ["", "switch (n) default: ", "n++;", "", ""],
    ["int ", "(", "a", ")", ";"],
    ["int ", "*", "a", "", ";"],
    ["int a", "[1]", "", "", ";"],
    ["int a = ", "{", "n", "}", ";"],
    ["", "struct { ", "int a;", "} a;", ""],
    ["", "__typeof__(", "n", ")", " a;"],
    ["\n#if ", "(", "1", ")", "\n#endif\n"],
    ["\n#if ", "!", "1", "", "\n#endif\n"],
];

#[test]
fn nesting_is_limited() {
    on_compiler_stack(|| {
        for [before, open, inner, close, after] in NESTS {
            let nest = |depth| kernel(&[*before, &open.repeat(depth), inner, &close.repeat(depth), after].concat());
            program(build(nest(1000), ""));
            assert_fails(build(nest(50_000), ""), "the depth of nesting exceeds the limit of 4096");
        }
        let uses = |depth| kernel(&format!("*p = {}n{};", "ID(".repeat(depth), ")".repeat(depth)));
        program(build(uses(1000), ""));
        assert_fails(build(uses(100_000), ""), "exceeds the limit of");
    });
}

#[test]
fn chains_are_not_nesting() {
    on_compiler_stack(|| {
        let cases: String = (0..20_000).map(|value| format!("case {value}: ")).collect();
        program(build(kernel(&format!("switch (n) {cases} n++;")), ""));
        program(build(kernel(&format!("{} n++;", "if (n) n--; else ".repeat(20_000))), ""));
        for link in [" + n", " && n", ", n++"] {
            program(build(kernel(&format!("*p = n{};", link.repeat(45_000))), ""));
            assert_fails(build(kernel(&format!("*p = n{};", link.repeat(100_001))), ""), "the number of operators");
        }
    });
}

#[test]
fn macro_expansion_is_limited() {
    let doubling =
        |first: &str, step: &dyn Fn(usize) -> String| first.to_owned() + &(1..60).map(step).collect::<String>();
    let twice = |level: usize| format!("#define M{level} M{0} M{0}\n", level - 1);
    assert_fails(build(doubling("#define M0 a b c d e f g h\n", &twice) + "M59", ""), "tokens after preprocessing");
    let long_and_empty = format!("#define M0(x) {}\n#define M1 M0()\n", "x ".repeat(1000));
    let twice_more = |level| twice(level + 1);
    assert_fails(build(doubling(&long_and_empty, &twice_more) + "M59", ""), "steps of macro expansion");
    let glued = |level: usize| format!("#define M{level}(x) M{}(x##x)\n", level - 1);
    assert_fails(build(doubling("", &glued) + "M59(a)", ""), "steps of macro expansion");
}

#[test]
fn includes_are_limited() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("self.h"), "#include \"self.h\"").unwrap();
    let twice = "#if __INCLUDE_LEVEL__ < 60\n#include \"twice.h\"\n#include \"twice.h\"\n#endif";
    std::fs::write(folder.path().join("twice.h"), twice).unwrap();
    let flags = format!("-I \"{}\"", folder.path().display());
    assert_fails(build("#include \"self.h\"", &flags), "the depth of #include exceeds the limit of 200");
    assert_fails(build("#include \"twice.h\"", &flags), "the size of the source and its headers");
    assert_fails(build(format!("#include \"{}\"", folder.path().display()), ""), "file not found");
}

#[test]
fn sizes_are_limited() {
    assert_fails(build(kernel("int a[1L << 40][1L << 40];"), ""), "array is too large");
    assert_fails(build("constant char a[] = {[1L << 40] = 1};", ""), "the size of initialized data");
    assert_fails(
        build("constant char a[] = {[0 ... 1L << 40] = 1};", ""),
        "elements that ranges and strings initialize",
    );
    program(build(kernel("int a[1L << 32] = {1}; *p = a[n];"), ""));
}

#[test]
fn a_log_stays_short() {
    let log = build(kernel(&"n = p.x;\n".repeat(1000)), "").log;
    assert!(log.contains("too many errors") && log.lines().count() < 70, "{log}");
    let log = build(kernel(&"n /= 0;".repeat(1000)), "").log;
    assert!(log.ends_with("1000 warnings generated.\n") && log.len() < 100_000, "{log}");
}
