"""A run's results as a Markdown page."""

import statistics
from collections.abc import Iterator, Sequence

from . import (
    algebra,
    gradient_report,
    growth,
    interfaces,
    language_report,
    narrow_report,
    survey_report,
    workloads,
)
from .markdown import ABSENT, duration, mebibytes, table, time_cell, times, verdict
from .results import AnyRow, Cost, CostRow, LatencyRow, Results, Row, WorkspaceRow
from .scores import by_threads, limit, means, score
from .workloads import MINILM_LENGTHS, WORKLOADS, ZOO

QUIET_LOAD = 0.1  # In cores: more than an idle system's daemons use.


def title(row: AnyRow) -> str:
    return WORKLOADS[row["workload"]].title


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


def latency_cells(row: LatencyRow, engines: Sequence[str]) -> Iterator[str]:
    race = row["race"]
    yield title(row)
    yield from (time_cell(race, engine) for engine in engines)
    least, bound = limit(row)
    yield f"{duration(least)} ({bound})"
    if "tgcc" in race["seconds"]:
        yield f"{least / race['seconds']['tgcc']:.0%}"
    if found := score(row):
        yield from (times(found.speedup), times(found.target), verdict(found.met))


def latency(results: Results) -> Iterator[str]:
    engines = results["engines"]
    header = ["Workload", *engines.values(), "Limit", "Share", "Speed-up", "Target", "Met"]
    for heading, rows in by_threads(results["latency"]).items():
        yield f"## Latency on {heading}"
        yield table(header, (list(latency_cells(row, list(engines))) for row in rows))
        if summary := [
            [m.group, f"{m.scored} of {m.size}", times(m.speedup), times(m.target)]
            for m in means(rows)
        ]:
            yield table(["Geometric mean", "Workloads", "Speed-up", "Target"], summary)


def accuracy(results: Results) -> Iterator[str]:
    engines = results["engines"]
    worst: dict[str, dict[str, float]] = {}
    for row in results["latency"]:
        errors = worst.setdefault(title(row), {})
        for engine, error in row["race"]["errors"].items():
            errors[engine] = max(error, errors.get(engine, 0))
    rows = (
        [name, *(f"{errors[engine]:.1e}" if engine in errors else ABSENT for engine in engines)]
        for name, errors in worst.items()
    )
    yield "## Relative error against f64"
    yield table(["Workload", *engines.values()], rows)


def symbolic_cells(row: Row) -> Iterator[str]:
    fixed, free = map(row["race"]["seconds"].get, ("fixed", "symbolic"))
    yield from (str(MINILM_LENGTHS[row["workload"]]), str(row["threads"]))
    yield from (duration(fixed), duration(free))
    if fixed and free:
        target = workloads.SYMBOLIC_TARGET
        yield from (times(free / fixed), times(target), verdict(free / fixed <= target))


def symbolic(results: Results) -> Iterator[str]:
    header = ["Tokens", "Threads", "Fixed", "Symbolic", "Ratio", "At most", "Met"]
    yield "## MiniLM with symbolic dimensions"
    yield table(header, (list(symbolic_cells(row)) for row in results["symbolic"]))


def scaling_cells(row: Row) -> Iterator[str]:
    one, two = map(row["race"]["seconds"].get, ("one", "two"))
    yield from (title(row), duration(one), duration(two))
    if one and two:
        large = row["workload"] in workloads.LARGEST
        target = workloads.SCALING_TARGET if large else workloads.NO_SLOWER
        yield from (times(one / two), times(target), verdict(one / two >= target))


def scaling(results: Results) -> Iterator[str]:
    header = ["Workload", "1 thread", "2 threads", "Speed-up", "Target", "Met"]
    yield "## Two threads against one"
    yield table(header, (list(scaling_cells(row)) for row in results["scaling"]))


def cost_cell(cost: Cost | None) -> str:
    return f"{duration(cost['seconds'])}, {mebibytes(cost['peak_bytes'])}" if cost else ABSENT


def compile_cells(row: CostRow) -> Iterator[str]:
    one, default = map(row["costs"].get, ("one CPU", "default"))
    most = Cost(
        seconds=workloads.COMPILE_TARGETS[row["workload"]],
        peak_bytes=workloads.COMPILE_MEMORY_TARGET,
    )
    yield from (title(row), cost_cell(one), cost_cell(most))
    if one:
        yield verdict(one["seconds"] <= most["seconds"] and one["peak_bytes"] <= most["peak_bytes"])
    if one and default:
        ratio, target = default["seconds"] / one["seconds"], workloads.DEFAULT_SET_TARGET
        yield from (cost_cell(default), times(ratio), times(target), verdict(ratio <= target))


def compile_time(results: Results) -> Iterator[str]:
    header = ["Workload", "One CPU", "At most", "Met", "Default set", "Ratio", "At most", "Met"]
    yield "## Compile time and peak memory"
    yield table(header, (list(compile_cells(row)) for row in results["compile"]))


def startup_cells(row: CostRow, engines: Sequence[str]) -> Iterator[str]:
    yield title(row)
    yield from (cost_cell(row["costs"].get(engine)) for engine in engines)
    peers = dict(row["costs"])
    if (own := peers.pop("tgcc", None)) and peers:
        ratio = min(peer["seconds"] for peer in peers.values()) / own["seconds"]
        smaller = all(own["peak_bytes"] < peer["peak_bytes"] for peer in peers.values())
        target = workloads.STARTUP_TARGET
        yield from (times(ratio), times(target), verdict(ratio >= target), verdict(smaller))


