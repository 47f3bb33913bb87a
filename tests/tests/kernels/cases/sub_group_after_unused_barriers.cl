// No barrier is ever run, so none may be added where only half of a sub-group would stop at it.
// options: -cl-std=CL3.0
// global: 16
// local: 16
// out: 0 8*16 0*16
#define MAYBE(n) if (zero > n) barrier(CLK_LOCAL_MEM_FENCE); out[17 + l] ^= 1;
kernel void k(global int *out) {
    int l = get_local_id(0), zero = out[0];
    if (l & 1) { MAYBE(0) MAYBE(1) MAYBE(2) MAYBE(3) MAYBE(4) MAYBE(5) MAYBE(6) MAYBE(7) }
    out[1 + l] = sub_group_non_uniform_reduce_add(1);
}
