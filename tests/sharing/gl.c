// Checks cl_khr_gl_sharing and cl_khr_gl_event on a real OpenGL driver. The argument is egl, gles, glx or wgl; or cgl or
// cgl-legacy, for the stand-in. Under EGL and GLX, lose-on-reset and no-error may follow, for such a context.
// With `samples` next, it checks multisampled textures instead, from a SPIR-V file if one is named after that.
// `--comparers` prints the source for that file.
#include "check.h"

#include <CL/cl_gl.h>

#include "gl_system.h"

#include "gl_formats.h"

// Not every loader exports these two.
#define clGetGLContextInfoKHR EXTENSION(__typeof__(&clGetGLContextInfoKHR), "clGetGLContextInfoKHR")
#define clCreateEventFromGLsyncKHR EXTENSION(__typeof__(&clCreateEventFromGLsyncKHR), "clCreateEventFromGLsyncKHR")

static void start_opencl(void) {
    bool is_cgl = system_property == CL_CGL_SHAREGROUP_KHR;
    cl_context_properties properties[7], list[] = {
        CL_GL_CONTEXT_KHR, 0, CL_CONTEXT_PLATFORM, (cl_context_properties)platform, system_property, system_value, 0};
    list[is_cgl ? 5 : 1] = 0x1230;
    REFUSED(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, clCreateContextFromType, list, CL_DEVICE_TYPE_ALL, NULL, NULL);
    list[1] = (cl_context_properties)current_context(), list[5] = system_value;
    if (is_cgl) {
        REFUSED(CL_INVALID_OPERATION, clCreateContextFromType, list, CL_DEVICE_TYPE_ALL, NULL, NULL);
        list[1] = 0;
    }

    cl_device_id all[4];
    size_t size;
    CHECK(!clGetGLContextInfoKHR(list, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof device, &device, NULL));
    CHECK(!clGetGLContextInfoKHR(list, CL_DEVICES_FOR_GL_CONTEXT_KHR, sizeof all, all, &size));
    CHECK(size == sizeof device && all[0] == device);
    CHECK(clGetGLContextInfoKHR(list, 0, sizeof all, all, &size) == CL_INVALID_VALUE);
    CHECK(context = clCreateContext(list, 1, &device, NULL, NULL, NULL));
    CHECK(!clGetContextInfo(context, CL_CONTEXT_PROPERTIES, sizeof properties, properties, NULL));
    CHECK(!memcmp(list, properties, sizeof list));
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
}

static void acquire(cl_mem object) { CHECK(!clEnqueueAcquireGLObjects(queue, 1, &object, 0, NULL, NULL)); }

// No wait follows, since cl_khr_gl_event promises that none is needed.
static void release(cl_mem object) { CHECK(!clEnqueueReleaseGLObjects(queue, 1, &object, 0, NULL, NULL)); }

static void check_object(cl_mem object, cl_gl_object_type expected_type, GLuint expected_name) {
    cl_gl_object_type type;
    GLuint name;
    CHECK(object && !clGetGLObjectInfo(object, &type, &name) && type == expected_type && name == expected_name);
}

static GLuint new_buffer(void) {
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    // Immutable, and open to neither mapping nor updates.
    if (!is_legacy) glBufferStorage(GL_ARRAY_BUFFER, BYTES, first, 0);
    else glBufferData(GL_ARRAY_BUFFER, BYTES, first, GL_STATIC_DRAW);
    return name;
}

static bool buffer_holds(const void *expected, size_t offset, size_t size) {
    GLuint copy;
    glGenBuffers(1, &copy);
    glBindBuffer(GL_COPY_WRITE_BUFFER, copy);
    glBufferData(GL_COPY_WRITE_BUFFER, size, NULL, GL_STREAM_READ);
    glCopyBufferSubData(GL_ARRAY_BUFFER, GL_COPY_WRITE_BUFFER, offset, 0, size);
    bool is_same = !memcmp(glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, size, GL_MAP_READ_BIT), expected, size);
    glDeleteBuffers(1, &copy);
    return is_same;
}

