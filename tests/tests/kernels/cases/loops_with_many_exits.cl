// Each exit has code and values of its own, and some leave two loops.
// global: 200
// out: 1*200
#define EXIT(n) { int t = j * 40 + n; if (t == i) { found = t * 2; if ((n) % 3) break; weight = (n) * 0.5f; goto end; } }
#define FOUR(n) EXIT(n) EXIT(n + 1) EXIT(n + 2) EXIT(n + 3)
#define TWENTY(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12) FOUR(n + 16)
kernel void k(global int *out) {
    int i = get_global_id(0), found = -1, rounds = 0;
    float weight = -1;
    for (; rounds < get_work_dim() * 2; rounds++)
        for (int j = 0; j < get_work_dim() * 4; j++) { TWENTY(0) TWENTY(20) }
end:;
    bool jumped = i < 160 && i % 40 % 3 == 0;
    out[i] = found == (i < 160 ? 2 * i : -1) && rounds == (jumped ? 0 : 2) && weight == (jumped ? i % 40 * 0.5f : -1);
}
