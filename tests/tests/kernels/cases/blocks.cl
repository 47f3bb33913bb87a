// A block copies what it captures when it is made, and an array as a pointer to it.
// options: -cl-std=CL2.0
// out: 21 8 1 5 123 44 6
typedef struct { int a[2]; } Pair;
int (^constant twice)(int) = ^(int x) { return 2 * x; };

kernel void k(global int *out) {
    int times = 3, array[2] = {0, 1};
    const int size = 2;
    Pair pair = {{0, 1}};
    int (^scale)(int) = ^(int x) { return x * times; };
    int (^from_array)(void) = ^{ return array[1]; }, (^from_pair)(void) = ^{ return pair.a[1]; };
    times = array[1] = pair.a[1] = 8;
    out[0] = scale(7);
    out[1] = from_array();
    out[2] = from_pair();
    out[3] = ^Pair (int x) { int own[size] = {x, x + *&size}; return (Pair){{own[0], own[1]}}; }(3).a[1];
    out[4] = ^(int a) { return ^(int b) { return ^{ int times = 100; return times + a * 10 + b; }(); }(3); }(2);
    out[5] = twice(^{ return ^{ return times + 14; }(); }());
    for (int i = 1; i < 4; i++) ^{ out[6] += i; }();
}
