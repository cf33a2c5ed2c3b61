"""Completes the export of an ONNX file whose right answer is ONNX Runtime's."""

import json
from dataclasses import asdict

import numpy as np
import onnxruntime
from safetensors.numpy import save_file

from .store import Exported, Facts, Tensors

FATAL = 4  # The log level: an error comes back as an exception too.


def answer(exported: Exported, inputs: Tensors) -> Tensors:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL
    session = onnxruntime.InferenceSession(exported.onnx, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def record(exported: Exported, inputs: Tensors, outputs: Tensors, dims: dict[str, int]) -> None:
    for tensors, file in ((inputs, exported.inputs_file), (outputs, exported.expected_file)):
        save_file({name: np.asarray(x, order="C") for name, x in tensors.items()}, file)
    facts = Facts(list(inputs), list(outputs), dims=dims)
    exported.facts_file.write_text(json.dumps(asdict(facts)) + "\n")
