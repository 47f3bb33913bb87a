// Whole volatile structs are copied into and out of shared memory.
// global: 32
// local: 16
typedef struct { char tag; int value; } Box;
kernel void k(global int *out) {
    local volatile Box boxes[16];
    int id = get_local_id(0);
    Box mine = {1, id}, again = boxes[id] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    Box other = boxes[15 - id];
    out[get_global_id(0)] = other.tag * 100 + other.value + again.value;  // out: 115*32
}
