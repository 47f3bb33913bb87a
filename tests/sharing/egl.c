// Checks cl_khr_egl_image and cl_khr_egl_event on a real EGL driver. The argument is the API whose objects become
// images: egl for OpenGL, or gles.
#include "check.h"

#include <CL/cl_egl.h>
#include <CL/cl_gl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gl_system.h"

#include "gl_formats.h"

// Not every loader exports these.
#define BY_NAME(name) EXTENSION(__typeof__(&name), #name)
#define clCreateFromEGLImageKHR BY_NAME(clCreateFromEGLImageKHR)
#define clEnqueueAcquireEGLObjectsKHR BY_NAME(clEnqueueAcquireEGLObjectsKHR)
#define clEnqueueReleaseEGLObjectsKHR BY_NAME(clEnqueueReleaseEGLObjectsKHR)
#define clCreateEventFromEGLSyncKHR BY_NAME(clCreateEventFromEGLSyncKHR)
#define clCreateEventFromGLsyncKHR BY_NAME(clCreateEventFromGLsyncKHR)

enum { SIDE = 4 };
static const size_t ZERO[3] = {0}, SIZE[3] = {SIDE, SIDE, 1};

static GLuint new_texture(GLenum target) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    return name;
}

static GLuint texture_holding_first(GLenum internal, GLenum format, GLenum type) {
    GLuint name = new_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, internal, SIDE, SIDE, 0, format, type, first);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return name;
}

static EGLImage new_image(EGLenum target, GLuint name, const EGLAttrib *attributes) {
    EGLImage image = eglCreateImage(display, current_context(), target, (EGLClientBuffer)(size_t)name, attributes);
    CHECK(image);
    glFinish();
    return image;
}

static EGLImage plain_image(void) {
    return new_image(EGL_GL_TEXTURE_2D, texture_holding_first(GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE), NULL);
}

// The EGLImage is destroyed at once, which its siblings outlive.
static cl_mem share(EGLImage source, cl_mem_flags flags) {
    cl_mem image = clCreateFromEGLImageKHR(context, display, source, flags, (cl_egl_image_properties_khr[]){0}, NULL);
    CHECK(image && eglDestroyImage(display, source));
    return image;
}

static void has_type(cl_event event, cl_command_type expected) {
    cl_command_type type;
    CHECK(!clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL) && type == expected);
    CHECK(!clWaitForEvents(1, &event) && !clReleaseEvent(event));
}

static void acquire(cl_mem image) {
    cl_event event;
    CHECK(!clEnqueueAcquireEGLObjectsKHR(queue, 1, &image, 0, NULL, &event));
    has_type(event, CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR);
}

static void release(cl_mem image) {
    cl_event event;
    CHECK(!clEnqueueReleaseEGLObjectsKHR(queue, 1, &image, 0, NULL, &event));
    has_type(event, CL_COMMAND_RELEASE_EGL_OBJECTS_KHR);
}

// The image must hold `first`, and is given `second`, which it must then get back from EGL.
static size_t exchange(cl_mem image) {
    size_t pixel;
    CHECK(!clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL));
    for (int turn = 0; turn < 2; turn++) {
        acquire(image);
        CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, ZERO, SIZE, 0, 0, seen, 0, NULL, NULL));
        CHECK(!memcmp(seen, turn ? second : first, SIDE * SIDE * pixel));
        CHECK(!clEnqueueWriteImage(queue, image, CL_FALSE, ZERO, SIZE, 0, 0, second, 0, NULL, NULL));
        release(image);
    }
    CHECK(!clReleaseMemObject(image));
    return SIDE * SIDE * pixel;
}

static bool attachment_holds(const void *expected) {
    unsigned char found[4 * SIDE * SIDE];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, found);
    return !glGetError() && !memcmp(found, expected, sizeof found);
}

static void attach(GLenum target, GLuint texture, int level) {
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target, texture, level);
}

