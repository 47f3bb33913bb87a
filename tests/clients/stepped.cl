typedef struct { int first; float weight; } Pair;
constant int table[3] = {7, 8, 9};

int twice(int n) {
    int doubled = 2 * n;
    return doubled; // in twice
}

int exchange(local int *tile, int mine) {
    size_t own = get_local_id(0);
    tile[own] = mine; // in exchange
    barrier(CLK_LOCAL_MEM_FENCE); // the barrier
    return tile[7 - own]; // after the barrier
}

kernel void turn(global int *data, int bias) {
    local int tile[8];
    size_t id = get_global_id(0); // first
    Pair pair = {data[id], 0.5f};
    float3 colour = (float3)(id, 2, 3);
    int near[2] = {pair.first, table[1]};
    int mine = twice(pair.first) + bias; // calls twice
    int theirs = exchange(tile, mine); // calls exchange
    for (int i = 0; i < 2; i++) {
        int mine = near[i];
        theirs += mine - near[i]; // in the loop
    }
    data[id] = theirs; // last
}

#ifndef STRAYS
#define STRAYS 0
#endif

kernel void share(global int *data, int bias) {
    int mine = data[get_global_id(0)] + bias;
    if (mine % 2)
        mine = twice(mine); // odd lanes
    int sum = sub_group_reduce_add(mine); // reduces
    data[get_global_id(0) + (mine == STRAYS ? 100 : 0)] = sum; // shared
}

void put(global int *data, size_t at) {
    data[at] = 1; // strays
}

kernel void stray(global int *data, int bias) {
    size_t id = get_global_id(0);
    put(data, id == 11 ? 1000 : id);
}

kernel void race(global int *data, int bias) {
    local int tile[8];
    int own = get_local_id(0);
    tile[own] = bias;
    if (own == 5)
        data[get_global_id(0)] = tile[2]; // races
}

int factorial(int n) {
    if (n < 2) return 1;
    int rest = factorial(n - 1);
    return n * rest; // unwinds
}

kernel void recurse(global int *data, int bias) {
    data[get_global_id(0)] = factorial(4);
}

kernel void heavy(global int *data, int bias) {
    float x = data[get_global_id(0)];
    for (int i = 0; i < 10000000; i++)
        x = sqrt(x + i); // hot
    data[get_global_id(0)] = x;
}