static void buffers_follow_their_access_flags(void) {
    cl_kernel kernel = new_kernel("kernel void k(global uchar *p) { p[get_global_id(0)] = 99; }", "k");
    cl_mem_flags flags[] = {CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY};
    for (label = 0; label < COUNT(flags); label++) {
        GLuint name = new_buffer();
        cl_mem buffer = clCreateFromGLBuffer(context, flags[label], name, NULL);
        check_object(buffer, CL_GL_OBJECT_BUFFER, name);
        CHECK(clGetGLTextureInfo(buffer, CL_GL_MIPMAP_LEVEL, 4, seen, NULL) == CL_INVALID_GL_OBJECT);
        acquire(buffer);
        CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){10}, NULL, 0, NULL, NULL));
        release(buffer);
        memset(memcpy(seen, first, BYTES), 99, flags[label] == CL_MEM_READ_ONLY ? 0 : 10);
        CHECK(buffer_holds(seen, 0, BYTES) && !clReleaseMemObject(buffer));
    }
    CHECK(!clReleaseKernel(kernel));
}

// The image must hold `first`. All but its first pixel's row is then replaced, and `seen` becomes what it should hold.
static size_t exchange(cl_mem image, const size_t size[3]) {
    size_t pixel, zero[3] = {0}, origin[3] = {1}, region[3] = {size[0] - 1, size[1], size[2]};
    CHECK(image && !clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL));
    size_t row = pixel * size[0], bytes = row * size[1] * size[2];
    acquire(image);
    CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, zero, size, 0, 0, seen, 0, NULL, NULL) && !memcmp(seen, first, bytes));
    CHECK(!clEnqueueWriteImage(queue, image, CL_FALSE, origin, region, row, 0, second + pixel, 0, NULL, NULL));
    release(image);
    for (size_t i = 0; i < bytes; i++) seen[i] = i % row < pixel ? first[i] : second[i];
    return bytes;
}

static bool attachment_holds(GLenum format, GLenum type, const size_t size[3], const void *expected, size_t bytes) {
    unsigned char found[BYTES];
    GLint own_format = format, own_type = type;
    if (is_es) glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_FORMAT, &own_format), glGetIntegerv(GL_IMPLEMENTATION_COLOR_READ_TYPE, &own_type);
    if ((GLenum)own_format == format && (GLenum)own_type == type) {
        glReadPixels(0, 0, size[0], size[1], format, type, found);
        return !glGetError() && !memcmp(found, expected, bytes);
    }
    // OpenGL ES may insist on four channels, and on 32 bits for integers.
    bool is_integer = format == GL_RED_INTEGER || format == GL_RG_INTEGER || format == GL_RGBA_INTEGER;
    GLenum wide = !is_integer ? type : type == GL_BYTE || type == GL_SHORT || type == GL_INT ? GL_INT : GL_UNSIGNED_INT;
    size_t channels = format == GL_RED || format == GL_RED_INTEGER ? 1 : format == GL_RG || format == GL_RG_INTEGER ? 2 : 4;
    size_t count = size[0] * size[1] * channels, to = bytes / count, from = is_integer ? 4 : to;
    glReadPixels(0, 0, size[0], size[1], is_integer ? GL_RGBA_INTEGER : GL_RGBA, wide, found);
    for (size_t i = 0; i < count; i++)
        if (memcmp(found + (i / channels * 4 + i % channels) * from, (const char *)expected + i * to, to)) return false;
    return !glGetError();
}

static GLuint new_texture(GLenum target) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    return name;
}

// OpenGL 2.1 has no signed normalised formats, though Mesa lets a program make them.
static bool is_lacking(cl_image_format format) {
    return is_legacy && (format.image_channel_data_type == CL_SNORM_INT8 || format.image_channel_data_type == CL_SNORM_INT16);
}

