//! Device queries, sub-devices and timers.

use std::ffi::CStr;

use davit_builtins::{Capability, FEATURES};
use davit_compiler::{SUB_GROUP_SIZES, spirv};
use davit_runtime::device::{self, Device, has};
use davit_runtime::device_queue::DeviceQueue;
use davit_runtime::host::{self, machine};
use davit_runtime::like::{self, ATOMIC_FEATURES};
use davit_runtime::memory::Pipe;

use crate::like::Profiled;
use crate::platform;
use crate::prelude::*;

const FP_CONFIG: cl_device_fp_config =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// The value that the headers of OpenCL 1.2 gave to `CL_DEVICE_TERMINATE_CAPABILITY_KHR`, which clinfo asks for.
const TERMINATE_CAPABILITY_IN_1_2: cl_device_info = 0x200F;
const UNIFIED_ACCESS: cl_bitfield = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
const MAX_ARGUMENTS: u32 = 256;

fn atomic_capabilities() -> cl_device_atomic_capabilities {
    let present = ATOMIC_FEATURES.iter().filter(|(feature, _)| has(feature));
    present.fold(CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP, |all, (_, bit)| all | bit)
}

/// `value` if kernels have the extension or feature, and 0 if not.
fn with<T: Default>(capability: &str, value: T) -> T {
    if has(capability) { value } else { T::default() }
}

/// `CL_DEVICE_*_FP_ATOMIC_CAPABILITIES_EXT`: load and store, add, and min and max, in global and then in local memory.
fn float_atomics(bits: u32) -> cl_bitfield {
    let in_space = |space| {
        let feature = |kind, bit: cl_bitfield| with(&format!("__opencl_c_ext_fp{bits}_{space}_atomic_{kind}"), bit | 1);
        feature("add", 0b010) | feature("min_max", 0b100)
    };
    in_space("global") | in_space("local") << 16
}

/// The elements of this size in a vector register.
fn lanes(bytes: u32) -> u32 {
    (machine::target().vector_bytes() / bytes).min(16)
}

#[entry]
fn clGetDeviceInfo(device: cl_device_id, name: cl_device_info, query: Query) -> Result {
    let (device, query) = (Device::from_raw(device)?, Profiled { name, query: &query });
    let answer = identity(&device, name, &query)
        .or_else(|| execution(&device, name, &query))
        .or_else(|| arithmetic(name, &query))
        .or_else(|| intermediate_language(name, &query))
        .or_else(|| memory(name, &query));
    answer.unwrap_or_else(|| unknown_query(name))
}

