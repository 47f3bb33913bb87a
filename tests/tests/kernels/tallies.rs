//! Buffers that a kernel only counts into, which each thread copies, and launches that repeat an earlier one.

use std::ptr::{null, null_mut};

use davit_tests::{Cl, must, on_each_path};

#[test]
fn every_threads_counts_reach_the_buffer() {
    on_each_path(|| {
        let cl = Cl::new();
        let kernel = cl.kernel(
            "kernel void k(global int *count, global int *least, global ulong *most, global uint *bits) {
                int i = get_global_id(0);
                atomic_add(count + i % 3, 2);
                if (i & 1) atomic_dec(count + 2);
                atomic_min(least + i % 2, 5 - i);
                atom_max(most + 1, (ulong)i << 32);
                atomic_and(bits + i % 2, ~(1u << i % 8));
            }",
        );
        let (count, least) = (cl.buffer(&[1, 2, 3, 4, 5]), cl.buffer(&[0, -70_000, 9]));
        let (most, bits) = (cl.buffer(&[3u64, 4]), cl.buffer(&[u32::MAX; 3]));
        kernel.run(&[60_000], None, &[&count, &least, &most, &bits]);
        assert_eq!(count.read::<i32>(), [40_001, 40_002, 10_003, 4, 5]);
        assert_eq!(least.read::<i32>(), [5 - 59_998, -70_000, 9]);
        assert_eq!(most.read::<u64>(), [3, 59_999 << 32]);
        assert_eq!(bits.read::<u32>(), [!0x55, !0xaa, !0]);
    });
}

#[test]
fn a_repeated_launch_sees_new_arguments_and_reports_its_own_faults() {
    let cl = Cl::new();
    let (kernel, data) =
        (cl.kernel("kernel void k(global int *p, int n) { p[get_global_id(0)] += n; }"), cl.buffer(&[0; 3]));
    for (step, sizes) in [(1, [2usize, 2, 1]), (10, [1, 4, 4])] {
        kernel.set(&[&data, &step]);
        for size in sizes {
            must!(clEnqueueNDRangeKernel(cl.queue, kernel.raw, 1, null(), &size, null(), 0, null(), null_mut()));
        }
    }
    assert_eq!(data.read::<i32>(), [33, 22, 20]);
    assert_eq!(cl.take_messages().len(), 2);
}

#[test]
fn a_kernel_that_counts_sees_the_buffers_own_address() {
    on_each_path(|| {
        let cl = Cl::new();
        let (count, addresses) = (cl.buffer(&[0]), cl.buffer(&[0u64; 4096]));
        let note = "addresses[get_global_id(0)] = (ulong)count;";
        let seen = ["", "atomic_inc(count);"].map(|counting| {
            let source = format!("kernel void k(global int *count, global ulong *addresses) {{ {counting} {note} }}");
            cl.kernel(&source).run(&[4096], None, &[&count, &addresses]);
            addresses.read::<u64>()
        });
        assert!(seen[0] == seen[1]);
    });
}
