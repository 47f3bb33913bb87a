// Lanes that share an address are combined, and each still gets a ticket of its own.
// global: 1000
// out: 667 -333333 998 1 1023 0 0 0 1*667 0*333
kernel void k(global int *out) {
    int i = get_global_id(0);
    if (i % 3) {
        atomic_inc(out + 8 + atomic_inc(out));
        atomic_max(out + 2, i);
        atomic_or(out + 4, i);
    } else {
        atomic_sub(out + 1, 2 * i - 1 + (i == 999) * 1);
    }
    if (i == 500) {
        atomic_inc(out + 8 + atomic_inc(out));
        atomic_xor(out + 3, 1);
    }
}
