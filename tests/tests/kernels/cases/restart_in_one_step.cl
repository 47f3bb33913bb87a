// The loops round a fast body may reuse nothing that it computes, since a restart skips that.
// options: -cl-std=CL3.0
// global: 8 3
// local: 8 3
// out: 276*24
kernel void k(global int *out) { out[get_local_linear_id()] = work_group_reduce_add((int)get_local_linear_id()); }