static void every_format_works_in_textures_and_renderbuffers(void) {
    const size_t size[3] = {5, 3, 1};
    for (size_t i = 0; i < COUNT(FORMATS); i++) {
        GLenum format = FORMATS[i].format, type = FORMATS[i].type;
        GLuint texture = new_texture(GL_TEXTURE_2D), renderbuffer;
        label = FORMATS[i].internal;
        glTexImage2D(GL_TEXTURE_2D, 0, label, 5, 3, 0, format, type, first);
        if (is_lacking(FORMATS[i].cl)) {
            REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, texture);
            continue;
        }
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
        glGenRenderbuffers(1, &renderbuffer);
        glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
        glRenderbufferStorage(GL_RENDERBUFFER, label == GL_RGBA ? GL_RGBA8 : label, 5, 3);
        glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
        glBlitFramebuffer(0, 0, 5, 3, 0, 0, 5, 3, GL_COLOR_BUFFER_BIT, GL_NEAREST);

        cl_mem images[] = {clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, texture, NULL),
                           clCreateFromGLRenderbuffer(context, CL_MEM_READ_WRITE, renderbuffer, NULL)};
        check_object(images[1], CL_GL_OBJECT_RENDERBUFFER, renderbuffer);
        for (size_t j = 0; j < COUNT(images); j++) {
            cl_image_format cl;
            size_t bytes = exchange(images[j], size);
            CHECK(!clGetImageInfo(images[j], CL_IMAGE_FORMAT, sizeof cl, &cl, NULL) && !memcmp(&cl, &FORMATS[i].cl, sizeof cl));
            CHECK(attachment_holds(format, type, size, seen, bytes) && !clReleaseMemObject(images[j]));
            glFramebufferRenderbuffer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
        }
    }
}

static const struct { GLenum target; int dims, level; size_t size[3]; cl_gl_object_type type; bool in_es; } TARGETS[] = {
    {GL_TEXTURE_1D, 1, 1, {6, 1, 1}, CL_GL_OBJECT_TEXTURE1D, false},
    {GL_TEXTURE_1D_ARRAY, 2, 1, {6, 3, 1}, CL_GL_OBJECT_TEXTURE1D_ARRAY, false},
    {GL_TEXTURE_RECTANGLE, 2, 0, {6, 3, 1}, CL_GL_OBJECT_TEXTURE2D, false},
    {GL_TEXTURE_2D, 2, 2, {6, 3, 1}, CL_GL_OBJECT_TEXTURE2D, true},
    {GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 2, 1, {4, 4, 1}, CL_GL_OBJECT_TEXTURE2D, true},
    {GL_TEXTURE_2D_ARRAY, 3, 1, {6, 3, 2}, CL_GL_OBJECT_TEXTURE2D_ARRAY, true},
    {GL_TEXTURE_3D, 3, 1, {6, 3, 2}, CL_GL_OBJECT_TEXTURE3D, true},
};

static GLuint texture_holding_first(GLenum target, int dims, int level, const size_t size[3]) {
    GLenum bound = target == GL_TEXTURE_CUBE_MAP_NEGATIVE_Y ? GL_TEXTURE_CUBE_MAP : target;
    GLuint name = new_texture(bound);
    int width = size[0] << level, height = size[1] << (target == GL_TEXTURE_1D_ARRAY ? 0 : level);
    if (dims == 1) {
        glTexStorage1D(bound, level + 1, GL_RGBA8, width);
        glTexSubImage1D(target, level, 0, size[0], GL_RGBA, GL_UNSIGNED_BYTE, first);
    } else if (dims == 2) {
        glTexStorage2D(bound, level + 1, GL_RGBA8, width, height);
        glTexSubImage2D(target, level, 0, 0, size[0], size[1], GL_RGBA, GL_UNSIGNED_BYTE, first);
    } else {
        glTexStorage3D(bound, level + 1, GL_RGBA8, width, height, size[2] << (target == GL_TEXTURE_3D ? level : 0));
        glTexSubImage3D(target, level, 0, 0, 0, size[0], size[1], size[2], GL_RGBA, GL_UNSIGNED_BYTE, first);
    }
    return name;
}

