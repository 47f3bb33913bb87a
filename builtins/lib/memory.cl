// Vector loads and stores. No access needs any alignment.

@for T: number; N: vectors
$V vload$N(size_t offset, const $T *p) { return *(const $V *)(p + offset * $N); }
void vstore$N($V data, size_t offset, $T *p) { *($V *)(p + offset * $N) = data; }

@let halves A|N|STEP: -|-|1 -|2|2 -|3|3 -|4|4 -|8|8 -|16|16 a|-|1 a|2|2 a|3|4 a|4|4 a|8|8 a|16|16

@for halves
float$N vload$A_half$N(size_t offset, const half *p) { return convert_float$N(*(const half$N *)(p + offset * $STEP)); }

@for halves; T: float double; R: rounding
void vstore$A_half$N$R($V data, size_t offset, half *p) { *(half$N *)(p + offset * $STEP) = convert_half$N$R(data); }

// Only a hint, which the CPU's own prefetcher does not need.
@for T: number; N: widths
void prefetch(const global $V *p, size_t count) {}
