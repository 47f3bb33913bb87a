// The atomic functions. Every operation is sequentially consistent across the whole machine, which meets the
// demands of any order and scope.

// Those of OpenCL C 1.1, and of the extensions before it.

@for T: int uint long ulong; P: atomic atom
@for NAME|OP: add|add sub|sub xchg|exchange and|and or|or xor|xor min|min_$S max|max_$S
$T $P_$NAME(volatile $T *p, $T value) = atomic.$OP;

@for T: int uint long ulong; P: atomic atom
$T $P_cmpxchg(volatile $T *p, $T expected, $T value) = atomic.compare_exchange;
$T $P_inc(volatile $T *p) { return atomic_add(p, ($T)1); }
$T $P_dec(volatile $T *p) { return atomic_sub(p, ($T)1); }

float atomic_xchg(volatile float *p, float value) { return as_float(atomic_xchg((volatile int *)p, as_int(value))); }

@for T: uint ulong
$T _atomic_load(volatile $T *p) = atomic.load;

// Those of C11.

@since 200
@for T: int uint long ulong float double
void atomic_init(volatile atomic_$T *p, $T value) { *($T *)p = value; }
$T atomic_load(volatile atomic_$T *p) { return as_$T(_atomic_load((volatile $U *)p)); }
void atomic_store(volatile atomic_$T *p, $T value) { atomic_exchange(p, value); }
$T atomic_exchange(volatile atomic_$T *p, $T value) { return as_$T(atomic_xchg((volatile $U *)p, as_$U(value))); }

@since 200
@for T: int uint long ulong float double; KIND: strong weak
bool atomic_compare_exchange_$KIND(volatile atomic_$T *p, $T *expected, $T value) {
    $U hoped = as_$U(*expected), found = atomic_cmpxchg((volatile $U *)p, hoped, as_$U(value));
    if (found != hoped) *expected = as_$T(found);
    return found == hoped;
}
bool atomic_compare_exchange_$KIND_explicit(volatile atomic_$T *p, $T *expected, $T value, memory_order success,
                                            memory_order failure) {
    return atomic_compare_exchange_strong(p, expected, value);
}
bool atomic_compare_exchange_$KIND_explicit(volatile atomic_$T *p, $T *expected, $T value, memory_order success,
                                            memory_order failure, memory_scope scope) {
    return atomic_compare_exchange_strong(p, expected, value);
}

@since 200
@for T: int uint long ulong; NAME|OP: add|add sub|sub and|and or|or xor|xor min|min_$S max|max_$S
$T atomic_fetch_$NAME(volatile atomic_$T *p, $T value) = atomic.$OP;

// The optimiser makes one operation of this loop.
@since 200
@for T: float double
$T atomic_fetch_add(volatile atomic_$T *p, $T value) {
    $U old;
    do old = _atomic_load((volatile $U *)p);
    while (atomic_cmpxchg((volatile $U *)p, old, as_$U(as_$T(old) + value)) != old);
    return as_$T(old);
}
$T atomic_fetch_sub(volatile atomic_$T *p, $T value) { return atomic_fetch_add(p, -value); }

@since 200
@for T: float double; NAME: min max
$T atomic_fetch_$NAME(volatile atomic_$T *p, $T value) {
    $T old = atomic_load(p);
    while (!atomic_compare_exchange_strong(p, &old, _after_$NAME(old, value))) {}
    return old;
}

// Here -0 is less than +0.
@for T: float double
$T _after_min($T x, $T y) { return x == y ? as_$T(as_$U(x) | as_$U(y)) : fmin(x, y); }
$T _after_max($T x, $T y) { return -_after_min(-x, -y); }

@since 200
bool atomic_flag_test_and_set(volatile atomic_flag *p) { return atomic_xchg((volatile int *)p, 1) != 0; }
void atomic_flag_clear(volatile atomic_flag *p) { atomic_xchg((volatile int *)p, 0); }

// The forms that name an order, or an order and a scope.

@let scopes SCOPE: - ,memory_scope$BLANKscope

@since 200
@for T: int uint long ulong float double; scopes
$T atomic_load_explicit(volatile atomic_$T *p, memory_order order$SCOPE) { return atomic_load(p); }
void atomic_store_explicit(volatile atomic_$T *p, $T value, memory_order order$SCOPE) { atomic_store(p, value); }

@since 200
@for T: int uint long ulong float double; scopes
@for OP: exchange fetch_add fetch_sub fetch_min fetch_max
$T atomic_$OP_explicit(volatile atomic_$T *p, $T value, memory_order order$SCOPE) { return atomic_$OP(p, value); }

@since 200
@for T: int uint long ulong; scopes; OP: fetch_and fetch_or fetch_xor
$T atomic_$OP_explicit(volatile atomic_$T *p, $T value, memory_order order$SCOPE) { return atomic_$OP(p, value); }

@since 200
@for scopes
void atomic_flag_clear_explicit(volatile atomic_flag *p, memory_order order$SCOPE) { atomic_flag_clear(p); }
bool atomic_flag_test_and_set_explicit(volatile atomic_flag *p, memory_order order$SCOPE) {
    return atomic_flag_test_and_set(p);
}
