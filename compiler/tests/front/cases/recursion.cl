int absent(void);
int down(int n) { return n ? down(n - 1) : 0; } // error: recursion is not allowed
kernel void k(global int *p) {
    if (0) absent();
    *p = down(sizeof absent());
}
