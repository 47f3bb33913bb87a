// Pipes. The front ends check the types, and call these. `src/pipe.rs` describes the memory, whose words 0 to 2 are the
// size of a packet, the capacity and the ring's mask. An end is 0 for the writers and 1 for the readers.

ulong _reserve_pipe_slowly(ulong p, uint end, uint count) = native reserve_packets;
void _misuse_reservation(void) = trap.reservation;
void _misuse_packet_index(void) = trap.packet_index;
void _misuse_packet_size(void) = trap.packet_size;

bool _is_valid_reservation(ulong id) { return (int)(id >> 32) > 0; }

ulong _reserve_pipe(global uint *p, uint end, uint count) {
    if (count == 1) {
        long old = atom_add((global long *)p + 16 + 16 * end, -(1L << 32));
        int credit = old >> 32;
        if (credit > 0) return 2UL << 32 | (uint)old - credit;
    }
    return _reserve_pipe_slowly((ulong)p, end, count);
}

bool _fits_pipe(global uint *p, ulong bytes) {
    bool fits = bytes <= p[0];
    if (!fits) _misuse_packet_size();
    return fits;
}

long _offset_in_pipe(global uint *p, uint packet) { return 384 + 4 * (p[2] + 1UL) + (ulong)(packet & p[2]) * p[0] & LONG_MAX; }

void _commit_packet(global uint *p, uint end, uint packet) {
    uint flag = 96 + (packet & p[2]);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    p[flag] = 1 - end;
}

// The offset of a reserved packet, or -1.
long _place_in_pipe(global uint *p, ulong id, uint index) {
    if (!_is_valid_reservation(id)) {
        _misuse_reservation();
        return -1;
    }
    if (index >= (uint)(id >> 32) - 1) {
        _misuse_packet_index();
        return -1;
    }
    return _offset_in_pipe(p, (uint)id + index);
}

// Commits every `step`th packet from `first`.
void _commit_share_of_pipe(global uint *p, uint end, ulong id, uint first, uint step) {
    if (!_is_valid_reservation(id)) {
        _misuse_reservation();
        return;
    }
    uint count = (uint)(id >> 32) - 1, mask = p[2];
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    for (uint i = first; i < count; i += step) p[96 + ((uint)id + i & mask)] = 1 - end;
}

void _commit_pipe(global uint *p, uint end, ulong id) { _commit_share_of_pipe(p, end, id, 0, 1); }

ulong _work_group_reserve_pipe(global uint *p, uint end, uint count) {
    local ulong id;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (_item() == 0) id = _reserve_pipe(p, end, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    return id;
}

void _work_group_commit_pipe(global uint *p, uint end, ulong id) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    _commit_share_of_pipe(p, end, id, _item(), _group_size());
}

ulong _sub_group_reserve_pipe(global uint *p, uint end, uint count) {
    ulong id = 0;
    if (get_sub_group_local_id() == 0) id = _reserve_pipe(p, end, count);
    return sub_group_broadcast(id, 0);
}

void _sub_group_commit_pipe(global uint *p, uint end, ulong id) {
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    _commit_share_of_pipe(p, end, id, get_sub_group_local_id(), get_sub_group_size());
}

uint _pipe_capacity(global uint *p) { return p[1]; }

// The number of the next packet that an end will reserve.
uint _next_in_pipe(global uint *p, uint end) {
    long word = atomic_load((global atomic_long *)p + 16 + 16 * end);
    return (uint)word - max((int)(word >> 32), 0);
}

uint _packets_in_pipe(global uint *p) {
    uint read = _next_in_pipe(p, 1);
    return min(_next_in_pipe(p, 0) - read, p[1]);
}
