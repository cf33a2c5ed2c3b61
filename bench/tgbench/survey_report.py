"""The tables of the surveyed and the fresh models."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from . import survey_workloads as lists
from .markdown import duration, table, times, verdict
from .results import Results, Row
from .workloads import Workload


def fastest_peer(row: Row) -> tuple[str, float] | None:
    """Its name and its time over tgcc's, if both were timed."""
    peers = dict(row["race"]["seconds"])
    own = peers.pop("tgcc", None)
    if own is None or not peers:
        return None
    name = min(peers, key=peers.__getitem__)
    return name, peers[name] / own


def cells(results: Results, rows: Sequence[Row], workload: Workload) -> Iterator[str]:
    yield workload.title
    for row in rows:
        if row["workload"] == workload.name and (peer := fastest_peer(row)):
            yield duration(row["race"]["seconds"]["tgcc"])
            yield from (results["engines"][peer[0]], times(peer[1]))


def section(
    results: Results, rows: Sequence[Row], models: Mapping[str, Workload], target: float | None
) -> Iterator[str]:
    rows = [row for row in rows if row["workload"] in models]
    counts = sorted({row["threads"] for row in rows})
    header = [name for count in counts for name in (f"tgcc on {count}", "Fastest peer", "Speed-up")]
    timed = [models[name] for name in dict.fromkeys(row["workload"] for row in rows)]
    yield table(["Model", *header], (list(cells(results, rows, model)) for model in timed))
    summary = []
    for count in counts:
        if gains := [p[1] for row in rows if row["threads"] == count and (p := fastest_peer(row))]:
            mean = statistics.geometric_mean(gains)
            summary.append([str(count), times(mean), times(min(gains))])
            if target:
                summary[-1] += [times(target), verdict(mean >= target and min(gains) >= 1)]
    yield table(["Threads", "Geometric mean", "Least", "Target", "Met"], summary)


def survey(results: Results) -> Iterator[str]:
    yield "## Surveyed models"
    yield from section(results, results["survey"], lists.SURVEY, None)


def fresh(results: Results) -> Iterator[str]:
    yield "## Fresh networks"
    yield from section(results, results["fresh"], lists.FRESH_NETWORKS, lists.NETWORKS_TARGET)
    yield "## Fresh formulas and small models"
    yield from section(results, results["fresh"], lists.FRESH_SMALL, lists.SMALL_TARGET)
