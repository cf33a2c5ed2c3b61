"""How the compiler's CPU time and peak memory grow with a model's nodes, and with its weights."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import growth_models as models
from .bench import Bench
from .markdown import duration, mebibytes, table, times, verdict
from .process import EngineError, run
from .results import Cost, CostRow, Results

SIZES = ("small", "large")
NODES = (10_000, 100_000)
BYTES = (100 * 2**20, 1025 * 2**20)  # Whole numbers of the tensors of either width.
LARGE_WIDTH, SMALL_WIDTH = 2560, 160  # Tensors of 25 MiB, and of 100 KiB.
ABOUT_LINEAR = 1.5  # Leaves room for caches and a logarithm; a square would give 10.
GRADIENT = "--grad loss --wrt x0"
STORAGE = ("", "--external-weights", "--weights int8")


@dataclass(frozen=True)
class Family:
    name: str
    shape: models.Shape
    suffix: str
    rows: int | str = 4
    sizes: tuple[int, int] = NODES
    variants: tuple[str, ...] = ("",)  # Of the flags.

    def title(self, flags: str) -> str:
        shapes = "symbolic" if isinstance(self.rows, str) else "fixed"
        return ", ".join(filter(None, [self.name, self.suffix[1:].upper(), shapes, flags]))

    def save(self, folder: Path, size: int) -> Path:
        graph, path = models.Graph(self.rows), folder / f"model{self.suffix}"
        save = graph.save_json if self.suffix == ".json" else graph.save_onnx
        save(path, self.shape(graph, size))
        return path


FAMILIES = (
    Family("Elementwise chain", models.elementwise_chain, ".onnx"),
    Family("Chain of products", models.product_chain, ".json"),
    Family("Chain of products", models.product_chain, ".onnx", "batch"),
    Family(
        "Chain of products", models.loss_of(models.product_chain), ".json", variants=(GRADIENT,)
    ),
    Family("Fan into Concat", models.concat_fan, ".json", "batch"),
    Family("Fan into Sum", models.sum_fan, ".onnx"),
    Family("Fan of products", models.loss_of(models.product_fan), ".onnx", variants=(GRADIENT,)),
    Family("Many outputs", models.many_outputs, ".onnx", "batch"),
    Family("Many inputs", models.many_inputs, ".json"),
    Family("Large weights", models.weights_of_width(LARGE_WIDTH), ".onnx", 4, BYTES, STORAGE),
    Family("Small weights", models.weights_of_width(SMALL_WIDTH), ".json", 4, BYTES, STORAGE),
)


def cost(bench: Bench, model: Path, flags: str) -> Cost:
    command = bench.tools.tgcc, model, "-o", model.with_suffix(".o")
    said = run(bench.tools.measure(), *command, *flags.split(), *bench.tools.flags)
    *_, cpu_seconds, _, peak = said.split()
    return Cost(seconds=float(cpu_seconds), peak_bytes=int(peak))


def measure_family(bench: Bench, family: Family) -> Iterator[CostRow]:
    rows = {f: CostRow(workload=family.title(f), costs={}, failures={}) for f in family.variants}
    for name, size in zip(SIZES, family.sizes, strict=True):
        with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
            model = family.save(Path(scratch), size)
            for flags, row in rows.items():
                try:
                    row["costs"][name] = cost(bench, model, flags)
                except EngineError as error:
                    row["failures"][name] = str(error)
    yield from rows.values()


def measure(bench: Bench) -> Iterator[CostRow]:
    for family in FAMILIES:
        yield from measure_family(bench, family)


def cells(row: CostRow, sizes: tuple[int, int]) -> Iterator[str]:
    yield row["workload"]
    if row["failures"]:
        return
    small, large = (row["costs"][name] for name in SIZES)
    time = large["seconds"] / small["seconds"] * sizes[0] / sizes[1]
    memory = large["peak_bytes"] / small["peak_bytes"] * sizes[0] / sizes[1]
    yield from (duration(small["seconds"]), duration(large["seconds"]), times(time))
    yield from (mebibytes(small["peak_bytes"]), mebibytes(large["peak_bytes"]), times(memory))
    yield verdict(max(time, memory) <= ABOUT_LINEAR)


def report(rows: Sequence[CostRow], _results: Results) -> Iterator[str]:
    sizes_of = {f.title(flags): f.sizes for f in FAMILIES for flags in f.variants}
    yield "## Growth of the compiler's CPU time and peak memory"
    yield (
        f"Ratios are of the cost per node or byte, and may be {times(ABOUT_LINEAR)} at most. "
        "A fixed cost, such as that of the kernels which all layers share, puts them below 1."
    )
    for sizes, unit, labels in (
        (NODES, "node", [f"{count:,} nodes" for count in NODES]),
        (BYTES, "byte", [mebibytes(count) for count in BYTES]),
    ):
        header = ["Model", *labels, f"Time per {unit}", *labels, f"Memory per {unit}", "Met"]
        chosen = (row for row in rows if sizes_of[row["workload"]] == sizes)
        yield table(header, (list(cells(row, sizes)) for row in chosen))
