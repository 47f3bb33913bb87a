"""Kernels of rendering and image processing, written as for a GPU, each with its inputs and a NumPy reference."""

import numpy as np
from harness import Image, Job, Out, Rng, f32, i32, workload


def rays(w: int, h: int) -> np.ndarray:
    """The unit direction through each pixel."""
    x, y = np.meshgrid((np.arange(w) - w / 2) / h, (np.arange(h) - h / 2) / h)
    through = np.stack([x, y, np.ones_like(x)], 2)
    return through / np.linalg.norm(through, axis=2, keepdims=True)


def neighbours(pixels: np.ndarray, radius: int) -> np.ndarray:
    """The picture shifted by each offset of a square, with its edges repeated."""
    (h, w), size = pixels.shape[:2], 2 * radius + 1
    edged = np.pad(pixels, [(radius, radius)] * 2 + [(0, 0)] * (pixels.ndim - 2), "edge")
    return np.array([edged[y : y + h, x : x + w] for y in range(size) for x in range(size)])


@workload("""
typedef struct { float3 centre, colour; float radius; } Sphere;
typedef struct { float3 origin, direction; } Ray;
bool hits(const Ray *ray, global const Sphere *sphere, float *t) {
    float3 to = sphere->centre - ray->origin;
    float along = dot(to, ray->direction), d = along * along - dot(to, to) + sphere->radius * sphere->radius;
    if (d < 0) return false;
    *t = along - sqrt(d);
    return *t > 0;
}
kernel void ray_trace(global const Sphere *scene, int count, global float4 *picture) {
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1), nearest = -1;
    Ray ray = {(float3)(0), normalize((float3)((x - w / 2.0f) / h, (y - h / 2.0f) / h, 1))};
    float least = INFINITY, t;
    for (int i = 0; i < count; i++)
        if (hits(&ray, &scene[i], &t) && t < least) { least = t; nearest = i; }
    float3 colour = 0;
    if (nearest >= 0) {
        float3 normal = normalize(ray.direction * least - scene[nearest].centre);
        colour = scene[nearest].colour * pow(fmax(-dot(normal, ray.direction), 0.01f), 0.45f);
    }
    picture[y * w + x] = (float4)(colour, 1);
}""")
def ray_trace(rng: Rng) -> Job:
    w, h, count = 512, 384, 40
    scene = rng.random((count, 12), f32)
    scene[:, :3] = scene[:, :3] * np.array([10, 8, 6]) + np.array([-5, -4, 6])
    scene[:, 8] = 0.3 + 0.6 * scene[:, 8]
    centre, direction = scene[:, :3].astype(float), rays(w, h)
    along = direction @ centre.T
    d = along**2 - (centre**2).sum(1) + scene[:, 8] ** 2
    t = np.where(d >= 0, along - np.sqrt(abs(d)), 1e9)
    nearest, least = t.argmin(2), t.min(2)[..., None]
    normal = (direction * least - centre[nearest]) / scene[nearest, 8:9]
    shade = np.maximum(-(normal * direction).sum(2, keepdims=True), 0.01) ** 0.45
    picture = np.ones((h, w, 4), f32)
    picture[..., :3] = np.where(least < 1e9, scene[nearest, 4:7] * shade, 0)
    return Job([scene, i32(count), Out(picture, atol=2e-3, outliers=0.002)], (w, h), (8, 8))


@workload("""
float field(float3 p) {
    float3 cell = p - 4 * floor(p / 4) - 2;
    float box = length(max(fabs(cell) - 0.5f, 0.0f)) - 0.2f;
    return min(box, p.y + 3 + 0.2f * sin(p.x));
}
kernel void ray_march(global float *depth) {
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
    float3 direction = normalize((float3)((x - w / 2.0f) / h, (y - h / 2.0f) / h, 1));
    float t = 0;
    for (int step = 0; step < 48; step++) {
        float d = field(direction * t);
        if (d < 0.001f || t > 30) break;
        t += d;
    }
    depth[y * w + x] = t;
}""")
def ray_march(_rng: Rng) -> Job:
    w, h = 320, 240
    direction, t = rays(w, h), np.zeros((h, w))
    for _ in range(48):
        p = direction * t[..., None]
        box = np.linalg.norm(np.maximum(abs(p % 4 - 2) - 0.5, 0), axis=2) - 0.2
        d = np.minimum(box, p[..., 1] + 3 + 0.2 * np.sin(p[..., 0]))
        t += np.where((d < 0.001) | (t > 30), 0, d)
    return Job([Out(t.astype(f32), atol=0.01, outliers=0.002)], (w, h), None)