static void every_target_works_at_its_level(void) {
    for (size_t i = 0; i < COUNT(TARGETS); i++) {
        if (is_es && !TARGETS[i].in_es) continue;
        const size_t *size = TARGETS[i].size;
        int level = TARGETS[i].level, answers[2];
        GLuint name = texture_holding_first(label = TARGETS[i].target, TARGETS[i].dims, level, size);
        cl_mem image = clCreateFromGLTexture(context, CL_MEM_READ_WRITE, label, level, name, NULL);
        check_object(image, TARGETS[i].type, name);
        CHECK(!clGetGLTextureInfo(image, CL_GL_TEXTURE_TARGET, 4, &answers[0], NULL) && answers[0] == (int)label);
        CHECK(!clGetGLTextureInfo(image, CL_GL_MIPMAP_LEVEL, 4, &answers[1], NULL) && answers[1] == level);
        size_t bytes = exchange(image, size), slice = bytes / size[2];
        if (is_es) {
            if (size[2] > 1) glFramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, level, size[2] - 1);
            else glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, label, name, level);
            CHECK(attachment_holds(GL_RGBA, GL_UNSIGNED_BYTE, size, seen + bytes - slice, slice));
        } else {
            unsigned char found[BYTES];
            glGetTexImage(label, level, GL_RGBA, GL_UNSIGNED_BYTE, found);
            CHECK(!memcmp(found, seen, bytes));
        }
        CHECK(!clReleaseMemObject(image));
    }

    GLuint buffer = new_buffer(), name = new_texture(label = GL_TEXTURE_BUFFER);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_RGBA8, buffer);
    cl_mem image = clCreateFromGLTexture(context, CL_MEM_READ_WRITE, GL_TEXTURE_BUFFER, 0, name, NULL);
    check_object(image, CL_GL_OBJECT_TEXTURE_BUFFER, name);
    CHECK(buffer_holds(seen, 0, exchange(image, (size_t[]){BYTES / 4, 1, 1})) && !clReleaseMemObject(image));
}

static void the_host_and_copies_may_write_read_only_objects(void) {
    const size_t zero[3] = {0}, size[3] = {4, 4, 1};
    cl_mem buffer = clCreateFromGLBuffer(context, CL_MEM_READ_ONLY, new_buffer(), NULL);
    cl_mem source = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, second, NULL);
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 512}, NULL);
    for (label = 0; label < 5; label++) {
        size_t at = 10 * label;
        acquire(buffer);
        if (label == 0) CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, at, 10, second + at, 0, NULL, NULL));
        if (label == 1) CHECK(!clEnqueueWriteBuffer(queue, part, CL_FALSE, at, 10, second + at, 0, NULL, NULL));
        if (label == 2) CHECK(!clEnqueueCopyBuffer(queue, source, buffer, at, at, 10, 0, NULL, NULL));
        for (size_t i = at; label == 3 && i < at + 10; i++)
            CHECK(!clEnqueueFillBuffer(queue, buffer, second + i, 1, i, 1, 0, NULL, NULL));
        if (label == 4) {
            void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, at, 10, 0, NULL, NULL, NULL);
            CHECK(!clEnqueueUnmapMemObject(queue, buffer, memcpy(mapped, second + at, 10), 0, NULL, NULL));
        }
        release(buffer);
        CHECK(buffer_holds(memcpy(memcpy(seen, first, BYTES), second, at + 10), 0, BYTES));
    }

    GLuint texture = texture_holding_first(GL_TEXTURE_2D, 2, 0, size);
    cl_mem image = clCreateFromGLTexture(context, CL_MEM_READ_ONLY, GL_TEXTURE_2D, 0, texture, NULL);
    acquire(image);
    CHECK(!clEnqueueCopyBufferToImage(queue, source, image, 0, zero, size, 0, NULL, NULL));
    release(image);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    CHECK(attachment_holds(GL_RGBA, GL_UNSIGNED_BYTE, size, second, 64));
    CHECK(!clReleaseMemObject(image) && !clReleaseMemObject(part) && !clReleaseMemObject(buffer));
    CHECK(!clReleaseMemObject(source));
}

