"""The sections on what is spent besides calls: compiling, starting up, and the workspace."""

import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from . import workloads
from .bench import Bench
from .engines import ONNX_RUNTIMES
from .markdown import (
    at_least,
    at_most,
    cost_cell,
    table,
    verdict,
)
from .process import EngineError, run
from .results import (
    Cost,
    CostRow,
    Results,
    WorkspaceRow,
)
from .store import Exported
from .worker import start
from .workloads import (
    COMPILE_TARGETS,
    STARTUP,
    WORKLOADS,
)

COST_ROUNDS = 3  # The fewest whose median shrugs off a cold file cache.
PLAN_SIZES = re.compile(
    r"scratch: (?P<scratch>\d+) .*\nworkspace: (?P<workspace>\d+) bytes \(at most (?P<live>\d+) "
)


def median_costs(model: Exported, entrants: Mapping[str, Callable[[], Cost]]) -> CostRow:
    row = CostRow(workload=model.name, costs={}, failures={})
    trials: dict[str, list[Cost]] = {name: [] for name in entrants}
    for _ in range(COST_ROUNDS):
        for name in list(trials):
            try:
                trials[name].append(entrants[name]())
            except EngineError as error:
                row["failures"][name] = str(error)
                del trials[name]
    for name, costs in trials.items():
        row["costs"][name] = Cost(
            seconds=statistics.median(cost["seconds"] for cost in costs),
            peak_bytes=max(cost["peak_bytes"] for cost in costs),
        )
    return row


def measure_compile(bench: Bench) -> Iterator[CostRow]:
    def cost(model: Exported, *flags: str) -> Cost:
        with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
            command = bench.tools.tgcc, model.onnx, "-o", Path(scratch, "model.o")
            *_, seconds, peak = run(bench.tools.measure(), *command, *flags).split()
        return Cost(seconds=float(seconds), peak_bytes=int(peak))

    for model in bench.chosen(list(COMPILE_TARGETS)):
        one_cpu = partial(cost, model, "--cpu", "native")
        yield median_costs(model, {"one CPU": one_cpu, "default": partial(cost, model)})


def compile_cells(row: CostRow) -> Iterator[str]:
    one, default = map(row["costs"].get, ("one CPU", "default"))
    most = Cost(
        seconds=workloads.COMPILE_TARGETS[row["workload"]],
        peak_bytes=workloads.COMPILE_MEMORY_TARGET,
    )
    yield from (WORKLOADS[row["workload"]].title, cost_cell(one), cost_cell(most))
    if one:
        yield verdict(one["seconds"] <= most["seconds"] and one["peak_bytes"] <= most["peak_bytes"])
    if one and default:
        ratio, target = default["seconds"] / one["seconds"], workloads.DEFAULT_SET_TARGET
        yield from (cost_cell(default), *at_most(ratio, target))


def report_compile(rows: Sequence[CostRow], _results: Results) -> Iterator[str]:
    header = ["Workload", "One CPU", "At most", "Met", "Default set", "Ratio", "At most", "Met"]
    yield "## Compile time and peak memory"
    yield table(header, (list(compile_cells(row)) for row in rows))


def measure_startup(bench: Bench) -> Iterator[CostRow]:
    def cost(engine: str, model: Exported) -> Cost:
        with start(bench.job(engine, model, 1)) as worker:
            return Cost(seconds=worker.first_result_seconds, peak_bytes=worker.peak_bytes())

    engines = [name for name in bench.engines if name in ("tgcc", *ONNX_RUNTIMES)]
    for model in bench.chosen(STARTUP):
        yield median_costs(model, {name: partial(cost, name, model) for name in engines})


def startup_cells(row: CostRow, engines: Sequence[str]) -> Iterator[str]:
    yield WORKLOADS[row["workload"]].title
    yield from (cost_cell(row["costs"].get(engine)) for engine in engines)
    peers = dict(row["costs"])
    if (own := peers.pop("tgcc", None)) and peers:
        ratio = min(peer["seconds"] for peer in peers.values()) / own["seconds"]
        smaller = all(own["peak_bytes"] < peer["peak_bytes"] for peer in peers.values())
        target = workloads.STARTUP_TARGET
        yield from (*at_least(ratio, target), verdict(smaller))


def report_startup(rows: Sequence[CostRow], results: Results) -> Iterator[str]:
    engines = {
        e: name for e, name in results["engines"].items() if any(e in r["costs"] for r in rows)
    }
    header = ["Workload", *engines.values(), "Sooner by", "Target", "Met", "Less memory"]
    yield "## Process start to first result, and peak memory"
    yield table(header, (list(startup_cells(row, list(engines))) for row in rows))


def measure_workspace(bench: Bench) -> Iterator[WorkspaceRow]:
    for model in bench.chosen(list(WORKLOADS)):
        row = WorkspaceRow(workload=model.name, sizes={}, failures={})
        try:
            plan = run(bench.tools.tgcc, "inspect", model.onnx, *bench.tools.flags)
            if not (sizes := PLAN_SIZES.search(plan)):
                raise EngineError("tgcc inspect printed no workspace size")
            row["sizes"] = {name: int(size) for name, size in sizes.groupdict().items()}
        except EngineError as error:
            row["failures"]["tgcc"] = str(error)
        yield row


def workspace_cells(row: WorkspaceRow) -> Iterator[str]:
    yield WORKLOADS[row["workload"]].title
    if sizes := row["sizes"]:
        yield from (f"{sizes[name]:,}" for name in ("scratch", "workspace", "live"))
        if sizes["live"]:
            ratio, target = sizes["workspace"] / sizes["live"], workloads.WORKSPACE_TARGET
            yield from at_most(ratio, target)


def report_workspace(rows: Sequence[WorkspaceRow], _results: Results) -> Iterator[str]:
    header = ["Workload", "Thread's scratch", "Workspace", "Most live", "Ratio", "At most", "Met"]
    yield "## Workspace in bytes"
    yield table(header, (list(workspace_cells(row)) for row in rows))
