"""The integer functions, against Python's unbounded integers."""

import numpy as np
import pytest
from device import INTEGERS, NAMES, check, operands

each_integer = pytest.mark.parametrize("dtype", INTEGERS.values(), ids=INTEGERS)


def exactly(function, dtype, *arrays, saturate=False):
    """`function` of each element, wrapped or saturated to `dtype`."""
    info = np.iinfo(dtype)
    values = [function(*it) for it in zip(*[array.tolist() for array in arrays], strict=True)]
    if saturate:
        return np.array([min(max(it, info.min), info.max) for it in values], dtype)
    return np.array([(it - info.min) % 2**info.bits + info.min for it in values], dtype)


@each_integer
def test_arithmetic(dtype):
    a, b, c = given = operands(dtype, 3, 500)
    bits, unsigned = 8 * a.itemsize, f"u{a.itemsize}"
    expected = {
        "abs(a)": exactly(abs, unsigned, a),
        "abs_diff(a, b)": exactly(lambda x, y: abs(x - y), unsigned, a, b),
        "add_sat(a, b)": exactly(lambda x, y: x + y, dtype, a, b, saturate=True),
        "sub_sat(a, b)": exactly(lambda x, y: x - y, dtype, a, b, saturate=True),
        "mad_sat(a, b, c)": exactly(lambda x, y, z: x * y + z, dtype, a, b, c, saturate=True),
        "hadd(a, b)": exactly(lambda x, y: (x + y) >> 1, dtype, a, b),
        "rhadd(a, b)": exactly(lambda x, y: (x + y + 1) >> 1, dtype, a, b),
        "mul_hi(a, b)": exactly(lambda x, y: x * y >> bits, dtype, a, b),
        "mad_hi(a, b, c)": exactly(lambda x, y, z: (x * y >> bits) + z, dtype, a, b, c),
        "min(a, b)": np.minimum(a, b),
        "max(a, b)": np.maximum(a, b),
        "clamp(a, min(b, c), max(b, c))": a.clip(np.minimum(b, c), np.maximum(b, c)),
        f"clamp(a, ({NAMES[a.dtype]})3, ({NAMES[a.dtype]})90)": a.clip(3, 90),
    }
    check(expected, *given)


@each_integer
def test_bits(dtype):
    a, b = operands(dtype, 2, 500)
    bits, u = 8 * a.itemsize, a.view(f"u{a.itemsize}")
    expected = {
        "clz(a)": exactly(lambda x: bits - x.bit_length(), dtype, u),
        "ctz(a)": exactly(lambda x: (x & -x).bit_length() - 1 if x else bits, dtype, u),
        "popcount(a)": exactly(int.bit_count, dtype, u),
        "rotate(a, b)": exactly(lambda x, n: x << n % bits | x >> bits - n % bits, dtype, u, b),
        "bit_reverse(a)": exactly(lambda x: int(f"{x:0{bits}b}"[::-1], 2), dtype, u),
    }
    if bits < 64:
        both = f"{a.dtype.kind}{2 * a.itemsize}"
        expected[f"upsample(a, as_{NAMES[u.dtype]}#(b))"] = exactly(lambda x, y: x << bits | y % 2**bits, both, a, b)
    check(expected, a, b)


@each_integer
def test_bit_fields(dtype):
    a, b = operands(dtype, 2, 200)
    bits, expected = 8 * a.itemsize, {}
    for offset, count in [(0, 0), (0, bits), (bits, 0), (3, 4), (bits - 1, 1), (1, bits - 1)]:
        mask = dtype(exactly(int, dtype, np.array([(2**count - 1) << offset], object))[0])
        field = exactly(lambda x, o=offset, n=count: (x >> o) % 2**n, f"u{a.itemsize}", a)
        signed = exactly(lambda x, n=count: x - (2 * x & 2**n), f"i{a.itemsize}", field)
        expected[f"bitfield_insert(a, b, {offset}, {count})"] = a & ~mask | b << dtype(offset) & mask
        expected[f"bitfield_extract_unsigned(a, {offset}, {count})"] = field
        expected[f"bitfield_extract_signed(a, {offset}, {count})"] = signed
    check(expected, a, b, widths=(1, 4))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_products_of_24_bits(dtype):
    a, b, c = operands(dtype, 3)
    a, b = a >> 8, b >> 8
    check({"mul24(a, b)": a * b, "mad24(a, b, c)": a * b + c}, a, b, c)


@pytest.mark.parametrize("signs", ["uu", "ss", "us", "su"])
def test_dot_products(signs):
    a, b, c = operands(np.uint32, 3)
    result = "uint" if signs == "uu" else "int"
    dtype, c = INTEGERS[result], c.view(INTEGERS[result])
    x, y = (it.view("u1" if sign == "u" else "i1").reshape(-1, 4) for it, sign in zip((a, b), signs, strict=True))
    dot, vectors = (x.astype(int) * y).sum(1), f"as_{NAMES[x.dtype]}4(a), as_{NAMES[y.dtype]}4(b)"
    total = exactly(lambda p, q: p + q, dtype, dot, c, saturate=True)
    expected = {f"dot({vectors})": dot.astype(dtype), f"dot_4x8packed_{signs}_{result}(a, b)": dot.astype(dtype)}
    expected |= {f"dot_acc_sat({vectors}, c)": total, f"dot_acc_sat_4x8packed_{signs}_{result}(a, b, c)": total}
    check(expected, a, b, c, widths=[1])
