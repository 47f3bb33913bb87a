"""The maths functions in `long double` or mpmath, with the specification's edge cases and limits."""

import math
from dataclasses import dataclass

import mpmath
import numpy as np

mpmath.mp.prec = 100
Long = np.longdouble
PI = 4 * np.arctan(Long(1))
EXACT, ROUNDED = 0, 0.5


def by_mpmath(function, special):
    """`special` gives the result where mpmath has none, and elsewhere None."""

    def one(x):
        if np.isnan(x) or (known := special(float(x))) is not None:
            return x if np.isnan(x) else known
        mantissa, exponent = mpmath.frexp(mpmath.re(function(float(x))))
        return np.ldexp(Long(float(mantissa)) + Long(float(mantissa - float(mantissa))), int(exponent))

    return lambda xs: np.array([one(x) for x in xs], Long)


def is_pole(x):
    return x <= 0 and (math.isinf(x) or x.is_integer())


def gamma_special(x):
    if x == 0 or x > 1000:
        return math.copysign(math.inf, x)
    if is_pole(x):
        return math.nan
    return None if x > -1000 else -0.0 if math.floor(x) % 2 else 0.0


def sinpi(x):
    turn = np.fmod(abs(x), 2)
    within = np.fmod(turn, 1)
    return (np.where(turn < 1, 1, -1) * np.sin(PI * np.minimum(within, 1 - within)) + 0) * np.copysign(1, x)


def cospi(x):
    turn = np.fmod(abs(x), 2)
    return np.sin(PI * (0.5 - np.minimum(turn, 2 - turn))) + 0


def powr(x, y):
    undefined = (x < 0) | (((x == 0) | np.isinf(x)) & (y == 0)) | ((x == 1) & np.isinf(y))
    return np.where(undefined | np.isnan(x) | np.isnan(y), np.nan, np.power(abs(x), y))


def rootn(x, n):
    root = np.power(abs(x), 1 / n)
    return np.where(n % 2 == 1, np.copysign(root, x), np.where((n == 0) | (x < 0), np.nan, root))


def remquo(x, y):
    """The remainder, and the last seven bits of the quotient."""
    a, b = np.fmod(abs(x), 128 * abs(y)), abs(y)
    r = np.fmod(a, b)
    q = np.rint((a - r) / b)
    up = (2 * r > b) | ((2 * r == b) & (q % 2 == 1))
    return np.where(up, r - b, r) * np.copysign(1, x), np.nan_to_num((q + up) % 128 * np.sign(x) * np.sign(y))


def logb(x):
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), np.frexp(x)[1] - 1, abs(x)))


@dataclass
class Function:
    """`limits` are in ULP, for half and for the wider types. `spans` are where most samples are taken."""

    name: str
    reference: object
    limits: tuple
    spans: tuple = ((-10, 10),)
    # "x", "xy", or "xn" if the second operand is an int.
    operands: str = "x"
    slow: bool = False


UNIT, TURNS, RANGE = ((-1, 1), (0.45, 0.55)), ((-7, 7), (-1e3, 1e3), (0, 2e6)), ((-2, 2), (-110, 110), (-750, 750))
NEAR_ONE = ((0, 4), (0.7, 1.42), (0.999, 1.001))
erf = by_mpmath(mpmath.erf, lambda x: x if x == 0 else math.copysign(1, x) if abs(x) > 30 else None)
erfc = by_mpmath(mpmath.erfc, lambda x: 0 if x > 30 else 2 if x < -30 else None)
lgamma = by_mpmath(mpmath.loggamma, lambda x: math.inf if is_pole(x) or math.isinf(x) else None)

