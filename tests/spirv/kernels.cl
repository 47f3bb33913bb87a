// Kernels that must give the same results from source as from clang's SPIR-V. Each runs 32 work-items in groups of
// 16, and each work-item has 16 results.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef struct { char tag; float3 at; short history[5]; } Particle;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;

#define KERNEL(name)                                                                                             \
    void name##_of(global int *out, int i, Particle given, read_only image2d_t image, sampler_t sampler);        \
    kernel void name(global int *out, Particle given, read_only image2d_t image, sampler_t sampler) {            \
        name##_of(out + 16 * get_global_id(0), get_global_id(0), given, image, sampler);                         \
    }                                                                                                            \
    void name##_of(global int *out, int i, Particle given, read_only image2d_t image, sampler_t sampler)

KERNEL(integers) {
    int a = i * 0x9E3779B9u, b = i - 7;
    vstore4((int4)(a / (b | 1), a % (b | 3), (uint)a / 13u, a >> (i & 31)), 0, out);
    vstore4((int4)(mul_hi(a, b), mul_hi((uint)a, (uint)b), abs(b), clz(a)), 1, out);
    vstore4((int4)(add_sat((char)a, (char)100), upsample((short)b, (ushort)a), rotate(a, b), popcount(a)), 2, out);
    vstore4(convert_int4(convert_uchar4_sat((short4)(a, b, 300, 17 * i))), 3, out);
}

KERNEL(reals) {
    float x = i * 0.37f - 5, whole;
    int exponent;
    half h = (half)x * (half)3 + (half)0.1f;
    vstore4(as_int4((float4)(sin(x), pown(x, i - 3), fract(x, &whole), frexp(x, &exponent))), 0, out);
    vstore4((int4)(whole, exponent, convert_int_rtn(x), as_short(h)), 1, out);
    float4 v = (float4)(x, -x, sqrt(x), INFINITY);
    vstore4(isnan(v) | (v > 1.0f) << 1 | !(v <= 0.0f) << 2, 2, out);
    vstore2(as_int2(exp((double)x)), 6, out);
    vstore_half4_rtz(v.xyxw, 7, (global half *)out);
}

KERNEL(vectors) {
    int8 v = (int8)(0, 1, 2, 3, 4, 5, 6, 7) * i - 9;
    v.s35 = v.s70;
    v[i & 7] = 99;
    vstore8(select(v, shuffle(v, as_uint8(v)), v > 20), 0, out);
    vstore3(v.s731, 3, out);
    vstore4((int4)(any(v.lo), all(v.hi > 0), v[i % 5], dot(convert_float4(v.lo), 2)), 3, out);
}

Particle moved(Particle p, int by) {
    p.at += by;
    p.history[by % 5] = by;
    return p;
}

constant int SQUARES[] = {0, 1, 4, 9, 16, 25, 36, 49};
constant int *constant HALVES[] = {SQUARES, &SQUARES[4]};

KERNEL(aggregates) {
    Particle own = moved(given, i), table[3] = {0};
    Packed packed[2] = {{1, i}, {2, -i}};
    table[i % 3] = own;
    given.tag += i;
    vstore4((int4)(own.at.z, table[1].history[i % 5], given.history[i % 5], given.tag), 0, out);
    vstore3((int3)(packed[i & 1].value, sizeof packed, HALVES[i & 1][i >> 3]), 2, out);
}

KERNEL(branches) {
    int a = 1, b = 2;
    for (int k = 0; k < i && a < 900; k++) {
        int swapped = a;
        a = b, b = swapped;
        switch (k - (long)i) {
        case -1: a += 5;
        case -3: b *= 3; break;
        case 0x100000000: return;
        case -7: continue;
        default: a += b;
        }
        out[k & 7] += a;
    }
    out[8] = a, out[9] = b;
}

int space_of(int *p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }

kernel void groups(global int *all, Particle given, read_only image2d_t image, sampler_t sampler) {
    local int shared[16], copied[16], total;
    global int *out = all + 16 * get_global_id(0);
    int l = get_local_id(0);
    shared[l] = l * l + get_group_id(0);
    if (l == 0) total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_min(&total, l - 5);
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore4((int4)(shared[15 - l], total, space_of(out) + 8 * space_of(shared), space_of(&l)), 0, out);
    out[4] = work_group_scan_inclusive_add(l), out[5] = work_group_broadcast(l, 3), out[6] = work_group_any(l == 9);
    out[7] = sub_group_reduce_min(l - 9), out[8] = sub_group_shuffle_xor(l, 1), out[9] = sub_group_ballot(l & 1).x;
    out[10] = get_sub_group_id() + 10 * get_num_groups(0) + 100 * get_local_linear_id();
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t event = async_work_group_strided_copy(copied, all + 256 * get_group_id(0), 16, 16, 0);
    wait_group_events(1, &event);
    out[11] = copied[l];
}

constant sampler_t SMOOTH = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

KERNEL(images) {
    vstore4(as_int4(read_imagef(image, sampler, (int2)(i - 3, 1))), 0, out);
    vstore4(as_int4(read_imagef(image, SMOOTH, (float2)(i * 0.11f, 0.4f))), 1, out);
    vstore4(as_int4(read_imagef(image, (int2)(i & 7, 2))), 2, out);
    vstore4((int4)(get_image_dim(image), get_image_channel_order(image), get_image_channel_data_type(image)), 3, out);
}
