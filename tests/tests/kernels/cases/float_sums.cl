// The usual loops that add to a float atomically. Each work-item also sees a sum that no other does.
// options: -cl-std=CL3.0
// global: 256
// out: 1132462080 1140850688 1124073472 1124073472 1*256
float carried(global float *p, float x) {
    uint seen = as_uint(*p), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((global uint *)p, expected, as_uint(as_float(expected) + x));
    } while (seen != expected);
    return as_float(seen);
}
void reloaded(volatile global float *p, float x) {
    union { uint bits; float value; } old, new;
    do {
        old.value = *p;
        new.value = old.value + x;
    } while (atomic_cmpxchg((volatile global uint *)p, old.bits, new.bits) != old.bits);
}
kernel void k(global int *out) {
    global float *sums = (global float *)out;
    out[4 + (int)carried(sums, 1)]++;
    reloaded(sums + 1, 2);
    atomic_fetch_add((global atomic_float *)sums + 2 + get_global_id(0) % 2, 1.0f);
}
