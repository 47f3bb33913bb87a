// Active lanes lie so far apart that a value wraps between them, though it is in one small range in all of them.
// global: 1024
// out: 0*4 1*1024
kernel void k(global int *out) {
    int i = get_global_id(0), sum = 1, low = (uint)i << 30;
    out[4 + i] = 1;
    if (low >= 0 && low < 20) {
        long wraps = ((get_global_id(0) << 30) - (long)(low + 1) + 1) >> 32 & 3;
        for (int j = 0; j < wraps; j++) sum += 1 + out[j] * i;
        out[4 + i] = sum - (i >> 2 & 3);
    }
}
