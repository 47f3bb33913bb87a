// The maths functions that take numbers apart, round them or compare them. Most are exact.

@for T: float double; N: widths; NAME|OP: fabs|fabs sqrt|sqrt floor|floor ceil|ceil trunc|ftrunc rint|rint
$V $NAME($V x) = $OP;

@for T: float double; N: widths
$V fma($V a, $V b, $V c) = fma;
$V mad($V a, $V b, $V c) = fma;
$V rsqrt($V x) { return ($T)1 / sqrt(x); }
$V round($V x) { return trunc(x + copysign(($V)$BELOW_HALF, x)); }

@for T: real; N: widths
$V copysign($V x, $V y) { return as_$V(($I$N)((as_$I$N(x) & ($I)$I.MAX) | (as_$I$N(y) & ($I)$I.MIN))); }
$V fmin($V x, $V y) { return y == y ? _lesser(x, y) : x; }
$V fmax($V x, $V y) { return y == y ? _greater(x, y) : x; }
$V fdim($V x, $V y) { return x <= y ? ($V)0 : x - y; }
$V maxmag($V x, $V y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); }
$V minmag($V x, $V y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); }
$V nan($U$N code) { return as_$V(($U$N)(code | as_$U(($T)NAN))); }
$V modf($V x, $V *whole) {
    $V part = trunc(x);
    *whole = part;
    return copysign(isinf(x) ? ($V)0 : x - part, x);
}

@for T|BELOW_ONE: half|0x1.ffcp-1f float|0x1.fffffep-1f double|0x1.fffffffffffffp-1; N: widths
$V fract($V x, $V *whole) {
    $V part = floor(x);
    *whole = part;
    return isinf(x) | (x == ($T)0) ? copysign(($V)0, x) : _lesser(($V)($T)$BELOW_ONE, x - part);
}

@for T: real
$T nextafter($T x, $T y) {
    $I bits = as_$I(x) + ((x < y) == (x > 0) ? 1 : -1);
    $T next = x == 0 ? copysign(as_$T(($I)1), y) : as_$T(bits);
    return isunordered(x, y) ? x + y : x == y ? y : next;
}

@for T: float double
// x, negated if y has its sign bit set.
$T _times_sign($T x, $T y) { return as_$T(as_$I(x) ^ (as_$I(y) & $I.MIN)); }
// Whether x is neither zero, infinite nor NaN.
bool _is_ordinary($T x) { return (x != 0) & (fabs(x) < INFINITY); }
// The same digits, with $FRACTION added to the exponent if x is denormal.
$T _normalised($T x) { return fabs(x) < $LEAST ? x * $WHOLE : x; }
// The exponent of an ordinary number.
int _exponent($T x) {
    return (int)(as_$U(fabs(_normalised(x))) >> $FRACTION) - (fabs(x) < $LEAST ? $BIAS + $FRACTION : $BIAS);
}
int ilogb($T x) { return _is_ordinary(x) ? _exponent(x) : x == 0 ? FP_ILOGB0 : FP_ILOGBNAN; }
$T logb($T x) { return _is_ordinary(x) ? ($T)_exponent(x) : x == 0 ? -INFINITY : x * x; }
int _frexp_exponent($T x) { return _is_ordinary(x) ? _exponent(x) + 1 : 0; }
$T _frexp_mantissa($T x) { return _is_ordinary(x) ? bitselect(_normalised(x), ($T)0.5, ($T)INFINITY) : x; }
// 2^n, for a normal result.
$T _two_to_$T(int n) { return as_$T(($U)(n + $BIAS) << $FRACTION); }
// The largest step comes last, so an earlier one rounds only if the result is zero anyway.
$T ldexp($T x, int n) {
    int last = clamp(n, 1 - $BIAS, $BIAS), middle = clamp(n - last, 1 - $BIAS, $BIAS);
    int first = clamp(n - last - middle, 1 - $BIAS, $BIAS);
    return x * _two_to_$T(first) * _two_to_$T(middle) * _two_to_$T(last);
}

@for T: float double; N: widths
$V frexp($V x, int$N *exponent) {
    *exponent = _frexp_exponent(x);
    return _frexp_mantissa(x);
}
$V remquo($V x, $V y, int$N *quotient) {
    *quotient = _quotient(x, y);
    return remainder(x, y);
}

double _long_fmod(double x, double y) = native fmod;

@for T: float double
// The remainder and the whole quotient of a / b, for a, b >= 0 and a quotient that is small enough to be exact.
$PAIR _divide($T a, $T b) {
    $T q = trunc(a / b), r = a < b ? a : fma(-q, b, a);
    return ($PAIR)(r < 0 ? r + b : r, r < 0 ? q - 1 : q);
}
$T fmod($T x, $T y) {
    $T a = fabs(x), b = fabs(y), r = _divide(a, b).x;
    if (a / b >= $WHOLE) r = ($T)_long_fmod((double)a, (double)b);
    return copysign(r, x);
}
// Likewise with the nearest quotient, of which only the last seven bits are right.
$PAIR _divide_nearest($T a, $T b) {
    $PAIR down = _divide(fmod(a, 128 * b), b);
    $T r = down.x, q = down.y;
    bool up = (r > b - r) | ((r == b - r) & ((int)q & 1));
    return ($PAIR)(up ? r - b : r, up ? q + 1 : q);
}
$T remainder($T x, $T y) { return _times_sign(_divide_nearest(fabs(x), fabs(y)).x, x); }
int _quotient($T x, $T y) {
    int q = (int)_divide_nearest(fabs(x), fabs(y)).y & 127;
    return signbit(x) != signbit(y) ? -q : q;
}

@for T|LARGE|SCALE: float|0x1p50f|0x1p90f double|0x1p450|0x1p600
$T hypot($T x, $T y) {
    $T a = fabs(x), b = fabs(y), most = _greater(a, b);
    $T scale = most > $LARGE ? 1 / $SCALE : most < 1 / $LARGE ? $SCALE : 1;
    $T unit = most > $LARGE ? $SCALE : most < 1 / $LARGE ? 1 / $SCALE : 1;
    $T result = sqrt(fma(a * scale, a * scale, (b * scale) * (b * scale))) * unit;
    return (a == INFINITY) | (b == INFINITY) ? INFINITY : result;
}
