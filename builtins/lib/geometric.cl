// The geometric functions.

@for T: float double
$T dot($T p, $T q) { return p * q; }
$T _largest($T p) { return fabs(p); }

@for T: float double; N|REST|LAST: 2|x|y 3|xy|z 4|xyz|w
$T dot($V p, $V q) { return fma(p.$LAST, q.$LAST, dot(p.$REST, q.$REST)); }
$T _largest($V p) { return _greater(fabs(p.$LAST), _largest(p.$REST)); }

@for T: real
$T length($T p) { return fabs(p); }
$T normalize($T p) { return p == 0 || p != p ? p : copysign(($T)1, p); }

// Only where the sum of squares overflows or loses digits is p scaled, by a power of two.
@for T|SMALL|SCALE: float|0x1p-100f|0x1p90f double|0x1p-960|0x1p600; N: 2 3 4
$T length($V p) {
    $T square = dot(p, p), unit = 1;
    if (square < $SMALL || square == INFINITY) {
        unit = square < 1 ? 1 / $SCALE : $SCALE;
        p *= square < 1 ? $SCALE : 1 / $SCALE;
        square = dot(p, p);
    }
    return sqrt(square) * unit;
}
$V normalize($V p) {
    $T square = dot(p, p);
    if (square < $SMALL || square == INFINITY) {
        if (_largest(p) == INFINITY) p = copysign(isinf(p) ? ($V)1 : ($V)0, p);
        // Scaled down before the division, the small elements would lose their digits.
        else if (square > 1) return p * rsqrt(dot(p / $SCALE, p / $SCALE)) / $SCALE;
        else p *= $SCALE;
        square = dot(p, p);
        if (square == 0) square = 1;
    }
    return p * rsqrt(square);
}

@for T: float double; N: - 2 3 4
$T distance($V p, $V q) { return length(p - q); }

@for T: float double; N: 3
$V cross($V p, $V q) { return fma(p.yzx, q.zxy, -(p.zxy * q.yzx)); }

@for T: real; N: 4
$V cross($V p, $V q) { return ($V)(cross(p.xyz, q.xyz), ($T)0); }

@for N: - 2 3 4
float fast_length(float$N p) { return sqrt(dot(p, p)); }
float fast_distance(float$N p, float$N q) { return fast_length(p - q); }
float$N fast_normalize(float$N p) {
    float square = dot(p, p);
    return p * (square == 0 ? 1 : rsqrt(square));
}
half dot(half$N p, half$N q) { return convert_half(dot(convert_float$N(p), convert_float$N(q))); }
half distance(half$N p, half$N q) { return convert_half(fast_distance(convert_float$N(p), convert_float$N(q))); }

@for N: 2 3 4
half length(half$N p) { return convert_half(fast_length(convert_float$N(p))); }
half$N normalize(half$N p) { return convert_half$N(normalize(convert_float$N(p))); }

half3 cross(half3 p, half3 q) { return convert_half3(cross(convert_float3(p), convert_float3(q))); }
