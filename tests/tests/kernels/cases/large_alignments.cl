// Every object lies at a multiple of the alignment that it or its type asks for. Each bit of a result is one object.
// options: -cl-std=CL3.0
// global: 40
// local: 20
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define OFF(object, bytes) ((size_t)&(object) % (bytes) != 0)
typedef struct { char c; } Plain;
typedef Plain Named ALIGNED(8192);
typedef struct { char c; int member ALIGNED(16384); } Holder;
constant char before = 1, table[3] ALIGNED(65536) = {1};
global char variable ALIGNED(32768);
extern global char redeclared;
global char redeclared ALIGNED(65536);
extern global char declared_first ALIGNED(65536);
global char declared_first;

__attribute__((noinline)) int called(Named named, ALIGNED(8192) int scalar, Plain plain ALIGNED(8192), Holder holder) {
    _Alignas(32768) char own[3];
    return OFF(named, 8192) | OFF(scalar, 8192) << 1 | OFF(plain, 8192) << 2 | OFF(holder.member, 16384) << 3 |
           OFF(own, 32768) << 4;
}

kernel void k(global int *out) {
    local char first, ours[3] ALIGNED(65536);
    local Holder shared;
    static global Named kept;
    char mine[3] ALIGNED(65536);
    Plain plain = {before};
    Holder holder = {0};
    first = 0;
    int wrong = OFF(table, 65536) | OFF(variable, 32768) << 1 | OFF(redeclared, 65536) << 2;
    wrong |= OFF(declared_first, 65536) << 3 | OFF(ours, 65536) << 4 | OFF(shared.member, 16384) << 5;
    wrong |= OFF(kept, 8192) << 6 | OFF((Holder){0}, 16384) << 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1 | (wrong | OFF(mine, 65536) << 8 | called(plain, 1, plain, holder) << 9) << 1;
}
// out: 1*40
