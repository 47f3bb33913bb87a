// The relational functions. A comparison gives 1 for scalars and -1 for vectors, just as these must.

@for T: real; N: widths
@for NAME|OP: isequal|== isnotequal|!= isgreater|> isgreaterequal|>= isless|< islessequal|<=
$TRUTH $NAME($V x, $V y) { return x $OP y; }

@for T|LEAST: half|HALF_MIN float|FLT_MIN double|DBL_MIN; N: widths
$TRUTH islessgreater($V x, $V y) { return (x < y) | (x > y); }
$TRUTH isordered($V x, $V y) { return (x == x) & (y == y); }
$TRUTH isunordered($V x, $V y) { return (x != x) | (y != y); }
$TRUTH isnan($V x) { return x != x; }
$TRUTH isinf($V x) { return fabs(x) == ($T)INFINITY; }
$TRUTH isfinite($V x) { return fabs(x) < ($T)INFINITY; }
$TRUTH isnormal($V x) { return (fabs(x) >= $LEAST) & isfinite(x); }
$TRUTH signbit($V x) { return as_$I$N(x) < ($I)0; }

@for T: signed; N: widths
$V _any($V x, $V y) = or;
$V _all($V x, $V y) = and;

@for T: signed; NAME: any all
int $NAME($T x) { return x < 0; }

@for T: signed; NAME: any all; N: 2 4 8 16
int $NAME($V x) { return $NAME(_$NAME(x.lo, x.hi)); }

@for T: signed; NAME: any all; N: 3
int $NAME($V x) { return $NAME(x.xyzz); }

@for T: integer; N: widths
$V bitselect($V a, $V b, $V c) { return a ^ ((a ^ b) & c); }

@for T: real; N: widths
$V bitselect($V a, $V b, $V c) { return as_$V(bitselect(as_$U$N(a), as_$U$N(b), as_$U$N(c))); }

@for T: number; N: widths; MASK: $I $U
$V select($V a, $V b, $MASK$N c) { return c ? b : a; }

@for T: number; M: 2 4 8 16; N: 2 4 8 16
$V shuffle2($T$M x, $T$M y, $U$N mask) = shuffle;
$V shuffle($T$M x, $U$N mask) { return shuffle2(x, x, mask); }
