// Two values leave a loop by either of its exits with the same stride, and a later loop hangs on their difference.
// global: 1024
// out: 0*16 36*1024
kernel void k(global int *out) {
    int i = get_global_id(0), n = 5 + out[0], a = i, b = i, sum = 0;
    if (out[16 + i] != 0) out[16 + i] = 0;
    for (int j = 0; j < n; j++) {
        a += 3;
        if (j == n - 3) break;
        b += out[j];
    }
    for (int j = 0; j < a - b; j++) sum += j + out[j] * i;
    out[16 + i] = sum;
}
