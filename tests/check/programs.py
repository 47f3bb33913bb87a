"""Programs with a bug, and their mended twins, which run on whatever driver the loader offers.

    programs.py buggy|mended FILE.cl [KERNEL]     runs each kernel of a file, or one
    programs.py buggy|mended FUNCTION             runs one of the host programs here

In a kernel, `BUG(wrong, right)` picks between the twins, and `// bug: CHECK` marks each line that must be reported.
Kernels run 64 work-items in groups of 16, and the names of their arguments say what they are given.
"""

import contextlib
import ctypes
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

FLAGS = cl.mem_flags
ADD = "kernel void add(global int *p) { p[get_global_id(0)] += 1; }"

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)


def counting(count, flags=0):
    return cl.Buffer(context, FLAGS.COPY_HOST_PTR | flags, hostbuf=np.arange(count, dtype=np.int32))


def arguments():
    out = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=np.zeros(64, np.int32))
    layout = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT8)
    pixels = np.ones((8, 8, 4), np.int8)
    return {
        "out": out,
        "same": out,
        "in": counting(64),
        "wide": counting(1024),
        "part": counting(1024).get_sub_region(128, 128),
        "fixed": counting(64, FLAGS.READ_ONLY),
        "sink": counting(64, FLAGS.WRITE_ONLY),
        "fresh": cl.Buffer(context, 0, 4096),
        "scratch": cl.LocalMemory(64),
        "n": np.int32(64),
        "picture": cl.create_image(context, FLAGS.COPY_HOST_PTR, layout, (8, 8), hostbuf=pixels),
        "blank": cl.create_image(context, 0, layout, (8, 8)),
        "canvas": cl.create_image(context, FLAGS.COPY_HOST_PTR, layout, (8, 8), hostbuf=pixels),
    }


def run_kernels(path, is_buggy, only=None):
    source = f"#define BUG(wrong, right) {'wrong' if is_buggy else 'right'}\n#line 1\n{path.read_text()}"
    version = "CL3.0" if "OpenCL 3" in context.devices[0].version else "CL1.2"
    for kernel in cl.Program(context, source).build(f"-w -cl-kernel-arg-info -cl-std={version}").all_kernels():
        if only in (None, kernel.function_name):
            given = arguments()
            kernel.set_args(*(given[kernel.get_arg_info(k, cl.kernel_arg_info.NAME)] for k in range(kernel.num_args)))
            launch = cl.enqueue_nd_range_kernel(queue, kernel, (64,), (16,))
            # Some bugs fail their launch.
            with contextlib.suppress(cl.RuntimeError) if is_buggy else contextlib.nullcontext():
                queue.finish()
            assert is_buggy or launch.command_execution_status == 0


def add(on, buffer, count=64, offset=0, after=None):
    kernel = cl.Kernel(cl.Program(context, ADD).build(), "add")
    kernel.set_arg(0, buffer)
    return cl.enqueue_nd_range_kernel(on, kernel, (count,), None, (offset,), wait_for=after)


def mapped(buffer, flags):
    return cl.enqueue_map_buffer(queue, buffer, flags, 0, 64, np.int32)[0]


def launch_before_the_unmap(is_buggy):
    buffer = counting(64)
    view = mapped(buffer, cl.map_flags.WRITE)
    if not is_buggy:
        view.base.release(queue)
    add(queue, buffer).wait()


def write_under_a_reader(is_buggy):
    buffer = counting(128)
    view = mapped(buffer, cl.map_flags.READ)
    add(queue, buffer, offset=0 if is_buggy else 64).wait()
    del view


def read_in_another_queue(is_buggy):
    buffer, other = counting(64), cl.CommandQueue(context)
    launch = add(queue, buffer)
    cl.enqueue_copy(other, np.empty(64, np.int32), buffer, wait_for=None if is_buggy else [launch])
    queue.finish()


def queue_out_of_order(is_buggy):
    buffer = counting(64)
    loose = cl.CommandQueue(context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    cl.enqueue_fill_buffer(loose, buffer, np.int32(1), 0, 256)
    if not is_buggy:
        cl.enqueue_barrier(loose)
    add(loose, buffer)
    loose.finish()


def halves_that_overlap(is_buggy):
    buffer, queues = counting(128), [queue, cl.CommandQueue(context)]
    cl.wait_for_events([add(on, buffer, offset=(60 if is_buggy else 64) * k) for k, on in enumerate(queues)])


def add_to_every(on, buffer, stride, first):
    source = "kernel void part(global char *p, int stride, int first) { p[get_global_id(0) * stride + first] += 1; }"
    return cl.Program(context, source).build().part(on, (64,), None, buffer, np.int32(stride), np.int32(first))


def parts_that_interleave(is_buggy):
    buffer, other = counting(64), cl.CommandQueue(context)
    cl.wait_for_events([add_to_every(queue, buffer, 2, 0), add_to_every(other, buffer, 3 if is_buggy else 2, 1)])


def column_read_beside_a_kernel(is_buggy):
    buffer, other, column = counting(64), cl.CommandQueue(context), 1 if is_buggy else 2
    launch = add_to_every(queue, buffer, 4, 1)
    rectangle = {"buffer_origin": (column, 0), "host_origin": (0, 0), "region": (2, 64), "buffer_pitches": (4,)}
    cl.enqueue_copy(other, np.empty(128, np.int8), buffer, **rectangle)
    launch.wait()


def kernel_that_steps_over_a_mapping(is_buggy):
    buffer = counting(4096)
    view = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.WRITE, 257, 256 if is_buggy else 255, np.int8)[0]
    add_to_every(queue, buffer, 256, 0).wait()
    del view


