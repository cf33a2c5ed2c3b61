"""The sections of the surveyed and the fresh models, each against its fastest peer."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from . import survey_workloads as lists
from .bench import Bench
from .markdown import duration, table, times, verdict
from .results import Results, Row
from .scores import fastest_peer
from .workloads import (
    Workload,
)


def measure(workloads: Mapping[str, Workload], bench: Bench) -> Iterator[Row]:
    for model in bench.chosen(list(workloads), "survey_models"):
        for threads in bench.threads:
            found = bench.contest(workloads[model.name], model, threads)
            yield Row(workload=model.name, threads=threads, race=found)


def cells(results: Results, rows: Sequence[Row], workload: Workload) -> Iterator[str]:
    yield workload.title
    for row in rows:
        if row["workload"] == workload.name and (peer := fastest_peer(row["race"])):
            yield duration(row["race"]["seconds"]["tgcc"])
            yield from (results["engines"][peer[0]], times(peer[1]))


def tables(
    results: Results, rows: Sequence[Row], models: Mapping[str, Workload], target: float | None
) -> Iterator[str]:
    rows = [row for row in rows if row["workload"] in models]
    counts = sorted({row["threads"] for row in rows})
    header = [name for count in counts for name in (f"tgcc on {count}", "Fastest peer", "Speed-up")]
    timed = [models[name] for name in dict.fromkeys(row["workload"] for row in rows)]
    yield table(["Model", *header], (list(cells(results, rows, model)) for model in timed))
    summary = []
    for count in counts:
        if gains := [
            p[1] for row in rows if row["threads"] == count and (p := fastest_peer(row["race"]))
        ]:
            mean = statistics.geometric_mean(gains)
            summary.append([str(count), times(mean), times(min(gains))])
            if target:
                summary[-1] += [times(target), verdict(mean >= target and min(gains) >= 1)]
    yield table(["Threads", "Geometric mean", "Least", "Target", "Met"], summary)


def report(rows: Sequence[Row], results: Results) -> Iterator[str]:
    yield "## Surveyed models"
    yield from tables(results, rows, lists.SURVEY, None)


def report_fresh(rows: Sequence[Row], results: Results) -> Iterator[str]:
    yield "## Fresh networks"
    yield from tables(results, rows, lists.FRESH_NETWORKS, lists.NETWORKS_TARGET)
    yield "## Fresh formulas and small models"
    yield from tables(results, rows, lists.FRESH_SMALL, lists.SMALL_TARGET)
