"""Runs the chosen sections, and writes results.json, results.md and speedup.svg."""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, cast

from . import chart, report
from .bench import Bench
from .engines import ENGINES
from .options import parse
from .process import foreign_cpu_seconds
from .race import Schedule
from .results import Results, rows_of
from .scores import score
from .sections import SECTIONS
from .toolchain import REPOSITORY, Toolchain

MEMORY_BYTES = 2**29  # Several times any cache that a core or two can use.


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "model name" not in fields:
        return os.uname().machine
    return f"{fields['model name']} (family {fields.get('cpu family', 'unknown')})"


def prepare(options: argparse.Namespace) -> Bench:
    if "tgcc" in options.engines and not options.build:
        subprocess.run([REPOSITORY / "scripts/build"], stdout=sys.stderr, check=True)
    build = options.build or REPOSITORY / "build"
    return Bench(
        Toolchain(options.cache, options.ort, build, options.flags),
        options.models,
        options.workloads,
        options.cases,
        options.engines,
        options.threads,
        Schedule(options.rounds, options.turn / 1e3),
    )


def measure(bench: Bench, sections: list[str]) -> Results:
    started, foreign = time.perf_counter(), foreign_cpu_seconds()
    results: dict[str, Any] = {
        "cpu": cpu_name(),
        "command": shlex.join(["bench/run", *sys.argv[1:]]),
        "engines": {name: ENGINES[name].title(bench.tools) for name in bench.engines},
        "limits": {str(threads): bench.limits(threads, MEMORY_BYTES) for threads in bench.threads},
    }
    for name, section in SECTIONS.items():
        if name in sections and ("tgcc" in bench.engines or not section.needs_tgcc):
            for row in section.measure(bench):
                print(name, report.progress(row), file=sys.stderr)
                results.setdefault(name, []).append(row)
    results["foreign_load"] = (foreign_cpu_seconds() - foreign) / (time.perf_counter() - started)
    return cast("Results", results)


def main() -> int:
    options = parse()
    # Unwinding kills the workers, which would otherwise stay stopped for ever.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    saved = options.output / "results.json"
    if not options.redraw:
        options.output.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(measure(prepare(options), options.sections), indent=1) + "\n")
    results: Results = json.loads(saved.read_text())

    page = report.page(results)
    (options.output / "results.md").write_text(page)
    picture = options.output / "speedup.svg"
    picture.unlink(missing_ok=True)
    latency = rows_of(results, "latency")
    if any(map(score, latency)):
        chart.draw(latency, results["cpu"], picture)
    print(page, end="")
    print(f"The results are in {options.output}", file=sys.stderr)
    return 1 if report.failures(results) else 0


if __name__ == "__main__":
    sys.exit(main())
