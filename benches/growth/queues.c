// Prints the time and memory that a queue of N launches takes, in several shapes, on the first OpenCL device.
//
// benches/scaling runs it.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum shape { IN_ORDER, CHAINED, UNORDERED, MARKED, SHAPES };
static const char *NAMES[] = {"in order", "chained by events", "out of order", "out of order, with markers"};

static double milliseconds(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e3 + t.tv_nsec * 1e-6;
}

static double peak_megabytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024.0;
}

// One user event holds back every launch, so that all of them are queued at once.
static int measure(enum shape shape, int launches) {
    const char *source = "kernel void count(global int *n) { atomic_inc(n); }";
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, shape == IN_ORDER ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, list, NULL);
    int count = 0;
    size_t one = 1;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "count", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
    clFinish(queue);

    double start = milliseconds(), memory = peak_megabytes();
    cl_event gate = clCreateUserEvent(context, NULL), last = gate, next;
    clRetainEvent(gate);
    for (int i = 0; i < launches; i++) {
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 1, &last, shape == CHAINED ? &next : NULL);
        if (shape == CHAINED) clReleaseEvent(last), last = next;
        if (shape == MARKED) clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL);
    }
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
    printf("%-28s%8d%10.1f%10.1f\n", NAMES[shape], launches, milliseconds() - start, peak_megabytes() - memory);
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL) || count != launches + 1;
}

int main(void) {
    printf("%-28s%8s%10s%10s\n", "queue", "launches", "ms", "MB");
    for (enum shape shape = 0; shape < SHAPES; shape++) {
        for (int launches = 10000; launches <= 100000; launches *= 10) {
            int status;
            fflush(stdout);
            if (!fork()) exit(measure(shape, launches));
            if (wait(&status) < 0 || status) return fputs("wrong result\n", stderr), 1;
        }
    }
}
