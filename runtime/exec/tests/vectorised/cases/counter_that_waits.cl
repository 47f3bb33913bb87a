// says: depends on an atomic
kernel void k(global int *lock, global int *sum, int n) {
    for (int done = 0; done < n;)
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            sum[0] += ++done;
            atomic_xchg(lock, 0);
        }
}
