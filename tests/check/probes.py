"""Tries what some GPUs refuse. On standard error, each probe's name comes first, then the driver's words, then the code."""

import ctypes
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pyopencl as cl
from programs import FLAGS, context, counting, queue

warnings.simplefilter("ignore")
(entry,) = Path(os.environ["OCL_ICD_VENDORS"]).glob("*.icd")
device, library = context.devices[0], ctypes.CDLL(entry.read_text().strip())
RGBA = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)


class Refused(Exception):
    def __init__(self, code):
        self.code = code


def handle(it):
    return ctypes.c_void_p(it.int_ptr)


def call(name, *arguments):
    if code := getattr(library, name)(*arguments):
        raise Refused(code)


def create(name, *arguments):
    code = ctypes.c_int()
    getattr(library, name)(handle(context), *arguments, ctypes.byref(code))
    if code.value:
        raise Refused(code.value)


def longs(*values):
    return (ctypes.c_uint64 * len(values))(*values)


def allocate(flags):
    library.clSVMAlloc.restype = ctypes.c_void_p
    if not library.clSVMAlloc(handle(context), ctypes.c_uint64(flags), ctypes.c_size_t(64), 0):
        raise Refused("null")


def find(name):
    library.clGetExtensionFunctionAddress.restype = ctypes.c_void_p
    if not library.clGetExtensionFunctionAddress(name.encode()):
        raise Refused("null")


def build(body="", options="", top="", parameters="global int *p"):
    return cl.Kernel(cl.Program(context, f"{top}\nkernel void k({parameters}) {{ {body} }}").build(options), "k")


def build3(body="", **others):
    return build(body, "-cl-std=CL3.0", **others)


def launch(size, group, options=""):
    build("*p = 1;", options)(queue, size, group, counting(1)).wait()


def pass_many(kind, count, value):
    kernel = build(parameters=", ".join(f"{kind} a{k}" for k in range(count)))
    kernel(queue, (1,), None, *[value] * count).wait()


def tables(*counts):
    top = "".join(f"constant int t{k}[{count}] = {{1, 2}};" for k, count in enumerate(counts))
    build("".join(f"p[{k}] = t{k}[*p];" for k in range(len(counts))) + "*p = sin((float)*p);", top=top)


def image(shape, flags=FLAGS.READ_WRITE, layout=RGBA, **others):
    return cl.create_image(context, flags, layout, shape, **others)


def image_of_buffer(width):
    # `cl_image_desc`, for CL_MEM_OBJECT_IMAGE2D.
    buffer = counting(4096)
    described = longs(0x10F1, width, 2, 0, 0, 0, 0, 0, buffer.int_ptr)
    create("clCreateImage", ctypes.c_uint64(0), (ctypes.c_uint * 2)(0x10B5, 0x10D2), described, None)


def module(*lines, version="spv1.0"):
    text = [
        *lines,
        "OpCapability Addresses",
        "OpCapability Kernel",
        "OpCapability Linkage",
        "OpMemoryModel Physical64 OpenCL",
    ]
    command = ["spirv-as", "--target-env", version, "-", "-o", "-"]
    words = subprocess.run(command, input="\n".join(text).encode(), capture_output=True, check=True).stdout
    code = ctypes.c_int()
    library.clCreateProgramWithIL.restype = ctypes.c_void_p
    program = library.clCreateProgramWithIL(handle(context), words, ctypes.c_size_t(len(words)), ctypes.byref(code))
    if code.value:
        raise Refused(code.value)
    call("clBuildProgram", ctypes.c_void_p(program), 0, None, None, None, None)


def link(top, body):
    parts = [top, f"extern constant int t[]; kernel void k(global int *p) {{ {body} }}"]
    parts = [cl.Program(context, part).compile() for part in parts]
    create("clLinkProgram", 0, None, None, 2, longs(*(part.int_ptr for part in parts)), None, None)


