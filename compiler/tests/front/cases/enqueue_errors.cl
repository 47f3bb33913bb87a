// options: -cl-std=CL2.0
kernel void event(clk_event_t e) {} // error: cannot be used as the type of a kernel parameter

kernel void k(void) {
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ return 1; }); // error: must return void
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(int x) {}); // error: only pointers to local memory
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(local void *p) {}); // error: one size is needed
    enqueue_kernel(get_default_queue(), 0, 1, ^{}); // error: incompatible types
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(1)); // error: wrong number of arguments
    retain_event(get_default_queue()); // error: incompatible types
}
