"""The formula workloads, written once for PyTorch (which exports them) and for JAX.

`xp` supplies the elementary functions; everything else is spelled alike in both libraries.
"""

from collections.abc import Callable
from typing import Any

Array = Any


def adam(xp: Any, p: Array, g: Array, m: Array, v: Array, step: Array) -> tuple[Array, ...]:
    rate, beta1, beta2, epsilon = 1e-3, 0.9, 0.999, 1e-8
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    m_hat = m / (1 - beta1**step)
    v_hat = v / (1 - beta2**step)
    return p - rate * m_hat / (xp.sqrt(v_hat) + epsilon), m, v


def nbody(xp: Any, position: Array, mass: Array) -> tuple[Array, ...]:
    softening = 1e-2
    offset = position[None, :, :] - position[:, None, :]
    r2 = (offset * offset).sum(axis=-1) + softening
    pull = mass / (r2 * xp.sqrt(r2))
    return (mass[:, None] * (offset * pull[:, :, None]).sum(axis=1),)


def rmsnorm(xp: Any, x: Array, residual: Array, gate: Array, weight: Array) -> tuple[Array, ...]:
    h = x + residual
    normed = h * xp.rsqrt((h * h).mean(axis=-1, keepdims=True) + 1e-6) * weight
    return (normed * (gate * xp.sigmoid(gate)),)


def mixture(xp: Any, x: Array, means: Array, widths: Array) -> tuple[Array, ...]:
    z = (x[:, None, :] - means) / widths
    density = xp.exp(-0.5 * (z * z).sum(axis=-1) - xp.log(widths).sum(axis=-1))
    return (density / density.sum(axis=-1, keepdims=True),)


def heat(_xp: Any, u: Array) -> tuple[Array, ...]:
    for _ in range(4):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u = 0.6 * u[1:-1, 1:-1] + 0.1 * around
    return (u,)


def options(xp: Any, spot: Array, strike: Array, years: Array, spread: Array) -> tuple[Array, ...]:
    rate, width = 0.03, spread * xp.sqrt(years)
    high = (xp.log(spot / strike) + rate * years) / width + width / 2
    below_high, below_low = ((1 + xp.erf(d / 2**0.5)) / 2 for d in (high, high - width))
    return (spot * below_high - strike * xp.exp(-rate * years) * below_low,)


def correlation(xp: Any, x: Array) -> tuple[Array, ...]:
    x = x - x.mean(axis=0)
    x = x * xp.rsqrt((x * x).sum(axis=0))
    return (x.T @ x,)


def pendulums(xp: Any, angle: Array, speed: Array) -> tuple[Array, ...]:
    step, slope = 0.01, (speed, angle)
    total = 0 * angle, 0 * speed
    for reach, weight in ((0, 1), (0.5, 2), (0.5, 2), (1, 1)):
        a, s = angle + reach * step * slope[0], speed + reach * step * slope[1]
        slope = s, -9.8 * xp.sin(a) - 0.1 * s
        total = total[0] + weight * slope[0], total[1] + weight * slope[1]
    return angle + step / 6 * total[0], speed + step / 6 * total[1]


def haversine(xp: Any, lat: Array, lon: Array, to_lat: Array, to_lon: Array) -> tuple[Array, ...]:
    north, east = xp.sin((to_lat - lat) / 2), xp.sin((to_lon - lon) / 2)
    return (12742 * xp.asin(xp.sqrt(north * north + xp.cos(lat) * xp.cos(to_lat) * east * east)),)


def kriging(xp: Any, x: Array, known: Array, weights: Array) -> tuple[Array, ...]:
    offset = x[:, None, :] - known
    r = xp.sqrt(3 * (offset * offset).sum(axis=-1))
    return (((1 + r) * xp.exp(-r) * weights).sum(axis=-1),)


FORMULAS: dict[str, Callable[..., tuple[Array, ...]]] = {
    formula.__name__: formula
    for formula in (
        *(adam, nbody, rmsnorm),
        *(mixture, heat, options, correlation, pendulums),
        *(haversine, kriging),
    )
}
