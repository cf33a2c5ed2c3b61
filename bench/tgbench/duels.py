"""The sections against ONNX Runtime alone: published models, and single operators."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

import onnx

from . import workloads
from .bench import Bench
from .markdown import (
    at_most,
    error_cell,
    table,
    time_cell,
    times,
)
from .operator_cases import CASES
from .results import (
    Race,
    Results,
    Row,
)
from .toolchain import REPOSITORY
from .workloads import (
    ZOO,
)

OPERATOR_TURN = 0.25  # Of the usual turn, since there are hundreds of cases.
DUEL_HEADER = ("Error", "tgcc", "ONNX Runtime", "Ratio", "At most", "Met")


def slowdown(row: Row) -> float | None:
    own, peer = map(row["race"]["seconds"].get, ("tgcc", "ort"))
    return own / peer if own and peer else None


def duel_cells(row: Row, target: float) -> Iterator[str]:
    yield error_cell(row["race"], "tgcc")
    yield from (time_cell(row["race"], engine) for engine in ("tgcc", "ort"))
    if ratio := slowdown(row):
        yield from at_most(ratio, target)


def measure_zoo(bench: Bench) -> Iterator[Row]:
    for model in bench.chosen(list(ZOO), "zoo"):
        flags = [flag.format(inputs=model.inputs_file) for flag in ZOO[model.name].flags]
        for threads in bench.threads:
            yield bench.duel(model, threads, bench.schedule, *flags)


def report_zoo(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    lines = (
        [ZOO[row["workload"]].title, str(row["threads"]), *duel_cells(row, workloads.ZOO_TARGET)]
        for row in rows
    )
    yield "## Published models, with dynamic axes"
    yield table(["Model", "Threads", *DUEL_HEADER], lines)


def supported_operators() -> set[str]:
    """Those of ONNX's in the tables that the manual generates from the compiler's own."""
    tables = (REPOSITORY / "docs/operators.md").read_text().split("## Supported")[1]
    names = re.findall(r"^\| (?:[\w.]+::)?(\w+) \|", tables.split("## Refused")[0], re.M)
    return set(names) & {schema.name for schema in onnx.defs.get_all_schemas()}


def measure_operators(bench: Bench) -> Iterator[Row]:
    for name in sorted(supported_operators().difference(*(case.covers for case in CASES.values()))):
        failures = {"tgcc": "it has no case: add one to bench/tgbench/operator_cases.py"}
        yield Row(workload=name, threads=1, race=Race(seconds={}, errors={}, failures=failures))
    schedule = replace(bench.schedule, turn_seconds=bench.schedule.turn_seconds * OPERATOR_TURN)
    for model in replace(bench, models=bench.models / "ops").exported(bench.cases, "operators"):
        # The code that the default set would pick here, compiled in half the time.
        yield bench.duel(model, 1, schedule, "--cpu", "native")


def report_operators(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    target = workloads.OPERATOR_TARGET
    rows = sorted(
        rows,
        key=lambda row: ("tgcc" in row["race"]["failures"], slowdown(row) or 0),
        reverse=True,
    )
    yield "## Operators on 1 thread, the worst first"
    if ratios := [ratio for ratio in map(slowdown, rows) if ratio]:
        met, mean = sum(ratio <= target for ratio in ratios), statistics.geometric_mean(ratios)
        yield f"{met} of {len(ratios)} meet the target. The geometric mean is {times(mean)}."
    yield table(["Case", *DUEL_HEADER], ([r["workload"], *duel_cells(r, target)] for r in rows))
