"""The common, geometric and relational functions."""

import numpy as np
import pytest
from accuracy import ulps
from device import NAMES, REALS, TYPES, WIDTHS, assert_same, build, check, evaluate, launch, operands, random_bits

each_real = pytest.mark.parametrize("dtype", REALS.values(), ids=REALS)
each_type = pytest.mark.parametrize("dtype", TYPES.values(), ids=TYPES)


@each_real
def test_exact_common_functions(dtype):
    a, b = operands(dtype, 2)
    name = NAMES[a.dtype]
    expected = {
        "sign(a)": np.where(a == 0, a, np.nan_to_num(np.sign(a))),
        "step(a, b)": np.where(b < a, 0, 1).astype(dtype),
        f"step(({name})1, b)": np.where(b < 1, 0, 1).astype(dtype),
        "min(a, b)": np.where(b < a, b, a),
        "max(a, b)": np.where(a < b, b, a),
        f"clamp(a, ({name})-2, ({name})3)": np.where(~np.isnan(a), a.clip(-2, 3), -2),
    }
    check(expected, a, b)


@each_real
def test_interpolation(dtype):
    a, b, c = np.random.default_rng(1).uniform([[-2], [1], [-3]], [[0], [2], [3]], (3, 480)).astype(dtype)
    x, y, z = (it.astype(np.longdouble) for it in (a, b, c))
    t = ((z - x) / (y - x)).clip(0, 1)
    for width in WIDTHS:
        mixed, smooth = evaluate({"mix(a, b, c)": dtype, "smoothstep(a, b, c)": dtype}, a, b, c, width=width)
        assert abs(mixed - (x + (y - x) * z)).max() < 16 * np.finfo(dtype).eps
        assert abs(smooth - t * t * (3 - 2 * t)).max() < 4 * np.finfo(dtype).eps


@each_real
@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_lengths_neither_overflow_nor_underflow(dtype, width):
    rng, info, name = np.random.default_rng(2), np.finfo(dtype), NAMES[np.dtype(dtype)]
    scales = np.ldexp(1.0, rng.integers(info.minexp - 5, info.maxexp - 3, (1000, 1)))
    p, q = (rng.uniform(-1, 1, (2, 1000, width)) * scales).astype(dtype)
    texts = [f"({name}#)length(a)", f"({name}#)distance(a, b)", "normalize(a)"]
    length, distance, unit = evaluate(dict.fromkeys(texts, dtype), p.ravel(), q.ravel(), width=width)
    x, y = p.astype(np.longdouble), q.astype(np.longdouble)
    norm = np.sqrt((x * x).sum(1))
    assert ulps(length[::width], norm).max() <= 0.25 + width / 2 + 0.5
    assert ulps(distance[::width], np.sqrt(((x - y) ** 2).sum(1))).max() <= 2.5 + 2 * width
    assert ulps(unit, np.where(norm[:, None] == 0, x, x / norm[:, None]).ravel()).max() <= 2 + width


@each_real
def test_normalize_at_the_edges(dtype):
    a = np.array([0, -0.0, 0, np.inf, -5, 7, 1, np.nan, np.inf, 0, 0, -np.finfo(dtype).smallest_subnormal], dtype)
    want = np.array([0, -0.0, 0, 1, -0.0, 0, np.nan, np.nan, np.nan, 0, 0, -1], dtype)
    check({"normalize(a)": want}, a, widths=[3])


@each_real
@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_products(dtype, width):
    p, q = np.random.default_rng(3).integers(1, 20, (2, 100, width)).astype(dtype)
    expected = {f"({NAMES[p.dtype]}#)dot(a, b)": (p * q).sum(1).repeat(width)}
    if width >= 3:
        expected["cross(a, b)"] = np.pad(np.cross(p[:, :3], q[:, :3]), [(0, 0), (0, width - 3)]).ravel()
    check(expected, p.ravel(), q.ravel(), widths=[width])


