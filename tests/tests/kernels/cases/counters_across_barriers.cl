// An index and a pointer that start from the id and advance in a loop with barriers.
// global: 32
// local: 32
// out: 1*32 2*32 3*32 31*32 62*32 93*32
kernel void k(global int *out) {
    local int seen[32];
    int l = get_local_id(0), at = l;
    global int *far = out + 96 + l;
    for (int trip = 1; trip <= 3; trip++, at += get_local_size(0), far += 32) {
        seen[l] = l * trip;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[at] = trip;
        *far = seen[31 - l] + seen[l];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
