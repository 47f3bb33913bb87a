//! The table through which the loader reaches every entry point, and the functions that are found by name.

use std::mem::transmute;
use std::sync::LazyLock;

use davit_runtime::sharing::direct3d;
use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::prelude::*;
use crate::{
    absent::*, apple::*, buffer::*, command_buffer::*, context::*, device::*, device_address::*, device_queue::*,
    direct3d::*, egl::*, event::*, gl::*, image::*, image_requirements::*, kernel::*, launch::*, memory::*, pipe::*,
    platform::*, program::*, queue::*, sampler::*, semaphore::*, svm::*, usm::*, variable::*,
};

type Table = cl_icd_dispatch;

/// The function of the list that is called `name`, or null.
macro_rules! by_name {
    ($name:ident: $($function:ident)*) => {
        match $name {
            $(_ if $name == stringify!($function).as_bytes() => $function as _,)*
            _ => null_mut(),
        }
    };
}

/// Defines a table whose slots have the functions of the same names, and a way to find those by name. The functions of
/// the second list only refuse, and lack their slots' types.
macro_rules! table {
    ([$($name:ident)*] [$($unlisted:ident)*]) => {
        #[allow(clippy::missing_transmute_annotations)]
        fn untagged_table() -> Table {
            // SAFETY: every parameter of those is an integer or a pointer, and none but `errcode_ret` is followed.
            unsafe { Table { $($name: Some($name),)* $($unlisted: transmute($unlisted as *const ()),)* } }
        }

        /// Any entry point, for a loader that makes its own table.
        pub fn function(name: &[u8]) -> *mut c_void {
            let in_table: *mut c_void = by_name!(name: $($name)* $($unlisted)*);
            if in_table.is_null() { extension_function(name) } else { in_table }
        }
    };
}

/// `CL_ICD2_TAG_KHR`, for 64 bits.
const ICD2_TAG: usize = 0x4F50_454E_434C_3331;

/// The tags tell a loader that knows `cl_khr_icd` 2.0 to make its own table. An older loader uses this one.
#[allow(clippy::missing_transmute_annotations)]
pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    // SAFETY: no loader calls through these two slots, since their calls have no handle to find the table by.
    unsafe {
        Table { clGetPlatformIDs: transmute(ICD2_TAG), clUnloadCompiler: transmute(ICD2_TAG), ..untagged_table() }
    }
});

table! {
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
        clRetainDeviceEXT clReleaseDeviceEXT clGetKernelSubGroupInfoKHR clGetKernelSuggestedLocalWorkSize
        clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR
        clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
        clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
        clCreateFromD3D11Texture3DKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        clGetDeviceIDsFromDX9MediaAdapterKHR clCreateFromDX9MediaSurfaceKHR clEnqueueAcquireDX9MediaSurfacesKHR
        clEnqueueReleaseDX9MediaSurfacesKHR
        clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR
    ]
    [
        clCreateSubDevicesEXT
    ]
}

pub fn extension_function(name: &[u8]) -> *mut c_void {
    let found = of_every_system(name);
    let found = if found.is_null() && davit_system::library::HAS_EGL { of_egl(name) } else { found };
    if found.is_null() && direct3d::IS_PRESENT { of_direct3d(name) } else { found }
}

fn of_egl(name: &[u8]) -> *mut c_void {
    by_name! { name:
        clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR
    }
}

fn of_direct3d(name: &[u8]) -> *mut c_void {
    by_name! { name:
        clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR
        clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR
        clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
        clCreateFromD3D11Texture3DKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR
        clGetDeviceIDsFromDX9MediaAdapterKHR clCreateFromDX9MediaSurfaceKHR clEnqueueAcquireDX9MediaSurfacesKHR
        clEnqueueReleaseDX9MediaSurfacesKHR
    }
}

fn of_every_system(name: &[u8]) -> *mut c_void {
    by_name! { name:
        clIcdGetPlatformIDsKHR clIcdGetFunctionAddressForPlatformKHR clIcdSetPlatformDispatchDataKHR
        // Not an extension, but Debian's loader asks for it this way.
        clGetPlatformInfo

        clCreateCommandQueueWithPropertiesKHR clCreateProgramWithILKHR
        clGetKernelSuggestedLocalWorkSizeKHR clTerminateContextKHR clSetKernelArgDevicePointerEXT
        clGetImageRequirementsInfoEXT

        clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLRenderbuffer
        clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        clGetGLContextInfoKHR clCreateEventFromGLsyncKHR clCreateFromGLTexture clGetGLContextInfoAPPLE

        clCreateCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR clFinalizeCommandBufferKHR
        clEnqueueCommandBufferKHR clGetCommandBufferInfoKHR clCommandBarrierWithWaitListKHR clCommandCopyBufferKHR
        clCommandCopyBufferRectKHR clCommandCopyBufferToImageKHR clCommandCopyImageKHR clCommandCopyImageToBufferKHR
        clCommandFillBufferKHR clCommandFillImageKHR clCommandNDRangeKernelKHR clCommandSVMMemcpyKHR
        clCommandSVMMemFillKHR clUpdateMutableCommandsKHR clGetMutableCommandInfoKHR clRemapCommandBufferKHR

        clCreateSemaphoreWithPropertiesKHR clRetainSemaphoreKHR clReleaseSemaphoreKHR clGetSemaphoreInfoKHR
        clEnqueueWaitSemaphoresKHR clEnqueueSignalSemaphoresKHR clGetSemaphoreHandleForTypeKHR

        clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL clMemBlockingFreeINTEL
        clGetMemAllocInfoINTEL clSetKernelArgMemPointerINTEL clEnqueueMemFillINTEL clEnqueueMemcpyINTEL
        clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL

        clEnqueueReadGlobalVariableINTEL clEnqueueWriteGlobalVariableINTEL
    }
}
