// Splitting these into lanes would spill them.
// says: the kernel's own vectors
kernel void k(global const float16 *in, global float16 *out, int n) {
    float16 a = in[get_global_id(0)], b = a + 1, c = a + 2;
    for (int i = 0; i < n; i++) { a = mad(a, b, c); b = mad(b, c, a); c = mad(c, a, b); }
    out[get_global_id(0)] = a + b + c;
}
