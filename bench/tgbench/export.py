"""Writes workloads as ONNX files, each with its inputs, its f64 outputs and its cost.

Usage: python -m tgbench.export FOLDER NAME...
"""

import json
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import onnx
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from . import models
from .models import Model
from .store import Exported, Facts
from .workloads import MINILM_LENGTHS, SYMBOLIC_MINILM

# Also written by PyTorch's older exporter, which spells the same layers with other operators.
BOTH_EXPORTERS = ("resnet18", "mobilenetv3", "vit")


def write_onnx(model: Model, path: Path, *, dynamo: bool) -> None:
    torch.onnx.export(
        model.module,
        tuple(model.inputs.values()),
        path,
        input_names=list(model.inputs),
        output_names=model.outputs,
        dynamo=dynamo,
        external_data=False,
        verbose=False,
    )


def write_minilm(exported: Exported) -> None:
    """Copies the published file, and writes it again with only its dimensions changed."""
    published = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(published, Exported(exported.folder, SYMBOLIC_MINILM).onnx)
    proto = onnx.load(published)
    for value in (*proto.graph.input, *proto.graph.output):
        batch, sequence = value.type.tensor_type.shape.dim[:2]
        batch.dim_value, sequence.dim_value = 1, MINILM_LENGTHS[exported.name]
    onnx.save(proto, exported.onnx)


def weight_bytes(module: nn.Module) -> int:
    """Leaves out embedding tables, of which a call reads only a few rows."""
    layers = (layer for layer in module.modules() if not isinstance(layer, nn.Embedding))
    return sum(weight.nbytes for layer in layers for weight in layer.parameters(recurse=False))


def evaluate_in_f64(model: Model) -> tuple[dict[str, Tensor], int]:
    """Returns the outputs and the FLOPs spent, and leaves the module in f64."""
    inputs = [x.double() if x.is_floating_point() else x for x in model.inputs.values()]
    # The counter does not see inside the fused attention kernel.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        result = model.module.double()(*inputs)
    outputs = result if isinstance(result, tuple) else (result,)
    flops = counter.get_total_flops() + model.elementwise_flops
    return dict(zip(model.outputs, outputs, strict=True)), flops


def export(exported: Exported) -> None:
    model = models.create(exported.name)
    if exported.name in MINILM_LENGTHS:
        write_minilm(exported)
    else:
        write_onnx(model, exported.onnx, dynamo=True)
    if exported.name in BOTH_EXPORTERS:
        write_onnx(model, exported.file("torchscript.onnx"), dynamo=False)
    write_answers(model, exported)


def write_answers(model: Model, exported: Exported) -> None:
    traffic = weight_bytes(model.module) + sum(x.nbytes for x in model.inputs.values())
    expected, flops = evaluate_in_f64(model)
    traffic += sum(y.float().nbytes for y in expected.values())
    save_file(model.inputs, exported.inputs_file)
    save_file(expected, exported.expected_file)
    facts = Facts(list(model.inputs), list(model.outputs), flops, traffic)
    exported.facts_file.write_text(json.dumps(asdict(facts)) + "\n")


def main() -> None:
    folder, *names = sys.argv[1:]
    for name in names:
        print(f"exporting {name}", file=sys.stderr)
        export(Exported(Path(folder), name))


if __name__ == "__main__":
    main()
