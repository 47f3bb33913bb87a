// A loop hangs on `sin` of a uniform value, whose helper gets a mask: under a branch, and in the last, partial vector.
// global: 1003
// out: 0*8 28*1003
kernel void k(global int *out) {
    int i = get_global_id(0);
    float t = 1.5f + out[0];
    if (out[8 + i] >= 0) {
        int taps = 5 + 3 * sin(t), sum = 0;
        for (int j = 0; j < taps; j++) sum += j + 1 + out[j] * i;
        out[8 + i] = sum;
        if (fmod(t, 1.0f) != 0.5f || tan(t) < 0) out[8 + i] = -1;
    }
}