@workload("""
kernel void sobel(global const uchar4 *in, global uchar4 *out) {
    uint x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1), c = y * w + x;
    if (x >= 1 && x < w - 1 && y >= 1 && y < h - 1) {
#define AT(offset) convert_float4(in[c + offset])
        float4 gx = AT(1 - w) + 2 * AT(1) + AT(1 + w) - AT(-1 - w) - 2 * AT(-1) - AT(w - 1);
        float4 gy = AT(w - 1) + 2 * AT(w) + AT(w + 1) - AT(-1 - w) - 2 * AT(-w) - AT(1 - w);
        out[c] = convert_uchar4_sat(sqrt(gx * gx + gy * gy) / 2 + 0.25f);
    }
}""")
def sobel(rng: Rng) -> Job:
    w, h = 1024, 576
    pixels = rng.integers(0, 256, (h, w, 4), np.uint8)
    near, out = neighbours(pixels, 1).astype(f32), np.zeros_like(pixels)
    gx, gy = (
        np.tensordot(np.array(k, f32), near, 1)
        for k in ([-1, 0, 1, -2, 0, 2, -1, 0, 1], [-1, -2, -1, 0, 0, 0, 1, 2, 1])
    )
    out[1:-1, 1:-1] = np.minimum(np.sqrt(gx * gx + gy * gy) / 2 + 0.25, 255)[1:-1, 1:-1]
    return Job([pixels, Out(out, outliers=1e-4)], (w, h), (64, 1))


@workload("""
kernel void median(global const ushort *in, global ushort *out, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1), n = 0;
    ushort v[9];
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) v[n++] = in[min(max(y + j, 0), h - 1) * w + min(max(x + i, 0), w - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (v[j] < v[i]) { ushort t = v[i]; v[i] = v[j]; v[j] = t; }
    out[y * w + x] = v[4];
}""")
def median(rng: Rng) -> Job:
    w, h = 1024, 768
    pixels = rng.integers(0, 1 << 16, (h, w), np.uint16)
    return Job([pixels, Out(np.sort(neighbours(pixels, 1), 0)[4]), i32(w), i32(h)], (w, h), (16, 16))


