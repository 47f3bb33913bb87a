// The common functions.

// `x < y ? x : y` and `x > y ? x : y`, each one instruction.
@for T: float double; N: widths
$V _lesser($V x, $V y) = fmin;
$V _greater($V x, $V y) = fmax;

@for T: half; N: widths
$V _lesser($V x, $V y) { return x < y ? x : y; }
$V _greater($V x, $V y) { return x > y ? x : y; }

@for T: real; N: widths
$V min($V x, $V y) { return _lesser(y, x); }
$V max($V x, $V y) { return _greater(y, x); }
$V clamp($V x, $V low, $V high) { return fmin(fmax(x, low), high); }
$V mix($V x, $V y, $V a) { return mad(y - x, a, x); }
$V step($V edge, $V x) { return x < edge ? ($V)0 : ($V)1; }
$V sign($V x) { return x == x ? copysign(x == ($T)0 ? x : ($V)1, x) : ($V)0; }

@for T: float double; N: widths
$V degrees($V x) { return x * ($T)57.295779513082320877; }
$V radians($V x) { return x * ($T)0.017453292519943295769; }
$V smoothstep($V low, $V high, $V x) {
    $V t = _lesser(_greater((x - low) / (high - low), ($V)0), ($V)1);
    return t * t * fma(t, ($V)-2, ($V)3);
}

@for T: half; N: widths
$V smoothstep($V low, $V high, $V x) {
    return convert_$V(smoothstep(convert_float$N(low), convert_float$N(high), convert_float$N(x)));
}

@for T: real; N: vectors
$V mix($V x, $V y, $T a) { return mix(x, y, ($V)a); }
$V step($T edge, $V x) { return step(($V)edge, x); }
$V smoothstep($T low, $T high, $V x) { return smoothstep(($V)low, ($V)high, x); }
