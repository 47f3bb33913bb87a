// The image functions. Samplers, like formats, are constants in the end, unless the kernel chooses as it runs.
//
// Every image has three axes here. The first DIMS of them are sampled, and an array's layers lie along the third.
// C is the width of a coordinate `at`, whose parts are X, Y and Z; SLICES is the field that limits Z.

@let images IMAGE|DIMS|C|X|Y|Z|SLICES|DEPTH:
@let images image1d_t|1|-|at|0|0|depth|0
@let images image1d_buffer_t|1|-|at|0|0|depth|0
@let images image1d_array_t|1|2|at.x|0|at.y|array_size|0
@let images image2d_t|2|2|at.x|at.y|0|depth|0
@let images image2d_depth_t|2|2|at.x|at.y|0|depth|1
@let images image2d_array_t|2|4|at.x|at.y|at.z|array_size|0
@let images image2d_array_depth_t|2|4|at.x|at.y|at.z|array_size|1
@let images image3d_t|3|4|at.x|at.y|at.z|depth|0

// Queries.

@for images; FIELD: width height depth array_size row_pitch slice_pitch channel_order channel_type
long _$FIELD($IMAGE image) = image.$FIELD;

@for images
global uchar *_pixels($IMAGE image) = image.pixels;
int get_image_width($IMAGE image) { return _width(image); }
int get_image_channel_order($IMAGE image) { return _channel_order(image); }
int get_image_channel_data_type($IMAGE image) { return _channel_type(image); }

@for images
@if 2 <= $DIMS
int get_image_height($IMAGE image) { return _height(image); }

@for images
@if $DIMS == 2
int2 get_image_dim($IMAGE image) { return (int2)((int)_width(image), (int)_height(image)); }

@for images
@if $SLICES == array_size
size_t get_image_array_size($IMAGE image) = image.array_size;

int get_image_depth(image3d_t image) { return _depth(image); }
int4 get_image_dim(image3d_t image) { return (int4)((int)_width(image), (int)_height(image), (int)_depth(image), 0); }

// Sampling along one axis. `mode` is the sampler's bits.

uint _mode(sampler_t sampler) = identity;
uint _addressing(uint mode) { return mode & (CLK_ADDRESS_REPEAT | CLK_ADDRESS_MIRRORED_REPEAT); }

// A coordinate in pixels, near enough to the image that it fits an int.
float _position(float s, int size, uint mode) {
    float extent = size;
    if (_addressing(mode) == CLK_ADDRESS_REPEAT) s -= floor(s);
    if (_addressing(mode) == CLK_ADDRESS_MIRRORED_REPEAT) s = fabs(fma(rint(0.5f * s), -2.0f, s));
    return _lesser(_greater(mode & CLK_NORMALIZED_COORDS_TRUE ? s * extent : s, -1.0f), extent + 1);
}

// The pixel that index i stands for. With CLK_ADDRESS_CLAMP it may lie on the border. A linear filter reaches past
// the edge from coordinates that are in range, so there even CLK_ADDRESS_NONE clamps.
int _address(int i, int size, uint mode) {
    uint addressing = _addressing(mode);
    if (addressing == CLK_ADDRESS_REPEAT) return i < 0 ? i + size : i >= size ? i - size : i;
    if (addressing == CLK_ADDRESS_CLAMP || (addressing == CLK_ADDRESS_NONE && !(mode & CLK_FILTER_LINEAR))) return i;
    return clamp(i, 0, size - 1);
}

int _nearest(int s, int size, uint mode) { return _address(s, size, mode); }
int _nearest(float s, int size, uint mode) { return _address((int)floor(_position(s, size, mode)), size, mode); }
int _layer(int s, int size) { return clamp(s, 0, size - 1); }
int _layer(float s, int size) { return (int)_lesser(_greater(rint(s), 0.0f), (float)(size - 1)); }

