"""The maths functions: their accuracy, their exact results, and their other forms."""

from fractions import Fraction

import numpy as np
import pytest
import reference
from accuracy import call, limit, samples, ulps, worst_error
from device import NAMES, REALS, WIDTHS, assert_same, check, evaluate, operands
from reference import FUNCTIONS, Long

each_real = pytest.mark.parametrize("dtype", REALS.values(), ids=REALS)
each_function = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda it: it.name)


@each_real
@each_function
def test_error_is_within_the_limit(function, dtype):
    error, where = worst_error(function, dtype, 2**14)
    allowed = limit(function, dtype)
    assert error <= (32 if allowed is None else allowed), f"at {where}"


@each_real
@each_function
def test_vectors_agree_with_scalars(function, dtype):
    given = samples(function, dtype, 64)
    width = WIDTHS[1 + (FUNCTIONS.index(function) + given[0].itemsize) % 5]
    check({call(function): evaluate({call(function): dtype}, *given)[0]}, *given, widths=[width])


@each_real
def test_exact_functions_of_one_operand(dtype):
    (a,), name = operands(dtype, 1), NAMES[np.dtype(dtype)]
    ordinary, below_one = np.isfinite(a) & (a != 0), np.nextafter(dtype(1), dtype(0))
    fraction = np.where(np.isinf(a) | (a == 0), np.copysign(0, a), np.minimum(a - np.floor(a), below_one))
    exponent = np.where(ordinary, np.frexp(a)[1], 0).astype(np.int32)
    expected = {
        "fabs(a)": abs(a),
        "ceil(a)": np.ceil(a),
        "floor(a)": np.floor(a),
        "trunc(a)": np.trunc(a),
        "rint(a)": np.rint(a),
        "round(a)": np.copysign(np.floor(abs(a).astype(Long) + 0.5), a).astype(dtype),
        "ilogb(a)": np.where(ordinary, exponent - 1, np.where(a == 0, -(2**31), 2**31 - 1)).astype(np.int32),
        f"nan(as_{NAMES[np.dtype(f'u{a.itemsize}')]}#(a))": np.full_like(a, np.nan),
    }
    expected |= both_results("fract(a, &o)", name, fraction.astype(dtype), np.floor(a))
    expected |= both_results("modf(a, &o)", name, *np.modf(a))
    expected |= both_results("frexp(a, &o)", "int", np.frexp(a)[0], exponent)
    check(expected, a, widths=(1, 3, 16))


def both_results(text, other, first, second):
    return {f"({{ {other}# o; {text}; }})": first, f"({{ {other}# o; {text}; o; }})": second}


@each_real
def test_exact_functions_of_two_operands(dtype):
    a, b = operands(dtype, 2)
    remainder, quotient = reference.remquo(a.astype(Long), b.astype(Long))
    expected = {
        "copysign(a, b)": np.copysign(a, b),
        "fdim(a, b)": np.where(a <= b, 0, a - b),
        "nextafter(a, b)": np.where(a == b, b, np.nextafter(a, b)),
    }
    expected |= both_results("remquo(a, b, &o)", "int", remainder.astype(dtype), quotient.astype(np.int32))
    check(expected, a, b, widths=(1, 4))


@each_real
def test_least_and_greatest(dtype):
    a, b = operands(dtype, 2)
    # Either of two zeros may be chosen.
    a, b = a[(a != 0) | (b != 0)], b[(a != 0) | (b != 0)]
    least, most = (np.where(np.isnan(a), b, np.where(np.isnan(b), a, pick(a, b))) for pick in (np.minimum, np.maximum))
    expected = {
        "fmin(a, b)": least,
        "fmax(a, b)": most,
        "minmag(a, b)": np.where(abs(a) < abs(b), a, np.where(abs(b) < abs(a), b, least)),
        "maxmag(a, b)": np.where(abs(a) > abs(b), a, np.where(abs(b) > abs(a), b, most)),
    }
    check(expected, a, b, widths=(1, 8))


@each_real
def test_fma_rounds_once(dtype):
    rng = np.random.default_rng(3)
    a, b = rng.uniform(1, 2, (2, 500)).astype(dtype)
    lost = [Fraction(float(x)) * Fraction(float(y)) - Fraction(float(x * y)) for x, y in zip(a, b, strict=True)]
    check({"fma(a, b, -(a * b))": np.array([float(it) for it in lost], dtype)}, a, b, widths=(1, 2))


@each_real
def test_second_results_of_sincos_and_lgamma(dtype):
    (a,) = operands(dtype, 1)
    sine, cosine, lgamma = evaluate({"sin(a)": dtype, "cos(a)": dtype, "lgamma(a)": dtype}, a)
    sign = np.where(a > 0, 1, np.where(np.trunc(a) > a, np.where(np.floor(a) % 2 == 1, -1, 1), 0)).astype(np.int32)
    expected = both_results("sincos(a, &o)", NAMES[a.dtype], sine, cosine)
    check(expected | both_results("lgamma_r(a, &o)", "int", lgamma, sign), a, widths=(1, 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_that_people_expect_to_be_exact(dtype):
    n = np.arange(11, dtype=dtype)
    expected = {"exp2(a)": 2**n, "log2(exp2(a))": n, "cbrt(a * a * a)": n, "log10(b)": n, "pow(a, 3)": n**3}
    expected |= {"tgamma(fmin(a, 7) + 1)": np.cumprod(n.clip(1, 7) ** (n < 8)), "pow(2, a)": 2**n}
    expected |= {f"{name}(a - a)": n * 0 + 1 for name in ("exp", "exp10", "cos", "cosh", "cospi", "erfc")}
    typed = {text.replace("3)", "a * 0 + 3)").replace("(2,", "(a * 0 + 2,"): it for text, it in expected.items()}
    check(typed, n, (10.0 ** np.arange(11)).astype(dtype), widths=[1])


@pytest.mark.parametrize("prefix", ["half", "native"])
def test_functions_of_lesser_accuracy(prefix):
    a, b = np.random.default_rng(4).uniform(0.01, 30, (2, 4000)).astype(np.float32)
    b /= 2
    names = ("cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan")
    x, y = a.astype(Long), b.astype(Long)
    exact = {call(it): it.reference(*(x, y)[: len(it.operands)]) for it in FUNCTIONS if it.name in names}
    exact |= {"divide(a, b)": x / y, "recip(a)": 1 / x}
    for width in (1, 4):
        results = evaluate({f"{prefix}_{text}": np.float32 for text in exact}, a, b, width=width)
        for (text, want), got in zip(exact.items(), results, strict=True):
            assert ulps(got, want).max() <= (128 if "powr" in text else 8), text
    ends = np.array([0, np.inf], np.float32)
    assert_same(evaluate({f"{prefix}_rsqrt(a)": np.float32}, ends)[0], ends[::-1], "rsqrt", ends)


def test_relaxed_pow():
    a, b = np.random.default_rng(5).uniform(0.1, 10, (2, 4000)).astype(np.float32)
    (got,) = evaluate({"pow(a, b)": np.float32}, a, b, options="-cl-fast-relaxed-math")
    assert ulps(got, np.power(a.astype(Long), b)).max() <= 128
