"""The tables of the sections that give up precision for speed."""

import statistics
from collections.abc import Iterator, Sequence

from . import narrow_workloads as targets
from .markdown import ABSENT, table, time_cell, times, verdict
from .narrow_workloads import QUANTIZED, SAMPLES, TRAINED
from .results import LossyRow, Quality, Results


def speedup(row: LossyRow, peers: Sequence[str]) -> float | None:
    """Over the fastest of those peers."""
    seconds = row["race"]["seconds"]
    timed = [seconds[peer] for peer in peers if peer in seconds]
    return min(timed) / seconds["tgcc"] if timed and "tgcc" in seconds else None


def ratio_cell(ratio: float | None) -> str:
    return times(ratio) if ratio else ABSENT


def target_cells(ratio: float | None, target: float) -> list[str]:
    return [ratio_cell(ratio), times(target), verdict(ratio >= target) if ratio else ABSENT]


def quality_cells(quality: Quality, workload: str) -> list[str]:
    top = f"{quality['same_top']} of {SAMPLES}" if TRAINED[workload].classifier else ABSENT
    return [f"{quality['distance']:.2e}", f"{quality['cosine']:.6f}", top]


def keeps_answers(quality: Quality, workload: str) -> bool:
    if TRAINED[workload].classifier:
        return quality["same_top"] == SAMPLES
    return quality["cosine"] >= targets.COSINE_TARGET


def qualities(rows: Sequence[LossyRow]) -> dict[str, dict[str, Quality]]:
    """Every count of threads has the same."""
    return {row["workload"]: row["quality"] for row in rows}


def reduced(rows: Sequence[LossyRow], results: Results) -> Iterator[str]:
    rows = sorted(rows, key=lambda row: row["threads"])
    entered = {name for row in rows for name in (*row["race"]["seconds"], *row["race"]["failures"])}
    engines = {name: title for name, title in results["engines"].items() if name in entered}
    peers = [name for name in engines if name != "tgcc"]
    lines = []
    for threads in dict.fromkeys(row["threads"] for row in rows):
        ratios = []
        for row in (row for row in rows if row["threads"] == threads):
            cells = [time_cell(row["race"], engine) for engine in engines]
            ratio = speedup(row, peers)
            cells += target_cells(ratio, targets.REDUCED_TARGET)
            lines.append([TRAINED[row["workload"]].title, str(threads), *cells])
            ratios += [ratio] if ratio else []
        if len(ratios) == len(TRAINED):
            cells = target_cells(statistics.geometric_mean(ratios), targets.REDUCED_MEAN_TARGET)
            lines.append(["Geometric mean", str(threads), *[ABSENT] * len(engines), *cells])
    yield "## Reduced precision, against peers in f32"
    yield table(["Workload", "Threads", *engines.values(), "Speed-up", "Target", "Met"], lines)
    answers = (
        [TRAINED[name].title, *quality_cells(own, name), verdict(keeps_answers(own, name))]
        for name, judged in qualities(rows).items()
        if (own := judged.get("tgcc"))
    )
    yield table(["Workload", "Distance", "Cosine", "Same top class", "Met"], answers)


QUANTIZED_ENTRANTS = {"tgcc": "tgcc", "ort": "ONNX Runtime", "ort-u8u8": "ONNX Runtime, u8u8"}


def quantized_cells(row: LossyRow) -> Iterator[str]:
    yield from (QUANTIZED[row["workload"]].title, str(row["threads"]))
    yield from (time_cell(row["race"], entrant) for entrant in QUANTIZED_ENTRANTS)
    yield ratio_cell(speedup(row, ["ort"]))
    yield from target_cells(speedup(row, ["ort-u8u8"]), targets.QUANTIZED_TARGET)


def distance_cells(name: str, judged: dict[str, Quality]) -> Iterator[str]:
    yield QUANTIZED[name].title
    for entrant in QUANTIZED_ENTRANTS:
        yield f"{judged[entrant]['distance']:.4f}" if entrant in judged else ABSENT
    if (own := judged.get("tgcc")) and (peer := judged.get("ort-u8u8")):
        yield from quality_cells(own, QUANTIZED[name].source)[1:]
        yield verdict(own["distance"] <= peer["distance"])


def quantized(rows: Sequence[LossyRow], _results: Results) -> Iterator[str]:
    entrants = list(QUANTIZED_ENTRANTS.values())
    header = ["Model", "Threads", *entrants, "Over default", "Over u8u8", "Target", "Met"]
    yield "## Quantized models"
    yield table(header, (list(quantized_cells(row)) for row in rows))
    header = ["Distance from f32", *entrants, "tgcc's cosine", "Same top class", "No further"]
    yield table(header, (list(distance_cells(*item)) for item in qualities(rows).items()))
