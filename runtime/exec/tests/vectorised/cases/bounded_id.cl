// The test of the id becomes a bound, so nothing is masked and no helper is called.
// says: work-items in lanes
// not ir: masked
// not ir: native
kernel void k(global float *p, int n) {
    int i = get_global_id(0);
    if (i < n) p[i] *= 2;
}
