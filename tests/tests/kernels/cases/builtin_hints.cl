// Hints evaluate their arguments as they do in clang, and give its types.
kernel void k(global int *out) {
    uint zero = out[0];
    int count = 0;
    __builtin_prefetch(out + count++);
    *out++ = __builtin_expect(zero, count++) - 1 < 0;   // out: 1
    *out++ = count;                                     // out: 2
    *out++ = __builtin_isnormal(as_float(zero + 1));    // out: 0
}
