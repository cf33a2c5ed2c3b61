"""A run's results as a Markdown page."""

from collections.abc import Iterator

from .markdown import cost_cell, duration, table
from .results import AnyRow, Results, failures_of, rows_of
from .sections import SECTIONS

QUIET_LOAD = 0.1  # In cores: more than an idle system's daemons use.


def machine(results: Results) -> Iterator[str]:
    yield f"`{results['command']}` on {results['cpu']}."
    if results["foreign_load"] > QUIET_LOAD:
        yield f"**Unreliable: other programs kept {results['foreign_load']:.1f} cores busy.**"
    rows = (
        [
            threads,
            f"{limits['flops_per_second'] / 1e9:.0f} GFLOP/s",
            f"{limits['bytes_per_second'] / 1e9:.1f} GB/s",
        ]
        for threads, limits in results["limits"].items()
    )
    yield table(["Threads", "FMA peak", "Memory bandwidth"], rows)


def failures(results: Results) -> list[str]:
    lines = (
        f"- {row['workload']}, {entrant}: {' '.join(message.split())}"
        for name, section in SECTIONS.items()
        for row in rows_of(results, name)
        for entrant, message in failures_of(row).items()
        if entrant == "tgcc" or not section.peers_may_fail
    )
    return list(dict.fromkeys(lines))


def progress(row: AnyRow) -> str:
    """One line, for watching a run."""
    label = row["workload"]
    if "race" in row:
        label += f" x{row['threads']}"
        cells = {name: duration(seconds) for name, seconds in row["race"]["seconds"].items()}
    elif "sizes" in row:
        cells = {name: f"{size:,}" for name, size in row["sizes"].items()}
    else:
        cells = {name: cost_cell(cost) for name, cost in row["costs"].items()}
    cells |= dict.fromkeys(failures_of(row), "FAILED")
    return f"{label}: " + "; ".join(f"{name} {cell}" for name, cell in cells.items())


def page(results: Results) -> str:
    blocks = ["# Benchmarks", *machine(results)]
    for name, section in SECTIONS.items():
        if rows := rows_of(results, name):
            blocks += section.report(rows, results)
    if lines := failures(results):
        blocks += ["## Failures", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"
