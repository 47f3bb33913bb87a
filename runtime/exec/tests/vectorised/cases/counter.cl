// says: work-items in lanes
// never says: a loop over the lanes
kernel void k(global const float *in, global int *count) {
    if (in[get_global_id(0)] > 0) atomic_inc(count);
}
