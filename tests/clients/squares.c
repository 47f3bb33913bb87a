// Prints the platform's name and some squares from a kernel. With "gpu", it asks only for a GPU; with "endless", its
// kernel never ends; with "unload", it closes the loader while a second launch is in flight; with
// "halves", its kernel also prints what the driver's own code converts.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CL(function) ((__typeof__(function) *)dlsym(loader, #function))

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    const char *source = "kernel void square(volatile global int *p, int spins) {"
                         "    int i = get_global_id(0);"
                         "    do p[i] = i * i; while (spins);"
                         "\n#ifdef HALVES\n"
                         "    ushort bits; vstore_half(1.5f, 0, (half *)&bits);"
                         "    printf(\"%g %g\\n\", vload_half(0, (half *)&bits), fma(p[i] - i * i + 1, 2.0f, 0.5f));"
                         "\n#endif\n"
                         "}";
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl_platform_id platform;
    cl_device_id device;
    char name[64];
    if (CL(clGetPlatformIDs)(1, &platform, NULL)) return 3;
    if (CL(clGetDeviceIDs)(platform, strcmp(mode, "gpu") ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU, 1, &device, NULL)) return 4;
    CL(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);

    int squares[4], spins = !strcmp(mode, "endless");
    size_t items = 4;
    cl_context context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CL(clCreateCommandQueueWithProperties)(context, device, NULL, NULL);
    cl_mem buffer = CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, sizeof squares, NULL, NULL);
    cl_program program = CL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    CL(clBuildProgram)(program, 0, NULL, strcmp(mode, "halves") ? "" : "-DHALVES", NULL, NULL);
    cl_kernel kernel = CL(clCreateKernel)(program, "square", NULL);
    CL(clSetKernelArg)(kernel, 0, sizeof buffer, &buffer);
    CL(clSetKernelArg)(kernel, 1, sizeof spins, &spins);
    CL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    if (CL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, sizeof squares, squares, 0, NULL, NULL)) return 5;
    printf("%s %d %d %d %d\n", name, squares[0], squares[1], squares[2], squares[3]);

    if (!strcmp(mode, "unload")) {
        CL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
        dlclose(loader);
        // Not every loader closes its drivers, so this also gives up the loader's hold on the one in argv[2].
        void *driver = dlopen(argv[2], RTLD_NOW | RTLD_NOLOAD);
        if (!driver) return 6;
        dlclose(driver);
        dlclose(driver);
        usleep(100000);
    }
}
