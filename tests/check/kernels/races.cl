// Data races. Both accesses of each are marked.

kernel void exchange_with_no_barrier(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[l] = l + 1; // bug: races
    BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    out[get_global_id(0)] = scratch[15 - l]; // bug: races
}

kernel void reduction_in_lockstep(global int *out, global const int *in, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 8; step > 0; step /= 2) {
        if (l < step) scratch[l] += scratch[l + step]; // bug: races
        BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    }
    if (l == 0) out[get_group_id(0)] = scratch[0];
}

kernel void tile_refilled_too_soon(global int *out, global const int *wide) {
    local int tile[16];
    int l = get_local_id(0), sum = 0;
    for (int start = 0; start < 64; start += 16) {
        tile[l] = wide[start + l]; // bug: races
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += tile[k]; // bug: races
        BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    }
    out[get_global_id(0)] = sum;
}

kernel void global_memory_behind_a_local_fence(global int *out, global int *wide) {
    int i = get_global_id(0);
    wide[i] = -i; // bug: races
    barrier(BUG(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
    out[i] = wide[i ^ 1]; // bug: races
}

kernel void local_memory_behind_a_global_fence(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = l; // bug: races
    barrier(BUG(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    out[get_global_id(0)] = scratch[l ^ 1]; // bug: races
}

kernel void barrier_between_groups(global int *out, global int *wide) {
    int i = get_global_id(0);
    wide[i] = -i; // bug: races
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = wide[i ^ BUG(16, 8)]; // bug: races
}

kernel void sum_with_no_atomic(global int *out, global const int *in) {
    int x = in[get_global_id(0)];
    BUG(out[0] += x, atomic_add(out, x)); // bug: races
}

kernel void every_group_writes_one_result(global int *out) {
    if (get_local_id(0) == 0) out[BUG(0, get_group_id(0))] = 1 + get_group_id(0); // bug: races
}

kernel void stencil_in_place(global int *out, global int *wide) {
    int i = get_global_id(0);
    BUG(wide, out)[i] = wide[i] + wide[i + 1]; // bug: races
}

kernel void bins_counted_before_they_are_cleared(global int *out, global const int *in, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = 0; // bug: races
    BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    atomic_inc(&scratch[in[get_global_id(0)] % 16 / 2]); // bug: races
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scratch[l];
}

kernel void counter_read_among_atomics(global int *out, global int *wide) {
    atomic_inc(wide); // bug: races
    out[get_global_id(0)] = BUG(wide[0], atomic_add(wide, 0)); // bug: races
}

kernel void bytes_that_overlap(global uchar *wide) {
    int i = get_global_id(0);
    vstore3((uchar3)i, 0, wide + i * BUG(2, 3)); // bug: races
}

kernel void the_last_reader_overwrites(global int *out, local int *scratch) {
    int l = get_local_id(0);
    if (l == 0) scratch[0] = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    int shared = scratch[0]; // bug: races
    barrier(BUG(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    if (l == 0) scratch[0] = shared + 1; // bug: races
    out[get_global_id(0)] = shared;
}

kernel void two_arguments_of_one_buffer(global int *out, global int *same) {
    int i = get_global_id(0);
    out[i] = same[BUG(63 - i, i)] + 1; // bug: races
}

kernel void counter_cleared_with_no_barrier(global int *out) {
    local int count;
    if (get_local_id(0) == 0) count = 0; // bug: races
    BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    atomic_inc(&count); // bug: races
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = count;
}

kernel void exchange_after_a_ticket(global int *out, global int *wide, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int ticket = atomic_inc(wide);
    scratch[l] = l + 1; // bug: races
    BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    out[ticket] = scratch[15 - l]; // bug: races
}

kernel void own_element_read_before_the_wait(global int *out, global const int *in, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, in, 16, 0); // bug: races
    BUG(, wait_group_events(1, &copied));
    out[get_global_id(0)] = scratch[get_local_id(0)]; // bug: races
    BUG(wait_group_events(1, &copied), );
}

kernel void own_read_is_not_blamed(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    int own = scratch[l];
    int last = scratch[15]; // bug: races
    BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    scratch[l] = own + last; // bug: races
    out[get_global_id(0)] = own;
}

kernel void counter_cleared_by_one_group(global int *out) {
    global int *count = out + BUG(0, get_group_id(0));
    if (get_local_id(0) == 0 && BUG(get_group_id(0) == 0, true)) *count = 0; // bug: races
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(count); // bug: races
}

kernel void first_reader_overwrites_after_one_other(global int *out, local int *scratch) {
    int l = get_local_id(0), seen = 0;
    scratch[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0) seen = scratch[0];
    if (l == 1) seen = scratch[0]; // bug: races
    if (l == 0) seen += scratch[0];
    barrier(BUG(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    if (l == 0) scratch[0] = seen + 1; // bug: races
    out[get_global_id(0)] = seen;
}

kernel void pixel_written_by_two(write_only image2d_t canvas) {
    int i = get_global_id(0);
    write_imagei(canvas, (int2)(i % 8, i / BUG(16, 8)), (int4)i); // bug: races
}

kernel void barrier_taken_for_a_wait(global int *out, global const int *in, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, in, 16, 0); // bug: races
    BUG(barrier(CLK_LOCAL_MEM_FENCE), wait_group_events(1, &copied));
    out[get_global_id(0)] = scratch[get_local_id(0)]; // bug: races
    BUG(wait_group_events(1, &copied), );
}

kernel void wait_for_the_other_tile(global int *out, global const int *in) {
    local int tiles[2][16];
    event_t copied[2] = {async_work_group_copy(tiles[0], in, 16, 0)};
    copied[1] = async_work_group_copy(tiles[1], in + 16, 16, 0); // bug: races
    wait_group_events(1, &copied[BUG(0, 1)]);
    out[get_global_id(0)] = tiles[1][get_local_id(0)]; // bug: races
    wait_group_events(1, &copied[BUG(1, 0)]);
}

kernel void a_lock_for_each_group(global int *out) {
    global int *lock = out + 1 + BUG(get_group_id(0), 0);
    for (bool is_done = get_local_id(0) > 1; !is_done;) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            out[0] += 1; // bug: races
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            is_done = atomic_xchg(lock, 0);
        }
    }
}

kernel void ticket_taken_for_a_barrier(global int *out, global int *wide, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[l] = l + 1; // bug: races
    int ticket = atomic_inc(wide);
    BUG(, barrier(CLK_LOCAL_MEM_FENCE));
    out[ticket] = scratch[15 - l]; // bug: races
}

kernel void result_written_after_the_count(global int *out, global int *wide) {
    if (get_local_id(0) > 0) return;
    BUG(, wide[get_group_id(0)] = 7);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    bool is_last = atomic_inc(out) == get_num_groups(0) - 1;
    BUG(wide[get_group_id(0)] = 7, ); // bug: races
    atomic_inc(out + 1);
    if (is_last) out[2] = wide[0] + wide[1] + wide[2] + wide[3]; // bug: races
}

#if __OPENCL_C_VERSION__ >= 200
kernel void flag_that_is_relaxed(global int *out, global int *wide) {
    global atomic_int *flag = (global atomic_int *)out;
    if (get_global_id(0) == 0) {
        wide[0] = 7; // bug: races
        atomic_store_explicit(flag, 1, BUG(memory_order_relaxed, memory_order_release));
    }
    if (get_global_id(0) == 63) {
        while (!atomic_load_explicit(flag, BUG(memory_order_relaxed, memory_order_acquire))) {}
        out[1] = wide[0]; // bug: races
    }
}

kernel void pixels_behind_a_local_fence(global int *out, read_write image2d_t canvas) {
    int i = get_global_id(0);
    write_imagei(canvas, (int2)(i % 8, i / 8), (int4)i); // bug: races
    barrier(BUG(CLK_LOCAL_MEM_FENCE, CLK_IMAGE_MEM_FENCE));
    out[i] = read_imagei(canvas, (int2)(i % 8, i / 8 ^ 1)).x; // bug: races
}

kernel void buffer_behind_an_image_fence(global int *out, global int *wide) {
    int i = get_global_id(0);
    wide[i] = -i; // bug: races
    barrier(BUG(CLK_IMAGE_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
    out[i] = wide[i ^ 1]; // bug: races
}

kernel void sub_group_with_one_barrier_too_few(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = l;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int next = scratch[l ^ 1]; // bug: races
    BUG(, sub_group_barrier(CLK_LOCAL_MEM_FENCE));
    scratch[l] = next; // bug: races
    out[get_global_id(0)] = next;
}

kernel void sub_group_barrier_for_the_wrong_memory(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = l; // bug: races
    sub_group_barrier(BUG(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    out[get_global_id(0)] = scratch[l ^ 1]; // bug: races
}

kernel void reader_in_another_sub_group(global int *out, local int *scratch) {
    int l = get_local_id(0), seen = 0;
    scratch[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 2) seen = scratch[0];
    if (l == BUG(15, 2)) seen = scratch[0]; // bug: races
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 1) scratch[0] = 5; // bug: races
    out[get_global_id(0)] = seen;
}

kernel void reduction_taken_for_a_barrier(global int *out, local int *scratch) {
    int l = get_local_id(0);
    scratch[l] = l; // bug: races
    int sum = work_group_reduce_add(l);
    BUG(, work_group_barrier(CLK_LOCAL_MEM_FENCE));
    out[get_global_id(0)] = sum + scratch[15 - l]; // bug: races
}
#endif