static void every_format_works(void) {
    for (size_t i = 0; i < COUNT(FORMATS); i++) {
        GLuint texture = texture_holding_first(label = FORMATS[i].internal, FORMATS[i].format, FORMATS[i].type);
        cl_mem image = share(new_image(EGL_GL_TEXTURE_2D, texture, NULL), CL_MEM_READ_WRITE);
        cl_image_format cl;
        CHECK(!clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof cl, &cl, NULL) && !memcmp(&cl, &FORMATS[i].cl, sizeof cl));
        size_t bytes = exchange(image);
        if (is_es) continue;
        glGetTexImage(GL_TEXTURE_2D, 0, FORMATS[i].format, FORMATS[i].type, memset(seen, 0, BYTES));
        CHECK(!memcmp(seen, second, bytes));
    }
}

static void a_level_works(void) {
    GLuint name = new_texture(label = GL_TEXTURE_2D);
    glTexStorage2D(GL_TEXTURE_2D, 2, GL_RGBA8, 2 * SIDE, 2 * SIDE);
    glTexSubImage2D(GL_TEXTURE_2D, 1, 0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, first);
    exchange(share(new_image(EGL_GL_TEXTURE_2D, name, (EGLAttrib[]){EGL_GL_TEXTURE_LEVEL, 1, EGL_NONE}), 0));
    attach(GL_TEXTURE_2D, name, 1);
    CHECK(attachment_holds(second));
}

// A driver may be unable to write a layer. If so that is said, and no other layer is written.
static void check_layer(EGLImage source) {
    cl_int status;
    cl_mem image = clCreateFromEGLImageKHR(context, display, source, CL_MEM_READ_WRITE, NULL, &status);
    if (image) {
        exchange(image);
        CHECK(attachment_holds(second));
        return;
    }
    CHECK(status == CL_INVALID_OPERATION);
    image = share(source, CL_MEM_READ_ONLY);
    for (int turn = 0; turn < 2; turn++) {
        acquire(image);
        CHECK(!clEnqueueReadImage(queue, image, CL_TRUE, ZERO, SIZE, 0, 0, seen, 0, NULL, NULL));
        CHECK(!memcmp(seen, first, 4 * SIDE * SIDE));
        release(image);
    }
    acquire(image);
    CHECK(!clEnqueueWriteImage(queue, image, CL_TRUE, ZERO, SIZE, 0, 0, second, 0, NULL, NULL));
    CHECK(!clEnqueueReleaseEGLObjectsKHR(queue, 1, &image, 0, NULL, NULL) && clFinish(queue) == CL_OUT_OF_RESOURCES);
    CHECK(attachment_holds(first) && !clReleaseMemObject(image));
}

static void faces_and_slices_can_be_read(void) {
    const GLenum formats[] = {GL_RGBA8, GL_SRGB8_ALPHA8};
    for (label = 0; label < COUNT(formats); label++) {
        GLuint name = new_texture(GL_TEXTURE_CUBE_MAP);
        glTexStorage2D(GL_TEXTURE_CUBE_MAP, 1, formats[label], SIDE, SIDE);
        glTexSubImage2D(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, 0, 0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, first);
        attach(GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, name, 0);
        check_layer(new_image(EGL_GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, name, NULL));

        name = new_texture(GL_TEXTURE_3D);
        glTexStorage3D(GL_TEXTURE_3D, 1, formats[label], SIDE, SIDE, 3);
        glTexSubImage3D(GL_TEXTURE_3D, 0, 0, 0, 2, SIDE, SIDE, 1, GL_RGBA, GL_UNSIGNED_BYTE, first);
        glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, 0, 2);
        check_layer(new_image(EGL_GL_TEXTURE_3D, name, (EGLAttrib[]){EGL_GL_TEXTURE_ZOFFSET, 2, EGL_NONE}));
    }
}

static void a_kernel_inverts_a_renderbuffer_with_no_alpha(void) {
    GLuint name;
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(label = GL_RENDERBUFFER, name);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGB8, SIDE, SIDE);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name);
    glClearColor(0.2f, 0.4f, 1, 0);
    glClear(GL_COLOR_BUFFER_BIT);
    cl_mem image = share(new_image(EGL_GL_RENDERBUFFER, name, NULL), CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS);
    cl_kernel kernel = new_kernel(
        "kernel void k(read_only image2d_t in, write_only image2d_t out) {"
        "    int2 at = (int2)(get_global_id(0), get_global_id(1));"
        "    float4 colour = read_imagef(in, at);"
        "    write_imagef(out, at, colour.w - colour); }",
        "k");
    CHECK(!clSetKernelArg(kernel, 0, sizeof image, &image) && !clSetKernelArg(kernel, 1, sizeof image, &image));
    acquire(image);
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, ZERO, SIZE, 0, 0, seen, 0, NULL, NULL) == CL_INVALID_OPERATION);
    CHECK(!clEnqueueNDRangeKernel(queue, kernel, 2, NULL, SIZE, NULL, 0, NULL, NULL));
    release(image);
    for (int i = 0; i < SIDE * SIDE; i++) memcpy(seen + 4 * i, (unsigned char[]){204, 153, 0, 255}, 4);
    CHECK(attachment_holds(seen) && !clReleaseKernel(kernel) && !clReleaseMemObject(image));
}

