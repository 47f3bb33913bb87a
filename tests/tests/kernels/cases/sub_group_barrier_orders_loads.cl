// A load may not join its neighbour above the barrier.
// options: -cl-std=CL3.0
// global: 256
// local: 64
// out: 1*256 0*1024
kernel void k(global int *out) {
    int g = get_global_id(0), i = 2 * (g + g / 8);
    global int *t = out + 256;
    t[i + 1] = i + 1;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    t[i] = t[i + 1];
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    int next = t[i + 2];
    out[g] = sub_group_all(1) && (get_sub_group_local_id() == 7 || next == i + 3);
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    t[i] = t[i + 1] = 0;
}