def from_binary(name, body, top=""):
    """The run with no profile comes first, and leaves the binary for the others."""
    if not Path(name).exists():
        Path(name).write_bytes(build(body, top=top).program.binaries[0])
    cl.Program(context, [device], [Path(name).read_bytes()]).build()


NOTHING = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
IDLE = build(parameters="")
ATOMIC = "global atomic_int *p"
PROBES = {
    "plain": lambda: launch((256, 1, 64), (4, 1, 64)),
    "chosen group": lambda: launch((1, 1, 512), None),
    "deep group": lambda: launch((1, 1, 128), (1, 1, 128)),
    "large group": lambda: launch((32, 16), (32, 16)),
    "uneven groups": lambda: launch((10,), (4,), "-cl-std=CL3.0"),
    "empty launch": lambda: call(
        "clEnqueueNDRangeKernel", handle(queue), handle(IDLE), 1, None, longs(0), None, 0, None, None
    ),
    "local memory": lambda: pass_many("local int *", 1, cl.LocalMemory(49153)),
    "constant argument": lambda: pass_many("constant int *", 1, counting(16385)),
    "9 constants": lambda: pass_many("constant int *", 9, counting(1)),
    "10 constants": lambda: pass_many("constant int *", 10, counting(1)),
    "33 samplers": lambda: pass_many("sampler_t", 33, cl.Sampler(context, False, 0x1130, 0x1140)),
    "33 written images": lambda: pass_many("write_only image2d_t", 33, image((2, 2))),
    "full table": lambda: tables(16384),
    "large table": lambda: tables(16385),
    "two tables": lambda: tables(9000, 9000),
    "linked table": lambda: link("constant int t[16385] = {1};", "*p = t[*p];"),
    "parameters": lambda: build(top="struct S { char c[2048]; };", parameters="struct S s"),
    "large variable": lambda: build3(top="global int v[20000];"),
    "half": lambda: build("half h = *p; *p = h * h;", top="#pragma OPENCL EXTENSION cl_khr_fp16 : enable"),
    "half in memory": lambda: build("p[0] += p[1];", parameters="global half *p"),
    "half vector": lambda: build(parameters="global half4 *p"),
    "half function": lambda: build("*p = convert_half(1.0f);"),
    "bits as a half": lambda: build("*p = as_half((short)*p);"),
    "half storage": lambda: build("vstore_half(vload_half(0, &p[1]) * 2, 0, p);", parameters="global half *p"),
    "half macro": lambda: build(top="#ifndef cl_khr_fp16\n#error no halves\n#endif"),
    "own names": lambda: build(
        top="#ifndef cl_khr_fp16\ntypedef ushort4 half4;\n#endif\n"
        + "#ifndef cl_khr_extended_bit_ops\nconstant int bit_reverse = 1;\n#endif"
    ),
    "double": lambda: build("*p = (double)*p;"),
    "double function": lambda: build("*p = convert_double(*p);"),
    "bits as a double": lambda: build("*p = as_double((long)*p);"),
    "long atomic": lambda: build("atom_add(p, 1L);", parameters="global long *p"),
    "sub-group": lambda: build("*p = sub_group_reduce_add(get_sub_group_id());"),
    "shuffle": lambda: build("*p = sub_group_shuffle_xor(*p, 1);"),
    "Intel's shuffle": lambda: build("*p = intel_sub_group_shuffle(*p, 1);"),
    "sub-groups of 4": lambda: build(top="__attribute__((intel_reqd_sub_group_size(4)))"),
    "work-group function": lambda: build3("*p = work_group_reduce_add(1);"),
    "collective with no option": lambda: build("*p = work_group_reduce_add(1);"),
    "bit fields": lambda: build("*p = bit_reverse(*p);"),
    "float atomic": lambda: build3(
        "atomic_fetch_add_explicit(p, 1.0f, memory_order_relaxed, memory_scope_work_group);",
        parameters="global atomic_float *p",
    ),
    "relaxed atomic": lambda: build3(
        "atomic_store_explicit(p, 1, memory_order_relaxed, memory_scope_work_group);", parameters=ATOMIC
    ),
    "sequential atomic": lambda: build3("atomic_fetch_add(p, 1);", parameters=ATOMIC),
    "device's scope": lambda: build3(
        "atomic_load_explicit(p, memory_order_relaxed, memory_scope_device);", parameters=ATOMIC
    ),
    "named order": lambda: build3("*p = memory_order_seq_cst;"),
    "named scope": lambda: build3("*p = memory_scope_all_devices;"),
    "generic pointer": lambda: build3("int *q = p; *q = 1;"),
    "variable": lambda: build3("*p = ++v;", top="global int v;"),
    "pipe argument": lambda: build3(parameters="read_only pipe int p"),
    "block": lambda: build3("enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{});"),
    "read-write image": lambda: build3(parameters="read_write image2d_t p"),
    "mip level": lambda: build("read_imagef(p, s, (float2)0, 1.0f);", parameters="image2d_t p, sampler_t s"),
    "CL2.0": lambda: build("int *q = p; *q = 1;", "-cl-std=CL2.0"),
    "CL3.0": build3,
    "CL3.1": lambda: build(options="-cl-std=CL3.1"),
    "Intel's option": lambda: build(options="-cl-intel-greater-than-4GB-buffer-required"),
    "rounded division": lambda: build(options="-cl-fp32-correctly-rounded-divide-sqrt"),
    "plain binary": lambda: from_binary("plain", "*p = 1;"),
    "binary with halves": lambda: from_binary("halves", "half h = *p; *p = h * h;"),
    "binary with a table": lambda: from_binary("table", "*p = t[*p];", "constant int t[16385] = {1};"),
    "SPIR-V": module,
    "SPIR-V 1.4": lambda: module(version="spv1.4"),
    "SPIR-V with doubles": lambda: module("OpCapability Float64"),
    "coarse SVM": lambda: allocate(0),
    "fine SVM": lambda: allocate(1 << 10),
    "USM": lambda: find("clHostMemAllocINTEL"),
    "command buffers": lambda: find("clCreateCommandBufferKHR"),
    "semaphores": lambda: find("clCreateSemaphoreWithPropertiesKHR"),
    "sub-devices": lambda: device.create_sub_devices([cl.device_partition_property.EQUALLY, 1]),
    "sub-buffer at 128": lambda: counting(1024).get_sub_region(128, 4),
    "sub-buffer at 512": lambda: counting(1024).get_sub_region(512, 4),
    "allocation": lambda: cl.Buffer(context, 0, 2**28 + 1),
    "wide image": lambda: image((16385, 1)),
    "depth image": lambda: create(
        "clCreateImage",
        ctypes.c_uint64(0),
        (ctypes.c_uint * 2)(0x10BD, 0x10DE),
        longs(0x10F1, 2, 2, 0, 0, 0, 0, 0, 0),
        None,
    ),
    "image of a buffer": lambda: image_of_buffer(64),
    "odd image of a buffer": lambda: image_of_buffer(65),
    "pipe": lambda: create("clCreatePipe", ctypes.c_uint64(0), 4, 4, None),
    "large packet": lambda: create("clCreatePipe", ctypes.c_uint64(0), 2048, 4, None),
    "queue with properties": lambda: create("clCreateCommandQueueWithProperties", handle(device), None),
    "queue on the device": lambda: create("clCreateCommandQueueWithProperties", handle(device), longs(0x1093, 5, 0)),
    "out of order": lambda: create("clCreateCommandQueue", handle(device), ctypes.c_uint64(1)),
    "native kernel": lambda: call(
        "clEnqueueNativeKernel", handle(queue), NOTHING, None, ctypes.c_size_t(0), 0, None, None, 0, None, None
    ),
    "host timer": lambda: call("clGetHostTimer", handle(device), longs(0)),
}

for name, probe in PROBES.items():
    print("\n@" + name, file=sys.stderr, flush=True)
    try:
        probe()
        queue.finish()
        print(0, file=sys.stderr, flush=True)
    except (cl.Error, Refused) as error:
        print(error.code, file=sys.stderr, flush=True)
