"""Two steps with a memory `h`, each of which can be had at any batch and in several dtypes.

Their values are small whole numbers, so every dtype has the same right answer, and a state that is
streamed for any number of calls neither overflows nor turns subnormal.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

from .store import Exported, Facts, Tensors

WIDTH = 128
BOUND = 7  # On the magnitude of any input, weight or state.


def whole_numbers(seed: int, rows: int) -> NDArray[Any]:
    return np.random.default_rng(seed).integers(-BOUND, BOUND + 1, (rows, WIDTH)).astype(float)


WEIGHTS = {name: whole_numbers(ord(name), WIDTH) for name in "wuv"}


def port(name: str, x: NDArray[Any], *shape: int | str) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    return helper.make_tensor_value_info(name, kind, shape or x.shape)


def save(model: Exported, graph: onnx.GraphProto) -> None:
    model.folder.mkdir(parents=True, exist_ok=True)
    data = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)]).SerializeToString()
    # An unchanged file keeps its date, and so what was compiled from it.
    if not model.onnx.exists() or model.onnx.read_bytes() != data:
        model.onnx.write_bytes(data)


@dataclass(frozen=True)
class Step(Exported):
    """With `dense`, a recurrent layer and its read-out; otherwise a filter and a sum by rows."""

    dense: bool
    batch: int
    dtype: str = "float32"
    symbolic: bool = False

    def variant(self, dtype: str = "float32", *, symbolic: bool = False) -> "Step":
        name = f"{self.name}_{'symbolic' if symbolic else dtype}"
        return replace(self, name=name, dtype=dtype, symbolic=symbolic).export()

    @property
    def sum_dtype(self) -> str:
        return "int32" if self.dtype == "int8" else self.dtype

    @cached_property
    def facts(self) -> Facts:
        return Facts(["x", "h"], ["y", "h_next"], keeps_f64=True)

    @cached_property
    def inputs(self) -> Tensors:
        return {name: whole_numbers(ord(name), self.batch).astype(self.dtype) for name in "xh"}

    @cached_property
    def expected(self) -> Tensors:
        x, h = (value.astype(float) for value in self.inputs.values())
        w, u, v = WEIGHTS.values()
        h = np.clip(x @ w + h @ u if self.dense else x * x + h, -BOUND, BOUND)
        y = h @ v if self.dense else (h * x).sum(1, keepdims=True)
        return {"y": y.astype(self.sum_dtype), "h_next": h.astype(self.dtype)}

    def nodes(self) -> list[onnx.NodeProto]:
        node = helper.make_node
        product = "MatMulInteger" if self.dtype == "int8" else "MatMul"
        update = [
            node("Clip", ["sum", "low", "high"], ["clipped"]),
            node("CastLike", ["clipped", "h"], ["h_next"]),
        ]
        if self.dense:
            return [
                node(product, ["x", "w"], ["xw"]),
                node(product, ["h", "u"], ["hu"]),
                node("Add", ["xw", "hu"], ["sum"]),
                *update,
                node(product, ["h_next", "v"], ["y"]),
            ]
        return [
            node("Mul", ["x", "x"], ["square"]),
            node("Add", ["square", "h"], ["sum"]),
            *update,
            node("Mul", ["h_next", "x"], ["terms"]),
            node("ReduceSum", ["terms", "axes"], ["y"]),
        ]

    def export(self) -> "Step":
        constants = {name: w.astype(self.dtype) for name, w in WEIGHTS.items() if self.dense} | {
            "low": np.array(-BOUND, self.sum_dtype),
            "high": np.array(BOUND, self.sum_dtype),
            "axes": np.array([1]),
        }
        batch = "batch" if self.symbolic else self.batch
        graph = helper.make_graph(
            self.nodes(),
            self.name,
            [port(name, x, batch, WIDTH) for name, x in self.inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in self.facts.outputs],
            [numpy_helper.from_array(x, name) for name, x in constants.items()],
        )
        save(self, graph)
        if not (self.symbolic or self.dtype != "float32"):
            save_file(self.inputs, self.inputs_file)
        return self


def hollow(model: Exported, empty: Exported) -> Exported:
    """Writes `empty`: it has the tensors of an f32 model, but its outputs are only zeros."""
    graph = helper.make_graph(
        [helper.make_node("ConstantOfShape", [f"{y}.shape"], [y]) for y in model.expected],
        empty.name,
        [port(name, x) for name, x in model.inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in model.expected],
        [
            numpy_helper.from_array(np.array(y.shape), f"{name}.shape")
            for name, y in model.expected.items()
        ],
    )
    save(empty, graph)
    return empty
