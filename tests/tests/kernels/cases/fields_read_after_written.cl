// Stores that join move down and loads that join move up, but never past each other.
// global: 1024
// out: 104*1024 7*4096
typedef struct { int x, y, vx, vy; } Particle;
kernel void k(global int *out) {
    int i = get_global_id(0);
    global Particle *p = (global Particle *)(out + 1024) + i;
    *(volatile global int4 *)p = (int4)(1, 2, 3, 4);
    p->x = 100; p->y = p->vx; int sum = p->x + p->vy;
    out[i] = sum + p->y - 3;
    *(volatile global int4 *)p = 7;
}
