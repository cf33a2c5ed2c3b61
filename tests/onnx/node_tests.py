"""Runs the onnx package's backend tests through `tgcc run`.

Each must give the right answer, or be refused with a message and listed in refusals.txt.
A crash always fails, as do a wrong answer (bar the few in disputed.txt) and a listed case that
now passes.
"""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.loader import DATA_DIR, load_model_tests

LISTS = {"refused": "refusals.txt", "disputed": "disputed.txt"}
DTYPES = {
    name: helper.tensor_dtype_to_np_dtype(getattr(TensorProto, onnx_name))
    for name, onnx_name in {
        "BOOL": "BOOL", "I8": "INT8", "I16": "INT16", "I32": "INT32", "I64": "INT64",
        "U8": "UINT8", "U16": "UINT16", "U32": "UINT32", "U64": "UINT64",
        "F16": "FLOAT16", "BF16": "BFLOAT16", "F32": "FLOAT", "F64": "DOUBLE",
    }.items()
}  # fmt: skip
NAMES = {dtype: name for name, dtype in DTYPES.items()}
# The expected values of 16-bit floats were rounded after every step, and tgcc's only once per
# operator, so they may differ by two units in the last place.
HALF_RTOL = {"F16": 2**-9, "BF16": 2**-6}
# Whole models, stored in the package. Its newer releases lack the first two sets.
MODEL_SETS = ["pytorch-converted", "pytorch-operator", "simple"]
OLDEST_OPSET = 7
# Operators that tgcc does not aim to have: text, encoded files and random numbers.
UNWANTED = ("String*", "Regex*", "TfIdf*", "ImageDecoder", "Bernoulli", "Multinomial", "Random*")


def load_model_set(kind):
    if not Path(DATA_DIR, kind).is_dir():
        return []
    cases = load_model_tests(kind=kind)
    for case in cases:
        case.model = onnx.load(Path(case.model_dir, "model.onnx"))
        case.data_sets = [
            [load_values(folder, "input", case.model), load_values(folder, "output", case.model)]
            for folder in sorted(Path(case.model_dir).glob("test_data_set_*"))
        ]
    return cases


def load_values(folder, side, model):
    """None for what is no tensor."""
    files = [folder / f"{side}_{i}.pb" for i in range(len(list(folder.glob(f"{side}_*.pb"))))]
    return [
        onnx.load_tensor(file) if port.type.HasField("tensor_type") else None
        for file, port in zip(files, getattr(model.graph, side), strict=False)
    ]


def is_in_scope(case):
    """Whether it has only the default domain's numeric operators, and tensors that tgcc has."""
    graph = case.model.graph
    training = any(
        node.op_type == "Dropout" and len(node.input) > 2 and node.input[2] for node in graph.node
    )
    return (
        not training
        and all(as_array(x) is not None for data in case.data_sets for side in data for x in side)
        and all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output])
        and all(o.version >= OLDEST_OPSET for o in case.model.opset_import if not o.domain)
        and not any(
            node.domain or any(fnmatch.fnmatch(node.op_type, name) for name in UNWANTED)
            for node in graph.node
        )
    )


def as_array(value):
    """None for a sequence, an optional value, or a dtype that tgcc lacks."""
    if isinstance(value, TensorProto):
        value = numpy_helper.to_array(value)
    if not isinstance(value, (np.ndarray, np.generic)) or value.dtype not in NAMES:
        return None
    return np.asarray(value)


def write_tensors(path, arrays):
    header, data = {}, b""
    for name, array in arrays.items():
        span = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": NAMES[array.dtype], "shape": array.shape, "data_offsets": span}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def read_tensors(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(data[start:][slice(*t["data_offsets"])], DTYPES[t["dtype"]]).reshape(
            t["shape"]
        )
        for name, t in header.items()
    }


def difference(got, want, case):
    """The first values that are wrong, or None."""
    name = NAMES[want.dtype]
    if "F" in name:
        got, want = got.astype(np.float64), want.astype(np.float64)
        rtol = max(case.rtol, HALF_RTOL.get(name, 0))
        right = np.isclose(got, want, rtol, case.atol, equal_nan=True)
    else:
        right = got == want
    return None if right.all() else f"has {got[~right][:4]} for {want[~right][:4]}"


def compare(results, outputs, case):
    for port, output in zip(case.model.graph.output, outputs, strict=True):
        got, want = results[port.name], as_array(output)
        if want is None or (got.dtype, got.shape) != (want.dtype, want.shape):
            return "failed", f"'{port.name}' is {got.dtype}{list(got.shape)}"
        if wrong := difference(got, want, case):
            return "disputed", f"'{port.name}' {wrong}"
    return None


def expected_outcomes(names):
    outcomes = dict.fromkeys(names, "passed")
    for outcome, file in LISTS.items():
        for line in Path(__file__).with_name(file).read_text().splitlines():
            for pattern in line.split("#")[0].split():
                for name in fnmatch.filter(names, pattern.removeprefix("!")):
                    outcomes[name] = "passed" if pattern.startswith("!") else outcome
    return outcomes


def run_case(case, command):
    """The outcome, and what to say if it is not the expected one."""
    graph = case.model.graph
    with tempfile.TemporaryDirectory() as folder:
        model, given, made = (Path(folder, f) for f in ("m.onnx", "i.safetensors", "o.safetensors"))
        onnx.save(case.model, model)
        for inputs, outputs in case.data_sets:
            arrays = {port.name: as_array(x) for port, x in zip(graph.input, inputs, strict=False)}
            write_tensors(given, {name: x for name, x in arrays.items() if x is not None})
            arguments = [model, "--inputs", given, "-o", made]
            done = subprocess.run(command + arguments, capture_output=True, text=True, check=False)
            message = done.stderr.replace(f"{model}: ", "").strip()
            if done.returncode != 0:
                clean = done.returncode == 1 and "internal" not in message and message
                return ("refused", message) if clean else ("failed", f"{done.returncode} {message}")
            if mismatch := compare(read_tensors(made), outputs, case):
                return mismatch
    return "passed", "it passes, so take it off its list"


def summary(counts):
    share = counts["passed"] / max(counts.total(), 1)
    others = ", ".join(f"{counts[word]} {word}" for word in [*LISTS, "failed"])
    return f"{counts['passed']} of {counts.total()} passed ({share:.1%}), {others}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tgcc")
    parser.add_argument("--reference", action="store_true", help="use the interpreter")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="as in 'conv*'")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    command = [args.tgcc, "run"] + (["--reference"] if args.reference else [])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sets = {"node": collect_testcases()} | {kind: load_model_set(kind) for kind in MODEL_SETS}
    cases = {case.name.removeprefix("test_"): case for members in sets.values() for case in members}
    names = sorted(fnmatch.filter(cases, args.only))
    expected = expected_outcomes(names)

    outcomes = {}
    with ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(lambda name: run_case(cases[name], command), names)
        for name, (outcome, detail) in zip(names, results, strict=True):
            outcomes[cases[name].name] = outcome if outcome == expected[name] else "failed"
            if outcome != expected[name]:
                print(f"{name}: {detail}")
    sets = {"node, in scope": list(filter(is_in_scope, sets["node"]))} | sets
    print(f"onnx {onnx.__version__}")
    for title, members in sets.items():
        counts = Counter(outcomes[case.name] for case in members if case.name in outcomes)
        print(f"{title:>18}: {summary(counts) if members else 'not in this release'}")
    return 1 if "failed" in outcomes.values() or not names else 0


if __name__ == "__main__":
    sys.exit(main())
