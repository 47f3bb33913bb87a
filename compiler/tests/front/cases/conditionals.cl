#define ZERO 0
#define HAS_ZERO defined(ZERO)
#if defined ZERO && !defined(ONE) && HAS_ZERO && UNKNOWN == 0 && true
a // gives: a
#endif
#if -1 < 0u || 0 && 1 / 0
#elif (1 ? -1 : 0u) > 0 && -1 >> 70 == -1 && 0xFFFFFFFF + 1 == 1L << 32 && 'a' == 97 && -7 / 2 == -3
b // gives: b
#elif 1 / 0
#else
#endif
#if 0
it's not C /*
nor this /* #endif
#endif */ "/*"
#if 1
#bogus
#else
#endif
#elifdef ZERO
c // gives: c
#endif
#if defined(M_PI_F) && defined cl_khr_fp64 && INT_MAX == 2147483647 && !defined(__FAST_RELAXED_MATH__)
d // gives: d
#endif
#undef M_PI_F
#define M_PI 3
M_PI_F M_PI // gives: M_PI_F 3
#if __has_include("once.h") && !__has_include(<absent.h>) && __has_builtin(__builtin_expect) && \
    !__has_builtin(__builtin_absent) && __has_attribute(overloadable) && defined(__has_feature)
e // gives: e
#endif
#
#define HEADER <once.h>
#include HEADER // gives: once_only
#include "sub/../once.h"
#include "sub/outer.h" // gives: sibling 2
#define ZERO 0
#define ZERO 1 // warning: 'ZERO' macro redefined
