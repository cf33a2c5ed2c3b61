"""tgcc verify under each precision and type of weights. tests/frontend has its rules in full."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import node, write_model
from onnx import helper, numpy_helper

COST = re.compile(r"^ok +(\S.*?) +largest (\S+)  rms (\S+)  cosine (\S+)$", re.M)
SIDE = 256  # Large enough for narrower arithmetic to pay.
W = np.random.default_rng(0).normal(size=(SIDE, SIDE)).astype(np.float32)


@pytest.fixture
def layer():
    """y = x @ W, and the place of each row's largest value."""
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["y"]),
        helper.make_node("ArgMax", ["y"], ["top"], axis=1, keepdims=0),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [64, SIDE])
    outputs = list(map(helper.make_empty_tensor_value_info, ["y", "top"]))
    graph = helper.make_graph(nodes, "g", [x], outputs, [numpy_helper.from_array(W, "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), "layer.onnx")
    return Path("layer.onnx")


@pytest.mark.parametrize(
    ("flags", "choices"),
    [
        ("", []),
        ("--precision reduced", ["standard", "reduced"]),
        ("--weights f16", ["standard", "standard, f16 weights"]),
        ("--precision exact --weights int8", ["exact", "exact, int8 weights"]),
        (
            "--precision reduced --weights int4",
            ["standard", "reduced", "standard, int4 weights", "reduced, int4 weights"],
        ),
    ],
)
def test_each_choice_has_a_line(tgcc, layer, flags, choices):
    report = tgcc("verify", layer, *flags.split())
    assert [line[0] for line in COST.findall(report)] == choices
    assert report.count("of 64 values changed") == len(choices)


def test_the_cost_is_that_on_the_given_inputs(tgcc, layer):
    x = np.random.default_rng(1).normal(size=(64, SIDE)).astype(np.float32)
    np.save("x.npy", x)
    report = tgcc("verify", layer, "--weights=f16", "--input=x=x.npy")
    right, rounded = (x.astype(float) @ w for w in (W, W.astype(np.float16)))
    _, largest, rms, _ = COST.findall(report)[1]
    error = rounded - right
    assert float(largest) == pytest.approx(np.abs(error).max() / np.abs(right).max(), rel=0.05)
    assert float(rms) == pytest.approx(np.linalg.norm(error) / np.linalg.norm(right), rel=0.05)


def test_a_tolerance_decides_on_a_loss(tgcc, layer):
    tgcc("verify", layer, "--weights=int4", "--tolerance=0.5")
    message = tgcc("verify", layer, "--weights=int4", "--tolerance=0.001", status=1)
    assert "output 'y' differs (standard, int4 weights): value" in message
    assert "(standard)" not in message


def test_nan_and_infinity_come_through_a_loss(tgcc, layer):
    x = np.ones((64, SIDE), np.float32)
    x[3, 5], x[9, 200] = np.nan, -np.inf
    np.save("x.npy", x)
    assert "FAIL" not in tgcc("verify", layer, "--precision=reduced", "--input=x=x.npy")


def test_only_exact_precision_is_held_to_the_last_bit(tgcc):
    """Standard precision divides by multiplying, and 41 * (1 / 41) is not 1."""
    model = write_model(
        [("x", "f32", [4096]), ("by", "f32", [])], [node("y", "Div", "x", "by")], ["y"]
    )
    np.save("x.npy", np.full(4096, 41, np.float32))
    np.save("by.npy", np.float32(41))
    command = "verify", model, "--input=x=x.npy", "--input=by=by.npy"
    tgcc(*command)
    message = tgcc(*command, "--tolerance=0", status=1)
    assert "(standard): value 0 is 0.99999994 compiled, 1 interpreted and 1 in f64" in message
    assert "the same bits" in tgcc(*command, "--precision=exact")
    assert "the interpreter's bits" in tgcc(
        *command, "--precision=exact", "--tolerance=1", status=2
    )
