// The part of gl.c that checks cl_khr_gl_msaa_sharing.

enum { WIDTH = 8, HEIGHT = 4, SAMPLES = 4 };

// A file with COMPARERS as SPIR-V, or null to build their source.
static const char *spirv_path;

static size_t read_file(const char *path, char *to, size_t room) {
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t size = fread(to, 1, room, file);
    CHECK(size < room && !fclose(file));
    return size;
}

// Each kernel counts the samples of a multisampled image that are the same as the pixels of an ordinary array.
static const char *const COMPARERS =
    "#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable\n"
    "#define SAME(a, b) all(a == b)\n"
    "#define NEAR(a, b) (fabs(a - b) <= slack)\n"
    "#define K(name, type, plain, read, same, at, layers) \\\n"
    "kernel void name(global int *count, read_only type image, read_only plain planes, float slack, int beyond) { \\\n"
    "    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), samples = get_image_num_samples(image); \\\n"
    "    if (any(get_image_dim(image) != get_image_dim(planes)) || layers != get_global_size(2)) return; \\\n"
    "    if (get_image_channel_order(image) != get_image_channel_order(planes)) return; \\\n"
    "    if (get_image_channel_data_type(image) != get_image_channel_data_type(planes)) return; \\\n"
    "    for (int s = 0; s < samples; s++) \\\n"
    "        if (same(read(image, at, s + beyond), read(planes, (int4)(x, y, z * samples + s, 0)))) atomic_inc(count); }\n"
    "#define BOTH(name, end, read, same) \\\n"
    "    K(name##1, image2d_msaa##end, image2d_array##end, read, same, (int2)(x, y), 1) \\\n"
    "    K(name##2, image2d_array_msaa##end, image2d_array##end, read, same, (int4)(x, y, z, 0), get_image_array_size(image))\n"
    "BOTH(f, _t, read_imagef, SAME) BOTH(i, _t, read_imagei, SAME) BOTH(u, _t, read_imageui, SAME)\n"
    "BOTH(d, _depth_t, read_imagef, NEAR)";

static GLuint new_filler(const char *prefix, bool is_depth) {
    const char *head = is_es ? "#version 320 es\nprecision highp float; precision highp int;" : "#version 330\n";
    char fragment[400];
    snprintf(fragment, sizeof fragment,
             "uniform highp %ssampler2DArray planes; uniform int plane; out %svec4 colour;"
             "void main() { %s = texelFetch(planes, ivec3(gl_FragCoord.xy, plane), 0)%s; }",
             prefix, prefix, is_depth ? "gl_FragDepth" : "colour", is_depth ? ".r" : "");
    const char *bodies[] = {"void main() { gl_Position = vec4(gl_VertexID / 2 * 8 - 3, gl_VertexID % 2 * 8 - 3, 0, 1); }", fragment};
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 2, (const char *[]){head, bodies[i]}, NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    return program;
}

// A texture whose samples are drawn from the layers of the 2D array that is bound.
static GLuint multisampled_copy(GLenum target, GLenum internal, int layers, char kind) {
    GLuint name = new_texture(target), program = new_filler(kind == 'i' ? "i" : kind == 'u' ? "u" : "", kind == 'd');
    GLenum point = kind == 'd' ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0;
    if (layers > 1) glTexStorage3DMultisample(target, SAMPLES, internal, WIDTH, HEIGHT, layers, GL_TRUE);
    else glTexStorage2DMultisample(target, SAMPLES, internal, WIDTH, HEIGHT, GL_TRUE);
    glUseProgram(program);
    glDrawBuffers(1, &(GLenum){kind == 'd' ? GL_NONE : point});
    for (int plane = 0; plane < layers * SAMPLES; plane++) {
        if (layers > 1) glFramebufferTextureLayer(GL_DRAW_FRAMEBUFFER, point, name, 0, plane / SAMPLES);
        else glFramebufferTexture2D(GL_DRAW_FRAMEBUFFER, point, target, name, 0);
        glSampleMaski(0, 1 << plane % SAMPLES);
        glUniform1i(glGetUniformLocation(program, "plane"), plane);
        glDrawArrays(GL_TRIANGLES, 0, 3);
    }
    glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, point, GL_RENDERBUFFER, 0);
    glDrawBuffers(1, &(GLenum){GL_COLOR_ATTACHMENT0});
    CHECK(glGetError() == GL_NO_ERROR);
    return name;
}

static void check_multisampled_misuse(cl_program program, cl_mem image, cl_mem plain, cl_image_format format) {
    cl_kernel layered = clCreateKernel(program, "f2", NULL);
    CHECK(clSetKernelArg(layered, 1, sizeof plain, &plain) == CL_INVALID_MEM_OBJECT);
    CHECK(clSetKernelArg(layered, 2, sizeof image, &image) == CL_INVALID_MEM_OBJECT && !clReleaseKernel(layered));
    cl_image_desc view = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT, .buffer = image};
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, &format, &view, NULL);
    only_kernels_may_use(image);
}

