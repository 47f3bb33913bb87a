// The kernels of device_enqueue.rs that are also run through SPIR-V.

#define NOW CLK_ENQUEUE_FLAGS_NO_WAIT

typedef struct { short add; float4 scale; } Line;

// Captures of each kind, as they were when the block was made, in a range with offsets and uneven groups.
kernel void captures(global int *out, constant int *table, int n) {
    Line line = {n, (float4)(1, 2, 3, 4)};
    global int *end = out + 60, *none = 0;
    void (^fill)(void) = ^{
        size_t x = get_global_id(0) - 5, y = get_global_id(1) - 7;
        end[(long)(y * 10 + x) - 60] = line.add + line.scale.z * x + table[y] + 1000 * get_local_size(0) + (none != 0);
    };
    line.add = 0;
    size_t offset[2] = {5, 7}, size[2] = {10, 6}, group[2] = {4, 2};
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_2D(offset, size, group), fill);
}

// Each work-item's child sees what its whole group wrote, and reverses it through local memory.
kernel void local_memory(global int *p) {
    global int *row = p + get_group_id(0) * 64;
    row[get_local_id(0)] = get_global_id(0);
    if (get_local_id(0) == 0) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ndrange_1D(64, 64), ^(local void *a, local void *b) {
            size_t i = get_local_id(0);
            ((local int *)a)[i] = row[i];
            ((local char *)b)[i] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            row[i] = ((local int *)a)[63 - i] + ((local char *)b)[63 - i];
        }, 256u, 64u);
    }
}

void split(global int *leaves, int first, int count) {
    if (count == 1) leaves[first] += first;
    if (count == 1) return;
    enqueue_kernel(get_default_queue(), NOW, ndrange_1D(1), ^{ split(leaves, first, count / 2); });
    enqueue_kernel(get_default_queue(), NOW, ndrange_1D(1), ^{ split(leaves, first + count / 2, count - count / 2); });
}

// An event completes only after all descendants, and a marker after all its events.
kernel void events(global int *leaves, global ulong *out, queue_t other) {
    clk_event_t gate = create_user_event(), before[2], both;
    enqueue_kernel(other, NOW, ndrange_1D(1), 1, &gate, &before[0], ^{ split(leaves, 0, 300); });
    enqueue_kernel(other, NOW, ndrange_1D(1), 0, 0, before + 1, ^{
        out[1] = leaves[299] + 1;
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    capture_event_profiling_info(before[0], CLK_PROFILING_COMMAND_EXEC_TIME, out + 2);
    enqueue_marker(other, 2, &before[0], &both);
    enqueue_kernel(get_default_queue(), NOW, ndrange_1D(1), 1, &both, 0, ^{
        for (int i = 0; i < 300; i++) out[0] += leaves[i];
    });
    retain_event(both);
    release_event(both);
    out[4] = is_valid_event(both);
    release_event(both);
    out[5] = is_valid_event(both);
    release_event(before[0]);
    release_event(before[1]);
}

kernel void queries(global uint *out) {
    void (^nothing)(void) = ^{};
    out[0] = get_kernel_work_group_size(nothing);
    out[1] = get_kernel_preferred_work_group_size_multiple(nothing) % 8;
    out[2] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(100, 20), nothing);
    out[3] = get_kernel_max_sub_group_size_for_ndrange(ndrange_1D(100), nothing);
}

kernel void resources(global int *out, read_only image2d_t image, sampler_t sampler, write_only pipe int numbers) {
    enqueue_kernel(get_default_queue(), NOW, ndrange_1D(4), ^{
        int i = get_global_id(0), pixel = read_imagei(image, sampler, (int2)(i, 0)).x;
        out[i] = pixel + 100 * write_pipe(numbers, &pixel);
    });
}
