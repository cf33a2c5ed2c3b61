"""What `tgcc inspect` shows of the usual fusions, at toy sizes and at real ones."""

import json
from pathlib import Path

import pytest

LAST = {"axes": [-1]}


def dense_gelu(rows, width):
    inputs = {"x": [rows, width]}
    constants = {"w": [width, 64], "b": [64]}
    nodes = [("h", "MatMul", "x w", {}), ("s", "Add", "h b", {}), ("y", "Gelu", "s", {})]
    return inputs, constants, nodes


def residual_conv(batch, channels, side):
    inputs = {"x": [batch, channels, side, side]}
    constants = {"w": [channels, channels, 1, 1], "v": [channels]}
    nodes = [
        ("h", "Conv", "x w", {}),
        ("n", "BatchNormalization", "h v v v v", {}),
        ("s", "Add", "n x", {}),
        ("y", "Relu", "s", {}),
    ]
    return inputs, constants, nodes


def softmax(*shape):
    nodes = [
        ("top", "ReduceMax", "x", LAST),
        ("d", "Sub", "x top", {}),
        ("e", "Exp", "d", {}),
        ("sum", "ReduceSum", "e", LAST),
        ("y", "Div", "e sum", {}),
    ]
    return {"x": shape}, {}, nodes


def layer_norm(*shape):
    nodes = [
        ("mean", "ReduceMean", "x", LAST),
        ("d", "Sub", "x mean", {}),
        ("square", "Mul", "d d", {}),
        ("variance", "ReduceMean", "square", LAST),
        ("safe", "Add", "variance epsilon", {}),
        ("spread", "Sqrt", "safe", {}),
        ("unit", "Div", "d spread", {}),
        ("y", "Mul", "unit gain", {}),
    ]
    return {"x": shape}, {"epsilon": [1], "gain": [shape[-1]]}, nodes


def constant(name, shape):
    count = 1
    for extent in shape:
        count *= extent
    return {"name": name, "dtype": "f32", "shape": shape, "values": list(range(2, count + 2))}


@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        (dense_gelu, (2, 8)),
        (dense_gelu, (512, 768)),
        (dense_gelu, ("batch", 768)),
        (residual_conv, (1, 8, 4)),
        (residual_conv, ("batch", 128, 56)),
        (softmax, (4, 10)),
        (softmax, (12, 512, 512)),
        (softmax, ("batch", "length")),
        (layer_norm, (4, 10)),
        (layer_norm, (8, 512, 768)),
        (layer_norm, ("batch", "length", 768)),
    ],
)
@pytest.mark.parametrize("cpu", ["x86-64-v3", "x86-64-v4"])
def test_one_kernel(tgcc, model, sizes, cpu):
    inputs, constants, nodes = model(*sizes)
    graph = {
        "format_version": 1,
        "inputs": [{"name": k, "dtype": "f32", "shape": v} for k, v in inputs.items()],
        "constants": [constant(*item) for item in constants.items()],
        "nodes": [
            {"name": name, "op": op, "inputs": operands.split(), "attrs": attrs}
            for name, op, operands, attrs in nodes
        ],
        "outputs": ["y"],
    }
    Path("model.json").write_text(json.dumps(graph))
    plan = tgcc("inspect", "model.json", "--target", "x86_64-linux-gnu", "--cpu", cpu)
    kernels = [line for line in plan.splitlines() if line.startswith("kernel ")]
    assert len(kernels) == 1, plan
    for name, op, _, _ in nodes:
        assert f" {name} ({op})" in kernels[0]