// The two pixels that a linear filter blends, and the bits of the second one's weight.
int3 _span(float s, int size, uint mode) {
    float u = _position(s, size, mode) - 0.5f, whole = floor(u);
    return (int3)(_address((int)whole, size, mode), _address((int)whole + 1, size, mode), as_int(u - whole));
}

// The shorter form would turn infinite pixels into NaN.
float4 _blend(float4 a, float4 b, float weight, int type) {
    float4 t = weight;
    return _is_floating(type) ? fma(t, b, (1 - t) * a) : fma(t, b - a, a);
}

// Reaching pixels. A mip level is a vector with these parts, which fold away. STRIDE and START count bytes, and PITCH
// pixels, of which a slice spans fewer than 2^31.

@let level COLUMNS|ROWS|PLANES|PITCH|STRIDE|START:
@let level (int)level.s0|(int)level.s1|(int)level.s2|(int)level.s3|level.s4|level.s5

@for images
long8 _first_level($IMAGE image) {
    long pitch = _row_pitch(image) >> _pixel_shift((int)_channel_order(image), (int)_channel_type(image));
    return (long8)(_width(image), _height(image), _$SLICES(image), pitch, _slice_pitch(image), 0, 0, 0);
}

@for level
bool _is_inside(long8 level, int x, int y, int z) {
    return ((uint)x < (uint)$COLUMNS) & ((uint)y < (uint)$ROWS) & ((uint)z < (uint)$PLANES);
}

@for images; level
global uchar *_pixel($IMAGE image, long8 level, int x, int y, int z) {
    int shift = _pixel_shift((int)_channel_order(image), (int)_channel_type(image));
    return _pixels(image) + $START + z * $STRIDE + (long)(y * $PITCH + x) * (1 << shift);
}
uint4 _fetch($IMAGE image, long8 level, int x, int y, int z, uint mode) {
    if (_addressing(mode) == CLK_ADDRESS_CLAMP && !_is_inside(level, x, y, z)) return (uint4)0;
    return _load_channels(_pixel(image, level, x, y, z), (int)_channel_order(image), (int)_channel_type(image));
}
float4 _blend_row($IMAGE image, long8 level, int3 x, int y, int z, uint mode) {
    int order = _channel_order(image), type = _channel_type(image);
    float4 left = _decode(_fetch(image, level, x.x, y, z, mode), order, type);
    return _blend(left, _decode(_fetch(image, level, x.y, y, z, mode), order, type), as_float(x.z), type);
}
float4 _blend_slice($IMAGE image, long8 level, int3 x, int3 y, int z, uint mode) {
    float4 upper = _blend_row(image, level, x, y.x, z, mode);
    return _blend(upper, _blend_row(image, level, x, y.y, z, mode), as_float(y.z), (int)_channel_type(image));
}
float4 _linear($IMAGE image, long8 level, float$C at, uint mode) {
    int3 x = _span($X, $COLUMNS, mode);
    if ($DIMS == 1) return _blend_row(image, level, x, 0, _layer($Z, $PLANES), mode);
    int3 y = _span((float)$Y, $ROWS, mode);
    if ($DIMS == 2) return _blend_slice(image, level, x, y, _layer($Z, $PLANES), mode);
    int3 z = _span((float)$Z, $PLANES, mode);
    float4 front = _blend_slice(image, level, x, y, z.x, mode);
    return _blend(front, _blend_slice(image, level, x, y, z.y, mode), as_float(z.z), (int)_channel_type(image));
}

@for images; level; T: int float
uint4 _fetch_nearest($IMAGE image, long8 level, $T$C at, uint mode) {
    int x = _nearest($X, $COLUMNS, mode), y = $DIMS > 1 ? _nearest($Y, $ROWS, mode) : 0;
    int z = $DIMS == 3 ? _nearest($Z, $PLANES, mode) : _layer($Z, $PLANES);
    return _fetch(image, level, x, y, z, mode);
}
int4 _readi($IMAGE image, long8 level, $T$C at, uint mode) {
    int4 channels = _sign_extend(_fetch_nearest(image, level, at, mode), (int)_channel_type(image));
    return _to_rgba(channels, (int)_channel_order(image));
}
half4 _readh($IMAGE image, long8 level, $T$C at, uint mode) { return convert_half4(_readf(image, level, at, mode)); }

