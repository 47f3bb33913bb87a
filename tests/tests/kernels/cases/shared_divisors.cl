// Division by a number that all lanes share, around its multiples and at the ends of the range.
// global: 256
// out: 0*256
constant uint divisors[] = {1, 3, 7, 49, 641, 65537, 1000000007, 0x7fffffff, 0x80000001, 0xfffffffd, 0xffffffff};
kernel void k(global int *out) {
    uint i = get_global_id(0), wrong = 0;
#pragma nounroll
    for (int at = 0; at < 11; at++) {
        uint d = divisors[at], x = (0xffffffff / d >> i / 8) * d + i % 8 - 4;
        wrong += x % d >= d || (ulong)(x / d) * d + x % d != x;
        int e = d, y = i & 1 ? x >> 1 : -(x >> 1);
        wrong += abs(y % e) >= abs(e) || (long)(y / e) * e + y % e != y || (y % e && (y % e < 0) != (y < 0));
    }
    out[i] = wrong;
}
