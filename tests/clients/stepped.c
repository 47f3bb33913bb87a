// Runs the kernel argv[2] of the file argv[1] as two groups of 8, built with the options argv[3], and prints its buffer.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    const char *source = text;
    size_t length = fread(text, 1, sizeof text, fopen(argv[1], "rb")), items = 16, group = 8;
    int data[16], bias = 1;
    for (int i = 0; i < 16; i++) data[i] = 10 + i;

    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 3;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    cl_program program = strstr(argv[1], ".spv") ? clCreateProgramWithIL(context, text, length, NULL)
                                                 : clCreateProgramWithSource(context, 1, &source, &length, NULL);
    if (clBuildProgram(program, 0, NULL, argc > 3 ? argv[3] : "", NULL, NULL)) return 4;
    cl_kernel kernel = clCreateKernel(program, argv[2], NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof bias, &bias);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL)) return 5;
    if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL)) return 6;
    printf("data");
    for (int i = 0; i < 16; i++) printf(" %d", data[i]);
    printf("\n");
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}