// Of three handles to one storage, two change a part each, and the last changes nothing.
static void handles_to_one_storage_keep_each_others_changes(void) {
    const size_t size[3] = {4, 4, 1}, row[3] = {4, 1, 1};
    GLuint buffer = new_buffer(), view = new_texture(GL_TEXTURE_BUFFER);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_RGBA8, buffer);
    GLuint texture = texture_holding_first(GL_TEXTURE_2D, 2, 0, size);
    cl_mem all[6] = {clCreateFromGLBuffer(context, 0, buffer, NULL),
                     clCreateFromGLTexture(context, 0, GL_TEXTURE_BUFFER, 0, view, NULL),
                     clCreateFromGLBuffer(context, 0, buffer, NULL)};
    for (int i = 3; i < 6; i++) all[i] = clCreateFromGLTexture(context, 0, GL_TEXTURE_2D, 0, texture, NULL);
    CHECK(!clEnqueueAcquireGLObjects(queue, 6, all, 0, NULL, NULL));
    CHECK(!clEnqueueWriteBuffer(queue, all[0], CL_FALSE, 0, 16, second, 0, NULL, NULL));
    CHECK(!clEnqueueWriteImage(queue, all[1], CL_FALSE, (size_t[]){4, 0, 0}, row, 0, 0, second + 16, 0, NULL, NULL));
    for (size_t y = 0; y < 2; y++)
        CHECK(!clEnqueueWriteImage(queue, all[3 + y], 0, (size_t[]){0, y, 0}, row, 0, 0, second + 16 * y, 0, NULL, NULL));
    CHECK(!clEnqueueReleaseGLObjects(queue, 6, all, 0, NULL, NULL));
    CHECK(buffer_holds(memcpy(memcpy(seen, first, BYTES), second, 32), 0, BYTES));
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    CHECK(attachment_holds(GL_RGBA, GL_UNSIGNED_BYTE, size, seen, 64));
    for (int i = 0; i < 6; i++) CHECK(!clReleaseMemObject(all[i]));
}

// The image must hold `first`, and after a change, give that back from OpenGL.
static void check_round_trip(cl_mem image, const size_t size[3]) {
    unsigned char found[BYTES];
    size_t bytes = exchange(image, size);
    acquire(image);
    CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){0, 0, 0}, size, 0, 0, found, 0, NULL, NULL));
    release(image);
    CHECK(!memcmp(found, seen, bytes) && !clReleaseMemObject(image));
}

static void flip_signs(void) {
    for (int i = 0; i < BYTES; i++)
        if (i % 3) first[i] ^= 0x80, second[i] ^= 0x80;
}

static void negative_texels_keep_their_values(void) {
    flip_signs();
    for (size_t i = 0; i < COUNT(FORMATS); i++) {
        GLenum format = FORMATS[i].format, type = FORMATS[i].type;
        const size_t flat[3] = {4, 4, 1};
        label = FORMATS[i].internal;
        if (label == GL_RGBA || label == GL_SRGB8_ALPHA8 || is_lacking(FORMATS[i].cl)) continue;

        // With no mipmaps and the default filter, this one is incomplete.
        GLuint name = new_texture(GL_TEXTURE_2D), renderbuffer;
        glTexImage2D(GL_TEXTURE_2D, 0, label, 4, 4, 0, format, type, first);
        glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 0);
        glGenRenderbuffers(1, &renderbuffer);
        glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
        glRenderbufferStorage(GL_RENDERBUFFER, label, 4, 4);
        glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
        glBlitFramebuffer(0, 0, 4, 4, 0, 0, 4, 4, GL_COLOR_BUFFER_BIT, GL_NEAREST);
        check_round_trip(clCreateFromGLTexture(context, 0, GL_TEXTURE_2D, 0, name, NULL), flat);
        check_round_trip(clCreateFromGLRenderbuffer(context, 0, renderbuffer, NULL), flat);

        name = new_texture(GL_TEXTURE_CUBE_MAP);
        glTexStorage2D(GL_TEXTURE_CUBE_MAP, 2, label, 8, 8);
        glTexSubImage2D(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 1, 0, 0, 4, 4, format, type, first);
        check_round_trip(clCreateFromGLTexture(context, 0, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 1, name, NULL), flat);

        name = new_texture(GL_TEXTURE_3D);
        glTexStorage3D(GL_TEXTURE_3D, 1, label, 5, 3, 2);
        glTexSubImage3D(GL_TEXTURE_3D, 0, 0, 0, 0, 5, 3, 2, format, type, first);
        check_round_trip(clCreateFromGLTexture(context, 0, GL_TEXTURE_3D, 0, name, NULL), (size_t[]){5, 3, 2});
    }
    flip_signs();
}

