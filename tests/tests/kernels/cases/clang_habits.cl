// What kernels written for clang rely on, each with its value.
// options: -w
#pragma unknown to all
#if !__has_builtin(__builtin_expect) || !__has_attribute(overloadable) || __has_include("absent.h")
#error
#endif
#define LARGER(a, b) ({ __typeof__(a) x_ = (a); typeof(b) y_ = (b); x_ > y_ ? x_ : y_; })
#define CALL(f, first, rest...) f(first, ##rest)
#define abs(x) (int)abs(x)
typedef int pair __attribute__((ext_vector_type(2)));
typedef union { struct { ushort low, high; } __attribute__((packed)); uint whole; } Word;
struct __attribute__((packed)) Packed { char c; int i; };
enum Big { FAR = 1L << 40 };;
_Static_assert(sizeof(struct Packed) == 5, "");
__attribute__((overloadable)) int kind(int x) { return 1; }
__attribute__((overloadable, unheard_of(1))) int kind(float x) { return 2; }
inline int ranged(int x) { switch (x) { case 1 ... 5: return 1; default: return 0; } }
int first(int *p) { return *p; }

kernel void k(global int *out) {
    const int zero = out[0], table[] = {[0 ... 2] = 4, [4] = 0b101};
    Word word = {.low = 1, .high = 2};
    pair two = {3, 4};
    *out++ = LARGER(zero, 3);                       // out: 3
    *out++ = CALL(kind, 1.f) + CALL(min, 5, 9);     // out: 7
    *out++ = abs(zero - 6) * -1;                    // out: -6
    *out++ = two[zero + 1] + two.r;                 // out: 7
    *out++ = word.whole;                            // out: 131073
    *out++ = FAR >> 38;                             // out: 4
    *out++ = ranged(zero + 5) + ranged(zero);       // out: 1
    *out++ = first(table + 4) + table[zero + 2];    // out: 9
    *out++ = zero ?: 8;                             // out: 8
    *out++ = _Generic(two.x, int: 1, default: 2);   // out: 1
    *out++ = __builtin_offsetof(struct Packed, i);  // out: 1
    *out++ = __builtin_clz(zero + 1);               // out: 31
    *out++ = (unsigned long long)1 << 33 >> 32;     // out: 2
    _Pragma("unroll") for (int i = 0; i < 2; i++) *out++ = i;  // out: 0 1
}
