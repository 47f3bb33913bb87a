// The index goes from 127 to -128, so the walk jumps back to the start of the table.
// global: 1024
// buffer: 5696 bytes of int
// buffer starts as: 1*100 0*1324
// buffer: 4096 bytes of int
// buffer ends as: 22*1024
// argument: buffer 0
// argument: buffer 1
// argument: int 1
// argument: int 128
// argument: int 150
kernel void k(global const int *table, global int *out, int pitch, int middle, int end) {
    size_t i = get_global_id(0);
    global const int *row = table + i % 64 * pitch;
    int sum = 0;
    for (int j = end - 50; j < end; j++) sum += row[middle + (char)j];
    out[i] = sum;
}
