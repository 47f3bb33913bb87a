// The first row of a step is idle, and the others branch on a load that only active work-items may make.
// global: 16 64
// local: 16 16
// out: 0*80 3*1008
constant int three[1] = {3}, four[1] = {4};
kernel void k(global int *out) {
    int x = get_global_id(0), y = get_global_id(1), sum = 0;
    global int *mine = out + 64 + y * 16 + x;
    *mine = 0;
    constant int *either = get_work_dim() == 2 ? three : four;
    if (y > 0) {
        for (int j = 0, n = *either; j < n; j++) sum += 1 + out[j * 16 + x] * out[j + 4 * x % 16] * y;
        *mine = sum;
    }
}
