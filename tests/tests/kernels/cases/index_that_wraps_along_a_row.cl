// Each work-item walks along its row until the index passes 2^31, and reads zeros from there on.
// global: 64
// tolerates: reports
// buffer: 16384 bytes of int
// buffer starts as: 1*4096
// buffer: 256 bytes of int
// buffer ends as: 20*64
// argument: buffer 0
// argument: buffer 1
// argument: int 2147483628
// argument: int 48
kernel void k(global const int *in, global int *out, int start, int n) {
    long back = 64 * get_global_id(0) - start;
    int sum = 0;
    for (int j = 0; j < n; j++) sum += in[back + (int)(start + (uint)j)];
    out[get_global_id(0)] = sum;
}
