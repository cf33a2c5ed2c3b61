"""Writes the gradients section's workloads as ONNX files, with PyTorch's answers in f64.

Usage: python -m tgbench.gradient_export FOLDER NAME...
"""

import json
import math
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import onnx
import torch
from onnx import helper, parser
from safetensors.torch import save_file
from torch import Tensor, nn

from .gradient_workloads import BATCH, IMPORTED, RACED, RATE, Raced
from .peer_torch import FUNCTIONS, prepare
from .store import Exported, Facts

Named = dict[str, Tensor]

# PyTorch cannot export a solve.
KALMAN = """<ir_version: 10, opset_import: ["": 21]>
kalman (float[12, 1] x, float[12, 12] P, float[6, 1] z, float[12, 12] F, float[12, 12] Q,
        float[6, 12] H, float[6, 6] R) => (float[12, 1] y0, float[12, 12] y1) {
    ahead = MatMul(F, x)
    FP = MatMul(F, P)
    spread = Gemm<transB = 1>(FP, F, Q)
    HP = MatMul(H, spread)
    S = Gemm<transB = 1>(HP, H, R)
    gain = Solve(S, HP)
    surprise = Gemm<alpha = -1.0>(H, ahead, z)
    y0 = Gemm<transA = 1>(gain, surprise, ahead)
    y1 = Gemm<transA = 1, alpha = -1.0>(gain, HP, spread)
}"""


class Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *xs: Tensor) -> Tensor:
        return self.function(*xs)


class SquaredLoss(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.net = nn.Sequential(*layers)

    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        error: Tensor = self.net(x) - target
        return (error * error).mean().reshape(1)


def convolution(before: int, after: int, stride: int = 1) -> tuple[nn.Module, ...]:
    return nn.Conv2d(before, after, 3, stride, padding=1), nn.ReLU()


def imported(name: str) -> tuple[nn.Module, tuple[int, ...]]:
    """A network, and the shape of its input."""
    if name == "grad_cnn":
        layers = *convolution(3, 16), nn.MaxPool2d(2), *convolution(16, 32), *convolution(32, 64, 2)
        head = nn.AvgPool2d(2), nn.Flatten(), nn.Linear(64 * 4 * 4, 10)
        return SquaredLoss(*layers, *head), (BATCH, 3, 32, 32)
    if name == "grad_lstm":
        outputs = Function(lambda result: result[0])
        return SquaredLoss(nn.LSTM(64, 128), outputs, nn.Linear(128, 16)), (32, BATCH, 64)
    block = nn.TransformerEncoderLayer(128, 4, 512, 0, "gelu", batch_first=True)
    return SquaredLoss(block), (BATCH, 64, 128)


def write_onnx(module: nn.Module, inputs: Named, exported: Exported) -> onnx.ModelProto:
    """Folding would merge and rename the weights."""
    torch.onnx.export(
        module,
        tuple(inputs.values()),
        exported.onnx,
        input_names=list(inputs),
        output_names=["loss"],
        dynamo=False,
        do_constant_folding=False,
    )
    return onnx.load(exported.onnx)


def record(exported: Exported, inputs: Named, expected: Named) -> None:
    save_file({name: x.detach().contiguous() for name, x in inputs.items()}, exported.inputs_file)
    save_file({n: y.detach().contiguous() for n, y in expected.items()}, exported.expected_file)
    exported.facts_file.write_text(json.dumps(asdict(Facts(list(inputs), list(expected)))) + "\n")


def export_imported(exported: Exported) -> None:
    module, shape = imported(exported.name)
    # The exporter merges weights that are equal, as a new layer norm's are.
    for weight in module.parameters():
        weight.data += 0.01 * torch.randn_like(weight)
    x = torch.randn(shape)
    data = {"x": x, "target": torch.randn_like(module.get_submodule("net")(x))}
    names = [w.name for w in write_onnx(module, data, exported).graph.initializer]
    inputs = data | {name: module.get_parameter(name).detach().clone() for name in names}
    loss = module.double()(*(x.double() for x in data.values()))
    found = torch.autograd.grad(loss, [module.get_parameter(name) for name in names])
    record(Exported(exported.folder, f"{exported.name}.forward"), inputs, {"loss": loss})
    gradients = {f"grad_{name}": g for name, g in zip(names, found, strict=True)}
    record(exported, inputs, {"loss": loss} | gradients)


def random_input(name: str, shape: tuple[int, ...]) -> Tensor:
    x = torch.randn(shape)
    if name in "PQR":
        return x @ x.T / shape[0] + torch.eye(shape[0])
    if name[0] in "wFH":
        return x / math.sqrt(x.numel() / shape[0] if x.dim() == len("OCHW") else shape[0])
    return x


def with_gradients(model: onnx.ModelProto, workload: Raced) -> onnx.ModelProto:
    graph, weights = model.graph, workload.weights
    gradients = [f"grad_{name}" for name in weights]
    graph.node.append(helper.make_node("Grad", ["loss", *weights], gradients))
    graph.node.append(helper.make_node("Constant", [], ["rate"], value_float=RATE))
    for name, gradient in zip(weights, gradients, strict=True):
        graph.node.append(helper.make_node("Mul", [gradient, "rate"], [f"step_{name}"]))
        graph.node.append(helper.make_node("Sub", [name, f"step_{name}"], [f"new_{name}"]))
        result = f"new_{name}" if workload.descends else gradient
        graph.output.append(helper.make_empty_tensor_value_info(result))
    return model


def export_raced(exported: Exported) -> None:
    workload = RACED[exported.name]
    inputs = {name: random_input(name, shape) for name, shape in workload.shapes.items()}
    if workload.weights:
        module = Function(partial(workload.function, FUNCTIONS))
        model = with_gradients(write_onnx(module, inputs, exported), workload)
    else:
        model = parser.parse_model(KALMAN)
    onnx.save(model, exported.onnx)
    results = prepare(workload, {name: x.double() for name, x in inputs.items()})()
    names = (output.name for output in model.graph.output)
    record(exported, inputs, dict(zip(names, results, strict=True)))


def main() -> None:
    folder, *names = sys.argv[1:]
    for name in names:
        print(f"exporting {name}", file=sys.stderr)
        torch.manual_seed(0)
        (export_imported if name in IMPORTED else export_raced)(Exported(Path(folder), name))


if __name__ == "__main__":
    main()
