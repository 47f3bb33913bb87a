// Each work-item waits for the one before it, though its accesses would lie closer with the dimensions exchanged.
// global: 16 16
// local: 16 16
// out: 256 1*256
kernel void k(global int *out) {
    int x = get_local_id(0), y = get_local_id(1);
    while (*(volatile global int *)out != y * 16 + x) {}
    for (int j = 0; j < get_work_dim() / 2; j++) out[1 + x * 16 + y + j] += 1 + (out[1 + x * 16 + y] >> j);
    atomic_inc(out);
}
