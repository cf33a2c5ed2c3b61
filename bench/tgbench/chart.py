"""The speed-ups as a bar chart, with a panel for each thread count."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .results import LatencyRow
from .scores import Score, by_threads, means, score
from .workloads import WORKLOADS

MET, MISSED, INK = "#2b6cb0", "#e9a23b", "#222222"
TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)
TIMES = "\N{MULTIPLICATION SIGN}"
# Text stays text, and the same results give the same bytes.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "tgcc", "font.size": 9}


def draw_bar(axes: Axes, place: int, found: Score) -> None:
    """Bars grow from 1, so that a loss points the other way."""
    axes.barh(place, found.speedup - 1, left=1, height=0.62, color=MET if found.met else MISSED)
    axes.plot([found.target] * 2, [place - 0.42, place + 0.42], color=INK, linewidth=1.5)
    axes.annotate(
        f"{found.speedup:.2f}{TIMES}",
        (max(found.speedup, found.target), place),
        xytext=(5, 0),
        textcoords="offset points",
        va="center",
    )


def draw_panel(axes: Axes, heading: str, rows: Sequence[LatencyRow], order: Sequence[str]) -> None:
    for row in rows:
        if found := score(row):
            draw_bar(axes, order.index(row["workload"]), found)
    summary = ", ".join(f"{mean.group.lower()} {mean.speedup:.2f}{TIMES}" for mean in means(rows))
    axes.set_title(heading, loc="left", fontweight="bold")
    axes.set_xlabel(f"Geometric means:\n{summary}")
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}{TIMES}" for tick in TICKS])
    axes.minorticks_off()
    axes.tick_params(left=False)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)


def draw(rows: Sequence[LatencyRow], cpu: str, path: Path) -> None:
    """Needs at least one row with a score."""
    panels = by_threads(rows)
    order = list(dict.fromkeys(row["workload"] for row in rows))
    scores = [found for row in rows if (found := score(row))]
    ends = [1, *(found.speedup for found in scores), *(found.target for found in scores)]
    legend = [
        Patch(color=MET, label="target met"),
        Patch(color=MISSED, label="target missed"),
        Line2D([], [], color=INK, marker="|", markersize=11, linestyle="", label="target"),
    ]
    with matplotlib.rc_context(STYLE):
        size = 2.2 + 4.2 * len(panels), 1.8 + 0.28 * len(order)
        figure = Figure(figsize=size, layout="constrained")
        (grid,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (heading, group) in zip(grid, panels.items(), strict=True):
            draw_panel(axes, heading, group, order)
            axes.set_xlim(min(ends) / 1.1, max(ends) * 2)  # With room for the labels.
        grid[0].set_yticks(range(len(order)), [WORKLOADS[name].title for name in order])
        grid[0].set_ylim(len(order) - 0.4, -0.6)
        figure.suptitle(f"tgcc's speed-up over the fastest peer, on {cpu}")
        figure.legend(handles=legend, loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(path, metadata={"Date": None})