static void check_samples(cl_program program, GLenum internal, GLenum format, GLenum type, cl_image_format cl) {
    bool is_depth = format == GL_DEPTH_COMPONENT || format == GL_DEPTH_STENCIL;
    cl_channel_type channel = cl.image_channel_data_type;
    char kind = is_depth ? 'd' : channel < CL_SIGNED_INT8 || channel > CL_UNSIGNED_INT32 ? 'f' : channel <= CL_SIGNED_INT32 ? 'i' : 'u';
    // Any bytes but those of floats.
    for (int i = 0; i < BYTES; i++) seen[i] = channel == CL_FLOAT || channel == CL_HALF_FLOAT ? first[i] : i * 7 + i / 256;
    GLuint planes = new_texture(GL_TEXTURE_2D_ARRAY);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, internal, WIDTH, HEIGHT, 2 * SAMPLES);
    glTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, 0, 0, WIDTH, HEIGHT, 2 * SAMPLES, format, type, seen);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    cl_mem plain = clCreateFromGLTexture(context, CL_MEM_READ_ONLY, GL_TEXTURE_2D_ARRAY, 0, planes, NULL);
    GLint answer;
    CHECK(!clGetGLTextureInfo(plain, CL_GL_NUM_SAMPLES, sizeof answer, &answer, NULL) && answer == 1);
    for (int layers = 1; layers <= 2; layers++) {
        GLenum target = layers > 1 ? GL_TEXTURE_2D_MULTISAMPLE_ARRAY : GL_TEXTURE_2D_MULTISAMPLE;
        label = internal << 16 | target;
        GLuint name = multisampled_copy(target, internal, layers, kind);
        // These are for the application's shaders, and OpenCL neither heeds nor loses them.
        glTexParameteri(target, GL_TEXTURE_SWIZZLE_R, GL_ZERO);
        if (format == GL_DEPTH_STENCIL) glTexParameteri(target, GL_DEPTH_STENCIL_TEXTURE_MODE, GL_STENCIL_INDEX);
        REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, context, CL_MEM_READ_ONLY, target, 1, name);
        cl_mem image = clCreateFromGLTexture(context, CL_MEM_READ_ONLY, target, 0, name, NULL);
        check_object(image, layers > 1 ? CL_GL_OBJECT_TEXTURE2D_ARRAY : CL_GL_OBJECT_TEXTURE2D, name);
        CHECK(!clGetGLTextureInfo(image, CL_GL_NUM_SAMPLES, sizeof answer, &answer, NULL) && answer == SAMPLES);
        CHECK(!clGetImageInfo(image, CL_IMAGE_NUM_SAMPLES, sizeof answer, &answer, NULL) && answer == SAMPLES);

        cl_kernel kernel = clCreateKernel(program, (char[]){kind, '0' + layers, 0}, NULL);
        cl_mem objects[] = {clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &(int){0}, NULL), image, plain};
        // The depth has been sampled twice and drawn once, each time with a rounding.
        float slack = channel == CL_UNORM_INT24 ? 6.0f / (1 << 24) : 0;
        for (int i = 0; i < 3; i++) CHECK(!clSetKernelArg(kernel, i, sizeof image, &objects[i]));
        CHECK(!clSetKernelArg(kernel, 3, sizeof slack, &slack));
        CHECK(!clEnqueueAcquireGLObjects(queue, 2, objects + 1, 0, NULL, NULL));
        // Samples far out of range are read harmlessly.
        for (int beyond = 0; beyond <= (internal == GL_RGBA32UI) << 30; beyond += beyond ? 1 : 1 << 30) {
            CHECK(!clSetKernelArg(kernel, 4, sizeof beyond, &beyond));
            CHECK(!clEnqueueNDRangeKernel(queue, kernel, 3, NULL, (size_t[]){WIDTH, HEIGHT, layers}, NULL, 0, NULL, NULL));
        }
        CHECK(!clEnqueueReleaseGLObjects(queue, 2, objects + 1, 0, NULL, NULL));
        CHECK(!clEnqueueReadBuffer(queue, objects[0], CL_TRUE, 0, sizeof answer, &answer, 0, NULL, NULL));
        CHECK(answer == WIDTH * HEIGHT * SAMPLES * layers);
        glBindTexture(target, name);
        glGetTexParameteriv(target, GL_TEXTURE_SWIZZLE_R, &answer);
        CHECK(answer == GL_ZERO);
        if (internal == GL_RGBA8) check_multisampled_misuse(program, image, plain, cl);
        CHECK(!clReleaseKernel(kernel) && !clReleaseMemObject(objects[0]) && !clReleaseMemObject(image));
    }
    CHECK(!clReleaseMemObject(plain));
}

static void kernels_read_every_sample(void) {
    static char module[1 << 18];
    cl_program program = spirv_path ? clCreateProgramWithIL(context, module, read_file(spirv_path, module, sizeof module), NULL)
                                    : clCreateProgramWithSource(context, 1, (const char *[]){COMPARERS}, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    GLuint vertices;
    glGenVertexArrays(1, &vertices);
    glBindVertexArray(vertices);
    glViewport(0, 0, WIDTH, HEIGHT);
    glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, 0);
    glEnable(GL_SAMPLE_MASK);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_ALWAYS);
    if (!is_es) glEnable(GL_FRAMEBUFFER_SRGB);
    for (size_t i = 0; i < COUNT(FORMATS); i++)
        if (FORMATS[i].internal != GL_RGBA) check_samples(program, FORMATS[i].internal, FORMATS[i].format, FORMATS[i].type, FORMATS[i].cl);
    for (size_t i = 0; i < COUNT(DEPTHS); i++) check_samples(program, DEPTHS[i].internal, DEPTHS[i].format, DEPTHS[i].type, DEPTHS[i].cl);
    CHECK(!clReleaseProgram(program));
}
