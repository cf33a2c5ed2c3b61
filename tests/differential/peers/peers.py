"""Gives the JSON models of write_models to ONNX Runtime and to ONNX's reference evaluator."""

import json
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.defs import OpSchema
from onnx.reference import ReferenceEvaluator

DTYPES = {
    "bool": np.bool_,
    "bf16": ml_dtypes.bfloat16,
    **{f"{kind}{8 * size}": f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)},
}
OTHER_DOMAINS = {"ai.onnx.ml": 1, "com.microsoft": 1, "ai.onnx.preview": 1}


class NotOnnx(Exception):
    """The model uses what only tgcc has, or what its opset lacks."""


def dtype_of(name):
    if name not in DTYPES:
        raise NotOnnx(name)
    return np.dtype(DTYPES[name])


def array(tensor, dtype):
    parse = int if dtype.kind in "iub" else float
    return np.array([parse(x) for x in tensor["values"]], dtype).reshape(tensor["shape"])


@dataclass
class Case:
    """A model, with every tensor that is known beforehand."""

    seed: str
    source: dict
    feed: dict = field(default_factory=dict)
    constants: dict = field(default_factory=dict)

    @classmethod
    def read(cls, stem):
        case = cls(stem.name, json.loads(stem.with_suffix(".json").read_text()))
        inputs = json.loads(stem.with_suffix(".inputs.json").read_text())
        for port in case.source.get("inputs", []):
            case.feed[port["name"]] = array(inputs[port["name"]], dtype_of(port["dtype"]))
        for tensor in case.source.get("constants", []):
            case.constants[tensor["name"]] = array(tensor, dtype_of(tensor["dtype"]))
        if "weights" in case.source:
            case.constants |= read_safetensors(stem.with_suffix(".safetensors").read_bytes())
        return case

    @property
    def opset(self):
        return self.source.get("opset", 23)

    def known(self, name):
        return self.feed.get(name, self.constants.get(name))


def read_safetensors(data):
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.frombuffer(
            data[start + t["data_offsets"][0] : start + t["data_offsets"][1]],
            dtype_of(t["dtype"].lower()),
        ).reshape(t["shape"])
        for name, t in json.loads(data[8:start]).items()
        if name != "__metadata__"
    }


def attribute(case, name, value, schema):
    kind = schema.attributes[name].type if schema and name in schema.attributes else None
    if isinstance(value, dict) and "nodes" in value:
        value = graph(case, value, [helper.make_empty_tensor_value_info(n) for n in names(value)])
    elif isinstance(value, dict):
        value = numpy_helper.from_array(array(value, dtype_of(value["dtype"])))
    elif kind == OpSchema.AttrType.INT and isinstance(value, str):
        value = helper.np_dtype_to_tensor_dtype(dtype_of(value))
    elif kind in (OpSchema.AttrType.FLOAT, OpSchema.AttrType.FLOATS):
        value = np.array(value, float).tolist()
    return helper.make_attribute(name, value, attr_type=int(kind) if value == [] else None)


def schema_of(op, opset, domain):
    if domain == "com.microsoft":
        return None
    try:
        return onnx.defs.get_schema(op, OTHER_DOMAINS.get(domain, opset), domain)
    except onnx.defs.SchemaError as error:
        raise NotOnnx(op) from error


def node(case, source):
    """An operand that the opset still has as an attribute becomes one."""
    op, domain = source["op"], source.get("domain", "")
    schema = schema_of(op, case.opset, domain)
    inputs, attributes = list(source.get("inputs", [])), dict(source.get("attrs", {}))
    while schema and len(inputs) > schema.max_input:
        newest, name = onnx.defs.get_schema(op, domain), inputs.pop()
        if name not in case.constants or len(inputs) >= len(newest.inputs):
            raise NotOnnx(op)
        attributes[newest.inputs[len(inputs)].name] = case.constants[name].tolist()
    made = helper.make_node(op, inputs, source.get("outputs") or [source["name"]], domain=domain)
    made.attribute.extend(attribute(case, *pair, schema) for pair in attributes.items())
    return made


def names(source, key="inputs"):
    return [port if isinstance(port, str) else port["name"] for port in source.get(key, [])]


def graph(case, source, inputs, constants=()):
    outputs = [helper.make_empty_tensor_value_info(name) for name in names(source, "outputs")]
    nodes = [node(case, n) for n in source["nodes"]]
    return helper.make_graph(nodes, "graph", inputs, outputs, constants)


def to_onnx(case):
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in case.feed.items()
    ]
    constants = [numpy_helper.from_array(x, name) for name, x in case.constants.items()]
    versions = {"": case.opset, **OTHER_DOMAINS}
    model = helper.make_model(
        graph(case, case.source, inputs, constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in versions.items()],
        ir_version=11,
    )
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, versions
    try:
        for n in model.graph.node:
            if not any(a.HasField("g") for a in n.attribute):
                onnx.checker.check_node(n, context)
        return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise NotOnnx(str(error)) from error


def by_runtime(model, feed):
    """It lags behind ONNX, and so gets the oldest opset in which the operators are the same."""
    opset = model.opset_import[0]
    if not any(a.HasField("g") for n in model.graph.node for a in n.attribute):
        own = [
            onnx.defs.get_schema(n.op_type, opset.version) for n in model.graph.node if not n.domain
        ]
        opset.version = max([7, *(schema.since_version for schema in own)])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def by_reference(model, feed):
    with warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(model).run(None, feed)


def attempt(peer, model, feed):
    try:
        return [np.asarray(x) for x in peer(model, feed)]
    except Exception:
        return None


class Peers:
    """ONNX Runtime has a process of its own, since some models crash it."""

    def __enter__(self):
        self.pool = ProcessPoolExecutor(1)
        return self

    def __exit__(self, *_):
        self.pool.shutdown()

    def answers(self, model, feed):
        """The outputs of each peer that has any."""
        found = {"reference": attempt(by_reference, model, feed)}
        try:
            found["runtime"] = self.pool.submit(attempt, by_runtime, model, feed).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1)
        return {peer: outputs for peer, outputs in found.items() if outputs is not None}


def difference(own, outputs):
    """How tgcc's outputs, as JSON, differ from a peer's; None if only by rounding."""
    for tensor, theirs in zip(own, outputs, strict=True):
        if tuple(tensor["shape"]) != theirs.shape:
            return f"shape {tensor['shape']}, not {theirs.shape}"
        if theirs.dtype.kind in "iub":
            ours = np.array([int(x) for x in tensor["values"]], object)
            wrong = ours != theirs.ravel().astype(object)
        else:
            ours, tolerance = array(tensor, np.dtype(float)).ravel(), 1e-4
            if theirs.dtype.itemsize == 2:
                tolerance = 8 * float(ml_dtypes.finfo(theirs.dtype).eps)
            theirs = theirs.astype(float)
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
            wrong = ~np.isclose(ours, theirs.ravel(), 0, tolerance * largest, equal_nan=True)
        if wrong.any():
            at = wrong.argmax()
            return f"{tensor['name']}[{at}] is {ours[at]}, not {theirs.ravel()[at]}"
    return None
