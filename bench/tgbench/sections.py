"""What each section of the report measures. Each yields its rows as it gets them."""

import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import onnx

from . import algebra, gradient_sections, growth, interfaces, language, narrow_sections
from .engines import ENGINES, ONNX_RUNTIMES
from .operator_cases import CASES
from .process import EngineError, confined, run
from .race import Schedule, race
from .results import AnyRow, Cost, CostRow, LatencyRow, Limits, Race, Row, WorkspaceRow
from .store import Exported
from .survey_workloads import FRESH, SURVEY
from .toolchain import REPOSITORY, Toolchain, python
from .worker import Job, start
from .workloads import (
    COMPILE_TARGETS,
    MINILM_LENGTHS,
    STARTUP,
    SYMBOLIC_MINILM,
    WORKLOADS,
    ZOO,
    Workload,
)

COST_ROUNDS = 3  # The fewest whose median shrugs off a cold file cache.
OPERATOR_TURN = 0.25  # Of the usual turn, since there are hundreds of cases.
PLAN_SIZES = re.compile(
    r"scratch: (?P<scratch>\d+) .*\nworkspace: (?P<workspace>\d+) bytes \(at most (?P<live>\d+) "
)


@dataclass(frozen=True)
class Bench:
    tools: Toolchain
    models: Path
    workloads: Sequence[str]
    cases: Sequence[str]
    engines: Sequence[str]
    threads: Sequence[int]
    schedule: Schedule

    def exported(self, names: Sequence[str], exporter: str) -> list[Exported]:
        """Exports those that are missing, in a process that takes PyTorch away with it."""
        models = [Exported(self.models, name) for name in names]
        if missing := [model.name for model in models if not model.facts_file.exists()]:
            self.models.mkdir(parents=True, exist_ok=True)
            subprocess.run([*python(exporter), self.models, *missing], check=True)
        return models

    def chosen(self, names: Sequence[str], exporter: str = "export") -> list[Exported]:
        return self.exported([name for name in names if name in self.workloads], exporter)

    def job(self, engine: str, model: Exported, threads: int) -> Job:
        return Job(ENGINES[engine].command(self.tools, model), threads, model)

    def duel(self, model: Exported, threads: int, schedule: Schedule, *flags: str) -> Row:
        """tgcc, with flags of the model's own, against ONNX Runtime."""

        def own_job() -> Job:
            dims = ",".join(f"{name}={extent}" for name, extent in model.facts.dims.items())
            return Job([self.tools.compiled(model, *flags), dims], threads, model)

        jobs: dict[str, Callable[[], Job]] = {
            "tgcc": own_job,
            "ort": partial(self.job, "ort", model, threads),
        }
        entrants = {name: job for name, job in jobs.items() if name in self.engines}
        return Row(workload=model.name, threads=threads, race=race(entrants, schedule))

    def contest(self, workload: Workload, model: Exported, threads: int) -> Race:
        """tgcc against every peer that runs this kind of workload."""
        engines = [name for name in self.engines if workload.kind in ENGINES[name].kinds]
        entrants = {name: partial(self.job, name, model, threads) for name in engines}
        return race(entrants, self.schedule, classifier=workload.classifier)

    def limits(self, threads: int, buffer_bytes: int) -> Limits:
        with confined(threads):
            flops, bandwidth = run(self.tools.limits(), str(threads), str(buffer_bytes)).split()
        return Limits(flops_per_second=float(flops), bytes_per_second=float(bandwidth))


def latency(bench: Bench) -> Iterator[LatencyRow]:
    for model in bench.chosen(list(WORKLOADS)):
        workload = WORKLOADS[model.name]
        for threads in bench.threads:
            yield LatencyRow(
                workload=model.name,
                threads=threads,
                race=bench.contest(workload, model, threads),
                flops=model.facts.flops,
                traffic=model.facts.traffic,
                limits=bench.limits(threads, model.facts.traffic),
            )


def survey(workloads: Mapping[str, Workload], bench: Bench) -> Iterator[Row]:
    for model in bench.chosen(list(workloads), "survey_models"):
        for threads in bench.threads:
            found = bench.contest(workloads[model.name], model, threads)
            yield Row(workload=model.name, threads=threads, race=found)


