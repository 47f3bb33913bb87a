// The bits of a ballot count up to the largest sub-group's size, even in a sub-group that is short.
// options: -cl-std=CL3.1
// global: 10
// local: 10
// out: 346*10
kernel void k(global int *out) {
    uint4 bits = (uint4)(0xF70, 1, 1, 1);
    out[get_global_id(0)] =
        100 * sub_group_ballot_bit_count(bits) + 10 * sub_group_ballot_find_lsb(bits) + sub_group_ballot_find_msb(bits);
}
