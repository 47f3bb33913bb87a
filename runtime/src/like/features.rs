//! Makes a capture's list of extensions and features agree with its other answers, and fills in what its version of
//! OpenCL had no query for.

use std::collections::BTreeSet;

use davit_builtins::{FEATURES, needs};

use super::Profile;
use crate::cl::*;

/// A GPU has each of these just if none of the queries beside it gives 0.
const BY_QUERY: &[(&str, &[cl_device_info])] = &[
    ("__opencl_c_images", &[CL_DEVICE_IMAGE_SUPPORT]),
    ("__opencl_c_read_write_images", &[CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS]),
    ("__opencl_c_program_scope_global_variables", &[CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE]),
    ("__opencl_c_generic_address_space", &[CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT]),
    ("__opencl_c_work_group_collective_functions", &[CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT]),
    ("__opencl_c_pipes", &[CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_MAX_PIPE_ARGS]),
    ("__opencl_c_device_enqueue", &[CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, CL_DEVICE_MAX_ON_DEVICE_QUEUES]),
];

/// The features that each add to the atomic capabilities.
pub const ATOMIC_FEATURES: [(&str, cl_device_atomic_capabilities); 4] = [
    ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
    ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
    ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
    ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
];

/// The features whose names start so come with an extension.
const BY_EXTENSION: &[(&str, &str)] = &[
    ("__opencl_c_3d_image_writes", "cl_khr_3d_image_writes"),
    ("__opencl_c_ext_fp", "cl_ext_float_atomics"),
    ("__opencl_c_ext_image_raw10_raw12", "cl_ext_image_raw10_raw12"),
    ("__opencl_c_fp64", "cl_khr_fp64"),
    ("__opencl_c_integer_dot_product", "cl_khr_integer_dot_product"),
    ("__opencl_c_kernel_clock", "cl_khr_kernel_clock"),
];

/// The queries that give 0 on a GPU with none of these extensions or features.
const DEPENDENT: &[(needs::Need, &[cl_device_info])] = &[
    (needs::DOUBLES, &[CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE]),
    (needs::HALVES, &[CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF]),
    (needs::SUB_GROUPS, &[CL_DEVICE_MAX_NUM_SUB_GROUPS, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS]),
    (needs::PIPES, &[CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, CL_DEVICE_PIPE_MAX_PACKET_SIZE]),
    (needs::DEVICE_ENQUEUE, &[CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, CL_DEVICE_MAX_ON_DEVICE_EVENTS]),
    (needs::DEVICE_ENQUEUE, &[CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE]),
    (&["cl_khr_image2d_from_buffer"], &[CL_DEVICE_IMAGE_PITCH_ALIGNMENT, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT]),
    (&["cl_khr_integer_dot_product"], &[CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES]),
    (&["cl_khr_kernel_clock"], &[CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR]),
    (&["cl_khr_command_buffer"], &[CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR]),
    (&["cl_khr_command_buffer_mutable_dispatch"], &[CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR]),
    (
        &["cl_intel_unified_shared_memory"],
        &[
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
            CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        ],
    ),
];

/// `features` are those that the capture lists, which takes OpenCL 3.0 and a recent `clinfo`.
pub fn settle(profile: &mut Profile, mut all: BTreeSet<String>, features: Option<BTreeSet<String>>) {
    let version = profile.gpu.version;
    let is_listed = |name| features.as_ref().is_none_or(|features| features.contains(name));
    let has = |name: &'static str| {
        if let Some((_, queries)) = BY_QUERY.iter().find(|(feature, _)| *feature == name) {
            let answers: Vec<_> = queries.iter().filter_map(|&query| profile.stated(query)).collect();
            let is_implied = if features.is_some() { is_listed(name) } else { version < 300 };
            return if answers.is_empty() { is_implied } else { !answers.contains(&0) };
        }
        if let Some(&(_, bit)) = ATOMIC_FEATURES.iter().find(|(feature, _)| *feature == name) {
            return version >= 200 && is_listed(name) && profile.allows(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, bit);
        }
        if let Some((_, extension)) = BY_EXTENSION.iter().find(|(start, _)| name.starts_with(start)) {
            return all.contains(*extension) && is_listed(name);
        }
        match (name, &features) {
            ("__opencl_c_int64", _) => true,
            (_, Some(features)) => features.contains(name),
            ("__opencl_c_subgroups", None) => {
                all.contains("cl_khr_subgroups") || profile.stated(CL_DEVICE_MAX_NUM_SUB_GROUPS) > Some(0)
            }
            _ => false,
        }
    };
    let present: Vec<_> = FEATURES.iter().map(|feature| feature.name).filter(|&name| has(name)).collect();
    // Without this one, no loader would find the device.
    all.extend(present.into_iter().chain(["cl_khr_icd"]).map(String::from));
    profile.gpu.has_doubles = all.contains("cl_khr_fp64");
    profile.gpu.capabilities = Some(all);

    let gpu = &profile.gpu;
    let own = BY_QUERY.iter().filter(|(feature, _)| !gpu.has(feature)).map(|&(_, queries)| queries);
    let dependent = DEPENDENT.iter().filter(|(need, _)| !gpu.meets(need)).map(|&(_, queries)| queries);
    profile.answers.extend(own.chain(dependent).flatten().map(|&query| (query, 0)));
}
