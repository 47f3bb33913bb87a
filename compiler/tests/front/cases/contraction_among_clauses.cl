#pragma clang fp reassociate(on) contract(off)
kernel void k(global float *p) { p[0] = p[1] * p[2] + p[3]; } // ir: fmul // not ir: fma