def first_of_many_writes(is_buggy):
    buffer, other = counting(1000), cl.CommandQueue(context)
    for k in range(999):
        cl.enqueue_fill_buffer(queue, buffer, np.int32(1), 4 * k, 4)
    queue.flush()
    # That lets the fills run first, and is no wait.
    time.sleep(0.1)
    add(other, buffer, count=1, offset=0 if is_buggy else 999).wait()
    queue.finish()


def race_in_a_large_buffer_of_bytes(is_buggy):
    source = """kernel void k(global uchar *p, int step) {
        size_t i = get_global_id(0);
        p[i] = p[i == 70000 ? i + step : i] + 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (p[i ^ 1] == 0) p[i] = 0;
    }"""
    buffer = cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=np.zeros(3 << 20, np.uint8))
    cl.Program(context, source).build().k(queue, (3 << 20,), (64,), buffer, np.int32(640 * is_buggy)).wait()


def large_read(buffer, shift=0):
    source = "kernel void k(global int *to, global const int *from, int shift) {"
    source += "int i = get_global_id(0); to[i] = *(global const int *)((global const char *)from + 4 * i + shift); }"
    return cl.Program(context, source).build().k(queue, (1 << 15,), None, counting(1 << 15), buffer, np.int32(shift))


def large_read_past_the_end(is_buggy):
    large_read(counting(1 << 15), 4 * is_buggy).wait()


def large_read_askew(is_buggy):
    large_read(counting(1 << 16), 2 if is_buggy else 4).wait()


def large_read_of_a_gap(is_buggy):
    buffer = cl.Buffer(context, 0, 4 << 15)
    cl.enqueue_fill_buffer(queue, buffer, np.int32(1), 0, 4 * 999)
    cl.enqueue_fill_buffer(queue, buffer, np.int32(1), 4 * (999 + is_buggy), (4 << 15) - 4 * (999 + is_buggy))
    large_read(buffer).wait()


def large_read_of_a_mapping(is_buggy):
    buffer = counting(1 << 15)
    view = mapped(buffer, cl.map_flags.WRITE if is_buggy else cl.map_flags.READ)
    large_read(buffer).wait()
    del view


def large_read_beside_another_queue(is_buggy):
    buffer, other = counting(1 << 16), cl.CommandQueue(context)
    launch = large_read(buffer)
    cl.wait_for_events([launch, add(other, buffer, offset=(1 << 15) - is_buggy)])


def image_half_filled(is_buggy):
    source = """kernel void k(global float *out, read_only image2d_t in, sampler_t sampler) {
        out[get_global_id(0)] = read_imagef(in, sampler, (float2)(get_global_id(0), 3) + 0.5f).x;
    }"""
    image = cl.create_image(context, 0, cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT), (8, 8))
    cl.enqueue_copy(queue, image, np.ones((4, 8), np.float32), origin=(0, 0), region=(8, 3 if is_buggy else 4))
    kernel = cl.Kernel(cl.Program(context, source).build(), "k")
    for mode in [cl.filter_mode.NEAREST, cl.filter_mode.LINEAR]:
        sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, mode)
        kernel(queue, (8,), None, counting(8), image, sampler).wait()


def flush_taken_for_a_wait(is_buggy):
    buffer, other, gate = counting(64), cl.CommandQueue(context), cl.UserEvent(context)
    second = add(other, buffer, after=[gate])
    add(queue, buffer)
    queue.flush() if is_buggy else queue.finish()
    gate.set_status(0)
    second.wait()
    queue.finish()


def half_written_and_then_copied(is_buggy):
    first, second = cl.Buffer(context, 0, 256), counting(64)
    cl.enqueue_copy(queue, first, np.zeros(32 if is_buggy else 64, np.int32))
    cl.enqueue_copy(queue, second, first)
    add(queue, second).wait()


def error_that_is_ignored(is_buggy):
    try:
        cl.enqueue_copy(queue, np.empty(65 if is_buggy else 64, np.int32), counting(64))
    except cl.Error:
        pass


def buffer_never_released(is_buggy):
    if is_buggy:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(counting(64)))


if __name__ == "__main__":
    twin, what, *kernel = sys.argv[1:]
    if what.endswith(".cl"):
        run_kernels(Path(what), twin == "buggy", *kernel)
    else:
        globals()[what](twin == "buggy")
