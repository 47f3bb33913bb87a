// Vector loads and stores, and copies between global and local memory. No access needs any alignment.

@for T: number; N: vectors
$V vload$N(size_t offset, const $T *p) { return *(const $V *)(p + offset * $N); }
void vstore$N($V data, size_t offset, $T *p) { *($V *)(p + offset * $N) = data; }

@let halves A|N|STEP: -|-|1 -|2|2 -|3|3 -|4|4 -|8|8 -|16|16 a|-|1 a|2|2 a|3|4 a|4|4 a|8|8 a|16|16

@for halves
float$N vload$A_half$N(size_t offset, const half *p) { return convert_float$N(*(const half$N *)(p + offset * $STEP)); }

@for halves; T: float double; R: rounding
void vstore$A_half$N$R($V data, size_t offset, half *p) { *(half$N *)(p + offset * $STEP) = convert_half$N$R(data); }

// Each work-item copies its share at once, so waiting is a barrier. Vectors of three are copied as vectors of four.
// No local memory is larger than 16 MiB, so a wild count is cut to that, and the copy ends.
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

// Only a hint, which the CPU's own prefetcher does not need.
@for T: number; N: widths
void prefetch(const global $V *p, size_t count) {}
