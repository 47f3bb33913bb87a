// A later initialiser replaces the whole of the part that it names, in constant and in private memory.
// options: -w
typedef struct { int a, b; } Pair;
typedef struct { Pair p; int z; } Outer;
typedef struct { Pair p[2]; } Nest;
typedef union { int whole; char low; int row[2]; Pair pair; } Either;
typedef struct { int z; Either u; } Tagged;
typedef struct { int z; union { int i[2]; int j[2]; }; } Anonymous;
typedef struct { char name[8]; } Name;
typedef struct { constant int *at[2]; } Pointers;
constant int seven = 7;

#define OBJECTS(SPACE, NAME, one)                                                        \
    SPACE struct {                                                                       \
        Pair braces[2], ranged[3], empty[1];                                             \
        Outer field, elided, literal, short_literal, updated, elided_over_whole;         \
        Nest cleared_in_whole;                                                           \
        Either narrower, other, same;                                                    \
        Tagged positional, rows[3];                                                      \
        Anonymous anonymous;                                                             \
        int grid[2][2];                                                                  \
        int2 vectors[2];                                                                 \
        Name shorter, braced, letter;                                                    \
    } NAME = {                                                                           \
        .braces = {{one, 2}, {3, 4}, [0] = {5}},                                         \
        .ranged = {[0 ... 2] = {one, 2}, [1] = {5}},                                     \
        .empty = {{one, 2}}, .empty[0] = {},                                             \
        .field = {.p = {one, 2}, .z = 3, .p.a = 5},                                      \
        .elided = {.p = {one, 2}, .p = 5},                                               \
        .literal = {.p = {one, 2}, .p = (Pair){.b = 6}},                                 \
        .short_literal = {.p.b = one, .p = (Pair){5}},                                   \
        .updated = {.p = (Pair){one, 2}, .p.a = 5},                                      \
        .elided_over_whole = {.p = (Pair){one, 2}, .p = 5},                              \
        .cleared_in_whole = (Nest){{{one, 2}, {3, 4}}}, .cleared_in_whole.p[1] = {5},    \
        .narrower = {.row = {0x1111, one}, .low = 2},                                    \
        .other = {.row[0] = one, .pair.b = 2},                                           \
        .same = {.row[1] = 7, .row[0] = one},                                            \
        .positional = {.u.row = {one, 2}, .z = 3, 5},                                    \
        .rows = {[0 ... 2].u.row[1] = 7, [1].u.pair.a = one, [2].u.row[0] = 2},          \
        .anonymous = {.i[1] = 7, .j[0] = one},                                           \
        .grid = {[0 ... 1][1] = 7, [0 ... 1] = {one}},                                   \
        .vectors = {(int2)(one, 2), (int2)(3, 4)}, .vectors = {[1] = (int2)(5, 6)},      \
        .shorter = {.name = "default", .name = "x"},                                     \
        .braced = {.name[7] = one, .name = {"y"}},                                       \
        .letter = {.name = "\1\2\3", .name[1] = 0},                                      \
    }
OBJECTS(constant, fixed, 1);
constant Pointers pointers = {.at = {&seven, &seven}, .at = {[1] = &seven}};
constant Pair lone = {8};
constant Outer copied = {.p = {1, 2}, .p = lone};

// Each member's integers, with the padding before the vectors left out.
#define SHOW(SPACE, it)                                                                  \
    for (SPACE int *at = (SPACE int *)&it; at < &it.grid[1][1] + 1; at++) *out++ = *at;  \
    for (SPACE int *at = (SPACE int *)it.vectors; at < (SPACE int *)(&it.letter + 1); at++) *out++ = *at

int next(int *count) { return ++*count; }

kernel void k(global int *out) {
    const int one = out[0] + 1;
    OBJECTS(private, mine, one);
    SHOW(constant, fixed);
    // out: 5 0 3 4  1 2 5 0 1 2  0 0  5 2 3  5 2 0  0 6 0  5 0 0  5 2 0  5 0 0  1 2 5 0  2 0  0 2  1 7
    // out: 3 5 0  0 0 7 0 1 0 0 2 7  0 1 0  1 0 1 0  0 0 5 6  120 0  121 0  196609 0
    SHOW(private, mine);
    // out: 5 0 3 4  1 2 5 0 1 2  0 0  5 2 3  5 2 0  0 6 0  5 0 0  5 2 0  5 0 0  1 2 5 0  2 0  0 2  1 7
    // out: 3 5 0  0 0 7 0 1 0 0 2 7  0 1 0  1 0 1 0  0 0 5 6  120 0  121 0  196609 0
    *out++ = pointers.at[one - 1] == 0 && *pointers.at[one] == 7;  // out: 1
    *out++ = copied.p.a * 10 + copied.p.b;                         // out: 80

    // One that is long enough to be copied from a table.
    Pair table[40] = {[0 ... 39] = {1, 2}, [1] = {5}};
    *out++ = table[one].b * 10 + table[one + 1].b;                 // out: 2
    // What a range repeats is evaluated once, and what is replaced is not evaluated.
    int count = 0, once[4] = {[0 ... 3] = next(&count), [3] = 9}, never[1] = {++count, [0] = 4};
    *out++ = count * 1000 + once[0] * 100 + once[2] * 10 + never[0];  // out: 1114
    *out++ = ((Pair[]){{1, 2}, [0] = {one}})[0].b;                 // out: 0

    // Another member of a union than a literal's starts from zeros. The same member keeps the rest of its value.
    Tagged unions[4] = {
        {.u = (Either){.row = {0x1111, one}}, .u.low = 2},
        {.u = (Either){.row = {one, 7}}, .u.pair.a = 3},
        {.u = (Either){.pair = {one, 7}}, .u.pair.a = 4},
        [3] = (Tagged){9, (Either){.row = {one, 7}}}, [3].u.pair.a = 5,
    };
    for (int i = 0; i < 4; i++) *out++ = unions[i].z * 100 + unions[i].u.row[0] * 10 + unions[i].u.row[1];
    // out: 20 30 47 950
}
