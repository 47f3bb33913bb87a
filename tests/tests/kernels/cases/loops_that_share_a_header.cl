// Two nested loops as clang's optimiser leaves them. Those that finish the inner one first wait for the others.
// options: -cl-std=CL3.0
// global: 8
// local: 8
// out: 0 168*8
kernel void k(global int *out) {
    int l = get_local_id(0), tries = 0, rounds = 0, sum = 0;
top:
    if (++tries < l % 4) goto top;
    tries = 0;
    sum += sub_group_reduce_add(l * ++rounds);
    if (rounds < 3 + out[0]) goto top;
    out[1 + l] = sum;
}
