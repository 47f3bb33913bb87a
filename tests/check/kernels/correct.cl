// Correct kernels that look like bugs.

kernel void all_write_the_same_value(global int *out, local int *scratch) {
    scratch[0] = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = scratch[0];
}

kernel void neighbours_own_bytes_and_lanes(global uchar *out, global int4 *wide) {
    int i = get_global_id(0);
    out[i] += i;
    wide[i].w = wide[i ^ 1].xyz.y;
}

typedef struct __attribute__((packed)) { char tag; int value; short2 pair; } Packed;
typedef struct { char tag; double value; float3 at; } Padded;

kernel void packed_and_padded_structs(global Packed *wide, global Padded *fresh) {
    int i = get_global_id(0);
    wide[i].value += wide[i].pair.y;
    Padded own;
    own.tag = 1, own.value = i, own.at = 2;
    fresh[i] = own;
    wide[i].tag = fresh[i].tag + fresh[i].at.z;
}

kernel void unused_parts_stay_unset(global int *out, local int *scratch) {
    int i = get_global_id(0), word, late;
    for (int k = 0; k < 4; k++) word = word << 8 | (i + k) & 255;
    float4 v;
    v.xy = i;
    if (i % 2) late = 1;
    int ignored = scratch[get_local_id(0)];
    out[i] = word + sin(v * 1e9f).y + select(0, late, i % 2) + (ignored & 0) + (i < 0) * ignored;
}

kernel void the_last_group_sums_up(global int *out, global int *wide) {
    local bool is_last;
    if (get_local_id(0) == 0) {
        wide[get_group_id(0)] = 7;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(out) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last) out[1 + get_local_id(0)] = wide[get_local_id(0) % 4];
}

kernel void a_lock(global int *out) {
    for (bool is_done = false; !is_done;) {
        if (atomic_cmpxchg(out, 0, 1) == 0) {
            out[1] += get_global_id(0);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(out, 0);
            is_done = true;
        }
    }
}

kernel void float_sums_by_compare_and_swap(global int *out) {
    int guess, seen = out[0];
    do seen = atomic_cmpxchg(out, guess = seen, as_int(as_float(guess) + 1));
    while (seen != guess);
    global float *sum = (global float *)out + 1;
    union { int bits; float number; } old, new;
    do old.number = *sum, new.number = old.number + 1;
    while (atomic_cmpxchg((global int *)sum, old.bits, new.bits) != old.bits);
    for (volatile global int *most = out + 2; (seen = *most) < get_global_id(0);) atomic_cmpxchg(most, seen, seen + 1);
}

kernel void bits_that_are_not_selected(global int *out, int n) {
    int unset, i = get_global_id(0);
    out[i] = bitselect(unset, i, -n / 64) + bitselect(i, unset, n - 64);
}

typedef struct { int count, rest[1]; } Open;

kernel void arrays_that_are_left_lawfully(global int *out, global const int *in, int n) {
    int rows[2][2] = {{1, 2}, {3, 4}}, after[2] = {5, 6}, *ends[2] = {&rows[1][n / 32], after + 2};
    out[get_global_id(0)] = ((global const Open *)in)->rest[n / 2] + (&rows[0][0])[n / 16 - 1] + ends[n & 1][-1];
}

typedef struct { global const int *row; int *own; } View;

kernel void pointers_that_pass_through_memory(global int *out, global const int *in) {
    int i = get_global_id(0), own[2];
    View views[2] = {{in, own}, {in + 1, own + 1}};
    *views[i & 1].own = views[i & 1].row[i / 2];
    out[i] = own[i & 1];
}

kernel void copies_that_share_an_event(global int *out, global const int *in, local int *scratch) {
    event_t both = async_work_group_copy(scratch, in, 8, 0);
    async_work_group_copy(scratch + 8, in + 8, 8, both);
    wait_group_events(1, &both);
    out[get_global_id(0)] = scratch[15 - get_local_id(0)];
}

