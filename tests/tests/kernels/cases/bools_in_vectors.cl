// As in clang, true becomes -1 when it is converted to a vector, and 1 as an operand or in a vector literal.
// options: -w
constant int4 CONVERTED = true, LITERAL = (int4)(true);
constant float4 FLOATING = true;
float4 same(float4 x) { return x; }
long2 returned(bool b) { return b; }

kernel void k(global int *out) {
    bool b = !out[0];
    *out++ = ((int4)b).x, *out++ = ((float4)b).y, *out++ = ((uchar2)b).x;            // out: -1 -1 255
    *out++ = ((half2)b).x, *out++ = ((double2)b).x, *out++ = ((ulong2)b).x >> 32;    // out: -1 -1 -1
    *out++ = ((int4)(b)).x, *out++ = ((float4)(b)).x, *out++ = ((int4)((bool)7)).x;  // out: 1 1 1
    *out++ = ((int2)(b, b)).y, *out++ = ((int4)(bool)7).x, *out++ = ((int4)!!b).x;   // out: 1 -1 1
    *out++ = CONVERTED.x, *out++ = LITERAL.x, *out++ = FLOATING.x;                   // out: -1 1 -1
    float4 f = b;
    int4 v = 10, all = -1, elements[1] = {b};
    *out++ = f.x, *out++ = same(b).x, *out++ = returned(b).x, *out++ = elements[0].y;  // out: -1 -1 -1 -1
    *out++ = (f.xy = b).y, *out++ = f.x = b;                                         // out: -1 1
    *out++ = (v + b).x, *out++ = ((float4)(10) * b).x, *out++ = (v << b).x;          // out: 11 10 20
    *out++ = ((int4)(1) == b).x, *out++ = (v && b).x, *out++ = (v += b).x;           // out: -1 -1 11
    *out++ = (b ? b : v).x, *out++ = (all ? b : v).x;                                // out: 1 1
    *out++ = (all ? b : 5).x, *out++ = (all ? b : 5.f).x;                            // out: 1 1
}
