// The index passes 2^32, so trips that lie side by side at first do not go on doing so.
// out: 0 100 1*200
kernel void k(global int *out) {
    int zero = out[0], sum = 0;
    long back = 102 - (1L << 32) + zero;
    for (int i = 0; i < 200 + zero; i++) out[2 + i] = 1;
    for (int i = zero - 100; i < zero + 100; i++) sum += out[(uint)i + back];
    out[1] = sum;
}
