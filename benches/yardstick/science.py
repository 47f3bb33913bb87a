"""Kernels of simulation and data analysis, written as for a GPU, each with its inputs and a NumPy reference."""

import zlib

import numpy as np
from harness import Job, Local, Out, Rng, f32, i32, workload


@workload("""
constant int ex[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, ey[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant float weight[9] = {4.f/9, 1.f/9, 1.f/9, 1.f/9, 1.f/9, 1.f/36, 1.f/36, 1.f/36, 1.f/36};
kernel void lattice_boltzmann(global const float *src, global float *dst, int w, int h, float omega) {
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], rho = 0, ux = 0, uy = 0;
    for (int q = 0; q < 9; q++) {
        f[q] = src[(q * h + (y - ey[q] + h) % h) * w + (x - ex[q] + w) % w];
        rho += f[q]; ux += ex[q] * f[q]; uy += ey[q] * f[q];
    }
    ux /= rho; uy /= rho;
    for (int q = 0; q < 9; q++) {
        float u = 3 * (ex[q] * ux + ey[q] * uy);
        float balance = weight[q] * rho * (1 + u + 0.5f * u * u - 1.5f * (ux * ux + uy * uy));
        dst[(q * h + y) * w + x] = f[q] + omega * (balance - f[q]);
    }
}""")
def lattice_boltzmann(rng: Rng) -> Job:
    w, h = 400, 256
    ex, ey = np.array([[0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]])[..., None, None]
    weight = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1])[:, None, None] / 36
    src = rng.random((9, h, w), f32) + f32(1)
    f = np.array([np.roll(src[q], (ey[q, 0, 0], ex[q, 0, 0]), (0, 1)) for q in range(9)], float)
    rho = f.sum(0)
    ux, uy = (ex * f).sum(0) / rho, (ey * f).sum(0) / rho
    u = 3 * (ex * ux + ey * uy)
    dst = f + 0.5 * (weight * rho * (1 + u + 0.5 * u * u - 1.5 * (ux * ux + uy * uy)) - f)
    return Job([src, Out(dst.astype(f32)), i32(w), i32(h), f32(0.5)], (w, h), (16, 16))


@workload("""
#define AT(i, j, k) (((k) * n + (j)) * n + (i))
kernel void heat_3d(global const double *u, global double *next, int n) {
    int i = get_global_id(0) + 1, j = get_global_id(1) + 1;
    if (i >= n - 1 || j >= n - 1) return;
    double below = u[AT(i, j, 0)], here = u[AT(i, j, 1)];
    for (int k = 1; k < n - 1; k++) {
        double above = u[AT(i, j, k + 1)];
        next[AT(i, j, k)] = 0.4 * here + 0.1 * (below + above + u[AT(i - 1, j, k)] + u[AT(i + 1, j, k)]
                                                + u[AT(i, j - 1, k)] + u[AT(i, j + 1, k)]);
        below = here;
        here = above;
    }
}""")
def heat_3d(rng: Rng) -> Job:
    n = 100
    u, out, inner = rng.random((n, n, n)), np.zeros((n, n, n)), (slice(1, -1),) * 3
    out[inner] = (0.4 * u + 0.1 * sum(np.roll(u, by, axis) for axis in range(3) for by in (-1, 1)))[inner]
    return Job([u, Out(out, rtol=1e-12), i32(n)], (128, 104), (32, 4))