fn identity(device: &Device, name: cl_device_info, query: &Profiled) -> Option<Result> {
    // By itself, it names the newest language with which OpenCL C 3.1 is wholly compatible, as the specification asks.
    let (version, language, languages) = match like::profile() {
        Some(profile) => (profile.gpu.version, profile.language, &profile.gpu.languages[..]),
        None => (device::VERSION, 120, &device::LANGUAGES[..]),
    };
    let languages = languages.iter().map(|&it| Capability { name: "OpenCL C", version: platform::parts(it) });
    Some(match name {
        CL_DEVICE_TYPE => query.ulong(device::device_type()),
        CL_DEVICE_NAME => query.text(device::name()),
        CL_DEVICE_VENDOR => query.text("Davit"),
        CL_DEVICE_VENDOR_ID => query.uint(0),
        CL_DEVICE_UUID => query.slice(&device.uuid()),
        CL_DRIVER_UUID => query.slice(&device::driver_uuid()),
        // Only Windows has LUIDs.
        CL_DEVICE_LUID_VALID => query.bool(false),
        CL_DEVICE_LUID => query.slice(&[0u8; CL_LUID_SIZE_KHR]),
        CL_DEVICE_NODE_MASK => query.uint(0),
        CL_DEVICE_PLATFORM => query.slice(&[platform::platform()]),
        CL_DEVICE_PROFILE => query.text(platform::PROFILE),
        CL_DEVICE_VERSION => query.text(platform::version_text(version)),
        CL_DEVICE_NUMERIC_VERSION => query.uint(platform::numeric(version)),
        CL_DRIVER_VERSION => query.text(device::driver_version()),
        CL_DEVICE_OPENCL_C_VERSION => query.text(format!("OpenCL C {} Davit", platform::dotted(language))),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => query.uint(platform::numeric(language)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => query.versions(&languages.collect::<Vec<_>>()),
        CL_DEVICE_OPENCL_C_FEATURES => query.versions(FEATURES.iter().filter(|feature| has(feature.name))),
        CL_DEVICE_EXTENSIONS => query.names(&device::extensions()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => query.versions(device::extensions()),
        CL_DEVICE_BUILT_IN_KERNELS => query.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => query.versions([]),
        // The form that the specification requires, with a date that claims no submission.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => query.text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => query.bool(true),
        CL_DEVICE_REFERENCE_COUNT => query.uint(device.reference_count()),
        CL_DEVICE_PARENT_DEVICE => query.handle_or_null(device.parent.as_ref()),
        CL_DEVICE_PARTITION_TYPE => query.slice(&device.partition),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => query.uint(device.max_sub_devices() as u32),
        CL_DEVICE_PARTITION_PROPERTIES => query.slice(&device.partition_schemes()),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => query.ulong(device.affinity_domains()),
        _ => return None,
    })
}

fn intermediate_language(name: cl_device_info, query: &Profiled) -> Option<Result> {
    let versions = like::gpu().map_or(spirv::VERSIONS, |gpu| &gpu.spirv_versions);
    let versions = versions.iter().map(|&[major, minor]| Capability { name: "SPIR-V", version: [major, minor, 0] });
    let pointers = |names: &[&CStr]| query.slice(&names.iter().map(|name| name.as_ptr()).collect::<Vec<_>>());
    Some(match name {
        CL_DEVICE_IL_VERSION => query.text(
            versions.map(|it| format!("{}_{}.{}", it.name, it.version[0], it.version[1])).collect::<Vec<_>>().join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => query.versions(&versions.collect::<Vec<_>>()),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => pointers(spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => pointers(&spirv::extensions(like::gpu())),
        CL_DEVICE_SPIRV_CAPABILITIES => {
            query.slice(&spirv::capabilities(like::gpu()).map(|it| it as cl_uint).collect::<Vec<_>>())
        }
        _ => return None,
    })
}

fn execution(device: &Device, name: cl_device_info, query: &Profiled) -> Option<Result> {
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => query.uint(device.compute_units as u32),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => query.uint(machine::processor().megahertz),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => query.uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => query.slice(&device::max_item_sizes().map(|size| size as usize)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => query.size(device::max_group_items()),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => query.size(device::preferred_group_multiple()),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => query
            .uint(with("__opencl_c_subgroups", device::max_group_items().div_ceil(SUB_GROUP_SIZES[0].into()) as u32)),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
            let sizes = like::gpu().map_or(&SUB_GROUP_SIZES[..], |gpu| &gpu.sub_group_sizes);
            query.slice(&sizes.iter().map(|&size| usize::from(size)).collect::<Vec<_>>())
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => query.bool(true),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => query.bool(true),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            query.bool(has("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => query.bool(has("__opencl_c_generic_address_space")),
        CL_DEVICE_EXECUTION_CAPABILITIES => query.ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            query.ulong(Queue::SUPPORTED)
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => query.ulong(0),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => query.ulong(crate::command_buffer::DEVICE_CAPABILITIES),
        CL_DEVICE_COMMAND_BUFFER_NUM_SYNC_DEVICES_KHR => query.uint(Device::roots().len() as u32),
        CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR => query.slice(&handles(Device::roots())),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => query.ulong(davit_runtime::command_buffer::UPDATABLE_FIELDS),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => query.slice(crate::semaphore::SEMAPHORE_TYPES),
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            query.slice(crate::semaphore::handle_types())
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => query.ulong(
            CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
        ),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => query.ulong(Queue::SUPPORTED),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            query.ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => query.uint(DeviceQueue::PREFERRED_BYTES),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => query.uint(DeviceQueue::MAX_BYTES),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => query.uint(DeviceQueue::MOST),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => query.uint(DeviceQueue::MOST_EVENTS),
        CL_DEVICE_PIPE_SUPPORT => query.bool(true),
        // Nothing limits the reservations but a pipe's capacity.
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => query.uint(MAX_ARGUMENTS),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => query.uint(Pipe::MAX_PACKET_BYTES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => query.size(davit_system::clock::resolution() as usize),
        CL_DEVICE_PRINTF_BUFFER_SIZE => query.size(davit_exec::PRINTF_BYTES),
        CL_DEVICE_MAX_PARAMETER_SIZE => query.size(4096),
        // `CL_DEVICE_TERMINATE_CAPABILITY_CONTEXT_KHR`.
        CL_DEVICE_TERMINATE_CAPABILITY_KHR | TERMINATE_CAPABILITY_IN_1_2 => query.ulong(1),
        _ => return None,
    })
}

fn arithmetic(name: cl_device_info, query: &Profiled) -> Option<Result> {
    Some(match name {
        // Work-items fill the lanes, so a kernel gains nothing from vectors of its own.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => query.uint(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => query.uint(with("cl_khr_fp64", 1)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => query.uint(with("cl_khr_fp16", 1)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => query.uint(lanes(1)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => query.uint(lanes(2)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => query.uint(lanes(4)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => query.uint(lanes(8)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => query.uint(with("cl_khr_fp64", lanes(8))),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => query.uint(with("cl_khr_fp16", lanes(4))),
        CL_DEVICE_SINGLE_FP_CONFIG => query.ulong(FP_CONFIG | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => query.ulong(with("cl_khr_fp64", FP_CONFIG)),
        CL_DEVICE_HALF_FP_CONFIG => {
            query.ulong(with("cl_khr_fp16", CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => query.ulong(atomic_capabilities()),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            query.ulong(atomic_capabilities() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => {
            query.ulong(CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED)
        }
        // None of the six kinds of product is faster than the same arithmetic written out.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => query.slice(&[CL_FALSE; 6]),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => query.ulong(float_atomics(32)),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => query.ulong(float_atomics(64)),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => query.ulong(float_atomics(16)),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => query.uint(0),
        _ => return None,
    })
}

fn memory(name: cl_device_info, query: &Profiled) -> Option<Result> {
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => query.uint(usize::BITS),
        CL_DEVICE_HOST_UNIFIED_MEMORY => query.bool(!device::has_own_memory()),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_IMAGE_SUPPORT => query.bool(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => query.bool(false),
        CL_DEVICE_GLOBAL_MEM_SIZE => query.ulong(device::memory_bytes()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => query.ulong(device::max_allocation_bytes()),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => query.uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => query.uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => query.ulong(machine::cache_bytes()),
        CL_DEVICE_LOCAL_MEM_TYPE => query.uint(if device::has_own_memory() { CL_LOCAL } else { CL_GLOBAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => query.ulong(device::local_bytes()),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => query.ulong(device::max_constant_bytes()),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            query.size(with("__opencl_c_program_scope_global_variables", 16 << 20))
        }
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => query.uint(8 * device::ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => query.uint(device::ALIGNMENT as u32),
        CL_DEVICE_SVM_CAPABILITIES => {
            let system = if device::has_system_svm() { CL_DEVICE_SVM_FINE_GRAIN_SYSTEM } else { 0 };
            query.ulong(
                CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS | system,
            )
        }
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => query.ulong(UNIFIED_ACCESS),
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            query.ulong(if device::has_system_svm() { UNIFIED_ACCESS } else { 0 })
        }
        CL_DEVICE_MAX_CONSTANT_ARGS | CL_DEVICE_MAX_SAMPLERS => query.uint(MAX_ARGUMENTS),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS => query.uint(MAX_ARGUMENTS),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => query.uint(with("__opencl_c_read_write_images", MAX_ARGUMENTS)),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => query.size(device::MAX_IMAGE_2D),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            query.size(device::MAX_IMAGE_3D)
        }
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => query.size(device::MAX_IMAGE_LAYERS),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => query.size(device::max_image_buffer_pixels()),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => query.uint(1),
        _ => return None,
    })
}

#[entry]
fn clCreateSubDevices(device: cl_device_id, properties: In<isize>, devices: OutList<cl_device_id>) -> Result {
    let device = Device::from_raw(device)?;
    let scheme = properties.get().ok_or_else(|| null("properties"))?;
    // SAFETY: each length is asked for only once the entries before it are known not to end the list.
    let first = |length| unsafe { properties.array(length) }.unwrap_or_default();
    let length = match scheme {
        0 => 1,
        CL_DEVICE_PARTITION_BY_COUNTS => (2..).find(|&length| first(length).last() == Some(&0)).unwrap_or(0) + 1,
        CL_DEVICE_PARTITION_EQUALLY | CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => 3,
        _ => 1,
    };
    // Programs often end a list of counts with just one 0, so the last terminator is supplied and not read.
    let parts = device.partition(&[first((length - 1).max(1)), &[0]].concat())?;
    devices.check_room(parts.len())?;
    devices.set(parts.into_iter().map(Object::publish));
    Ok(())
}

#[entry(also = clRetainDeviceEXT)]
fn clRetainDevice(device: cl_device_id) -> Result {
    let device = Device::from_raw(device)?;
    if device.parent.is_some() {
        device.retain();
    }
    Ok(())
}

#[entry(also = clReleaseDeviceEXT)]
fn clReleaseDevice(device: cl_device_id) -> Result {
    let device = Device::from_raw(device)?;
    if device.parent.is_some() { device.release() } else { Ok(()) }
}

#[entry]
fn clGetDeviceAndHostTimer(device: cl_device_id, device_time: Out<cl_ulong>, host_time: Out<cl_ulong>) -> Result {
    Device::from_raw(device)?;
    let (outputs, time) =
        ([device_time.required("device_timestamp")?, host_time.required("host_timestamp")?], host::now());
    outputs.iter().for_each(|output| output.set(time));
    Ok(())
}

#[entry]
fn clGetHostTimer(device: cl_device_id, host_time: Out<cl_ulong>) -> Result {
    Device::from_raw(device)?;
    host_time.required("host_timestamp")?.set(host::now());
    Ok(())
}
