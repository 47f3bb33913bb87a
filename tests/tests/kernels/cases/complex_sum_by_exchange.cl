// The loop looks like one that adds to a double, but adds to two floats.
// global: 1000
// out: 1148846080 1157234688
kernel void k(global int *out) {
    ulong old, seen = 0;
    do {
        old = seen;
        seen = atom_cmpxchg((global ulong *)out, old, as_ulong(as_float2(old) + (float2)(1, 2)));
    } while (seen != old);
}
