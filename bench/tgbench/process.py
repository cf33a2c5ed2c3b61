"""Running other programs: on which cores, and what becomes of their failures."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

Word = str | Path


class EngineError(Exception):
    """A program failed. That spoils one figure, and the run goes on."""


def failure(program: Word, status: int | None, messages: str) -> EngineError:
    return EngineError(f"{Path(program).name} ended with status {status}: {messages.strip()}")


def run(*command: Word, folder: Path | None = None) -> str:
    """Returns what the command printed."""
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    if done.returncode != 0:
        raise failure(command[0], done.returncode, done.stderr)
    return done.stdout


def cores() -> list[int]:
    """One CPU for each core that this process may use: two siblings would share FMA units."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    allowed = sorted(os.sched_getaffinity(0))
    return list({Path(topology.format(cpu)).read_text(): cpu for cpu in allowed}.values())


def foreign_cpu_seconds() -> float:
    """A running total of the CPU time of everything but this process and its finished children."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


@contextmanager
def confined(threads: int) -> Iterator[None]:
    """Programs started inside get that many cores. It is how XLA's thread count is set."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores()[-threads:])  # The first core takes most interrupts.
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
