// The colour formats of OpenGL that OpenCL has.

#define FAMILY(name, format, order) \
    {GL_##name##8, format, GL_UNSIGNED_BYTE, {order, CL_UNORM_INT8}}, \
    {GL_##name##16, format, GL_UNSIGNED_SHORT, {order, CL_UNORM_INT16}}, \
    {GL_##name##8_SNORM, format, GL_BYTE, {order, CL_SNORM_INT8}}, \
    {GL_##name##16_SNORM, format, GL_SHORT, {order, CL_SNORM_INT16}}, \
    {GL_##name##16F, format, GL_HALF_FLOAT, {order, CL_HALF_FLOAT}}, \
    {GL_##name##32F, format, GL_FLOAT, {order, CL_FLOAT}}, \
    {GL_##name##8UI, format##_INTEGER, GL_UNSIGNED_BYTE, {order, CL_UNSIGNED_INT8}}, \
    {GL_##name##16UI, format##_INTEGER, GL_UNSIGNED_SHORT, {order, CL_UNSIGNED_INT16}}, \
    {GL_##name##32UI, format##_INTEGER, GL_UNSIGNED_INT, {order, CL_UNSIGNED_INT32}}, \
    {GL_##name##8I, format##_INTEGER, GL_BYTE, {order, CL_SIGNED_INT8}}, \
    {GL_##name##16I, format##_INTEGER, GL_SHORT, {order, CL_SIGNED_INT16}}, \
    {GL_##name##32I, format##_INTEGER, GL_INT, {order, CL_SIGNED_INT32}}

static const struct { GLenum internal, format, type; cl_image_format cl; } FORMATS[] = {
    FAMILY(R, GL_RED, CL_R), FAMILY(RG, GL_RG, CL_RG), FAMILY(RGBA, GL_RGBA, CL_RGBA),
    {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, {CL_sRGBA, CL_UNORM_INT8}},
    {GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE, {CL_RGBA, CL_UNORM_INT8}},
};
