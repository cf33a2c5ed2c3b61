"""The workloads of the gradients section. Those that are raced are written once for all peers.

`xp` supplies what PyTorch and JAX spell differently. Weights are the inputs named w* and b*.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from .formulas import Array

Shapes = dict[str, tuple[int, ...]]

BATCH = 32
RATE = 0.1
COST_TARGET = 3.5  # The most time that the loss with its gradient may take over the loss alone.
# Networks of PyTorch's own layers, which gradient_export.py defines.
IMPORTED = {
    "grad_cnn": "CNN, 3 convolutions on 32x32",
    "grad_lstm": "LSTM 64-128, 32 steps",
    "grad_transformer": "Transformer block, 64 tokens of 128",
}


def is_weight(name: str) -> bool:
    return name[0] in "wb"


def mlp(xp: Any, x: Array, target: Array, *weights: Array) -> Array:
    for i in range(0, len(weights), 2):
        x = (xp.tanh(x) if i else x) @ weights[i] + weights[i + 1]
    return ((x - target) * (x - target)).mean().reshape(1)


def mlp_shapes(batch: int, *widths: int) -> Shapes:
    shapes: Shapes = {"x": (batch, widths[0]), "target": (batch, widths[-1])}
    for i, (before, after) in enumerate(pairwise(widths)):
        shapes |= {f"w{i}": (before, after), f"b{i}": (after,)}
    return shapes


def cnn(xp: Any, x: Array, target: Array, *weights: Array) -> Array:
    w0, b0, w1, b1, w2, b2 = weights
    x = xp.max_pool(xp.relu(xp.conv(x, w0, b0)))
    x = xp.max_pool(xp.relu(xp.conv(x, w1, b1)))
    return -(xp.log_softmax(x.reshape(BATCH, -1) @ w2 + b2) * target).sum().reshape(1) / BATCH


CNN_SHAPES: Shapes = {
    **{"x": (BATCH, 1, 28, 28), "target": (BATCH, 10)},
    **{"w0": (16, 1, 3, 3), "b0": (16,), "w1": (32, 16, 3, 3), "b1": (32,)},
    **{"w2": (32 * 7 * 7, 10), "b2": (10,)},
}


def kalman(xp: Any, *inputs: Array) -> tuple[Array, Array]:
    x, p, z, f, q, h, r = inputs
    x, p = f @ x, f @ p @ f.T + q
    hp = h @ p
    gain = xp.solve(hp @ h.T + r, hp).T
    return x + gain @ (z - h @ x), p - gain @ hp


KALMAN_SHAPES: Shapes = {
    **{"x": (12, 1), "P": (12, 12), "z": (6, 1)},
    **{"F": (12, 12), "Q": (12, 12), "H": (6, 12), "R": (6, 6)},
}


@dataclass(frozen=True)
class Raced:
    title: str
    function: Callable[..., Any]
    shapes: Shapes
    target: float  # The faster peer's time over tgcc's.
    descends: bool = False  # It gives the weights after a step of SGD, in place of their gradients.

    @property
    def weights(self) -> list[str]:
        return list(filter(is_weight, self.shapes))


RACED = {
    "grad_mlp1": Raced("MLP 48-128-128-12, batch 1", mlp, mlp_shapes(1, 48, 128, 128, 12), 5),
    "grad_mlp32": Raced("MLP 48-128-128-12, batch 32", mlp, mlp_shapes(32, 48, 128, 128, 12), 2),
    "grad_mlp64": Raced("MLP 784-256-10, batch 64", mlp, mlp_shapes(64, 784, 256, 10), 1.25),
    "kalman": Raced("Kalman step, 12 states, 6 measured", kalman, KALMAN_SHAPES, 5),
    "cnn_step": Raced("CNN training step, 28x28, batch 32", cnn, CNN_SHAPES, 1.2, descends=True),
}
