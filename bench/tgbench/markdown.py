"""Markdown tables, and how figures are written in them."""

from collections.abc import Iterable, Sequence

from .results import Cost, Race

ABSENT = "-"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Short rows are filled out, and columns padded so that a terminal shows them well too."""
    lines = [[*row, *[ABSENT] * (len(header) - len(row))] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + " |"
        for first, *rest in lines
    )


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    value = seconds * scale
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def time_cell(race: Race, engine: str) -> str:
    return "failed" if engine in race["failures"] else duration(race["seconds"].get(engine))


def mebibytes(count: int) -> str:
    return f"{count / 2**20:.0f} MiB"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def error_cell(race: Race, entrant: str) -> str:
    return f"{race['errors'][entrant]:.1e}" if entrant in race["errors"] else ABSENT


def cost_cell(cost: Cost | None) -> str:
    return f"{duration(cost['seconds'])}, {mebibytes(cost['peak_bytes'])}" if cost else ABSENT


def at_least(ratio: float, target: float) -> list[str]:
    return [times(ratio), times(target), verdict(ratio >= target)]


def at_most(ratio: float, target: float) -> list[str]:
    return [times(ratio), times(target), verdict(ratio <= target)]
