// The second index passes 2^31, so its element is far out of range, and not beside the first.
// global: 64
// tolerates: reports
// buffer: 4096 bytes of int
// buffer starts as: 5*1024
// buffer: 256 bytes of int
// buffer ends as: 5*64
// argument: buffer 0
// argument: buffer 1
// argument: int 2147483647
kernel void k(global const int *in, global int *out, int last) {
    int g = get_global_id(0), at = last - out[g];
    long back = 13 * g - 2147483647L;
    int first = in[back + at], second = in[back + (int)(at + 1u)];
    out[g] = first + 10 * second;
}
