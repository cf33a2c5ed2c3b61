"""The gradients section: what a gradient costs over its forward pass, and against the peers."""

from collections.abc import Iterator, Sequence
from functools import partial

from .bench import Bench
from .gradient_workloads import COST_TARGET, IMPORTED, RACED
from .markdown import at_least, at_most, error_cell, table, time_cell
from .race import race
from .results import Results, Row
from .scores import fastest_peer
from .store import Exported
from .toolchain import python
from .worker import Job

WEIGHTS = "net.*"  # As gradient_export.py's imported networks name theirs.
PEERS = {"xla": "jax.jit", "torch": "PyTorch"}


def measure(bench: Bench) -> Iterator[Row]:
    def own(model: Exported, data: Exported, threads: int, *flags: str) -> Job:
        return Job([bench.tools.compiled(model, *flags), ""], threads, data)

    def peer(module: str, model: Exported, threads: int) -> Job:
        return Job([*python(module), model.name], threads, model)

    for model in bench.chosen([*IMPORTED, *RACED], "gradient_export"):
        for threads in bench.threads:
            if model.name in IMPORTED:
                forward = Exported(model.folder, f"{model.name}.forward")
                unfrozen = ("--unfreeze", WEIGHTS)
                flags = (*unfrozen, "--grad", "loss", "--wrt", WEIGHTS)
                entrants = {
                    "forward": partial(own, model, forward, threads, *unfrozen),
                    "gradient": partial(own, model, model, threads, *flags),
                }
            else:
                entrants = {"tgcc": partial(own, model, model, threads)}
                if "xla" in bench.engines:
                    entrants["xla"] = partial(peer, "peer_xla", model, threads)
                    entrants["torch"] = partial(peer, "peer_torch", model, threads)
            yield Row(workload=model.name, threads=threads, race=race(entrants, bench.schedule))


def cost_cells(row: Row) -> Iterator[str]:
    yield from (IMPORTED[row["workload"]], str(row["threads"]), error_cell(row["race"], "gradient"))
    yield from (time_cell(row["race"], entrant) for entrant in ("forward", "gradient"))
    forward, gradient = map(row["race"]["seconds"].get, ("forward", "gradient"))
    if forward and gradient:
        yield from at_most(gradient / forward, COST_TARGET)


def race_cells(row: Row) -> Iterator[str]:
    workload = RACED[row["workload"]]
    yield from (workload.title, str(row["threads"]), error_cell(row["race"], "tgcc"))
    yield from (time_cell(row["race"], entrant) for entrant in ("tgcc", *PEERS))
    if peer := fastest_peer(row["race"]):
        yield from at_least(peer[1], workload.target)


def report(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    if lines := [list(cost_cells(r)) for r in rows if r["workload"] in IMPORTED]:
        yield "## A gradient against its forward pass, at batch 32"
        header = ["Network", "Threads", "Error", "Forward", "With gradient", "Ratio", "At most"]
        yield table([*header, "Met"], lines)
    if lines := [list(race_cells(r)) for r in rows if r["workload"] in RACED]:
        yield "## Gradients and a Kalman step against the peers"
        header = ["Workload", "Threads", "Error", "tgcc", *PEERS.values(), "Speed-up", "Target"]
        yield table([*header, "Met"], lines)