@for images; T: int float
@if $IMAGE != image2d_t
uint4 _readui($IMAGE image, long8 level, $T$C at, uint mode) {
    return _to_rgba(_fetch_nearest(image, level, at, mode), (int)_channel_order(image));
}

// Only these reads can meet a raw format.
@for level; T: int float
uint4 _readui(image2d_t image, long8 level, $PAIR at, uint mode) {
    int type = _channel_type(image);
    if (!_is_raw(type)) return _to_rgba(_fetch_nearest(image, level, at, mode), (int)_channel_order(image));
    int x = _nearest(at.x, $COLUMNS, mode), y = _nearest(at.y, $ROWS, mode);
    if (_addressing(mode) == CLK_ADDRESS_CLAMP && !_is_inside(level, x, y, 0)) return (uint4)(0, 0, 0, 1);
    return (uint4)(_load_raw(_pixels(image) + y * (int)_row_pitch(image), x, type), 0, 0, 1);
}

@for images
// The filtered channels, as `_decode` gives them.
float4 _filter($IMAGE image, long8 level, float$C at, uint mode) {
    if (mode & CLK_FILTER_LINEAR) return _linear(image, level, at, mode);
    return _decode(_fetch_nearest(image, level, at, mode), (int)_channel_order(image), (int)_channel_type(image));
}
float4 _readf($IMAGE image, long8 level, float$C at, uint mode) {
    return _colour(_filter(image, level, at, mode), (int)_channel_order(image), (int)_channel_type(image));
}
float4 _readf($IMAGE image, long8 level, int$C at, uint mode) {
    int order = _channel_order(image), type = _channel_type(image);
    return _colour(_decode(_fetch_nearest(image, level, at, mode), order, type), order, type);
}

// A write that is out of range is dropped, lest it land on another pixel.
@for images; COLOUR: float4 int4 uint4
void _write($IMAGE image, long8 level, int$C at, $COLOUR colour) {
    int order = _channel_order(image), type = _channel_type(image);
    if (_is_inside(level, $X, $Y, $Z))
        _store_channels(_pixel(image, level, $X, $Y, $Z), _encode(colour, order, type), order, type);
}

@for images
void _write($IMAGE image, long8 level, int$C at, half4 colour) { _write(image, level, at, convert_float4(colour)); }

// The functions themselves. A depth image has one channel, and only the float ones.

@let kinds K|COLOUR|PART|IS_DEPTH: f|float4|xyzw|0 i|int4|xyzw|0 ui|uint4|xyzw|0 h|half4|xyzw|0 f|float|x|1

@for images; kinds; T: int float
@if $DEPTH == $IS_DEPTH
@if $IMAGE != image1d_buffer_t
$COLOUR read_image$K(read_only $IMAGE image, sampler_t sampler, $T$C at) {
    return _read$K(image, _first_level(image), at, _mode(sampler)).$PART;
}

@for images; kinds
@if $DEPTH == $IS_DEPTH
$COLOUR read_image$K(read_only $IMAGE image, int$C at) {
    return _read$K(image, _first_level(image), at, 0u).$PART;
}

@for images; K|COLOUR: f|float4 i|int4 ui|uint4 h|half4
@if $DEPTH == 0
void write_image$K(write_only $IMAGE image, int$C at, $COLOUR colour) {
    _write(image, _first_level(image), at, colour);
}

@for images
@if $DEPTH == 1
void write_imagef(write_only $IMAGE image, int$C at, float depth) {
    _write(image, _first_level(image), at, (float4)depth);
}
