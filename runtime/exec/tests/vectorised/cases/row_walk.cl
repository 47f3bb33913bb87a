// Several trips are loaded at once, and the sum stays out of memory.
// says: an access for each lane, and shuffles
// not ir: native
kernel void k(global const float *a, global const float *x, global float *y, int n) {
    int i = get_global_id(0);
    for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
}