static void an_image_outlives_its_texture(void) {
    GLuint texture = texture_holding_first(GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE);
    cl_mem image = share(new_image(EGL_GL_TEXTURE_2D, texture, NULL), 0);
    glDeleteTextures(1, &texture);
    exchange(image);
}

static void bad_images_are_refused(cl_context other) {
    EGLImage source = plain_image();
    REFUSED(CL_INVALID_CONTEXT, clCreateFromEGLImageKHR, (cl_context)queue, display, source, 0, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, context, EGL_NO_DISPLAY, source, 0, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, context, seen, source, 0, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, context, display, source, CL_MEM_ALLOC_HOST_PTR, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, context, display, source, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, context, display, source, 0, (cl_egl_image_properties_khr[]){1, 1, 0});
    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateFromEGLImageKHR, context, display, NULL, 0, NULL);
    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateFromEGLImageKHR, context, display, seen, 0, NULL);
    cl_mem foreign = clCreateFromEGLImageKHR(other, display, source, 0, NULL, NULL), image = share(source, 0);
    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateFromEGLImageKHR, context, display, source, 0, NULL);
    const GLenum lacking[][3] = {{GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV},
                                 {GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT, GL_UNSIGNED_SHORT}};
    for (label = 0; label < COUNT(lacking); label++) {
        source = new_image(EGL_GL_TEXTURE_2D, texture_holding_first(lacking[label][0], lacking[label][1], lacking[label][2]), NULL);
        REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateFromEGLImageKHR, context, display, source, 0, NULL);
    }

    cl_mem plain = clCreateBuffer(context, 0, 4, NULL, NULL);
    for (label = 0; label < 2; label++) {
        __auto_type enqueue = label ? clEnqueueReleaseEGLObjectsKHR : clEnqueueAcquireEGLObjectsKHR;
        CHECK(!enqueue(queue, 0, NULL, 0, NULL, NULL));
        CHECK(enqueue(queue, 0, &image, 0, NULL, NULL) == CL_INVALID_VALUE);
        CHECK(enqueue(queue, 1, NULL, 0, NULL, NULL) == CL_INVALID_VALUE);
        CHECK(enqueue(queue, 1, &plain, 0, NULL, NULL) == CL_INVALID_EGL_OBJECT_KHR);
        CHECK(foreign && enqueue(queue, 1, &foreign, 0, NULL, NULL) == CL_INVALID_MEM_OBJECT);
        CHECK(enqueue(queue, 1, &image, 1, NULL, NULL) == CL_INVALID_EVENT_WAIT_LIST);
    }
    CHECK(clGetGLObjectInfo(image, NULL, NULL) == CL_INVALID_GL_OBJECT);
    CHECK(!clReleaseMemObject(plain) && !clReleaseMemObject(foreign) && !clReleaseMemObject(image));
}

