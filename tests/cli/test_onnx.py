"""ONNX files as the onnx package writes them, and the same models written back out as JSON."""

import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_graph, make_node
from onnx.inliner import inline_local_functions
from onnx.reference import ReferenceEvaluator

X = np.arange(8, dtype=np.float32).reshape(2, 4) - 3
W = np.arange(20, dtype=np.float32).reshape(4, 5) / 8


def port(name, shape=None, dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def model_of(nodes, inputs, initializers=(), output=None, **options):
    graph = make_graph(nodes, "g", inputs, [output or port("y")], initializers)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=opsets, **options)


def linear(*more_inputs):
    node = make_node("MatMul", ["x", "w"], ["y"], name="product")
    return model_of([node], [port("x", ["n", 4]), *more_inputs], [numpy_helper.from_array(W, "w")])


def with_control_flow():
    def branch(op):
        return make_graph([make_node(op, ["sum"], [op])], op, [], [port(op)])

    go = [port(name, [], TensorProto.BOOL) for name in ("go", "go_on")]
    body = make_graph(
        [
            make_node("Add", ["acc", "x"], ["next"]),
            make_node("Identity", ["go"], ["go_on"]),
        ],
        "body",
        [port("i", [], TensorProto.INT64), go[0], port("acc")],
        [go[1], port("next")],
    )
    nodes = [
        make_node("Constant", [], ["trips"], value=numpy_helper.from_array(np.int64(3))),
        make_node("Constant", [], ["yes"], value=numpy_helper.from_array(np.array(True))),
        make_node("Constant", [], ["floor"], value_float=float("-inf")),
        make_node("Loop", ["trips", "yes", "x"], ["sum"], body=body),
        make_node("ReduceMax", ["sum"], ["most"], keepdims=0),
        make_node("Greater", ["most", "floor"], ["big"]),
        make_node("If", ["big"], ["y"], then_branch=branch("Neg"), else_branch=branch("Abs")),
    ]
    return model_of(nodes, [port("x", [None, 4])])


def with_a_function():
    inner = make_node("LeakyRelu", ["a"], ["b"])
    inner.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    opsets = [helper.make_opsetid("", 21)]
    leak = helper.make_function("local", "Leak", ["a"], ["b"], [inner], opsets, ["slope"])
    call = make_node("Leak", ["x"], ["y"], domain="local", slope=0.3)
    return model_of([call], [port("x", [2, 4])], functions=[leak])


def with_extreme_integers():
    ends = {"from": [-1], "to": [np.iinfo(np.int64).min], "axis": [1], "by": [-1]}
    nodes = [make_node("Constant", [], [name], value_ints=ints) for name, ints in ends.items()]
    return model_of([*nodes, make_node("Slice", ["x", *ends], ["y"])], [port("x", [2, 4])])


def run(tgcc, path, *flags):
    np.save("x.npy", X)
    tgcc("run", path, "--input", "x=x.npy", "-o", "y.npy", *flags)
    return np.load("y.npy")


@pytest.mark.parametrize(
    "make", [linear, with_control_flow, with_a_function, with_extreme_integers]
)
def test_onnx_and_its_json_agree_with_the_reference(tgcc, engine, make):
    onnx.save(make(), "net.ONNX", format="protobuf")
    tgcc("net.ONNX", "-o", "a.json")
    expected = ReferenceEvaluator(inline_local_functions(make())).run(None, {"x": X})[0]
    for path in ("net.ONNX", "a.json"):
        np.testing.assert_array_equal(run(tgcc, path, *engine), expected, strict=True)
    tgcc("a.json", "-o", "b.json")
    assert Path("b.json").read_text() == Path("a.json").read_text().replace("a.safe", "b.safe")


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u4", "u8", "f2", "f4", "f8"])
def test_typed_lists(tgcc, dtype):
    values = np.array([-2, 0, 100]).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("y", code, [3], values.tolist())
    assert not tensor.raw_data
    onnx.save(model_of([], [], [tensor], port("y", [3], code)), "net.onnx")
    tgcc("run", "net.onnx", "--reference", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), values, strict=True)


def test_a_stale_output_shape_is_let_pass(tgcc):
    relu = make_node("Relu", ["x"], ["y"])
    onnx.save(model_of([relu], [port("x", [2, 4])], output=port("y", [1, 4])), "net.onnx")
    tgcc("net.onnx", "-o", "net.json")
    for model in ("net.onnx", "net.json"):
        assert "y: f32[2, 4]" in tgcc("check", model)


def test_an_initializer_is_the_default_of_its_input(tgcc):
    onnx.save(linear(port("w", [4, 5])), "net.onnx")
    assert " w:" not in tgcc("check", "net.onnx")
    np.testing.assert_array_equal(run(tgcc, "net.onnx", "--reference"), X @ W)
    np.save("w.npy", -W)
    tgcc("net.onnx", "--const", "w=w.npy", "-o", "bound.json")
    for arguments in (["net.onnx", "--input", "w=w.npy"], ["bound.json"]):
        np.testing.assert_array_equal(run(tgcc, *arguments, "--reference"), X @ -W)


def save_with_external_data(location="w.bin", **entries):
    model = linear()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": 3, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    Path("model").mkdir()
    Path("model/net.onnx").write_bytes(model.SerializeToString())
    Path("model/w.bin").write_bytes(b"odd" + W.tobytes())


def test_external_data_at_an_odd_offset(tgcc, engine):
    save_with_external_data()
    np.testing.assert_array_equal(run(tgcc, "model/net.onnx", *engine), X @ W)


def test_a_hub_cache_of_links(tgcc):
    save_with_external_data()
    Path("blobs").mkdir()
    for i, path in enumerate(sorted(Path("model").iterdir())):
        path.rename(f"blobs/{i}")
        path.symlink_to(f"../blobs/{i}")
    np.testing.assert_array_equal(run(tgcc, "model/net.onnx", "--reference"), X @ W)


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "../outside.bin"}, "inside the model's folder"),
        ({"location": "/outside.bin"}, "inside the model's folder"),
        ({"location": "link.bin"}, "leaves the model's folder"),
        ({"location": "absent.bin"}, "must lie beside the model"),
        ({"location": "pointer.bin"}, "Git LFS"),
        ({"offset": 4}, "cut off"),
        ({"offset": 2**64 - 1}, "cut off"),
        ({"offset": -1}, "not a size"),
        ({"length": 8}, "has 8 bytes"),
    ],
)
def test_bad_external_data(tgcc, entries, words):
    save_with_external_data(**entries)
    Path("outside.bin").write_bytes(bytes(100))
    Path("model/link.bin").symlink_to("../outside.bin")
    Path("model/pointer.bin").write_text("version https://git-lfs.github.com/spec/v1\n" * 3)
    assert words in tgcc("check", "model/net.onnx", status=1)


def test_what_is_unsupported_is_named(tgcc):
    sequence = helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, [1])
    for model, words in [
        (linear(sequence), "input 's' is a sequence"),
        (
            linear(port("s", [1], TensorProto.STRING)),
            "input 's' has the element type string",
        ),
        (linear(port("s", [1] * 13)), "input 's' has 13 axes"),
    ]:
        onnx.save(model, "net.onnx")
        assert words in tgcc("check", "net.onnx", status=1)


@pytest.mark.parametrize("name", ["model.pt", "model.onnx", "model.json"])
def test_a_checkpoint_is_told_what_it_is(tgcc, name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("archive/data.pkl", "")
    assert "PyTorch checkpoint" in tgcc("check", name, status=1)
