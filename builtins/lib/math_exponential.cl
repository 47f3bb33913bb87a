// Exponentials, logarithms, powers and the hyperbolic functions.
//
// A pair (x, y) here often stands for the sum x + y, in which y is what rounding to x lost.

// An exponential is 2^n exp(r), with n whole and |r| <= log(2) / 2.

@for T: float double
// The nearest whole number n to x times scale, in the form that _exp_join takes: its low bits are n + 2 * $BIAS.
$T _exp_steps($T x, $T scale) { return fma(x, scale, $ROUNDER + 2 * $BIAS); }
$T _exp_count($T steps) { return steps - ($ROUNDER + 2 * $BIAS); }
$T _exp_rest($T x, $T steps) {
    $T n = _exp_count(steps);
    return fma(n, -$LN2_LOW, fma(n, -$LN2, x));
}
// Scales in two halves, as 2^n itself may be out of range.
$T _exp_join($T steps, $T r) {
    $U all = as_$U(steps), part = all >> 1;
    $T p = fma(fma(_exp_polynomial(r), r, ($T)1), r, ($T)1);
    return p * as_$T(part << $FRACTION) * as_$T((all - part) << $FRACTION);
}
// A clamp that keeps NaN.
$T _limit($T x, $T low, $T high) { return _lesser(high, _greater(low, x)); }
$T exp($T x) {
    x = _limit(x, $EXP_FROM, $EXP_TO);
    $T steps = _exp_steps(x, $LOG2E);
    return _exp_join(steps, _exp_rest(x, steps));
}
$T exp2($T x) {
    x = _limit(x, $EXP_FROM * $LOG2E, $EXP_TO * $LOG2E);
    $T steps = x + ($ROUNDER + 2 * $BIAS);
    return _exp_join(steps, (x - _exp_count(steps)) * $LN2);
}
$T exp10($T x) {
    x = _limit(x, $EXP_FROM * $LOG10E, $EXP_TO * $LOG10E);
    $T steps = _exp_steps(x, $LOG2_10), n = _exp_count(steps);
    return _exp_join(steps, fma(n, -$LOG10_2_LOW, fma(n, -$LOG10_2, x)) * $LN10);
}
// exp(x + low).
$T _exp_sum($T x, $T low) {
    $T limited = _limit(x, $EXP_FROM, $EXP_TO), steps = _exp_steps(limited, $LOG2E);
    return _exp_join(steps, _exp_rest(limited, steps) + (limited == x ? low : 0));
}
// 2^n (exp(r) - 1) + (2^n - 1), worked out at half size, as 2^n may overflow when the result does not.
$T expm1($T x) {
    $T limited = _limit(x, ($T)-$DIGITS, $EXP_TO - 1), steps = _exp_steps(limited, $LOG2E);
    $T r = _exp_rest(limited, steps), half_scale = as_$T((as_$U(steps) - ($BIAS + 1)) << $FRACTION);
    $T result = 2 * fma(half_scale, fma(r * r, _exp_polynomial(r), r), half_scale - 0.5f);
    return fabs(x) < $EPSILON / 4 ? x : result;
}

// A logarithm is e log(2) + log(1 + f), with e whole and 1 + f between the square roots of 1/2 and 2.

@for T: float double
// Gives (f, e). Where the logarithm is infinite or NaN so is e, and f is still finite.
$PAIR _log_split($T x) {
    bool denormal = x < $LEAST;
    $U bits = as_$U(denormal ? x * $WHOLE : x) + (as_$U(($T)1) - as_$U($SQRT_HALF));
    $T f = as_$T((bits & (as_$U($LEAST) - 1)) + as_$U($SQRT_HALF)) - 1;
    $T e = as_$T((bits >> $FRACTION) | as_$U($WHOLE)) - (denormal ? $WHOLE + $BIAS + $FRACTION : $WHOLE + $BIAS);
    e = x < INFINITY ? e : x;
    return ($PAIR)(f, x > 0 ? e : x == 0 ? -INFINITY : NAN);
}
// log(1 + f) - f. With s = f / (2 + f), the logarithm is 2 atanh(s), and 2s = f - sf.
$T _log_correction($T f) {
    $T s = f / (2 + f), z = s * s;
    return s * fma(z, _log_polynomial(z), -f);
}
$T log($T x) {
    $PAIR parts = _log_split(x);
    return fma(parts.y, $LN2, parts.x + _log_correction(parts.x));
}
// log(1 + f) times (high + low).
$T _log_scaled($T f, $T high, $T low) { return fma(f, high, fma(_log_correction(f), high, f * low)); }
$T log2($T x) {
    $PAIR parts = _log_split(x);
    return parts.y + _log_scaled(parts.x, $LOG2E, $LOG2E_LOW);
}
$T log10($T x) {
    $PAIR parts = _log_split(x);
    return fma(parts.y, $LOG10_2, fma(parts.y, $LOG10_2_LOW, _log_scaled(parts.x, $LOG10E, $LOG10E_LOW)));
}
$T log1p($T x) {
    $T sum = 1 + x;
    $PAIR parts = _log_split(sum);
    $T e = parts.y, f = e == 0 ? x : parts.x;
    $T lost = (e != 0) & (fabs(e) < 64) ? fma(e, $LN2_LOW, (x - (sum - 1)) / sum) : 0;
    return x == 0 ? x : fma(e, $LN2, f + (_log_correction(f) + lost));
}

