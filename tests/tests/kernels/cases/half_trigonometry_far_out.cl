// Beyond their domain, the half_ functions still give numbers within their range.
// global: 100
// out: 3*100
kernel void k(global int *out) {
    int i = get_global_id(0);
    float x = ldexp(1.37f, 20 + i);
    out[i] = (fabs(half_sin(x)) <= 1) + (fabs(half_cos(x)) <= 1) + !isnan(half_tan(x));
}
