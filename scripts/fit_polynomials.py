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
LAWSON_TURNS = 80
DAMPING = 100  # keeps each step where the error is nearly linear in it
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


def grid(low: Real, high: Real, n: int) -> list[Real]:
    return [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / n / 2) ** 2 for i in range(n)]


def rounded(values: list[Real], dtype: str) -> list[float]:
    with mp.workprec(24 if dtype == "f32" else 53):
        return [float(+value) for value in values]


def coefficients(fit: Fit, dtype: str) -> list[float]:
    points = [(x, fit.function(x), abs(fit.weight(x))) for x in grid(*fit.interval, GRID)]
    return rounded(remez(points, fit.terms[dtype]), dtype)


def erf_error(p: list[Real], q: list[Real], x: Real) -> tuple[Real, list[Real]]:
    """The relative error of x p / (x p + q^2), and its gradient in p and q[1:]."""
    n, d = x * mp.polyval(p[::-1], x), mp.polyval(q[::-1], x)
    scale = 1 / ((n + d * d) ** 2 * mp.erf(x))
    by_p = [scale * d * d * x ** (k + 1) for k in range(len(p))]
    by_q = [-2 * scale * n * d * x**k for k in range(1, len(q))]
    return n / (n + d * d) / mp.erf(x) - 1, by_p + by_q


def erf_coefficients() -> tuple[list[float], list[float]]:
    """Levenberg-Marquardt from a rough fit, moving weight to the worst points as Lawson does."""
    p = [1.1284, -0.4074, 0.1032, 0.0682, -0.0078, 0.0, 0.0022]
    q = [1.0, -0.7447, 0.1388, 0.0217, -0.0098, 0.0009]
    xs = grid(0, 4, GRID // 4)
    weights = [mp.mpf(1)] * len(xs)
    for turn in range(LAWSON_TURNS):
        errors = [erf_error(p, q, x) for x in xs]
        if turn >= LAWSON_TURNS // 4:
            weights = [w * mp.sqrt(abs(e)) for w, (e, _) in zip(weights, errors, strict=True)]
            weights = [w / max(weights) for w in weights]
        rows = [[w * g for g in [e, *by]] for w, (e, by) in zip(weights, errors, strict=True)]
        residual, jacobian = mp.matrix([r[0] for r in rows]), mp.matrix([r[1:] for r in rows])
        damping = (DAMPING * mp.norm(residual)) ** 2 * mp.eye(jacobian.cols)
        step = mp.lu_solve(jacobian.T * jacobian + damping, jacobian.T * residual)
        p = [c - step[k] for k, c in enumerate(p)]
        q = [1.0] + [c - step[len(p) + k] for k, c in enumerate(q[1:])]
    # Scaling q by s and p by s^2 changes nothing but how well they round.
    scaled = [
        (rounded([c * s * s for c in p], "f32"), rounded([c * s for c in q], "f32"))
        for s in (1 - mp.mpf(i) / 1024 for i in range(128))
    ]
    return min(scaled, key=lambda pq: max(abs(erf_error(pq[0], pq[1], x)[0]) for x in xs))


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


def print_table(name: str, values: list[float]) -> None:
    print(f"static const double {name}[] = {{{', '.join(map(repr, values))}}};")


def main() -> None:
    mp.mp.prec = 200
    print("/* Minimax polynomials, constant term first. Written by scripts/fit_polynomials.py. */")
    print("#ifndef IR_COEFFICIENTS_H\n#define IR_COEFFICIENTS_H\n\n#include <stdint.h>")
    for fit in fits():
        print(f"\n/* {fit.meaning} */")
        for dtype in fit.terms:
            print_table(f"{fit.name}_{dtype}", coefficients(fit, dtype))
    print("\n/* erf(x) = x p(x) / (x p(x) + q(x)^2), for 0 <= x <= 4 */")
    p, q = erf_coefficients()
    print_table("erf_p_f32", p)
    print_table("erf_q_f32", q)
    words = ", ".join(f"{word:#018x}" for word in two_over_pi())
    print("\n/* Entry i is floor(2/pi * 2^(32 i)), modulo 2^64. */")
    print(f"static const uint64_t two_over_pi[] = {{{words}}};\n\n#endif")


if __name__ == "__main__":
    main()
