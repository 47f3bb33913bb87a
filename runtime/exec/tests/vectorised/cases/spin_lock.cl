// says: one work-item at a time (a loop's exit depends on an atomic
kernel void k(global int *lock, global int *count) {
    while (atomic_cmpxchg(lock, 0, 1)) {}
    ++*count;
    atomic_xchg(lock, 0);
}
