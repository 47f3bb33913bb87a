// The part of gl.c that checks cl_khr_gl_depth_images.

static const struct { GLenum internal, format, type; cl_image_format cl; double unit; } DEPTHS[] = {
    {GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT, {CL_DEPTH, CL_UNORM_INT16}, 0xFFFF},
    {GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, {CL_DEPTH, CL_FLOAT}, 1 << 24},
    {GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, {CL_DEPTH_STENCIL, CL_UNORM_INT24}, 0xFFFFFF},
    {GL_DEPTH32F_STENCIL8, GL_DEPTH_STENCIL, GL_FLOAT_32_UNSIGNED_INT_24_8_REV, {CL_DEPTH_STENCIL, CL_FLOAT}, 1 << 24},
};

enum { SIDE = 8, LAYER = SIDE * SIDE, TEXELS = 2 * LAYER };

// Depths from 0 to 1, in steps of the format. A kernel has changed every third one.
static double depth_steps(size_t kind, int i, bool is_changed) {
    double unit = DEPTHS[kind].unit;
    if (is_changed && i % 3 == 0) return (unsigned)(i / (double)TEXELS * unit + 0.5);
    return i == 1 ? unit : (unsigned)(i * 2654435761u / 4294967296.0 * unit);
}

// Texel i has a stencil of i + 1, if any. Gives the bytes of a texel.
static size_t pack_depths(size_t kind, bool is_changed, void *to) {
    GLenum type = DEPTHS[kind].type;
    size_t bytes = type == GL_UNSIGNED_SHORT ? 2 : type == GL_FLOAT_32_UNSIGNED_INT_24_8_REV ? 8 : 4;
    for (int i = 0; i < TEXELS; i++) {
        unsigned steps = depth_steps(kind, i, is_changed), words[2] = {steps, i + 1};
        if (type == GL_UNSIGNED_INT_24_8) words[0] = steps << 8 | (i + 1);
        else if (type != GL_UNSIGNED_SHORT) memcpy(words, &(float){steps / DEPTHS[kind].unit}, 4);
        memcpy((char *)to + i * bytes, words, bytes);
    }
    return bytes;
}

// A kernel reads the image and changes it, twice, so that the second run sees what OpenGL was given.
static void check_depths(cl_mem image, size_t kind, size_t layers) {
    static const char *source =
        "#define K(name, type, at) kernel void name(global float *out, read_only type in, write_only type back) { \\\n"
        "    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * 8 + y) * 8 + x; \\\n"
        "    out[i] = read_imagef(in, at); \\\n"
        "    if (i % 3 == 0) write_imagef(back, at, i / 128.0f); }\n"
        "K(flat, image2d_depth_t, (int2)(x, y)) K(layered, image2d_array_depth_t, (int4)(x, y, z, 0))";
    cl_kernel kernel = new_kernel(source, layers > 1 ? "layered" : "flat");
    float found[TEXELS];
    cl_image_format format;
    cl_mem out = clCreateBuffer(context, 0, sizeof found, NULL, NULL);
    CHECK(image && !clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL));
    CHECK(!memcmp(&format, &DEPTHS[kind].cl, sizeof format));
    for (int i = 0; i < 3; i++) CHECK(!clSetKernelArg(kernel, i, sizeof image, i ? &image : &out));
    for (int run = 0; run < 2; run++) {
        acquire(image);
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 3, NULL, (size_t[]){SIDE, SIDE, layers}, NULL, 0, NULL, NULL));
        release(image);
        CHECK(!clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof found, found, 0, NULL, NULL));
        for (size_t i = 0; i < layers * LAYER; i++) {
            // The specification allows 1.5 ULP, and a float has no more digits than the longest format.
            double error = found[i] - depth_steps(kind, i, run) / DEPTHS[kind].unit;
            double most = format.image_channel_data_type == CL_FLOAT || i == 1 ? 0 : 1.5 / (1 << 24);
            CHECK(-most <= error && error <= most);
        }
    }
    CHECK(!clReleaseMemObject(out) && !clReleaseKernel(kernel));
}

static void only_kernels_may_use(cl_mem image) {
    const size_t zero[3] = {0}, one[3] = {1, 1, 1};
    const cl_int refusal = CL_INVALID_OPERATION;
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
    cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
    cl_mem other = clCreateImage(context, 0, &DEPTHS[1].cl, &desc, NULL, NULL);
    size_t pitch;
    acquire(image);
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, zero, one, 0, 0, seen, 0, NULL, NULL) == refusal);
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, zero, one, 0, 0, seen, 0, NULL, NULL) == refusal);
    CHECK(clEnqueueCopyImage(queue, image, other, zero, zero, one, 0, NULL, NULL) == refusal);
    CHECK(clEnqueueCopyImage(queue, other, image, zero, zero, one, 0, NULL, NULL) == refusal);
    CHECK(clEnqueueCopyImageToBuffer(queue, image, buffer, zero, one, 0, 0, NULL, NULL) == refusal);
    CHECK(clEnqueueCopyBufferToImage(queue, buffer, image, 0, zero, one, 0, NULL, NULL) == refusal);
    CHECK(clEnqueueFillImage(queue, image, seen, zero, one, 0, NULL, NULL) == refusal);
    REFUSED(refusal, clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, zero, one, &pitch, &pitch, 0, NULL, NULL);
    release(image);
    CHECK(!clReleaseMemObject(buffer) && !clReleaseMemObject(other));
}

