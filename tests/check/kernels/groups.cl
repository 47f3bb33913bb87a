// Barriers, collectives and copies that a group does not make together, or does not finish.

kernel void return_before_a_barrier(global int *out, int n) {
    int i = get_global_id(0);
    BUG(if (i >= n - 4) return, );
    barrier(CLK_LOCAL_MEM_FENCE); // bug: divergence
    if (i < n - 4) out[i] = i;
}

kernel void barrier_in_a_branch(global int *out) {
    if (BUG(get_local_id, get_group_id)(0) < 2) barrier(CLK_LOCAL_MEM_FENCE); // bug: divergence
    out[get_global_id(0)] = 1;
}

kernel void barrier_in_an_uneven_loop(global int *out, int n) {
    for (int k = BUG(get_local_id(0), 0); k < n - 24; k += 16) {
        out[get_global_id(0)] += k;
        barrier(CLK_GLOBAL_MEM_FENCE); // bug: divergence
    }
}

kernel void a_barrier_in_each_arm(global int *out) {
    int i = get_global_id(0);
    if (i & BUG(1, 16)) {
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = 1;
    } else {
        out[i] = 2;
        barrier(CLK_GLOBAL_MEM_FENCE); // bug: divergence
    }
}

#if __OPENCL_C_VERSION__ >= 200
kernel void reduction_by_half_a_group(global int *out) {
    int i = get_global_id(0);
    if (BUG(i % 2 == 0, true)) out[i] = work_group_reduce_add(i); // bug: divergence // bug: uninitialised
}

kernel void scan_by_half_a_sub_group(global int *out) {
    int i = get_global_id(0);
    if (i % 2 == 0) out[i] = BUG(sub_group_reduce_add, sub_group_non_uniform_reduce_add)(i); // bug: divergence
}
#endif

kernel void copy_with_no_wait(global int *out, local int *scratch) {
    scratch[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_copy(out + 16 * get_group_id(0), scratch, 16, 0); // bug: copies
    BUG(, wait_group_events(1, &copied));
}

kernel void wait_for_one_of_two_copies(global int *out, global const int *in, local int *scratch) {
    event_t copied[2];
    copied[0] = async_work_group_copy(scratch, in, 8, 0);
    copied[1] = async_work_group_copy(scratch + 8, in + 8, 8, 0); // bug: copies
    wait_group_events(BUG(1, 2), copied);
    out[get_global_id(0)] = scratch[0];
}

kernel void copy_from_each_item_s_own_place(global int *out, global const int *wide, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, wide + BUG(get_global_id, get_group_id)(0), 16, 0); // bug: divergence
    wait_group_events(1, &copied);
    out[get_global_id(0)] = scratch[0];
}

#ifdef cl_khr_extended_async_copies
kernel void copy_of_lines_with_no_wait(global const int *in, local int *scratch) {
    event_t copied = async_work_group_copy_2D2D(scratch, 0, in, 0, 4, 4, 4, 5, 4, 0); // bug: copies
    BUG(, wait_group_events(1, &copied));
}

kernel void copy_of_planes_at_each_item_s_own_pitch(global const int *wide, local int *scratch) {
    size_t area = 8 + BUG(get_local_id, get_group_id)(0);
    event_t copied = async_work_group_copy_3D3D(scratch, 0, wide, 0, 4, 4, 2, 2, 4, area, 4, 8, 0); // bug: divergence
    wait_group_events(1, &copied);
}

kernel void copies_with_a_fence_for_the_wrong_memory(global int *out, global const int *in, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, in, 16, 0); // bug: races
    async_work_group_copy_fence(BUG(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    async_work_group_copy(out + 16 * get_group_id(0), scratch + 1, 15, copied); // bug: races
    wait_group_events(1, &copied);
}
#endif

kernel void each_waits_for_its_own_copy(global const int *in, local int *scratch) {
    event_t copied[2] = {async_work_group_copy(scratch, in, 8, 0), async_work_group_copy(scratch + 8, in, 8, 0)};
    wait_group_events(BUG(1, 2), copied + BUG(get_local_id(0) % 2, 0)); // bug: divergence
}

kernel void wait_for_an_event_that_was_dropped(global const int *in, local int *scratch) {
    event_t copied[2] = {0, 0};
    copied[0] = async_work_group_copy(scratch, in, 8, 0);
    copied[BUG(0, 1)] = async_work_group_copy(scratch + 8, in, 8, copied[0]);
    wait_group_events(2, copied); // bug: copies
}
