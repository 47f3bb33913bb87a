// One private array holds the addresses of others.
// global: 64
// out: 12*64
kernel void k(global int *out) {
    size_t i = get_global_id(0);
    int a = 5, b = 7, *table[2];
    table[i & 1] = &a;
    table[~i & 1] = &b;
    out[i] = *table[0] + *table[1];
}
