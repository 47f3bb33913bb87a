"""Modules in assembly, for what clang never writes: rare instructions, specialisation and damage."""

import random
import subprocess

import numpy as np
import pyopencl as cl
import pytest
from conftest import BUILT, assemble, run

NUMBERS = "".join(f"%n{name} = OpConstant %int {value % 2**32}\n" for name, value in {1: 1, 3: 3, "_7": -7}.items())


def test_remainders_carries_and_wide_products(context):
    body = """
        %mod = OpSMod %int %n_7 %n3
        %rem = OpSRem %int %n_7 %n3
        %real = OpFMod %float %f_7 %f3
        %fmod = OpConvertFToS %int %real
        %sum = OpIAddCarry %pair %n_7 %n_7
        %carry = OpCompositeExtract %int %sum 1
        %difference = OpISubBorrow %pair %n3 %n1
        %borrow = OpCompositeExtract %int %difference 1
        %product = OpUMulExtended %pair %n_7 %n3
        %high = OpCompositeExtract %int %product 1
        %saturated = OpSatConvertSToU %int %n_7
        %field = OpBitFieldSExtract %int %n_7 %n1 %n3
        %dot = OpSUDot %int %n_7 %n3 PackedVectorFormat4x8Bit
    """
    types = "%pair = OpTypeStruct %int %int\n%f_7 = OpConstant %float -7\n%f3 = OpConstant %float 3\n"
    results = ["%mod", "%rem", "%fmod", "%carry", "%borrow", "%high", "%saturated", "%field", "%dot"]
    program = cl.Program(context, assemble(body, NUMBERS + types, results=results)).build()
    assert run(program, count=9) == [2, -1, 2, 1, 0, 2, 0, -4, -21]


def test_phis_of_structs_swap_and_blocks_come_in_any_order(context):
    body = """
        OpBranch %loop
        %after = OpLabel
        %first = OpCompositeExtract %int %a 0
        %second = OpCompositeExtract %int %b 0
        OpBranch %end
        %loop = OpLabel
        %a = OpPhi %box %one %entry %b %loop
        %b = OpPhi %box %three %entry %a %loop
        %again = OpPhi %bool %true %entry %false %loop
        OpBranchConditional %again %loop %after
        %end = OpLabel
    """
    declarations = """%box = OpTypeStruct %int
        %one = OpConstantComposite %box %n1
        %three = OpConstantComposite %box %n3
        %true = OpConstantTrue %bool
        %false = OpConstantFalse %bool"""
    program = cl.Program(context, assemble(body, NUMBERS + declarations, results=["%first", "%second"])).build()
    assert run(program, count=2) == [3, 1]


def test_a_parameter_by_value_is_a_copy_even_if_the_callee_never_writes_it(context):
    notes = "OpDecorate %copy FuncParamAttr ByVal\nOpDecorate %copy FuncParamAttr NoWrite"
    declarations = """%private = OpTypePointer Function %int
        %reads = OpTypeFunction %int %private %private
        %change_then_read = OpFunction %int None %reads
        %copy = OpFunctionParameter %private
        %original = OpFunctionParameter %private
        %start = OpLabel
        OpStore %original %n3
        %kept = OpLoad %int %copy
        OpReturnValue %kept
        OpFunctionEnd"""
    body = """%variable = OpVariable %private Function %n1
        %seen = OpFunctionCall %int %change_then_read %variable %variable
        %changed = OpLoad %int %variable"""
    module = assemble(body, NUMBERS + declarations, notes, results=["%seen", "%changed"])
    assert run(cl.Program(context, module).build(), count=2) == [1, 3]


@pytest.mark.parametrize("note", ["OpDecorate %out Volatile", "OpMemberDecorate %box 0 Volatile"])
def test_volatile_memory_stays_so_through_derived_pointers(tmp_path, note):
    body = """
        %boxes = OpBitcast %pointer %out
        %flag = OpPtrAccessChain %global %boxes %n1 %n0
        OpBranch %loop
        %loop = OpLabel
        %seen = OpLoad %int %flag
        %waits = OpIEqual %bool %seen %n0
        OpBranchConditional %waits %loop %end
        %end = OpLabel
    """
    types = "%n0 = OpConstant %int 0\n%box = OpTypeStruct %int\n%pointer = OpTypePointer CrossWorkgroup %box"
    (tmp_path / "k.spv").write_bytes(assemble(body, NUMBERS + types, note))
    report = subprocess.check_output([BUILT / "davit", "build", tmp_path / "k.spv", "--explain"], text=True)
    assert "volatile read" in report


