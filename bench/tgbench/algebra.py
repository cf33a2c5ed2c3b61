"""Matrix products in f64 and real FFTs, beside NumPy and SciPy.

Run as a program, it is the worker for either of those. Its source is LIBRARY:OPERATOR.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import onnx
import scipy.fft
from onnx import helper
from scipy.linalg.blas import dgemm

from .bench import Bench
from .harness import serve
from .markdown import duration, table, times, verdict
from .race import race
from .results import Results, Row
from .store import Exported, Facts, Tensors
from .toolchain import python
from .worker import Job
from .workloads import NO_SLOWER

PEERS: dict[str, dict[str, Callable[..., Any]]] = {
    "NumPy": {"MatMul": np.matmul, "RFFT": np.fft.rfft},
    # BLAS is column-major, so the transposes of row-major matrices need no copy.
    "SciPy": {"MatMul": lambda a, b: dgemm(1, b.T, a.T).T, "RFFT": scipy.fft.rfft},
}
PRODUCT_SIZES = (16, 64, 256, 512, 1024)
FFT_LENGTHS = (256, 1000, 1024, 4096, 16384, 65521, 65536)  # With a smooth one and a prime.


@dataclass(frozen=True)
class Problem(Exported):
    """One operator. Its tensors are made when they are needed, and have no files."""

    operator: str
    dtype: str
    shapes: tuple[tuple[int, ...], ...]

    @cached_property
    def facts(self) -> Facts:
        return Facts(list(self.inputs), ["y"], keeps_f64=True)

    @cached_property
    def inputs(self) -> Tensors:
        normal = np.random.default_rng(0).standard_normal
        return {f"x{i}": normal(shape).astype(self.dtype) for i, shape in enumerate(self.shapes)}

    @cached_property
    def expected(self) -> Tensors:
        return {"y": PEERS["SciPy"][self.operator](*self.inputs.values())}

    def export(self) -> None:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        graph = helper.make_graph(
            [helper.make_node(self.operator, list(self.inputs), ["y"])],
            self.name,
            [helper.make_tensor_value_info(name, kind, x.shape) for name, x in self.inputs.items()],
            [helper.make_empty_tensor_value_info("y")],
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)]), self.onnx)


def measure(bench: Bench) -> Iterator[Row]:
    def own_job(problem: Problem) -> Job:
        if not problem.onnx.exists():
            problem.export()
        return Job([bench.tools.compiled(problem), ""], 1, problem)

    folder = bench.models / "algebra"
    problems = [
        Problem(folder, f"MatMul_float64_{n}", "MatMul", "float64", ((n, n), (n, n)))
        for n in PRODUCT_SIZES
    ] + [
        Problem(folder, f"RFFT_{dtype}_{n}", "RFFT", dtype, ((n,),))
        for dtype in ("float32", "float64")
        for n in FFT_LENGTHS
    ]
    for problem in problems:
        entrants: dict[str, Callable[[], Job]] = {"tgcc": partial(own_job, problem)}
        for peer in PEERS:
            command = [*python("algebra"), f"{peer}:{problem.operator}"]
            entrants[peer] = partial(Job, command, 1, problem)
        yield Row(workload=problem.name, threads=1, race=race(entrants, bench.schedule))


def cells(row: Row) -> Iterator[str]:
    seconds = row["race"]["seconds"]
    yield row["workload"].replace("_", " ")
    yield from (duration(seconds.get(name)) for name in ("tgcc", *PEERS))
    if not row["race"]["failures"]:
        speedup = min(seconds[peer] for peer in PEERS) / seconds["tgcc"]
        yield from (times(speedup), verdict(speedup >= NO_SLOWER))


def report(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    yield "## Products and transforms on 1 thread"
    yield "The peers are called from Python, which is most of their time in the smallest cases."
    header = ["Case", "tgcc", *PEERS, "Speed-up", "Met"]
    yield table(header, (list(cells(row)) for row in rows))


def open_peer(source: str, _threads: int, inputs: Tensors) -> Callable[[], Sequence[Any]]:
    """The cores that the worker may use decide the threads of BLAS."""
    peer, operator = source.split(":")
    call = partial(PEERS[peer][operator], *inputs.values())
    if peer == "NumPy":
        call = partial(call, out=call())
    return lambda: [call()]


if __name__ == "__main__":
    serve(open_peer)
