// The address of `own` is made in a loop that only odd rows enter. An idle row must not read and write back through it.
// global: 64 8
// local: 64 8
// buffer: 2048 bytes of int
// buffer ends as: 25*512
// buffer: 4096 bytes of int
// buffer starts as: 1*1024
// argument: buffer 0
// argument: buffer 1
// argument: int 5
kernel void k(global int *out, global const int *in, int n) {
  int x = get_global_id(0), y = get_global_id(1), own[2], sum = 0;
  // Rows share these loads, and so run in lockstep.
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++) sum += in[i * 64 + x + k] * in[y * 64 + i];
  if (y & 1) {
    int j = 0;
    do own[j & 1] = sum;
    while (++j < y);
    own[n & 1] = x;
    sum = own[0];
  }
  out[y * 64 + x] = sum;
}
