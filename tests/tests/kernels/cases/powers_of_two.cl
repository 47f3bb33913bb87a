// Indices that are cut at a power of two which is only known at run time, below and above the number of lanes.
// global: 512
// out: 2*512 2*512 0
kernel void k(global int *out) {
    uint t = get_global_id(0), few = 1 + out[1024], many = 7 + out[1024];
    out[t % (1 << few) + t / (1 << few) * (1 << few)] = 2;
    out[512 + (t & ((1 << many) - 1)) + ((t >> many ^ 1) << many)] = 2;
}
