"""Measures the maths functions' errors. As a program, rewrites the table in docs/builtins.md from more samples."""

import re
from pathlib import Path

import numpy as np
from device import REALS, edges, evaluate, random_bits
from reference import FUNCTIONS, PI, Long


def samples(function, dtype, count):
    """Operands: every combination of edge values, then random bits, magnitudes and points of the function's spans."""
    rng = np.random.default_rng(1)
    if dtype == np.float16 and function.operands == "x" and count >= 2**14:
        return [np.arange(2**16, dtype=np.uint16).view(dtype)]

    def reals():
        magnitudes = np.exp(rng.uniform(-25, 25, count)) * rng.choice([-1, 1], count)
        right_angles = np.floor(2 ** rng.uniform(0, 45, count // 4)) * PI / 2
        spans = [rng.uniform(low, high, count) for low, high in function.spans]
        parts = [random_bits(rng, dtype, count), magnitudes, right_angles, rng.integers(-400, 400, count // 4) / 2]
        return rng.permutation(np.concatenate([it.astype(dtype) for it in parts + spans]))

    columns = [(edges(dtype), reals()) for kind in function.operands if kind != "n"]
    if "n" in function.operands:
        size = len(columns[0][1])
        columns.append((edges(np.int32), random_bits(rng, np.int32, size) >> rng.integers(0, 31, size, np.int32)))
    grids = np.meshgrid(*[edge for edge, _ in columns])
    return [np.concatenate([grid.ravel(), rest]) for grid, (_, rest) in zip(grids, columns, strict=True)]


def ulps(got, want):
    """The error of each result. It is infinite for a wrong NaN, a wrong infinity or a zero of the wrong sign."""
    info = np.finfo(got.dtype)
    beyond = np.ldexp(Long(1), info.maxexp)
    near, exact = got.astype(Long).clip(-beyond, beyond), want.clip(-beyond, beyond)
    exponent = np.where(exact == 0, info.minexp, np.frexp(exact)[1] - 1).clip(info.minexp, info.maxexp - 1)
    error = abs(near - exact) / np.ldexp(Long(1), exponent - info.nmant)
    prescribed = np.isinf(want) | (want == 0)
    error[prescribed & ((got != want) | (np.signbit(got) != np.signbit(want)))] = np.inf
    error[np.isnan(got) | np.isnan(want)] = np.inf
    error[np.isnan(got) & np.isnan(want)] = 0
    return error


def worst_error(function, dtype, count):
    """The greatest error, and the operands that give it."""
    operands = samples(function, dtype, count // 50 if function.slow else count)
    if function.name == "lgamma":
        # Near its zeros on the negative axis, only the absolute error is small.
        operands = [it[~((it < 0) & (it > -20) & (it != np.rint(it)))] for it in operands]
    (got,) = evaluate({call(function): dtype}, *operands)
    errors = ulps(got, function.reference(*[it.astype(Long) for it in operands]))
    at = errors.argmax()
    return float(errors[at]), [it[at] for it in operands]


def call(function):
    return f"{function.name}({', '.join('ab'[: len(function.operands)])})"


def limit(function, dtype):
    return function.limits[dtype != np.float16]


def table():
    lines = ["| function | " + " | ".join(f"`{name}` | limit" for name in REALS) + " |", "|---|" + "--:|" * 6]
    for function in FUNCTIONS:
        cells = [f"`{function.name}`"]
        for dtype in REALS.values():
            cells += [f"{worst_error(function, dtype, 300_000)[0]:.2f}", str(limit(function, dtype)).lower()]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    page = Path(__file__).resolve().parents[2] / "docs/builtins.md"
    with np.errstate(all="ignore"):
        page.write_text(re.sub(r"^\| function \| `half`.*\n(\|.*\n)*", table(), page.read_text(), flags=re.MULTILINE))
