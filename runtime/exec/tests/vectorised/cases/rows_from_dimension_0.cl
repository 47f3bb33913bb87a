// Lanes run along dimension 1 instead.
// local: 16 16
// never says: costs
kernel void k(global const float *in, global float *out, int n) {
    int row = get_global_id(0), column = get_global_id(1);
    out[row * n + column] = 2 * in[row * n + column];
}
