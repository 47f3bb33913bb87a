// The image functions that name a mip level. They choose it, and image.cl reaches its pixels.
//
// C is the width of a coordinate, and G that of a gradient. SLICES is the field that limits the third axis, and
// HALVES says whether that too shrinks from level to level.

@let images IMAGE|C|G|SLICES|HALVES|DEPTH:
@let images image1d_t|-|-|depth|0|0
@let images image1d_array_t|2|-|array_size|0|0
@let images image2d_t|2|2|depth|0|0
@let images image2d_depth_t|2|2|depth|0|1
@let images image2d_array_t|4|2|array_size|0|0
@let images image2d_array_depth_t|4|2|array_size|0|1
@let images image3d_t|4|4|depth|1|0

@for images
int get_image_num_mip_levels($IMAGE image) = image.mip_levels;
int _is_mipmapped($IMAGE image) = image.is_mipmapped;
long _level_table($IMAGE image) = image.level_table;

int _halved(long size, int times) { return max((int)size >> times, 1); }

// The sampler's bits that only the API can set.
bool _blends_levels(uint mode) { return mode & 0x40; }
float _least_lod(uint mode) { return (mode >> 8 & 0xfff) / 256.0f; }
float _greatest_lod(uint mode) { return (~mode >> 20) / 256.0f; }

// Half way between two levels, this is the larger.
int _nearest_level(float lod) { return (int)ceil(lod - 0.5f); }

float3 _axes(float gradient) { return (float3)(gradient, 0, 0); }
float3 _axes(float2 gradient) { return (float3)(gradient, 0); }
float3 _axes(float4 gradient) { return gradient.xyz; }

@for images
// The level must be one that the image has.
long8 _level($IMAGE image, int number) {
    if (!_is_mipmapped(image)) return _first_level(image);
    int width = _halved(_width(image), number), height = _halved(_height(image), number);
    int slices = _halved(_$SLICES(image), $HALVES * number);
    long stride = (long)(width * height) << _pixel_shift((int)_channel_order(image), (int)_channel_type(image));
    long start = ((const global long *)(_pixels(image) + _level_table(image)))[number];
    return (long8)(width, height, slices, width, stride, start, 0, 0);
}
// NaN gives the least.
float _clamp_lod($IMAGE image, float lod, uint mode) {
    if (!_is_mipmapped(image)) return 0;
    float last = get_image_num_mip_levels(image) - 1;
    return _lesser(_greater(lod, _least_lod(mode)), _lesser(_greatest_lod(mode), last));
}
// The base 2 logarithm of the longer gradient's length in pixels.
float _lod($IMAGE image, float$G along_x, float$G along_y, uint mode) {
    float3 size = (float3)((int)_width(image), (int)_height(image), (int)_depth(image));
    if (!(mode & CLK_NORMALIZED_COORDS_TRUE)) size = 1;
    float3 x = _axes(along_x) * size, y = _axes(along_y) * size;
    return 0.5f * log2(fmax(dot(x, x), dot(y, y)));
}
// A level with no weight is not read, since it may hold infinities.
float4 _samplef($IMAGE image, float$C at, float wanted, uint mode) {
    int order = _channel_order(image), type = _channel_type(image);
    float lod = _clamp_lod(image, wanted, mode);
    int number = _blends_levels(mode) ? (int)lod : _nearest_level(lod);
    float4 channels = _filter(image, _level(image, number), at, mode);
    if (_blends_levels(mode) && lod > number)
        channels = _blend(channels, _filter(image, _level(image, number + 1), at, mode), lod - number, type);
    return _colour(channels, order, type);
}

@for images; K|COLOUR: i|int4 ui|uint4
$COLOUR _sample$K($IMAGE image, float$C at, float wanted, uint mode) {
    return _read$K(image, _level(image, _nearest_level(_clamp_lod(image, wanted, mode))), at, mode);
}

// The functions themselves. `__read_image_level` is for SPIR-V, which can also read a level with no sampler.

@let kinds K|COLOUR|PART|WHOLE|IS_DEPTH: f|float4|xyzw|float4|0 i|int4|xyzw|int4|0 ui|uint4|xyzw|uint4|0 f|float|x|float4|1

@for images; kinds
@if $DEPTH == $IS_DEPTH
$COLOUR read_image$K(read_only $IMAGE image, sampler_t sampler, float$C at, float lod) {
    return _sample$K(image, at, lod, _mode(sampler)).$PART;
}
$COLOUR read_image$K(read_only $IMAGE image, sampler_t sampler, float$C at, float$G along_x, float$G along_y) {
    uint mode = _mode(sampler);
    return _sample$K(image, at, _lod(image, along_x, along_y, mode), mode).$PART;
}
$COLOUR __read_image_level$K(read_only $IMAGE image, int$C at, int lod) {
    return _read$K(image, _level(image, clamp(lod, 0, get_image_num_mip_levels(image) - 1)), at, 0u).$PART;
}
void write_image$K(write_only $IMAGE image, int$C at, int lod, $COLOUR colour) {
    if ((uint)lod < (uint)get_image_num_mip_levels(image)) _write(image, _level(image, lod), at, ($WHOLE)colour);
}
