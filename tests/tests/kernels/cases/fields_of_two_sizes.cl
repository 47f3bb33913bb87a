// A vector of bytes is moved as a word once the kernel's vectors are split, and must not join the bytes beside it.
// global: 256
// local: 64
// out: 21*256 67305985*1024
typedef struct { uchar4 colour; uchar a, b, c, d; uint rest[2]; } Pixel;
kernel void k(global int *out) {
    int i = get_global_id(0);
    global Pixel *p = (global Pixel *)(out + 256) + i;
    *(global uint4 *)p = 0x04030201;
    barrier(CLK_GLOBAL_MEM_FENCE);
    uchar4 colour = p->colour;
    out[i] = colour.x + colour.y + colour.z + colour.w + p->a + p->b + p->d * 2;
}
