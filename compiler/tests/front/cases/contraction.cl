kernel void k(global float *p, float a, float b, float c) {
    p[0] = a * 2.0f + b * 3.0f; // ir: , 2.0:f32, v
    // not ir: , 3.0:f32, v
    p[1] -= a * 4.0f; // ir: , 4.0:f32, v
    float product = a * 5.0f; // not ir: , 5.0:f32, v
    p[2] = product + c;
    {
#pragma OPENCL FP_CONTRACT OFF
        p[3] = a * 6.0f + c; // not ir: , 6.0:f32, v
    }
    p[4] = c - a * 7.0f; // ir: , 7.0:f32, v
}
