// global: 3
// out: 6 8 5 9 4 10
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(a) F(b) F(c) F(d) F(e) F(f)
#define BELOW(i) if (x.s##i < y.s##i) out[2 * n]++;
#define REACHED(i) if (n + 7 >= x.s##i) out[2 * n + 1]++;

kernel void k(global int *out) {
    int n = get_global_id(0);
    int16 x = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + out[2 * n], y = 12 - 2 * n - x;
    EACH(BELOW)
    EACH(REACHED)
}