@workload("""
kernel void fft_pass(global const float2 *in, global float2 *out, int p) {
    int i = get_global_id(0), half_size = get_global_size(0), k = i & (p - 1);
    float c, s = sincos(-M_PI_F * k / p, &c);
    float2 a = in[i], b = in[i + half_size];
    b = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    int j = (i << 1) - k;
    out[j] = a + b;
    out[j + p] = a - b;
}""")
def fft_pass(rng: Rng) -> Job:
    n, p = 1 << 18, 256
    x = rng.random(2 * n, f32)
    a, b = x.view(np.complex64).reshape(2, -1, p)
    b = b * np.exp(-1j * np.pi * np.arange(p) / p)
    out = np.stack([a + b, a - b], 1).astype(np.complex64).view(f32)
    return Job([x, Out(out, atol=1e-5), i32(p)], (n // 2,), (64,))


@workload("""
uint2 philox(uint2 counter, uint key) {
    for (int round = 0; round < 10; round++, key += 0x9E3779B9)
        counter = (uint2)(mul_hi(0xD256D193u, counter.x) ^ key ^ counter.y, 0xD256D193u * counter.x);
    return counter;
}
kernel void monte_carlo(global uint *hits, int samples) {
    uint id = get_global_id(0), inside = 0;
    for (int k = 0; k < samples; k++) {
        float2 at = convert_float2(philox((uint2)(id, k), 7) >> 21) / 2048;
        if (at.x * at.x + at.y * at.y < 1) inside++;
    }
    hits[id] = inside;
}""")
def monte_carlo(_rng: Rng) -> Job:
    n, samples, low = 1 << 13, 128, np.uint64(0xFFFFFFFF)
    x, y = np.meshgrid(np.arange(n, dtype=np.uint64), np.arange(samples, dtype=np.uint64))
    for step in range(10):
        product: np.ndarray = x * np.uint64(0xD256D193)
        x, y = (product >> 32) ^ (np.uint64(7 + step * 0x9E3779B9) & low) ^ y, product & low
    hits = ((x >> 21) ** 2 + (y >> 21) ** 2 < 2048**2).sum(0).astype(np.uint32)
    return Job([Out(hits), i32(samples)], (n,), None)


@workload("""
kernel void matrix_vector(global const float *a, global const float *x, global float *y, int rows, int columns) {
    int i = get_global_id(0);
    if (i < rows) {
        y[i] = 0;
        for (int j = 0; j < columns; j++) y[i] += a[i * columns + j] * x[j];
    }
}""")
def matrix_vector(rng: Rng) -> Job:
    rows, columns = 2000, 1000
    a, x = rng.random((rows, columns), f32), rng.random(columns, f32)
    return Job([a, x, Out(a @ x), i32(rows), i32(columns)], (2048,), (32,))


@workload("""
kernel void life(global const uchar *cells, global uchar *next, int w, int h) {
    int id = get_global_id(0), x = id % w, y = id / w, around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) around += cells[((y + dy + h) % h) * w + (x + dx + w) % w];
    next[id] = around == 3 || (around == 2 && cells[id]);
}""")
def life(rng: Rng) -> Job:
    w, h = 1000, 800
    cells = rng.integers(0, 2, (h, w), np.uint8)
    around = sum(np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - cells
    alive = (around == 3) | (around == 2) & (cells == 1)
    return Job([cells, Out(alive.astype(np.uint8)), i32(w), i32(h)], (w * h,), None)


@workload("""
kernel void coulomb(global const float4 *charge, global float *potential, local float4 *tile) {
    size_t l = get_local_id(0), size = get_local_size(0);
    float4 me = charge[get_global_id(0)];
    float sum = 0;
    for (size_t t = 0; t < get_num_groups(0); t++) {
        tile[l] = charge[t * size + l];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t j = 0; j < size; j++) {
            float r = distance(me.xyz, tile[j].xyz);
            if (r > 0.01f) sum += tile[j].w / r;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    potential[get_global_id(0)] = sum;
}""")
def coulomb(rng: Rng) -> Job:
    n = 2048
    charge = rng.random((n, 4), f32)
    r = np.linalg.norm(charge[:, None, :3] - charge[:, :3], axis=2)
    potential = np.where(r > 0.01, charge[:, 3] / np.maximum(r, 0.01), 0).sum(1)
    return Job([charge, Out(potential.astype(f32), rtol=1e-3), Local(16 * 128)], (n,), (128,))


@workload("""
#define LONGEST 48
kernel void edit_distance(global const char *reads, constant char *probe, global int *distance, int length) {
    global const char *read = reads + get_global_id(0) * length;
    int row[LONGEST + 1];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        char letter = read[i - 1];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (letter != probe[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    distance[get_global_id(0)] = row[length];
}""")
def edit_distance(rng: Rng) -> Job:
    n, length = 4096, 40
    reads, probe = rng.integers(0, 4, (n, length), np.int8), rng.integers(0, 4, length, np.int8)
    row = np.tile(np.arange(length + 1, dtype=i32)[:, None], n)
    for i in range(length):
        before = row.copy()
        row[0] = i + 1
        for j in range(length):
            row[j + 1] = np.minimum(np.minimum(before[j + 1], row[j]) + 1, before[j] + (reads[:, i] != probe[j]))
    return Job([reads, probe, Out(row[length]), i32(length)], (n,), (64,))


@workload("""
typedef struct { int first, count; } Node;
kernel void frontier(global const Node *nodes, global const int *edges, global const int *depth,
                     global char *reached, int level, int n) {
    int v = get_global_id(0);
    if (v < n && depth[v] == level)
        for (int e = nodes[v].first; e < nodes[v].first + nodes[v].count; e++) {
            int to = edges[e];
            if (depth[to] > level) reached[to] = 1;
        }
}""")
def frontier(rng: Rng) -> Job:
    n = 250_000
    count = rng.integers(1, 12, n, i32)
    nodes, edges = np.stack([count.cumsum(dtype=i32) - count, count], 1), rng.integers(0, n, count.sum(), i32)
    depth, reached = rng.integers(0, 6, n, i32), np.zeros(n, np.int8)
    reached[edges[np.repeat(depth == 2, count) & (depth[edges] > 2)]] = 1
    return Job([nodes, edges, depth, Out(reached), i32(2), i32(n)], (-(-n // 256) * 256,), (256,))


@workload("""
typedef struct { float x, y, z, vx, vy, vz, age; int bounces; } Particle;
kernel void particles(global const Particle *in, global Particle *out, float dt) {
    Particle p = in[get_global_id(0)];
    p.vy -= 8 * dt;
    p.x += p.vx * dt; p.y += p.vy * dt; p.z += p.vz * dt;
    if (p.y < 0) { p.y = -p.y; p.vy *= -0.5f; p.bounces = 0; }
    p.age += dt;
    out[get_global_id(0)] = p;
}""")
def particles(rng: Rng) -> Job:
    n, dt = 1 << 16, f32(0.125)
    before = rng.random((n, 8), f32)
    p = before.copy()
    p[:, 4] -= 1
    p[:, :3] += p[:, 3:6] * dt
    p[p[:, 1] < 0] *= np.array([1, -1, 1, 1, -0.5, 1, 1, 0], f32)
    p[:, 6] += dt
    return Job([before, Out(p, atol=1e-6), dt], (n,), None)


@workload("""
kernel void dot_product(global const float *a, global const float *b, global float *sums, uint n) {
    local float part[128];
    uint l = get_local_id(0);
    float sum = 0;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
    part[l] = sum;
    for (uint s = 1; s < 128; s *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l % (2 * s) == 0) part[l] += part[l + s];
    }
    if (l == 0) sums[get_group_id(0)] = part[0];
}""")
def dot_product(rng: Rng) -> Job:
    groups, each = 500, 32
    a, b = rng.random((2, each, groups, 128), f32)
    return Job([a, b, Out((a * b).sum((0, 2))), np.uint32(a.size)], (groups * 128,), (128,))


@workload("""
kernel void search(global const int *sorted, global const int *wanted, global int *place, int n) {
    int key = wanted[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1; else high = middle;
    }
    place[get_global_id(0)] = low;
}""")
def search(rng: Rng) -> Job:
    keys, wanted = np.sort(rng.integers(0, 1 << 30, 100_000, i32)), rng.integers(0, 1 << 30, 1 << 17, i32)
    return Job([keys, wanted, Out(keys.searchsorted(wanted).astype(i32)), i32(keys.size)], (wanted.size,), None)


@workload("""
kernel void checksum(global const uchar *blocks, constant uint *table, global uint *sums, int size) {
    size_t block = get_global_id(0);
    uint crc = ~0u;
    for (int i = 0; i < size; i++) crc = table[(crc ^ blocks[block * size + i]) & 255] ^ (crc >> 8);
    sums[block] = ~crc;
}""")
def checksum(rng: Rng) -> Job:
    blocks, table = rng.integers(0, 256, (8192, 200), np.uint8), np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ (table & 1) * np.uint32(0xEDB88320)
    sums = np.array([zlib.crc32(block.tobytes()) for block in blocks], np.uint32)
    return Job([blocks, table, Out(sums), i32(200)], (8192,), (64,))
