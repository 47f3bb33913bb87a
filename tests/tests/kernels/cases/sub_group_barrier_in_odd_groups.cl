// Sub-groups that span rows, the last of them short, add up through memory with no other sub-group function.
// options: -cl-std=CL3.0
// global: 10 20
// local: 10 10
// out: 1*200
__attribute__((noinline)) void meet(void) { sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group); }
kernel void k(global int *out) {
    local int t[104];
    uint n = get_sub_group_size(), s = get_sub_group_local_id(), b = get_sub_group_id() * 8;
    t[b + s] = s + 5;
    for (uint d = 1; d < n; d *= 2) {
        meet();
        if (s % (2 * d) == 0 && s + d < n) t[b + s] += t[b + s + d];
    }
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = t[b] == n * (n - 1) / 2 + n * 5;
}
