"""Models that come in any size, each stretching the compiler in one direction."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

from .store import Tensors

WIDTH = 16  # Of the rows that flow through a model whose size is its number of nodes.
OPSET = 23


@dataclass
class Graph:
    rows: int | str  # Of each input.
    inputs: dict[str, list[int | str]] = field(default_factory=dict)
    weights: Tensors = field(default_factory=dict)
    nodes: list[dict[str, Any]] = field(default_factory=list)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def input(self, width: int = WIDTH) -> str:
        name = f"x{len(self.inputs)}"
        self.inputs[name] = [self.rows, width]
        return name

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        self.weights[name] = self.random.random(shape, np.float32) - np.float32(0.5)
        return name

    def node(self, op: str, *inputs: str, **attrs: int) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append({"name": name, "op": op, "inputs": inputs, "attrs": attrs})
        return name

    def save_json(self, path: Path, outputs: Sequence[str]) -> None:
        weights = path.with_suffix(".safetensors")
        save_file(self.weights, weights)
        inputs = [{"name": x, "dtype": "f32", "shape": shape} for x, shape in self.inputs.items()]
        model = {"format_version": 1, "weights": weights.name, "inputs": inputs}
        path.write_text(json.dumps(model | {"nodes": self.nodes, "outputs": outputs}))

    def save_onnx(self, path: Path, outputs: Sequence[str]) -> None:
        kind = onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            [helper.make_node(n["op"], n["inputs"], [n["name"]], **n["attrs"]) for n in self.nodes],
            path.stem,
            [helper.make_tensor_value_info(x, kind, shape) for x, shape in self.inputs.items()],
            [helper.make_empty_tensor_value_info(y) for y in outputs],
            [numpy_helper.from_array(w, name) for name, w in self.weights.items()],
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)]), path)


# Each of these adds about `size` nodes or bytes to a graph, and gives its outputs.
Shape = Callable[[Graph, int], list[str]]


def elementwise_chain(g: Graph, size: int) -> list[str]:
    x = g.input()
    for _ in range(size // 3):
        x = g.node("Relu", g.node("Add", g.node("Mul", x, g.weight(WIDTH)), g.weight(WIDTH)))
    return [x]


def product_chain(g: Graph, size: int, width: int = WIDTH) -> list[str]:
    x = g.input(width)
    for _ in range(size // 2):
        x = g.node("Relu", g.node("MatMul", x, g.weight(width, width)))
    return [x]


def many_outputs(g: Graph, size: int) -> list[str]:
    x = g.node("Tanh", g.input())
    return [g.node("Mul", x, g.weight(WIDTH)) for _ in range(size)]


def concat_fan(g: Graph, size: int) -> list[str]:
    return [g.node("Concat", *many_outputs(g, size), axis=1)]


def sum_fan(g: Graph, size: int) -> list[str]:
    return [g.node("Sum", *many_outputs(g, size))]


def product_fan(g: Graph, size: int) -> list[str]:
    x = g.node("Tanh", g.input())
    products = [g.node("MatMul", x, g.weight(WIDTH, WIDTH)) for _ in range(size // 2)]
    return [g.node("Sum", *(g.node("Relu", y) for y in products))]


def many_inputs(g: Graph, size: int) -> list[str]:
    return [g.node("Sum", *(g.node("Relu", g.input()) for _ in range(size)))]


def weights_of_width(width: int) -> Shape:
    return lambda g, size: product_chain(g, 2 * (size // (4 * width * width)), width)


def loss_of(shape: Shape) -> Shape:
    def summed(g: Graph, size: int) -> list[str]:
        g.node("ReduceSum", *shape(g, size), keepdims=0)
        g.nodes[-1]["name"] = "loss"
        return ["loss"]

    return summed
