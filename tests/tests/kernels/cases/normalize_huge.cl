// A vector whose square overflows keeps the digits of its small elements.
// global: 16
// out: 2*16
kernel void k(global int *out) {
    int i = get_global_id(0), digits = 0x100001 + i;
    out[i] = (normalize((float2)(0x1p65f, digits * 0x1p-70f)).y * 0x1p67f * 0x1p68f == digits) +
             (normalize((double2)(0x1p513, digits * 0x1p-500)).y * 0x1p1013 == digits);
}
