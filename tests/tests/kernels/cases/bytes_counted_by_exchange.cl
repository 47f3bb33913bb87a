// The word that holds a variable's last bytes is changed atomically, though its other bytes are out of range.
// options: -cl-std=CL3.0
// global: 60
// local: 60
// out: 10*6
global uchar bins[6] __attribute__((aligned(4)));
kernel void k(global int *out) {
    int at = get_global_id(0) % 6;
    volatile global uint *word = (volatile global uint *)(bins + (at & ~3));
    uint guess, seen = *word;
    do {
        guess = seen;
        seen = atomic_cmpxchg(word, guess, guess + (1u << 8 * (at & 3)));
    } while (seen != guess);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_global_id(0) < 6) out[at] = bins[at];
}