// A power is exp(y log(x)). That magnifies the logarithm's error up to 745 times, so it is carried in a pair.

@for T: float double
// a + b, where |a| >= |b| or a is zero.
$PAIR _exact_sum($T a, $T b) { return ($PAIR)(a + b, a - (a + b) + b); }
$PAIR _fine_log($T x) {
    $PAIR parts = _log_split(x), below = _exact_sum(($T)2, parts.x);
    $T f = parts.x, e = parts.y, inverse = 1 / below.x;
    $T s = f * inverse, s_low = fma(-s, below.y, fma(-s, below.x, f)) * inverse;
    $T z = s * s, cube = z * s, cube_low = fma(fma(s, s, -z), s, fma(z, s, -cube));
    $T term = cube * $TWO_THIRDS, low = fma(cube_low, $TWO_THIRDS, fma(cube, $TWO_THIRDS, -term));
    low = fma(2 * s_low, fma(z, z, z) + 1, fma(cube, fma(z, _fine_log_polynomial(z), $TWO_THIRDS_LOW), low));
    $PAIR near = _exact_sum(2 * s, term), whole = _exact_sum(e * $LN2_SHORT, near.x);
    $PAIR sum = _exact_sum(whole.x, fma(e, $LN2_REST, whole.y + near.y) + low);
    return ($PAIR)(isfinite(e) ? sum.x : e, sum.y);
}
// exp(l (y + y_low)).
$T _exp_product($PAIR l, $T y, $T y_low) {
    $T product = l.x * y;
    return _exp_sum(product, fma(l.x, y_low, fma(l.y, y, fma(l.x, y, -product))));
}
$T powr($T x, $T y) {
    if (__FAST_RELAXED_MATH__ && $BITS == 32) return exp2(y * log2(x));
    return _exp_product(_fine_log(x), y, ($T)0);
}
// The first test costs little, and leaves just a product where y is the constant 2.
$T pow($T x, $T y) {
    if (y == 2) return x * x;
    bool whole = trunc(y) == y, odd = whole & (trunc(y * 0.5f) != y * 0.5f);
    $T result = powr(fabs(x), y);
    result = odd ? _times_sign(result, x) : result;
    result = !whole & (x < 0) & (x > -INFINITY) ? NAN : result;
    return (y == 0) | (x == 1) | ((x == -1) & isinf(y)) ? 1 : result;
}
$T pown($T x, int n) {
    if (n == 2) return x * x;
    $T y = n, result = _exp_product(_fine_log(fabs(x)), y, (($T)(n & ~255) - y) + ($T)(n & 255));
    return n == 0 ? 1 : n & 1 ? _times_sign(result, x) : result;
}
$T rootn($T x, int n) {
    $T y = 1 / ($T)n, result = _exp_product(_fine_log(fabs(x)), y, fma(-y, ($T)n, ($T)1) * y);
    return n & 1 ? _times_sign(result, x) : (n == 0) | (x < 0) ? NAN : result;
}
// Takes a multiple of 3 out of the exponent, and refines a guess by a step of Halley's and one of Newton's.
$T cbrt($T x) {
    $PAIR parts = _log_split(fabs(x));
    $T third = rint(parts.y * (($T)1 / 3)), left = fma(third, ($T)-3, parts.y);
    $T m = (1 + parts.x) * (left == 0 ? 1 : left > 0 ? 2 : 0.5f);
    $T y = _cbrt_polynomial(m), cube = y * y * y;
    y *= fma(($T)2, m, cube) / fma(($T)2, cube, m);
    $T square = y * y;
    y -= fma(fma(y, y, -square), y, fma(square, y, -m)) / (3 * square);
    return _is_ordinary(x) ? copysign(y * as_$T(as_$U(third + ($ROUNDER + $BIAS)) << $FRACTION), x) : x;
}

// The hyperbolic functions.

@for T: float double
// exp(|x|) / 2, which is finite a little longer than exp is.
$T _half_exp($T x) {
    $T a = _lesser($EXP_TO, fabs(x)), steps = _exp_steps(a, $LOG2E);
    return _exp_join(steps - 1, _exp_rest(a, steps));
}
$T cosh($T x) {
    $T h = _half_exp(x);
    return h + 0.25f / h;
}
$T sinh($T x) {
    $T h = _half_exp(x), a = fabs(x), z = x * x;
    return copysign(a < 1 ? fma(a * z, _sinh_polynomial(z), a) : h - 0.25f / h, x);
}
$T tanh($T x) {
    $T t = expm1(2 * _lesser(($T)20, fabs(x)));
    return copysign(t / (t + 2), x);
}
// Past 2^30 this and the next are log(2x).
$T asinh($T x) {
    $T a = fabs(x);
    bool large = a > 0x1p30f;
    return copysign(log1p(large ? a - 1 : a + a * a / (1 + sqrt(fma(a, a, ($T)1)))) + (large ? $LN2 : 0), x);
}
$T acosh($T x) {
    $T t = x < 1 ? NAN : x - 1;
    bool large = x > 0x1p30f;
    return log1p(large ? t : t + sqrt(fma(t, t, t + t))) + (large ? $LN2 : 0);
}
$T atanh($T x) {
    $T a = fabs(x);
    return copysign(0.5f * log1p((a + a) / (1 - a)), x);
}
