// The conversions, from type FROM to type T.

// Between integers, where the rounding does not matter.

@for T: integer; FROM: integer; N: widths; R: rounding
@if $BITS < $FROM.BITS
$V convert_$V$R($FROM$N x) = trunc;

@for T: integer; FROM: integer; N: widths; R: rounding
@if $BITS == $FROM.BITS
$V convert_$V$R($FROM$N x) = identity;

@for T: integer; FROM|EXTEND: char|sext uchar|zext short|sext ushort|zext int|sext uint|zext; N: widths; R: rounding
@if $FROM.BITS < $BITS
$V convert_$V$R($FROM$N x) = $EXTEND;

@for T: integer; FROM: integer; N: widths; R: rounding
$V convert_$V_sat$R($FROM$N x) {
    if ($FROM.MIN < 0 && ($MIN == 0 || $BITS < $FROM.BITS)) x = max(x, ($FROM$N)($FROM)$MIN);
    if ($DIGITS < $FROM.DIGITS) x = min(x, ($FROM$N)($FROM)$MAX);
    return convert_$V(x);
}

// From floating point to integers.

@for T: int uint long ulong; FROM: float double; N: widths; R: - _rtz
$V convert_$V$R($FROM$N x) = fto$S;

@for T: uint ulong; FROM: float double; N: widths; R: - _rtz
$V convert_$V_sat$R($FROM$N x) = ftou;

// What is too negative already gives the least number.
@for T: int long; FROM: float double; N: widths; R: - _rtz
$V convert_$V_sat$R($FROM$N x) {
    $V whole = convert_$V(x == x ? x : ($FROM$N)0);
    return convert_$V(x >= -($FROM)$MIN) ? ($V)$MAX : whole;
}

@for T: char uchar short ushort; FROM: float double; N: widths; R: - _rtz
$V convert_$V$R($FROM$N x) { return convert_$V(convert_int$N(x)); }
$V convert_$V_sat$R($FROM$N x) {
    if ($MIN < 0) x = x == x ? x : ($FROM$N)0;
    return convert_$V(_lesser(_greater(x, ($FROM$N)$MIN), ($FROM$N)$MAX));
}

@for T: integer; N: widths; SAT: - _sat; R: - _rtz
$V convert_$V$SAT$R(half$N x) { return convert_$V$SAT(convert_float$N(x)); }

@for T: integer; FROM: real; N: widths; SAT: - _sat; R|WHOLE: _rte|rint _rtp|ceil _rtn|floor
$V convert_$V$SAT$R($FROM$N x) { return convert_$V$SAT($WHOLE(x)); }

// To floating point, rounding to nearest.

@for T: real; N: widths; R: rounding
$V convert_$V$R($V x) = identity;

@for T: float double; FROM: int uint long ulong; N: widths; R: - _rte
$V convert_$V$R($FROM$N x) = $FROM.Stof;

@for T: float double; FROM: char uchar short ushort; N: widths; R: - _rte
$V convert_$V$R($FROM$N x) { return convert_$V(convert_int$N(x)); }

// An integer that a float cannot hold overflows a half anyway, so rounding twice does no harm.
@for FROM: integer; N: widths; R: - _rte
half$N convert_half$N$R($FROM$N x) { return convert_half$N(convert_float$N(x)); }

@for N: widths; R: rounding
float$N convert_float$N$R(half$N x) = from_half;
double$N convert_double$N$R(float$N x) = fconvert;
double$N convert_double$N$R(half$N x) { return convert_double$N(convert_float$N(x)); }

@for N: widths; R: - _rte
half$N convert_half$N$R(float$N x) = to_half;
float$N convert_float$N$R(double$N x) = fconvert;
half$N convert_half$N$R(double$N x) { return convert_half$N(_round_to_odd(x)); }

// Keeps in the last bit whether anything was lost, so that rounding again gives what rounding once would.
float _round_to_odd(double x) {
    float nearest = convert_float(x);
    int excess = _excess(nearest, x);
    return as_float((as_int(nearest) - (excess > 0)) | (excess != 0));
}

@for N: vectors
float$N _round_to_odd(double$N x) = per_lane;

// To floating point in a given direction: the nearest number, or its neighbour if that lies on the wrong side.

@for T: real; FROM: integer; N: widths; R: _rtz _rtp _rtn
@if $FROM.DIGITS <= $DIGITS
$V convert_$V$R($FROM$N x) { return convert_$V(x); }

@for T: real; FROM: number; N: widths; R: _rtz _rtp _rtn
@if $DIGITS < $FROM.DIGITS
$V convert_$V$R($FROM$N x) { return _direct$R(convert_$V(x), x); }

@for T: real; FROM: number; R|OUTWARD: _rtz|false _rtp|bits>=0 _rtn|bits<0
@if $DIGITS < $FROM.DIGITS
$T _direct$R($T nearest, $FROM x) {
    $I bits = as_$I(nearest);
    int excess = _excess(nearest, x);
    return as_$T(($I)($OUTWARD ? bits + (excess < 0) : bits - (excess > 0)));
}

@for T: real; FROM: number; N: vectors; R: _rtz _rtp _rtn
@if $DIGITS < $FROM.DIGITS
$V _direct$R($V nearest, $FROM$N x) = per_lane;

// The sign of |rounded| - |x|.
@for T|FROM: half|float half|double float|double
int _excess($T rounded, $FROM x) {
    $FROM back = fabs(convert_$FROM(rounded));
    return (back > fabs(x)) - (back < fabs(x));
}

@for T: real; FROM: integer
@if $DIGITS < $FROM.DIGITS
int _excess($T rounded, $FROM x) {
    $FROM.U back = convert_$FROM.U_sat(fabs(rounded));
    return fabs(rounded) >= 0x1p$FROM.BITSf ? 1 : (back > abs(x)) - (back < abs(x));
}