@workload("""
kernel void turn(global const float *in, global float *out, int n, float angle) {
    int x = get_global_id(0), y = get_global_id(1);
    float dx = x - n / 2, dy = y - n / 2;
    float u = dx * cos(angle) - dy * sin(angle) + n / 2, v = dx * sin(angle) + dy * cos(angle) + n / 2;
    int i = (int)floor(u), j = (int)floor(v);
    float value = 0;
    if (i >= 0 && j >= 0 && i < n - 1 && j < n - 1)
        value = mix(mix(in[j * n + i], in[j * n + i + 1], u - i),
                    mix(in[(j + 1) * n + i], in[(j + 1) * n + i + 1], u - i), v - j);
    out[y * n + x] = value;
}""")
def turn(rng: Rng) -> Job:
    n, angle = 768, 0.3
    pixels = rng.random((n, n), f32)
    at = (np.arange(n) - n // 2 + 1j * (np.arange(n)[:, None] - n // 2)) * np.exp(1j * angle) + n // 2 * (1 + 1j)
    i, j, s, t = np.floor(at.real).astype(int), np.floor(at.imag).astype(int), at.real % 1, at.imag % 1
    upper, lower = (pixels[(j + dy) % n, i % n] * (1 - s) + pixels[(j + dy) % n, (i + 1) % n] * s for dy in (0, 1))
    out = np.where((np.minimum(i, j) >= 0) & (np.maximum(i, j) < n - 1), upper * (1 - t) + lower * t, 0)
    return Job([pixels, Out(out.astype(f32), atol=1e-3, outliers=1e-4), i32(n), f32(angle)], (n, n), None)


@workload("""
kernel void cosine_transform(global const float *in, constant float *basis, global float *out, uint w) {
    local float block[64];
    uint i = get_local_id(0), j = get_local_id(1), left = get_group_id(0) * 8, top = get_group_id(1) * 8;
    float sum = 0;
    for (uint k = 0; k < 8; k++) sum += basis[j * 8 + k] * in[(top + k) * w + left + i];
    block[j * 8 + i] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint k = 0; k < 8; k++) sum += block[j * 8 + k] * basis[i * 8 + k];
    out[(top + j) * w + left + i] = sum;
}""")
def cosine_transform(rng: Rng) -> Job:
    w, h = 1024, 640
    pixels, k = rng.random((h, w), f32), np.arange(8)
    basis = np.cos(np.pi * k[:, None] * (k + 0.5) / 8).astype(f32)
    out = np.einsum("jy,aybx,ix->ajbi", basis, pixels.reshape(h // 8, 8, w // 8, 8), basis, optimize=True)
    return Job([pixels, basis, Out(out.reshape(h, w), atol=1e-4), np.uint32(w)], (w, h), (8, 8))


@workload("""
kernel void to_luma_chroma(global const uchar *rgb, global uchar *yuv, int pixels) {
    int i = get_global_id(0);
    if (i >= pixels) return;
    int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    yuv[3 * i] = ((66 * r + 129 * g + 25 * b + 128) >> 8) + 16;
    yuv[3 * i + 1] = ((-38 * r - 74 * g + 112 * b + 128) >> 8) + 128;
    yuv[3 * i + 2] = ((112 * r - 94 * g - 18 * b + 128) >> 8) + 128;
}""")
def to_luma_chroma(rng: Rng) -> Job:
    n = 1_000_000
    rgb = rng.integers(0, 256, (n, 3), np.uint8)
    yuv = ((rgb @ np.array([[66, -38, 112], [129, -74, -94], [25, 112, -18]]) + 128) >> 8) + [16, 128, 128]
    return Job([rgb, Out(yuv.astype(np.uint8)), i32(n)], (-(-n // 256) * 256,), (256,))


@workload("""
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void bilateral(read_only image2d_t in, global float4 *out, int radius) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 centre = read_imagef(in, nearest, at), sum = 0;
    float total = 0;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++) {
            float4 other = read_imagef(in, nearest, at + (int2)(x, y)), d = other - centre;
            float weight = exp(-(x * x + y * y) / 8.0f - 4 * dot(d, d));
            sum += weight * other;
            total += weight;
        }
    out[at.y * get_image_width(in) + at.x] = sum / total;
}""")
def bilateral(rng: Rng) -> Job:
    w, h = 400, 300
    pixels, square = rng.integers(0, 256, (h, w, 4), np.uint8), np.arange(-2, 3) ** 2
    near = neighbours(pixels, 2) / 255
    apart = (square + square[:, None]).reshape(-1, 1, 1, 1)
    weight = np.exp(-apart / 8 - 4 * ((near - near[12]) ** 2).sum(3, keepdims=True))
    return Job([Image(pixels), Out(((weight * near).sum(0) / weight.sum(0)).astype(f32)), i32(2)], (w, h), None)


@workload("""
#define R 3
kernel void convolve_tile(global const float *in, constant float *mask, global float *out, int w, int h) {
    local float tile[16 + 2 * R][16 + 2 * R];
    int lx = get_local_id(0), ly = get_local_id(1), left = get_group_id(0) * 16 - R, top = get_group_id(1) * 16 - R;
    for (int y = ly; y < 16 + 2 * R; y += 16)
        for (int x = lx; x < 16 + 2 * R; x += 16)
            tile[y][x] = in[clamp(top + y, 0, h - 1) * w + clamp(left + x, 0, w - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int y = 0; y <= 2 * R; y++)
        for (int x = 0; x <= 2 * R; x++) sum += mask[y * (2 * R + 1) + x] * tile[ly + y][lx + x];
    out[get_global_id(1) * w + get_global_id(0)] = sum;
}""")
def convolve_tile(rng: Rng) -> Job:
    w, h = 800, 608
    pixels, mask = rng.random((h, w), f32), rng.random(49, f32)
    return Job([pixels, mask, Out(np.tensordot(mask, neighbours(pixels, 3), 1)), i32(w), i32(h)], (w, h), (16, 16))
