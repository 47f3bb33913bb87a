// A rotation is found although its shift to the left has merged with a sum or a product.
// ir: rotl
// not ir: = or 
kernel void k(global uint *p, uint n) {
    uint x = p[get_global_id(0)] + 0xd76aa478u;
    x = (x << 7 | x >> 25) * 0xcc9e2d51u;
    x = x << 15 | x >> 17;
    p[get_global_id(0)] = x << n | x >> (32 - n);
}
