// The integer functions.

@for T: integer; N: widths
$V min($V x, $V y) = min_$S;
$V max($V x, $V y) = max_$S;
$V mul_hi($V x, $V y) = mulhi_$S;
$V rotate($V x, $V count) = rotl;
$V clz($V x) = clz;
$V popcount($V x) = popcount;
$V clamp($V x, $V low, $V high) { return min(max(x, low), high); }
$V mad_hi($V a, $V b, $V c) { return mul_hi(a, b) + c; }
$V hadd($V x, $V y) { return (x & y) + ((x ^ y) >> 1); }
$V rhadd($V x, $V y) { return (x | y) - ((x ^ y) >> 1); }
$U$N abs_diff($V x, $V y) { return as_$U$N(max(x, y)) - as_$U$N(min(x, y)); }

@since 200
@for T: integer; N: widths
$V ctz($V x) = ctz;

@for T: number; N: vectors
$V min($V x, $T y) { return min(x, ($V)y); }
$V max($V x, $T y) { return max(x, ($V)y); }
$V clamp($V x, $T low, $T high) { return clamp(x, ($V)low, ($V)high); }

@for T: unsigned; N: widths
$V abs($V x) = identity;
$V add_sat($V x, $V y) { return x + min(y, ($V)~x); }
$V sub_sat($V x, $V y) { return max(x, y) - y; }

// Each limits y to what can be added to x, or taken from it, without overflow.
@for T: signed; N: widths
$U$N abs($V x) = abs;
$V add_sat($V x, $V y) {
    $V low = ($T)$MIN - min(x, ($V)0), high = ($T)$MAX - max(x, ($V)0);
    return x + clamp(y, low, high);
}
$V sub_sat($V x, $V y) {
    $V low = max(x, ($V)-1) - ($T)$MAX, high = min(x, ($V)-1) - ($T)$MIN;
    return x - clamp(y, low, high);
}

@for T: char uchar short ushort int uint; N: widths
$V mad_sat($V a, $V b, $V c) {
    return convert_$V_sat(convert_$WIDE$N(a) * convert_$WIDE$N(b) + convert_$WIDE$N(c));
}

ulong mad_sat(ulong a, ulong b, ulong c) { return mul_hi(a, b) != 0 ? ULONG_MAX : add_sat(a * b, c); }
long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}

@for T: long ulong; N: vectors
$V mad_sat($V a, $V b, $V c) = per_lane;

@for T: int uint; N: widths
$V mul24($V x, $V y) = mul;
$V mad24($V x, $V y, $V z) { return x * y + z; }

@for T|BOTH: char|short uchar|ushort short|int ushort|uint int|long uint|ulong; N: widths
$BOTH$N upsample($V high, $U$N low) { return convert_$BOTH$N(high) << $BITS | convert_$BOTH$N(low); }

// Bit fields. A shift by the whole width would be a shift by none, so a count of zero is a case of its own.

@for T: integer; N: widths
$V bitfield_insert($V base, $V insert, uint offset, uint count) {
    $U mask = count == 0 ? 0 : ($U)$U.MAX >> ($BITS - count) << offset;
    return bitselect(base, ($V)(insert << ($T)offset), ($V)($T)mask);
}

@for T: integer; N: widths; KIND|AS: signed|$I unsigned|$U
$AS$N bitfield_extract_$KIND($V base, uint offset, uint count) {
    $AS$N top = as_$AS$N(base) << ($AS)($BITS - offset - count);
    return count == 0 ? ($AS$N)0 : ($AS$N)(top >> ($AS)($BITS - count));
}

// Swaps the halves, then the halves of each half, and so on.
@for T: integer; N: widths
$V bit_reverse($V base) {
    $U$N x = as_$U$N(base);
    $U mask = $U.MAX;
    for (int step = $BITS / 2; step > 0; step >>= 1) {
        mask ^= mask << step;
        x = (x >> ($U)step & mask) | (x & mask) << ($U)step;
    }
    return as_$V(x);
}

// Dot products of four bytes.

@for T|A|B|SIGNS: uint|uchar4|uchar4|uu int|char4|char4|ss int|uchar4|char4|us int|char4|uchar4|su; N: 4
$T dot($A a, $B b) {
    $V products = convert_$V(a) * convert_$V(b);
    return products.x + products.y + products.z + products.w;
}
$T dot_acc_sat($A a, $B b, $T total) { return add_sat(dot(a, b), total); }
$T dot_4x8packed_$SIGNS_$T(uint a, uint b) { return dot(as_$A(a), as_$B(b)); }
$T dot_acc_sat_4x8packed_$SIGNS_$T(uint a, uint b, $T total) { return dot_acc_sat(as_$A(a), as_$B(b), total); }