static void bad_objects_are_refused(void) {
    GLuint texture = texture_holding_first(GL_TEXTURE_2D, 2, 0, (size_t[]){4, 4, 1}), renderbuffer;
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer, context, 0, 9999);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLBuffer, context, CL_MEM_USE_HOST_PTR, new_buffer());
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_3D, 0, texture);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLTexture, context, 0, GL_TEXTURE_CUBE_MAP, 0, texture);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLTexture3D, context, 0, GL_TEXTURE_2D, 0, texture);
    REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture2D, context, 0, GL_TEXTURE_2D, 3, texture);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, new_texture(GL_TEXTURE_2D));
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_RGBA8, 4, 4);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLRenderbuffer, context, 0, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGB565, 4, 4);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLRenderbuffer, context, 0, renderbuffer);

    cl_mem plain = clCreateBuffer(context, 0, 4, NULL, NULL);
    CHECK(clEnqueueAcquireGLObjects(queue, 1, &plain, 0, NULL, NULL) == CL_INVALID_GL_OBJECT);
    CHECK(clEnqueueAcquireGLObjects(queue, 0, &plain, 0, NULL, NULL) == CL_INVALID_VALUE && !clReleaseMemObject(plain));

    // Growing an object behind OpenCL's back must not overrun its copy.
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 4, 4);
    cl_mem image = clCreateFromGLRenderbuffer(context, 0, renderbuffer, NULL);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 512, 512);
    acquire(image);
    CHECK(clFinish(queue) == CL_OUT_OF_RESOURCES && !clReleaseMemObject(image));
}

#include "gl_depth.h"
#include "gl_mipmap.h"
#include "gl_multisample.h"

static void copies_wait_for_their_turn_and_disturb_no_state(void) {
    GLuint name, staging = new_buffer();
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, BYTES, first, GL_DYNAMIC_DRAW);
    glBindBuffer(GL_COPY_READ_BUFFER, staging);
    glPixelStorei(GL_PACK_ALIGNMENT, 8);
    if (!has_no_errors) glEnable(0);  // Leaves an error pending.
    void *before = current_context();

    cl_mem buffer = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, name, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    CHECK(!clEnqueueAcquireGLObjects(queue, 1, &buffer, 1, &gate, NULL));
    CHECK(!clEnqueueCopyBuffer(queue, buffer, buffer, 0, 100, 100, 0, NULL, NULL));
    release(buffer);
    glBufferSubData(GL_ARRAY_BUFFER, 0, BYTES, second);
    glFinish();
    CHECK(!clSetUserEventStatus(gate, CL_COMPLETE) && !clFinish(queue));

    GLint binding, alignment;
    glGetIntegerv(GL_COPY_READ_BUFFER_BINDING, &binding);
    glGetIntegerv(GL_PACK_ALIGNMENT, &alignment);
    CHECK(current_context() == before && binding == (int)staging && alignment == 8);
    CHECK(glGetError() == (has_no_errors ? GL_NO_ERROR : GL_INVALID_ENUM));
    CHECK(buffer_holds(second, 100, 100) && !clReleaseEvent(gate) && !clReleaseMemObject(buffer));
}

static void a_fence_is_an_event(void) {
    GLsync sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    cl_event event = clCreateEventFromGLsyncKHR(context, sync, NULL);
    glDeleteSync(sync);
    cl_command_type type;
    CHECK(event && !clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CHECK(type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &event, NULL) == CL_INVALID_EVENT);
    CHECK(!clEnqueueAcquireGLObjects(queue, 0, NULL, 1, &event, NULL) && !clFinish(queue));
    CHECK(!clWaitForEvents(1, &event) && !clReleaseEvent(event));
    REFUSED(CL_INVALID_GL_OBJECT, clCreateEventFromGLsyncKHR, context, (cl_GLsync)seen);
}

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>

static void a_forked_child_gets_errors(void) {
    GLuint name = new_buffer();
    cl_mem buffer = clCreateFromGLBuffer(context, 0, name, NULL);
    GLsync sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    CHECK(buffer && !clFinish(queue));
    pid_t child = fork();
    if (!child) {
        alarm(60);
        REFUSED(CL_OUT_OF_RESOURCES, clCreateFromGLBuffer, context, 0, name);
        REFUSED(CL_OUT_OF_RESOURCES, clCreateEventFromGLsyncKHR, context, sync);
        CHECK(clEnqueueAcquireGLObjects(queue, 1, &buffer, 0, NULL, NULL) == CL_OUT_OF_RESOURCES);
        CHECK(clEnqueueReleaseGLObjects(queue, 1, &buffer, 0, NULL, NULL) == CL_OUT_OF_RESOURCES);
        CHECK(!clReleaseMemObject(buffer) && !clReleaseCommandQueue(queue) && !clReleaseContext(context));
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    glDeleteSync(sync);
    acquire(buffer);
    CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, second, 0, NULL, NULL));
    release(buffer);
    CHECK(buffer_holds(second, 0, BYTES) && !clReleaseMemObject(buffer));
}

