"""Times one of the applications that are libraries, named by the argument, and prints a label and a figure a line."""

import ctypes
import os
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np

RANDOM = np.random.default_rng(1)


def first_and_best(step: Callable[[], object]) -> tuple[float, float]:
    """The seconds of the first call, which builds the kernels, and of the quickest in two seconds more."""
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < 2:
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
    return times[0], min(times[1:])


def clblast() -> dict[str, float]:
    import pyopencl as cl

    size, row_major, untransposed = 1024, 101, 111
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    a, b, c = RANDOM.random((3, size, size), np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=it) for it in (a, b, c)]
    n = ctypes.c_size_t(size)
    left, right, product = [(ctypes.c_void_p(it.int_ptr), ctypes.c_size_t(0), n) for it in buffers]
    sgemm, handle = ctypes.CDLL("libclblast.so.1").CLBlastSgemm, ctypes.byref(ctypes.c_void_p(queue.int_ptr))

    def step() -> None:
        alpha, beta = ctypes.c_float(1), ctypes.c_float(0)
        assert (
            sgemm(row_major, untransposed, untransposed, n, n, n, alpha, *left, *right, beta, *product, handle, None)
            == 0
        )
        queue.finish()

    first, best = first_and_best(step)
    cl.enqueue_copy(queue, c, buffers[2])
    np.testing.assert_allclose(c, a @ b, rtol=1e-4)
    return {"CLBlast's first SGEMM, s": first, "CLBlast SGEMM, GFLOP/s": 2 * size**3 / best / 1e9}


def opencv() -> dict[str, float]:
    os.environ |= {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_RAISE_ERROR": "1"}
    # OpenCV keeps built programs on disk, and the first frame is to find none.
    cache = tempfile.TemporaryDirectory()
    os.environ["OPENCV_OPENCL_CACHE_DIR"] = cache.name
    import cv2

    assert cv2.ocl.useOpenCL()
    frame = cv2.UMat(RANDOM.integers(0, 256, (1080, 1920, 3), np.uint8))
    turn, square = cv2.UMat(cv2.getRotationMatrix2D((0, 0), 5, 1)), cv2.UMat(np.ones((3, 3), np.uint8))

    def step() -> None:
        grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (7, 7), 1.5)
        grey = cv2.equalizeHist(cv2.warpAffine(cv2.resize(grey, (1280, 720)), turn, (1280, 720)))
        edges = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
        cv2.dilate(cv2.threshold(edges, 100, 255, cv2.THRESH_BINARY)[1], square).get()

    with cache:
        first, best = first_and_best(step)
    return {"OpenCV's first frame, s": first, "OpenCV pipeline, ms": 1000 * best}


def tinygrad() -> dict[str, float]:
    os.environ["DEV"] = "CL"
    from tinygrad import Context, Tensor, TinyJit, nn

    images = Tensor(RANDOM.random((64, 1, 28, 28), np.float32)).realize()
    labels = Tensor(RANDOM.integers(0, 10, 64, np.int32)).realize()
    layers = [nn.Conv2d(1, 16, 3), Tensor.relu, Tensor.max_pool2d, nn.Conv2d(16, 32, 3), Tensor.relu, Tensor.max_pool2d]
    layers += [lambda x: x.flatten(1), nn.Linear(800, 10)]
    optimiser = nn.optim.SGD(nn.state.get_parameters(layers), lr=0.01)

    @TinyJit
    def train() -> Tensor:
        optimiser.zero_grad()
        loss = images.sequential(layers).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimiser.schedule_step())

    with Context(TRAINING=1):
        first, best = first_and_best(lambda: train().item())
    return {"tinygrad's first step, s": first, "tinygrad step, ms": 1000 * best}


if __name__ == "__main__":
    for label, figure in {"clblast": clblast, "opencv": opencv, "tinygrad": tinygrad}[sys.argv[1]]().items():
        print(label, figure, sep="\t")
