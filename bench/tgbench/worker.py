"""One engine running one workload in a process of its own, stopped whenever it is not its turn.

Stopping it keeps its spinning threads away from the next engine's measurement. The protocol:

    PROGRAM SOURCE THREADS (in|out NAME DTYPE SHAPE FILE)...

The program reads its raw input files, runs once and prints "ready". For each line "SAMPLES CALLS"
it times SAMPLES batches of CALLS calls, writes its output files, and prints one line with each
batch's seconds per call. c/harness.c and harness.py are the two implementations.
"""

import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .process import Word, confined, failure
from .store import Exported, Tensors

PATIENCE_SECONDS = 120  # Far beyond any engine's loading time: one that takes longer has hung.


@dataclass(frozen=True)
class Job:
    command: Sequence[Word]  # PROGRAM SOURCE
    threads: int
    data: Exported
    lossy: bool = False  # Its error is reported, and is no failure.


def output_dtype(data: Exported, expected: NDArray[Any]) -> str:
    narrowed = expected.dtype == np.float64 and not data.facts.keeps_f64
    return "float32" if narrowed else expected.dtype.name


def stage(data: Exported, folder: Path) -> list[Word]:
    """Writes the raw inputs, and returns the words that describe every tensor."""
    words: list[Word] = []
    for name, x in data.inputs.items():
        x.tofile(folder / name)
        words += ["in", name, x.dtype.name, ",".join(map(str, x.shape)), folder / name]
    for name, y in data.expected.items():
        words += ["out", name, output_dtype(data, y), ",".join(map(str, y.shape)), folder / name]
    return words


class Worker:
    def __init__(self, job: Job, folder: Path) -> None:
        self.job = job
        self.folder = folder
        command = [*job.command, str(job.threads), *stage(job.data, folder)]
        with confined(job.threads), (folder / "stderr").open("w") as log:
            self.started = time.perf_counter()
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.first_result_seconds = 0.0

    def await_first_result(self) -> None:
        self.reply()
        self.first_result_seconds = time.perf_counter() - self.started

    def reply(self) -> str:
        """Reads one line, and stops the process."""
        assert self.process.stdout
        answered, _, _ = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)
        line: str = self.process.stdout.readline() if answered else ""
        if not line:
            self.process.kill()
            messages = (self.folder / "stderr").read_text() if answered else "it hung"
            raise failure(self.job.command[0], self.process.wait(), messages)
        self.process.send_signal(signal.SIGSTOP)
        return line

    def sample(self, samples: int, calls: int) -> list[float]:
        print(samples, calls, file=self.process.stdin, flush=True)
        self.process.send_signal(signal.SIGCONT)
        return [float(word) for word in self.reply().split()]

    def outputs(self) -> Tensors:
        """Those of the latest call that `sample` made."""
        return {
            name: np.fromfile(self.folder / name, output_dtype(self.job.data, y)).reshape(y.shape)
            for name, y in self.job.data.expected.items()
        }

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


@contextmanager
def start(job: Job) -> Iterator[Worker]:
    """Gives a worker that has produced its first result."""
    with tempfile.TemporaryDirectory(prefix="tgbench") as folder:
        worker = Worker(job, Path(folder))
        with worker.process:
            try:
                worker.await_first_result()
                yield worker
            finally:
                worker.process.kill()
