//! The text form reads back what it printed, and the verifier refuses what breaks its rules.

use davit_ir::{Level, parse, verify};

const SAMPLE: &str = r#"file "a b.cl"
object0 "table" constant 16 align 8 export init 0100000002 at 8 object0
kernel "twice" fn0 (global "p", image.2d.read "picture")
fn0 "twice" -> void export {
  slot0 "window" 64 align 4
  var0 i32
b0(v0: ptr, v1: ptr):
  v2: f32x2 = load.volatile v0 @0:3:12
  v3: f32x2 = map.fn1 v2
  store slot0:ptr, v3
  copy.16.8 slot0:ptr, object0:ptr
  set.var0 -1:i32
  branch 1:bool, b1([1 2]:i32x2), b1(0:i32x2)
b1(v4: i32x2) cold unroll:
  return
}
fn1 "scale" -> f32 inline {
b0(v0: f32):
  v1: f32 = fma v0, 1e-7:f32, 0x7fc00000:f32
  return v1
}
"#;

#[test]
fn prints_what_it_read() {
    let module = parse(SAMPLE).unwrap();
    assert_eq!(verify(&module, Level::Source), Ok(()));
    assert_eq!(module.to_string(), SAMPLE);
}

#[test]
fn refuses_broken_functions() {
    for (from, to, message) in [
        ("fma v0,", "fma v1,", "not defined there"),
        ("1e-7:f32", "1e-7:f64", "wrong types"),
        ("b1(0:i32x2)", "b1", "b0 ends with"),
        ("return v1", "return", "b0 ends with"),
        ("map.fn1", "call.fn1", "wrong types"),
        ("set.var0 -1:i32", "v9: bool = any 1:boolx4", "not allowed"),
    ] {
        let problem = verify(&parse(&SAMPLE.replace(from, to)).unwrap(), Level::Source).unwrap_err();
        assert!(problem.contains(message), "{to}: {problem}");
    }
}

#[test]
fn names_the_line_that_it_cannot_read() {
    assert_eq!(parse("\nfn0 \"f\" -> i33 {").unwrap_err(), "line 2: cannot read `fn0 \"f\" -> i33 {`");
}
