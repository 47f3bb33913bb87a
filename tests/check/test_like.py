"""`davit run --like` and DAVIT_DEVICES."""

import re
import sys
from pathlib import Path

import pytest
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


WAITS = [
    "while (!((volatile global int *)done)[g]);",
    "while (atomic_add(done + g, 0) == 0);",
    "while (atomic_cmpxchg(done + g, 1, 1) != 1);",
    "while (atomic_cmpxchg(done + 63, g, g + 1) != g);",
    "while (!atomic_xchg(done + g, 0));",
    "while (!done[g]) mem_fence(CLK_GLOBAL_MEM_FENCE);",
    "while (!atomic_load_explicit((global atomic_int *)done + g, memory_order_acquire));",
    "for (int hoped = g; !atomic_compare_exchange_strong((global atomic_int *)done + 63, &hoped, g + 1);) hoped = g;",
    "wait_for(done + g);",
    "while (!peek(done + g));",
    "recur(done + g);",
    "for (long tries = 0; tries < 1L << 50 && !peek(done + g); tries++);",
    "again: if (!peek(done + g)) goto again;",
    "for (int k = 0; k <= g; k++) wait_for(done + k);",
    "global int *volatile kept = done + g; while (!*(volatile global int *)kept);",
]
CHAIN = """
__attribute__((noinline)) int peek(volatile global int *p) { return *p; }
__attribute__((noinline)) void wait_for(global int *p) { while (!atomic_or(p, 0)); }
void recur(global int *p) { if (!peek(p)) recur(p); }
kernel void k(global int *done, global int *order) {
    int g = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    if (get_local_linear_id() == 0) { WAIT order[g] = atomic_inc(order + 63); }
    BARRIER
    if (get_local_linear_id() == 0) atomic_xchg(done + g + 1, 1);
}"""


@pytest.mark.parametrize("options", [[], ["--check=bounds"]])
def test_groups_that_wait_for_the_previous_one_are_not_shuffled(options):
    script = f"""
for wait in {WAITS!r}:
    for barrier in "", "barrier(CLK_GLOBAL_MEM_FENCE);":
        source = {CHAIN!r}.replace("WAIT", wait).replace("BARRIER", barrier)
        kernel = cl.Program(context, source).build("-w -cl-std=CL2.0").k
        for size, group in ((96,), (4,)), ((12, 8), (2, 2)), ((2, 3, 4), (1, 1, 1)):
            done, order = (cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=np.int32([it] + [0] * 63)) for it in (1, 0))
            kernel(queue, size, group, done, order).wait()
            values = np.empty(64, np.int32)
            cl.enqueue_copy(queue, values, order)
            # Where the wait itself lets the next group go, that one may be first to take its number.
            assert values[63] == 24 and ("63" in wait or list(values[:24]) == list(range(24))), wait
print("done")
"""
    assert printed(script, "--like", "nvidia", "--timeout", "60", *options) == ["done"]