FUNCTIONS = [
    Function("acos", np.arccos, (2, 4), UNIT),
    Function("acosh", np.arccosh, (2, 4), ((1, 1.1), (1, 10))),
    Function("acospi", lambda x: np.arccos(x) / PI, (2, 5), UNIT),
    Function("asin", np.arcsin, (2, 4), UNIT),
    Function("asinh", np.arcsinh, (2, 4), ((-1, 1), (-10, 10))),
    Function("asinpi", lambda x: np.arcsin(x) / PI, (2, 5), UNIT),
    Function("atan", np.arctan, (2, 5), ((-2, 2),)),
    Function("atan2", np.arctan2, (2, 6), operands="xy"),
    Function("atan2pi", lambda y, x: np.arctan2(y, x) / PI, (2, 6), operands="xy"),
    Function("atanh", np.arctanh, (2, 5), UNIT),
    Function("atanpi", lambda x: np.arctan(x) / PI, (2, 5), ((-2, 2),)),
    Function("cbrt", np.cbrt, (2, 2)),
    Function("cos", np.cos, (2, 4), TURNS),
    Function("cosh", np.cosh, (2, 4), RANGE),
    Function("cospi", cospi, (2, 4), TURNS),
    Function("degrees", lambda x: x * 180 / PI, (2, 2)),
    Function("erf", erf, (4, 16), ((-1.5, 1.5), (0, 7)), slow=True),
    Function("erfc", erfc, (4, 16), ((-3, 3), (0, 11), (0, 28)), slow=True),
    Function("exp", np.exp, (2, 3), RANGE),
    Function("exp10", lambda x: np.power(10, x), (2, 3), ((-2, 2), (-46, 40), (-330, 310))),
    Function("exp2", np.exp2, (2, 3), ((-2, 2), (-152, 130), (-1080, 1030))),
    Function("expm1", np.expm1, (2, 3), ((0.3, 0.45), *RANGE)),
    Function("fmod", np.fmod, (EXACT, EXACT), ((-10, 10), (-1e4, 1e4)), "xy"),
    Function("hypot", np.hypot, (2, 4), operands="xy"),
    Function("ldexp", lambda x, n: np.ldexp(x, n.clip(-5000, 5000).astype(int)), (ROUNDED, ROUNDED), operands="xn"),
    Function("lgamma", lgamma, (None, None), ((0, 3), (0, 100)), slow=True),
    Function("log", np.log, (2, 3), NEAR_ONE),
    Function("log10", np.log10, (2, 3), NEAR_ONE),
    Function("log1p", np.log1p, (2, 2), ((-1, 4), (-0.5, 0.5))),
    Function("log2", np.log2, (2, 3), NEAR_ONE),
    Function("logb", logb, (EXACT, EXACT)),
    Function("pow", np.power, (4, 16), ((-10, 10), (0.7, 1.42), (-2000, 2000), (-250, 250)), "xy"),
    Function("pown", np.power, (4, 16), ((-10, 10), (0.7, 1.42), (0.999999, 1.000001)), "xn"),
    Function("powr", powr, (4, 16), ((0, 10), (0.7, 1.42), (-2000, 2000), (-250, 250)), "xy"),
    Function("radians", lambda x: x * PI / 180, (2, 2)),
    Function("remainder", lambda x, y: remquo(x, y)[0], (EXACT, EXACT), ((-10, 10), (-1e4, 1e4)), "xy"),
    Function("rootn", rootn, (4, 16), operands="xn"),
    Function("rsqrt", lambda x: 1 / np.sqrt(x), (1, 2)),
    Function("sin", np.sin, (2, 4), TURNS),
    Function("sinh", np.sinh, (2, 4), RANGE),
    Function("sinpi", sinpi, (2, 4), TURNS),
    Function("sqrt", np.sqrt, (ROUNDED, ROUNDED)),
    Function("tan", np.tan, (2, 5), TURNS),
    Function("tanh", np.tanh, (2, 5), ((-1, 1), (-20, 20))),
    Function("tanpi", lambda x: sinpi(x) / cospi(x), (2, 6), TURNS),
    Function("tgamma", by_mpmath(mpmath.gamma, gamma_special), (4, 16), ((-9, 9), (-45, 37), (-190, 173)), slow=True),
]
