// Multisampled images, which only OpenGL makes and kernels only read. Their `depth` counts the samples. All the layers
// of one sample come before those of the next, with no gaps.

@let images IMAGE|C|LAYER|DEPTH:
@let images image2d_msaa_t|2|0|0
@let images image2d_msaa_depth_t|2|0|1
@let images image2d_array_msaa_t|4|at.z|0
@let images image2d_array_msaa_depth_t|4|at.z|1

@for images; WHAT|FIELD: width|width height|height num_samples|depth channel_order|channel_order channel_data_type|channel_type
int get_image_$WHAT($IMAGE image) = image.$FIELD;

@for images
@if $C == 4
size_t get_image_array_size($IMAGE image) = image.array_size;

@for images
int2 get_image_dim($IMAGE image) { return (int2)(get_image_width(image), get_image_height(image)); }
int _layers($IMAGE image) = image.array_size;
global uchar *_pixels($IMAGE image) = image.pixels;
uint4 _fetch_sample($IMAGE image, int$C at, int sample) {
    int order = get_image_channel_order(image), type = get_image_channel_data_type(image);
    int width = get_image_width(image), layers = _layers(image);
    long plane = (long)sample * layers + clamp($LAYER, 0, layers - 1);
    long index = plane * (width * get_image_height(image)) + (at.y * width + at.x);
    return _load_channels(_pixels(image) + index * (1 << _pixel_shift(order, type)), order, type);
}

@for images; COLOUR|PART|IS_DEPTH: float4|xyzw|0 float|x|1
@if $DEPTH == $IS_DEPTH
$COLOUR read_imagef(read_only $IMAGE image, int$C at, int sample) {
    int order = get_image_channel_order(image), type = get_image_channel_data_type(image);
    return _colour(_decode(_fetch_sample(image, at, sample), order, type), order, type).$PART;
}

@for images
@if $DEPTH == 0
half4 read_imageh(read_only $IMAGE image, int$C at, int sample) { return convert_half4(read_imagef(image, at, sample)); }
int4 read_imagei(read_only $IMAGE image, int$C at, int sample) {
    int4 channels = _sign_extend(_fetch_sample(image, at, sample), get_image_channel_data_type(image));
    return _to_rgba(channels, get_image_channel_order(image));
}
uint4 read_imageui(read_only $IMAGE image, int$C at, int sample) {
    return _to_rgba(_fetch_sample(image, at, sample), get_image_channel_order(image));
}
