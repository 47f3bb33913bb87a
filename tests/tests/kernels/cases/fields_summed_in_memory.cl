// Sums that stay in memory: apart, and where a wider one overlaps them.
// global: 2
// out: 6 12 -6 0 12 24 -12 0 12 6 18 6
kernel void k(global int *out) {
    int id = get_global_id(0), trips = 4 + out[4 * id + 3];
    global int *own = out + 4 * id, *pair = out + 8 + 2 * id;
    for (int i = 0; i < trips; i++) {
        own[0] += i * (id + 1);
        own[1] += 2 * i * (id + 1);
        own[2] -= i * (id + 1);
    }
    for (int i = 0; i < trips; i++) {
        pair[0] += i * (id + 1);
        *(global int2 *)pair += i;
    }
}