// This needs Davit to be linked directly, as on a Mac: a loader refuses a context with no device.
static void apples_names_work(void) {
    enum { USE_CGL_SHAREGROUP = 0x10000000, DEVICE_FOR_CURRENT_SCREEN = 0x10000002, DEVICES_FOR_SUPPORTED_SCREENS };
    cl_int (*get_info)(cl_context, void *, cl_uint, size_t, void *, size_t *) = dlsym(RTLD_DEFAULT, "clGetGLContextInfoAPPLE");
    cl_context_properties list[] = {USE_CGL_SHAREGROUP, system_value, 0};
    cl_context apples = clCreateContext(list, 0, NULL, dlsym(RTLD_DEFAULT, "clLogMessagesToStdoutAPPLE"), NULL, NULL);
    for (label = DEVICE_FOR_CURRENT_SCREEN; label <= DEVICES_FOR_SUPPORTED_SCREENS; label++) {
        cl_device_id found = NULL;
        CHECK(!get_info(apples, current_context(), label, sizeof found, &found, NULL) && found == device);
    }
    cl_command_queue its_queue = clCreateCommandQueueWithProperties(apples, device, NULL, NULL);
    cl_mem buffer = clCreateFromGLBuffer(apples, 0, new_buffer(), NULL);
    CHECK(!clEnqueueAcquireGLObjects(its_queue, 1, &buffer, 0, NULL, NULL));
    CHECK(!clEnqueueWriteBuffer(its_queue, buffer, CL_FALSE, 0, BYTES, second, 0, NULL, NULL));
    CHECK(!clEnqueueReleaseGLObjects(its_queue, 1, &buffer, 0, NULL, NULL) && buffer_holds(second, 0, BYTES));
    // The callback prints this one.
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer, apples, 0, 9999);
    CHECK(!clReleaseMemObject(buffer) && !clReleaseCommandQueue(its_queue) && !clReleaseContext(apples));
}
#endif

static void check_all_but_samples(void) {
    buffers_follow_their_access_flags();
    every_format_works_in_textures_and_renderbuffers();
    every_target_works_at_its_level();
    the_host_and_copies_may_write_read_only_objects();
    handles_to_one_storage_keep_each_others_changes();
    negative_texels_keep_their_values();
    bad_objects_are_refused();
    a_negative_level_shares_them_all();
    a_kernel_writes_one_level_from_another();
    kernels_change_depths_and_keep_stencils();
    depth_renderbuffers_work_unless_they_have_a_stencil();
    stencils_are_listed_but_come_only_from_opengl();
    CHECK(glGetError() == GL_NO_ERROR);
    copies_wait_for_their_turn_and_disturb_no_state();
    a_fence_is_an_event();
#ifndef _WIN32
    a_forked_child_gets_errors();
    if (system_property == CL_CGL_SHAREGROUP_KHR) apples_names_work();
#endif
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    if (!strcmp(argv[1], "--comparers")) return puts(COMPARERS) < 0;
    bool checks_samples = argc > 2 && !strcmp(argv[2], "samples");
    spirv_path = checks_samples ? argv[3] : NULL;
    for (int i = 2; i < argc && !checks_samples; i++) {
        CHECK(!strcmp(argv[i], "lose-on-reset") || !strcmp(argv[i], "no-error"));
        *(*argv[i] == 'l' ? &loses_on_reset : &has_no_errors) = true;
    }
    start();
    start_opengl(argv[1]);
    start_opencl();
    GLuint framebuffers[2];
    glGenFramebuffers(2, framebuffers);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffers[0]);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffers[1]);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);

    if (checks_samples) kernels_read_every_sample();
    else check_all_but_samples();

    // Programs shut down in either order.
    stop_opengl();
    CHECK(!clReleaseCommandQueue(queue) && !clReleaseContext(context));
    puts("ok");
}