def startup(results: Results) -> Iterator[str]:
    rows = results["startup"]
    engines = {
        e: name for e, name in results["engines"].items() if any(e in r["costs"] for r in rows)
    }
    header = ["Workload", *engines.values(), "Sooner by", "Target", "Met", "Less memory"]
    yield "## Process start to first result, and peak memory"
    yield table(header, (list(startup_cells(row, list(engines))) for row in rows))


def workspace_cells(row: WorkspaceRow) -> Iterator[str]:
    yield title(row)
    if sizes := row["sizes"]:
        yield from (f"{sizes[name]:,}" for name in ("scratch", "workspace", "live"))
        if sizes["live"]:
            ratio, target = sizes["workspace"] / sizes["live"], workloads.WORKSPACE_TARGET
            yield from (times(ratio), times(target), verdict(ratio <= target))


def workspace(results: Results) -> Iterator[str]:
    header = ["Workload", "Thread's scratch", "Workspace", "Most live", "Ratio", "At most", "Met"]
    yield "## Workspace in bytes"
    yield table(header, (list(workspace_cells(row)) for row in results["workspace"]))


DUEL_HEADER = ("Error", "tgcc", "ONNX Runtime", "Ratio", "At most", "Met")


def slowdown(row: Row) -> float | None:
    own, peer = map(row["race"]["seconds"].get, ("tgcc", "ort"))
    return own / peer if own and peer else None


def duel_cells(row: Row, target: float) -> Iterator[str]:
    race = row["race"]
    yield f"{race['errors']['tgcc']:.1e}" if "tgcc" in race["errors"] else ABSENT
    yield from (time_cell(race, engine) for engine in ("tgcc", "ort"))
    if ratio := slowdown(row):
        yield from (times(ratio), times(target), verdict(ratio <= target))


def zoo(results: Results) -> Iterator[str]:
    rows = (
        [ZOO[row["workload"]].title, str(row["threads"]), *duel_cells(row, workloads.ZOO_TARGET)]
        for row in results["zoo"]
    )
    yield "## Published models, with dynamic axes"
    yield table(["Model", "Threads", *DUEL_HEADER], rows)


def operators(results: Results) -> Iterator[str]:
    target = workloads.OPERATOR_TARGET
    rows = sorted(
        results["operators"],
        key=lambda row: ("tgcc" in row["race"]["failures"], slowdown(row) or 0),
        reverse=True,
    )
    yield "## Operators on 1 thread, the worst first"
    if ratios := [ratio for ratio in map(slowdown, rows) if ratio]:
        met, mean = sum(ratio <= target for ratio in ratios), statistics.geometric_mean(ratios)
        yield f"{met} of {len(ratios)} meet the target. The geometric mean is {times(mean)}."
    yield table(["Case", *DUEL_HEADER], ([r["workload"], *duel_cells(r, target)] for r in rows))


def failures(results: Results) -> list[str]:
    timed = [*results["latency"], *results["symbolic"], *results["scaling"], *results["zoo"]]
    timed += [
        *results["reduced"],
        *results["quantized"],
        *results["language"],
        *results["gradients"],
        *results["algebra"],
        *results["interfaces"],
        *results["survey"],
        *results["fresh"],
    ]
    found = [(row["workload"], row["race"]["failures"]) for row in timed]
    found += [(row["workload"], row["failures"]) for row in results["compile"] + results["startup"]]
    found += [(row["workload"], row["failures"]) for row in results["workspace"]]
    found += [(row["workload"], row["failures"]) for row in results["growth"]]
    for row in results["operators"]:
        # ONNX Runtime lacks the newest operators.
        own = {name: text for name, text in row["race"]["failures"].items() if name == "tgcc"}
        found.append((row["workload"], own))
    lines = (
        f"- {workload}, {entrant}: {' '.join(message.split())}"
        for workload, messages in found
        for entrant, message in messages.items()
    )
    return list(dict.fromkeys(lines))


def progress(row: AnyRow) -> str:
    """One line, for watching a run."""
    if "race" in row:
        label = f"{row['workload']} x{row['threads']}"
        cells = {name: duration(seconds) for name, seconds in row["race"]["seconds"].items()}
        failed = row["race"]["failures"]
    elif "sizes" in row:
        label, failed = row["workload"], row["failures"]
        cells = {name: f"{size:,}" for name, size in row["sizes"].items()}
    else:
        label = row["workload"]
        cells = {name: cost_cell(cost) for name, cost in row["costs"].items()}
        failed = row["failures"]
    cells |= dict.fromkeys(failed, "FAILED")
    return f"{label}: " + "; ".join(f"{name} {cell}" for name, cell in cells.items())


def page(results: Results) -> str:
    blocks = ["# Benchmarks", *machine(results)]
    for rows, section in (
        (results["latency"], latency),
        (results["latency"], accuracy),
        (results["symbolic"], symbolic),
        (results["interfaces"], interfaces.report),
        (results["scaling"], scaling),
        (results["compile"], compile_time),
        (results["growth"], growth.report),
        (results["startup"], startup),
        (results["workspace"], workspace),
        (results["zoo"], zoo),
        (results["survey"], survey_report.survey),
        (results["fresh"], survey_report.fresh),
        (results["algebra"], algebra.report),
        (results["operators"], operators),
        (results["reduced"], narrow_report.reduced),
        (results["quantized"], narrow_report.quantized),
        (results["gradients"], gradient_report.gradients),
        (results["language"], language_report.section),
    ):
        if rows:
            blocks += section(results)
    if lines := failures(results):
        blocks += ["## Failures", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"
