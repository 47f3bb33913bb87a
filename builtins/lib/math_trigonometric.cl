// The trigonometric functions and their inverses.

// An angle is reduced to a pair (r, q): a whole number of quarter turns, in the low bits of q, and r radians more.

@for T: float double
// Three parts of pi / 2 are enough for all but the angles that go to a native helper.
$PAIR _reduce($T a) {
    $T q = fma(a, 2 * $INVERSE_PI, $ROUNDER), n = q - $ROUNDER;
    return ($PAIR)(fma(n, -$HALF_PI_LOWER, fma(n, -$HALF_PI_LOW, fma(n, -$HALF_PI, a))), q);
}
// For an angle of a half turns.
$PAIR _reduce_pi($T a) {
    a = fma(trunc(a * 0.5f), ($T)-2, a);
    $T q = fma(a, ($T)2, $ROUNDER);
    return ($PAIR)(fma(q - $ROUNDER, ($T)-0.5, a) * $PI, q);
}
// The sine of an angle and so many more quarter turns.
$T _sine($PAIR angle, uint quarters) {
    $T r = angle.x, z = r * r;
    $T sine = fma(r * z, _sin_polynomial(z), r), cosine = fma(z, _cos_polynomial(z), ($T)1);
    $U q = as_$U(angle.y) + quarters;
    return _times_sign(q & 1 ? cosine : sine, as_$T(q << ($BITS - 2)));
}
$T _near_sin($T x) { return _times_sign(_sine(_reduce(fabs(x)), 0u), x); }
$T _near_cos($T x) { return _sine(_reduce(fabs(x)), 1u); }
$T _near_tan($T x) { return _near_sin(x) / _near_cos(x); }
// Adding zero turns -0 into the +0 that these must give.
$T sinpi($T x) { return _times_sign(_sine(_reduce_pi(fabs(x)), 0u) + 0, x); }
$T cospi($T x) { return _sine(_reduce_pi(fabs(x)), 1u) + 0; }
$T tanpi($T x) { return sinpi(x) / cospi(x); }

@for NAME: sin cos tan
double _far_$NAME(double x) = native $NAME;

@for T|FAR: float|0x1p20f double|0x1p40; NAME: sin cos tan
$T $NAME($T x) {
    $T result = _near_$NAME(x);
    if (fabs(x) > $FAR) result = ($T)_far_$NAME((double)x);
    return result;
}

@for T: real; N: widths
$V sincos($V x, $V *cosine) {
    *cosine = cos(x);
    return sin(x);
}

// The inverses, in radians and in half turns. UNIT converts from radians, and a right angle is RIGHT + LOW.

@for T: float double; P|UNIT|RIGHT|LOW: -|1|$HALF_PI|$HALF_PI_LOW pi|$INVERSE_PI|0.5f|0
// asin(a) up to 1/2, and beyond that acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
$T _asin$P_folded($T a) {
    $T z = a > 0.5f ? fma(a, ($T)-0.5, ($T)0.5) : a * a, s = a > 0.5f ? sqrt(z) : a;
    return fma(s * z, _asin_polynomial(z), s) * $UNIT;
}
$T asin$P($T x) {
    $T p = _asin$P_folded(fabs(x));
    return copysign(fabs(x) > 0.5f ? $RIGHT - 2 * p : p, x);
}
$T acos$P($T x) {
    $T p = _asin$P_folded(fabs(x));
    return x > 0.5f ? 2 * p : x < -0.5f ? 2 * ($RIGHT - p) : $RIGHT - copysign(p, x);
}
// For t from 0 to 1.
$T _atan$P_octant($T t) {
    $T z = t * t;
    return t == 1 ? $RIGHT / 2 : fma(t * z, _atan_polynomial(z), t) * $UNIT;
}
$T atan$P($T x) {
    $T a = fabs(x), p = _atan$P_octant(a > 1 ? 1 / a : a);
    return copysign(a > 1 ? $RIGHT - (p - $LOW) : p, x);
}
$T atan2$P($T y, $T x) {
    $T a = fabs(y), b = fabs(x), t = _lesser(a, b) / _greater(b, a);
    $T p = _atan$P_octant(a != b ? t : a == 0 ? 0 : 1);
    p = a > b ? $RIGHT - p : p;
    return copysign(signbit(x) ? 2 * $RIGHT - p : p, y);
}
