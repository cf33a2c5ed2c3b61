"""Files as people save them: each gives the right result, or a message that names the cause."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import node, write_model
from onnx import TensorProto, helper

X = np.arange(8, dtype=np.float32).reshape(2, 4) - 3
W = np.arange(16, dtype=np.float32).reshape(4, 4) / 4 - 2
Y = np.maximum(X @ W, 0)
DATA = json.dumps({"x": {"shape": X.shape, "values": X.ravel().tolist()}}, indent=1)


def result(tgcc, *arguments):
    tgcc("run", *arguments, "--reference", "-o", "y.npy")
    return np.load("y.npy")


def safetensors(name, array):
    entry = {"dtype": "F32", "shape": array.shape, "data_offsets": [0, array.nbytes]}
    header = json.dumps({name: entry}).encode()
    return len(header).to_bytes(8, "little") + header + array.tobytes()


def json_with_weights(folder, location):
    text = Path(write_model([("x", "f32", ["n", 4])], NODES, ["y"], weights=location)).read_text()
    Path("model.json").unlink()
    Path(folder, "net.json").write_text(text)
    return Path(folder, "net.json"), safetensors("w", W)


def onnx_with_weights(folder, location):
    w = TensorProto(name="w", dims=W.shape, data_type=TensorProto.FLOAT)
    w.data_location = TensorProto.EXTERNAL
    w.external_data.add(key="location", value=location)
    nodes = [helper.make_node(n["op"], n["inputs"], n["outputs"]) for n in NODES]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 4]) for name in "xy")
    model = helper.make_model(helper.make_graph(nodes, "g", [x], [y], [w]))
    Path(folder, "net.onnx").write_bytes(model.SerializeToString())
    return Path(folder, "net.onnx"), W.tobytes()


NODES = [node("h", "MatMul", "x", "w"), node("y", "Relu", "h")]
# Each writes a model, and gives its path and what its weights file is to hold.
with_weights = pytest.mark.parametrize("save", [json_with_weights, onnx_with_weights])

TEXTS = {
    "a byte-order mark": (lambda text: text.encode("utf-8-sig"), None),
    "CRLF": (lambda text: text.replace("\n", "\r\n").encode(), None),
    "CR": (lambda text: text.replace("\n", "\r").encode(), None),
    "tabs and blank lines": (lambda text: f"\n\t{text}\n\n".replace(" ", "\t").encode(), None),
    "escapes": (lambda text: text.replace('"x"', '"\\u0078"').encode(), None),
    **{
        encoding: (lambda text, encoding=encoding: text.encode(encoding), "save it as UTF-8")
        for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
    "a comment": (lambda text: text.replace("\n", " // note\n", 1).encode(), ":1: invalid JSON"),
    "a block comment": (lambda text: f"/* note */{text}".encode(), "JSON has no comments"),
    "a trailing comma": (lambda text: (text.rstrip()[:-1] + ",}").encode(), "remove the comma"),
    "single quotes": (lambda text: text.replace('"', "'").encode(), "plain double quotes"),
    "curly quotes": (lambda text: text.replace('"x"', "“x”").encode(), "plain double quotes"),
    "two documents": (lambda text: (text + text).encode(), "follows the end"),
}


@pytest.mark.parametrize("name", ["net.json", "in.json"])
@pytest.mark.parametrize("form", TEXTS)
def test_json_text(tgcc, net, name, form):
    rewrite, words = TEXTS[form]
    Path("in.json").write_text(DATA)
    Path(name).write_bytes(rewrite(Path(name).read_text()))
    if words:
        message = tgcc("run", net, "--inputs", "in.json", status=1)
        assert name in message and words in message
    else:
        np.testing.assert_array_equal(result(tgcc, net, "--inputs", "in.json"), Y)


@pytest.mark.parametrize(
    ("dtype", "order", "version"),
    [
        ("<f4", "F", 1),
        (">f4", "C", 2),
        ("<f8", "C", 3),
        (">f8", "F", 3),
        (">f2", "F", 1),
        ("<i8", "C", 1),
        (">i2", "F", 2),
    ],
)
def test_npy(tgcc, net, dtype, order, version):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, X.astype(dtype, order), (version, 0))
    np.testing.assert_array_equal(result(tgcc, net, "--input", "x=x.npy"), Y, strict=True)


def test_fortran_order_has_any_rank(tgcc):
    z = np.arange(24).reshape(2, 3, 4) * (1 + 2j)
    np.save("z.npy", z.astype(">c16", "F"))
    model = write_model([("z", "c64", z.shape)], [], ["z"])
    np.testing.assert_array_equal(result(tgcc, model, "--input", "z=z.npy"), z)


def test_an_f64_that_f32_cannot_hold(tgcc, net):
    np.save("x.npy", np.array([[0, np.inf, 1e300, 0]]))
    assert "cannot hold value 2" in tgcc("run", net, "--input", "x=x.npy", status=1)


@with_weights
def test_spaces_and_capitals(tgcc, save):
    folder = Path("My Models (größer)")
    folder.mkdir()
    model, weights = save(folder, "The Weights.SAFETENSORS")
    model = model.rename(folder / f"A Net{model.suffix.upper()}")
    (folder / "The Weights.SAFETENSORS").write_bytes(weights)
    (folder / "x 1.JSON").write_text(DATA)
    (folder / "x 2.SafeTensors").write_bytes(safetensors("x", X))
    with open(folder / "x=3.NPY", "wb") as file:
        np.save(file, X)
    for name in ("x 1.JSON", "x 2.SafeTensors", "x=3.NPY"):
        np.testing.assert_array_equal(result(tgcc, model, "--input", f"x={folder / name}"), Y)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def checkpoint(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", bytes(100))


# What torch.save wrote first before it wrote archives.
TORCH_MAGIC = 0x1950A86A20F9469CFC6C
# All are longer than the weights, which only their kind tells them from.
MISTAKES = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64,
    "web page": b"\n\n<!DOCTYPE html>\n<html>" + b"<p>Sign in</p>" * 9,
    "zip archive, such as a PyTorch checkpoint": written(checkpoint),
    "pickle, such as a PyTorch checkpoint": pickle.dumps(TORCH_MAGIC, 2) + bytes(100),
    ".npz archive": written(lambda file: np.savez(file, x=X)),
}


@pytest.mark.parametrize("kind", MISTAKES)
def test_a_mistaken_file_is_told_what_it_is(tgcc, net, kind):
    for name in ("m.onnx", "m.json", "m.pt"):
        Path(name).write_bytes(MISTAKES[kind])
        assert kind in tgcc("check", name, status=1)
    for name in ("x.npy", "x.npz", "x.safetensors"):
        Path(name).write_bytes(MISTAKES[kind])
        assert kind in tgcc("run", net, "--input", f"x={name}", status=1)
    for save in (json_with_weights, onnx_with_weights):
        model, _ = save(".", "x.safetensors")
        message = tgcc("check", model, status=1)
        assert kind in message and "x.safetensors: " in message


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        *(("m.onnx", pickle.dumps({"w": [0.5] * 9}, version), "pickle") for version in range(2, 6)),
        ("m.onnx", safetensors("w", W), "holds tensors but no graph"),
        ("m.json", safetensors("w", W), "holds tensors but no graph"),
        ("m.onnx", b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        ("m.onnx", DATA.encode(), "this is JSON"),
        ("m.onnx", b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats(tgcc, name, data, words):
    Path(name).write_bytes(data)
    assert words in tgcc("check", name, status=1)


@pytest.mark.parametrize(
    ("right", "wrong", "meant"),
    [
        ("MatMul", "Matmul", "MatMul"),
        ("Relu", "Rleu", "Relu"),
        ('"Relu"', '"LeakyRelu", "attrs": {"alhpa": 0}', "alpha"),
        ('"Relu"', '"Reshape", "attrs": {"shpe": [-1]}', "shape"),
        ('"Relu"', '"QLinearSigmod", "domain": "com.microsoft"', "QLinearSigmoid"),
        ('"op"', '"po"', "op"),
        ('"outputs"', '"output"', "outputs"),
        ('"values"', '"value"', "values"),
        ('"f32"', '"float32"', "f32"),
        ('["x", "w"]', '["x", "W"]', "w"),
    ],
)
def test_a_slip_gets_the_nearest_name(tgcc, net, right, wrong, meant):
    net.write_text(net.read_text().replace(right, wrong))
    assert f"did you mean '{meant}'?" in tgcc("check", net, status=1)


def test_a_slip_in_a_function_call(tgcc):
    leak = [node("b", "LeakyRelu", "a", alpha={"ref": "slope"})]
    functions = [{"name": "Leak", "inputs": ["a"], "nodes": leak, "outputs": ["b"]}]
    nodes = [node("y", "Leak", "x", slop=0.5)]
    model = write_model([("x", "f32", [4])], nodes, ["y"], functions=functions)
    assert "did you mean 'slope'?" in tgcc("check", model, status=1)


def test_every_problem_of_a_json_file(tgcc, net):
    text = net.read_text().replace('"f32", "shape": ["batch"', '"f8", "shape": ["batch"')
    net.write_text(text.replace('"op"', '"operator"').replace("[4, 4]", "[4, 5]"))
    lines = tgcc("check", net, status=1).splitlines()
    assert [line.split(":")[2] for line in lines] == ["2", "3", "5", "6"]


def test_every_problem_of_an_onnx_file(tgcc):
    model = onnx.load(onnx_with_weights(".", "absent.bin")[0], load_external_data=False)
    graph = model.graph
    graph.initializer.add().CopyFrom(graph.initializer[0])
    graph.initializer[1].name = "also_absent"
    graph.initializer.append(helper.make_tensor("labels", TensorProto.STRING, [1], [b"cat"]))
    graph.input.append(helper.make_tensor_value_info("text", TensorProto.STRING, [1]))
    graph.node.append(helper.make_node("Neg", ["x"], ["a"], many=[graph.initializer[2]]))
    graph.node.append(helper.make_node("StringConcat", ["text", "labels"], ["b"]))
    Path("net.onnx").write_bytes(model.SerializeToString())
    lines = tgcc("check", "net.onnx", status=1).splitlines()
    problems = ["cannot read", "beside", "'labels'", "'text'", "TENSORS", "'StringConcat'"]
    assert all(words in line for words, line in zip(problems, lines, strict=True)), lines


@with_weights
@pytest.mark.parametrize(
    "location", ["../w", "inner/../../w", "{}/w", "link", "linked/w", "chain", "neighbour"]
)
def test_weights_stay_in_the_folder(tgcc, folder, save, location):
    for name in ("model/inner", "model2"):
        Path(name).mkdir(parents=True)
    model, weights = save("model", location.format(folder))
    for name in ("w", "model2/w"):
        Path(name).write_bytes(weights)
    links = {"link": "../w", "linked": "..", "chain": "link", "neighbour": "../model2/w"}
    for name, target in links.items():
        Path("model", name).symlink_to(target)
    assert "the model's folder" in tgcc("check", model, status=1)


@with_weights
def test_a_hub_cache(tgcc, save):
    snapshot = Path("cache/snapshots/5f3a/onnx")
    for path in (snapshot / "data", Path("cache/blobs")):
        path.mkdir(parents=True)
    model, weights = save(snapshot, "data/w.bin")
    model.rename("cache/blobs/01")
    model.symlink_to("../../../blobs/01")
    Path("cache/blobs/02").write_bytes(weights)
    (snapshot / "data/w.bin").symlink_to("../../../../blobs/02")
    Path("shortcut").symlink_to(snapshot)
    np.save("x.npy", X)
    for path in (model, Path("shortcut", model.name)):
        np.testing.assert_array_equal(result(tgcc, path, "--input", "x=x.npy"), Y)
    Path("cache/blobs/02").rename("cache/token")
    Path("cache/blobs/02").symlink_to("../token")
    assert "leaves the model's folder" in tgcc("check", model, status=1)