#ifdef cl_khr_extended_async_copies
kernel void unaligned_lines_through_fences(global int *out, global const int *in, local int *scratch) {
    global int *own = out + 16 * get_group_id(0);
    event_t all = async_work_group_copy_2D2D(scratch, 1, in, 1, 3, 4, 2, 5, 4, 0);
    async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    async_work_group_copy_3D3D(own, 1, scratch, 3, 1, 3, 2, 4, 3, 6, 5, 11, all);
    async_work_group_copy_fence(CLK_GLOBAL_MEM_FENCE);
    async_work_group_copy(scratch + 8, own, 8, all);
    wait_group_events(1, &all);
}
#endif

#if __OPENCL_C_VERSION__ >= 200
kernel void collectives(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = work_group_scan_inclusive_add(l) + work_group_broadcast(l, 2) + work_group_reduce_max(l);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int sum = sub_group_reduce_add(scratch[l ^ 1]);
    if (l % 3) sum += sub_group_non_uniform_all_equal(l);
    out[get_global_id(0)] = sum;
}
#endif

kernel void the_last_work_item_sums_up(global int *out, global int *wide) {
    wide[get_global_id(0)] = 7;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(out) < get_global_size(0) - 1) return;
    for (int k = 0; k < get_global_size(0); k++) out[1] += wide[k];
    out[0] = 0;
}

kernel void one_work_item_releases_for_its_group(global int *out, global int *wide) {
    local bool is_last;
    wide[get_global_id(0)] = 7;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 3) is_last = atomic_inc(out) == get_num_groups(0) - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = get_local_id(0); is_last && k < 64; k += 16) out[1 + get_local_id(0)] += wide[k];
}

kernel void a_tree_of_counters(global int *out, global int *wide) {
    int node = 64 + get_global_id(0);
    for (wide[node] = 1; node > 1; wide[node] = wide[2 * node] + wide[2 * node + 1]) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if (atomic_inc(&out[node /= 2]) == 0) return;
    }
    for (int k = 2; k < 128; k++) wide[0] += wide[k];
}

kernel void groups_pass_a_flag_along(global int *out, global int *wide) {
    int group = get_group_id(0);
    if (get_local_id(0) > 0) return;
    while (group > 0 && atomic_add(&out[group - 1], 0) == 0) {}
    for (int k = 0; k < group; k++) wide[group] += wide[k];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&out[group], 1);
}

kernel void tiles_that_are_copied_ahead(global int *out, global const int *wide) {
    local int tiles[3][16];
    event_t copied[3];
    int sum = 0;
    for (int k = -2; k < 8; k++) {
        if (k < 6) copied[(k + 2) % 3] = async_work_group_copy(tiles[(k + 2) % 3], wide + 16 * (k + 2), 16, 0);
        if (k < 0) continue;
        wait_group_events(1, &copied[k % 3]);
        sum += tiles[k % 3][15 - get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}

kernel void local_pointers_to_the_ends(global int *out, local int *scratch, int n) {
    local int tile[16];
    local int *ends[2] = {tile + 16, scratch + 16};
    int l = get_local_id(0);
    ends[n & 1][-1 - l] = ends[~n & 1][-1 - l] = l;
    out[get_global_id(0)] = tile[15 - l] + scratch[15 - l];
}

#if __OPENCL_C_VERSION__ >= 200
kernel void a_sub_group_shares_what_one_has_acquired(global int *out, global int *wide) {
    wide[get_global_id(0)] = 7;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    int ticket = sub_group_broadcast(get_sub_group_local_id() == 0 ? atomic_inc(out) : 0, 0);
    if (ticket == get_num_groups(0) * get_num_sub_groups() - 1) out[1 + get_local_id(0)] = wide[get_local_id(0) * 4];
}

kernel void pixels_that_are_written_first(global int *out, read_write image2d_t blank) {
    int2 at = (int2)(get_global_id(0) % 8, get_global_id(0) / 8);
    write_imagei(blank, at, (int4)1);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    out[get_global_id(0)] = read_imagei(blank, at).y;
}
#endif

kernel void private_memory_outlasts_a_wait(global int *out, int n) {
    int l = get_local_id(0), own[2], *both[2] = {own, own + 1};
    global int *flag = out + 16 * get_group_id(0);
    if (l == 0) *both[n & 1] = 5;
    if (l == 15) atomic_xchg(flag, 1);
    while (l == 0 && atomic_add(flag, 0) == 0) {}
    if (l == 0) flag[1] = own[0];
}
