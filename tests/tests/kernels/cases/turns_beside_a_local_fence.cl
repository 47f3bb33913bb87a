// A fence for local memory needs no instruction, but a read beside it must stay in its loop.
// global: 64
// local: 64
// out: 1*64
kernel void k(global int *out) {
    local int turn;
    int l = get_local_id(0);
    if (l == 0) turn = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (turn != l) mem_fence(CLK_LOCAL_MEM_FENCE);
    turn = l + 1;
    float work = l;
    for (int j = 0; j < 200; j++) work = work * 0.5f + 1;
    out[l] = work == 2;
}
