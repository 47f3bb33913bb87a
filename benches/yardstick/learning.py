"""Kernels of machine learning, written as for a GPU, each with its inputs and a NumPy reference."""

import numpy as np
from harness import Job, Local, Out, Rng, f32, i32, workload


@workload("""
kernel void convolution_layer(global const float *in, global const float *weights, global float *out,
                              int channels, int size, int span) {
    int x = get_global_id(0), y = get_global_id(1), feature = get_global_id(2);
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int j = 0; j < span; j++)
            for (int i = 0; i < span; i++) {
                int u = x + i - span / 2, v = y + j - span / 2;
                if (u >= 0 && u < size && v >= 0 && v < size)
                    sum += in[(c * size + v) * size + u] * weights[((feature * channels + c) * span + j) * span + i];
            }
    out[(feature * size + y) * size + x] = fmax(sum, 0);
}""")
def convolution_layer(rng: Rng) -> Job:
    channels, size = 32, 56
    x, weights = rng.random((channels, size, size), f32), rng.random((channels, channels, 3, 3), f32) - f32(0.5)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2))
    out = np.einsum("cyxji,fcji->fyx", windows, weights, optimize=True).clip(0)
    return Job([x, weights, Out(out, atol=1e-4), i32(channels), i32(size), i32(3)], (size, size, channels), None)


@workload("""
float across_group(float own, local float *part, bool greatest) {
    int l = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    part[l] = own;
    for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) part[l] = greatest ? fmax(part[l], part[l + s]) : part[l] + part[l + s];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return part[0];
}
kernel void softmax(global const float *in, global float *out, local float *part, int n) {
    in += get_group_id(0) * n;
    out += get_group_id(0) * n;
    float top = -INFINITY, sum = 0;
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) top = fmax(top, in[i]);
    top = across_group(top, part, true);
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) sum += out[i] = exp(in[i] - top);
    sum = across_group(sum, part, false);
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) out[i] /= sum;
}""")
def softmax(rng: Rng) -> Job:
    rows, n = 768, 1000
    x = rng.standard_normal((rows, n), f32)
    return Job([x, Out(np.exp(x) / np.exp(x).sum(1, keepdims=True)), Local(256), i32(n)], (rows * 64,), (64,))


@workload("""
kernel void layer_norm(global const float *in, global const float *gain, global float *out, int n) {
    global const float *row = in + get_global_id(0) * n;
    float mean = 0, variance = 0;
    for (int i = 0; i < n; i++) mean += row[i];
    mean /= n;
    for (int i = 0; i < n; i++) variance += (row[i] - mean) * (row[i] - mean);
    float scale = rsqrt(variance / n + 1e-5f);
    for (int i = 0; i < n; i++) out[get_global_id(0) * n + i] = (row[i] - mean) * scale * gain[i];
}""")
def layer_norm(rng: Rng) -> Job:
    rows, n = 2048, 384
    x, gain = rng.standard_normal((rows, n), f32), rng.random(n, f32)
    out = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + f32(1e-5)) * gain
    return Job([x, gain, Out(out, atol=1e-5), i32(n)], (rows,), None)


@workload("""
kernel void gelu(global const half *in, global half *out) {
    float4 x = vload_half4(get_global_id(0), in);
    vstore_half4(0.5f * x * (1 + tanh(0.79788456f * (x + 0.044715f * x * x * x))), get_global_id(0), out);
}""")
def gelu(rng: Rng) -> Job:
    halves = rng.standard_normal(1 << 20).astype(np.float16)
    x = halves.astype(float)
    out = 0.5 * x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3)))
    return Job([halves, Out(out.astype(np.float16), rtol=2e-3, atol=1e-5)], (x.size // 4,), None)


@workload("""
kernel void quantised_product(global const char4 *a, global const char4 *b, global int *c, int depth) {
    int column = get_global_id(0), row = get_global_id(1), sum = 0;
    for (int k = 0; k < depth / 4; k++) {
        int4 p = convert_int4(a[row * (depth / 4) + k]) * convert_int4(b[column * (depth / 4) + k]);
        sum += p.x + p.y + p.z + p.w;
    }
    c[row * get_global_size(0) + column] = sum;
}""")
def quantised_product(rng: Rng) -> Job:
    n, depth = 256, 320
    a, b = rng.integers(-128, 128, (2, n, depth), np.int8)
    return Job([a, b, Out(a.astype(i32) @ b.T.astype(i32)), i32(depth)], (n, n), (16, 4))


@workload("""
#define TILE 64
#define STEP 16
#define EACH 4
kernel void gemm_blocked(global const float *a, global const float *b, global float *c, int n) {
    local float ta[STEP][TILE], tb[STEP][TILE];
    const int x = get_local_id(0), y = get_local_id(1), id = y * 16 + x;
    const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    float sum[EACH][EACH] = {{0}}, across[EACH];
    for (int t = 0; t < n; t += STEP) {
        for (int load = 0; load < EACH; load++) {
            int at = load * 256 + id, column = at % TILE, k = at / TILE;
            ta[k][column] = a[(t + k) * n + top + column];
            tb[k][column] = b[(t + k) * n + left + column];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < STEP; k++) {
            for (int i = 0; i < EACH; i++) across[i] = tb[k][x + 16 * i];
            for (int j = 0; j < EACH; j++)
                for (int i = 0; i < EACH; i++) sum[j][i] += ta[k][y + 16 * j] * across[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int j = 0; j < EACH; j++)
        for (int i = 0; i < EACH; i++) c[(top + y + 16 * j) * n + left + x + 16 * i] = sum[j][i];
}""")
def gemm_blocked(rng: Rng) -> Job:
    n = 448
    a, b = rng.random((2, n, n), f32)
    return Job([a, b, Out(a.T @ b), i32(n)], (n // 4, n // 4), (16, 16))


@workload("""
kernel void nearest_centre(global const float *points, global const float *centres, global int *label,
                           int count, int features) {
    int p = get_global_id(0), best = 0;
    float least = FLT_MAX;
    for (int c = 0; c < count; c++) {
        float distance = 0;
        for (int f = 0; f < features; f++) {
            float d = points[p * features + f] - centres[c * features + f];
            distance += d * d;
        }
        if (distance < least) { least = distance; best = c; }
    }
    label[p] = best;
}""")
def nearest_centre(rng: Rng) -> Job:
    n, count, features = 1 << 14, 20, 24
    points, centres = rng.random((n, features), f32), rng.random((count, features), f32)
    label = ((points[:, None] - centres) ** 2).sum(2).argmin(1).astype(i32)
    return Job([points, centres, Out(label, outliers=1e-3), i32(count), i32(features)], (n,), (256,))


@workload("""
kernel void max_pool(global const float *in, global float *out, int size, int total) {
    for (int i = get_global_id(0); i < total; i += get_global_size(0)) {
        int side = size / 2, x = i % side, y = i / side % side, plane = i / side / side;
        global const float *corner = in + (plane * size + 2 * y) * size + 2 * x;
        out[i] = fmax(fmax(corner[0], corner[1]), fmax(corner[size], corner[size + 1]));
    }
}""")
def max_pool(rng: Rng) -> Job:
    x = rng.random((96, 56, 2, 56, 2), f32)
    return Job([x, Out(x.max((2, 4))), i32(112), i32(x.size // 4)], (1 << 16,), (256,))
