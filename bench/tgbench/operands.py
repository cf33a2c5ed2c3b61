"""The notation of operator_cases.py: a case, and operands that are made only when it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx.parser import parse_graph


@dataclass(frozen=True)
class Operand:
    make: Callable[[np.random.Generator], NDArray[Any]]
    constant: bool = False  # An initializer, where others are inputs.


def floats(*shape: int, low: float = -3, high: float = 3, dtype: str = "float32") -> Operand:
    return Operand(lambda random: random.uniform(low, high, shape).astype(dtype))


def ints(*shape: int, low: int = 0, high: int, dtype: str = "int64") -> Operand:
    return Operand(lambda random: random.integers(low, high, shape).astype(dtype))


def bools(*shape: int) -> Operand:
    return ints(*shape, high=2, dtype="bool")


def octets(*shape: int) -> Operand:
    return ints(*shape, high=256, dtype="uint8")


def distinct(*shape: int, high: int) -> Operand:
    """Indices of which none repeats, so that the order of a scatter's writes cannot matter."""
    return Operand(lambda random: random.choice(high, shape, replace=False))


def shuffled(rows: int, columns: int) -> Operand:
    """Each row is a permutation."""
    return Operand(lambda random: random.random((rows, columns)).argsort())


def given(value: Any, dtype: str | None = None) -> Operand:
    array = np.asarray(value, dtype)
    return Operand(lambda _: array.astype("float32") if array.dtype == np.float64 else array)


def fixed(operand: Operand) -> Operand:
    return Operand(operand.make, constant=True)


def weights(*shape: int) -> Operand:
    """Small enough that a recurrent layer does not amplify rounding."""
    return fixed(floats(*shape, low=-0.05, high=0.05))


def int8_weights(*shape: int) -> Operand:
    """Of seven bits, since without VNNI ONNX Runtime saturates on larger ones."""
    return fixed(ints(*shape, low=-64, high=64, dtype="int8"))


class Case:
    """`name` is the operator's, then optionally "_" and what sets the case apart.

    An operand is an Operand, None if it is left out, or the numbers of a constant. `captured`
    has the inputs that only the bodies of a control-flow operator name. An operator that cannot
    stand alone comes with others as `text`, in ONNX's syntax: operands are x0.., and results y0..
    """

    def __init__(
        self,
        name: str,
        *operands: Any,
        results: int = 1,
        opset: int = 0,
        captured: dict[str, Operand] | None = None,
        text: str = "",
        domain: str = "",  # For an operator that the onnx package does not know.
        **attributes: Any,
    ) -> None:
        self.name, self.operator = name, name.partition("_")[0]
        self.operands = [
            x if x is None or isinstance(x, Operand) else fixed(given(x)) for x in operands
        ]
        self.results, self.opset, self.attributes = results, opset, attributes
        self.captured, self.domain = captured or {}, domain
        self.nodes = list(parse_graph(f"case () => () {{ {text} }}").node)
        self.covers = {self.operator, *(node.op_type for node in self.nodes)}
