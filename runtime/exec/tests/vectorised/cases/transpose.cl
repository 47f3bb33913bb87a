// local: 16 16
// says: an access for each lane, and shuffles
// never says: gather
kernel void k(global const float *in, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}
