"""`--like` with the output of `clinfo --raw`. The H100 is a real capture; the others are made from it."""

import re
import sys
from pathlib import Path

import pytest
from conftest import HERE, davit_run
from test_like import printed

H100 = (HERE.parents[1] / "runtime/src/like/h100.txt").read_text()
BASE = "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_3d_image_writes cl_khr_icd"
SINCE_3 = "OPENCL_C_ALL|OPENCL_C_FEATURES|ATOMIC_.*_CAP|PIPE_SUPPORT|GENERIC|ENQUEUE|NON_UNIFORM|COLLECTIVE|DEVICE_PREF.*MULTIPLE"
SINCE_2 = "SVM|PIPE|ON_DEVICE|GLOBAL_VARIABLE|READ_WRITE_IMAGE|SUB_GROUP|_IL|TIMER|IMAGE_.*ALIGNMENT"


def capture(version="3.0", without="^$", **answers):
    """The H100 with another version, without the queries that match, and with other answers."""
    lines = [line for line in H100.splitlines() if not re.search(rf"_NV |{without}", line[:58])]
    lines = [line for line in lines if not any(f"CL_DEVICE_{name} " in line for name in answers)]
    lines += [f"[NV/0]    CL_DEVICE_{name:38}  {answer}" for name, answer in answers.items()]
    return "\n".join(lines).replace("OpenCL 3.0", f"OpenCL {version}")


def features(names):
    return " ".join(f"__opencl_c_{name}:0xc00000" for name in names.split())


CAPTURES = {
    "amd": capture(
        "2.0",
        SINCE_3 + "|SUB_GROUP|_IL",
        OPENCL_C_VERSION="OpenCL C 2.0",
        EXTENSIONS=f"{BASE} cl_khr_fp64 cl_khr_fp16 cl_khr_subgroups cl_khr_int64_base_atomics cl_khr_depth_images cl_khr_image2d_from_buffer",
        MAX_WORK_ITEM_SIZES="1024 1024 1024",
        MAX_WORK_GROUP_SIZE=256,
        WAVEFRONT_WIDTH_AMD=64,
        LOCAL_MEM_SIZE=65536,
        MAX_CONSTANT_BUFFER_SIZE=7301444400,
        MAX_PARAMETER_SIZE=1024,
        MEM_BASE_ADDR_ALIGN=1024,
        SVM_CAPABILITIES="CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER",
        QUEUE_ON_HOST_PROPERTIES="CL_QUEUE_PROFILING_ENABLE",
        IMAGE_PITCH_ALIGNMENT=64,
        MAX_PIPE_ARGS=16,
        PIPE_MAX_PACKET_SIZE=1024,
        MAX_ON_DEVICE_QUEUES=1,
        QUEUE_ON_DEVICE_MAX_SIZE=8388608,
        MAX_GLOBAL_VARIABLE_SIZE=65536,
    ),
    "intel": capture(
        EXTENSIONS=f"{BASE} cl_khr_fp16 cl_khr_subgroups cl_intel_subgroups cl_intel_required_subgroup_size cl_khr_il_program"
        " cl_khr_subgroup_shuffle cl_intel_unified_shared_memory cl_khr_mipmap_image cl_ext_float_atomics cl_khr_extended_bit_ops",
        OPENCL_C_FEATURES=features(
            "int64 images subgroups generic_address_space atomic_order_seq_cst atomic_scope_device read_write_images"
            " program_scope_global_variables work_group_collective_functions ext_fp32_local_atomic_add"
        ),
        ATOMIC_MEMORY_CAPABILITIES="CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_DEVICE",
        MAX_WORK_ITEM_SIZES="512 512 512",
        MAX_WORK_GROUP_SIZE=512,
        SUB_GROUP_SIZES_INTEL="8 16",
        MAX_NUM_SUB_GROUPS=64,
        GENERIC_ADDRESS_SPACE_SUPPORT="CL_TRUE",
        NON_UNIFORM_WORK_GROUP_SUPPORT="CL_TRUE",
        WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT="CL_TRUE",
        MAX_READ_WRITE_IMAGE_ARGS=128,
        MAX_GLOBAL_VARIABLE_SIZE=65536,
        IL_VERSION="SPIR-V_1.2 ",
    ),
    "apple": capture(
        "1.2",
        f"{SINCE_3}|{SINCE_2}|QUEUE_ON_HOST",
        EXTENSIONS=f"cl_APPLE_gl_sharing {BASE}".removesuffix(" cl_khr_icd"),
        QUEUE_PROPERTIES="CL_QUEUE_PROFILING_ENABLE",
        SINGLE_FP_CONFIG="CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST",
        MEM_BASE_ADDR_ALIGN=32768,
        MAX_MEM_ALLOC_SIZE=2**28,
        IMAGE2D_MAX_WIDTH=16384,
    ),
}

