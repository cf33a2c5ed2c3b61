"""The sections that time the main workloads: against the peers, symbolic, and on two threads."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from . import workloads
from .bench import Bench
from .markdown import ABSENT, at_least, at_most, duration, table, time_cell, times
from .race import race
from .results import LatencyRow, Results, Row
from .scores import by_threads, limit, means, score
from .store import Exported
from .worker import Job
from .workloads import MINILM_LENGTHS, SYMBOLIC_MINILM, WORKLOADS


def measure(bench: Bench) -> Iterator[LatencyRow]:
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


def latency_cells(row: LatencyRow, engines: Sequence[str]) -> Iterator[str]:
    race = row["race"]
    yield WORKLOADS[row["workload"]].title
    yield from (time_cell(race, engine) for engine in engines)
    least, bound = limit(row)
    yield f"{duration(least)} ({bound})"
    if "tgcc" in race["seconds"]:
        yield f"{least / race['seconds']['tgcc']:.0%}"
    if found := score(row):
        yield from at_least(found.speedup, found.target)


def report(rows: Sequence[LatencyRow], results: Results) -> Iterator[str]:
    engines = results["engines"]
    header = ["Workload", *engines.values(), "Limit", "Share", "Speed-up", "Target", "Met"]
    for heading, group in by_threads(rows).items():
        yield f"## Latency on {heading}"
        yield table(header, (list(latency_cells(row, list(engines))) for row in group))
        if summary := [
            [m.group, f"{m.scored} of {m.size}", times(m.speedup), times(m.target)]
            for m in means(group)
        ]:
            yield table(["Geometric mean", "Workloads", "Speed-up", "Target"], summary)
    yield from accuracy(rows, engines)


def accuracy(rows: Sequence[LatencyRow], engines: Mapping[str, str]) -> Iterator[str]:
    worst: dict[str, dict[str, float]] = {}
    for row in rows:
        errors = worst.setdefault(WORKLOADS[row["workload"]].title, {})
        for engine, error in row["race"]["errors"].items():
            errors[engine] = max(error, errors.get(engine, 0))
    lines = (
        [name, *(f"{errors[engine]:.1e}" if engine in errors else ABSENT for engine in engines)]
        for name, errors in worst.items()
    )
    yield "## Relative error against f64"
    yield table(["Workload", *engines.values()], lines)


def measure_symbolic(bench: Bench) -> Iterator[Row]:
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


def symbolic_cells(row: Row) -> Iterator[str]:
    fixed, free = map(row["race"]["seconds"].get, ("fixed", "symbolic"))
    yield from (str(MINILM_LENGTHS[row["workload"]]), str(row["threads"]))
    yield from (duration(fixed), duration(free))
    if fixed and free:
        yield from at_most(free / fixed, workloads.SYMBOLIC_TARGET)


def report_symbolic(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    header = ["Tokens", "Threads", "Fixed", "Symbolic", "Ratio", "At most", "Met"]
    yield "## MiniLM with symbolic dimensions"
    yield table(header, (list(symbolic_cells(row)) for row in rows))


def measure_scaling(bench: Bench) -> Iterator[Row]:
    for model in bench.chosen(list(WORKLOADS)):
        entrants = {
            "one": partial(bench.job, "tgcc", model, 1),
            "two": partial(bench.job, "tgcc", model, 2),
        }
        yield Row(workload=model.name, threads=2, race=race(entrants, bench.schedule))


def scaling_cells(row: Row) -> Iterator[str]:
    one, two = map(row["race"]["seconds"].get, ("one", "two"))
    yield from (WORKLOADS[row["workload"]].title, duration(one), duration(two))
    if one and two:
        large = row["workload"] in workloads.LARGEST
        target = workloads.SCALING_TARGET if large else workloads.NO_SLOWER
        yield from at_least(one / two, target)


def report_scaling(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    header = ["Workload", "1 thread", "2 threads", "Speed-up", "Target", "Met"]
    yield "## Two threads against one"
    yield table(header, (list(scaling_cells(row)) for row in rows))
