// All work-items jump into the loop together, so a sub-group must meet at the top of each later trip.
// options: -cl-std=CL3.0
// global: 8
// local: 8
// out: 0 252*8 3 2 3 2 3 2 3 2
kernel void k(global int *out) {
    int l = get_local_id(0), v = 0, i = 0, zero = out[0];
    switch (zero) {
        do {
        case 1:
            v += sub_group_reduce_add(l * (i + 1));
            if (l & 1 && i > 1) continue;
        case 0:
            out[9 + l] += i > 0 || l & 1;
        } while (++i < 4 + zero);
    }
    out[1 + l] = v;
}
