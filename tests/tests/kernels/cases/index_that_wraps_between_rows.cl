// The index passes 2^31 between two rows, and a long brings it back into range for the first only.
// options: -cl-std=CL3.0 -w
// global: 16 16
// local: 8 16
// tolerates: reports
// buffer: 132352 bytes of int lent
// buffer starts as: small 358
// buffer ends as: checksum 2619410499191323210
// buffer: 131072 bytes of int lent
// buffer starts as: small 358
// buffer ends as: checksum 5039175246235653181
// buffer: 131072 bytes of int lent
// buffer starts as: small 358
// buffer ends as: checksum 8374734314636489180
// buffer: 32768 bytes of int lent
// buffer ends as: 0*8192
// argument: int 16
// argument: int 128
// argument: buffer 0
// argument: buffer 1
// argument: buffer 2
// argument: buffer 3
kernel void k(int n, int width, global const int *in, global uint *out, global uint *rows, global uint *results) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  int g = x * 64 + y;
  uint total = 0;
  int u0 = n;
  out[g + 8192 * 0] = 3;
  vstore2((uint2)((uint)in[((y * width + x) + INT_MAX - (long)INT_MAX)]), 0, rows + g * 4);
  if ((u0 & 1)) {
    vstore4((uint4)(0u), 0, rows + g * 4);
  }
  results[g] = total;
}
