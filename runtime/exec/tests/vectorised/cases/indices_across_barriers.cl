// Indices keep their strides at a barrier.
// local: 16 16
// never says: costs
kernel void k(global const float *a, global float *sums, int n) {
    local float tile[4][64];
    int id = get_local_id(1) * 16 + get_local_id(0), row = id / 64, column = id % 64;
    float sum = 0;
    a += row * n + column;
    for (int t = 0; t < n; t += 64, a += 64) {
        tile[row][column] = *a;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[3 - row][column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sums[id] = sum;
}
