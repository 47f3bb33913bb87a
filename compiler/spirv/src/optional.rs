//! What a module may declare only if the GPU that the device stands in for has some extension or feature.

use davit_builtins::needs::{self, Need};
use davit_clc::Gpu;
use davit_ir::{Module, Space};
use spirv::Capability::{self, *};

use crate::Result;

pub fn check_capability(gpu: &Gpu, capability: Capability) -> Result {
    let need: Need = match capability {
        AtomicFloat32AddEXT => &["__opencl_c_ext_fp32_global_atomic_add", "__opencl_c_ext_fp32_local_atomic_add"],
        AtomicFloat64AddEXT => &["__opencl_c_ext_fp64_global_atomic_add", "__opencl_c_ext_fp64_local_atomic_add"],
        AtomicFloat32MinMaxEXT => {
            &["__opencl_c_ext_fp32_global_atomic_min_max", "__opencl_c_ext_fp32_local_atomic_min_max"]
        }
        AtomicFloat64MinMaxEXT => {
            &["__opencl_c_ext_fp64_global_atomic_min_max", "__opencl_c_ext_fp64_local_atomic_min_max"]
        }
        BFloat16ConversionINTEL => &["cl_intel_bfloat16_conversions"],
        BitInstructions => &["cl_khr_extended_bit_ops"],
        DeviceEnqueue => needs::DEVICE_ENQUEUE,
        DotProduct | DotProductInput4x8Bit | DotProductInput4x8BitPacked => &["cl_khr_integer_dot_product"],
        ExpectAssumeKHR => &["cl_khr_expect_assume"],
        Float16 => needs::HALVES,
        Float64 => needs::DOUBLES,
        GenericPointer => needs::GENERIC_SPACE,
        GroupNonUniformArithmetic => &["cl_khr_subgroup_non_uniform_arithmetic"],
        GroupNonUniformBallot => &["cl_khr_subgroup_ballot"],
        GroupNonUniformClustered => &["cl_khr_subgroup_clustered_reduce"],
        GroupNonUniformRotateKHR => &["cl_khr_subgroup_rotate"],
        GroupNonUniformShuffle => &["cl_khr_subgroup_shuffle"],
        GroupNonUniformShuffleRelative => &["cl_khr_subgroup_shuffle_relative"],
        GroupNonUniformVote => &["cl_khr_subgroup_non_uniform_vote"],
        GroupNonUniform | SubgroupDispatch => needs::SUB_GROUPS,
        GroupUniformArithmeticKHR => &["cl_khr_work_group_uniform_arithmetic"],
        Groups if !gpu.meets(needs::SUB_GROUPS) => &["__opencl_c_work_group_collective_functions"],
        Image1D | ImageBasic | ImageBuffer | LiteralSampler | Sampled1D | SampledBuffer => &["__opencl_c_images"],
        ImageMipmap => &["cl_khr_mipmap_image"],
        ImageReadWrite => &["__opencl_c_read_write_images"],
        Int64Atomics => &["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"],
        Pipes => needs::PIPES,
        ShaderClockKHR => &["cl_khr_kernel_clock"],
        SubgroupBufferBlockIOINTEL | SubgroupImageBlockIOINTEL | SubgroupShuffleINTEL => &["cl_intel_subgroups"],
        _ => return Ok(()),
    };
    gpu.require(format_args!("the capability {capability:?}"), need)
}

/// Most extensions come with a capability, which is checked instead.
pub fn check_extension(gpu: &Gpu, name: &str) -> Result {
    let need: Need = match name {
        "SPV_EXT_image_raw10_raw12" => &["cl_ext_image_raw10_raw12"],
        "SPV_KHR_linkonce_odr" => &["cl_khr_spirv_linkonce_odr"],
        "SPV_KHR_no_integer_wrap_decoration" => &["cl_khr_spirv_no_integer_wrap_decoration"],
        _ => return Ok(()),
    };
    gpu.require(format_args!("the extension {name}"), need)
}

/// What no capability declares.
pub fn check_module(gpu: &Gpu, module: &Module) -> Result {
    if let Some(variable) = module.objects.values().find(|object| object.space == Space::Global) {
        gpu.require(format_args!("variable '{}'", variable.name), &["__opencl_c_program_scope_global_variables"])?;
    }
    module
        .kernels
        .iter()
        .filter_map(|it| it.required_sub_group_size)
        .try_for_each(|size| gpu.check_sub_group_size(size))
}
