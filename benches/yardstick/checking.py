"""Measures Davit with all its checks on against Oclgrind with its race and uninitialised checks.

    python benches/yardstick/checking.py target/release/libdavit.so [WORKLOAD...]

Davit runs each workload whole, and must report nothing. Oclgrind would take hours, so it runs more and more of the
first groups until that takes a second, and its time is scaled up from there, without its fixed cost for a launch.
Where its check of uninitialised values crashes, it runs with the race check alone, and the row has a star.
Oclgrind's times are kept in the folder `oclgrind` beside the library. Delete that to measure them again.
"""

import importlib
import json
import os
import resource
import sys
import tempfile
import time
from math import prod
from pathlib import Path
from statistics import geometric_mean

import compare
import harness
import numpy as np
import pyopencl as cl

OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def measure(name: str) -> dict[str, float]:
    """The seconds of a whole launch; and on Davit, the memory of the buffers and the checks over the buffers' alone."""
    source, make = harness.WORKLOADS[name]
    job = make(np.random.default_rng(7))
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, kernel = cl.CommandQueue(context), cl.Kernel(cl.Program(context, source).build(cache_dir=False), name)
    args = [harness.to_device(context, arg) for arg in job.args]
    kernel.set_args(*args)
    group = job.local_size or tuple(int(np.gcd(size, 16)) for size in job.global_size)
    counts = [size // each for size, each in zip(job.global_size, group, strict=True)]

    def launch(groups: list[int]) -> float:
        start = time.perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, tuple(np.multiply(groups, group).tolist()), group)
        queue.finish()
        return time.perf_counter() - start

    groups = [1] * len(counts)
    launch(groups)
    if context.devices[0].platform.name == "Davit":
        # The first whole launch may make code of its own.
        launch(counts)
        # This starts the count of the peak afresh.
        Path("/proc/self/clear_refs").write_text("5")
        before, seconds = resident_bytes(), min(launch(counts) for _ in range(2))
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
        buffers = sum(arg.size for arg in args if isinstance(arg, cl.MemoryObject))
        return {"seconds": seconds, "memory": 1 + (peak - before) / buffers}
    fixed = seconds = launch(groups)
    while groups != counts and (seconds - fixed < 1):
        axis = next(axis for axis, count in enumerate(counts) if groups[axis] < count)
        groups[axis] = min(counts[axis], groups[axis] * (8 if seconds - fixed < 0.15 else 3))
        seconds = launch(groups)
    return {"seconds": (seconds - fixed) * prod(counts) / max(prod(groups) - 1, 1)}


def measure_oclgrind(command: list[str], kept: Path) -> dict:
    if not kept.exists():
        try:
            result = compare.run_on(OCLGRIND, ["env", "OCLGRIND_UNINITIALIZED=1", *command]) | {"star": ""}
        except RuntimeError:
            result = compare.run_on(OCLGRIND, command) | {"star": " *"}
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def main(library: str, *only: str) -> int:
    for module in ["workloads", "awkward"]:
        importlib.import_module(module)
    if library == "--measure":
        print(json.dumps(measure(only[0])))
        return 0
    leads = []
    print(f"{'workload':<16}{'Davit, ms':>12}{'Oclgrind, s':>14}{'lead':>8}{'memory':>8}")
    with tempfile.NamedTemporaryFile() as findings:
        os.environ |= {"DAVIT_CHECK": "-leaks", "DAVIT_CHECK_LOG": findings.name, "OCLGRIND_DATA_RACES": "1"}
        for name in only or harness.WORKLOADS:
            command = [sys.executable, "-B", __file__, "--measure", name]
            ours = compare.run_on(Path(library).resolve(), command)
            theirs = measure_oclgrind(command, Path(library).parent / "oclgrind" / f"{name}.json")
            leads.append(theirs["seconds"] / ours["seconds"])
            times = f"{ours['seconds'] * 1e3:12.1f}{theirs['seconds']:14.1f}"
            print(f"{name:<16}{times}{leads[-1]:8.0f}{ours['memory']:8.1f}{theirs['star']}", flush=True)
        is_quiet = not findings.read()
    print(f"lead: geometric mean {geometric_mean(leads):.0f}, worst {min(leads):.0f}; quiet: {is_quiet}")
    return not is_quiet


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