def test_fast_geometry():
    a, b = np.float32([3, 4, 0, 0]), np.float32([0, 0, 5, 12])
    expected = {"(float2)fast_length(a)": [5, 5, 0, 0], "(float2)fast_distance(a, b)": [5, 5, 13, 13]}
    expected["fast_normalize(a)"] = [0.6, 0.8, 0, 0]
    results = evaluate(dict.fromkeys(expected, np.float32), a, b, width=2)
    np.testing.assert_allclose(results, list(expected.values()), rtol=1e-6)


@each_real
def test_comparisons(dtype):
    a, b = operands(dtype, 2, 100)
    truths = {
        "isequal(a, b)": a == b,
        "isnotequal(a, b)": a != b,
        "isgreater(a, b)": a > b,
        "isgreaterequal(a, b)": a >= b,
        "isless(a, b)": a < b,
        "islessequal(a, b)": a <= b,
        "islessgreater(a, b)": (a < b) | (a > b),
        "isordered(a, b)": ~np.isnan(a) & ~np.isnan(b),
        "isunordered(a, b)": np.isnan(a) | np.isnan(b),
        "isfinite(a)": np.isfinite(a),
        "isinf(a)": np.isinf(a),
        "isnan(a)": np.isnan(a),
        "isnormal(a)": np.isfinite(a) & (abs(a) >= np.finfo(dtype).tiny),
        "signbit(a)": np.signbit(a),
    }
    check({text: it.astype(np.int32) for text, it in truths.items()}, a, b, widths=[1])
    check({text: -it.astype(f"i{a.itemsize}") for text, it in truths.items()}, a, b, widths=WIDTHS[1:])


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("width", WIDTHS)
def test_any_and_all(dtype, width):
    lone = np.eye(width, dtype=bool)
    negative = np.concatenate([lone, ~lone, lone[:1] | True, lone[:1] & False])
    a = np.where(negative, -2, 1).astype(dtype).ravel()
    expected = {"(int#)any(a)": negative.any(1), "(int#)all(a)": negative.all(1)}
    check({text: it.repeat(width).astype(np.int32) for text, it in expected.items()}, a, widths=[width])


@each_type
def test_selections(dtype):
    rng, size = np.random.default_rng(4), np.dtype(dtype).itemsize
    x, y, c = (random_bits(rng, f"i{size}", 480) for _ in range(3))
    c[::3] = 0
    a, b, unsigned = x.view(dtype), y.view(dtype), NAMES[np.dtype(f"u{size}")]
    bitwise = {f"bitselect(a, b, as_{NAMES[a.dtype]}#(c))": (x & ~c | y & c).view(dtype)}
    for widths, taken in [([1], c != 0), (WIDTHS[1:], c < 0)]:
        expected = dict.fromkeys(["select(a, b, c)", f"select(a, b, as_{unsigned}#(c))"], np.where(taken, b, a))
        check(expected | bitwise, a, b, c, widths=widths)


@each_type
@pytest.mark.parametrize(("m", "n"), [(2, 16), (4, 4), (8, 2), (16, 8)])
def test_shuffles(dtype, m, n):
    rng, name = np.random.default_rng(5), NAMES[np.dtype(dtype)]
    x = rng.integers(0, 100, (20, 2 * m)).astype(dtype)
    mask = random_bits(rng, f"u{x.itemsize}", 20 * n).reshape(20, n)
    one, two = np.zeros((2, 20, n), dtype)
    source = f"""
    kernel void k(global {name}{m} *x, global {NAMES[mask.dtype]}{n} *mask,
                  global {name}{n} *one, global {name}{n} *two) {{
        size_t i = get_global_id(0);
        one[i] = shuffle(x[2 * i], mask[i]);
        two[i] = shuffle2(x[2 * i], x[2 * i + 1], mask[i]);
    }}"""
    launch(build(source), (20,), x, mask, one, two)
    assert_same(one, np.take_along_axis(x, (mask % m).astype(int), 1), "shuffle")
    assert_same(two, np.take_along_axis(x, (mask % (2 * m)).astype(int), 1), "shuffle2")
