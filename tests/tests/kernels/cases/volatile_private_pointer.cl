// A pointer that stays in private memory holds the address of a private variable.
// options: -cl-std=CL3.0
// global: 40
// out: 2*40
kernel void k(global int *out) {
    int i = get_global_id(0), own = i;
    int *volatile at = &own;
    out[i] = (*at == i) + (to_private(at) != 0);
}
