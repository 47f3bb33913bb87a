// The region after the barrier starts inside the loop. A sub-group must still meet at the top of each trip.
// options: -cl-std=CL3.0
// global: 8
// local: 8
// out: 280*8 0 4 3 4 3 4 3 4 3 280*8
kernel void k(global int *out) {
    int l = get_local_id(0), v = 0, w = 0, zero = out[8];
    for (int i = 0; i < 4 + zero; i++) {
        v += sub_group_reduce_add(l * (i + 1));
        if (i == zero) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l & 1) continue;
        }
        out[9 + l]++;
    }
    // Here the region has only one way into the loop, but that is not its top.
    for (int i = 0; i < 4 + zero; i++) {
        w += sub_group_reduce_add(l * (i + 1));
        if (i == zero) barrier(CLK_LOCAL_MEM_FENCE);
        else if (l & 1) continue;
        out[17 + l] = i;
    }
    out[l] = v;
    out[17 + l] = w;
}
