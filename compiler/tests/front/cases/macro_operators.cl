#define str(x) #x
#define xstr(x) str(x)
#define N 4
str(N) xstr(N) str(  a  +b /* */ "q\n" '\'' ) str() // gives: "N" "4" "a +b \"q\\n\" '\\''" ""
#define cat(a, b) a ## b
#define xcat(a, b) cat(a, b)
cat(float, N) xcat(float, N) cat(, N) cat(N, ) cat(,) cat(<, <=) cat(1e, +) // gives: floatN float4 4 4 <<= 1e+
#define three(a, b, c) [a ## b ## c]
three(1, , 3) three(, , 3) three(, , ) three(x y, z w, v) // gives: [ 13 ] [ 3 ] [ ] [ x yz wv ]
#define both # ## #
xstr(a both b) // gives: "a ## b"
#define log(format, ...) f(format, ## __VA_ARGS__)
log(1) log(1, N, 3) // gives: f ( 1 ) f ( 1 , 4 , 3 )
#define maybe(a, rest...) a __VA_OPT__(+ g(rest)) #rest
maybe(1) maybe(1, 2,3) // gives: 1 "" 1 + g ( 2 , 3 ) "2,3"
#define third(a, b, c, ...) c
#define count(...) third(__VA_ARGS__, 2, 1)
count(x) count(x, y) // gives: 1 2
xstr(cat(dir,)/N.h) // gives: "dir/4.h"
__LINE__ __FILE__ __COUNTER__ __COUNTER__ // gives: 20 "main.cl" 0 1
sp\
liced ??( <: %> __LINE__ // gives: spliced [ [ } 22
#define quiet(x) _Pragma("anything") x
quiet(_Pragma("unroll") loop) // gives: loop
#pragma push_macro("N")
#undef N
N
#pragma pop_macro("N")
N // gives: N 4