def symbolic(bench: Bench) -> Iterator[Row]:
    def symbolic_job(data: Exported, threads: int) -> Job:
        program = bench.tools.compiled(Exported(bench.models, SYMBOLIC_MINILM))
        dims = f"batch_size=1,sequence_length={MINILM_LENGTHS[data.name]}"
        return Job([program, dims], threads, data)

    for model in bench.chosen(list(MINILM_LENGTHS)):
        for threads in bench.threads:
            entrants = {
                "fixed": partial(bench.job, "tgcc", model, threads),
                "symbolic": partial(symbolic_job, model, threads),
            }
            yield Row(workload=model.name, threads=threads, race=race(entrants, bench.schedule))


def scaling(bench: Bench) -> Iterator[Row]:
    for model in bench.chosen(list(WORKLOADS)):
        entrants = {
            "one": partial(bench.job, "tgcc", model, 1),
            "two": partial(bench.job, "tgcc", model, 2),
        }
        yield Row(workload=model.name, threads=2, race=race(entrants, bench.schedule))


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


def compile_time(bench: Bench) -> Iterator[CostRow]:
    def cost(model: Exported, *flags: str) -> Cost:
        with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
            command = bench.tools.tgcc, model.onnx, "-o", Path(scratch, "model.o")
            *_, seconds, peak = run(bench.tools.measure(), *command, *flags).split()
        return Cost(seconds=float(seconds), peak_bytes=int(peak))

    for model in bench.chosen(list(COMPILE_TARGETS)):
        one_cpu = partial(cost, model, "--cpu", "native")
        yield median_costs(model, {"one CPU": one_cpu, "default": partial(cost, model)})


def startup(bench: Bench) -> Iterator[CostRow]:
    def cost(engine: str, model: Exported) -> Cost:
        with start(bench.job(engine, model, 1)) as worker:
            return Cost(seconds=worker.first_result_seconds, peak_bytes=worker.peak_bytes())

    engines = [name for name in bench.engines if name in ("tgcc", *ONNX_RUNTIMES)]
    for model in bench.chosen(STARTUP):
        yield median_costs(model, {name: partial(cost, name, model) for name in engines})


def workspace(bench: Bench) -> Iterator[WorkspaceRow]:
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


def zoo(bench: Bench) -> Iterator[Row]:
    for model in bench.chosen(list(ZOO), "zoo"):
        flags = [flag.format(inputs=model.inputs_file) for flag in ZOO[model.name].flags]
        for threads in bench.threads:
            yield bench.duel(model, threads, bench.schedule, *flags)


def supported_operators() -> set[str]:
    """Those of ONNX's in the tables that the manual generates from the compiler's own."""
    tables = (REPOSITORY / "docs/operators.md").read_text().split("## Supported")[1]
    names = re.findall(r"^\| (?:[\w.]+::)?(\w+) \|", tables.split("## Refused")[0], re.M)
    return set(names) & {schema.name for schema in onnx.defs.get_all_schemas()}


def operators(bench: Bench) -> Iterator[Row]:
    for name in sorted(supported_operators().difference(*(case.covers for case in CASES.values()))):
        failures = {"tgcc": "it has no case: add one to bench/tgbench/operator_cases.py"}
        yield Row(workload=name, threads=1, race=Race(seconds={}, errors={}, failures=failures))
    schedule = replace(bench.schedule, turn_seconds=bench.schedule.turn_seconds * OPERATOR_TURN)
    for model in replace(bench, models=bench.models / "ops").exported(bench.cases, "operators"):
        # The code that the default set would pick here, compiled in half the time.
        yield bench.duel(model, 1, schedule, "--cpu", "native")


SECTIONS: dict[str, Callable[[Bench], Iterator[AnyRow]]] = {
    "latency": latency,
    "symbolic": symbolic,
    "interfaces": interfaces.measure,
    "scaling": scaling,
    "compile": compile_time,
    "growth": growth.measure,
    "startup": startup,
    "workspace": workspace,
    "zoo": zoo,
    "survey": partial(survey, SURVEY),
    "fresh": partial(survey, FRESH),
    "algebra": algebra.measure,
    "operators": operators,
    "reduced": narrow_sections.reduced,
    "quantized": narrow_sections.quantized,
    "gradients": gradient_sections.gradients,
    "language": language.section,
}
NEED_TGCC = (
    "symbolic",
    "interfaces",
    "scaling",
    "compile",
    "growth",
    "workspace",
    "zoo",
    "algebra",
    "operators",
    "reduced",
    "gradients",
    "language",
)
