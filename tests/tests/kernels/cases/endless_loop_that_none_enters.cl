// The endless loop comes after the return in the order of lockstep.
// global: 64
// local: 32
// buffer: 256 bytes of int
// buffer ends as: 3*32 0*32
// argument: buffer 0
// argument: int 1
kernel void k(global int *p, int f) {
    size_t i = get_global_id(0);
    int j = 0;
    if (f) { if (i < 32 && p[i] < 100) p[i] = 3; } else for (;;) p[i] += 5;
}
