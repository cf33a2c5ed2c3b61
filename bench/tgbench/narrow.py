"""The sections that give up precision for speed: how fast each is, and how far its answers move."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bench import Bench
from .engines import ENGINES
from .narrow_workloads import QUANTIZED, SAMPLES, TRAINED
from .process import EngineError
from .race import race
from .results import LossyRow, Quality
from .store import Exported, Tensors
from .worker import Job, start

Entrants = Mapping[str, Callable[[int], Job]]  # Each takes a count of threads.


def features(sample: Exported, outputs: Tensors) -> NDArray[Any]:
    """A classifier's scores, or a sentence's embedding: the mean over its own tokens."""
    (y,) = outputs.values()
    mask = sample.inputs.get("attention_mask")
    return y[0] if mask is None else y[mask == 1].mean(0)


def answer(job: Job) -> Tensors:
    with start(job) as worker:
        worker.sample(1, 1)
        return worker.outputs()


def quality(job: Job, samples: Sequence[Exported]) -> Quality:
    found = np.array([features(s, answer(replace(job, data=s))) for s in samples], np.float64)
    right = np.array([features(s, s.expected) for s in samples], np.float64)
    lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(right, axis=1)
    return Quality(
        distance=float(np.linalg.norm(found - right) / np.linalg.norm(right)),
        cosine=float(np.min((found * right).sum(1) / lengths)),
        same_top=int(np.sum(found.argmax(1) == right.argmax(1))),
    )


def rows(
    bench: Bench, name: str, source: str, lossy: Entrants, exact: Entrants
) -> Iterator[LossyRow]:
    """Judges the lossy entrants on the inputs of `source`, and then times them all."""
    names = [f"{source}.{i}" for i in range(SAMPLES)]
    samples = replace(bench, models=bench.models / "samples").exported(names, "samples")
    judged, failures = {}, {}
    for entrant, job in lossy.items():
        try:
            judged[entrant] = quality(job(1), samples)
        except EngineError as error:
            failures[entrant] = str(error)
    entrants = {**{entrant: lossy[entrant] for entrant in judged}, **exact}
    for threads in bench.threads:
        timed = race({key: partial(job, threads) for key, job in entrants.items()}, bench.schedule)
        timed["failures"] |= failures
        yield LossyRow(workload=name, threads=threads, race=timed, quality=judged)


def measure_reduced(bench: Bench) -> Iterator[LossyRow]:
    def own(model: Exported, threads: int) -> Job:
        program = bench.tools.compiled(model, "--precision", "reduced")
        return Job([program, ""], threads, model, lossy=True)

    for model in bench.chosen(list(TRAINED)):
        kind = TRAINED[model.name].kind
        peers = {
            name: partial(bench.job, name, model)
            for name in bench.engines
            if name != "tgcc" and kind in ENGINES[name].kinds
        }
        yield from rows(bench, model.name, model.name, {"tgcc": partial(own, model)}, peers)


def measure_quantized(bench: Bench) -> Iterator[LossyRow]:
    def job(engine: str, prefix: Sequence[str], model: Exported, threads: int) -> Job:
        return Job(
            [*prefix, *bench.job(engine, model, threads).command], threads, model, lossy=True
        )

    ways = {
        "tgcc": ("tgcc", ()),
        "ort": ("ort", ()),
        "ort-u8u8": ("ort", ("env", "TGBENCH_U8U8=1")),
    }
    sources = {q.source for name, q in QUANTIZED.items() if name in bench.workloads}
    bench.exported(sorted(sources), "export")
    for model in bench.chosen(list(QUANTIZED), "quantize"):
        entrants = {
            name: partial(job, engine, prefix, model)
            for name, (engine, prefix) in ways.items()
            if engine in bench.engines
        }
        yield from rows(bench, model.name, QUANTIZED[model.name].source, entrants, {})
