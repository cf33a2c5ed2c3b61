"""The files of an exported workload, which the exporter writes and everything else reads."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load_file

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Facts:
    inputs: list[str]  # Names, in the model's order.
    outputs: list[str]
    flops: int = 0  # Of the direct algorithm.
    traffic: int = 0  # Bytes of inputs, outputs and weights that one call has to touch.
    dims: dict[str, int] = field(default_factory=dict)  # The free dimensions, at these inputs.
    keeps_f64: bool = False  # Its outputs are as wide as those expected.


@dataclass(frozen=True)
class Exported:
    folder: Path
    name: str

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    @property
    def onnx(self) -> Path:
        return self.file("onnx")

    @property
    def inputs_file(self) -> Path:
        return self.file("inputs.safetensors")

    @property
    def expected_file(self) -> Path:
        return self.file("expected.safetensors")

    @property
    def facts_file(self) -> Path:
        """Written last, so it marks a complete export."""
        return self.file("facts.json")

    @cached_property
    def facts(self) -> Facts:
        return Facts(**json.loads(self.facts_file.read_text()))

    @cached_property
    def inputs(self) -> Tensors:
        tensors = load_file(self.inputs_file)
        return {name: tensors[name] for name in self.facts.inputs}

    @cached_property
    def expected(self) -> Tensors:
        """The right outputs. An f64 tensor here stands for an f32 output, unless `keeps_f64`."""
        tensors = load_file(self.expected_file)
        return {name: tensors[name] for name in self.facts.outputs}
