typedef struct { int a[4]; } Block;
static int unused(void) { return 1; } // not ir: "unused"
__attribute__((noinline)) float fabs(float x) { return 77; } // ir: return 77.0
kernel void k(global float4 *v, global float3 *w, Block read, Block written, int n) {
    int plain = read.a[n], taken = 2; // not ir: "plain"
    int *p = &taken; // ir: "taken" 4 align 4
    written.a[n] = *p; // ir: "written" 16 align 4
    // not ir: "read" 16
    v->yw = fabs(1.0f) + fabs(w[n]).xy; // not ir: f32x4
    const uchar table[40] = {[0 ... 39] = 9}; // ir: "table" constant 40
#pragma unroll 4
    for (int i = 0; i < n; i++) w[i] = table[i] + plain; // ir: unroll
    __attribute__((opencl_unroll_hint(1))) while (n--) w[n] = 0; // ir: nounroll
}
