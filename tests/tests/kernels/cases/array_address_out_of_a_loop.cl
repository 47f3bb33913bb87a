// The address of `own` is made in a loop and used after it. Work-items that never made it must not read through it.
// options: -cl-std=CL3.0 -w
// global: 1027
// local: 79
// buffer: 4108 bytes of int lent
// buffer ends as: checksum 11882345169244492126
// argument: buffer 0
uint f0(uint d, uint v, private uint *up);
uint f1(uint d, uint v, private uint *up);
uint f0(uint d, uint v, private uint *up) {
  if (d == 0) return v + up[0];
  uint own[3] = {v, 1, 2};
  uint2 w = (uint2)(v, d);
  if (v & 1) return f0(d - 1, v, up);
  v += own[d % 3] + up[1];
  if (d & 1) return f1(d - 1, v, up);
  return v + w.x + own[2];
}
uint f1(uint d, uint v, private uint *up) {
  if (d == 0) return v + up[0];
  uint own[3] = {v, 1, 2};
  uint2 w = (uint2)(v, d);
  if (v % 3) return f0(d - 1, v, own);
  v = v * 3 + w.y + 69; w = w.yx + (uint2)(v, 1);
  return v + w.x + own[2];
}
kernel void k(global uint *out) {
  uint v = get_global_linear_id(), own[3] = {7, 8, 9};
  uint result = f0(v % 4, v, own);
  out[v] = result + own[0] + own[1] + own[2];
}
