#define self self + 1
#define ping pong
#define pong ping
self ping pong // gives: self + 1 ping pong
#define call(x) x * again
#define again(x) call(x)
call(2)(9) // gives: 2 * 9 * again
#define id(x) x
id(id)(3) id(id(id(4))) id // gives: id ( 3 ) 4 id
#define open id(
open self) // gives: self + 1
#define nothing
#define later(f) f nothing
#define one() 1
later(one)() id(later(one)()) // gives: one ( ) 1
#define sqrt(x) sqrt((float)(x))
sqrt(sqrt(2)) // gives: sqrt ( ( float ) ( sqrt ( ( float ) ( 2 ) ) ) )
#define pair(a, b) [a|b]
pair((1, 2), ) pair(
#ifdef pair
    x,
#endif
    y) // gives: [ ( 1 , 2 ) | ] [ x | y ]
#define spaced (x) x
spaced // gives: ( x ) x
#define int long
int // gives: long
