#pragma something unknown
;
__attribute__((unheard_of(1, (2)))) void takes(global int *p) {}
kernel void k(global const int *c, global float *f, long n) {
    takes(c); // warning: discards qualifiers
    takes(f); // warning: incompatible pointer types
    takes(n); // warning: incompatible conversion between pointer and integer
    int a[1] = {1, 2}; // warning: excess elements
    n = c == f; // warning: distinct pointer types
    n /= 0; // warning: division by zero
    atomic_add((global uint *)f, -1);
    takes(NULL), takes(0);
};
