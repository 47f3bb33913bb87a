//! What a GPU's profile does at the boundary: it changes the answers to queries, and takes whole calls away.

use std::ops::Deref;

use davit_builtins::needs::{self, Need};
use davit_runtime::like::{self, Profile};

use crate::prelude::*;

/// A query whose answer, if it is one number, goes through the profile.
pub struct Profiled<'q> {
    pub name: u32,
    pub query: &'q Query,
}

impl Profiled<'_> {
    pub fn uint(&self, own: cl_uint) -> Result {
        self.query.uint(like::answer(self.name, own.into()).try_into().unwrap_or(own))
    }

    pub fn ulong(&self, own: cl_ulong) -> Result {
        self.query.ulong(like::answer(self.name, own))
    }

    pub fn size(&self, own: usize) -> Result {
        self.query.size(like::answer(self.name, own as u64) as usize)
    }

    pub fn bool(&self, own: bool) -> Result {
        self.uint(own.into())
    }
}

impl Deref for Profiled<'_> {
    type Target = Query;

    fn deref(&self) -> &Query {
        self.query
    }
}

/// What a GPU must have for a call to exist.
enum Needs {
    Extension(Need),
    /// The platform's version of OpenCL, or else one of these extensions.
    Version(u16, Need),
    /// One of these bits in the answer to a query, and what a refusal calls them.
    Bits(u32, u64, &'static str),
    SpirV,
}

use Needs::*;

const GL_SHARING: Need = &["cl_khr_gl_sharing", "cl_APPLE_gl_sharing"];

/// Parts of the names of calls, of which `$` marks the end. A call needs what each row that it matches says.
const CALLS: &[(&[&str], Needs)] = &[
    (&["clEnqueueFill", "WithWaitList$", "MigrateMemObjects", "clCreateImage$"], Version(120, &[])),
    (&["clCompileProgram", "clLinkProgram", "BuiltInKernels", "KernelArgInfo", "PlatformCompiler"], Version(120, &[])),
    (&["clCreateCommandQueueWithProperties"], Version(200, &["cl_khr_create_command_queue"])),
    (&["clCreateSamplerWithProperties"], Version(200, &[])),
    (&["clSetKernelExecInfo"], Version(200, &["cl_intel_unified_shared_memory"])),
    (&["clCloneKernel", "SVMMigrateMem", "clSetDefaultDeviceCommandQueue"], Version(210, &[])),
    (&["clCreateBufferWithProperties", "clCreateImageWithProperties"], Version(300, &[])),
    (&["clSetContextDestructorCallback"], Version(300, &[])),
    (&["SuggestedLocalWorkSize"], Version(310, &["cl_khr_suggested_local_work_size"])),
    (&["SVM"], Bits(CL_DEVICE_SVM_CAPABILITIES, !0, "shared virtual memory")),
    (&["HostTimer"], Bits(CL_PLATFORM_HOST_TIMER_RESOLUTION, !0, "a host timer")),
    (&["NativeKernel"], Bits(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_NATIVE_KERNEL, "CL_EXEC_NATIVE_KERNEL")),
    (
        &["clSetDefaultDeviceCommandQueue"],
        Bits(
            CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
            CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT,
            "CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT",
        ),
    ),
    (&["clCreateProgramWithIL", "SpecializationConstant"], SpirV),
    (&["clCreatePipe"], Extension(needs::PIPES)),
    (&["SubGroupInfo"], Extension(needs::SUB_GROUPS)),
    (&["clCreateImage", "clCreateSampler"], Extension(&["__opencl_c_images"])),
    (&["ImageRequirements"], Extension(&["cl_ext_image_requirements_info"])),
    (&["DevicePointerEXT"], Extension(&["cl_ext_buffer_device_address"])),
    (&["clTerminateContext"], Extension(&["cl_khr_terminate_context"])),
    (&["CommandBuffer", "clCommand"], Extension(&["cl_khr_command_buffer"])),
    (&["MutableCommand"], Extension(&["cl_khr_command_buffer_mutable_dispatch"])),
    (&["RemapCommandBuffer"], Extension(&["cl_khr_command_buffer_multi_device"])),
    (&["Semaphore"], Extension(&["cl_khr_semaphore"])),
    (&["GlobalVariableINTEL"], Extension(&["cl_intel_global_variable_access"])),
    (
        &["MemAlloc", "FreeINTEL", "MemPointerINTEL", "MemFillINTEL", "MemcpyINTEL", "MemINTEL", "MemAdviseINTEL"],
        Extension(&["cl_intel_unified_shared_memory"]),
    ),
    (&["FromGL", "clGetGL", "AcquireGL", "ReleaseGL"], Extension(GL_SHARING)),
    (&["FromGLsync"], Extension(&["cl_khr_gl_event"])),
    (&["EGLImage", "EGLObjects"], Extension(&["cl_khr_egl_image"])),
    (&["EGLSync"], Extension(&["cl_khr_egl_event"])),
    (&["D3D10"], Extension(&["cl_khr_d3d10_sharing"])),
    (&["D3D11"], Extension(&["cl_khr_d3d11_sharing"])),
    (&["DX9"], Extension(&["cl_khr_dx9_media_sharing"])),
];

impl Needs {
    /// Those that the GPU lacks, in words.
    fn unmet(&self, profile: &Profile) -> Option<String> {
        let gpu = &profile.gpu;
        match *self {
            Extension(need) => (!gpu.meets(need)).then(|| need.join(" or ")),
            Version(version, need) => (profile.platform_version < version && !gpu.meets(need))
                .then(|| [&[&*format!("OpenCL {}", crate::platform::dotted(version))], need].concat().join(" or ")),
            Bits(query, bits, words) => (!profile.allows(query, bits)).then(|| words.into()),
            SpirV => gpu.spirv_versions.is_empty().then(|| "SPIR-V".into()),
        }
    }
}

/// Refuses a call that the GPU does not have.
#[inline]
pub fn check_call(call: &str) -> Result {
    like::profile().map_or(Ok(()), |profile| check_call_under(profile, call))
}

#[inline(never)]
fn check_call_under(profile: &Profile, call: &str) -> Result {
    let has = |part: &&str| part.strip_suffix('$').map_or_else(|| call.contains(part), |end| call.ends_with(end));
    let mut rows = CALLS.iter().filter(|(parts, _)| parts.iter().any(has));
    match rows.find_map(|(_, needs)| needs.unmet(profile)) {
        Some(needed) => fail!(CL_INVALID_OPERATION, "{}", profile.gpu.refusal(call, needed)),
        None => Ok(()),
    }
}

/// Refuses a launch of no work-items, if the GPU is too old for that.
pub fn check_global_size(global: [u64; 3]) -> Result {
    match like::gpu().filter(|gpu| gpu.version < 210 && global.contains(&0)) {
        Some(gpu) => {
            fail!(CL_INVALID_GLOBAL_WORK_SIZE, "{}", gpu.refusal("a global size that is null or has a 0", "OpenCL 2.1"))
        }
        None => Ok(()),
    }
}

/// Refuses a property of a context that belongs to an extension which the GPU lacks.
pub fn check_context_property(name: cl_context_properties, value: cl_context_properties) -> Result {
    let need: Need = match name {
        crate::context::TERMINATE => &["cl_khr_terminate_context"],
        crate::context::MEMORY_INITIALIZE => &["cl_khr_initialize_memory"],
        _ if crate::gl::is_property(name) && value != 0 => GL_SHARING,
        _ => return Ok(()),
    };
    like::require(format_args!("the property {name:#x}"), need, CL_INVALID_PROPERTY)
}
