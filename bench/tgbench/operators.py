"""Writes operator cases as ONNX files, each with its inputs and outputs.

Usage: python -m tgbench.operators FOLDER NAME...
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as ort

from . import oracle
from .operands import Case
from .operator_cases import CASES
from .store import Exported, Tensors

USUAL_OPSET = 21  # ONNX Runtime's kernels trail the newest opsets.


def opset(case: Case) -> onnx.OperatorSetIdProto:
    if case.domain:
        return helper.make_opsetid(case.domain, 1)
    schemas = [s for s in onnx.defs.get_all_schemas_with_history() if s.name == case.operator]
    first, domain = min((schema.since_version, schema.domain) for schema in schemas)
    return helper.make_opsetid(domain, case.opset or (first if domain else max(USUAL_OPSET, first)))


def described(tensors: Tensors) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in tensors.items()
    ]


def build(case: Case) -> tuple[onnx.ModelProto, Tensors]:
    """Returns the model, with untyped outputs, and its inputs."""
    random = np.random.default_rng(0)
    inputs: Tensors = {}
    constants: Tensors = {}
    for i, operand in enumerate(case.operands):
        if operand:
            (constants if operand.constant else inputs)[f"x{i}"] = operand.make(random)
    inputs |= {name: operand.make(random) for name, operand in case.captured.items()}
    operands = [f"x{i}" if operand else "" for i, operand in enumerate(case.operands)]
    results = [f"y{i}" for i in range(case.results)]
    own = opset(case)
    node = helper.make_node(case.operator, operands, results, domain=own.domain, **case.attributes)
    graph = helper.make_graph(
        case.nodes or [node],
        case.name,
        described(inputs),
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in constants.items()],
    )
    opsets = [own, helper.make_opsetid("", USUAL_OPSET)] if own.domain else [own]
    version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    return helper.make_model(graph, opset_imports=opsets, ir_version=version), inputs


def export(exported: Exported) -> None:
    model, inputs = build(CASES[exported.name])
    onnx.save(model, exported.onnx)
    try:
        outputs = oracle.answer(exported, inputs)
    except (ort.Fail, ort.NotImplemented) as error:
        print(f"{exported.name} is checked against ONNX's reference: {error}", file=sys.stderr)
        evaluator = ReferenceEvaluator(model)
        results = map(np.asarray, evaluator.run(None, inputs))
        outputs = dict(zip(evaluator.output_names, results, strict=True))
    model.graph.ClearField("output")
    model.graph.output.extend(described(outputs))
    onnx.save(model, exported.onnx)
    oracle.record(exported, inputs, outputs, {})


def main() -> None:
    folder, *names = sys.argv[1:]
    for name in names:
        export(Exported(Path(folder), name))


if __name__ == "__main__":
    main()