static void a_fence_orders_an_acquire(cl_context of_opengl) {
    cl_command_queue its_queue = clCreateCommandQueueWithProperties(of_opengl, device, NULL, NULL);
    GLuint texture = texture_holding_first(GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE);
    cl_mem image = clCreateFromEGLImageKHR(of_opengl, display, new_image(EGL_GL_TEXTURE_2D, texture, NULL), 0, NULL, NULL);
    attach(GL_TEXTURE_2D, texture, 0);
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    EGLSync sync = eglCreateSync(display, EGL_SYNC_FENCE, NULL);
    REFUSED(CL_INVALID_CONTEXT, clCreateEventFromEGLSyncKHR, context, sync, display);
    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateEventFromEGLSyncKHR, of_opengl, sync, seen);
    cl_event event = clCreateEventFromEGLSyncKHR(of_opengl, sync, display, NULL);
    CHECK(event && eglDestroySync(display, sync));
    CHECK(!clEnqueueAcquireEGLObjectsKHR(its_queue, 1, &image, 1, &event, NULL));
    CHECK(!clEnqueueReadImage(its_queue, image, CL_TRUE, ZERO, SIZE, 0, 0, seen, 0, NULL, NULL));
    for (int i = 0; i < 4 * SIDE * SIDE; i++) CHECK(seen[i] == 255);
    CHECK(!clEnqueueReleaseEGLObjectsKHR(its_queue, 1, &image, 1, &event, NULL));
    CHECK(!clEnqueueAcquireGLObjects(its_queue, 0, NULL, 1, &event, NULL));
    CHECK(!clEnqueueReleaseGLObjects(its_queue, 0, NULL, 1, &event, NULL));
    CHECK(clEnqueueMarkerWithWaitList(its_queue, 1, &event, NULL) == CL_INVALID_EVENT);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE) == CL_INVALID_EVENT);
    cl_command_queue none = its_queue;
    CHECK(!clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof none, &none, NULL) && !none);
    has_type(event, CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR);

    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateEventFromEGLSyncKHR, of_opengl, seen, display);
    PFNEGLCREATESYNCKHRPROC create_sync = (void *)eglGetProcAddress("eglCreateSyncKHR");
    CHECK(sync = create_sync(display, EGL_SYNC_REUSABLE_KHR, NULL));
    REFUSED(CL_INVALID_EGL_OBJECT_KHR, clCreateEventFromEGLSyncKHR, of_opengl, sync, display);
    CHECK(event = clCreateEventFromGLsyncKHR(of_opengl, glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0), NULL));
    CHECK(clEnqueueAcquireEGLObjectsKHR(its_queue, 1, &image, 1, &event, NULL) == CL_INVALID_EVENT);
    has_type(event, CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    CHECK(!clFinish(its_queue) && !clReleaseMemObject(image) && !clReleaseCommandQueue(its_queue));
}

static void a_forked_child_gets_errors(void) {
    EGLImage source = plain_image();
    cl_mem image = share(plain_image(), 0);
    CHECK(!clFinish(queue));
    pid_t child = fork();
    if (!child) {
        alarm(60);
        REFUSED(CL_OUT_OF_RESOURCES, clCreateFromEGLImageKHR, context, display, source, 0, NULL);
        CHECK(clEnqueueAcquireEGLObjectsKHR(queue, 1, &image, 0, NULL, NULL) == CL_OUT_OF_RESOURCES);
        CHECK(!clReleaseMemObject(image) && !clReleaseCommandQueue(queue) && !clReleaseContext(context));
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    exchange(image);
}

static void a_display_may_be_initialised_again(const char *api) {
    EGLImage source = plain_image();
    CHECK(eglMakeCurrent(display, NULL, NULL, NULL));
    stop_opengl();
    REFUSED(CL_INVALID_VALUE, clCreateFromEGLImageKHR, context, display, source, 0, NULL);
    start_opengl(api);
    exchange(share(plain_image(), 0));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    start();
    start_opengl(argv[1]);
    cl_context_properties list[] = {CL_GL_CONTEXT_KHR, (cl_context_properties)current_context(), system_property, system_value, 0};
    CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context of_opengl = clCreateContext(list, 1, &device, NULL, NULL, NULL);
    CHECK(of_opengl && (context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)));
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    GLuint framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);

    void *before = current_context();
    every_format_works();
    a_level_works();
    faces_and_slices_can_be_read();
    a_kernel_inverts_a_renderbuffer_with_no_alpha();
    an_image_outlives_its_texture();
    bad_images_are_refused(of_opengl);
    a_fence_orders_an_acquire(of_opengl);
    a_forked_child_gets_errors();
    CHECK(current_context() == before && glGetError() == GL_NO_ERROR && !clReleaseContext(of_opengl));
    a_display_may_be_initialised_again(argv[1]);

    stop_opengl();
    CHECK(!clReleaseCommandQueue(queue) && !clReleaseContext(context));
    puts("ok");
}
