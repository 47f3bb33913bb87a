// The index passes 2^31, and a 64-bit term brings the trips before that into range.
// out: 0 100 1*200
kernel void k(global int *out) {
    int zero = out[0], sum = 0;
    long back = 102 - (1L << 31) + zero;
    uint start = (1u << 31) - 100 + zero;
    for (int i = 0; i < 200 + zero; i++) out[2 + i] = 1;
    for (int i = 0; i < 200 + zero; i++) sum += out[(int)(start + i) + back];
    out[1] = sum;
}
