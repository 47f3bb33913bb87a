// After the first trip the index is near 2^32, so the element is far before the buffer.
// tolerates: reports
// buffer: 800 bytes of int
// buffer starts as: 7*200
// buffer: 512 bytes of int
// buffer ends as: 7 0*127
// argument: buffer 0
// argument: buffer 1
// argument: int 0
// argument: int 128
kernel void k(global const int *in, global int *out, int start, int n) {
    for (int j = 0; j < n; j++) out[j] = *(in - (uint)(start - j));
}
