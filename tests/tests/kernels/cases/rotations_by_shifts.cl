// Pairs of shifts that are rotations, and others that only look like them. `slow` shares no pattern with them.
// global: 70
// out: 0*70
uint slow(uint x, uint left, uint right, bool add) {
    ulong high = (ulong)x * (1ul << (left & 31)), low = x / (1ul << (right & 31));
    return add ? high + low : high | low;
}

kernel void k(global int *out) {
    uint n = get_global_id(0), x = n * 0x9e3779b9u + out[n] + 0x80000001u, sum = x + 0xd76aa478u, product = x * 0xcc9e2d51u;
    out[n] = ((sum << 7 | sum >> 25) != slow(sum, 7, 25, false))
        | (((product << 15) + (product >> 17)) != slow(product, 15, 17, true)) << 1
        | ((x << n | x >> (32 - n)) != slow(x, n, 32 - n, false)) << 2
        | ((x >> (n & 31) | x << (-n & 31)) != slow(x, -n, n, false)) << 3
        | (((x << n) + (x >> (32 - n))) != slow(x, n, 32 - n, true)) << 4
        | ((x << n | x >> (31 - n)) != slow(x, n, 31 - n, false)) << 5
        | ((x << (n & 15) | x >> (32 - n)) != slow(x, n & 15, 32 - n, false)) << 6
        | ((sum << 7 | x >> 25) != (slow(sum, 7, 0, true) - sum | x / (1u << 25))) << 7;
}
