// The source of first-edition.bin: what release 0.1.0 accepted, with the meaning that it had there.
#define HOLDS(condition) _Static_assert(condition, #condition)
typedef struct { int a; } __attribute__((aligned)) Wide;
typedef int Byte __attribute__((mode(QI)));
typedef int Spaced __attribute__((aligned(16)));
typedef int Twice;
typedef int Twice __attribute__((aligned(16)));
typedef int One __attribute__((vector_size(4))), Ragged __attribute__((vector_size(9)));
struct __attribute__((packed)) Early;
struct Early { char c; int i; };
enum __attribute__((aligned(16))) Choice { CHOICE };
constant struct { int count, items[]; } flexible = {1, 2};
HOLDS(sizeof(Wide) == 128 && sizeof(Byte) == 4 && sizeof(Spaced[3]) == 12 && sizeof(struct Early) == 8);
HOLDS(_Alignof(Twice) == 4 && _Alignof(enum Choice) == 4 && sizeof(One) == 4 && sizeof(Ragged) == 8);

void forget(int *it) {}
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void sample(global int *out, Wide in);
kernel __attribute__((reqd_work_group_size(4, 1, 1), intel_reqd_sub_group_size(16)))
void sample(global int *out, Wide in) {
    int kept __attribute__((cleanup(forget))) = in.a;
    out[0] = kept + flexible.count;
}
