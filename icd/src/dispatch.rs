//! The table through which the loader reaches every entry point, and the functions that are found by name.

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::prelude::*;
use crate::{
    absent::*, buffer::*, command_buffer::*, context::*, device::*, event::*, gl::*, image::*, kernel::*, launch::*,
    memory::*, platform::*, program::*, queue::*, sampler::*, svm::*, usm::*,
};

pub type Table = cl_icd_dispatch;

/// Fills the slots of the first list with the functions of the same names.
macro_rules! table {
    ([$($name:ident)*] $($others:tt)*) => { Table { $($name: Some($name),)* $($others)* } };
}

pub static TABLE: Table = table! {
    [
        clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateContextFromType
        clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue clRetainCommandQueue
        clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty clCreateBuffer clCreateImage2D
        clCreateImage3D clRetainMemObject clReleaseMemObject clGetSupportedImageFormats clGetMemObjectInfo
        clGetImageInfo clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo clCreateProgramWithSource
        clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram clUnloadCompiler clGetProgramInfo
        clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg
        clGetKernelInfo clGetKernelWorkGroupInfo clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent
        clGetEventProfilingInfo clFlush clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer
        clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
        clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueNDRangeKernel clEnqueueTask
        clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier clGetExtensionFunctionAddress
        clSetEventCallback clCreateSubBuffer clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus
        clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect clCreateSubDevices clRetainDevice
        clReleaseDevice clCreateImage clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram
        clUnloadPlatformCompiler clGetKernelArgInfo clEnqueueFillBuffer clEnqueueFillImage clEnqueueMigrateMemObjects
        clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList clGetExtensionFunctionAddressForPlatform
        clCreateCommandQueueWithProperties clCreatePipe clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree
        clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap clCreateSamplerWithProperties
        clSetKernelArgSVMPointer clSetKernelExecInfo clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem
        clGetDeviceAndHostTimer clGetHostTimer clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue
        clSetProgramReleaseCallback clSetProgramSpecializationConstant clCreateBufferWithProperties
        clCreateImageWithProperties clSetContextDestructorCallback
        clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLRenderbuffer
        clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR
        clCreateEventFromGLsyncKHR clCreateFromGLTexture
    ]
    clGetDeviceIDsFromD3D10KHR: unlisted!(clGetDeviceIDsFromD3D10KHR: "Direct3D"),
    clCreateFromD3D10BufferKHR: unlisted!(clCreateFromD3D10BufferKHR(_a, _b): "Direct3D"),
    clCreateFromD3D10Texture2DKHR: unlisted!(clCreateFromD3D10Texture2DKHR(_a, _b, _c): "Direct3D"),
    clCreateFromD3D10Texture3DKHR: unlisted!(clCreateFromD3D10Texture3DKHR(_a, _b, _c): "Direct3D"),
    clEnqueueAcquireD3D10ObjectsKHR: unlisted!(clEnqueueAcquireD3D10ObjectsKHR: "Direct3D"),
    clEnqueueReleaseD3D10ObjectsKHR: unlisted!(clEnqueueReleaseD3D10ObjectsKHR: "Direct3D"),
    clCreateSubDevicesEXT: unlisted!(clCreateSubDevicesEXT: "cl_ext_device_fission"),
    clRetainDeviceEXT: Some(clRetainDevice),
    clReleaseDeviceEXT: Some(clReleaseDevice),
    clGetDeviceIDsFromD3D11KHR: unlisted!(clGetDeviceIDsFromD3D11KHR: "Direct3D"),
    clCreateFromD3D11BufferKHR: unlisted!(clCreateFromD3D11BufferKHR(_a, _b): "Direct3D"),
    clCreateFromD3D11Texture2DKHR: unlisted!(clCreateFromD3D11Texture2DKHR(_a, _b, _c): "Direct3D"),
    clCreateFromD3D11Texture3DKHR: unlisted!(clCreateFromD3D11Texture3DKHR(_a, _b, _c): "Direct3D"),
    clCreateFromDX9MediaSurfaceKHR: unlisted!(clCreateFromDX9MediaSurfaceKHR(_a, _b, _c, _d): "DirectX 9 media"),
    clEnqueueAcquireD3D11ObjectsKHR: unlisted!(clEnqueueAcquireD3D11ObjectsKHR: "Direct3D"),
    clEnqueueReleaseD3D11ObjectsKHR: unlisted!(clEnqueueReleaseD3D11ObjectsKHR: "Direct3D"),
    clGetDeviceIDsFromDX9MediaAdapterKHR: unlisted!(clGetDeviceIDsFromDX9MediaAdapterKHR: "DirectX 9 media"),
    clEnqueueAcquireDX9MediaSurfacesKHR: unlisted!(clEnqueueAcquireDX9MediaSurfacesKHR: "DirectX 9 media"),
    clEnqueueReleaseDX9MediaSurfacesKHR: unlisted!(clEnqueueReleaseDX9MediaSurfacesKHR: "DirectX 9 media"),
    clCreateFromEGLImageKHR: unlisted!(clCreateFromEGLImageKHR(_a, _b, _c, _d): "EGL images and syncs"),
    clEnqueueAcquireEGLObjectsKHR: unlisted!(clEnqueueAcquireEGLObjectsKHR: "EGL images and syncs"),
    clEnqueueReleaseEGLObjectsKHR: unlisted!(clEnqueueReleaseEGLObjectsKHR: "EGL images and syncs"),
    clCreateEventFromEGLSyncKHR: unlisted!(clCreateEventFromEGLSyncKHR(_a, _b): "EGL images and syncs"),
    clGetKernelSubGroupInfoKHR: Some(clGetKernelSubGroupInfo),
    clGetKernelSuggestedLocalWorkSize: Some(clGetKernelSuggestedLocalWorkSizeKHR),
};

/// The function of the list that is called `name`, or null.
macro_rules! by_name {
    ($name:ident: $($function:ident)*) => {
        match $name {
            $(_ if $name == stringify!($function).as_bytes() => $function as _,)*
            _ => null_mut(),
        }
    };
}

pub fn extension_function(name: &[u8]) -> *mut c_void {
    match name {
        b"clIcdGetPlatformIDsKHR" => clGetPlatformIDs as _,
        // Not an extension, but Debian's loader asks for it this way.
        b"clGetPlatformInfo" => clGetPlatformInfo as _,
        b"clCreateCommandQueueWithPropertiesKHR" => clCreateCommandQueueWithProperties as _,
        b"clCreateProgramWithILKHR" => clCreateProgramWithIL as _,
        _ => by_name! { name:
            clGetKernelSuggestedLocalWorkSizeKHR clTerminateContextKHR

            clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLRenderbuffer
            clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
            clGetGLContextInfoKHR clCreateEventFromGLsyncKHR clCreateFromGLTexture

            clCreateCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR clFinalizeCommandBufferKHR
            clEnqueueCommandBufferKHR clGetCommandBufferInfoKHR clCommandBarrierWithWaitListKHR clCommandCopyBufferKHR
            clCommandCopyBufferRectKHR clCommandCopyBufferToImageKHR clCommandCopyImageKHR clCommandCopyImageToBufferKHR
            clCommandFillBufferKHR clCommandFillImageKHR clCommandNDRangeKernelKHR clCommandSVMMemcpyKHR
            clCommandSVMMemFillKHR

            clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL clMemBlockingFreeINTEL
            clGetMemAllocInfoINTEL clSetKernelArgMemPointerINTEL clEnqueueMemFillINTEL clEnqueueMemcpyINTEL
            clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL
        },
    }
}
