// What the atomic saw leaves a function through a pointer. In lockstep the loop would never end.
// global: 64
// local: 64
// out: 0 64 1*64
__attribute__((noinline)) void try_lock(volatile global int *lock, int *got) { *got = atomic_cmpxchg(lock, 0, 1) == 0; }
kernel void k(global int *out) {
    int got;
    do try_lock(out, &got);
    while (!got);
    out[1]++;
    atomic_xchg(out, 0);
    float work = get_global_id(0);
    for (int j = 0; j < 200; j++) work = work * 0.5f + 1;
    out[2 + get_global_id(0)] = work == 2;
}
