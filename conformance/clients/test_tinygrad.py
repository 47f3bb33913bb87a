"""tinygrad's own tests, its operations against NumPy, and a small network that must learn."""

import os
import sys

import numpy as np
import pytest

os.environ["DEV"] = "CL"
from tinygrad import Context, Tensor, dtypes, nn

A, B = np.random.default_rng(1).normal(size=(2, 48, 48)).astype(np.float32)
WINDOWS = np.lib.stride_tricks.sliding_window_view(A, (3, 3))
OPERATIONS = {
    "arithmetic": (lambda a, b: a * b + a / (b * b + 1), A * B + A / (B * B + 1)),
    "matmul": (lambda a, b: a @ b, A @ B),
    "exp_log": (lambda a, b: (a.exp() + b.abs()).log(), np.log(np.exp(A) + abs(B))),
    "trigonometry": (lambda a, b: a.sin() * b.cos() + a.tanh(), np.sin(A) * np.cos(B) + np.tanh(A)),
    "softmax": (lambda a, _: a.softmax(), np.exp(A) / np.exp(A).sum(1, keepdims=True)),
    "reductions": (lambda a, b: a.sum(0) + b.max(1) + a.std(1), A.sum(0) + B.max(1) + A.std(1, ddof=1)),
    "argmax": (lambda a, _: a.argmax(1), A.argmax(1)),
    "cumsum": (lambda a, _: a.cumsum(1), A.cumsum(1)),
    "sort": (lambda a, _: a.sort()[0], np.sort(A)),
    "gather": (lambda a, b: a[b.argmax(0)], A[B.argmax(0)]),
    "where": (lambda a, b: (a > b).where(a, -b).T.pad((1, 2)), np.pad(np.where(A > B, A, -B).T, [(0, 0), (1, 2)])),
    "half": (lambda a, _: a.cast(dtypes.half) * 2, A.astype(np.float16) * 2),
    "integers": (lambda a, _: (a * 1000).cast(dtypes.int64) ** 2 % 97, (A * 1000).astype(np.int64) ** 2 % 97),
    "convolution": (lambda a, b: a[None, None].conv2d(b[None, None, :3, :3])[0, 0], (WINDOWS * B[:3, :3]).sum((2, 3))),
    "pooling": (lambda a, _: a[None, None].max_pool2d()[0, 0], A.reshape(24, 2, 24, 2).max((1, 3))),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name):
    operation, want = OPERATIONS[name]
    np.testing.assert_allclose(operation(Tensor(A), Tensor(B)).numpy(), want, rtol=1e-4, atol=1e-4)


def test_the_tests_in_its_source_package(run):
    # These two have no input on a device, so they run on tinygrad's own CPU back end, which needs clang.
    chosen = [os.environ["TINYGRAD_TESTS"], "-k", "not test_const and not test_eye"]
    assert b"19 passed" in run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen)


def test_training_lowers_the_loss():
    Tensor.manual_seed(1)
    images = np.random.default_rng(2).normal(size=(64, 1, 12, 12)).astype(np.float32)
    labels = Tensor(images.reshape(64, 4, -1).sum(2).argmax(1).astype(np.int32))
    layers = [nn.Conv2d(1, 8, 3), Tensor.relu, Tensor.max_pool2d, lambda x: x.flatten(1), nn.Linear(200, 4)]
    optimiser, losses = nn.optim.Adam(nn.state.get_parameters(layers), lr=0.01), []
    with Context(TRAINING=1):
        for _ in range(30):
            optimiser.zero_grad()
            loss = Tensor(images).sequential(layers).sparse_categorical_crossentropy(labels).backward()
            loss.realize(*optimiser.schedule_step())
            losses.append(loss.item())
    assert losses[-1] < losses[0] / 4
