"""The gradients section: what a gradient costs over its forward pass, and against the peers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from .gradient_workloads import IMPORTED, RACED
from .race import race
from .results import Row
from .store import Exported
from .toolchain import python
from .worker import Job

if TYPE_CHECKING:
    from .sections import Bench

WEIGHTS = "net.*"  # As gradient_export.py's imported networks name theirs.


def gradients(bench: Bench) -> Iterator[Row]:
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
