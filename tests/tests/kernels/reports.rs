//! However accesses are joined or combined, a report names the line and the work-item that strayed.

use davit_tests::{Cl, on_each_path};

fn check(body: &str, expected: &str) {
    let cl = Cl::new();
    let kernel = cl.kernel(&format!("kernel void k(global int *p) {{ int i = get_global_id(0);\n{body}\n}}"));
    kernel.try_run(None, &[512], None, &[&cl.buffer(&[0; 1535])]);
    let messages = cl.take_messages();
    assert!(matches!(&messages[..], [only] if only.contains(expected)), "{body}: {messages:?}");
}

#[test]
fn a_stray_write_keeps_its_line_and_work_item() {
    on_each_path(|| {
        check(
            "p[3 * i] = 1;\np[3 * i + 2] = 2;\np[3 * i + 1] = 3;",
            ":3:1: in kernel \"k\", work-item (511, 0, 0) wrote 4",
        );
        check("if (i * i == 441) p[2000] = 1;", "work-item (21, 0, 0) wrote 4 bytes at offset 8000");
        check("if (i * i == 441) atomic_inc(p + 2000);", "work-item (21, 0, 0) wrote 4 bytes at offset 8000");
        check(
            "local int bins[8]; atomic_inc(bins + (i == 77) * 9);",
            "work-item (77, 0, 0) wrote 4 bytes at offset 36",
        );
    });
}
