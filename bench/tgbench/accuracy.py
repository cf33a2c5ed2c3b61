"""Whether an engine's outputs are right, judged against those expected."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .store import Tensors

TOLERANCE = 1e-4
# A network that amplifies rounding is hard on every f32 engine, so this much is allowed too.
TIMES_ONNX_RUNTIME = 4
TOP_CLASSES = 5

Errors = dict[str, float]


def relative_error(found: NDArray[Any], right: NDArray[Any]) -> float:
    """The largest difference over the largest magnitude. A NaN or a wrong integer is infinite."""
    if np.array_equal(found, right):
        return 0
    if right.dtype.kind not in "fc":
        return np.inf
    ratio = np.abs(found - right).max() / np.abs(right).max()
    return np.inf if np.isnan(ratio) else float(ratio)


def errors(outputs: Tensors, expected: Tensors) -> Errors:
    return {name: relative_error(outputs[name], y) for name, y in expected.items()}


def excess(found: Errors, onnx_runtime: Errors) -> str | None:
    """Describes the first error that is too large."""
    for name, error in found.items():
        allowed = max(TOLERANCE, TIMES_ONNX_RUNTIME * onnx_runtime.get(name, 0))
        if error > allowed:
            return f"{name} has a relative error of {error:.1e}, where {allowed:.1e} is allowed"
    return None


def misranking(outputs: Tensors, expected: Tensors) -> str | None:
    """Describes a difference in the top classes of a classifier's one output."""
    found, right = (
        np.argsort(-scores.ravel())[:TOP_CLASSES].tolist()
        for scores in (*outputs.values(), *expected.values())
    )
    return None if found == right else f"the top classes are {found}, not {right}"
