//! The extensions and optional features of OpenCL C that work.

/// An extension or an optional feature of OpenCL C that works. Each is a macro in kernels, and the device lists it.
pub struct Capability {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
}

const fn extension(name: &'static str) -> Capability {
    Capability { name, version: [1, 0, 0] }
}

const fn feature(name: &'static str) -> Capability {
    Capability { name, version: [3, 0, 0] }
}

/// The extensions that concern the language or the library. The runtime adds those that concern only the API.
pub const EXTENSIONS: &[Capability] = &[
    extension("cl_khr_3d_image_writes"),
    extension("cl_khr_async_work_group_copy_fence"),
    extension("cl_khr_byte_addressable_store"),
    extension("cl_khr_depth_images"),
    extension("cl_khr_device_enqueue_local_arg_types"),
    extension("cl_khr_extended_async_copies"),
    extension("cl_khr_extended_bit_ops"),
    extension("cl_khr_fp16"),
    extension("cl_khr_fp64"),
    extension("cl_khr_gl_depth_images"),
    extension("cl_khr_gl_msaa_sharing"),
    extension("cl_khr_global_int32_base_atomics"),
    extension("cl_khr_global_int32_extended_atomics"),
    extension("cl_khr_int64_base_atomics"),
    extension("cl_khr_int64_extended_atomics"),
    Capability { name: "cl_khr_integer_dot_product", version: [2, 0, 0] },
    extension("cl_khr_kernel_clock"),
    extension("cl_khr_local_int32_base_atomics"),
    extension("cl_khr_local_int32_extended_atomics"),
    extension("cl_khr_mipmap_image"),
    extension("cl_khr_mipmap_image_writes"),
    extension("cl_khr_srgb_image_writes"),
    extension("cl_khr_subgroup_ballot"),
    extension("cl_khr_subgroup_clustered_reduce"),
    extension("cl_khr_subgroup_extended_types"),
    extension("cl_khr_subgroup_non_uniform_arithmetic"),
    extension("cl_khr_subgroup_non_uniform_vote"),
    extension("cl_khr_subgroup_rotate"),
    extension("cl_khr_subgroup_shuffle"),
    extension("cl_khr_subgroup_shuffle_relative"),
    extension("cl_khr_subgroups"),
    extension("cl_khr_work_group_uniform_arithmetic"),
    extension("cl_ext_float_atomics"),
    extension("cl_ext_image_raw10_raw12"),
    extension("cl_intel_bfloat16_conversions"),
    extension("cl_intel_required_subgroup_size"),
    extension("cl_intel_subgroup_local_block_io"),
    extension("cl_intel_subgroups"),
    extension("cl_intel_subgroups_char"),
    extension("cl_intel_subgroups_long"),
    Capability { name: "cl_intel_subgroups_short", version: [1, 1, 0] },
];

/// The `__opencl_c_*` features.
pub const FEATURES: &[Capability] = &[
    feature("__opencl_c_3d_image_writes"),
    feature("__opencl_c_atomic_order_acq_rel"),
    feature("__opencl_c_atomic_order_seq_cst"),
    feature("__opencl_c_atomic_scope_all_devices"),
    feature("__opencl_c_atomic_scope_device"),
    feature("__opencl_c_device_enqueue"),
    feature("__opencl_c_fp64"),
    feature("__opencl_c_generic_address_space"),
    feature("__opencl_c_images"),
    feature("__opencl_c_int64"),
    feature("__opencl_c_integer_dot_product_input_4x8bit"),
    feature("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    feature("__opencl_c_kernel_clock_scope_device"),
    feature("__opencl_c_kernel_clock_scope_sub_group"),
    feature("__opencl_c_kernel_clock_scope_work_group"),
    feature("__opencl_c_pipes"),
    feature("__opencl_c_program_scope_global_variables"),
    feature("__opencl_c_read_write_images"),
    feature("__opencl_c_subgroups"),
    feature("__opencl_c_work_group_collective_functions"),
    feature("__opencl_c_ext_fp32_global_atomic_add"),
    feature("__opencl_c_ext_fp32_global_atomic_min_max"),
    feature("__opencl_c_ext_fp32_local_atomic_add"),
    feature("__opencl_c_ext_fp32_local_atomic_min_max"),
    feature("__opencl_c_ext_fp64_global_atomic_add"),
    feature("__opencl_c_ext_fp64_global_atomic_min_max"),
    feature("__opencl_c_ext_fp64_local_atomic_add"),
    feature("__opencl_c_ext_fp64_local_atomic_min_max"),
    feature("__opencl_c_ext_image_raw10_raw12"),
];
