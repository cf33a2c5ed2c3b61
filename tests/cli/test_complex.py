"""Complex values and Fourier transforms against NumPy."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import node, run_model, write_model
from onnx import helper, numpy_helper

DTYPES = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}
NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}


def random(dtype, *shape, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imag if dtype[0] == "c" else real).astype(DTYPES[dtype])


def check(tgcc, cases, *arguments, **inputs):
    """Each case is a node and the result that it should have."""
    ports = [(name, NAMES.get(x.dtype, "i64"), x.shape) for name, x in inputs.items()]
    names = [case["outputs"][0] for case, _ in cases]
    model = write_model(ports, [case for case, _ in cases], names)
    found = run_model(tgcc, model, *arguments, **inputs)
    for name, (_, expected) in zip(names, cases, strict=True):
        assert (found[name].dtype, found[name].shape) == (expected.dtype, expected.shape), name
        eps = np.finfo(expected.dtype).eps if expected.dtype in NAMES else 0
        bound = 8 * eps * np.abs(expected).max()
        np.testing.assert_allclose(found[name], expected, rtol=0, atol=bound, err_msg=name)


@pytest.mark.parametrize("dtype", ["c64", "c128"])
def test_arithmetic(tgcc, dtype):
    x, y = random(dtype, 5, 7), random(dtype, 7, seed=1)
    x[0] = y
    r = y.real.copy()
    cases = [
        (node("add", "Add", "x", "y"), x + y),
        (node("sub", "Sub", "r", "x"), r - x),
        (node("mul", "Mul", "x", "y"), x * y),
        (node("twice", "Mul", "x", B=2), x * 2),
        (node("div", "Div", "x", "y"), x / y),
        (node("over_real", "Div", "x", "r"), x / r),
        (node("reciprocal", "Reciprocal", "x"), 1 / x),
        (node("neg", "Neg", "x"), -x),
        (node("mean", "Mean", "x", "y", "x"), (x + y + x) / 3),
        (node("conj", "Conj", "x"), x.conj()),
        (node("imag", "Imag", "x"), x.imag),
        (node("real", "Real", "x"), x.real),
        (node("made", "Complex", "r", "real"), r + 1j * x.real),
        (node("same", "Equal", "x", "y"), x == y),
        (node("where", "Where", "same", "r", "x"), np.where(x == y, r, x)),
        (node("narrow", "Cast", "x", to="c64"), x.astype(np.complex64)),
        (node("wide", "Cast", "r", to=15), r.astype(np.complex128)),
        (node("truth", "Cast", "sub", to="bool"), (r - x) != 0),
        (node("sum", "ReduceSum", "x", axes=[-1]), x.sum(-1, keepdims=True)),
        (node("average", "ReduceMean", "x", keepdims=0), x.mean()),
        (node("running", "CumSum", "x", axis=0), x.cumsum(0)),
        (node("matmul", "MatMul", "x", "y"), x @ y),
        (node("by_real", "MatMul", "x", "r"), x @ r),
        (node("gemm", "Gemm", "x", "x", "y", transA=1, alpha=0.5), x.T @ x / 2 + y),
        (node("einsum", "Einsum", "x", "y", "x", equation="ij,j,kj->ik"), (x * y) @ x.T),
    ]
    check(tgcc, cases, x=x, y=y, r=r)


def test_movement(tgcc):
    x, i = random("c64", 4, 6), np.array([[3, 0], [1, -2]])
    unit = {"dtype": "c64", "shape": [1], "values": [0, 1]}
    scattered = x.copy()
    np.add.at(scattered, (i[:, 0], i[:, 1]), x[0, :2])
    cases = [
        (node("reshape", "Reshape", "x", shape=[2, -1, 3]), x.reshape(2, 4, 3)),
        (node("transpose", "Transpose", "x"), x.T),
        (node("expand", "Expand", "x", shape=[2, 1, 1]), np.stack([x, x])),
        (node("tile", "Tile", "x", repeats=[1, 2]), np.tile(x, [1, 2])),
        (node("concat", "Concat", "x", "x", axis=-1), np.tile(x, [1, 2])),
        (node("split rest", "Split", "x", axis=-1, split=[2, 4]), x[:, :2]),
        (node("slice", "Slice", "x", starts=[-1], ends=[0], axes=[-1], steps=[-2]), x[:, :0:-2]),
        (node("pad", "Pad", "x", pads=[1, 2, 1, 2]), np.pad(x, [(1, 1), (2, 2)])),
        (node("edge", "Pad", "x", pads=[1, 1, 1, 1], mode="reflect"), np.pad(x, 1, "reflect")),
        (node("gather", "Gather", "x", "i", axis=-1), x[:, i]),
        (node("tuples", "GatherND", "x", "i"), x[i[:, 0], i[:, 1]]),
        (node("two", "Gather", "split", indices=0), x[0, :2]),
        (node("scatter", "ScatterND", "x", "i", "two", reduction="add"), scattered),
        (node("triangle", "Trilu", "x"), np.triu(x)),
        (node("shape", "Shape", "x"), np.array(x.shape)),
        (node("unit", "Constant", value=unit), np.array([1j], x.dtype)),
        (node("filled", "ConstantOfShape", "shape", value=unit), np.full_like(x, 1j)),
        (node("eye", "EyeLike", "x"), np.eye(4, 6, dtype=x.dtype)),
        (node("framed", "Pad", "two", "", "unit", pads=[1, 0]), np.insert(x[0, :2], 0, 1j)),
        (node("crop", "CenterCropPad", "x", shape=[2, 8]), np.pad(x[1:3], [(0, 0), (1, 1)])),
        (node("hot", "OneHot", "i", "", "two", depth=4), x[0, np.eye(4, dtype=int)[i]]),
        (node("mask", "Cast", "eye", to="bool"), np.eye(4, 6, dtype=bool)),
        (node("row", "Gather", "mask", indices=1), np.arange(6) == 1),
        (node("kept", "Compress", "x", "row", axis=1), x[:, 1:2]),
        (node("turned", "ReverseSequence", "x", sequence_lens=[4] * 6), x[::-1]),
    ]
    check(tgcc, cases, x=x, i=i)


@pytest.mark.parametrize("dtype", ["c64", "c128"])
def test_functions_at_every_scale(tgcc, engine, dtype):
    info = np.finfo(DTYPES[dtype])
    sizes = [0, info.tiny * 4, info.tiny**0.5, 1e-4, 0.6, 0.8, 1, 3, info.max**0.5, info.max / 4]
    parts = np.array([sign * size for size in [*sizes, np.inf] for sign in (1.0, -1.0)], info.dtype)
    z = np.stack(np.meshgrid(parts, parts), -1).view(DTYPES[dtype]).ravel()
    functions = {"Abs": np.abs, "Angle": np.angle, "Sqrt": np.sqrt, "Log": np.log, "Exp": np.exp}
    nodes = [node(name, name, "z") for name in functions] + [node("one", "Div", "z", "z")]
    model = write_model([("z", dtype, ["n"])], nodes, [*functions, "one"])
    found = run_model(tgcc, model, *engine, z=z)
    for name, function in functions.items():
        chosen = np.abs(z) < 9 if name == "Exp" else np.ones(len(z), bool)
        with np.errstate(all="ignore"):
            expected = function(z[chosen])
        for part in (np.real, np.imag):
            x, y = part(found[name][chosen]), part(expected)
            floor = info.eps if name == "Log" else info.tiny
            np.testing.assert_allclose(x, y, rtol=4 * info.eps, atol=floor, err_msg=name)
    np.testing.assert_allclose(found["one"][np.isfinite(z) & (z != 0)], 1, atol=2 * info.eps)


# Written-out radices, a matrix for 17, and Bluestein's convolution for 131.
@pytest.mark.parametrize(
    ("n", "dtype"),
    [(1, "c64"), (2, "c128"), (13, "c64"), (90, "c64"), (119, "c128"), (262, "c128"), (512, "c64")],
)
def test_transforms(tgcc, n, dtype):
    z = random(dtype, 3, n)
    r = z.real.T.copy()
    cases = [
        (node("fft", "FFT", "z"), np.fft.fft(z)),
        (node("ifft", "IFFT", "r", axis=0, norm="ortho"), np.fft.ifft(r, axis=0, norm="ortho")),
        (node("rfft", "RFFT", "r", axis=0), np.fft.rfft(r, axis=0)),
        (node("irfft", "IRFFT", "z", n=n), np.fft.irfft(z, n)),
    ]
    check(tgcc, cases, z=z, r=r)


def test_narrow_weights_spare_the_roots_of_unity(tgcc):
    z = random("c64", 2, 127)
    check(tgcc, [(node("y", "FFT", "z"), np.fft.fft(z))], "--weights=int8", z=z)


def test_the_transform_of_a_constant_is_done_at_compile_time(tgcc):
    taps = [{"name": "taps", "dtype": "f32", "shape": [3], "values": [1, 2, 1]}]
    nodes = [node("response", "RFFT", "taps", n=2**15), node("y", "Mul", "x", "response")]
    model = write_model([("x", "c64", [])], nodes, ["y"], constants=taps)
    assert ": 1 kernel\n" in tgcc("inspect", model, "--cpu=x86-64-v3")


def body(inputs, nodes, outputs):
    return {"inputs": inputs.split(), "nodes": nodes, "outputs": outputs.split()}


def test_control_flow(tgcc, engine):
    x, w, n = random("c64", 4, 3), random("c64", 3, seed=1), np.array(3)
    power = body("i go p", [node("q", "Mul", "p", "w")], "go q")
    running = body("s e", [node("t", "Mul", "s", "e"), node("a", "Abs", "t")], "t a t")
    branches = {
        f"{side}_branch": body("", [node(op, op, "w")], op)
        for side, op in [("then", "Conj"), ("else", "Neg")]
    }
    products = w * x.cumprod(0)
    scan = node("last sizes all", "Scan", "w", "x", body=running, num_scan_inputs=1)
    scan["attrs"]["scan_output_axes"] = [0, -1]
    cases = [
        (node("loop", "Loop", "n", "", "x", body=power), x * w**3),
        (scan, products[-1]),
        (node("real", "Identity", "sizes"), np.abs(products)),
        (node("stack", "Identity", "all"), products.T),
        (node("condition", "Cast", "n", to="bool"), np.array(True)),
        (node("branch", "If", "condition", **branches), w.conj()),
    ]
    check(tgcc, cases, *engine, x=x, w=w, n=n)


def test_sequences_and_functions(tgcc):
    declared = [{"name": "z", "dtype": "c64", "shape": ["n"]}]
    functions = [body("", [node("w", "Conj", "z")], "w") | {"name": "F", "inputs": declared}]
    nodes = [
        node("rows", "SplitToSequence", "x", keepdims=0),
        node("mapped", "SequenceMap", "rows", body=body("r", [node("s", "F", "r")], "s")),
        node("y", "ConcatFromSequence", "mapped", axis=-1, new_axis=1),
    ]
    model = write_model([("x", "c64", [2, 3])], nodes, ["y"], functions=functions)
    x = random("c64", 2, 3)
    np.testing.assert_array_equal(run_model(tgcc, model, x=x)["y"], x.conj().T)


def test_json_and_state(tgcc, engine):
    constants = [{"name": "s", "dtype": "c128", "shape": [2], "values": [1, 2, 0, -1]}]
    ports = [("x", "c64", [2]), ("s", "c128", [2])]
    nodes = [node("wide", "CastLike", "x", "s"), node("y", "Mul", "s", "wide")]
    model = write_model(ports, nodes, ["y", "x"], constants=constants)
    Path("in.json").write_text('{"x": {"shape": [2], "values": [0, 1, 3, 0.5]}}')
    arguments = ["run", model, "--state=y=s", "--inputs=in.json", *engine]
    tgcc(*arguments, "-o", "out.json")
    assert json.loads(Path("out.json").read_text())["outputs"] == [
        {"name": "x", "shape": [2], "values": [0, 1, 3, 0.5]},
        {"name": "y", "shape": [2], "values": [-2, 1, 0.5, -3]},
    ]
    assert "y: c128[2]\n  [(-2.0, 1.0), (0.5, -3.0)]" in tgcc(*arguments)
    assert "s: c128[2], then y: c128[2]" in tgcc("check", model, "--state=y=s")
    assert "'y' is c128, which safetensors" in tgcc(*arguments, "-o", "y.safetensors", status=1)


def test_onnx_and_tensor_files(tgcc):
    x, small, large = random("c64", 2, 3), random("c64", 3, seed=1), random("c128", 999, seed=2)
    constants = [
        helper.make_tensor("small", onnx.TensorProto.COMPLEX64, [3], small),
        numpy_helper.from_array(large, "large"),
    ]
    nodes = [
        helper.make_node("Add", ["x", "small"], ["y"]),
        helper.make_node("Neg", ["large"], ["z"]),
    ]
    port = helper.make_tensor_value_info("x", onnx.TensorProto.COMPLEX64, [2, 3])
    outputs = [helper.make_empty_tensor_value_info(name) for name in "yz"]
    graph = helper.make_graph(nodes, "g", [port], outputs, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)]), "m.onnx")
    tgcc("m.onnx", "-o", "saved.json")
    for given in [x, np.asfortranarray(x.astype(">c16")), x.real]:
        found = run_model(tgcc, "saved.json", x=given)
        np.testing.assert_array_equal(found["y"], given.astype(np.complex64) + small)
        np.testing.assert_array_equal(found["z"], -large)
    np.save("x.npy", x)
    model = write_model([("x", "c64", [2, 3])], [], ["x"])
    tgcc("run", model, "--input=x=x.npy", "-o", "x.safetensors")
    stored = Path("x.safetensors").read_bytes()
    assert b'"dtype": "C64", "shape": [2, 3]' in stored and stored.endswith(x.tobytes())
    np.testing.assert_array_equal(run_model(tgcc, model, "--const=x=x.safetensors")["x"], x)
    model = write_model([("x", "f32", [2, 3])], [], ["x"])
    assert "cannot hold this c64" in tgcc("run", model, "--input=x=x.npy", status=1)


REFUSED = [
    (node("y", "Relu", "z"), "Relu takes no complex value"),
    (node("y", "Less", "z", "z"), "Less takes no complex value"),
    (node("y", "Gather", "r", "z"), "operand 'indices' is c64"),
    (node("y", "RFFT", "z"), "RFFT takes no complex value"),
    (node("y", "Cast", "z", to="f32"), "f32 cannot hold a complex value"),
    (node("y", "Add", "z", "r"), "c64 and f64, which do not mix"),
    (node("y", "Complex", "i", "i"), "both f32 or both f64"),
    (node("y", "ScatterElements", "z", "i", "z", reduction="mul"), "only added"),
    (node("y", "HannWindow", size=4, output_datatype="c64"), "must be real"),
    (
        node("y", "Loop", "", "", "z", M=2, body=body("t go p", [node("q", "Abs", "p")], "go q")),
        "starts as c64, but a trip makes it f32",
    ),
]


@pytest.mark.parametrize(("refused", "message"), REFUSED, ids=[n["op"] for n, _ in REFUSED])
def test_refusals(tgcc, refused, message):
    model = write_model([("z", "c64", [4]), ("r", "f64", [4]), ("i", "i64", [4])], [refused], ["y"])
    assert message in tgcc("check", model, status=1)
