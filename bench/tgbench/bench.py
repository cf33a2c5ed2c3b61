"""One run's choices and tools, with the steps that its sections share."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .engines import ENGINES
from .process import confined, run
from .race import Schedule, race
from .results import Limits, Race, Row
from .store import Exported
from .toolchain import Toolchain, python
from .worker import Job
from .workloads import Workload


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
