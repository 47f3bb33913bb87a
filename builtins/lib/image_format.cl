// How pixels are stored. The order and the type are constants in the end, so every test of them here folds away.
//
// "Channels" are a pixel's fields as they lie in memory, each in the low bits of a lane.

bool _is_packed(int type) { return type >= CLK_UNORM_SHORT_565 && type <= CLK_UNORM_INT_101010; }
bool _is_floating(int type) { return type == CLK_FLOAT || type == CLK_HALF_FLOAT; }
bool _is_snorm(int type) { return type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16; }
bool _is_raw(int type) { return type == CLK_UNSIGNED_INT_RAW10_EXT || type == CLK_UNSIGNED_INT_RAW12_EXT; }
bool _is_srgb(int order) { return order == CLK_sRGBA || order == CLK_sBGRA; }

// The bits of one channel, or of all of them if they are packed.
int _channel_bits(int type) {
    switch (type) {
    case CLK_SNORM_INT8: case CLK_UNORM_INT8: case CLK_SIGNED_INT8: case CLK_UNSIGNED_INT8: return 8;
    case CLK_UNORM_INT_101010: case CLK_SIGNED_INT32: case CLK_UNSIGNED_INT32: case CLK_FLOAT: return 32;
    case CLK_UNORM_INT24: return 32;
    default: return 16;
    }
}

// The base 2 logarithm of a pixel's size in bytes.
int _pixel_shift(int order, int type) {
    int shift = _channel_bits(type) >> 4;
    switch (order) {
    case CLK_RGBA: case CLK_BGRA: case CLK_ARGB: case CLK_ABGR: case CLK_sRGBA: case CLK_sBGRA: return shift + 2;
    case CLK_RG: case CLK_RA: return shift + 1;
    case CLK_DEPTH_STENCIL: return type == CLK_FLOAT ? shift + 1 : shift;
    default: return shift;
    }
}

// Where each channel starts in its 32-bit word.
uint4 _channel_shifts(int type) {
    if (type == CLK_UNORM_INT24) return (uint4)8;
    if (!_is_packed(type)) return (uint4)(0, 1, 2, 3) * (uint)_channel_bits(type) & 31u;
    if (type == CLK_UNORM_INT_101010) return (uint4)(20, 10, 0, 0);
    return (uint4)(type == CLK_UNORM_SHORT_565 ? 11 : 10, 5, 0, 0);
}

uint4 _channel_masks(int type) {
    if (type == CLK_UNORM_INT24) return (uint4)0xFFFFFF;
    if (!_is_packed(type)) return (uint4)(UINT_MAX >> (32 - _channel_bits(type)));
    if (type == CLK_UNORM_INT_101010) return (uint4)(1023, 1023, 1023, 0);
    return (uint4)(31, type == CLK_UNORM_SHORT_565 ? 63 : 31, 31, 0);
}

// What stands for 1.0 in each channel of a normalised type. It is never zero.
float4 _channel_units(int type) { return convert_float4(as_int4(_channel_masks(type) >> (uint)_is_snorm(type) | 1u)); }

uint4 _load_channels(const global uchar *p, int order, int type) {
    uint4 words;
    switch (_pixel_shift(order, type)) {
    case 0: words = *p; break;
    case 1: words = *(const global ushort *)p; break;
    case 2: words = *(const global uint *)p; break;
    case 3:
        words = (*(const global uint2 *)p).xyxy;
        words = _channel_bits(type) == 16 ? words.xxyy : words;
        break;
    default: words = *(const global uint4 *)p;
    }
    return words >> _channel_shifts(type) & _channel_masks(type);
}

// Each 4 pixels of 10 bits, or 2 of 12, have a byte each for their high bits, and then share one for the rest.
uint _load_raw(const global uchar *row, int x, int type) {
    int spare = type == CLK_UNSIGNED_INT_RAW10_EXT ? 2 : 4, shift = type == CLK_UNSIGNED_INT_RAW10_EXT ? 2 : 1;
    int last = (1 << shift) - 1;
    uint high = row[x + (x >> shift)], low = row[(x | last) + (x >> shift) + 1];
    return high << spare | low >> spare * (x & last) & (1 << spare) - 1;
}

