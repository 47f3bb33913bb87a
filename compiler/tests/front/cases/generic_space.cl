// options: -cl-std=CL2.0
int counter = 7; // ir: "counter" global 4
int *constant to_counter = &counter;
atomic_int flag = ATOMIC_VAR_INIT(1);
int read(const int *p) { static int calls; return *p + calls++; } // ir: "calls" global 4
kernel void k(global int *g, local int *l) {
    int own = 1, *any = *g ? (int *)g : l;
    global int *back = to_global(any); // ir: in_space.global
    *back = read(&own) + read(l) + read(to_counter) + atomic_fetch_add(&flag, 1);
}