def specialisable():
    declarations = """%given = OpSpecConstant %int 4
        %flag = OpSpecConstantFalse %bool
        %length = OpSpecConstantOp %int IMul %given %n3
        %chosen = OpSpecConstantOp %int Select %flag %n_7 %n1
        %int2 = OpTypeVector %int 2
        %both = OpSpecConstantComposite %int2 %length %chosen
        %turned = OpSpecConstantOp %int2 VectorShuffle %both %both 1 0
        %picked = OpSpecConstantOp %int CompositeExtract %turned 0
        %array = OpTypeArray %int %length
        %pointer = OpTypePointer Function %array"""
    body = "%variable = OpVariable %pointer Function\n%size = OpSizeOf %int %variable"
    notes = "OpDecorate %given SpecId 7\nOpDecorate %flag SpecId 8"
    return assemble(body, NUMBERS + declarations, notes, results=["%size", "%picked"])


def test_specialisation_reaches_types_and_binaries(context):
    module = specialisable()
    assert run(cl.Program(context, module).build(), count=2) == [48, 1]
    program = cl.Program(context, module)._get_prg()
    for number, value, error in [(9, bytes(4), "-71|SPEC_ID"), (7, bytes(8), "INVALID_VALUE")]:
        with pytest.raises(cl.Error, match=error):
            program.set_specialization_constant(number, value)
    program.set_specialization_constant(7, np.int32(10).tobytes())
    program.set_specialization_constant(8, b"\x02")
    program.build(b"")
    binaries = program.get_info(cl.program_info.BINARIES)
    assert run(cl.Program(context, context.devices, binaries).build(), count=2) == [120, -7]


def test_a_required_number_of_sub_groups(context):
    program = cl.Program(context, assemble("", notes="OpExecutionMode %k SubgroupsPerWorkgroup 2")).build()
    run(program, items=64)
    with pytest.raises(cl.Error, match="INVALID_WORK_GROUP_SIZE"):
        run(program, items=64, group=(32,))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"extra": "OpCapability Shader"}, "lacks the capability Shader"),
        ({"extra": 'OpExtension "SPV_other"'}, "lacks the extension SPV_other"),
        ({"notes": "OpExecutionMode %k SubgroupSize 12"}, "32 or 64, not 12"),
        ({"notes": "OpExecutionMode %k RoundingModeRTZ 32"}, "lacks the execution mode RoundingModeRTZ"),
        ({"notes": "OpExecutionMode %k DenormFlushToZero 32"}, "lacks the execution mode DenormFlushToZero"),
        ({"notes": "OpDecorate %global ArrayStride 8"}, "takes no decoration ArrayStride"),
        ({"notes": "OpMemberDecorate %s 0 Offset 8", "declarations": "%s = OpTypeStruct %int"}, "decoration Offset"),
        ({"notes": "OpDecorate %n BuiltIn WorkgroupSize", "declarations": "%n = OpConstant %int 1"}, "only a variable"),
        (
            {"notes": "OpDecorate %y FPRoundingMode RTZ", "body": "%x = OpUndef %float\n%y = OpFAdd %float %x %x"},
            "only a conversion has a rounding mode",
        ),
        (
            {"notes": "OpDecorate %y SaturatedConversion", "body": "%x = OpUndef %int\n%y = OpIAdd %int %x %x"},
            "only a conversion to integers can saturate",
        ),
        ({"notes": "OpDecorate %lost SaturatedConversion"}, "has a saturation or a rounding mode, but is not defined"),
        ({"declarations": "%wide = OpTypeInt 128 0"}, "no such type of 128 bits"),
        ({"body": "%x = OpIAdd %int %out %out"}, r"instruction \d+ \(OpIAdd\): %\d+ has the wrong type"),
        ({"body": "OpStore %out %nothing"}, "is not a value that is defined here"),
        ({"body": "OpBranch %nowhere"}, "is not a block of this function"),
        ({"extra": '%std = OpExtInstImport "OpenCL.std"', "body": "%x = OpExtInst %int %std sin %out"}, r"sin\(a\)"),
    ],
)
def test_an_invalid_module_fails_to_build_with_its_cause(context, parts, words):
    with pytest.raises(cl.Error, match=words):
        cl.Program(context, assemble(**{"body": ""} | parts)).build()


def test_no_damage_is_taken_for_a_bug_of_the_driver(context):
    words, rng, built = np.frombuffer(specialisable(), np.uint32), random.Random(1), 0
    for _ in range(1500):
        damaged, at = words.copy(), rng.randrange(1, len(words))
        damaged[at] = rng.choice([rng.randrange(40), damaged[at] ^ 1 << rng.randrange(32), rng.choice(words)])
        try:
            cl.Program(context, damaged.tobytes()).build()
            built += 1
        except cl.Error as error:
            assert any(cause in str(error) for cause in ["INVALID_VALUE", "<SPIR-V>: error", "not defined"]), error
    assert 0 < built < 750
