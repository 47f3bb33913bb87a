// Enqueuing from the device. The front ends check the types, and call these. `src/enqueue.rs` reads the requests.
// An `ndrange_t` is ten words: the dimensions, and then the offsets, the global sizes and the local sizes.

long _device_call(uint what, ulong a, ulong b) = native device_call;

// An array that is null stands for zeros.
ulong *_ndrange(ulong *range, uint dims, const ulong *offset, const ulong *size, const ulong *group) {
    range[0] = dims;
    for (uint i = 0; i < 3; i++) {
        range[1 + i] = i < dims && offset ? offset[i] : 0;
        range[4 + i] = i < dims && size ? size[i] : 0;
        range[7 + i] = i < dims && group ? group[i] : 0;
    }
    return range;
}

// `how` has 1 for a marker, and 2 if the cause of a failure is to be told.
int _enqueue(ulong queue, int flags, const void *range, uint count, const ulong *list, ulong *event, const void *tag, const void *captures, const ulong *sizes, uint how) {
    ulong request[] = {
        queue, flags, (ulong)range, count, (ulong)list, event != 0, (ulong)tag, (ulong)captures, (ulong)sizes
    };
    long answer = _device_call(how & 1, (ulong)request, 0);
    if (answer < 0) return how & 2 ? answer : -101;
    if (event) *event = answer;
    return 0;
}

ulong _default_queue(void) { return _device_call(2, 0, 0); }
ulong _create_user_event(void) { return _device_call(3, 0, 0); }
void _retain_event(ulong event) { _device_call(4, event, 0); }
void _release_event(ulong event) { _device_call(5, event, 0); }
bool _is_valid_event(ulong event) { return _device_call(6, event, 0); }
void _set_user_event_status(ulong event, int status) { _device_call(7, event, status); }

// No helper writes a kernel's memory, so the times of a command that has completed are stored here.
void _capture_profile(ulong event, int name, global void *value) {
    if (_device_call(8, event, (ulong)value) <= 0) return;
    ((global ulong *)value)[0] = _device_call(9, event, 0);
    ((global ulong *)value)[1] = _device_call(9, event, 1);
}

uint _block_group_size(void) { return _device_call(10, 0, 0); }
uint _block_group_multiple(void) { return _device_call(11, 0, 0); }
uint _block_sub_groups(const void *range) { return _device_call(12, (ulong)range, 0); }
uint _block_sub_group_size(const void *range) { return _device_call(13, (ulong)range, 0); }
uint _block_most_sub_groups(void) { return _device_call(14, 0, 0); }
uint _block_items_for_sub_groups(uint count) { return _device_call(15, count, 0); }
