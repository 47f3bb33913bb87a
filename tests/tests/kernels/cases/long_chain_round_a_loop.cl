// So many values pass from one to the next that the analysis gives up on them, but not on the flag of the `goto`.
// global: 256
// local: 64
// out: 0 28*256 0*256
#define FIVE(a, b, c, d, e, next) a = b; b = c; c = d; d = e; e = next;
kernel void k(global int *out) {
    int i = get_global_id(0), z = out[0];
    int a0 = z, a1 = z, a2 = z, a3 = z, a4 = z, b0 = z, b1 = z, b2 = z, b3 = z, b4 = z, last = z, e0 = z;
    int c0 = z, c1 = z, c2 = z, c3 = z, c4 = z, d0 = z, d1 = z, d2 = z, d3 = z, d4 = z;
    for (int j = 0; j < z + 50; j++) {
        for (int m = 0; m < z + 2; m++) {
            if (m == z + 5) goto end;
            if (i & 1) out[257 + i] ^= 1;
        }
        FIVE(a0, a1, a2, a3, a4, b0) FIVE(b0, b1, b2, b3, b4, c0) FIVE(c0, c1, c2, c3, c4, d0) FIVE(d0, d1, d2, d3, d4, last)
        last = e0;
        e0 = i + j;
    }
    out[257 + i] *= 2;
end:;
    float work = a0;
    for (int j = 0; j < 50; j++) work = work * 0.5f + 1;
    out[1 + i] = a0 - i + (work != 2);
}
