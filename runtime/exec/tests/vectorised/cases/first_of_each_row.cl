// Under the test, the id is a constant.
// local: 16 16
// never says: costs
kernel void k(global const float *in, global float *out, int n) {
    int x = get_local_id(0), y = get_global_id(1);
    if (x == 0)
        out[y] = in[x * n + y];
}
