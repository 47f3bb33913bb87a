// Away from the edges, a clamp and a remainder change nothing.
// local: 64 4
// never says: costs
kernel void k(global const float *in, global float *out, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * w + x] = in[y * w + clamp(x - 1, 0, w - 1)] + in[(y + 1) % h * w + (x + 1) % w];
}
