// A value that is computed again after one barrier still varies when it crosses the next.
// global: 5 8
// local: 5 8
// out: 2*40
kernel void k(global int *out) {
    int i = (int)(get_global_id(1) - get_global_offset(1)) * (int)get_global_size(0) +
            (int)(get_global_id(0) - get_global_offset(0));
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = 2;
}
