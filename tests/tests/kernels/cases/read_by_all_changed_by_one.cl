// Only the work-item that changes a word uses what it read there, so what the others read must not take its place.
// global: 256
// local: 256
// out: 5 6
kernel void k(global int *out) {
    int l = get_local_id(0);
    if (l == 0) out[1] = 5;
    barrier(CLK_GLOBAL_MEM_FENCE);
    int old = out[1];
    if (l == 0) out[1] = old + 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (l == 0) out[0] = old;
}
