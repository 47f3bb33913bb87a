// Attributes and pragmas that change a type, each with the value that clang gives.
typedef int Small __attribute__((mode(QI)));
typedef __attribute__((__mode__(__DI__))) uint Large;
typedef float Double __attribute__((mode(DF)));
typedef int Gnu __attribute__((vector_size(8)));
typedef int Spaced __attribute__((aligned(16)));
enum __attribute__((aligned(16))) Wide { WIDE };
enum __attribute__((mode(HI))) Short { SHORT };
struct __attribute__((packed)) Early;
struct Early { char c; int i; };
struct Bare { char c; } __attribute__((aligned));
struct Member { char c; int i __attribute__((aligned(64))); };
#pragma pack(push, outer, 1)
#pragma pack(push, 2)
#pragma pack(pop, outer)
struct Popped { char c; int i; };
#pragma options align=packed
struct Packed { char c; int i; };
#pragma options align=reset
struct Reset { char c; int i; };

__attribute__((intel_reqd_sub_group_size(8))) kernel void k(global int *out) {
    const long bits = out[0] + 0x100000002L;
    int x __attribute__((aligned(32)));
    __typeof__(x) like_x;
    struct Member member;
    struct Early early;
    *out++ = sizeof(Small), *out++ = (Small)255, *out++ = (Large)-1 >> 63, *out++ = sizeof(Double);  // out: 1 -1 1 8
    *out++ = ((Gnu)bits)[0], *out++ = ((Gnu)(bits))[1], *out++ = ((Gnu)(float2)(1))[0];  // out: 2 1 1065353216
    *out++ = sizeof(Spaced[3]), *out++ = _Alignof(enum Wide), *out++ = sizeof(enum Short);  // out: 16 16 2
    *out++ = sizeof(struct Early), *out++ = sizeof(struct Bare);                     // out: 5 16
    *out++ = __alignof__(x), *out++ = __alignof__(like_x), *out++ = __alignof__(*&x);  // out: 32 4 4
    *out++ = __alignof__(member.i), *out++ = __alignof__(early.i);                   // out: 64 1
    *out++ = sizeof(struct Popped), *out++ = sizeof(struct Packed), *out++ = sizeof(struct Reset);  // out: 8 5 8
}
