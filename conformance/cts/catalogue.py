"""The suites of the Khronos CTS that apply to Davit, and how each is run."""

import shlex
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Suite:
    program: str
    # Words of a command line: `NAME=VALUE` is a setting, and the rest are the program's arguments.
    always: str = ""
    # More such words, which cut a run of hours down to minutes.
    thinning: str = ""
    # Patterns for which of the program's tests it has.
    tests: str = "*"
    needs_display: bool = False
    # False for a program with one test, which takes any name for that of a case and passes without trying one.
    takes_test_name: bool = True

    def mode(self, full: bool) -> str:
        return " ".join(filter(None, [self.always, "" if full else self.thinning]))


def split_mode(mode: str) -> tuple[dict[str, str], list[str]]:
    """The settings and the arguments."""
    words = shlex.split(mode)
    return dict(word.split("=", 1) for word in words if "=" in word), [word for word in words if "=" not in word]


CRANELIFT = "DAVIT_BACKEND=cranelift"
TWO = "DAVIT_DEVICES=2"
# Many tests size their work by the device's memory.
SMALL = "DAVIT_MEMORY=1024"
SMALL_LOCAL = f"{SMALL} DAVIT_LOCAL_MEMORY=32"
SPARSE = "-w -[512]"
ONE_FORMAT = "CL_RGBA CL_UNORM_INT8"
OF_ONE_ARGUMENT = """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp10 exp2 expm1
    fabs floor fract frexp ilogb isfinite isinf isnan isnormal lgamma lgamma_r log log10 log1p log2 logb modf rint round rsqrt
    signbit sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc"""

SUITES = {
    "allocations": Suite("test_allocations", "single", SMALL),
    "allocations-multiple": Suite("test_allocations", "multiple", SMALL),
    "api": Suite("test_api", thinning=SMALL),
    "atomics": Suite("test_atomics"),
    "basic": Suite("test_basic", thinning=SMALL_LOCAL),
    "buffers": Suite("test_buffers", TWO, SMALL),
    "c11_atomics": Suite("test_c11_atomics", thinning="-internalIterations 50"),
    "cl_ext_buffer_device_address": Suite("test_cl_ext_buffer_device_address", TWO),
    "cl_khr_command_buffer": Suite("test_cl_khr_command_buffer"),
    "cl_khr_external_semaphore": Suite("test_cl_khr_external_semaphore", tests="*_cross_context *_import_export"),
    "cl_khr_kernel_clock": Suite("test_cl_khr_kernel_clock"),
    "cl_khr_mutable_dispatch": Suite("test_cl_khr_mutable_dispatch"),
    "cl_khr_semaphore": Suite("test_cl_khr_semaphore"),
    "commonfns": Suite("test_commonfns"),
    "compiler": Suite("test_compiler"),
    "computeinfo": Suite("test_computeinfo"),
    "contractions": Suite("test_contractions"),
    "conversions": Suite("test_conversions", thinning=SPARSE, takes_test_name=False),
    "device_execution": Suite("test_device_execution"),
    "device_partition": Suite("test_device_partition", "DAVIT_THREADS=4"),
    "device_timer": Suite("test_device_timer"),
    "events": Suite("test_events", TWO, SMALL),
    "generic_address_space": Suite("test_generic_address_space"),
    "geometrics": Suite("test_geometrics"),
    "gl": Suite("test_gl", needs_display=True),
    "half": Suite("test_half", thinning="-w -[4096]"),
    "half-loads": Suite("test_half", tests="vload*"),
    "images-copy": Suite("test_cl_copy_images", thinning="small_images"),
    "images-copy-mipmaps": Suite("test_cl_copy_images", "test_mipmaps", "CL_UNORM_INT16"),
    "images-fill": Suite("test_cl_fill_images", thinning="small_images"),
    "images-fill-pitches": Suite("test_cl_fill_images", "use_pitches", SMALL),
    "images-info": Suite("test_cl_get_info", thinning=SMALL),
    "images-kernel": Suite("test_image_streams", thinning="small_images CL_RGBA"),
    "images-kernel-1D": Suite("test_image_streams", thinning=SMALL, tests="1D"),
    "images-kernel-mipmaps": Suite("test_image_streams", "test_mipmaps CL_FILTER_NEAREST", ONE_FORMAT, tests="[123]D*"),
    "images-kernel-pitches": Suite("test_image_streams", "use_pitches", SMALL, tests="[123]D*"),
    "images-methods": Suite("test_kernel_image_methods", thinning=SMALL),
    "images-read-write": Suite("test_cl_read_write_images", thinning=SMALL),
    "images-read-write-mipmaps": Suite("test_cl_read_write_images", "test_mipmaps", "CL_UNORM_INT16"),
    "images-read-write-pitches": Suite("test_cl_read_write_images", "use_pitches", SMALL),
    "images-samplerless": Suite("test_samplerless_reads", thinning=SMALL),
    "images-samplerless-pitches": Suite("test_samplerless_reads", "use_pitches", SMALL),
    "integer_ops": Suite(
        "test_integer_ops", thinning="-w", tests="extended_* integer_* popcount quick_* unary_* vector_*"
    ),
    "integer_ops-long": Suite("test_integer_ops", tests="char_* int_* long_* short_* u[cils]*"),
    "math_brute_force": Suite("test_bruteforce", thinning=SPARSE),
    "math_brute_force-half": Suite("test_bruteforce", "-f -d -r", tests=OF_ONE_ARGUMENT),
    "math_brute_force-float": Suite("test_bruteforce", "-g -d -r", "-1", tests=OF_ONE_ARGUMENT),
    "mem_host_flags": Suite("test_mem_host_flags"),
    "multiple_device_context": Suite("test_multiples", TWO),
    "non_uniform_work_group": Suite("test_non_uniform_work_group"),
    "pipes": Suite("test_pipes"),
    "printf": Suite("test_printf"),
    "profiling": Suite("test_profiling"),
    "relationals": Suite("test_relationals"),
    "select": Suite("test_select", thinning="-w"),
    "spirv_new": Suite("test_spirv_new"),
    "subgroups": Suite("test_subgroups"),
    "SVM": Suite("test_svm", TWO),
    "thread_dimensions-full": Suite("test_thread_dimensions", thinning="-n 128 -b 8388608", tests="full_*"),
    "thread_dimensions-quick": Suite("test_thread_dimensions", thinning=SMALL, tests="quick_*"),
    "vectors": Suite("test_vectors", thinning="-w"),
    "workgroups": Suite("test_workgroups"),
}
ALSO_ON_CRANELIFT = """basic cl_ext_buffer_device_address cl_khr_mutable_dispatch cl_khr_semaphore device_execution
    images-kernel-mipmaps math_brute_force pipes subgroups SVM"""
for name in ALSO_ON_CRANELIFT.split():
    SUITES[f"{name}-cranelift"] = replace(SUITES[name], always=f"{CRANELIFT} {SUITES[name].always}".strip())

# Tests that report a pass when they have tried nothing: the tests, words of the log that tell, and the true status.
EMPTY_PASSES = [
    ("*", "Running in wimpy mode, skipping", "not-run"),
    ("*", "Unable to parse function name", "not-run"),
    ("*", "Test not run because", "skip"),
    ("partition_by_affinity_*", "Skipping test", "skip"),
    ("svm_*", "test not executed", "skip"),
]
