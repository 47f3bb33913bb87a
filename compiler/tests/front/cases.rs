//! Builds each file in `cases/`, whose comments say what to expect:
//!
//! - `// options: ..` gives the build options;
//! - `// error: ..` and `// warning: ..` are the diagnostics on their own lines, and there are no others;
//! - `// ir: ..` and `// not ir: ..` are in the text of the module, or are not;
//! - `// gives: ..` lines, joined, are the preprocessed source, which is then not compiled.

use std::path::Path;

use davit_compiler::{Source, Stage};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front");

/// The line number and the text of each comment with this label.
fn comments<'t>(text: &'t str, label: &str) -> Vec<(usize, &'t str)> {
    let lines = text.lines().zip(1..);
    let comments = lines.flat_map(|(line, number)| line.split("// ").skip(1).map(move |comment| (number, comment)));
    comments.filter_map(|(number, it)| Some((number, it.strip_prefix(label)?.strip_prefix(": ")?.trim()))).collect()
}

fn check_log(text: &str, log: &str, problems: &mut Vec<String>) {
    for level in ["error", "warning"] {
        let mut expected = comments(text, level);
        let reported = log.lines().filter(|line| line.starts_with("main.cl:") || line.starts_with(level));
        for line in reported.filter(|line| line.contains(&format!("{level}: "))) {
            let is_it = |(number, message): &(usize, &str)| {
                line.starts_with(&format!("main.cl:{number}:")) && line.contains(message)
            };
            match expected.iter().position(is_it) {
                Some(index) => _ = expected.remove(index),
                None => problems.push(format!("unexpected {line}")),
            }
        }
        problems.extend(expected.iter().map(|(number, message)| format!("no {level} on line {number}: {message}")));
    }
}

fn problems(text: &str) -> Vec<String> {
    let flags: Vec<_> = comments(text, "options").into_iter().map(|(_, flags)| flags).collect();
    let flags = format!("{} -I \"{FOLDER}/headers\"", flags.join(" "));
    let (mut problems, gives) = (Vec::new(), comments(text, "gives"));
    if !gives.is_empty() {
        let source = Source { name: "main.cl", text: text.as_bytes() };
        let (output, log) = davit_compiler::preprocess(source, &crate::options(&flags, Stage::Build));
        check_log(text, &log, &mut problems);
        let output = output.unwrap_or_default().replace('\n', " ");
        let mut rest = output.as_str();
        for (number, tokens) in gives {
            match rest.strip_prefix(&format!("{tokens} ")) {
                Some(after) => rest = after,
                None => return vec![format!("line {number} gives: {rest}")],
            }
        }
        problems.extend((!rest.is_empty()).then(|| format!("more output: {rest}")));
        return problems;
    }
    let built = crate::build(text, &flags);
    check_log(text, &built.log, &mut problems);
    assert_eq!(built.program.is_some(), !built.log.contains("error: "));
    let module = built.program.map(|program| program.module().to_string()).unwrap_or_default();
    for (label, is_wanted) in [("ir", true), ("not ir", false)] {
        let wrong = comments(text, label).into_iter().filter(|(_, fragment)| module.contains(fragment) != is_wanted);
        problems.extend(wrong.map(|(number, fragment)| format!("line {number} fails, {label}: {fragment}\n{module}")));
    }
    problems
}

#[test]
fn every_case_gives_what_its_comments_say() {
    let (mut report, mut count) = (String::new(), 0);
    for entry in Path::new(FOLDER).join("cases").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        report.extend(problems(&text).iter().map(|it| format!("{}: {it}\n", path.file_name().unwrap().display())));
        count += 1;
    }
    assert!(count > 0 && report.is_empty(), "\n{report}");
}

#[test]
fn a_diagnostic_quotes_its_line() {
    let log = crate::build("kernel void k(global int *p) {\n\tp[0] = missing;\n}", "").log;
    let message = "main.cl:2:9: error: use of undeclared identifier 'missing'";
    assert_eq!(log, format!("{message}\n    2 | \tp[0] = missing;\n      | \t       ^\n1 error generated.\n"));
}

#[test]
fn line_directives_rename_diagnostics_and_spans() {
    let log = crate::build("#line 70 \"blur.cl\"\n\nint f(void) { return x; }", "").log;
    assert!(log.starts_with("blur.cl:71:22: error: use of undeclared identifier 'x'\n   71 | int f(void)"), "{log}");
}

#[test]
fn kernels_describe_their_arguments() {
    let text = "typedef struct { int a; float3 b; } Pair; struct Tag { char c[3]; }; enum Mode { FAST };
        kernel __attribute__((reqd_work_group_size(2, 1 + 2, 4), vec_type_hint(unsigned int)))
        void k(global const unsigned *restrict a, constant Pair *b, local volatile float4 c[], const Pair d,
               struct Tag e, enum Mode f, write_only image2d_t g, sampler_t h, unsigned char i, int3 j) {}";
    let program = crate::program(crate::build(text, ""));
    let kernel = &program.kernels()[0];
    let describe = |arg: &davit_ir::KernelArg| {
        let flags = [(arg.is_const, " const"), (arg.is_restrict, " restrict"), (arg.is_volatile, " volatile")];
        let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        format!("{} {} {:?}{flags}", arg.name, arg.type_name, arg.kind)
    };
    let expected = [
        "a uint* Pointer(Global) const restrict",
        "b Pair* Pointer(Constant) const",
        "c float4* Pointer(Local) volatile",
        "d Pair Aggregate { bytes: 32, align: 16 }",
        "e struct Tag Aggregate { bytes: 3, align: 1 }",
        "f enum Mode Value { bytes: 4 }",
        "g image2d_t Image(D2, WriteOnly)",
        "h sampler_t Sampler",
        "i uchar Value { bytes: 1 }",
        "j int3 Value { bytes: 16 }",
    ];
    assert_eq!(kernel.args.iter().map(describe).collect::<Vec<_>>(), expected);
    assert_eq!(kernel.attributes, "reqd_work_group_size(2,3,4) vec_type_hint(uint)");
    assert_eq!((kernel.required_group, kernel.uniform_groups), (Some([2, 3, 4]), true));
}
