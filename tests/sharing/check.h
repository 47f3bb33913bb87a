// What the tests of sharing have in common.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) \
    do { if (!(condition)) { fprintf(stderr, "%s:%d, case %#x: %s\n", __FILE__, __LINE__, label, #condition); exit(1); } } while (0)
#define REFUSED(code, function, ...) \
    do { cl_int status_; CHECK(!function(__VA_ARGS__, &status_) && status_ == (code)); } while (0)
#define EXTENSION(type, name) ((type)clGetExtensionFunctionAddressForPlatform(platform, name))

enum { BYTES = 4096 };

// Tells which turn of a loop failed.
static unsigned label;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
// Small bytes are ordinary numbers in every format.
static unsigned char first[BYTES], second[BYTES], seen[BYTES];

static void start(void) {
    for (int i = 0; i < BYTES; i++) first[i] = 4 + i % 53, second[i] = 58 - i % 47;
    CHECK(!clGetPlatformIDs(1, &platform, NULL));
}

static inline cl_kernel new_kernel(const char *source, const char *name) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK(kernel && !clReleaseProgram(program));
    return kernel;
}
