"""Mip levels: the Lod and Grad operands, and the queries."""

import pyopencl as cl
import pytest
from conftest import from_clang, run, tool

SOURCE = """
kernel void paint(global int *out, write_only image2d_array_t image) {
    int i = get_global_id(0), lod = i >> 6;
    write_imagef(image, (int4)(i & 7, i >> 3 & 3, i >> 5 & 1, 0), lod, (float4)(1000 * lod + (i & 63)));
    out[i] = get_image_num_mip_levels(image);
}
kernel void k(global int *out, read_only image2d_array_t image, sampler_t sampler) {
    int i = get_global_id(0);
    float4 at = (float4)(i / 16.0f, 0.6f, i & 1, 0);
    out[i] = read_imagef(image, sampler, at).x;
    out[16 + i] = read_imagef(image, sampler, at, i / 4.0f).x;
    out[32 + i] = read_imagef(image, sampler, at, (float2)(i / 16.0f, 0), (float2)(0.1f, 0.3f)).x;
}
"""

# What OpenCL C cannot say: a level's size, and a level read with no sampler, or with whole coordinates.
ASSEMBLY = """
OpCapability Addresses
OpCapability Kernel
OpCapability Float16
OpCapability ImageBasic
OpCapability ImageMipmap
OpCapability ImageReadWrite
OpCapability LiteralSampler
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
%void = OpTypeVoid
%int = OpTypeInt 32 0
%half = OpTypeFloat 16
%float = OpTypeFloat 32
%int3 = OpTypeVector %int 3
%int4 = OpTypeVector %int 4
%half4 = OpTypeVector %half 4
%float4 = OpTypeVector %float 4
%global = OpTypePointer CrossWorkgroup %int4
%read = OpTypeImage %void 2D 0 1 0 0 Unknown ReadOnly
%both = OpTypeImage %void 2D 0 1 0 0 Unknown ReadWrite
%sampler = OpTypeSampler
%sampled = OpTypeSampledImage %read
%signature = OpTypeFunction %void %global %read %both
%n1 = OpConstant %int 1
%n3 = OpConstant %int 3
%f1 = OpConstant %float 1
%at = OpConstantComposite %int3 %n1 %n1 %n1
%nearest = OpConstantSampler %sampler None 0 Nearest
%k = OpFunction %void None %signature
%out = OpFunctionParameter %global
%from = OpFunctionParameter %read
%to = OpFunctionParameter %both
%entry = OpLabel
%size = OpImageQuerySizeLod %int3 %from %n3
%levels = OpImageQueryLevels %int %from
%sizes = OpCompositeConstruct %int4 %size %levels
OpStore %out %sizes
%pair = OpSampledImage %sampled %from %nearest
%narrow = OpImageSampleExplicitLod %half4 %pair %at Lod %f1
OpImageWrite %to %at %narrow Lod %n1
%colour = OpImageRead %float4 %to %at Lod %n1
%whole = OpConvertFToS %int4 %colour
%second = OpPtrAccessChain %global %out %n1
OpStore %second %whole
OpReturn
OpFunctionEnd
"""


def pyramid(context):
    description = cl.ImageDescriptor()
    description.image_type, description.shape = cl.mem_object_type.IMAGE2D_ARRAY, (8, 4, 2)
    description.pitches, description.array_size, description.num_mip_levels = (0, 0), 2, 4
    return cl.Image(context, 0, cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT), desc=description)


def painted(program):
    image = pyramid(program.context)
    assert run(program, "paint", 256, 256, given=[image]) == [4] * 256
    return image


def samples(program):
    sampler = cl.Sampler(program.context, [cl.sampler_info.MIP_FILTER_MODE_KHR, cl.filter_mode.LINEAR])
    return run(program, count=48, items=16, given=[painted(program), sampler])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_levels_are_those_of_the_source(context, level):
    expected = samples(cl.Program(context, SOURCE).build())
    assert {it // 1000 for it in expected[16:32]} == {0, 1, 2, 3}
    assert samples(cl.Program(context, from_clang(SOURCE, level)).build()) == expected


def test_operands_that_source_lacks(context):
    program = cl.Program(context, tool("spirv-as", "--target-env", "spv1.2", text=ASSEMBLY.encode())).build()
    images = [painted(cl.Program(context, SOURCE).build()), pyramid(context)]
    assert run(program, count=8, given=images) == [1, 1, 2, 4, 1041, 0, 0, 1]
