"""The formula workloads, written once for PyTorch (which exports them) and for JAX.

`xp` supplies sqrt, rsqrt and sigmoid; everything else is spelled alike in both libraries.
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


FORMULAS: dict[str, Callable[..., tuple[Array, ...]]] = {
    "adam": adam,
    "nbody": nbody,
    "rmsnorm": rmsnorm,
}
