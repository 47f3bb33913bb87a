// Many barriers' paths meet while a lock is held, so no barrier may be added there.
// global: 8
// local: 8
// out: 0 8 0
#define ARM(n) if (way == n) { barrier(CLK_LOCAL_MEM_FENCE); while (atomic_cmpxchg(out, 0, n + 1)) {} } else
kernel void k(global int *out) {
    int way = get_work_dim();
    ARM(0) ARM(1) ARM(2) ARM(3) ARM(4) ARM(5) out[2] = 1;
    out[1]++;
    atomic_xchg(out, 0);
}
