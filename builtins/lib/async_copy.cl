// Copies between global and local memory. Each work-item copies its share at once, so waiting is a barrier, and so is
// a fence. No local memory is larger than 16 MiB, so a wild count is cut to that, and the copy ends.

// Vectors of three are copied as vectors of four.
@for T: number; N|WHOLE: -|- 2|2 3|4 4|4 8|8 16|16
@for TO|FROM|TO_STEP|FROM_STEP: local|global|1|stride global|local|stride|1
event_t async_work_group_strided_copy($TO $V *to, const $FROM $V *from, size_t count, size_t stride, event_t event) {
    count = min(count, (1 << 24) / sizeof($T$WHOLE));
    for (size_t i = _item(); i < count; i += _group_size())
        (($TO $T$WHOLE *)to)[i * $TO_STEP] = ((const $FROM $T$WHOLE *)from)[i * $FROM_STEP];
    return event;
}
event_t async_work_group_copy($TO $V *to, const $FROM $V *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, 1, event);
}

void wait_group_events(int count, event_t *events) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
void async_work_group_copy_fence(cl_mem_fence_flags flags) {
    if (flags & CLK_LOCAL_MEM_FENCE) barrier(CLK_LOCAL_MEM_FENCE);
    if (flags & CLK_GLOBAL_MEM_FENCE) barrier(CLK_GLOBAL_MEM_FENCE);
}

// Copies of lines and planes. Their elements have any size and no alignment, so they are copied as bytes, four at a
// time where a line divides so.

@let directions TO|FROM: local|global global|local

uint _cut_product(size_t a, size_t b) { return min(min(a, 1ul << 24) * min(b, 1ul << 24), 1ul << 24); }

// Each pair of pitches has the bytes from one line to the next, and from one plane to the next.
@for directions; UNIT: uchar uchar4
void _copy_$UNIT($TO uchar *to, const $FROM uchar *from, uint bytes, uint lines, uint planes, ulong2 to_pitch, ulong2 from_pitch) {
    uint units = bytes / (uint)sizeof($UNIT), all = _cut_product(_cut_product(bytes, lines), planes) / (uint)sizeof($UNIT);
    for (uint i = _item(); i < all; i += _group_size()) {
        uint row = i / units, x = (i - row * units) * (uint)sizeof($UNIT);
        uint z = planes > 1 ? row / lines : 0, y = row - z * lines;
        *($TO $UNIT *)(to + z * to_pitch.y + y * to_pitch.x + x) =
            *(const $FROM $UNIT *)(from + z * from_pitch.y + y * from_pitch.x + x);
    }
}

@for directions
event_t async_work_group_copy_3D3D($TO void *to, size_t to_offset, const $FROM void *from, size_t from_offset, size_t size, size_t count, size_t lines, size_t planes, size_t from_line, size_t from_plane, size_t to_line, size_t to_plane, event_t event) {
    $TO uchar *target = ($TO uchar *)to + to_offset * size;
    const $FROM uchar *source = (const $FROM uchar *)from + from_offset * size;
    ulong2 to_pitch = (ulong2)(to_line, to_plane) * size, from_pitch = (ulong2)(from_line, from_plane) * size;
    uint bytes = _cut_product(size, count), height = _cut_product(lines, 1ul), depth = _cut_product(planes, 1ul);
    if (size % 4 == 0 || bytes % 4 == 0) _copy_uchar4(target, source, bytes, height, depth, to_pitch, from_pitch);
    else _copy_uchar(target, source, bytes, height, depth, to_pitch, from_pitch);
    return event;
}
event_t async_work_group_copy_2D2D($TO void *to, size_t to_offset, const $FROM void *from, size_t from_offset, size_t size, size_t count, size_t lines, size_t from_line, size_t to_line, event_t event) {
    return async_work_group_copy_3D3D(to, to_offset, from, from_offset, size, count, lines, 1, from_line, 0, to_line, 0, event);
}
