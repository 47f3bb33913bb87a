//! Every kind of stray access is harmless, and says what it did. `tests/generated` tries them in combination.

use davit_tests::sys::{CL_COMPLETE, CL_OUT_OF_RESOURCES};
use davit_tests::{Cl, on_each_path};

/// What a single work-item does to a buffer `p` of 8 ints, and the report.
const STRAYS: &[(&str, &str)] = &[
    ("vstore4((int4)0, 0, p + n + 5);", "wrote 16 bytes at offset 24 of argument 0 (\"p\"), which has 32 bytes"),
    ("((global long *)p)[4 * n] = 1;", "wrote 8 bytes at offset 32 of argument 0 (\"p\")"),
    ("put(p - n);", "at offset -4 of argument 0 (\"p\")"),
    ("global int *table[2] = {p, p}; table[n][1 << 30] = 1;", "which is in nothing that it may write"),
    (
        "atomic_inc((global int *)((global char *)p + n));",
        "atomically at offset 1 of argument 0 (\"p\"), which is misaligned",
    ),
    ("*(global int *)(ulong)&fixed[n] = 1;", "which it may only read"),
    (
        "int own[3] = {0}; own[3 * n] = 1; p[0] = own[n];",
        "at offset 12 of private variable \"own\", which has 12 bytes",
    ),
    ("local int a[2]; async_work_group_copy(a, p, 3 * n, 0); p[0] = a[0];", "at offset 8 of local variable \"a\""),
    ("local long16 a[2]; async_work_group_copy(a, (global long16 *)p, -n, 0); p[0] = a[1].x;", "local variable \"a\""),
    (
        "local int a[4]; async_work_group_copy_2D2D(a, 0, p, 0, 4, 2, 2, 2, 3 * n, 0); p[0] = a[0];",
        "at offset 16 of local",
    ),
    (
        "local char a[8]; a[0] = 0; async_work_group_copy_3D3D(p, 0, a, 0, 1, 1, 1, 2, 1, 0, 1, 32 * n, 0);",
        "at offset 32 of argument 0",
    ),
    (
        "local int a[2]; async_work_group_copy_3D3D(a, 0, p, 0, 4, -n, -n, -n, 1, 1, 1, 1, 0); p[0] = a[1];",
        "at offset 8 of local variable \"a\"",
    ),
];

fn launch(cl: &Cl, body: &str) -> (i32, String) {
    let kernel = cl.kernel(&format!(
        "constant int fixed[2] = {{1, 2}}; __attribute__((noinline)) void put(global int *p) {{ *p = 1; }} \
         kernel void k(global int *p, int n) {{ {body} }}"
    ));
    let buffer = cl.buffer(&[0; 8]);
    let status = kernel.try_run(None, &[1], None, &[&buffer, &1]);
    let messages = cl.take_messages().concat();
    assert_eq!(buffer.read::<i32>(), [0; 8], "{body}");
    (status, messages)
}

#[test]
fn a_stray_write_is_dropped_and_described() {
    on_each_path(|| {
        for (body, report) in STRAYS {
            let (status, message) = launch(&Cl::new(), body);
            let has_place = message.contains("<source>:1:") && message.contains("kernel \"k\", work-item (0, 0, 0)");
            assert!(status == CL_COMPLETE && has_place && message.contains(report), "{body}: {status}, {message}");
        }
    });
}

#[test]
fn a_kernel_past_a_limit_is_refused_with_the_reason() {
    let loops = |depth: usize| format!("{} p[n] = 0;", "for (int i = 0; i < n; i++) ".repeat(depth));
    assert_eq!(launch(&Cl::new(), &loops(128)), (CL_COMPLETE, String::new()));
    let huge = "int a[1 << 29]; a[n] = 0; p[0] = a[n * n];".to_owned();
    for (body, reason) in [(loops(129), "its loops nest more than 128 deep"), (huge, "MB of private memory")] {
        let (status, message) = launch(&Cl::new(), &body);
        assert!(status == CL_OUT_OF_RESOURCES && message.contains(reason), "{status}, {message}");
    }
}
