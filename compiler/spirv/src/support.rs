//! What a module may declare. The device's queries answer from these tables.

use std::ffi::CStr;

use davit_clc::Gpu;
use spirv::Capability::{self, *};

use crate::optional;

/// Major and minor, oldest first.
pub const VERSIONS: &[[u32; 2]] = &[[1, 0], [1, 1], [1, 2], [1, 3], [1, 4], [1, 5], [1, 6]];

/// The first has the built-in functions. The instructions of the rest only describe the program.
pub const INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std", c"OpenCL.DebugInfo.100", c"DebugInfo", c"SPIRV.debug"];

pub const EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_arithmetic_fence",
    c"SPV_EXT_image_raw10_raw12",
    c"SPV_EXT_optnone",
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_GOOGLE_decorate_string",
    c"SPV_GOOGLE_user_type",
    c"SPV_INTEL_arithmetic_fence",
    c"SPV_INTEL_bfloat16_conversion",
    c"SPV_INTEL_cache_controls",
    c"SPV_INTEL_debug_module",
    c"SPV_INTEL_fp_fast_math_mode",
    c"SPV_INTEL_fpga_buffer_location",
    c"SPV_INTEL_fpga_cluster_attributes",
    c"SPV_INTEL_fpga_dsp_control",
    c"SPV_INTEL_fpga_invocation_pipelining_attributes",
    c"SPV_INTEL_fpga_loop_controls",
    c"SPV_INTEL_fpga_memory_accesses",
    c"SPV_INTEL_fpga_memory_attributes",
    c"SPV_INTEL_fpga_reg",
    c"SPV_INTEL_global_variable_host_access",
    c"SPV_INTEL_kernel_attributes",
    c"SPV_INTEL_long_composites",
    c"SPV_INTEL_loop_fuse",
    c"SPV_INTEL_maximum_registers",
    c"SPV_INTEL_memory_access_aliasing",
    c"SPV_INTEL_optnone",
    c"SPV_INTEL_runtime_aligned",
    c"SPV_INTEL_subgroup_buffer_prefetch",
    c"SPV_INTEL_subgroups",
    c"SPV_INTEL_unstructured_loop_controls",
    c"SPV_INTEL_usm_storage_classes",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_float_controls",
    c"SPV_KHR_float_controls2",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_non_semantic_info",
    c"SPV_KHR_relaxed_extended_instruction",
    c"SPV_KHR_shader_clock",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

/// What a module may declare although no query lists it. The first works only up to 64 bits, which is all that
/// optimisers make of plain C++. The second is a draft that DPC++ uses, and Khronos has not registered.
const UNLISTED: [(&CStr, u32); 2] = [
    (c"SPV_INTEL_arbitrary_precision_integers", ArbitraryPrecisionIntegersALTERA as u32),
    (c"SPV_INTEL_global_variable_decorations", 6146),
];

pub(crate) fn takes_extension(name: &str) -> bool {
    lists(EXTENSIONS, name) || lists(&UNLISTED.map(|(name, _)| name), name)
}

pub(crate) fn takes_capability(number: u32) -> bool {
    let listed = capabilities(None).map(|it| it as u32);
    listed.chain(UNLISTED.map(|(_, number)| number)).any(|it| it == number)
}

/// Those that the device has while it stands in for `gpu`.
pub fn capabilities(gpu: Option<&Gpu>) -> impl Iterator<Item = Capability> {
    let is_left = move |&it: &Capability| gpu.is_none_or(|gpu| optional::check_capability(gpu, it).is_ok());
    CAPABILITIES.iter().chain(HINTS).copied().filter(is_left)
}

/// Likewise.
pub fn extensions(gpu: Option<&Gpu>) -> Vec<&'static CStr> {
    let is_left = |it: &&CStr| gpu.is_none_or(|gpu| optional::check_extension(gpu, &it.to_string_lossy()).is_ok());
    EXTENSIONS.iter().copied().filter(is_left).collect()
}

const CAPABILITIES: &[Capability] = &[
    Addresses,
    AtomicFloat32AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64AddEXT,
    AtomicFloat64MinMaxEXT,
    BFloat16ConversionINTEL,
    BitInstructions,
    DenormPreserve,
    DeviceEnqueue,
    DotProduct,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    ExpectAssumeKHR,
    Float16,
    Float16Buffer,
    Float64,
    GenericPointer,
    GlobalVariableHostAccessINTEL,
    GroupNonUniform,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformClustered,
    GroupNonUniformRotateKHR,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformVote,
    GroupUniformArithmeticKHR,
    Groups,
    Image1D,
    ImageBasic,
    ImageBuffer,
    ImageMipmap,
    ImageReadWrite,
    Int16,
    Int64,
    Int64Atomics,
    Int8,
    Kernel,
    Linkage,
    LiteralSampler,
    LongCompositesINTEL,
    Pipes,
    RoundingModeRTE,
    Sampled1D,
    SampledBuffer,
    ShaderClockKHR,
    SignedZeroInfNanPreserve,
    SubgroupBufferBlockIOINTEL,
    SubgroupDispatch,
    SubgroupImageBlockIOINTEL,
    SubgroupShuffleINTEL,
    Vector16,
];

/// A module means the same with what these allow as without it.
const HINTS: &[Capability] = &[
    ArithmeticFenceEXT,
    CacheControlsINTEL,
    DebugInfoModuleINTEL,
    FPFastMathModeINTEL,
    FPGABufferLocationALTERA,
    FPGAClusterAttributesALTERA,
    FPGAClusterAttributesV2ALTERA,
    FPGADSPControlALTERA,
    FPGAInvocationPipeliningAttributesALTERA,
    FPGAKernelAttributesINTEL,
    FPGAKernelAttributesv2INTEL,
    FPGALoopControlsALTERA,
    FPGAMemoryAccessesALTERA,
    FPGAMemoryAttributesALTERA,
    FPGARegALTERA,
    FloatControls2,
    KernelAttributesINTEL,
    LoopFuseALTERA,
    MemoryAccessAliasingINTEL,
    OptNoneEXT,
    RegisterLimitsINTEL,
    RuntimeAlignedAttributeALTERA,
    SubgroupBufferPrefetchINTEL,
    USMStorageClassesALTERA,
    UniformDecoration,
    UnstructuredLoopControlsINTEL,
];

pub(crate) fn lists(table: &[&CStr], name: &str) -> bool {
    table.iter().any(|it| it.to_bytes() == name.as_bytes())
}
