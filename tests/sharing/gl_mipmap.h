// The part of gl.c that checks what cl_khr_mipmap_image adds to sharing.

// A level of a texture whose level 0 is 16 x 8 x 4, or has that many layers.
static void size_of_level(GLenum target, int dims, int level, size_t size[3]) {
    size[0] = 16 >> level;
    size[1] = dims < 2 ? 1 : target == GL_TEXTURE_1D_ARRAY ? 8 : target == GL_TEXTURE_CUBE_MAP_NEGATIVE_Y ? size[0] : 8u >> level;
    size[2] = dims < 3 ? 1 : target == GL_TEXTURE_2D_ARRAY ? 4 : 4 >> level;
    for (int axis = 0; axis < 3; axis++) size[axis] += !size[axis];
}

static void a_negative_level_shares_them_all(void) {
    enum { BASE = 1, LAST = 3 };
    for (size_t i = 0; i < COUNT(TARGETS); i++) {
        GLenum target = label = TARGETS[i].target, bound = target == GL_TEXTURE_CUBE_MAP_NEGATIVE_Y ? GL_TEXTURE_CUBE_MAP : target;
        int dims = TARGETS[i].dims, answer;
        if (is_es && !TARGETS[i].in_es) continue;
        if (target == GL_TEXTURE_RECTANGLE) {
            GLuint name = texture_holding_first(target, dims, 0, TARGETS[i].size);
            REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, context, 0, target, -1, name);
            continue;
        }
        GLuint name = new_texture(bound);
        size_t size[3];
        size_of_level(target, dims, 0, size);
        if (dims == 1) glTexStorage1D(bound, LAST + 1, GL_RGBA8, size[0]);
        if (dims == 2) glTexStorage2D(bound, LAST + 1, GL_RGBA8, size[0], size[1]);
        if (dims == 3) glTexStorage3D(bound, LAST + 1, GL_RGBA8, size[0], size[1], size[2]);
        for (int level = 0; level <= LAST; level++) {
            size_of_level(target, dims, level, size);
            if (dims == 1) glTexSubImage1D(target, level, 0, size[0], GL_RGBA, GL_UNSIGNED_BYTE, first + level);
            if (dims == 2) glTexSubImage2D(target, level, 0, 0, size[0], size[1], GL_RGBA, GL_UNSIGNED_BYTE, first + level);
            if (dims == 3) glTexSubImage3D(target, level, 0, 0, 0, size[0], size[1], size[2], GL_RGBA, GL_UNSIGNED_BYTE, first + level);
        }
        glTexParameteri(bound, GL_TEXTURE_BASE_LEVEL, BASE);

        cl_mem image = clCreateFromGLTexture(context, 0, target, -1, name, NULL);
        check_object(image, TARGETS[i].type, name);
        CHECK(!clGetGLTextureInfo(image, CL_GL_MIPMAP_LEVEL, sizeof answer, &answer, NULL) && answer == -1);
        CHECK(!clGetImageInfo(image, CL_IMAGE_NUM_MIP_LEVELS, sizeof answer, &answer, NULL) && answer == LAST - BASE + 1);
        acquire(image);
        for (int level = BASE; level <= LAST; level++) {
            size_t origin[4] = {0};
            origin[dims] = level - BASE;
            size_of_level(target, dims, level, size);
            CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, origin, size, 0, 0, seen, 0, NULL, NULL));
            CHECK(!memcmp(seen, first + level, 4 * size[0] * size[1] * size[2]));
            if (level > BASE) CHECK(!clEnqueueWriteImage(queue, image, CL_TRUE, origin, size, 0, 0, second + level, 0, NULL, NULL));
        }
        release(image);
        CHECK(!clReleaseMemObject(image));

        // Each level, shared by itself, shows what OpenGL has now.
        glTexParameteri(bound, GL_TEXTURE_BASE_LEVEL, 0);
        for (int level = 0; level <= LAST; level++) {
            size_of_level(target, dims, level, size);
            acquire(image = clCreateFromGLTexture(context, 0, target, level, name, NULL));
            CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){0, 0, 0}, size, 0, 0, seen, 0, NULL, NULL));
            release(image);
            CHECK(!memcmp(seen, (level > BASE ? second : first) + level, 4 * size[0] * size[1] * size[2]));
            CHECK(!clReleaseMemObject(image));
        }
    }
}

static void a_kernel_writes_one_level_from_another(void) {
    GLuint name = new_texture(label = GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glTexImage2D(GL_TEXTURE_2D, 1, GL_RGBA8, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, first);
    glTexImage2D(GL_TEXTURE_2D, 2, GL_RGBA8, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, -1, name);
    glTexImage2D(GL_TEXTURE_2D, 2, GL_R8, 1, 1, 0, GL_RED, GL_UNSIGNED_BYTE, NULL);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, -1, name);
    glTexImage2D(GL_TEXTURE_2D, 2, GL_RGBA8, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, second);
    cl_mem image = clCreateFromGLTexture(context, 0, GL_TEXTURE_2D, -1, name, NULL);
    cl_kernel kernel = new_kernel(
        "kernel void k(read_only image2d_t in, write_only image2d_t out) {"
        "    const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
        "    write_imagef(out, (int2)0, get_image_num_mip_levels(in) - 1, read_imagef(in, sampler, (float2)0.75f, 1.0f)); }",
        "k");
    CHECK(!clSetKernelArg(kernel, 0, sizeof image, &image) && !clSetKernelArg(kernel, 1, sizeof image, &image));
    acquire(image);
    CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    release(image);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 2);
    CHECK(attachment_holds(GL_RGBA, GL_UNSIGNED_BYTE, (size_t[]){1, 1, 1}, first + 12, 4));
    CHECK(!clReleaseKernel(kernel) && !clReleaseMemObject(image));
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, -1, new_texture(GL_TEXTURE_2D));
}
