// 64-bit division by a number that all lanes share, around its multiples and at the ends of the range.
// global: 512
// out: 0*512
constant ulong divisors[] = {1, 3, 1000000007, 0x100000001, LONG_MAX, 1ul << 63, (1ul << 63) + 1, -7, -1};
kernel void k(global int *out) {
    uint i = get_global_id(0), wrong = 0;
#pragma nounroll
    for (int at = 0; at < 9; at++) {
        ulong d = divisors[at], x = (ULONG_MAX / d >> i / 8) * d + i % 8 - 4;
        wrong += x % d >= d || mul_hi(x / d, d) || x % d > x || x / d * d != x - x % d;
        long e = d, y = i & 1 ? x >> 1 : -(x >> 1);
        wrong += abs(y % e) >= abs(e) || abs(y / e) > abs(y) || y / e * e + y % e != y || (y % e && (y % e < 0) != (y < 0));
    }
    out[i] = wrong;
}