static void kernels_change_depths_and_keep_stencils(void) {
    const GLenum targets[] = {GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, GL_TEXTURE_RECTANGLE};
    unsigned char given[8 * TEXELS], wanted[8 * TEXELS], found[8 * TEXELS];
    for (size_t kind = 0; kind < COUNT(DEPTHS); kind++) {
        GLenum internal = DEPTHS[kind].internal, format = DEPTHS[kind].format, type = DEPTHS[kind].type;
        size_t bytes = pack_depths(kind, false, given);
        pack_depths(kind, true, wanted);
        for (size_t i = 0; i < COUNT(targets) - is_es; i++) {
            GLenum target = targets[i], bound = i == 2 ? GL_TEXTURE_CUBE_MAP : target;
            int layers = target == GL_TEXTURE_2D_ARRAY ? 2 : 1, level = target != GL_TEXTURE_RECTANGLE;
            GLuint name = new_texture(bound);
            label = internal << 16 | target;
            if (layers > 1) glTexStorage3D(bound, 2, internal, 2 * SIDE, 2 * SIDE, layers);
            else glTexStorage2D(bound, level + 1, internal, SIDE << level, SIDE << level);
            if (layers > 1) glTexSubImage3D(target, level, 0, 0, 0, SIDE, SIDE, layers, format, type, given);
            else glTexSubImage2D(target, level, 0, 0, SIDE, SIDE, format, type, given);
            // As for a shadow map.
            glTexParameteri(bound, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
            cl_mem image = clCreateFromGLTexture(context, CL_MEM_READ_WRITE, target, level, name, NULL);
            check_depths(image, kind, layers);
            if (!is_es) {
                glGetTexImage(target, level, format, type, memset(found, 0, sizeof found));
                CHECK(!memcmp(found, wanted, layers * LAYER * bytes));
            }
            if (format == GL_DEPTH_STENCIL) only_kernels_may_use(image);
            CHECK(!clReleaseMemObject(image));
        }
    }
}

static void depth_renderbuffers_work_unless_they_have_a_stencil(void) {
    unsigned char given[8 * TEXELS];
    GLuint framebuffers[2], renderbuffer;
    GLint read, draw;
    glGetIntegerv(GL_READ_FRAMEBUFFER_BINDING, &read);
    glGetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &draw);
    glGenFramebuffers(2, framebuffers);
    for (int i = 0; i < 2; i++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffers[i]);
        glReadBuffer(GL_NONE);
        glDrawBuffers(1, &(GLenum){GL_NONE});
    }
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffers[0]);
    for (size_t kind = 0; kind < COUNT(DEPTHS); kind++) {
        GLuint texture = new_texture(GL_TEXTURE_2D);
        pack_depths(kind, false, given);
        label = DEPTHS[kind].internal;
        glTexImage2D(GL_TEXTURE_2D, 0, label, SIDE, SIDE, 0, DEPTHS[kind].format, DEPTHS[kind].type, given);
        glGenRenderbuffers(1, &renderbuffer);
        glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
        glRenderbufferStorage(GL_RENDERBUFFER, label, SIDE, SIDE);
        if (DEPTHS[kind].format == GL_DEPTH_STENCIL) {
            REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLRenderbuffer, context, 0, renderbuffer);
            continue;
        }
        glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, texture, 0);
        glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, renderbuffer);
        glBlitFramebuffer(0, 0, SIDE, SIDE, 0, 0, SIDE, SIDE, GL_DEPTH_BUFFER_BIT, GL_NEAREST);
        cl_mem image = clCreateFromGLRenderbuffer(context, 0, renderbuffer, NULL);
        check_depths(image, kind, 1);
        CHECK(!clReleaseMemObject(image));
    }
    glBindFramebuffer(GL_READ_FRAMEBUFFER, read);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, draw);
}

static void stencils_are_listed_but_come_only_from_opengl(void) {
    cl_image_format formats[256];
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
    for (label = CL_MEM_OBJECT_IMAGE2D; label <= CL_MEM_OBJECT_IMAGE2D_ARRAY; label++) {
        cl_uint count, stencils = 0;
        CHECK(!clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, label, COUNT(formats), formats, &count));
        while (count--) stencils += formats[count].image_channel_order == CL_DEPTH_STENCIL;
        CHECK(stencils == (label == CL_MEM_OBJECT_IMAGE3D ? 0 : 2));
    }
    REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage, context, 0, &DEPTHS[2].cl, &desc, NULL);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0, &(cl_image_format){CL_R, CL_UNORM_INT24}, &desc, NULL);
    if (is_es) return;
    GLuint line = new_texture(GL_TEXTURE_1D);
    glTexStorage1D(GL_TEXTURE_1D, 1, GL_DEPTH_COMPONENT16, 4);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLTexture, context, 0, GL_TEXTURE_1D, 0, line);
}
