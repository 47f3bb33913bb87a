//! Source as people save it builds like a clean file, as the main file and as a header.

use crate::{build, program};

const CLEAN: &str =
    "#define ADD(a, b) \\\n    a += b // (c)\n/* (c)\n */ kernel void k(global int *p) {\n    ADD(*p, 1);\n}\n";

fn forms() -> Vec<Vec<u8>> {
    let latin1 = CLEAN.bytes().map(|byte| if byte == b'c' { 0xA9 } else { byte }).collect();
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{FEFF}{CLEAN}"),
        CLEAN.trim_end().into(),
        CLEAN.replace("\\\n", "\\ \t\r\n"),
        format!("{CLEAN}\0\x1A"),
        CLEAN.replace("(c)", "\u{A9} \u{65E5}\u{672C}"),
    ];
    texts.into_iter().map(String::into_bytes).chain([latin1]).collect()
}

#[test]
fn as_a_source() {
    let clean = program(build(CLEAN, ""));
    for form in forms() {
        assert_eq!(program(build(&form, "")).digest(), clean.digest(), "{}", form.escape_ascii());
    }
}

#[test]
fn as_a_header_in_an_oddly_named_folder() {
    let folder = tempfile::Builder::new().prefix("my kernels (caf\u{E9}'s) ").tempdir().unwrap();
    let digest = |form: &[u8]| {
        std::fs::write(folder.path().join("k k.h"), form).unwrap();
        program(build("#include \"k k.h\"", &format!("-I\"{}\"", folder.path().display()))).digest()
    };
    let clean = digest(CLEAN.as_bytes());
    assert!(forms().iter().all(|form| digest(form) == clean));
    assert_ne!(digest(CLEAN.replace('1', "2").as_bytes()), clean);
}

#[test]
fn strings_keep_bytes_that_are_not_utf8() {
    program(build(b"_Static_assert(sizeof \"\xE9\x31\" == 3 && \"\xE9\x31\"[0] == '\xE9' && '\xE9' == -23);", ""));
}
