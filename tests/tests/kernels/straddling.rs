//! An access that is only partly in range moves just those bytes, and leaves the host's memory around it alone.

use davit_tests::sys::{CL_COMPLETE, CL_MEM_USE_HOST_PTR};
use davit_tests::{Cl, create, on_each_path};

/// The buffer is `LENGTH` bytes in the middle of the host's memory, which is otherwise `AROUND`.
const LENGTH: usize = 253;
const START: usize = 128;
const AROUND: u8 = 0xA5;

#[repr(align(128))]
struct Host([u8; 512]);

/// Runs a statement on bytes `p` that count up from 1. Gives them afterwards, the bytes of `out`, and what was said.
fn run(statement: &str, items: usize) -> (Vec<u8>, Vec<u8>, String) {
    let (cl, mut host) = (Cl::new(), Host([AROUND; 512]));
    let inside = &mut host.0[START..][..LENGTH];
    inside.iter_mut().zip(1..=u8::MAX).for_each(|(byte, number)| *byte = number);
    let start = inside.as_mut_ptr().cast();
    let bytes = cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, LENGTH, start)).unwrap());
    let out = cl.buffer(&[0u8; 256]);
    let kernel = cl.kernel(&format!(
        "kernel void k(global uchar *p, global uchar *out) {{
            int i = get_global_id(0);
            global uchar *volatile stored = p;
            {statement}
        }}"
    ));
    assert_eq!(kernel.try_run(None, &[items], None, &[&bytes, &out]), CL_COMPLETE);
    let found = (bytes.read(), out.read(), cl.take_messages().concat());
    assert!(host.0[..START].iter().chain(&host.0[START + LENGTH..]).all(|&byte| byte == AROUND), "{statement}");
    found
}

fn counting_up() -> Vec<u8> {
    (1..=LENGTH as u8).collect()
}

const TYPES: [(&str, usize); 5] = [("ushort", 2), ("float", 4), ("ulong", 8), ("uint4", 16), ("double8", 64)];

#[test]
fn a_read_gives_the_bytes_in_range() {
    on_each_path(|| {
        for ((ty, size), pointer) in TYPES.into_iter().zip(["p", "stored"].into_iter().cycle()) {
            let (_, out, said) = run(&format!("((global {ty} *)out)[i] = ((global {ty} *){pointer})[i];"), 256 / size);
            assert_eq!(out, [counting_up(), vec![0; 3]].concat(), "{ty}");
            assert!(pointer == "stored" || said.is_empty(), "{ty}: {said}");
            let (_, out, _) = run(&format!("*(global {ty} *)out = *(global {ty} *)({pointer} - 1);"), 1);
            assert_eq!(out[..size], (0..size as u8).collect::<Vec<_>>(), "{ty}");
        }
    });
}

#[test]
fn a_write_changes_the_bytes_in_range_and_is_reported() {
    on_each_path(|| {
        for ((ty, size), pointer) in TYPES.into_iter().zip(["stored", "p"].into_iter().cycle()) {
            let (bytes, _, said) = run(&format!("((global {ty} *){pointer})[i] = 0;"), 256 / size);
            assert!(bytes == [0; LENGTH] && said.contains("dropped"), "{ty}: {bytes:?}, {said}");
        }
        let (_, _, said) = run("*(global uint *)(p + 252) = 0;", 1);
        assert!(said.contains("which has 253 bytes; the bytes outside were dropped"), "{said}");
    });
}

#[test]
fn an_atomic_changes_the_bytes_in_range() {
    on_each_path(|| {
        let cases = [
            ("atomic_dec((global uint *)(p + 252));", 53),
            ("atomic_sub((global uint *)(stored + 252), i < 100);", 153),
            ("atomic_min((global uint *)(p + 252), 9 + i);", 9),
            ("atom_sub((global ulong *)(p + 248), 1ul << 32);", 53),
            ("if (i == 3) out[0] = atomic_cmpxchg((global uint *)(p + 252), 253, 1);", 1),
        ];
        for (statement, last) in cases {
            let (bytes, _, said) = run(statement, 200);
            assert_eq!((bytes, said), ([&counting_up()[..LENGTH - 1], &[last]].concat(), String::new()), "{statement}");
        }
        let (bytes, _, said) = run("atomic_xchg((global uint *)(p + 252), 0x107);", 1);
        assert!(bytes[252] == 7 && said.contains("the bytes outside were dropped"), "{said}");
    });
}