# The probes that are refused, by their code: by every GPU here, and then by each. The rest must succeed.
REFUSED_BY_ALL = {
    -5: "10 constants, 33 samplers, 33 written images",
    -11: "large variable, float atomic, collective with no option",
    -30: "sub-devices",
    -43: "CL3.1",
    -59: "native kernel, host timer",
    "null": "command buffers",
}
TABLES = "large table, binary with a table"
HALVES = "half, half in memory, half vector, half function, bits as a half, half macro"
NEED_3 = (
    "uneven groups, large variable, work-group function, float atomic, relaxed atomic, sequential atomic, device's scope,"
    " named order, named scope, generic pointer, variable, pipe argument, block, read-write image, CL3.0"
)
REFUSED = {
    "nvidia": {
        -5: "local memory, constant argument",
        -10: "depth image",
        -11: f"{TABLES}, two tables, {HALVES}, sub-group, shuffle, Intel's shuffle, work-group function, bit fields,"
        " sequential atomic, device's scope, named order, named scope, generic pointer, variable, pipe argument, block,"
        " read-write image, mip level",
        -13: "sub-buffer at 128",
        -17: "linked table",
        -35: "queue on the device",
        -42: "binary with halves",
        -43: "Intel's option",
        -54: "uneven groups",
        -55: "deep group",
        -59: "SPIR-V, SPIR-V 1.4, SPIR-V with doubles, image of a buffer, odd image of a buffer, pipe, large packet",
        "null": "fine SVM, USM",
    },
    "amd": {
        -11: "parameters, shuffle, Intel's shuffle, bit fields, mip level",
        -35: "out of order",
        -39: "odd image of a buffer",
        -43: f"{NEED_3}, Intel's option",
        -54: "large group",
        -59: "SPIR-V, SPIR-V 1.4, SPIR-V with doubles",
        -63: "empty launch",
        -69: "large packet",
        "null": "USM, semaphores",
    },
    "intel": {
        -5: "local memory, constant argument",
        -10: "depth image",
        -11: f"{TABLES}, double, double function, bits as a double, long atomic, sub-groups of 4,"
        " named scope, pipe argument, block, SPIR-V with doubles",
        -13: "sub-buffer at 128",
        -17: "linked table",
        -30: "SPIR-V 1.4",
        -35: "queue on the device",
        -43: "CL2.0",
        -59: "image of a buffer, odd image of a buffer, pipe, large packet",
        "null": "fine SVM, semaphores",
    },
    "apple": {
        -5: "local memory, constant argument",
        -10: "depth image",
        -11: f"{TABLES}, {HALVES}, double, double function, bits as a double, long atomic, sub-group, shuffle, Intel's shuffle, bit fields, mip level",
        -13: "sub-buffer at 128, sub-buffer at 512",
        -17: "linked table",
        -35: "out of order",
        -40: "wide image",
        -42: "binary with halves",
        -43: f"{NEED_3}, CL2.0, Intel's option, rounded division",
        -55: "deep group",
        -59: "SPIR-V, SPIR-V 1.4, SPIR-V with doubles, image of a buffer, odd image of a buffer, pipe, large packet,"
        " queue with properties, queue on the device",
        -61: "allocation",
        -63: "empty launch",
        "null": "coarse SVM, fine SVM, USM, semaphores",
    },
}


def like(gpu):
    if gpu in CAPTURES:
        Path(gpu := f"my {gpu}.txt").write_text(CAPTURES[gpu[3:-4]])
    return ["--like", gpu]


def refusals(*options):
    """The code and the driver's words for each probe that is refused."""
    env = {"DAVIT_LOG": "errors", "DAVIT_THREADS": "2"}
    parts = davit_run(*options, "--", sys.executable, HERE / "probes.py", env=env).stderr.split("\n@")[1:]
    return {lines[0]: (lines[-1], lines[1:-1]) for lines in map(str.splitlines, parts) if lines[-1] != "0"}


@pytest.mark.parametrize("gpu", REFUSED)
def test_what_a_gpu_refuses_is_refused_and_the_profile_is_named(gpu):
    assert refusals() == {}
    tables = [*REFUSED_BY_ALL.items(), *REFUSED[gpu].items()]
    expected = {name: str(code) for code, names in tables for name in names.split(", ")}
    found = refusals(*like(gpu))
    assert {name: code for name, (code, _) in found.items()} == expected
    assert {name: words for name, (_, words) in found.items() if "GPU's profile" not in "".join(words)} == {}


def test_a_gpu_that_has_all_that_the_device_has_asks_only_for_cl_std():
    Path("all.txt").write_text(davit_run("--gpu", "--", "clinfo", "--raw", env={"DAVIT_THREADS": "2"}).stdout)
    assert list(refusals("--like", "all.txt")) == ["collective with no option"]


def answers(text):
    found = re.findall(r"^\[\w+/0\] +(CL_\w+) *(.*)$", text, re.MULTILINE)
    return {name: answer.strip() for name, answer in found}


