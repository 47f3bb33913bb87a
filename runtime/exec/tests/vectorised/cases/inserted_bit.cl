// says: a test for neighbouring addresses
kernel void k(global float *p, int low) {
    int id = get_global_id(0);
    p[id & low | (id & ~low) << 1] *= 2;
}
