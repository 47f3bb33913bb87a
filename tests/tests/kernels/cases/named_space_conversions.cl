// A pointer whose type names its space converts to that space, wherever it points.
// options: -cl-std=CL3.0
// out: 1 1 7 1
kernel void k(global int *out) {
    int own[2] = {0, 7};
    out[0] = to_local((local int *)(64 + (size_t)out[0])) != 0;
    out[1] = to_private((private int *)(64 + (size_t)out[1])) != 0;
    out[2] = to_private(own)[1];
    out[3] = to_local(out) == 0 && to_global(out) == out;
}
