"""Kinds of kernel that cost a checker more than the others do. Only `checking.py` runs them."""

import numpy as np
from harness import Job, Out, Rng, i32, workload


@workload("""
kernel void tall_groups(global const int *in, global int *out) {
    local int column[128];
    int l = get_local_id(1), i = get_global_id(1) * get_global_size(0) + get_global_id(0), sum = in[i];
    for (int step = 1; step < 128; step *= 2) {
        column[l] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += column[l ^ step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = sum;
}""")
def tall_groups(rng: Rng) -> Job:
    x = rng.integers(0, 1000, (8, 128, 1024), i32)
    return Job([x, Out(x.sum(1, i32).repeat(128, 0))], (1024, 1024), (1, 128))


@workload("""
kernel void insertion_sort(global const int *in, global int *out, int n) {
    int first = get_global_id(0) * n;
    for (int i = first; i < first + n; i++) {
        int key = in[i], j = i;
        for (; j > first && out[j - 1] > key; j--) out[j] = out[j - 1];
        out[j] = key;
    }
}""")
def insertion_sort(rng: Rng) -> Job:
    keys = rng.integers(0, 1 << 30, (1 << 14, 32), i32)
    return Job([keys, Out(np.sort(keys)), i32(32)], (len(keys),), (64,))


@workload("""
kernel void private_sort(global const int *in, global int *out) {
    int first = get_global_id(0) * 16, own[16];
    for (int i = 0; i < 16; i++) {
        int key = in[first + i], j = i;
        for (; j > 0 && own[j - 1] > key; j--) own[j] = own[j - 1];
        own[j] = key;
    }
    for (int i = 0; i < 16; i++) out[first + i] = own[i];
}""")
def private_sort(rng: Rng) -> Job:
    keys = rng.integers(0, 1 << 30, (1 << 16, 16), i32)
    return Job([keys, Out(np.sort(keys))], (len(keys),), (64,))


@workload("""
kernel void bytes_in_place(global uchar *bytes) {
    size_t i = get_global_id(0);
    bytes[i] = max(bytes[i], (uchar)16);
}""")
def bytes_in_place(rng: Rng) -> Job:
    data = rng.integers(0, 256, 1 << 24, np.uint8)
    return Job([data], (data.size,), (256,))
