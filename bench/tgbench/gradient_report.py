"""The tables of the gradients section."""

from collections.abc import Iterator

from .gradient_workloads import COST_TARGET, IMPORTED, RACED
from .markdown import ABSENT, table, time_cell, times, verdict
from .results import Results, Row

PEERS = {"xla": "jax.jit", "torch": "PyTorch"}


def error_cell(row: Row, entrant: str) -> str:
    errors = row["race"]["errors"]
    return f"{errors[entrant]:.1e}" if entrant in errors else ABSENT


def cost_cells(row: Row) -> Iterator[str]:
    yield from (IMPORTED[row["workload"]], str(row["threads"]), error_cell(row, "gradient"))
    yield from (time_cell(row["race"], entrant) for entrant in ("forward", "gradient"))
    forward, gradient = map(row["race"]["seconds"].get, ("forward", "gradient"))
    if forward and gradient:
        ratio = gradient / forward
        yield from (times(ratio), times(COST_TARGET), verdict(ratio <= COST_TARGET))


def race_cells(row: Row) -> Iterator[str]:
    workload, seconds = RACED[row["workload"]], dict(row["race"]["seconds"])
    yield from (workload.title, str(row["threads"]), error_cell(row, "tgcc"))
    yield from (time_cell(row["race"], entrant) for entrant in ("tgcc", *PEERS))
    if (own := seconds.pop("tgcc", None)) and seconds:
        ratio = min(seconds.values()) / own
        yield from (times(ratio), times(workload.target), verdict(ratio >= workload.target))


def gradients(results: Results) -> Iterator[str]:
    if rows := [list(cost_cells(r)) for r in results["gradients"] if r["workload"] in IMPORTED]:
        yield "## A gradient against its forward pass, at batch 32"
        header = ["Network", "Threads", "Error", "Forward", "With gradient", "Ratio", "At most"]
        yield table([*header, "Met"], rows)
    if rows := [list(race_cells(r)) for r in results["gradients"] if r["workload"] in RACED]:
        yield "## Gradients and a Kalman step against the peers"
        header = ["Workload", "Threads", "Error", "tgcc", *PEERS.values(), "Speed-up", "Target"]
        yield table([*header, "Met"], rows)
