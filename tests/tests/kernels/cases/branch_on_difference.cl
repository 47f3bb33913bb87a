// The loop's length is uniform only because of a test that becomes a mask.
// global: 4096
// out: 0*8 -1*7 21*4089
kernel void k(global int *out) {
    int i = get_global_id(0), k = get_work_dim() * 7;
    out[8 + i] = -1;
    if (k >= 0 && k < 100 && i >= k) {
        size_t first = i - k, last = i;
        int sum = 0;
        for (size_t j = 0; j < last - first; j++) sum += j + out[j];
        out[8 + i] = sum;
    }
}
