// Each work-item reads its own number at one address, and keeps it across a barrier.
// options: -cl-std=CL3.0
// global: 128
// local: 64
// out: 0 128 1*128
kernel void k(global int *out) {
    while (atomic_exchange((global atomic_int *)out, 1)) {}
    int mine = out[1]++;
    atomic_store((global atomic_int *)out, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(out + 2 + mine);
}
