// Accesses out of range, misaligned, or against an object's flags. `programs.py` describes the arguments and macros.

kernel void read_one_past_the_end(global int *out, global const int *in, int n) {
    int i = get_global_id(0);
    out[i] = in[i] + in[BUG(i + 1, min(i + 1, n - 1))]; // bug: bounds
}

kernel void write_before_the_start(global int *out) {
    int i = get_global_id(0);
    if (BUG(true, i > 0)) out[i - 1] = i; // bug: bounds
}

kernel void write_past_a_sub_buffer(global int *part) {
    int i = get_global_id(0);
    if (i BUG(<=, <) 32) part[i] = i; // bug: bounds
}

kernel void vector_straddles_the_end(global int *out, global const int *in) {
    int i = get_global_id(0);
    out[i] = vload4(0, in + min(i, BUG(61, 60))).w; // bug: bounds
}

kernel void local_array_too_small(global int *out) {
    local int tile[BUG(15, 16)];
    tile[get_local_id(0)] = 1; // bug: bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[0];
}

kernel void local_argument_by_global_id(global int *out, local int *scratch) {
    scratch[BUG(get_global_id, get_local_id)(0)] = 1; // bug: bounds
    out[get_global_id(0)] = 2;
}

kernel void private_array_overrun(global int *out, int n) {
    int counts[4] = {0};
    for (int k = 0; k BUG(<=, <) n / 16; k++) counts[k] = k; // bug: bounds
    out[get_global_id(0)] = counts[get_global_id(0) & 3];
}

constant int WEIGHTS[5] = {1, 4, 6, 4, 1};

kernel void constant_table_overrun(global int *out) {
    int i = get_global_id(0);
    out[i] = WEIGHTS[i % BUG(6, 5)]; // bug: bounds
}

int neighbour(global const int *row, int i) {
    return row[BUG(i + 1, i)]; // bug: bounds in either_of_two_buffers
}

kernel void either_of_two_buffers(global int *out, global const int *in, global const int *wide) {
    int i = get_global_id(0);
    out[i] = neighbour(i & 1 ? in : wide, i);
}

kernel void atomic_past_the_bins(global int *out, global const int *in) {
    atomic_inc(&out[in[get_global_id(0)] + BUG(1, 0)]); // bug: bounds
}

kernel void copy_longer_than_its_tile(global int *out, global const int *wide, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, wide, BUG(17, 16), 0); // bug: bounds
    wait_group_events(1, &copied);
    out[get_global_id(0)] = scratch[3];
}

kernel void vector_by_a_cast(global int *out, global const int *wide) {
    int i = get_global_id(0);
    int4 four = BUG(*(global const int4 *)(wide + i), vload4(0, wide + i)); // bug: alignment
    out[i] = four.x * four.y + four.z * four.w;
}

kernel void word_among_bytes(global int *wide) {
    global char *bytes = (global char *)wide;
    *(global int *)(bytes + get_global_id(0) * 8 + BUG(2, 4)) = 7; // bug: alignment
}

kernel void write_to_read_only(global int *out, global int *fixed) {
    BUG(fixed, out)[get_global_id(0)] = 1; // bug: access
}

kernel void read_of_write_only(global int *sink) {
    sink[get_global_id(0)] BUG(+=, =) 1; // bug: access
}

constant sampler_t NONE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
constant sampler_t EDGE = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void pixel_with_no_addressing(global int *out, read_only image2d_t picture) {
    int i = get_global_id(0);
    out[i] = read_imagei(picture, BUG(NONE, EDGE), (float2)(i % 8 - 1, i / 8)).x; // bug: images
}

kernel void pixel_with_no_sampler(global int *out, read_only image2d_t picture) {
    int i = get_global_id(0);
    out[i] = read_imagei(picture, (int2)(i % 8, i / BUG(7, 8))).x; // bug: images
}

kernel void pixel_written_outside(write_only image2d_t canvas) {
    int i = get_global_id(0);
    write_imagei(canvas, (int2)(BUG(i, i % 8), i / 8), (int4)i); // bug: images
}

kernel void index_leaves_a_member(global int *out, int n) {
    struct { int counts[4], total; } own = {{0}, 0};
    own.counts[n / 16 - BUG(0, 1)] = 5; // bug: bounds
    out[get_global_id(0)] = own.total;
}

kernel void index_leaves_a_row(global int *out) {
    local int tile[4][4];
    int l = get_local_id(0);
    tile[l / 4][l % 4] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[1][l % 4 - BUG(1, 0)]; // bug: bounds
}

kernel void private_pointer_from_memory(global int *out, int n) {
    int first[4] = {0}, second[4] = {0}, *both[2] = {first, second};
    both[n & 1][n / 16 - BUG(0, 1)] = 1; // bug: bounds
    out[get_global_id(0)] = first[0] + second[0];
}

kernel void local_pointer_from_memory(global int *out, local int *scratch, int n) {
    local int first[16], second[16];
    local int *all[3] = {first, second, scratch};
    int l = get_local_id(0);
    all[n & 1][l + BUG(1, 0)] = l; // bug: bounds
    all[n / 32][l + BUG(1, 0)] = l; // bug: bounds
    out[get_global_id(0)] = 1;
}

kernel void one_component_of_a_misaligned_vector(global int *out, global int *wide) {
    global int4 *four = (global int4 *)(wide + 8 * get_global_id(0) + BUG(3, 4));
    out[get_global_id(0)] = four->x; // bug: alignment
    four->y = 1; // bug: alignment
    out[get_global_id(0)] += four->zw.x; // bug: alignment
}

kernel void word_among_private_bytes(global int *out, int n) {
    int own[4] = {0};
    out[get_global_id(0)] = *(int *)((char *)own + n / 16 + BUG(1, 0)); // bug: alignment
}
