// says: work-items in lanes
// ir: fadd
kernel void k(global const float *in, volatile global float *sums) {
    float x = exp(in[get_global_id(0)]), old;
    volatile global float *sum = sums + (int)x;
    do old = *sum;
    while (atomic_cmpxchg((volatile global int *)sum, as_int(old), as_int(old + x)) != as_int(old));
}
