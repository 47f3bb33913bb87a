//! What a module may declare. The device's queries answer from these tables.

use std::ffi::CStr;

use spirv::Capability::{self, *};

/// Major and minor, oldest first.
pub const VERSIONS: &[[u32; 2]] = &[[1, 0], [1, 1], [1, 2], [1, 3], [1, 4]];

/// The first has the built-in functions. The instructions of the rest only describe the program.
pub const INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std", c"OpenCL.DebugInfo.100", c"DebugInfo", c"SPIRV.debug"];

pub const EXTENSIONS: &[&CStr] = &[
    c"SPV_EXT_shader_atomic_float_add",
    c"SPV_EXT_shader_atomic_float_min_max",
    c"SPV_KHR_bit_instructions",
    c"SPV_KHR_expect_assume",
    c"SPV_KHR_integer_dot_product",
    c"SPV_KHR_linkonce_odr",
    c"SPV_KHR_no_integer_wrap_decoration",
    c"SPV_KHR_non_semantic_info",
    c"SPV_KHR_shader_clock",
    c"SPV_KHR_subgroup_rotate",
    c"SPV_KHR_uniform_group_instructions",
];

pub fn capabilities(has_doubles: bool) -> impl Iterator<Item = Capability> {
    let need_doubles = [Float64, AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT];
    CAPABILITIES.iter().copied().filter(move |it| has_doubles || !need_doubles.contains(it))
}

const CAPABILITIES: &[Capability] = &[
    Addresses,
    AtomicFloat32AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64AddEXT,
    AtomicFloat64MinMaxEXT,
    BitInstructions,
    DotProduct,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    ExpectAssumeKHR,
    Float16,
    Float16Buffer,
    Float64,
    GenericPointer,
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
    ImageReadWrite,
    Int16,
    Int64,
    Int64Atomics,
    Int8,
    Kernel,
    Linkage,
    LiteralSampler,
    Sampled1D,
    SampledBuffer,
    ShaderClockKHR,
    SubgroupDispatch,
    Vector16,
];

pub(crate) fn lists(table: &[&CStr], name: &str) -> bool {
    table.iter().any(|it| it.to_bytes() == name.as_bytes())
}