def test_clinfo_shows_the_h100_as_far_as_the_device_has_it():
    own, shown = (answers(davit_run(*options, "--", "clinfo", "--raw").stdout) for options in ([], like("nvidia")))
    real = answers(H100)
    ours = "NAME|VENDOR|VERSION|VERSION_PASSED|COMPUTE_UNITS|FREQUENCY|CORRECTION|PROFILING_TIMER|SEMAPHORE|EXTENSIONS$"
    for name in real.keys() & shown.keys():
        if re.search("IL_VERSION|ILS_|ALL_VERSIONS|NUMERIC_VERSION", name) or not re.search(ours, name):
            # A limit is never raised, and features come in any order.
            is_lower = re.search("MAX|MEM_SIZE", name) and own[name].isdigit() and int(own[name]) < int(real[name])
            assert sorted(shown[name].split()) == sorted((own if is_lower else real)[name].split()), name
    assert [shown[f"CL_DEVICE_{name}"] for name in ("NAME", "VENDOR")] == [own["CL_DEVICE_NAME"], "Davit"]
    assert shown["CL_DEVICE_VERSION"].startswith("OpenCL 3.0 Davit")
    [own, shown, real] = [set(it["CL_DEVICE_EXTENSIONS"].split()) for it in (own, shown, real)]
    assert shown == own & real


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [("nvidia", "300 0 1 0 0"), ("amd", "200 1 1 1 1"), ("intel", "300 1 0 1 0"), ("apple", "120 0 0 0 0")],
)
def test_macros_follow_the_capture(gpu, expected):
    names = ["cl_khr_fp16", "cl_khr_fp64", "__opencl_c_generic_address_space", "__opencl_c_pipes"]
    tests = "".join(f"\n#ifdef {name}\np[{k}] = 1;\n#endif\n" for k, name in enumerate(names, 1))
    script = f"""
buffer, values = cl.Buffer(context, 0, 20), np.empty(5, np.int32)
source = {"kernel void k(global int *p) { *p = __OPENCL_VERSION__;" + tests + "}"!r}
cl.Program(context, source).build("-cl-std=CL" + device.version[7:10]).k(queue, (1,), None, buffer)
cl.enqueue_copy(queue, values, buffer)
print(*values)
"""
    assert printed(script, *like(gpu)) == [expected]


def test_nvidia_s_options_are_taken_only_where_the_gpu_takes_them():
    script = """
try:
    cl.Program(context, ADD).build("-cl-nv-verbose -cl-nv-maxrregcount=32 -cl-nv-arch sm_90 -cl-nv-opt-level 3")
    print(0)
except cl.Error as error:
    print(error.code)
"""
    assert [printed(script, *options) for options in ([], like("nvidia"), like("apple"))] == [["-43"], ["0"], ["-43"]]


def test_sub_groups_have_the_gpu_s_width_whatever_is_cached():
    script = """
import os
source = "kernel void k(global int *p) { p[get_global_id(0)] = sub_group_reduce_add(1); }"
program = cl.Program(context, source).build()
if not os.path.exists("binary"):
    open("binary", "wb").write(program.binaries[0])
for program in program, cl.Program(context, [device], [open("binary", "rb").read()]).build():
    buffer, values, kernel = counting(128), np.empty(128, np.int32), program.k
    kernel(queue, (128,), (128,), buffer)
    cl.enqueue_copy(queue, values, buffer)
    cl.Program(context, [device], program.binaries).build()
    print(*set(values))
print(device.driver_version)
"""
    env = {"DAVIT_CACHE_DIR": str(Path("cache").resolve()), "DAVIT_CACHE_SIZE": "16"}
    runs = [printed(script, *options, env=env) for options in ([], like("amd"), like("intel"), [])]
    assert [run[:2] for run in runs] == [["8", "8"], ["64", "64"], ["16", "16"], ["8", "8"]]
    assert len({run[2] for run in runs}) == 3, "programs keep their own binaries by the driver's version"


def test_a_binary_keeps_the_private_pointers_that_it_was_built_with():
    source = "kernel void k(global int *p) { int x = 1, *q = &x; private int *r = q; *p = *r; }"
    printed(
        f"open('binary', 'wb').write(cl.Program(context, {source!r}).build('-cl-std=CL3.0').binaries[0])",
        *like("nvidia"),
    )
    assert printed("print(cl.Program(context, [device], [open('binary', 'rb').read()]).build().kernel_names)") == ["k"]


def test_a_capture_with_no_gpu_is_refused():
    Path("cpu.txt").write_text(davit_run("--", "clinfo", "--raw").stdout)
    assert "has no GPU" in davit_run("--like", "cpu.txt", "--", "true", status=2).stderr
    assert "has no GPU" in davit_run("--", "true", env={"DAVIT_LIKE": "cpu.txt"}, status=2).stderr
    Path("both.txt").write_text(Path("cpu.txt").read_text() + H100)
    assert printed("print(device.max_work_item_sizes)", "--like", "both.txt") == ["[1024, 1024, 64]"]
