//! What it costs to build a kernel and to launch one, through the ICD loader: `cargo bench`.

use std::ptr::{null, null_mut};

use criterion::{Criterion, criterion_group, criterion_main};
use davit_tests::{Cl, must};

const ITEMS: usize = 64;
const SMALL: &str = "kernel void k(global float *p) { p[get_global_id(0)]++; }";
const MATHS: &str = "kernel void k(global float *p) {
    float x = p[get_global_id(0)];
    p[get_global_id(0)] = pow(x, 2.2f) + sin(x) * exp(-x) + atan2(x, 3.0f);
}";
const BARRIERS: &str = "kernel void k(global float *p) {
    local float part[64];
    uint l = get_local_id(0);
    part[l] = p[get_global_id(0)];
    for (uint s = 32; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) part[l] += part[l + s];
    }
    if (l == 0) p[get_global_id(0)] = part[0];
}";

/// From source to the end of the first launch, which is when machine code is made.
fn build(criterion: &mut Criterion) {
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("DAVIT_CACHE_SIZE", "0") };
    let cl = Cl::new();
    let data = cl.buffer(&[0f32; ITEMS]);
    for (name, source) in [("small", SMALL), ("maths", MATHS), ("barriers", BARRIERS)] {
        criterion.bench_function(&format!("build/{name}"), |bencher| {
            bencher.iter(|| cl.kernel(source).run(&[ITEMS], Some(&[ITEMS]), &[&data]));
        });
    }
}

fn launch(criterion: &mut Criterion) {
    let cl = Cl::new();
    let (data, kernel) = (cl.buffer(&[0f32; ITEMS]), cl.kernel(SMALL));
    kernel.set(&[&data]);
    for (name, batch) in [("launch/and wait", 1), ("launch/1000 queued", 1000)] {
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                for _ in 0..batch {
                    must!(clEnqueueNDRangeKernel(
                        cl.queue,
                        kernel.raw,
                        1,
                        null(),
                        &ITEMS,
                        null(),
                        0,
                        null(),
                        null_mut()
                    ));
                }
                must!(clFinish(cl.queue));
            });
        });
    }
}

criterion_group!(benches, build, launch);
criterion_main!(benches);
