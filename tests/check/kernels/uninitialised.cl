// Uninitialised values that reach a branch, an address or global memory.

kernel void sum_with_no_start(global int *out, global const int *in, int n) {
    int sum BUG(, = 0);
    for (int k = 0; k < n; k++) sum += in[k];
    out[get_global_id(0)] = sum; // bug: uninitialised
}

kernel void flag_set_on_one_path(global int *out, global const int *in) {
    int i = get_global_id(0), found BUG(, = 0);
    if (in[i] % 3 == 0) found = 1;
    if (found) out[i] = i; // bug: uninitialised
}

kernel void index_from_a_partly_filled_array(global int *out, global const int *in, int n) {
    int order[4];
    for (int k = 0; k < BUG(n / 32, 4); k++) order[k] = 3 - k;
    out[get_global_id(0)] = in[order[get_global_id(0) & 3] & 63]; // bug: uninitialised
}

kernel void halo_that_nobody_loads(global int *out, global const int *in) {
    local int tile[17];
    int l = get_local_id(0);
    tile[l] = in[get_global_id(0)];
    BUG(, if (l == 0) tile[16] = 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[l] + tile[l + 1]; // bug: uninitialised
}

kernel void local_counter_never_cleared(global int *out, local int *scratch) {
    BUG(, if (get_local_id(0) == 0) scratch[0] = 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(scratch);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scratch[0]; // bug: uninitialised
}

kernel void new_buffer_taken_for_zeros(global float *fresh) {
    fresh[get_global_id(0)] BUG(+=, =) 1.5f; // bug: uninitialised
}

kernel void counter_in_a_new_buffer(global int *out, global int *fresh) {
    atomic_inc(BUG(fresh, out)); // bug: uninitialised
}

kernel void one_lane_left_out(global float4 *wide) {
    float4 colour;
    colour.xyz = (float3)(0.25f, 0.5f, get_global_id(0));
    BUG(, colour.w = 1);
    wide[get_global_id(0)] = exp(colour); // bug: uninitialised
}

typedef struct { int key, value; } Entry;

kernel void one_member_left_out(global Entry *wide) {
    Entry entry;
    entry.key = get_global_id(0);
    BUG(, entry.value = 0);
    wide[get_global_id(0)] = entry; // bug: uninitialised
}

void halve(int x, int *half_of_it) {
    if (BUG(x % 2 == 0, true)) *half_of_it = x / 2;
}

kernel void result_that_a_function_skips(global int *out, global const int *in) {
    int result;
    halve(in[get_global_id(0)], &result);
    atomic_max(out, result); // bug: uninitialised
}

kernel void pixel_that_nobody_wrote(global int *out, read_only image2d_t picture, read_only image2d_t blank) {
    int i = get_global_id(0);
    out[i] = read_imagei(BUG(blank, picture), (int2)(i % 8, i / 8)).x; // bug: uninitialised
}

kernel void member_set_on_one_side_of_a_barrier(global int *out) {
    struct { int low, high; } own, copy;
    own.low = get_local_id(0);
    if (BUG(own.low < 15, true)) own.high = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    copy = own;
    out[get_global_id(0)] = copy.low + copy.high; // bug: uninitialised
}

kernel void long_array_with_a_hole(global int *out, int n) {
    short own[41];
    for (int k = BUG(1, 0); k < 41; k++) own[k] = k;
    out[get_global_id(0)] = own[get_global_id(0) % (n - 23)]; // bug: uninitialised
}
