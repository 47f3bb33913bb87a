// What the atomic saw reaches the loop's exit only through local memory. In lockstep the loop would never end.
// global: 64
// local: 64
// out: 0 64 1*64
kernel void k(global int *out) {
    local int busy[64];
    int l = get_local_id(0);
    float work = l;
    do {
        busy[l] = atomic_xchg(out, 1);
        for (int j = 0; j < 100 + out[0] * 0; j++) work = work * 0.5f + 1;
    } while (busy[l]);
    out[1]++;
    atomic_xchg(out, 0);
    out[2 + l] = work == 2;
}