void _store_channels(global uchar *p, uint4 channels, int order, int type) {
    uint4 c = (channels & _channel_masks(type)) << _channel_shifts(type);
    int bits = _channel_bits(type), shift = _pixel_shift(order, type);
    uint first = _is_packed(type) || bits == 8 ? c.x | c.y | c.z | c.w : bits == 16 ? c.x | c.y : c.x;
    switch (shift) {
    case 0: *p = first; break;
    case 1: *(global ushort *)p = first; break;
    case 2: *(global uint *)p = first; break;
    case 3: *(global uint2 *)p = (uint2)(first, bits == 16 ? c.z | c.w : c.y); break;
    default: *(global uint4 *)p = c;
    }
}

int4 _sign_extend(uint4 channels, int type) {
    int spare = 32 - _channel_bits(type);
    return as_int4(channels) << spare >> spare;
}

// Channels of zero give each order's border colour.
@for T: float int uint; N: 4
$V _to_rgba($V c, int order) {
    switch (order) {
    case CLK_R: case CLK_DEPTH: case CLK_DEPTH_STENCIL: return ($V)(c.x, 0, 0, 1);
    case CLK_A: return ($V)(0, 0, 0, c.x);
    case CLK_RG: return ($V)(c.xy, 0, 1);
    case CLK_RA: return ($V)(c.x, 0, 0, c.y);
    case CLK_RGB: return ($V)(c.xyz, 1);
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_ABGR: return c.wzyx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return ($V)(c.xxx, 1);
    default: return c;
    }
}
$V _from_rgba($V c, int order) {
    switch (order) {
    case CLK_RA: return c.xwww;
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_A: case CLK_ARGB: return c.wxyz;
    case CLK_ABGR: return c.wzyx;
    default: return c;
    }
}

// The sRGB curve: one way on a scale of 255, and back on a scale of 1.
float _from_srgb(float c) {
    float x = fma(c, 1 / (255 * 1.055f), 0.055f / 1.055f);
    return c < 11 ? c * (1 / 12.92f) : c == 255 ? c : 255 * x * x * _from_srgb_polynomial(sqrt(x));
}
float _to_srgb(float c) {
    return c < 0.0031308f ? c * 12.92f : fma(_to_srgb_polynomial(sqrt(sqrt(_lesser(1.0f, c)))), 1.055f, -0.055f);
}

// The channels as numbers that can be blended. Those of a normalised type are not yet divided by their units.
float4 _decode(uint4 channels, int order, int type) {
    if (type == CLK_FLOAT) return as_float4(channels);
    if (type == CLK_HALF_FLOAT) return convert_float4(as_half4(convert_ushort4(channels)));
    if (_is_snorm(type)) return _greater(convert_float4(_sign_extend(channels, type)), -_channel_units(type));
    float4 c = convert_float4(as_int4(channels));
    return _is_srgb(order) ? (float4)(_from_srgb(c.x), _from_srgb(c.y), _from_srgb(c.z), c.w) : c;
}

float4 _colour(float4 decoded, int order, int type) {
    return _to_rgba(_is_floating(type) ? decoded : decoded * (1 / _channel_units(type)), order);
}

// The channels of a colour, saturated.
uint4 _encode(float4 colour, int order, int type) {
    float4 c = _from_rgba(colour, order);
    if (type == CLK_FLOAT) return as_uint4(c);
    if (type == CLK_HALF_FLOAT) return convert_uint4(as_ushort4(convert_half4(c)));
    if (_is_srgb(order)) c = (float4)(_to_srgb(c.x), _to_srgb(c.y), _to_srgb(c.z), c.w);
    float4 unit = _channel_units(type), least = 0;
    if (_is_snorm(type)) {
        c = c == c ? c : least;
        least = -unit - 1;
    }
    return as_uint4(convert_int4(rint(_lesser(_greater(c * unit, least), unit))));
}
uint4 _encode(int4 colour, int order, int type) {
    int4 most = as_int4(_channel_masks(type) >> 1);
    return as_uint4(clamp(_from_rgba(colour, order), ~most, most));
}
uint4 _encode(uint4 colour, int order, int type) { return min(_from_rgba(colour, order), _channel_masks(type)); }
