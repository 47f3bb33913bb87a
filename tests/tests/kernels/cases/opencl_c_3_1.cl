// options: -cl-std=CL3.1
// out: 310 310 310 300
kernel void k(global int *out) {
    vstore4((int4)(__OPENCL_VERSION__, __OPENCL_C_VERSION__, CL_VERSION_3_1, CL_VERSION_3_0), 0, out);
}
