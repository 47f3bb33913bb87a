// The error and gamma functions.

// From FLAT on, erf rounds to 1. From NIL on, erfc rounds to 0.
@for T|FLAT|NIL: float|4|11 double|6|28
$T erf($T x) {
    $T a = fabs(x), result;
    if (a < 1) result = fma(a, _erf_polynomial(a * a), a);
    else result = 1 - exp(_erf_tail_polynomial(_lesser(($T)$FLAT, a) - 1));
    return copysign(a >= $FLAT ? 1 : result, x);
}
$T erfc($T x) {
    $T a = _lesser(($T)$NIL, fabs(x)), square = a * a, inverse = 1 / (a + 3);
    $T tail = _exp_sum(-square, fma(-a, a, square)) * (_erfc_polynomial((a - 3) * inverse) * inverse);
    return a < $EPSILON / 8 ? 1 : x < 0 ? 2 - tail : tail;
}

// Up to 8 in size, gamma comes from gamma(1 + r), where r is x less the nearest whole number. Beyond that it comes
// from Stirling's series, and for negative x from gamma(x) gamma(-x) = -pi / (x sin(pi x)).

@for T: float double
// 1 / gamma(1 + r) - 1.
$T _gamma_near($T x) {
    $T r = x - rint(x);
    return r * _gamma_polynomial(r);
}
// gamma(x) / gamma(1 + r) for x > 1/2, and otherwise its inverse. Every factor is exact.
$T _gamma_factors($T x) {
    $T n = rint(x), factor = n > 0 ? x - 1 : x, product = 1;
    for (int left = n > 0 ? (int)n - 1 : 1 - (int)n; left > 0; left--) {
        product *= factor;
        factor += n > 0 ? -1 : 1;
    }
    return product;
}
$T tgamma($T x) {
    $T a = fabs(x), result;
    if (a <= 8) {
        $T inverse = 1 + _gamma_near(x), factors = _gamma_factors(x);
        result = x > 0.5f ? factors / inverse : 1 / inverse / factors;
    } else {
        // The power is taken as the square of its root, since it may overflow when the result does not.
        a = _lesser(($T)256, a);
        $PAIR l = _fine_log(a);
        $T root = _exp_product(($PAIR)(l.x - 1, l.y), copysign(fma(a, ($T)0.5, ($T)-0.25), x), ($T)0);
        $T series = _stirling_polynomial(1 / a);
        result = root * (x > 0 ? series : $PI / (a * sinpi(x) * series)) * root;
    }
    return (x < 0) & (trunc(x) == x) ? NAN : result;
}
$T lgamma($T x) {
    $T a = fabs(x), result;
    if (a <= 8) {
        $T factors = log(fabs(_gamma_factors(x)));
        result = (x > 0.5f ? factors : -factors) - log1p(_gamma_near(x));
    } else {
        result = fma(a - 0.5f, log(a) - 1, log(_stirling_polynomial(1 / a)));
        if (x < 0) result = trunc(x) == x ? INFINITY : log($PI / fabs(a * sinpi(a))) - result;
    }
    return result;
}
int _gamma_sign($T x) { return x > 0 ? 1 : !(trunc(x) > x) ? 0 : (int)(($I)floor(x) & 1) * -2 + 1; }

@for T: float double; N: widths
$V lgamma_r($V x, int$N *sign) {
    *sign = _gamma_sign(x);
    return lgamma(x);
}
