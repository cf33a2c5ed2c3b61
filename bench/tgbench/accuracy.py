"""Whether an engine's outputs are right, judged against the f64 evaluation."""

import numpy as np

from .store import Tensors

TOLERANCE = 1e-4
# A network that amplifies rounding is hard on every f32 engine, so this much is allowed too.
TIMES_ONNX_RUNTIME = 4
TOP_CLASSES = 5

Errors = dict[str, float]


def errors(outputs: Tensors, expected: Tensors) -> Errors:
    """Each output's largest difference over its largest magnitude. NaN counts as infinite."""
    ratios = {n: np.abs(outputs[n] - y).max() / np.abs(y).max() for n, y in expected.items()}
    return {name: np.inf if np.isnan(ratio) else float(ratio) for name, ratio in ratios.items()}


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
