"""--grad, --wrt and --unfreeze, and the derivatives of whole operators by finite differences."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import node, run_model, write_model
from onnx import helper, numpy_helper

X = np.array([[1, -2, 0.5, 3], [0.25, 1, -1, 2]], np.float32)
W = (np.arange(16, dtype=np.float32) / 4 - 2).reshape(4, 4)  # That of the `net` fixture.


def check_net(found, w=W):
    passes = (X @ w > 0).astype(np.float32)
    np.testing.assert_allclose(found["y"], np.maximum(X @ w, 0))
    np.testing.assert_allclose(found["grad_w"], X.T @ passes)
    np.testing.assert_allclose(found["grad_x"], passes @ w.T)


def test_inputs_and_weights(tgcc, net, engine):
    check_net(run_model(tgcc, net, "--grad", "y", "--wrt", "w,x", *engine, x=X))


def test_unfrozen_weights(tgcc, net):
    check_net(run_model(tgcc, net, "--unfreeze=w", "--grad=y", "--wrt=*", x=X, w=-W), -W)


def test_saved_as_json(tgcc, net):
    tgcc(net, "--unfreeze=*", "--grad=y", "--wrt=*", "-o", "saved.json")
    check_net(run_model(tgcc, "saved.json", x=X, w=-W), -W)


def test_an_unfrozen_state_starts_as_the_weight(tgcc, net):
    model = json.loads(net.read_text())
    model["nodes"] += [node("g", "Grad", "y", "w"), node("next", "Sub", "w", "g")]
    model["outputs"] += ["next", "g"]
    net.write_text(json.dumps(model))
    found = run_model(tgcc, net, "--unfreeze=w", "--state=next=w", x=X)
    np.testing.assert_allclose(found["g"], X.T @ (X @ W > 0))


def test_onnx_weights_that_are_equal(tgcc):
    ones = [numpy_helper.from_array(np.ones(4, np.float32), name) for name in ("a", "b")]
    nodes = [helper.make_node("Mul", ["x", "a"], ["h"]), helper.make_node("Sub", ["h", "b"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, X.shape) for name in "xy")
    graph = helper.make_graph(nodes, "g", [x], [y], ones)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), "m.onnx")
    found = run_model(tgcc, "m.onnx", "--grad=y", "--wrt=a,b", x=X)
    np.testing.assert_allclose(found["grad_a"], X.sum(0))
    np.testing.assert_allclose(found["grad_b"], -2)


def test_an_idle_input_adds_no_arithmetic(tgcc):
    ports = [(name, "f32", ["n", 64]) for name in ("x", "idle")]
    nodes = [node("loss", "Tanh", "x"), node("other", "Mul", "loss", "idle")]
    model = write_model(ports, nodes, ["loss", "other"])

    def kernels(wrt):
        plan = tgcc("inspect", model, "--cpu=native", "--grad=loss", f"--wrt={wrt}")
        return [line for line in plan.splitlines() if line.startswith("kernel") and "(" in line]

    assert len(kernels("x,idle")) == len(kernels("x")) > 0


@pytest.mark.parametrize(("steps", "batch"), [(0, 2), (3, 0)])
def test_no_data_gives_zeros(tgcc, steps, batch):
    shapes = {"x": ["steps", "batch", 3], "w": [1, 8, 3], "r": [1, 8, 2], "k": [4, 1, 1, 2]}
    nodes = [node("h", "LSTM", "x", "w", "r"), node("y", "Conv", "h", "k", strides=[1, 2])]
    model = write_model([(name, "f32", shape) for name, shape in shapes.items()], nodes, ["y"])
    sizes = shapes | {"x": [steps, batch, 3]}
    ones = {name: np.ones(shape, np.float32) for name, shape in sizes.items()}
    found = run_model(tgcc, model, "--grad=y", "--wrt=*", **ones)
    for name, x in ones.items():
        np.testing.assert_array_equal(found[f"grad_{name}"], 0 * x, strict=True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--grad=z", "--wrt=x"], "--grad names 'z', which is no output; did you mean 'y'?"),
        (["--grad=y", "--wrt=v*"], "--wrt names 'v*'"),
        (["--grad=y", "--wrt=weight"], "expected one of x, w"),
        (["--unfreeze=x"], "--unfreeze names 'x'"),
    ],
)
@pytest.mark.parametrize("product", ["net.o", "saved.json"])
def test_wrong_names(tgcc, net, flags, message, product):
    assert message in tgcc(net, *flags, "-o", product, status=1)
    assert not Path(product).exists()


IMAGE, HEADS, ROWS = (2, 4, 5, 6), (2, 2, 3, 4), (3, 5)
STEP = {
    "inputs": [{"name": "s"}, {"name": "row"}],
    "nodes": [node("p", "Mul", "s", "row"), node("t", "Tanh", "p"), node("u", "Add", "t", "s")],
    "outputs": ["u", "t"],
}
SMOOTH = (
    "Asin Acos Asinh Atanh Tan Sinh Cosh Celu Elu Selu Gelu Mish Softplus Softsign HardSwish Swish "
    "HardSigmoid LeakyRelu Softmax LogSoftmax LogCumSumExp LpNormalization ReduceL1 ReduceL2 "
    "ReduceLogSumExp ReduceProd ReduceMean"
)
# The operator, the shapes of its operands, and its attributes.
OPERATORS = [
    *((op, [ROWS], {}) for op in SMOOTH.split()),
    ("Gelu", [ROWS], {"approximate": "tanh"}),
    ("Mod", [ROWS, ROWS], {}),
    ("Clip", [ROWS, ()], {"max": 0.95}),
    ("PRelu", [ROWS, (5,)], {}),
    ("TopK", [ROWS], {"k": 2}),
    ("LayerNormalization", [ROWS, (5,), (5,)], {}),
    ("RMSNormalization", [ROWS, (5,)], {}),
    ("GroupNormalization", [IMAGE, (4,), (4,)], {"num_groups": 2}),
    ("BatchNormalization", [IMAGE, *[(4,)] * 4], {"training_mode": 1}),
    ("LRN", [IMAGE], {"size": 3, "alpha": 0.5}),
    ("Conv", [IMAGE, (6, 2, 3, 2), (6,)], {"group": 2, "strides": [2, 1], "pads": [1, 0, 2, 1]}),
    ("ConvTranspose", [IMAGE, (4, 3, 3, 2)], {"strides": [2, 3], "pads": [1, 1, 0, 1]}),
    ("AveragePool", [IMAGE], {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
    ("MaxPool", [IMAGE], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
    ("LpPool", [IMAGE], {"kernel_shape": [2, 2], "p": 3}),
    ("Resize", [IMAGE], {"sizes": [2, 4, 7, 4], "mode": "linear"}),
    ("GridSample", [IMAGE, (2, 3, 3, 2)], {}),
    ("Pad", [ROWS], {"pads": [1, 2, 1, 0], "mode": "reflect"}),
    ("Einsum", [HEADS, (4, 3)], {"equation": "abij,ji->ai"}),
    ("Attention", [HEADS] * 3, {"is_causal": 1}),
    ("LSTM", [(4, 2, 3), (2, 8, 3), (2, 8, 2), (2, 16)], {"direction": "bidirectional"}),
    ("GRU", [(4, 2, 3), (1, 6, 3), (1, 6, 2), (1, 12)], {"linear_before_reset": 1}),
    ("RNN", [(4, 2, 3), (1, 2, 3), (1, 2, 2)], {"direction": "reverse", "clip": 0.7}),
    ("Scan", [(5,), ROWS], {"body": STEP, "num_scan_inputs": 1}),
]


@pytest.mark.parametrize(("op", "shapes", "attrs"), OPERATORS, ids=[row[0] for row in OPERATORS])
def test_operator(tgcc, op, shapes, attrs):
    """With a symbolic first axis: compiled first and second derivatives, along one direction."""
    random, step = np.random.default_rng(0), 1e-6
    xs = {f"x{i}": random.uniform(-0.9, 0.9, shape) for i, shape in enumerate(shapes)}
    vs = {f"v{i}": random.standard_normal(shape) for i, shape in enumerate(shapes)}
    ports = [
        (name, "f64", ["n", *x.shape[1:]] if name[1] == "0" else x.shape)
        for name, x in (xs | vs).items()
    ]
    pairs = [name for pair in zip(xs, vs, strict=True) for name in pair]
    gradients, products = ([f"{prefix}{name}" for name in xs] for prefix in "gh")
    nodes = [
        node("y more" if op in ("TopK", "Scan") else "y", op, *xs, **attrs),
        node("loss", "Sin", "y"),
        node("slope", "Jvp", "loss", *pairs),
        node(" ".join(gradients), "Grad", "loss", *xs),
        node(" ".join(products), "Hvp", "loss", *pairs),
    ]
    model = write_model(ports, nodes, ["loss", "slope", *gradients, *products])

    def at(offset, *flags):
        moved = {name: x + offset * v for (name, x), v in zip(xs.items(), vs.values(), strict=True)}
        return run_model(tgcc, model, *flags, **moved, **vs)

    found, ahead, behind = at(0), at(step, "--reference"), at(-step, "--reference")
    for name, derivative in zip(["loss", *gradients], ["slope", *products], strict=True):
        difference = (ahead[name] - behind[name]) / (2 * step)
        np.testing.assert_allclose(found[derivative], difference, rtol=1e-6, atol=1e-6)
    along = sum((found[g] * v).sum() for g, v in zip(gradients, vs.values(), strict=True))
    np.testing.assert_allclose(along, found["slope"].sum(), rtol=1e-10, atol=1e-10)
