// The fields of a struct move together.
// says: work-items in lanes
// never says: costs
typedef struct { float x, y; int id; } Point;
kernel void k(global const Point *in, global Point *out) {
    size_t i = get_global_id(0);
    out[i].x = in[i].y / in[i].id;
    out[i].y = sqrt(in[i].x);
    out[i].id = i;
}
