"""Every conversion, with each rounding and saturation. A `long double` holds every source value exactly."""

import numpy as np
import pytest
from device import INTEGERS, REALS, TYPES, WIDTHS, check, operands

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


def sources(dtype):
    """The usual operands, and numbers at and around every power of two and the ties near it."""
    powers = np.ldexp(np.longdouble(1), np.r_[-150, -149, -127, -25, -24, -15, 0:66, 127, 128])
    offsets = [0] + [sign * 2.0**-k for k in (11, 12, 24, 25, 53, 54) for sign in (1, -1, 3)]
    near = (powers[:, None] * (1 + np.array(offsets, np.longdouble))).ravel()
    near = np.concatenate([near, -near, powers - 0.5, -powers - 0.5])
    if np.issubdtype(dtype, np.integer):
        near = near[(near >= np.iinfo(dtype).min) & (near <= np.iinfo(dtype).max)].astype(dtype)
        around = [near - dtype(1), near + dtype(1)]
    else:
        near = near.astype(dtype)
        around = [np.nextafter(near, dtype(end)) for end in (-np.inf, np.inf)]
    return np.concatenate([operands(dtype, 1, 500)[0], near, *around])


def to_real(a, dtype, rounding):
    exact = a.astype(np.longdouble)
    guess = exact.astype(dtype)
    below = np.where(guess > exact, np.nextafter(guess, dtype(-np.inf)), guess)
    above = np.where(guess < exact, np.nextafter(guess, dtype(np.inf)), guess)
    beyond = np.ldexp(np.longdouble(1), np.finfo(dtype).maxexp)
    down, up = exact - np.maximum(below, -beyond), np.minimum(above, beyond) - exact
    nearest = np.where((down < up) | ((down == up) & (below.view(f"u{guess.itemsize}") % 2 == 0)), below, above)
    return {"_rtp": above, "_rtn": below, "_rtz": np.where(exact > 0, below, above)}.get(rounding, nearest)


def to_integer(a, dtype, rounding):
    whole = {"_rte": np.rint, "_rtp": np.ceil, "_rtn": np.floor}.get(rounding, np.trunc)(a.astype(np.longdouble))
    info = np.iinfo(dtype)
    return np.nan_to_num(whole).clip(np.longdouble(info.min), np.longdouble(info.max)).astype(dtype)


def widths(source, target):
    """Scalars, and one width of vector that differs from pair to pair."""
    return (1, WIDTHS[1 + (list(TYPES).index(source) + list(TYPES).index(target)) % 5])


@pytest.mark.parametrize("target", REALS)
@pytest.mark.parametrize("source", TYPES)
def test_to_floating_point(source, target):
    a = sources(TYPES[source])
    expected = {f"convert_{target}#{it}(a)": to_real(a, TYPES[target], it) for it in ROUNDINGS}
    check(expected, a, widths=widths(source, target))


@pytest.mark.parametrize("target", INTEGERS)
@pytest.mark.parametrize("source", TYPES)
def test_to_integers(source, target):
    a, dtype = sources(TYPES[source]), TYPES[target]
    expected = {f"convert_{target}#_sat{it}(a)": to_integer(a, dtype, it) for it in ROUNDINGS}
    # Without saturation, integers wrap and floating point is defined only in range.
    exact, info = a.astype(np.longdouble), np.iinfo(dtype)
    b = a if source in INTEGERS else np.where((exact >= info.min) & (exact <= np.longdouble(info.max)), a, 0)
    for it in ROUNDINGS:
        expected[f"convert_{target}#{it}(b)"] = b.astype(dtype) if source in INTEGERS else to_integer(b, dtype, it)
    check(expected, a, b, widths=widths(source, target))
