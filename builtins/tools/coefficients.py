"""Derives the library's polynomials and constants, and writes lib/polynomials.cl and src/numbers.rs.

Needs mpmath. Each polynomial is the one of its length whose greatest weighted error is least, found by Remez's
exchange. Its coefficients are rounded one at a time, lowest first, and the rest fitted again to make up for that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

mp.mp.dps = 70
Real = Any
Function = Callable[[Real], Real]


@dataclass
class Format:
    """A floating-point type."""

    name: str
    digits: int
    bias: int
    suffix: str

    def rounded(self, value: Real, digits: int = 0, direction: str = "n") -> Real:
        return mp.mpf(value, prec=digits or self.digits, rounding=direction)

    def literal(self, value: Real) -> str:
        mantissa, exponent = float(self.rounded(value)).hex().split("p")
        return f"{mantissa.rstrip('0').rstrip('.')}p{int(exponent)}{self.suffix}"


FORMATS = [Format("float", 24, 127, "f"), Format("double", 53, 1023, "")]


@dataclass
class Fit:
    """What to approximate, where, and with how many terms for each format. The error is multiplied by `weight`."""

    name: str
    comment: str
    target: Function
    interval: tuple[float, float]
    terms: tuple[int, ...]
    weight: Function | None = None
    # Ends of the interval for `double`, if they differ.
    wide_interval: tuple[float, float] | None = None


def odd_tail(function: Function) -> Function:
    """P such that function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def odd_fit(name: str, limit: float, terms: tuple[int, int]) -> Fit:
    tail = odd_tail(getattr(mp, name))
    comment = f"{name}(x) = x + x^3 P(x^2)"
    return Fit(name, comment, tail, (0, limit**2), terms, lambda z: z / (1 + z * tail(z)))


def scaled_erfc(u: Real) -> Real:
    x = 3 * (1 + u) / (1 - u)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def stirling(w: Real) -> Real:
    return mp.exp(mp.loggamma(1 / w) - (1 / w - 0.5) * (-mp.log(w) - 1))


