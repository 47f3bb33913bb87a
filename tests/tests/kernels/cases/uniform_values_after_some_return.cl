// Work-items return at different trips of a loop with barriers, and take the trip's number with them.
// global: 64
// local: 64
// out: 0*1 0*16 1*16 2*16 103*16
#define MAYBE(n) if (limit > n) barrier(CLK_LOCAL_MEM_FENCE); else sum += out[0];
kernel void k(global int *out) {
    int l = get_local_id(0), limit = 3 + out[0], sum = 0, trip = 0;
    for (; trip < limit; trip++) {
        MAYBE(0) MAYBE(5) MAYBE(1) MAYBE(6) MAYBE(7) MAYBE(2) MAYBE(8)
        if (l / 16 == trip) goto end;
    }
    sum += 100;
end:
    out[1 + l] = sum + trip;
}
