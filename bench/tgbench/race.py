"""Checks several workers' outputs, then times those that are right in interleaved rounds."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from . import accuracy
from .engines import ONNX_RUNTIMES
from .process import EngineError
from .results import Race
from .worker import Job, Worker, start

BATCH_SECONDS = 200e-6  # Long enough that reading the clock costs nothing.
LEAST_SAMPLES = 3  # In a turn, however slow the engine is.
WARM_UP_SHARE = 0.2  # Of each turn, dropped: another engine has just had the caches.


@dataclass(frozen=True)
class Schedule:
    rounds: int
    turn_seconds: float


class Runner:
    """A worker with its samples so far, which size its next turn."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.seconds = min(worker.sample(2, 1))
        self.samples: list[float] = []
        self.outputs = worker.outputs()
        self.errors = accuracy.errors(self.outputs, worker.job.data.expected)

    def take_turn(self, turn_seconds: float) -> None:
        calls = math.ceil(BATCH_SECONDS / self.seconds)
        count = max(LEAST_SAMPLES, round(turn_seconds / (calls * self.seconds)))
        self.samples += self.worker.sample(count, calls)[math.ceil(WARM_UP_SHARE * count) :]
        self.seconds = statistics.median(self.samples)

    def check(self, onnx_runtime: accuracy.Errors, *, classifier: bool) -> None:
        if self.worker.job.lossy:
            return
        problem = accuracy.excess(self.errors, onnx_runtime)
        if classifier and not problem:
            problem = accuracy.misranking(self.outputs, self.worker.job.data.expected)
        if problem:
            raise EngineError(f"wrong answer: {problem}")


def race(
    entrants: Mapping[str, Callable[[], Job]], schedule: Schedule, *, classifier: bool = False
) -> Race:
    """An entrant that cannot be built, crashes or is wrong gets a failure in place of a time."""
    runners: dict[str, Runner] = {}
    failures: dict[str, str] = {}

    @contextmanager
    def or_retire(name: str) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            failures[name] = str(error)
            runners.pop(name, None)

    with ExitStack() as workers:
        for name, prepare in entrants.items():
            with or_retire(name):
                runners[name] = Runner(workers.enter_context(start(prepare())))

        errors = {name: max(runner.errors.values()) for name, runner in runners.items()}
        yardstick = next((runners[name].errors for name in ONNX_RUNTIMES if name in runners), {})
        for name in list(runners):
            with or_retire(name):
                runners[name].check(
                    {} if name in ONNX_RUNTIMES else yardstick, classifier=classifier
                )

        for _ in range(schedule.rounds):
            for name in list(runners):
                with or_retire(name):
                    runners[name].take_turn(schedule.turn_seconds)

    seconds = {name: runner.seconds for name, runner in runners.items()}
    return Race(seconds=seconds, errors=errors, failures=failures)
