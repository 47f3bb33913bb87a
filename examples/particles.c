// A kernel moves particles in an OpenGL vertex buffer, OpenGL draws them, and the last frame is saved. It needs no
// window or display.
//
//     cc examples/particles.c -o particles -lOpenCL -lEGL -lOpenGL -lpng
//     davit run -- ./particles particles.png
#define CL_TARGET_OPENCL_VERSION 300
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTICLES = 1 << 17, FRAMES = 40, SIZE = 640 };

// A particle is a place and a colour, which OpenGL reads, and a velocity.
typedef struct { float place[2], velocity[2], colour[4]; } Particle;

static const char *SOURCE =
    "typedef struct { float2 place, velocity; float4 colour; } Particle;\n"
    "float noise(uint n) { n *= 2654435761u; n ^= n >> 15; n *= 2246822519u; return (n ^ n >> 13) * 0x1p-32f; }\n"
    // Two straight arms, on circular orbits. The inner particles go round faster, which winds the arms up.
    "kernel void start(global Particle *particles) {\n"
    "    uint i = get_global_id(0);\n"
    "    float radius = 0.04f + 0.88f * noise(3 * i + 1);\n"
    "    float angle = M_PI_F * (i & 1) + 1.2f * (noise(3 * i + 2) - noise(3 * i + 3));\n"
    "    float2 out = (float2)(cos(angle), sin(angle));\n"
    "    float4 colour = mix((float4)(0.16f, 0.09f, 0.03f, 1), (float4)(0.05f, 0.14f, 0.4f, 1), radius);\n"
    "    particles[i] = (Particle){radius * out, (float2)(-out.y, out.x), colour};\n"
    "}\n"
    "kernel void move(global Particle *particles, float dt) {\n"
    "    Particle p = particles[get_global_id(0)];\n"
    "    for (int step = 0; step < 16; step++) {\n"
    "        p.velocity -= dt * p.place / dot(p.place, p.place);\n"
    "        p.place += dt * p.velocity;\n"
    "    }\n"
    "    particles[get_global_id(0)] = p;\n"
    "}\n";

static void require(int condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
}

static void CL_CALLBACK stop_on_error(const char *message, const void *record, size_t size, void *user_data) {
    (void)record, (void)size, (void)user_data;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void start_opengl(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    require(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "start EGL");
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    require(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context), "make an OpenGL context");

    GLuint framebuffer, picture;
    glGenRenderbuffers(1, &picture);
    glBindRenderbuffer(GL_RENDERBUFFER, picture);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIZE, SIZE);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, picture);
    glViewport(0, 0, SIZE, SIZE);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
}

static GLuint make_vertex_buffer(void) {
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, PARTICLES * sizeof(Particle), NULL, GL_DYNAMIC_DRAW);
    glEnableClientState(GL_VERTEX_ARRAY);
    glEnableClientState(GL_COLOR_ARRAY);
    glVertexPointer(2, GL_FLOAT, sizeof(Particle), (void *)offsetof(Particle, place));
    glColorPointer(4, GL_FLOAT, sizeof(Particle), (void *)offsetof(Particle, colour));
    return buffer;
}

static cl_context share_current_context(cl_device_id *device) {
    cl_platform_id platform;
    require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS, "find an OpenCL platform");
    cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
        CL_GL_CONTEXT_KHR, (cl_context_properties)eglGetCurrentContext(),
        CL_EGL_DISPLAY_KHR, (cl_context_properties)eglGetCurrentDisplay(), 0};
    cl_int status = clGetGLContextInfoKHR(properties, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof *device, device, NULL);
    require(status == CL_SUCCESS, "find a device that shares with OpenGL");
    return clCreateContext(properties, 1, device, stop_on_error, NULL, NULL);
}

// With cl_khr_gl_event, acquire and release are all the synchronisation that one thread needs.
static void run_on_particles(cl_command_queue queue, cl_kernel kernel, cl_mem particles) {
    size_t count = PARTICLES;
    clSetKernelArg(kernel, 0, sizeof particles, &particles);
    clEnqueueAcquireGLObjects(queue, 1, &particles, 0, NULL, NULL);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
    clEnqueueReleaseGLObjects(queue, 1, &particles, 0, NULL, NULL);
}

static void save_picture(const char *path) {
    static unsigned char pixels[SIZE][SIZE][3];
    glReadPixels(0, 0, SIZE, SIZE, GL_RGB, GL_UNSIGNED_BYTE, pixels);
    png_image image = {.version = PNG_IMAGE_VERSION, .width = SIZE, .height = SIZE, .format = PNG_FORMAT_RGB};
    require(png_image_write_to_file(&image, path, 0, pixels, -3 * SIZE, NULL), "write the picture");
}

int main(int argc, char **argv) {
    start_opengl();
    cl_device_id device;
    cl_context context = share_current_context(&device);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem particles = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, make_vertex_buffer(), NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel move = clCreateKernel(program, "move", NULL);
    clSetKernelArg(move, 1, sizeof(float), &(float){0.003f});

    run_on_particles(queue, clCreateKernel(program, "start", NULL), particles);
    for (int frame = 0; frame < FRAMES; frame++) {
        run_on_particles(queue, move, particles);
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArrays(GL_POINTS, 0, PARTICLES);
    }
    save_picture(argc > 1 ? argv[1] : "particles.png");
}
