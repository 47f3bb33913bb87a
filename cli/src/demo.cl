// With no fused multiply-add, the host's check gets the very same bits.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global uint *pixels) {
    int column = get_global_id(0), row = get_global_id(1);
    float cx = column / 512.0f - 2.25f, cy = row / 512.0f - 1.0f;
    float x = 0, y = 0;
    uint steps = 0;
    while (steps < STEPS && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        steps++;
    }
    pixels[row * get_global_size(0) + column] = steps;
}
