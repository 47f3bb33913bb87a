// The trips do not hang on the atomic, so the loop waits for nobody.
// never says: depends on an atomic
kernel void k(global const float *x, global int *list, global int *length, int n) {
    for (int j = 0; j < n; j++)
        if (fabs(x[j] - x[get_global_id(0)]) < 0.001f && atomic_inc(length) < 100)
            list[j] = 1;
}
