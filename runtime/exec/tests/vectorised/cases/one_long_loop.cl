// local: 1
// says: the trips of its loops fill the lanes
kernel void k(global const int *in, global int *out, int n) {
    local int greatest;
    int most = 0;
    for (int i = 0; i < n; i++) most = max(most, in[i]);
    greatest = most;
    *out = greatest;
}
