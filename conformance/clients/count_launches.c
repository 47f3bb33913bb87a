// A layer for the ICD loader that adds a byte to the file $LAUNCH_LOG for each kernel that a driver accepts.
// Several applications fall back to their own CPU code in silence, and this shows that they did not.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch own;
static int launch_log;

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                      const size_t *size, const size_t *group, cl_uint waits, const cl_event *wait_list,
                      cl_event *event) {
    cl_int status =
        below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, size, group, waits, wait_list, event);
    if (status == CL_SUCCESS && write(launch_log, ".", 1) != 1) abort();
    return status;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out) {
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && size < sizeof version)) return CL_INVALID_VALUE;
    if (value) memcpy(value, &version, sizeof version);
    if (size_out) *size_out = sizeof version;
    return CL_SUCCESS;
}

// The loader fills the entries that are left null with those of the layer below.
cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out,
                   const cl_icd_dispatch **dispatch_out) {
    launch_log = open(getenv("LAUNCH_LOG"), O_WRONLY | O_APPEND);
    below = target;
    own.clEnqueueNDRangeKernel = enqueue;
    *entries_out = sizeof own / sizeof(void *);
    *dispatch_out = &own;
    return CL_SUCCESS;
}
