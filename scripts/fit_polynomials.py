"""Fits the polynomials of the elementary functions, and prints ir/coefficients.h.

pip install mpmath
python scripts/fit_polynomials.py | clang-format-19 --assume-filename=x.h > ir/coefficients.h
"""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import mpmath as mp  # type: ignore[import-untyped,import-not-found,unused-ignore]

Real = Any
GRID = 400  # points on which the error is measured
EXCHANGES = 10  # Remez's algorithm settles in about five
TWO_OVER_PI_WORDS = 38  # of 32 bits: enough to reduce the largest f64


class Fit(NamedTuple):
    name: str
    meaning: str
    interval: tuple[Real, Real]
    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]  # the relative error of the result per unit of error here
    terms: dict[str, int]


def remez(points: list[tuple[Real, Real, Real]], n: int) -> list[Real]:
    """The n coefficients with the least largest error over points (x, y, weight)."""
    chosen = [points[(2 * i + 1) * len(points) // (2 * n + 2)] for i in range(n + 1)]
    for _ in range(EXCHANGES):
        rows = [[x**k for k in range(n)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(chosen)]
        fit = list(mp.lu_solve(rows, [y for _, y, _ in chosen]))[:n]
        errors = [(w * (mp.polyval(fit[::-1], x) - y), (x, y, w)) for x, y, w in points]
        runs = groupby(errors, lambda error: error[0] > 0)
        peaks = [max((abs(error), point) for error, point in run) for _, run in runs]
        while len(peaks) > n + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        chosen = [point for _, point in peaks]
    return fit


def coefficients(fit: Fit, dtype: str) -> list[float]:
    low, high = fit.interval
    xs = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / GRID / 2) ** 2 for i in range(GRID)]
    exact = remez([(x, fit.function(x), abs(fit.weight(x))) for x in xs], fit.terms[dtype])
    with mp.workprec(24 if dtype == "f32" else 53):
        return [float(+c) for c in exact]


def of_root(f: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda z: f(mp.sqrt(z))


def of_reciprocal(f: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda t: f(1 / (t + 0.25) - 2)


def fits() -> list[Fit]:
    # Each interval has a margin, since the reduction to it is rounded too.
    half_ln2 = mp.ln2 / 2 + 1e-4
    atanh_end = (3 - 2 * mp.sqrt(2)) ** 2 + 1e-6
    eighth_turn = (mp.pi / 4 + 1e-4) ** 2
    # fmt: off
    return [
        Fit("exp", "(exp(r) - 1) / r, for |r| <= ln(2) / 2", (-half_ln2, half_ln2 + 1e-5),
            lambda r: mp.expm1(r) / r, lambda r: r / mp.exp(r), {"f32": 5, "f64": 11}),
        Fit("expm1", "(expm1(r) - r) / r^2, for |r| <= ln(2) / 2", (-half_ln2, half_ln2 + 1e-5),
            lambda r: (mp.expm1(r) - r) / r**2, lambda r: r, {"f32": 6, "f64": 11}),
        Fit("coth", "(r coth(r) - 1) / r^2, in r^2, for |r| <= ln(2) / 4", (0, half_ln2**2 / 4),
            of_root(lambda r: (r * mp.coth(r) - 1) / r**2), lambda z: z, {"f32": 2, "f64": 5}),
        Fit("erf_root", "(erfc(x)^(-1/2) - 1) / x, for 0 <= x <= 3.7", (0, 3.7),
            lambda x: (1 / mp.sqrt(mp.erfc(x)) - 1) / x,
            lambda x: x * mp.erfc(x) ** 1.5 / mp.erf(x), {"f32": 9}),
        Fit("erf_head", "erf(x) / x - 1, in x^2, for |x| <= 1", (0, 1),
            of_root(lambda x: mp.erf(x) / x - 1), lambda _: 1, {"f64": 12}),
        Fit("erf_tail", "erfc(x) exp(x^2), in 1 / (x + 2) - 1/4, for 1 <= x <= 6", (-1 / 8, 1 / 12),
            of_reciprocal(lambda x: mp.erfc(x) * mp.exp(x * x)),
            of_reciprocal(lambda x: mp.exp(-x * x)), {"f64": 13}),
        Fit("atanh", "(2 atanh(s) - 2s - 2s^3/3) / s^5, in s^2, for |s| <= 3 - 2 sqrt(2)",
            (0, atanh_end), of_root(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
            lambda z: z * z, {"f32": 2, "f64": 8}),
        Fit("sin", "(sin(r) - r) / r^3, in r^2, for |r| <= pi/4", (0, eighth_turn),
            of_root(lambda r: (mp.sin(r) - r) / r**3), lambda z: z, {"f32": 3, "f64": 6}),
        Fit("cos", "(cos(r) - 1) / r^2, in r^2, for |r| <= pi/4", (0, eighth_turn),
            of_root(lambda r: (mp.cos(r) - 1) / r**2), lambda z: z, {"f32": 4, "f64": 7}),
        Fit("atan", "(atan(x) - x) / x^3, in x^2, for |x| <= 1", (0, 1),
            of_root(lambda x: (mp.atan(x) - x) / x**3), lambda z: z, {"f32": 8, "f64": 20}),
    ]
    # fmt: on


def two_over_pi() -> list[int]:
    with mp.workprec(32 * TWO_OVER_PI_WORDS + 64):
        return [int(mp.ldexp(2 / mp.pi, 32 * i)) % 2**64 for i in range(TWO_OVER_PI_WORDS)]


def main() -> None:
    mp.mp.prec = 200
    print("/* Minimax polynomials, constant term first. Written by scripts/fit_polynomials.py. */")
    print("#ifndef IR_COEFFICIENTS_H\n#define IR_COEFFICIENTS_H\n\n#include <stdint.h>")
    for fit in fits():
        print(f"\n/* {fit.meaning} */")
        for dtype in fit.terms:
            values = ", ".join(map(repr, coefficients(fit, dtype)))
            print(f"static const double {fit.name}_{dtype}[] = {{{values}}};")
    words = ", ".join(f"{word:#018x}" for word in two_over_pi())
    print("\n/* Entry i is floor(2/pi * 2^(32 i)), modulo 2^64. */")
    print(f"static const uint64_t two_over_pi[] = {{{words}}};\n\n#endif")


if __name__ == "__main__":
    main()
