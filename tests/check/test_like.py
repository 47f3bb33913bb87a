"""`davit run --like` and DAVIT_DEVICES."""

import re
import sys
from pathlib import Path

from conftest import HERE, davit_run

PRELUDE = f"import sys; sys.path.insert(0, {str(HERE)!r}); from programs import *; device = context.devices[0]\n"


def printed(script, *options, **others):
    return davit_run(*options, "--", sys.executable, "-c", PRELUDE + script, **others).stdout.splitlines()


def test_a_profile_s_limits_are_reported_and_enforced():
    limits = "group_size = 48\nlocal_memory = 1K\nconstant_buffer = 2K\nallocation = 1M\nfp64 = no\n"
    Path("small gpu.txt").write_text(limits)
    script = """
import os; os.chdir("/")
print(device.type, device.max_work_group_size, device.local_mem_size, device.double_fp_config, "fp64" in device.extensions)
def launch(source, given, group=None):
    kernel = cl.Kernel(cl.Program(context, "kernel void k" + source).build(), "k")
    kernel.set_arg(0, given)
    cl.enqueue_nd_range_kernel(queue, kernel, (256,), group).wait()
for attempt in [
    lambda: launch("(global float *p) { if (get_local_size(0) > 48) *(global int *)0 = 0; *p = sin(*p * 0.5); }", counting(1)),
    lambda: launch("(global int *p) {}", None, (64,)),
    lambda: launch("(local int *p) {}", cl.LocalMemory(1025)),
    lambda: launch("(constant int *p) {}", counting(513)),
    lambda: launch("(global double2 *p) {}", None),
    lambda: cl.Buffer(context, 0, 2**20 + 1),
]:
    try:
        print(attempt())
    except cl.Error as error:
        print(error.code, "cl_khr_fp64" in str(error))
"""
    expected = ["4 48 1024 0 False", "None", "-55 False", "-5 False", "-5 False", "-11 True", "-61 False"]
    assert printed(script, "--like", "small gpu.txt") == expected
    Path("bad.txt").write_text("\nlocal = 1K")
    assert "line 2" in davit_run("--like", "bad.txt", "--", "true", status=2).stderr


def test_a_missing_map_or_unmap_shows():
    script = """
host = np.zeros(64, np.int32)
for buffer in [cl.Buffer(context, FLAGS.USE_HOST_PTR, hostbuf=host), counting(64)]:
    add(queue, buffer).wait()
    stale, copy = host[0], np.empty(64, np.int32)
    view = mapped(buffer, cl.map_flags.READ | cl.map_flags.WRITE)
    seen, view[0] = view[0], 7
    cl.enqueue_copy(queue, copy, buffer)
    early = copy[0]
    view.base.release(queue)
    cl.enqueue_copy(queue, copy, buffer)
    print(stale, seen, early, copy[0], view.ctypes.data == host.ctypes.data)
"""
    assert printed(script) == ["1 1 7 7 True", "7 1 7 7 False"]
    assert printed(script, "--like", "nvidia") == ["0 1 1 7 True", "7 1 1 7 False"]


def test_the_printed_seed_repeats_the_order_of_groups():
    script = """
source = "kernel void k(global int *p) { if (get_global_id(0) % 4 == 0) p[1 + atomic_inc(p)] = get_global_id(0) / 4; }"
buffer, order = counting(41), np.empty(41, np.int32)
cl.Kernel(cl.Program(context, source).build(), "k")(queue, (160,), (4,), buffer)
cl.enqueue_copy(queue, order, buffer)
print(*order[1:], sep="\\n")
"""
    alone = {"DAVIT_THREADS": "1"}
    done = davit_run("--like", "amd", "--", sys.executable, "-c", PRELUDE + script, env=alone)
    (seed,), order = re.findall(r"DAVIT_SEED=(\d+)", done.stderr), done.stdout.split()
    assert order != sorted(order, key=int) == [str(group) for group in range(40)]
    assert printed(script, "--like", "amd", env=alone | {"DAVIT_SEED": seed}) == order


def test_several_devices_share_a_context():
    script = """
buffer, values = counting(96), np.empty(96, np.int32)
cl.wait_for_events([add(cl.CommandQueue(context, it), buffer, 32, 32 * k) for k, it in enumerate(context.devices)])
cl.enqueue_copy(queue, values, buffer)
default = device.platform.get_devices(cl.device_type.DEFAULT)
print(len(set(context.devices)), default == [device], (values == np.arange(1, 97)).all())
"""
    assert printed(script, "--check", env={"DAVIT_DEVICES": "3"}) == ["3 True True"]