ATANH_TAIL = odd_tail(mp.atanh)
FITS = [
    Fit("exp", "exp(x) = 1 + x + x^2 P(x)", lambda x: (mp.expm1(x) - x) / x**2, (-0.348, 0.348), (5, 11), abs),
    Fit("log", "2 atanh(x) = 2x + x^3 P(x^2)", lambda z: 2 * ATANH_TAIL(z), (0, 0.02944), (3, 7), lambda z: z / 2),
    Fit(
        "fine_log",
        "2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2)",
        lambda z: 2 * (ATANH_TAIL(z) - mp.mpf(1) / 3) / z,
        (0, 0.02944),
        (3, 7),
        lambda z: z * z / 2,
    ),
    Fit("cbrt", "cbrt(x) = P(x)", mp.cbrt, (0.35, 2.83), (4, 7)),
    odd_fit("sin", 0.83, (3, 6)),
    Fit("cos", "cos(x) = 1 + x^2 P(x^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, (0, 0.83**2), (4, 7), abs),
    odd_fit("asin", 0.5, (5, 12)),
    odd_fit("atan", 1, (8, 20)),
    odd_fit("sinh", 1, (3, 7)),
    Fit("erf", "erf(x) = x + x P(x^2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, (0, 1), (7, 12), lambda _: 1),
    Fit(
        "erf_tail",
        "erfc(1 + x) = exp(P(x))",
        lambda x: mp.log(mp.erfc(1 + x)),
        (0, 3),
        (7, 18),
        lambda x: mp.erfc(1 + x),
        (0, 5),
    ),
    Fit(
        "erfc",
        "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)",
        scaled_erfc,
        (-1, 0.58),
        (10, 23),
        wide_interval=(-1, 0.81),
    ),
    Fit("gamma", "1 / gamma(1 + x) = 1 + x P(x)", lambda x: (mp.rgamma(1 + x) - 1) / x, (-0.5, 0.5), (8, 16)),
    Fit("stirling", "gamma(x) = (x / e)^(x - 1/2) P(1 / x)", stirling, (0, 0.125), (4, 10)),
    Fit("from_srgb", "x^0.8 = P(x)", lambda x: x**0.8, (0.3, 1), (8,)),
    Fit("to_srgb", "x^(5/3) = P(x)", lambda x: mp.cbrt(x**5), (0.236, 1), (7,)),
]


def peaks(errors: list[Real], count: int) -> list[int]:
    """Where the error is greatest in `count` consecutive runs of one sign."""
    found = [0]
    for i, error in enumerate(errors):
        if error * errors[found[-1]] < 0:
            found.append(i)
        elif abs(error) > abs(errors[found[-1]]):
            found[-1] = i
    while len(found) > count:
        found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
    return found


def remez(xs: list[Real], ys: list[Real], weights: list[Real], terms: int) -> tuple[list[Real], Real]:
    """The best coefficients on these points, lowest first, and their greatest weighted error."""
    chosen = [(2 * k + 1) * len(xs) // (2 * terms + 2) for k in range(terms + 1)]
    for _ in range(12):
        rows = [[xs[i] ** k for k in range(terms)] + [(-1) ** n / weights[i]] for n, i in enumerate(chosen)]
        *coefficients, level = mp.lu_solve(rows, [ys[i] for i in chosen])
        errors = [(mp.polyval(coefficients[::-1], x) - y) * w for x, y, w in zip(xs, ys, weights, strict=True)]
        worst, chosen = max(map(abs, errors)), peaks(errors, terms + 1)
        if worst < 1.02 * abs(level) or len(chosen) <= terms:
            break
    return coefficients, worst


def derive(fit: Fit, form: Format, terms: int) -> tuple[list[Real], Real]:
    """The rounded coefficients, lowest first, and their greatest weighted error."""
    low, high = fit.wide_interval if fit.wide_interval and form.name == "double" else fit.interval
    xs = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / 800) ** 2 for i in range(400)]
    ys = [fit.target(x) for x in xs]
    weights = [fit.weight(x) if fit.weight else 1 / abs(y) for x, y in zip(xs, ys, strict=True)]
    best, _ = remez(xs, ys, weights, terms)
    rounded = []
    while best:
        rounded.append(form.rounded(best[0]))
        # What is left is x times a shorter polynomial. Exchange works on that only if x keeps one sign.
        ys = [(y - rounded[-1]) / x for x, y in zip(xs, ys, strict=True)]
        weights = [w * abs(x) for x, w in zip(xs, weights, strict=True)]
        best = remez(xs, ys, weights, len(best) - 1)[0] if low >= 0 and len(best) > 1 else best[1:]
    return rounded, max(abs(y * w) for y, w in zip(ys, weights, strict=True))


def definition(fit: Fit, form: Format, terms: int) -> str:
    coefficients, error = derive(fit, form, terms)
    first, *middle, last = (form.literal(c) for c in reversed(coefficients))
    lines = [
        f"// {fit.comment}, to within {float(error):.1e}.",
        f"{form.name} _{fit.name}_polynomial({form.name} x) {{",
        f"    {form.name} p = {first};",
        *(f"    p = fma(p, x, {c});" for c in middle),
        f"    return fma(p, x, {last});",
        "}\n",
    ]
    return "\n".join(lines)


def numbers(form: Format) -> dict[str, str]:
    """The constants. `X_LOW` is what rounding `X` lost."""
    fraction = form.digits - 1
    values = {
        "LEAST": mp.ldexp(1, 1 - form.bias),
        "EPSILON": mp.ldexp(1, -fraction),
        # From here on, every number is whole.
        "WHOLE": mp.ldexp(1, fraction),
        # Adding this rounds to a whole number, and leaves that number in the low bits.
        "ROUNDER": mp.ldexp(3, fraction - 1),
        "BELOW_HALF": 0.5 - mp.ldexp(1, -form.digits - 1),
        # Beyond these, exp underflows and cosh overflows.
        "EXP_FROM": -mp.ceil((form.bias + form.digits) * mp.ln2),
        "EXP_TO": mp.ceil((form.bias + 2) * mp.ln2),
        "SQRT_HALF": mp.sqrt(0.5),
        "PI": mp.pi,
        "INVERSE_PI": 1 / mp.pi,
        "LN10": mp.ln10,
        "LOG2_10": mp.ln10 / mp.ln2,
        # A product of this with any exponent is exact.
        "LN2_SHORT": form.rounded(mp.ln2, form.digits - form.bias.bit_length() - 1),
    }
    values["LN2_REST"] = mp.ln2 - values["LN2_SHORT"]
    split = {"LN2": mp.ln2, "LOG2E": 1 / mp.ln2, "LOG10E": 1 / mp.ln10, "TWO_THIRDS": mp.mpf(2) / 3}
    for name, exact in (split | {"HALF_PI": mp.pi / 2}).items():
        values |= {name: exact, f"{name}_LOW": exact - form.rounded(exact)}
    values["HALF_PI_LOWER"] = values["HALF_PI_LOW"] - form.rounded(values["HALF_PI_LOW"])
    # Rounded down, so that both parts times an infinity have one sign.
    values["LOG10_2"] = form.rounded(mp.log10(2), direction="d")
    values["LOG10_2_LOW"] = mp.log10(2) - values["LOG10_2"]
    literals = {name: form.literal(value) for name, value in values.items()}
    whole = {"FRACTION": str(fraction), "BIAS": str(form.bias)}
    return whole | {name: f"({text})" if text[0] == "-" else text for name, text in literals.items()}


def main() -> None:
    crate = Path(__file__).resolve().parents[1]
    notice = "Written by tools/coefficients.py: edit and run that."
    bodies = [definition(fit, form, terms) for fit in FITS for form, terms in zip(FORMATS, fit.terms, strict=False)]
    (crate / "lib/polynomials.cl").write_text("\n".join([f"// The maths' polynomials. {notice}\n", *bodies]))
    single, double = map(numbers, FORMATS)
    rows = "".join(f'    ("{name}", ["{single[name]}", "{double[name]}"]),\n' for name in single)
    header = f"//! The maths' constants, as `float` and `double` literals. {notice}\n\n"
    (crate / "src/numbers.rs").write_text(f"{header}pub const NUMBERS: &[(&str, [&str; 2])] = &[\n{rows}];\n")


if __name__ == "__main__":
    main()
