// Each bin hands out the running sums of what is added to it, in some order.
// global: 128
// local: 128
// out: 43 43 42 1*128
kernel void k(global int *out) {
    local int bins[3], all;
    int l = get_local_id(0);
    if (l < 3) bins[l] = all = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int ticket = atomic_add(bins + l % 3, 3);
    if (l & 1) atomic_add(&all, 2 * l);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[3 + ticket + l % 3] = all == 2 * 64 * 64;
    if (l < 3) out[l] = bins[l] / 3;
}
