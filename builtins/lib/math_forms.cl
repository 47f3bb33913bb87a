// The maths functions' other forms: for vectors, for halves, and of lesser accuracy.

@let unary NAME: acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc exp exp2 exp10
@let unary expm1 lgamma log log2 log10 log1p logb sin sinh sinpi tan tanh tanpi tgamma
@let binary NAME: atan2 atan2pi fmod hypot pow powr remainder

// Vectors.

@for T: float double; N: vectors; unary
$V $NAME($V x) = per_lane;

@for T: float double; N: vectors; binary
$V $NAME($V x, $V y) = per_lane;

@for T: float double; N: vectors; NAME: ldexp pown rootn
$V $NAME($V x, int$N n) = per_lane;

@for T: float double; N: vectors
int$N ilogb($V x) = per_lane;
int$N _frexp_exponent($V x) = per_lane;
$V _frexp_mantissa($V x) = per_lane;
int$N _quotient($V x, $V y) = per_lane;
int$N _gamma_sign($V x) = per_lane;

@for T: real; N: vectors
$V nextafter($V x, $V y) = per_lane;
$V ldexp($V x, int n) { return ldexp(x, (int$N)n); }
$V fmin($V x, $T y) { return fmin(x, ($V)y); }
$V fmax($V x, $T y) { return fmax(x, ($V)y); }

// Halves, by way of float.

@for N: widths; unary
half$N $NAME(half$N x) { return convert_half$N($NAME(convert_float$N(x))); }

@for N: widths; NAME: ceil floor rint round trunc sqrt rsqrt degrees radians
half$N $NAME(half$N x) { return convert_half$N($NAME(convert_float$N(x))); }

@for N: widths; binary
half$N $NAME(half$N x, half$N y) { return convert_half$N($NAME(convert_float$N(x), convert_float$N(y))); }

@for N: widths; NAME|SECOND: ldexp|- pown|- rootn|- frexp|* lgamma_r|*
half$N $NAME(half$N x, int$N $SECONDn) { return convert_half$N($NAME(convert_float$N(x), n)); }

// Rounding fma's result to a float first could change it; rounding it to a double cannot.
@for T: half; N: widths; NAME|BY: mad|float fma|double
$V $NAME($V a, $V b, $V c) { return convert_$V(fma(convert_$BY$N(a), convert_$BY$N(b), convert_$BY$N(c))); }

@for T: half; N: widths
$V fabs($V x) { return as_$V(($I$N)(as_$I$N(x) & ($I)$I.MAX)); }
int$N ilogb($V x) { return ilogb(convert_float$N(x)); }
$V remquo($V x, $V y, int$N *quotient) { return convert_$V(remquo(convert_float$N(x), convert_float$N(y), quotient)); }

// The half_ and native_ functions. Most of the full ones are so short that nothing is gained by others.

@for T: float; N: widths; P: half native
$V $P_divide($V x, $V y) = fdiv;
$V $P_sqrt($V x) = sqrt;
$V $P_recip($V x) { return 1 / x; }

@for T: float; N: widths; P: half native; NAME: exp exp2 exp10 log log2 log10
$V $P_$NAME($V x) { return $NAME(x); }

@for T: float; N: widths; NAME: sin cos tan
$V half_$NAME($V x) { return $NAME(x); }

@for NAME: sin cos tan
float native_$NAME(float x) { return _near_$NAME(x); }

@for T: float; N: vectors; NAME: sin cos tan
$V native_$NAME($V x) = per_lane;

@for T: float; N: widths
$V half_rsqrt($V x) { return rsqrt(x); }
$V half_powr($V x, $V y) { return native_powr(x, y); }
$V native_powr($V x, $V y) { return exp2(y * log2(x)); }
$V _rsqrt_estimate($V x) = rsqrt_estimate;
// One of Newton's steps, which gives NaN at zero and at infinity, where the estimate is exact.
$V native_rsqrt($V x) {
    $V guess = _rsqrt_estimate(x), better = fma(0.5f * guess, fma(-x * guess, guess, ($V)1), guess);
    return better == better ? better : guess;
}
