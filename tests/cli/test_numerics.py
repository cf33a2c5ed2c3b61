"""Results that a careless use of standard precision's freedoms would spoil."""

import json
from pathlib import Path

import numpy as np
import pytest


def run(tgcc, nodes, **inputs):
    model = {
        "format_version": 1,
        "inputs": [{"name": k, "dtype": "f32", "shape": v.shape} for k, v in inputs.items()],
        "nodes": [{"name": name, "op": op, "inputs": of.split()} for name, op, of in nodes],
        "outputs": ["y"],
    }
    Path("model.json").write_text(json.dumps(model))
    flags = []
    for name, value in inputs.items():
        np.save(f"{name}.npy", value.astype(np.float32))
        flags += ["--input", f"{name}={name}.npy"]
    tgcc("run", "model.json", *flags, "-o", "y.npy")
    return np.load("y.npy")


@pytest.mark.parametrize("masked", [-1e12, -3.3e38, 7e20])
def test_a_product_has_one_value_for_all_its_readers(tgcc, masked):
    """Were it rounded for the maximum but not for the subtraction, exp would overflow."""
    nodes = [("s", "Mul", "x scale"), ("y", "Softmax", "s")]
    y = run(tgcc, nodes, x=np.full((64, 32), masked), scale=np.array([0.3]))
    np.testing.assert_allclose(y, 1 / 32, rtol=1e-6)


@pytest.mark.parametrize("divisor", [1e-44, 1e-39, 1e-31, 3.0, 1e31, 3e38])
def test_a_shared_divisor_may_be_of_any_size(tgcc, divisor):
    d = np.array([divisor], np.float32)
    x = (np.linspace(-1, 1, 40) * d.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(run(tgcc, [("y", "Div", "x d")], x=x, d=d), x / d, rtol=3e-7)
