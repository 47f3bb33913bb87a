// A function that touches no shared memory cannot be waiting for another work-item.
// says: work-items in lanes
__attribute__((noinline)) uint next(uint x) { return x * 3 + (x >> 7); }
kernel void k(global uint *p, uint n) {
    uint x = p[get_global_id(0)];
    while (x < n) x = next(x);
    p[get_global_id(0)] = x;
}
