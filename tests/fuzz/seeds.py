"""Writes the fuzzers' seeds, as FOLDER/TARGET/HASH, and their dictionaries, as FOLDER/TARGET.dict.

The models are the repository's, those that its CLI tests write, and the onnx package's node tests.
A third of the last have their inputs made constants, and a third have symbolic extents.
"""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
LARGEST = 8192
# A node test's input with more elements than this stays an input.
MOST_ELEMENTS = 64
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
# Where each target finds the words that it compares its input with.
SOURCES = {
    "json": ["frontend/json*.c", "frontend/ops/*.c", "ir/type.c"],
    "onnx": ["frontend/onnx/*.c", "frontend/ops/*.c"],
    "safetensors": ["frontend/safetensors.c", "frontend/tensor_file.h", "ir/type.c"],
    "npy": ["frontend/npy.c"],
    "weights": ["runtime/abi.h"],
}
# The node tests define no functions.
WITH_A_FUNCTION = """
<ir_version: 10, opset_import: ["": 21, "local": 1]>
main (float[n, 4] x) => (float[n, 4] y) {
    h = local.Leak <slope = 0.5> (x)
    y = local.Leak (h)
}
<domain: "local", opset_import: ["": 21]>
Leak <slope: float = 0.25> (a) => (b) {
    b = LeakyRelu <alpha: float = @slope> (a)
}
"""


def dtype_name(dtype):
    dtype = np.dtype(dtype)
    named = {"bool": "bool", "bfloat16": "bf16"}
    return named.get(dtype.name, f"{dtype.kind}{8 * dtype.itemsize}")


def json_number(x):
    return x if np.isfinite(x) else str(x)


def json_tensor(proto):
    array = numpy_helper.to_array(proto)
    values = array.ravel() if array.dtype.kind in "iu" else array.astype(float).ravel()
    values = [json_number(x) for x in values.tolist()]
    return {"dtype": dtype_name(array.dtype), "shape": array.shape, "values": values}


def json_attribute(value):
    if isinstance(value, list):
        return [json_attribute(item) for item in value]
    if isinstance(value, onnx.TensorProto):
        return json_tensor(value)
    if isinstance(value, onnx.GraphProto):
        return json_graph(value, lambda port: port.name)
    return value.decode() if isinstance(value, bytes) else json_number(value)


def json_node(node):
    attrs = {a.name: json_attribute(helper.get_attribute_value(a)) for a in node.attribute}
    ports = {"inputs": list(node.input), "outputs": list(node.output)}
    return {"op": node.op_type, "domain": node.domain, **ports, "attrs": attrs}


def json_input(port):
    tensor = port.type.tensor_type
    dtype = dtype_name(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    shape = [dim.dim_param or dim.dim_value for dim in tensor.shape.dim]
    return {"name": port.name, "dtype": dtype, "shape": shape}


def json_graph(graph, describe):
    return {
        "inputs": [describe(port) for port in graph.input],
        "constants": [{"name": t.name, **json_tensor(t)} for t in graph.initializer],
        "nodes": [json_node(node) for node in graph.node],
        "outputs": [port.name for port in graph.output],
    }


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def onnx_and_json(model):
    yield "onnx", model.SerializeToString()
    opset = next((o.version for o in model.opset_import if not o.domain), 23)
    try:
        graph = json_graph(model.graph, json_input)
    except (KeyError, TypeError, ValueError):  # It has strings, sequences or type attributes.
        return
    yield "json", compact({"format_version": 1, "opset": opset, **graph})


def with_constants(case, kinds):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for port, x in zip(case.model.graph.input, case.data_sets[0][0], strict=False):
        small = isinstance(x, np.ndarray | np.generic) and x.size <= MOST_ELEMENTS
        if small and (x.dtype.kind in kinds or (x.dtype.kind == "f" and x.ndim < 2)):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(x), port.name))
            model.graph.input.remove(port)
    return model


def node_tests():
    from onnx.backend.test.case.node import collect_testcases

    for i, case in enumerate(c for c in collect_testcases() if "_expanded" not in c.name):
        model = with_constants(case, "iubf" if i % 3 == 0 else "i")
        for port in model.graph.input if i % 3 == 1 else []:
            for dim in port.type.tensor_type.shape.dim[::2]:
                dim.dim_param = f"n{dim.dim_value}"
        yield from onnx_and_json(model)


def json_seed(path):
    """A model's first key is its version, by which the target tells it from a data file."""
    try:
        value = json.loads(path.read_bytes())
        first = {"format_version": 1} if "format_version" in value else {}
        return compact(first | value)
    except (TypeError, ValueError):
        return path.read_bytes()


def files_in(folder):
    for path in sorted(folder.rglob("*")):
        target = path.suffix[1:].lower()
        if target in SOURCES and path.is_file() and path.stat().st_size <= 2 * LARGEST:
            yield target, json_seed(path) if target == "json" else path.read_bytes()


def cli_tests():
    """Each test writes its files, and then ends at its first call of a tgcc that always fails."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", "--tb=no", f"--basetemp={folder}", "tests/cli"]
        command += ["-k", "not interpreted and not test_limits and not test_progress"]
        environment = os.environ | {"TGCC": "/bin/false"}
        subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, check=False)
        yield from files_in(Path(folder))


def tensor_files():
    for i, dtype in enumerate(DTYPES):
        array = np.arange(6).astype(dtype).reshape([(6,), (2, 3), (1, 3, 2)][i % 3])
        for version in (1, 2, 3):
            stored = array.astype(array.dtype.newbyteorder("<>"[version % 2]), "CCF"[version - 1])
            np.lib.format.write_array(file := io.BytesIO(), stored, (version, 0))
            yield "npy", file.getvalue()
        name = dtype_name(dtype)
        entry = {"dtype": name.upper(), "shape": array.shape, "data_offsets": [0, array.nbytes]}
        header = compact({"__metadata__": {"format": "pt"}, name: entry})
        yield "safetensors", len(header).to_bytes(8, "little") + header + array.tobytes()
        values = [*range(6)] * (2 if array.dtype.kind == "c" else 1)
        yield "json", compact({name: {"shape": array.shape, "values": values}})
        yield "weights", b"tgccwts\0" + np.array([1, 64 * i], "<u8").tobytes() + bytes(40 + 64 * i)


def repository():
    for folder in ("tests/cases", "tests/link/models", "examples/digits"):
        yield from files_in(ROOT / folder)
    yield from tensor_files()
    yield from onnx_and_json(onnx.parser.parse_model(WITH_A_FUNCTION))


def write_seeds(folder, seeds):
    for target, data in seeds:
        if len(data) <= LARGEST:
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


def dictionary(target):
    """The words of those string literals that are names, or lists of names."""
    text = "".join(path.read_text() for glob in SOURCES[target] for path in ROOT.glob(glob))
    literals = re.findall(r'"([\w.: ?*!#@~]+)"', text)
    words = {word for literal in literals for word in re.findall(r"[\w.]+", literal)}
    forms = ['"{}"', '"\\"{}\\":1,"'] if target == "json" else ['"{}"']
    return "".join(f"{form.format(word)}\n" for word in sorted(words) for form in forms)


def main(folder):
    warnings.simplefilter("ignore")
    for source in (repository, cli_tests, node_tests):
        write_seeds(folder, source())
    for target in SOURCES:
        (folder / f"{target}.dict").write_text(dictionary(target))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
