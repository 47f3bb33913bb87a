"""Sorts, linear algebra, transforms, hashes and learning."""

import ctypes
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from .timer import Timer


@cache
def default_context() -> Any:
    """It is kept, since on Intel's runtime a queue does not keep its context's handle valid."""
    import pyopencl as cl

    return cl.create_some_context(interactive=False)


def default_queue() -> Any:
    import pyopencl as cl

    return cl.CommandQueue(default_context())


def handle(thing: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(thing.int_ptr)


def compiled(name: str) -> ctypes.CDLL:
    """The C++ file of this name beside the jobs, as a library. It is built once, under $JOBS_FOLDER."""
    source, library = Path(__file__).with_name(f"{name}.cpp"), Path(os.environ["JOBS_FOLDER"], f"{name}.so")
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        subprocess.run(["c++", "-O1", "-w", "-shared", "-fPIC", source, "-o", library, "-lOpenCL"], check=True)
    return ctypes.CDLL(str(library))


def boost_compute(timer: Timer, algorithm: str, values: np.ndarray) -> np.ndarray:
    library, result = compiled("boost_compute"), np.empty_like(values)
    library.upload(values.ctypes, len(values))
    timer.repeat(library[algorithm])
    library.download(result.ctypes)
    return result


def boost_sort(timer: Timer) -> None:
    values = np.random.default_rng(1).integers(0, 1 << 31, 1 << 21, np.int32)
    assert_array_equal(boost_compute(timer, "sort", values), np.sort(values))


def boost_scan(timer: Timer) -> None:
    values = np.random.default_rng(1).integers(0, 100, 1 << 22, np.int32)
    assert_array_equal(boost_compute(timer, "scan", values), values.cumsum())


def viennacl_solve(timer: Timer) -> None:
    """Conjugate gradients, on the Laplacian of a square grid."""
    side, library = 256, compiled("viennacl")
    right, solution = np.random.default_rng(1).random((side, side)), np.empty((side, side))
    library.upload(right.ctypes, side)
    timer.repeat(lambda: library.solve(solution.ctypes))
    padded = np.pad(solution, 1)
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    assert_allclose(4.01 * solution - around, right, atol=1e-5)


def pyopencl_sort(timer: Timer) -> None:
    from pyopencl.algorithm import RadixSort
    from pyopencl.array import to_device

    queue, values = default_queue(), np.random.default_rng(1).integers(0, 1 << 16, 1 << 19, np.int32)
    sort, keys = RadixSort(queue.context, "int *keys", "keys[i]", ["keys"]), to_device(queue, values)
    assert_array_equal(timer.repeat(lambda: sort(keys, key_bits=16)[0][0].get()), np.sort(values))


def clblast_gemm(timer: Timer) -> None:
    from pyopencl.array import to_device

    queue, size, row_major, untransposed = default_queue(), 1024, 101, 111
    a, b, c = np.random.default_rng(1).random((3, size, size), np.float32)
    arrays, n = [to_device(queue, it) for it in (a, b, c)], ctypes.c_size_t(size)
    left, right, product = [(handle(it.data), ctypes.c_size_t(0), n) for it in arrays]
    sgemm, alpha, beta = ctypes.CDLL("libclblast.so.1").CLBlastSgemm, ctypes.c_float(1), ctypes.c_float(0)

    def step() -> None:
        operands = n, n, n, alpha, *left, *right, beta, *product
        assert sgemm(row_major, untransposed, untransposed, *operands, ctypes.byref(handle(queue)), None) == 0
        queue.finish()

    timer.repeat(step)
    assert_allclose(arrays[2].get(), a @ b, rtol=1e-4)


def clfft_2d(timer: Timer) -> None:
    from pyopencl.array import empty_like, to_device

    queue, size, forward, out_of_place = default_queue(), 1024, -1, 2
    signal = np.random.default_rng(1).standard_normal((size, 2 * size), np.float32).view(np.complex64)
    source, clfft, plan = to_device(queue, signal), ctypes.CDLL("libclFFT.so.2"), ctypes.c_size_t()
    spectrum = empty_like(source)
    assert clfft.clfftSetup(None) == 0
    assert (
        clfft.clfftCreateDefaultPlan(ctypes.byref(plan), handle(queue.context), 2, (ctypes.c_size_t * 2)(size, size))
        == 0
    )
    assert clfft.clfftSetResultLocation(plan, out_of_place) == 0
    queues, sources, spectra = [ctypes.byref(handle(it)) for it in (queue, source.data, spectrum.data)]

    def step() -> None:
        assert clfft.clfftEnqueueTransform(plan, forward, 1, queues, 0, None, None, sources, spectra, None) == 0
        queue.finish()

    timer.repeat(step)
    assert_allclose(spectrum.get(), np.fft.fft2(signal), atol=0.05)
    clfft.clfftTeardown()


def hashcat(timer: Timer, mode: int, hashes: int) -> None:
    """Its own benchmark, which starts with a self-test, as the time for so many hashes."""
    command = [os.environ["HASHCAT_FOLDER"] + "/hashcat", "--benchmark", "--machine-readable", "--quiet", "-D", "1"]
    report = subprocess.check_output([*command, "-m", str(mode)], stderr=subprocess.STDOUT, text=True)
    assert "self-test failed" not in report
    timer.warm = hashes / float(re.findall(r"^1:.*:(\d+)$", report, re.MULTILINE)[0])


def tinygrad_training(timer: Timer) -> None:
    os.environ["DEV"] = "CL"
    from tinygrad import Context, Tensor, TinyJit, nn

    random = np.random.default_rng(1)
    images = Tensor(random.random((64, 1, 28, 28), np.float32)).realize()
    labels = Tensor(random.integers(0, 10, 64, np.int32)).realize()
    layers: list[Any] = [nn.Conv2d(1, 16, 3), Tensor.relu, Tensor.max_pool2d]
    layers += [nn.Conv2d(16, 32, 3), Tensor.relu, Tensor.max_pool2d]
    layers += [lambda x: x.flatten(1), nn.Linear(800, 10)]
    optimiser, losses = nn.optim.SGD(nn.state.get_parameters(layers), lr=0.01), []

    @TinyJit
    def train() -> Tensor:
        optimiser.zero_grad()
        loss = images.sequential(layers).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimiser.schedule_step())

    with Context(TRAINING=1):
        timer.repeat(lambda: losses.append(train().item()))
    assert 0 < losses[-1] < losses[0]


JOBS = {
    "boost-sort": boost_sort,
    "boost-scan": boost_scan,
    "pyopencl-sort": pyopencl_sort,
    "viennacl-solve": viennacl_solve,
    "clblast-gemm": clblast_gemm,
    "clfft-2d": clfft_2d,
    "hashcat-sha256": lambda timer: hashcat(timer, 1400, 10**7),
    "hashcat-bcrypt": lambda timer: hashcat(timer, 3200, 100),
    "tinygrad-training": tinygrad_training,
}
