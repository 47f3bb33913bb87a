// Work-items take turns by reads beside fences, and each keeps what it read in its turn across a barrier.
// global: 64
// local: 64
// out: 1*64
typedef struct { int turn, spare; } Baton;
kernel void k(global int *out) {
    local volatile Baton baton;
    local int count;
    int l = get_local_id(0);
    if (l == 0) baton.turn = count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    Baton seen;
    do seen = baton;
    while (seen.turn != l);
    int mine = count++;
    seen.turn++;
    baton = seen;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(out + mine);
}
